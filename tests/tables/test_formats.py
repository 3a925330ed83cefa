"""The same rows give the same columns, whatever carries them."""

import datetime
import decimal
import gzip
import io
import json
import random

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from oddsmith.errors import OddsmithError
from oddsmith.limits import Limits
from oddsmith.tables import (
    Payload,
    ReadOptions,
    format_of,
    read_features,
    read_table,
    read_target,
    split_json,
    write_table,
)
from tests.tables.support import (
    FILES,
    SOURCES,
    days,
    decoded,
    infer,
    read,
    refusal,
    text,
    to_arrow,
    to_parquet,
    to_xlsx,
)

NAMES = ["age", "*", "^a.*$", "été", "a b", 'q"', "a,b", "a;b", "2020", "data", "columns", "x^2", "=1", "literal"]
LEVELS = ["N/A", "None", "Zürich", "a, b", 'say "hi"', "two\nlines", "x;y", "東京", "null", "=A1", "b|c"]
CELLS = {
    "integer": st.integers(-(10**9), 10**9),
    "float": st.floats(-1e12, 1e12)
    .map(lambda value: float(f"{value:.15g}"))
    .filter(lambda value: not 0 < abs(value) < 1e-300),
    "boolean": st.booleans(),
    "text": st.sampled_from(LEVELS),
    "code": st.sampled_from(["007", "07", "7"]),
    "date": st.dates(datetime.date(1950, 1, 1), datetime.date(2090, 1, 1)),
}
ANCHORS = {
    "integer": [1, 2],
    "float": [0.5, 1.0],
    "boolean": [True, False],
    "text": ["Zürich", "東京"],
    "code": ["007", "7"],
    "date": [datetime.date(2024, 1, 2), datetime.date(2024, 2, 1)],
}
SMALL = {"x": [1.5, None, 3.0, 4.0], "g": ["b", "a", None, "b"], "y": [0, 1, 1, 0]}


@st.composite
def tables(draw):
    rows = draw(st.integers(0, 20))
    columns = {}
    for name in draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=5, unique=True)):
        kind = draw(st.sampled_from(list(CELLS)))
        columns[name] = ANCHORS[kind] + draw(st.lists(st.none() | CELLS[kind], min_size=rows, max_size=rows))
    return columns | {"y": ["No", "Yes"] + ["No"] * rows}


@settings(max_examples=30, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(tables())
def test_random_tables_round_trip_through_every_format(columns):
    expected = {
        name: [days(*cell.timetuple()[:3]) if isinstance(cell, datetime.date) else cell for cell in cells]
        for name, cells in columns.items()
    }
    features = infer(read_table(columns), chosen=True)[0].features
    for name, source in SOURCES.items():
        table = read_table(source(columns))
        trained, dropped = infer(table, chosen=True)
        assert (decoded(trained), trained.features, dropped) == (expected, features, []), name
        assert decoded(read_features(table, features)[0]) == expected, name


@pytest.mark.parametrize("name", FILES)
def test_a_path_and_gzip_read_as_bytes_do(name, tmp_path):
    path = tmp_path / "a [copy]*"
    path.write_bytes(FILES[name](SMALL))
    assert read(read_table(path)) == read(read_table(Payload(gzip.compress(path.read_bytes())))) == SMALL


@pytest.mark.parametrize("name", ["csv", "records", "parquet", "arrow", "arrow_dictionaries", "arrow_file", "xlsx"])
def test_a_damaged_file_is_read_or_refused(name):
    whole, chance = FILES[name](SMALL), random.Random(0)
    cut = [whole[: chance.randrange(len(whole))] for _ in range(15)]
    spoilt = [whole[:at] + b"\xff" + whole[at + 1 :] for at in chance.sample(range(len(whole)), 25)]
    statuses = set()
    for content in cut + spoilt:
        try:
            read(read_table(Payload(content)))
        except OddsmithError as error:
            statuses.add(error.status)
    assert 422 in statuses
    assert statuses <= {413, 422}


@pytest.mark.parametrize("format", ["parquet", "arrow", "arrow_file", "xlsx", "json", "csv"])
@pytest.mark.parametrize("content", [b"", b"\x89PNG\r\n\x1a\n", b"\x1f\x8b\x08"])
def test_bytes_of_another_kind_are_refused(format, content):
    assert refusal(read_table, Payload(content, format)).status == 422


def test_format_comes_from_the_media_type_then_the_name():
    assert format_of("Text/CSV; charset=utf-8", "a.json") == "csv"
    assert format_of("application/octet-stream", "A.Parquet.gz") == "parquet"
    assert format_of("application/vnd.ms-excel", "a.txt") is None


def test_narrow_and_exact_types_read_as_their_values():
    moment = datetime.datetime(2024, 1, 2, 12, tzinfo=datetime.UTC)
    table = pa.table(
        {
            "decimal": [decimal.Decimal("0.10"), decimal.Decimal("1234.57")],
            "single": pa.array([0.5, float("nan")], pa.float32()),
            "byte": pa.array([1, 255], pa.uint8()),
            "moment": pa.array([moment, None], pa.timestamp("ns", "Asia/Tokyo")),
            "span": [datetime.timedelta(minutes=1), datetime.timedelta(seconds=1.5)],
            "binary": [b"a", b"b"],
        }
    )
    expected = {
        "decimal": [0.1, 1234.57],
        "single": [0.5, None],
        "byte": [1, 255],
        "moment": [days(2024, 1, 2) + 0.5, None],
        "span": [60, 1.5],
        "binary": ["a", "b"],
    }
    for source in (Payload(to_arrow(table)), Payload(to_parquet(table)), table.to_pandas(), table.to_pydict(), table):
        assert read(read_table(source)) == expected


def test_a_date_at_infinity_is_refused():
    table = read_table(pa.table({"x": pa.array([1, 2**31 - 1], pa.date32())}))
    assert refusal(read, table).places == [{"row": 2, "column": "x"}]


def test_pandas_categoricals_are_categories_in_their_declared_order():
    frame = pd.DataFrame({"g": pd.Categorical(["b", None, "a"], ["z", "b", "a"]), "grade": pd.Categorical([10, 2, 10])})
    columns, _ = infer(read_table(frame))
    assert [feature.levels for feature in columns.features] == [["b", "a"], [2, 10]]
    assert decoded(columns) == {"g": ["b", None, "a"], "grade": [10, 2, 10]}


def test_a_dictionary_has_only_the_levels_that_its_cells_use():
    frame = pl.DataFrame(
        {
            "g": pl.Series(["b", None, "a"], dtype=pl.Enum(["z", "b", "a"])),
            "grade": pl.Series(["9", "1", "2", "1"], dtype=pl.Categorical)[1:],
            "dose": pl.Series(["1.5", "NA", "2"], dtype=pl.Categorical),
        }
    )
    columns, _ = infer(read_table(frame))
    assert [feature.levels for feature in columns.features] == [["b", "a"], ["1", "2"], []]
    assert decoded(columns) == {"g": ["b", None, "a"], "grade": ["1", "2", "1"], "dose": [1.5, None, 2]}


def test_python_values_of_any_make():
    columns = {
        "mixed": [1, "2.5", None, np.float32(4)],
        "nan": ["a", float("nan"), "b", "a"],
        "huge": [10**30, 1, 2, 3],
        "array": np.array([1, 2, 3, 4], ">i2"),
        "words": np.array(["u", "v", "u", "u"]),
        "masked": np.ma.array([1.0, 2, 3, 4], mask=[0, 1, 0, 0]),
        "pandas": [1, pd.NA, pd.NaT, 2],
        7: range(4),
    }
    assert read(read_table(columns)) == {
        "mixed": [1, 2.5, None, 4],
        "nan": ["a", None, "b", "a"],
        "huge": [1e30, 1, 2, 3],
        "array": [1, 2, 3, 4],
        "words": ["u", "v", "u", "u"],
        "masked": [1, None, 3, 4],
        "pandas": [1, None, None, 2],
        "7": [0, 1, 2, 3],
    }


@pytest.mark.parametrize("make", [pl.DataFrame, pd.DataFrame])
def test_floats_in_a_frame_are_not_copied(make):
    frame = make({"a": np.arange(100.0) / 2, "b": np.arange(100.0) ** 2})
    assert np.shares_memory(infer(read_table(frame))[0].values[1], frame["b"].to_numpy())


def test_chunks_are_joined_in_place_of_being_copied():
    table = read_table(pl.concat([pl.DataFrame({str(n): [n + 0.5, 0.0] for n in range(8)})] * 3, rechunk=False))
    values = infer(table)[0].values[7]
    assert values.tolist() == [7.5, 0] * 3
    assert np.shares_memory(values, table.columns["7"].series.to_numpy())


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ({"a": 1}, "invalid_table"),
        ([1, 2], "invalid_table"),
        (np.zeros((2, 2)), "invalid_table"),
        ({"a": [1], "b": [1, 2]}, "ragged_rows"),
        ({"columns": ["a", "b"], "data": [[1, 2], [3]]}, "ragged_rows"),
        ("no such file.csv", "unreadable_table"),
        (Payload(b"7", "json"), "invalid_table"),
        (Payload(b'[{"a": 1},]'), "invalid_json"),
        (Payload(b'[{"a": Infinity}]'), "invalid_json"),
        (Payload(b'[{"a": 1e999}]'), "invalid_json"),
        (Payload(b'[{"a": "\xe9"}]'), "invalid_encoding"),
    ],
)
def test_what_is_not_a_table_is_refused(source, code):
    assert refusal(read_table, source).code == code


@pytest.mark.parametrize(
    "source",
    [
        Payload(b"a,b, a\n1,2,3\n"),
        Payload(b'{"a": [1], "a": [2]}'),
        Payload(b'[{"a": 1, "b": "c:"}, {"a": 1, "a": NaN}]'),
        Payload(to_xlsx(data=[["a", "a"], [1, 2]])),
        Payload(to_parquet(pa.table([[1], [2]], ["a", "a"]))),
        pd.DataFrame([[1, 2]], columns=["a", "a"]),
    ],
)
def test_a_repeated_name_is_refused(source):
    assert refusal(read_table, source).code == "duplicate_column"


def test_a_repeated_name_in_arrow_is_refused():
    assert (
        "more than one column named 'a'"
        in refusal(read_table, Payload(to_arrow(pa.table([[1], [2]], ["a", "a"])))).detail
    )


def test_bare_nan_is_missing_but_text_is_left_alone():
    options, payload = split_json(b'{"name": "NaN", "data": [{"x": NaN, "g": "\\"NaN"}, {"x": 1, "g": "b"}]}', Limits())
    assert (options, read(read_table(payload))) == ({"name": "NaN"}, {"x": [None, 1], "g": ['"NaN', "b"]})


def test_a_request_need_not_have_data_but_must_be_an_object():
    assert split_json(b'\xef\xbb\xbf{"a": [1], "data": null}', Limits()) == ({"a": [1]}, None)
    assert '"data"' in refusal(split_json, b"[{}]", Limits()).detail


def test_a_saved_answer_is_a_table():
    assert read(text('{"model": "a:1", "data": [{"x": 1}, {"x": 2}]}')) == {"x": [1, 2]}


def test_keys_that_differ_in_case_between_records_are_one_column():
    assert read(read_table([{"age": 1}, {"Age ": 2}])) == {"age": [1, 2]}
    assert read_table([{"a": 1, "A": 2}]).names == ["a", "A"]


@pytest.mark.parametrize("source", [SOURCES["records"], SOURCES["parquet"], SOURCES["pandas"]])
def test_a_nested_column_fails_only_if_it_is_used(source):
    table = read_table(source({"tags": [[1], [2, 3]], "y": [0, 1]}))
    assert read_target(table, "y")[0] == [0, 1]
    error = refusal(infer, table)
    assert (error.code, "`exclude`" in error.detail) == ("unreadable_cell", True)


class TestWorkbooks:
    BOOK = Payload(
        to_xlsx(Notes=[["Read me"], ["first"]], Data=[["x", "y"], [1, 2], [3, 4]], More=[["z", "w"], [5, 6]])
    )

    def test_the_first_sheet_with_a_table_is_read_and_named(self):
        table = read_table(self.BOOK)
        assert (table.names, [warning.code for warning in table.warnings]) == (["x", "y"], ["other_sheets"])
        assert "`sheet`" in refusal(table.find, "z").detail

    @pytest.mark.parametrize("sheet", ["More", "more", 3, "3"])
    def test_sheet_is_a_name_or_a_position(self, sheet):
        assert read_table(self.BOOK, ReadOptions(sheet=sheet)).names == ["z", "w"]

    def test_a_misspelt_sheet_gets_the_nearest(self):
        assert "Did you mean 'Data'?" in refusal(read_table, self.BOOK, ReadOptions(sheet="Dta")).detail

    def test_a_report_with_a_title_a_margin_and_totals(self):
        rows = [[], [None, "Loans"], [], [None, "g", "x"], [None, "a", 1], [], [None, "b", 2], [None, "Total", 3]]
        table = read_table(Payload(to_xlsx(data=rows)))
        assert read(table) == {"g": ["a", "b"], "x": [1, 2]}
        assert [warning.code for warning in table.warnings] == [
            "title_skipped",
            "empty_rows_skipped",
            "totals_row_skipped",
        ]

    def test_numbers_beside_text_keep_every_digit(self):
        rows = [["x", "y"], [1e-12, 0], ["n/a", 1], [0.123456789012345, 1], ["2.5", 0]]
        assert read(read_table(Payload(to_xlsx(data=rows))))["x"] == [1e-12, None, 0.123456789012345, 2.5]

    def test_an_error_cell_is_not_taken_for_an_empty_one(self):
        file = io.BytesIO()
        pd.DataFrame({"x": [1.5, "#N/A", "#DIV/0!", 2.5, 3.5], "y": 1}).to_excel(file, index=False, engine="openpyxl")
        assert refusal(read, read_table(Payload(file.getvalue()))).places == [{"row": 3, "column": "x"}]


class TestAnswers:
    @pytest.mark.parametrize("format", ["csv", "tsv", "json", "ndjson", "parquet", "arrow", "arrow_file"])
    def test_an_answer_reads_back(self, format):
        assert read(read_table(Payload(write_table(pl.DataFrame(SMALL), format), format))) == SMALL

    def test_text_in_a_csv_cannot_become_a_formula(self):
        cells = ["=1+1", "@x", " +A1", "-2+3", "\tx", "-2.5", "a=b"]
        frame = pl.DataFrame({"=name": cells, "*": pl.Series(cells, dtype=pl.Categorical), "n": -1.0})
        inert = ["'=1+1", "'@x", "' +A1", "'-2+3", "'\tx", "-2.5", "a=b"]
        lines = write_table(frame, "csv").decode().splitlines()
        assert lines == ["'=name,*,n", *(f"{cell},{cell},-1.0" for cell in inert)]

    def test_kept_columns_come_back_as_they_were_sent(self):
        kept = text("id,zip,price,rate,ok\n1,007,1.10,0.5,true\n2,12,2,3,false\n").passthrough(
            ["ID", "zip", "price", "rate", "ok"]
        )
        assert json.loads(kept.write_json())[0] == {"ID": 1, "zip": "007", "price": "1.10", "rate": 0.5, "ok": True}
