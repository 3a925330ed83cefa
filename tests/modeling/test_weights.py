from itertools import product

import numpy as np
import polars as pl
import pytest

import oddsmith
from tests.modeling.evaluation.oracles import feature_table, messages, refusal

RANDOM = np.random.default_rng(0)
COUNTS = pl.DataFrame(list(product("abc", "mf", (0, 1))), ["ward", "sex", "y"], orient="row").with_columns(
    w=RANDOM.integers(40, 900, 12)
)
SURVEY = COUNTS.drop("w").sample(300, with_replacement=True, seed=0).with_columns(w=RANDOM.integers(4000, 90_000, 300))


def doubts(table, **options):
    """Whether /train, /cv and /evaluate warn of survey weights."""
    options |= {"target": "y", "weights": "w"}
    model = oddsmith.train(table, **options)
    answers = (model.summary, oddsmith.cross_validate(table, folds=2, **options), oddsmith.evaluate(model, table))
    return {bool(messages(answer, "survey_weights")) for answer in answers}


@pytest.mark.parametrize(
    "table",
    [SURVEY, SURVEY.with_row_index("id"), feature_table(12).select("x", "y").with_columns(w=1000)],
    ids=["cells repeat", "with an id", "distinct rows"],
)
def test_whole_survey_weights_are_doubted_until_their_kind_is_given(table):
    assert doubts(table) == {True}
    assert doubts(table, weight_kind="frequency") == doubts(table, weight_kind="sampling") == {False}


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (COUNTS, {}),
        (COUNTS, {"features": ["sex"]}),
        (COUNTS.with_row_index("row").with_columns(percent=pl.col("w") / 50), {"features": ["ward", "sex"]}),
        (COUNTS[1:], {}),
        (feature_table(60).with_columns(w=np.arange(60) % 6), {}),
    ],
    ids=["whole", "some features", "other columns", "an empty cell", "small counts"],
)
def test_counts_are_not_doubted(table, options):
    assert doubts(table, **options) == {False}


def test_scores_with_survey_weights_are_doubted_too():
    table = SURVEY.with_columns(p=np.linspace(0.1, 0.9, 300))
    report = oddsmith.evaluate(table, target="y", scores="p", weights="w")
    assert f"300 rows count as {table['w'].sum():,} cases" in messages(report, "survey_weights")


def test_a_kind_needs_weights():
    model = oddsmith.train(SURVEY, target="y", weights="w")
    for error in (
        refusal(oddsmith.train, SURVEY, target="y", weight_kind="sampling"),
        refusal(oddsmith.cross_validate, SURVEY, target="y", weight_kind="sampling"),
        refusal(oddsmith.evaluate, model, SURVEY.drop("w"), weight_kind="sampling"),
    ):
        assert (error.code, error.places[0]["pointer"]) == ("invalid_option", "/weight_kind")


def test_evaluation_takes_the_models_kind_for_the_models_column_alone():
    table = SURVEY.with_columns(other="w")
    model = oddsmith.train(SURVEY, target="y", weights="w", weight_kind="sampling")
    assert oddsmith.evaluate(model, table).weight_kind == "sampling"
    assert "w, as sampling weights" in str(oddsmith.evaluate(model, table))
    assert oddsmith.evaluate(model, table, weights="other").weight_kind == "frequency"
    assert oddsmith.evaluate(model, table, weight_kind="frequency").weight_kind == "frequency"
