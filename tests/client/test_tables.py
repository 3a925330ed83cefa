"""Whatever the library takes as a table, the client sends so that the answer is the same."""

import gzip
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import oddsmith
from oddsmith.errors import InvalidInput
from oddsmith.modeling.decisions import Decision
from oddsmith.modeling.summary import ModelSummary


def assert_same_model(stored, model):
    assert stored.model_dump(include=set(ModelSummary.model_fields)) == model.summary.model_dump()


FORMS = {
    "path": lambda path: path,
    "text": str,
    "polars": pl.read_csv,
    "pandas": pd.read_csv,
    "lists": lambda path: pl.read_csv(path).to_dict(as_series=False),
    "arrays": lambda path: {series.name: series.to_numpy() for series in pl.read_csv(path)},
    "records": lambda path: pl.read_csv(path).to_dicts(),
    "split": lambda path: pd.read_csv(path).to_dict("split"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_trains_and_scores_as_in_the_library(remote, loans, form):
    table = FORMS[form](loans)
    stored, model = remote.train(table, target="default"), oddsmith.train(table, target="default")
    assert_same_model(stored, model)
    options = {"keep": ["id"], "include": ["interval"]}
    scored = remote.predict(stored, table, **options)
    assert scored["model"].unique().to_list() == [stored.model]
    assert_frame_equal(scored.drop("model"), model.predict(table, **options))


def test_a_file_is_sent_as_it_is(remote, risk, loans, tmp_path):
    text = pl.read_csv(loans).write_csv(separator=";", decimal_comma=True).replace("region", "région")
    path = tmp_path / 'prêts "2026".csv.gz'
    path.write_bytes(gzip.compress(f"Loans\n\n{text}".encode("cp1252")))
    stored = remote.train(path, target="default", encoding="cp1252")
    assert [row.estimate for row in stored.coefficients] == [row.estimate for row in risk.coefficients]
    assert stored.features[-1].name == "région"


def test_a_json_file_is_a_table_even_where_its_columns_are_named_like_options(remote, tmp_path):
    path = tmp_path / "table.json"
    path.write_text('{"name": [0, 1, 2, 3, 4, 5, 6, 7], "target": [0, 0, 1, 0, 1, 0, 1, 1]}')
    assert remote.train(path, target="target").coefficients[1].estimate == pytest.approx(0.5940844)


def odd_frame():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "grade": pd.Categorical(random.choice([2, 10, 33], 200)),
            "size": pd.Categorical(random.choice(["S", "M"], 200), ["S", "M"]),
            "day": [date(2024, 1, 1) + timedelta(days=int(days)) for days in random.integers(0, 90, 200)],
            "price": [Decimal(int(cents)) / 100 for cents in random.integers(0, 9999, 200)],
            "count": pd.array([None, *random.integers(0, 9, 199)], "Int64"),
            "tags": [["a"]] * 200,
            "y": pd.Categorical(random.choice([0, 1], 200)),
        }
    )


def test_pandas_own_types_keep_their_meaning(remote):
    frame, options = odd_frame(), {"target": "y", "exclude": ["tags"], "columns": {"Grade": {"reference": 10}}}
    stored, model = remote.train(frame, **options), oddsmith.train(frame, **options)
    assert_same_model(stored, model)
    assert stored.classes == [0, 1]
    assert_frame_equal(remote.predict(stored, frame).drop("model"), model.predict(frame))


def test_lists_in_cells_are_refused_rather_than_read_as_missing(remote, risk, record):
    for table in ([record | {"age": {30}}], {name: [cell] for name, cell in record.items()} | {"age": [[30]]}):
        with pytest.raises(InvalidInput, match=r"not a single value|List values"):
            remote.predict(risk, table)


def test_records_may_hold_numpy_scalars_and_nan(remote, risk, record):
    plain = remote.predict_one(risk, record)
    scalars = record | {"age": np.int64(30), "balance": np.float32(1900.5), "student": np.str_("No"), "x": object()}
    assert remote.predict_one(risk, scalars) == plain
    assert remote.predict_one(risk, record | {"age": np.nan}) == remote.predict_one(risk, record | {"age": None})


def test_infinity_and_absent_cells_are_not_turned_into_nulls(remote, risk, record):
    with pytest.raises(InvalidInput, match="Infinity"):
        remote.predict_one(risk, record | {"age": np.inf})
    with pytest.raises(InvalidInput) as caught:
        remote.predict(risk, [record, {name: cell for name, cell in record.items() if name != "age"}])
    assert [(place["row"], place["column"]) for place in caught.value.places] == [(2, "age")]


def test_options_may_be_schemas_arrays_and_tuples(remote, loans):
    options = {"target": "default", "features": np.array(["age", "balance"]), "interactions": [("age", "balance")]}
    stored = remote.train(loans, decision=Decision(threshold=0.2), weights=None, **options)
    assert [row.term for row in stored.coefficients] == ["(intercept)", "age", "balance", "age:balance"]
    assert stored.decision.threshold == 0.2


@pytest.mark.parametrize("positive", ["", "\udcff", object(), float("nan")])
def test_an_option_that_cannot_be_sent_is_refused_rather_than_dropped(remote, loans, positive):
    with pytest.raises(InvalidInput):
        remote.train(loans, target="default", positive=positive)


@pytest.mark.parametrize("table", ["no such file.csv", 7, [{(1, 2): 3}], {"a": [1], "b": [1, 2]}, pl.DataFrame()])
def test_what_is_no_table_is_a_typed_error(remote, table):
    with pytest.raises(InvalidInput):
        remote.train(table, target="y")


def test_an_upload_reports_its_progress(server, risk, loans, tmp_path):
    header, _, rows = loans.read_text().partition("\n")
    path = tmp_path / "many.csv"
    path.write_text(f"{header}\n{rows * 80}")
    shares = []
    with oddsmith.Client(server.url, key="", on_upload=shares.append) as client:
        assert client.predict(risk, path).height == 80_000
    assert shares == sorted(shares)
    assert shares[0] == 0 < shares[1] < shares[-1] == 1
