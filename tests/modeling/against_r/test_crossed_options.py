"""R's answers with the options crossed. make_values.R writes the synthetic table and the values."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pytest import approx

import oddsmith

HERE = Path(__file__).parent
TABLE = pl.read_csv(HERE / "table.csv")
VALUES = json.loads((HERE / "values.json").read_text())
KINDS = {"logit": "logistic", "probit": "probit", "cloglog": "cloglog"}


def cases(group):
    def name(case):
        return "-".join(option if value is True else value for option, value in case.items() if value)

    return pytest.mark.parametrize("r", VALUES[group], ids=[name(each["case"]) for each in VALUES[group]])


def table_for(case):
    z = "z_gaps" if case["gaps"] else "z"
    return TABLE.with_columns(z=z, arm="arm_separated" if case.get("separation") else "arm")


def options_for(case):
    return {
        "target": "kind" if case.get("model") == "softmax" else "y",
        "features": ["x", "z", "arm"],
        "weights": None if case["weights"] == "none" else case["weights"],
        "cluster": "clinic" if case.get("cluster") else None,
        "offset": "exposure" if case.get("offset") else None,
    }


def assert_agrees(found, wanted):
    finite = [row for row in found.coefficients if not row.separated]
    for field in {"estimate", "std_error", "p_value", "ci_low"} & wanted.keys():
        assert [getattr(row, field) for row in finite] == approx(wanted[field], rel=1e-5, abs=1e-8), field
    for field in {"log_likelihood", "aic"} & wanted.keys():
        assert getattr(found.fit, field) == approx(wanted[field], rel=1e-7), field


@cases("likelihood")
def test_maximum_likelihood(r):
    case = r["case"]
    options = options_for(case) | {"estimator": KINDS[case["link"]], "include": ["likelihood_ratio"]}
    summary = oddsmith.train(table_for(case), **options).summary
    complete = summary.complete_rows if case["gaps"] else summary
    assert_agrees(complete, r["complete"])
    assert [row.term for row in summary.coefficients if row.separated] == ["arm[d]"] * case["separation"]

    tests = {test.column: test.lr_p_value for test in complete.column_tests}
    assert tests["x"] == approx(r["complete"]["lr_p_value"], rel=1e-4)
    # A level that runs away has no design effect, so its column's test is withheld under a design.
    wanted = r["complete"].get("arm_lr_p_value")
    assert tests["arm"] == (wanted and approx(wanted, rel=2e-3))  # R's saddlepoint is rough near the mean
    if case["gaps"]:
        assert_agrees(summary, r["imputed"])
        assert complete.rows == TABLE["z_gaps"].count()
    else:
        assert summary.complete_rows is None


@cases("folds")
@pytest.mark.parametrize("cluster", [False, True])
def test_folds(r, cluster):
    case = r["case"] | {"cluster": cluster}
    table = table_for(case)
    report = oddsmith.cross_validate(table, **options_for(case), fold_column="fold", out_of_fold=True)
    held = report.results[0].out_of_fold
    tested = table[[row - 1 for row in held.row]].with_columns(p=pl.Series(held.probability), none=1)
    losses = []
    for fold in range(3):
        rows = tested.filter(pl.col("fold") == fold, pl.col("arm") != "d")
        losses.append(np.average(-np.log(np.where(rows["y"], rows["p"], 1 - rows["p"])), weights=rows[case["weights"]]))
    assert losses == approx(r["log_loss"], rel=1e-7)


@cases("penalised")
def test_penalties(r):
    case = r["case"]
    estimator = {"kind": case["model"], "penalty": {"kind": case["penalty"], "strength": 4}}
    positive = "r" if case["model"] == "softmax" else 1
    model = oddsmith.train(table_for(case), **options_for(case), estimator=estimator, positive=positive)
    assert model.predict(table_for(case)[:4])["probability"].to_list() == approx(r["probability"], abs=1e-6)


@cases("firth")
def test_firth(r):
    case = r["case"]
    estimator = {"kind": KINDS[case["link"]], "penalty": "firth"}
    summary = oddsmith.train(table_for(case), **options_for(case), estimator=estimator).summary
    assert_agrees(summary.complete_rows or summary, r)
