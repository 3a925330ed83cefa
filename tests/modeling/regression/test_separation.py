import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import linprog
from sklearn.datasets import load_iris

import oddsmith
from oddsmith.errors import InvalidInput
from tests.modeling.regression.tables import LINKS, by_term, glm, mixed, warned


def oblique(rows, quasi):
    """Only a + b separates; with `quasi`, both classes lie on the boundary."""
    random = np.random.default_rng(1)
    a, b, noise = random.integers(-20, 21, (3, rows))
    y = np.where(a + b == 0, random.integers(0, 2, rows) * quasi, a + b > 0)
    return {"a": a, "b": b, "noise": noise, "y": y}


def one_sided(level):
    table = mixed()
    return table.assign(y=np.where(table.many == level, 1, table.y))


@pytest.mark.parametrize("kind", LINKS)
@pytest.mark.parametrize(
    ("table", "columns"),
    [
        ({"x": [1, 2, 3, 4], "y": [0, 0, 1, 1]}, ["x"]),
        ({"x": [0, 0, 0, 0, 1, 1], "y": [0, 1, 0, 1, 1, 1]}, ["x"]),
        (one_sided("p"), ["many"]),
        (one_sided("w"), ["many"]),
        (oblique(800, quasi=False), ["a", "b"]),
        (oblique(800, quasi=True), ["a", "b"]),
    ],
)
def test_separation_is_named(table, columns, kind):
    model = oddsmith.train(table, target="y", estimator=kind)
    assert warned(model)["separation"] == columns
    for row in model.summary.coefficients[1:]:
        assert row.separated <= (row.term.split("[")[0] in columns or model.summary.fit.log_likelihood == 0)
        assert (row.p_value is None) == (row.std_error is None) == row.separated
    with pytest.raises(InvalidInput) as caught:
        oddsmith.train(table, target="y", estimator={"kind": kind, "penalty": "none"})
    assert (caught.value.code, [place["column"] for place in caught.value.places]) == ("separation", columns)


def test_separation_is_found_in_a_large_table():
    table = pd.DataFrame(oblique(150_000, quasi=True))
    model = oddsmith.train(table, target="y")
    assert warned(model)["separation"] == ["a", "b"]
    boundary = glm("y ~ a + noise", table[table.a + table.b == 0])
    assert by_term(model)["noise"] == approx(boundary.params["noise"], rel=1e-6)
    assert by_term(model, "std_error")["noise"] == approx(boundary.bse["noise"], rel=1e-6)


def test_iris_is_separated_under_softmax():
    model = oddsmith.train(load_iris(as_frame=True).frame, target="target")
    assert warned(model)["separation"] == ["petal length (cm)", "petal width (cm)"]


def test_probabilities_that_round_to_one_are_no_separation():
    x = np.arange(-500.0, 501)
    model = oddsmith.train({"x": x, "y": ((x > 0) ^ (np.abs(x) == 1)) * 1}, target="y")
    assert "separation" not in warned(model)
    assert model.predict({"x": [500]})["probability"][0] == 1


def test_more_terms_than_rows_takes_the_prior_and_keeps_every_column():
    random = np.random.default_rng(2)
    model = oddsmith.train({f"x{at}": random.normal(size=10) for at in range(30)} | {"y": [0, 1] * 5}, target="y")
    assert len(warned(model)["separation"]) == len(model.summary.features) == 30


def is_separated(matrix, labels):
    """Albert and Anderson's linear program, whole."""
    own, design = np.eye(labels.max() + 1), np.column_stack([np.ones(len(labels)), matrix])
    margins = np.array([np.kron(own[y] - rival, x) for x, y in zip(design, labels, strict=True) for rival in own])
    return -linprog(-margins.sum(axis=0), -margins, np.zeros(len(margins)), bounds=(-1, 1)).fun > 1e-7


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.integers(0, 2**32 - 1), st.sampled_from([*LINKS, "softmax"]))
def test_the_verdict_is_that_of_the_whole_linear_program(seed, kind):
    random = np.random.default_rng(seed)
    rows, columns, classes = random.integers(8, 40), random.integers(1, 5), 3 if kind == "softmax" else 2
    matrix = random.integers(-2, 3, (rows, columns)) if seed % 2 else random.normal(size=(rows, columns))
    labels = (matrix @ random.normal(0, 2, (columns, classes)) + random.gumbel(size=(rows, classes))).argmax(axis=1)
    labels[:classes] = range(classes)
    model = oddsmith.train({f"x{at}": x for at, x in enumerate(matrix.T)} | {"y": labels}, target="y", estimator=kind)
    assert ("separation" in warned(model)) == is_separated(matrix, labels)


@pytest.mark.parametrize("quasi", [False, True])
def test_separation_is_found_among_many_columns(quasi):
    random = np.random.default_rng(3)
    table = oblique(6000, quasi) | {f"x{at}": random.normal(size=6000) for at in range(70)}
    assert warned(oddsmith.train(table, target="y"))["separation"] == ["a", "b"]


@pytest.mark.parametrize("seed", range(4))
def test_a_very_thin_margin_is_still_separation(seed):
    a = np.random.default_rng(seed).normal(size=40)
    y = np.arange(40) % 2
    b = -a + np.where(np.arange(40) < 30, 1e-10, 1) * (2 * y - 1)
    assert warned(oddsmith.train({"a": a, "b": b, "y": y}, target="y"))["separation"] == ["a", "b"]
