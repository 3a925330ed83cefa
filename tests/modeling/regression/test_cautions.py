import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import oddsmith
from tests.modeling.regression.tables import by_term, mixed, warned


def test_few_events_are_counted_in_cases():
    table = mixed(rows=60).drop(columns="many")
    assert "few_events" in warned(oddsmith.train(table, target="y"))
    assert "few_events" not in warned(oddsmith.train(table.assign(w=9), target="y", weights="w"))
    assert "few_events" in warned(oddsmith.train(table.assign(w=9.5), target="y", weights="w"))
    assert "few_events" not in warned(
        oddsmith.train(table, target="y", estimator={"kind": "logistic", "penalty": "l2"})
    )


@pytest.mark.parametrize(("kind", "classes"), [("logistic", 2), ("probit", 2), ("softmax", 3)])
@pytest.mark.parametrize("rows", [300, 20_000])
def test_the_row_that_moves_a_coefficient_is_named(rows, kind, classes):
    random = np.random.default_rng(0)
    x = random.normal(size=rows)
    y = (np.outer(x, np.arange(classes)) + random.gumbel(size=(rows, classes))).argmax(axis=1)
    table = pd.DataFrame({"other": random.normal(size=rows), "x": x, "y": y})
    assert not warned(oddsmith.train(table, target="y", estimator=kind))

    table.loc[76, ["x", "y"]] = [0.7 * rows**0.5, 0]
    model = oddsmith.train(table, target="y", estimator=kind)
    [warning] = model.summary.warnings
    assert (warning.code, warning.columns) == ("influential_rows", ["x"])
    row, size = re.search(r"row (\d+) .* about ([\d.]+)", warning.message).groups()
    without = oddsmith.train(table.drop(76), target="y", estimator=kind)
    assert int(row) == 77
    assert float(size) == approx(
        (by_term(without)["x"] - by_term(model)["x"]) / by_term(model, "std_error")["x"], rel=0.3
    )


def test_one_case_of_a_large_count_moves_nothing():
    counts = {"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [300, 100, 150, 250]}
    assert not warned(oddsmith.train(counts, target="y", weights="n"))


@pytest.mark.parametrize("folds", [5, "loo"])
def test_the_folds_of_a_regression_pass_on_a_collinear_column(folds):
    table = mixed(rows=100)[["a", "y"]].assign(twice=lambda each: 2 * each.a)
    report = oddsmith.cross_validate(table, target="y", folds=folds)
    [warning] = (each for each in report.warnings if each.code == "collinear")
    assert warning.columns == ["twice"]
    assert f"in {report.scheme.folds} of {report.scheme.folds} folds" in warning.message
