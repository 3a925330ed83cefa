"""A model file's `parameters` must be those that it scores with."""

import json
from functools import cache

import numpy as np
import polars as pl
import pytest

import oddsmith
from oddsmith.errors import InvalidInput
from oddsmith.modeling.model import Model
from tests.modeling.generative.tables import word_counts, word_frame
from tests.modeling.mixed import mixed_table

KINDS = ["lda", "qda", "naive_bayes", "counting"]


@cache
def model_text(kind):
    table = mixed_table().select("flag", "colour", "y") if kind == "counting" else mixed_table()
    if kind == "naive_bayes":
        table = table.hstack(word_frame(word_counts(table["y"], 30)))
    return oddsmith.train(table, target="y", estimator=kind).to_json()


def refusal_of(document):
    with pytest.raises(InvalidInput, match="summary disagrees") as refusal:
        Model.from_json(json.dumps(document))
    assert refusal.value.code == "invalid_model"
    return refusal.value.detail


def figures_in(node):
    """The first and last of each list, and all of each object."""
    for key in node if isinstance(node, dict) else {0, len(node) - 1}:
        if isinstance(node[key], float):
            yield node, key
        elif node[key] and isinstance(node[key], dict | list):
            yield from figures_in(node[key])


@pytest.mark.parametrize("kind", KINDS)
def test_any_edited_figure_is_refused(kind):
    document = json.loads(model_text(kind))
    places = list(figures_in(document["summary"]["parameters"]))
    assert len(places) >= 8
    for node, key in places:
        honest = node[key]
        node[key] = honest * 1.0001 + 1e-6
        refusal_of(document)
        node[key] = honest * (1 + 2e-16)
    assert Model.from_json(json.dumps(document)).summary.parameters.kind == kind


@pytest.mark.parametrize("kind", KINDS)
def test_other_priors_another_kind_or_no_parameters_are_refused(kind):
    document = json.loads(model_text(kind))
    summary = document["summary"]
    other = json.loads(model_text(KINDS[KINDS.index(kind) - 1]))["summary"]
    priors = summary["parameters"] | {"priors": {"class 0": 0.25, "class 1": 0.75}}
    assert "priors" in refusal_of(document | {"summary": summary | {"parameters": priors}})
    for change in ({"estimator": other["estimator"]}, {"parameters": other["parameters"]}, {"parameters": None}):
        assert f"kind {kind}" in refusal_of(document | {"summary": summary | change})


@pytest.mark.parametrize(("kind", "path"), [("lda", ["score", "slopes"]), ("qda", ["centers"])])
def test_an_edited_scorer_is_refused(kind, path):
    document = json.loads(model_text(kind))
    figures = document["scorer"]
    for key in path:
        figures = figures[key]
    figures[0][0] *= 1.01
    refusal_of(document)


@pytest.mark.parametrize("kind", ["lda", "qda", "naive_bayes"])
def test_honest_files_of_awkward_tables_are_accepted(kind):
    table = mixed_table(classes=3)
    size = pl.col("size")
    noise = np.random.default_rng(0).normal(size=len(table))
    for changes in (
        {"x": pl.col("x") * 1e-200, "size": size * 1e200},
        {"size": size + 1.7e9, "twice": 2 * pl.col("x")},
        {"near": size + 1e-5 * noise},
        {"tell": pl.col("y").rank("dense") * 1e7 + noise},
    ):
        text = oddsmith.train(table.with_columns(**changes), target="y", estimator=kind).to_json()
        assert Model.from_json(text).to_json() == text


def test_the_class_prior_must_be_the_priors():
    document = json.loads(
        oddsmith.train({"x": [1, 2, 4, 3, 7], "y": [0, 0, 0, 1, 1]}, target="y", estimator="lda").to_json()
    )
    document["class_prior"].reverse()
    with pytest.raises(InvalidInput, match="`class_prior` is not the priors"):
        Model.from_json(json.dumps(document))
