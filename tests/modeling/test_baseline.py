import json

import numpy as np
import polars as pl
import pytest

import oddsmith
from oddsmith.modeling.model import Model
from tests.modeling.evaluation.oracles import feature_table, messages, refusal, repeated


def gappy_table(rows):
    x = pl.col("x")
    return feature_table(rows).with_columns(
        z=pl.when(x.abs() > 0.1).then("z"), level=pl.when(x.abs() < 2).then("level"), count=x.round()
    )


def recognised(model, table):
    return bool(messages(oddsmith.evaluate(model, table), "training_data"))


@pytest.mark.parametrize("rows", [200, 40_000])
def test_the_training_table_is_recognised_and_no_other(rows, tmp_path):
    table = gappy_table(rows)
    model = Model.from_json(oddsmith.train(table, target="y").to_json())
    shuffled = table.sample(fraction=1, shuffle=True, seed=1).select(reversed(table.columns))
    shuffled.with_columns(pl.col("count").cast(int), extra=1).write_csv(tmp_path / "table.csv")
    assert recognised(model, tmp_path / "table.csv")
    for other in (
        table.with_columns(pl.col("y").reverse()),
        table.with_columns(y=1 - pl.col("y")),
        table.with_columns(-pl.col("count")),
        table.with_columns(pl.col("level").reverse()),
        table.with_columns(x=pl.col("x") + 1e-6 * (pl.int_range(rows) == 7)),
        table[1:],
    ):
        assert not recognised(model, other)


@pytest.mark.parametrize(
    "options",
    [
        {"missing": "drop"},
        {"weights": "w"},
        {"offset": "w"},
        {"min_count": 65},
        {"features": []},
        {"estimator": "naive_bayes", "unlabeled": "use"},
    ],
    ids=str,
)
def test_it_is_recognised_whichever_rows_and_levels_training_used(options):
    table = gappy_table(200).with_columns(w=np.arange(200) % 3, y=pl.when(pl.int_range(200) > 5).then("y"))
    assert recognised(oddsmith.train(table, target="y", **options), table)


def test_same_rows():
    table = gappy_table(200).with_columns(w=np.arange(200) % 3 + 1)

    def baseline(table, **options):
        return oddsmith.train(table, target="y", **{"features": ["x", "count"]} | options).baseline

    first = baseline(table)
    assert first.same_rows(baseline(table.reverse(), features=["z", "x"]))
    assert first.same_rows(baseline(table, columns={"count": {"type": "category"}}))
    assert not first.same_rows(baseline(table, weights="w"))
    assert not first.same_rows(baseline(table, features=["x", "z"], missing="drop"))
    assert not first.same_rows(baseline(table.with_columns(pl.col("x").reverse())))


def test_bins_take_weights_as_repeated_rows_and_hold_no_cell():
    table = gappy_table(200).with_columns(w=np.arange(200) % 4)
    weighted = oddsmith.train(table, target="y", weights="w").baseline.columns
    for ours, theirs in zip(weighted, oddsmith.train(repeated(table), target="y").baseline.columns, strict=True):
        assert (ours.edges, ours.shares) == (theirs.edges, pytest.approx(theirs.shares))
    assert not set(weighted[0].edges) & set(table["x"])


def test_a_large_sorted_table_has_no_drift_from_itself():
    table = gappy_table(40_000).sort("x")
    assert max(each.psi for each in oddsmith.evaluate(oddsmith.train(table, target="y"), table).drift) < 0.005


Y, NOISE = pl.col("y"), pl.col("z")


@pytest.mark.parametrize(
    ("column", "leaks"),
    [
        (Y * 10 + NOISE, True),
        (pl.when(pl.int_range(400) % 100 == 0).then(1 - Y).otherwise(Y), True),
        (pl.when(Y == 1).then(pl.lit("closed")).otherwise("level"), True),
        (pl.when(Y == 1).then(NOISE), True),
        (pl.when(Y == 1).then(2).otherwise(NOISE.sign() * 2 + 2), True),
        (Y * 2.5 + NOISE.reverse(), False),
        (pl.int_range(400).cast(str) + "a", False),
    ],
)
def test_leakage_warning(column, leaks):
    table = feature_table(400).with_columns(suspect=column)
    warnings = oddsmith.train(table, target="y", estimator="naive_bayes", features=["x", "suspect"]).summary.warnings
    assert [each.columns for each in warnings if each.code == "leakage"] == [["suspect"]] * leaks


@pytest.mark.parametrize(
    ("column", "changes"),
    [(0, {"shares": [1.0]}), (0, {"name": "other"}), (2, {"levels": [0, 1, 9]}), (2, {"levels": [0, 1, 1]})],
)
def test_a_damaged_baseline_is_refused(column, changes):
    stored = json.loads(oddsmith.train(feature_table(), target="y").to_json())
    stored["baseline"]["columns"][column] |= changes
    assert refusal(Model.from_json, json.dumps(stored)).code == "invalid_model"
