import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import oddsmith
from oddsmith.errors import InvalidInput
from tests.modeling.mixed import mixed_table, probabilities, warning

TABLE = pl.DataFrame({"a": list("ppppqq"), "b": [0, 0, 0, 1, 1, 1], "y": list("uuvvvv")})


def train(table, smoothing=1, **options):
    return oddsmith.train(table, target="y", estimator={"kind": "counting", "smoothing": smoothing}, **options)


@pytest.mark.parametrize("smoothing", [0, 0.5])
def test_probabilities_are_the_smoothed_shares_of_each_cell(smoothing):
    table, cell = mixed_table(2000, classes=3).drop("x", "size", "day"), ["flag", "colour", "member"]
    shares = (((pl.col("y") == f"class {at}").sum() + smoothing) / (pl.len() + 3 * smoothing) for at in range(3))
    expected = table.select(share.over(cell).alias(str(at)) for at, share in enumerate(shares))
    model = train(table, smoothing)
    assert_allclose(probabilities(model, table), expected, atol=1e-14)
    assert model.summary.parameters.cells_seen == table.n_unique(cell)
    assert warning(model, "sparse_table") is None


def test_an_unseen_cell_gets_the_prior_and_a_note():
    found = train(TABLE).predict({"a": ["q", "new", "p", "p", "p"], "b": [0, 0, 2, None, 0]})
    assert_allclose(found["probability"], [4 / 6] * 4 + [2 / 5])
    assert found["notes"].is_not_null().to_list() == [True] * 4 + [False]


def test_infinite_odds_are_null():
    model = train(TABLE, smoothing=0)
    assert model.predict(TABLE[5]).select("probability", "odds", "log_odds").row(0) == (1, None, None)
    assert oddsmith.evaluate(model, TABLE.with_columns(y=pl.col("y").reverse())).metrics["log_loss"] is None


def test_the_summary_lists_cells_by_size_and_warns_of_a_sparse_table():
    model = train(TABLE)
    first = model.summary.parameters.cells[0]
    assert (first.levels, first.counts, first.probabilities) == (["p", 0], {"u": 2, "v": 1}, {"u": 0.6, "v": 0.4})
    assert warning(model, "sparse_table").columns == ["a", "b"]


def test_only_the_cells_seen_are_stored_however_many_there_could_be():
    codes = np.random.default_rng(0).integers(4, size=(200, 90))
    codes[100:, :-1] = codes[:100, :-1]
    codes[100:, -1] = (codes[:100, -1] + 1) % 4
    table = pl.DataFrame(codes).with_columns(y=np.arange(200) >= 100)
    model = train(table, smoothing=0)
    assert model.summary.parameters.cells_seen == 200
    assert model.predict(table)["probability"].to_list() == table["y"].to_list()
    assert set(model.predict(table.with_columns(column_0=(pl.col("column_0") + 1) % 4))["probability"]) == {0.5}


@pytest.mark.parametrize("name", ["x", "day"])
def test_a_continuous_column_is_refused_by_name(name):
    with pytest.raises(InvalidInput, match=f"'{name}'") as refusal:
        train(mixed_table(), features=["colour", name])
    assert refusal.value.code == "needs_categories"


@pytest.mark.parametrize(("weight_kind", "sparse"), [("frequency", False), ("sampling", True)])
def test_only_frequencies_fill_a_sparse_table(weight_kind, sparse):
    table = {"a": list("pp" + "qrstuv" * 4), "w": [900, 900] + [1] * 24, "y": [0, 1] * 13}
    model = oddsmith.train(table, target="y", estimator="counting", weights="w", weight_kind=weight_kind)
    assert ("sparse_table" in [notice.code for notice in model.summary.warnings]) == sparse
