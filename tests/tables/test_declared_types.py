"""What a frame or an option declares: the order of levels, intervals, periods, times and zones."""

import datetime
import decimal
import io
import math

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx

import oddsmith
from oddsmith.tables import Payload, read_features, read_table
from tests.tables.support import (
    D_FIT,
    D,
    days,
    decoded,
    estimates,
    infer,
    one_column,
    read,
    refusal,
    to_arrow,
    to_parquet,
)

SIZES = ["small"] * 4 + ["large"] * 4
RESULTS = ["ill", "well", "well", "well", "ill", "ill", "ill", "well"]
ORDERS = {"size": ["small", "medium", "large"], "y": ["well", "ill"]}
FRAME = pd.DataFrame({"size": pd.Categorical(SIZES, ORDERS["size"]), "y": pd.Categorical(RESULTS, ORDERS["y"])})
ENUMS = pl.DataFrame({"size": SIZES, "y": RESULTS}, {name: pl.Enum(order) for name, order in ORDERS.items()})


def as_feather(frame):
    file = io.BytesIO()
    frame.to_feather(file)
    return Payload(file.getvalue())


def polars_parquet(frame):
    file = io.BytesIO()
    frame.write_parquet(file)
    return Payload(file.getvalue())


def assert_declared_fit(summary):
    assert (summary.classes, summary.positive) == (["well", "ill"], "ill")
    assert {row.term: row.estimate for row in summary.coefficients} == approx(
        {"(intercept)": -math.log(3), "size[large]": math.log(9)}
    )


@pytest.mark.parametrize(
    "table",
    [FRAME, ENUMS, pa.table(FRAME), Payload(FRAME.to_parquet()), as_feather(FRAME), polars_parquet(ENUMS)],
    ids=["pandas", "polars", "pyarrow", "pandas parquet", "feather", "polars parquet"],
)
def test_a_declared_order_gives_the_reference_and_the_positive_class(table, server):
    assert_declared_fit(oddsmith.train(table, target="y").summary)
    with oddsmith.Client(server.url) as client:
        assert_declared_fit(client.train(table, target="y"))


@pytest.mark.parametrize(
    "columns",
    [
        {name: {"levels": order} for name, order in ORDERS.items()},
        {"size": {"reference": "small"}, "y": {"reference": "well"}},
    ],
)
def test_options_declare_the_same(columns):
    assert_declared_fit(oddsmith.train({"size": SIZES, "y": RESULTS}, target="y", columns=columns).summary)


def test_integers_and_booleans_keep_their_type_and_order(server):
    frame = pd.DataFrame(
        {
            "g": pd.Categorical([10, 2] * 4, [10, 2]),
            "y": pd.Categorical([each == "ill" for each in RESULTS], [True, False]),
        }
    )
    with oddsmith.Client(server.url) as client:
        summaries = [oddsmith.train(table, target="y").summary for table in (frame, pa.table(frame), as_feather(frame))]
        stored = [client.train(table, target="y") for table in (frame, client.create_dataset(frame))]
        for summary in summaries + stored:
            assert repr((summary.features[0].levels, summary.classes)) == "([10, 2], [True, False])"
    assert repr(infer(one_column([10, 2]), x={"levels": ["10", "2"]})[0].features[0].levels) == "[10, 2]"


@pytest.mark.parametrize("levels", [["b", "a"], [3, 1], [3.0, 1.0]])
def test_a_categorical_with_gaps(levels):
    frame = pd.DataFrame({"g": pd.Categorical([levels[1], None, levels[0]], levels)})
    for source in (frame, pa.table(frame), as_feather(frame)):
        columns, _ = infer(read_table(source))
        assert (columns.features[0].levels, decoded(columns)["g"]) == (levels, [levels[1], None, levels[0]])


def test_a_dictionary_in_the_order_of_appearance_declares_nothing():
    table = pa.table({"size": pa.array(SIZES).dictionary_encode()})
    for source in (table, Payload(to_arrow(table)), Payload(to_parquet(table))):
        assert infer(read_table(source))[0].features[0].levels == ["large", "small"]


def test_models_that_order_their_classes_differently_can_be_compared():
    table = {"x": [0.5, 1, 2, 3] * 6, "z": [0.5, 2, 1] * 8, "y": list("abcabcbcacab" + "bacabcbcaacb")}
    full = oddsmith.train(table, target="y")
    reordered = oddsmith.train(table, target="y", columns={"y": {"reference": "c"}})
    small = oddsmith.train(table, target="y", features=["x"])
    assert oddsmith.compare([small, reordered]).tests[0].lr_p_value == approx(
        oddsmith.compare([small, full]).tests[0].lr_p_value
    )
    in_order, mixed = (oddsmith.evaluate([small, other], table).comparison for other in (full, reordered))
    assert [test.z for test in mixed.tests] == approx([test.z for test in in_order.tests], abs=1e-5)


def test_the_reference_class_of_a_softmax():
    table = {"x": [0.5, 1, 2, 3] * 3, "y": list("abcabcbcacab")}
    sorted_fit = oddsmith.train(table, target="y")
    model = oddsmith.train(table, target="y", columns={"y": {"reference": "c"}})
    assert model.summary.classes == ["c", "a", "b"]
    assert model.predict(table)["probability_a"].to_list() == approx(
        sorted_fit.predict(table)["probability_a"].to_list()
    )


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"columns": {"y": {"reference": "dead"}}}, "unknown_label"),
        ({"columns": {"y": {"levels": ["well", "dead"]}}}, "unknown_label"),
        ({"columns": {"size": {"levels": ["small"]}}}, "unknown_label"),
        ({"columns": {"size": {"levels": ["small", "large", "small"]}}}, "invalid_option"),
        ({"columns": {"size": {"levels": ["small", "large"], "type": "number"}}}, "invalid_option"),
        ({"columns": {"y": {"reference": "well"}}, "positive": "well"}, "invalid_option"),
    ],
)
def test_what_does_not_fit_the_levels_is_refused(options, code):
    assert refusal(oddsmith.train, {"size": SIZES, "y": RESULTS}, target="y", **options).code == code


def test_intervals_are_levels_in_their_order(server):
    bands = pd.cut([50, 5, 150, math.nan, 5, 50], [0, 9, 100, 200])
    levels = ["(0, 9]", "(9, 100]", "(100, 200]"]
    frame = pd.DataFrame({"band": bands})
    columns, _ = infer(read_table(frame))
    assert (columns.features[0].levels, decoded(columns)["band"][:4]) == (levels, [*levels[1::-1], levels[2], None])
    assert infer(read_table(as_feather(frame.dropna())))[0].features[0].levels == levels
    [stored] = server.client.post("/datasets", content=as_feather(frame).content).json()["columns"]
    assert (stored["levels"], stored["missing"]) == (levels, 1)
    for later in (frame.astype(object), frame.to_dict("records"), Payload(frame.assign(k=1).to_csv().encode())):
        assert decoded(read_features(read_table(later), columns.features)[0]) == decoded(columns)
    plain = pd.DataFrame({"band": pd.arrays.IntervalArray.from_tuples([(9, 100), (0, 9)] * 2)})
    for source in (plain, Payload(plain.to_parquet())):
        assert infer(read_table(source))[0].features[0].levels == levels[:2]


@pytest.mark.parametrize(
    "frequency", ["Y", "Y-MAR", "Q", "Q-JAN", "M", "W", "W-WED", "W-SAT", "D", "h", "min", "s", "us"]
)
def test_a_period_is_its_first_moment(frequency):
    periods = pd.Series(pd.PeriodIndex(["2024-02-14 10:30", None, "1968-11-02"], freq=frequency))
    expected = read(read_table({"p": periods.dt.start_time}))
    frame = pd.DataFrame({"p": periods})
    for source in (frame, frame.to_dict("records"), Payload(frame.to_parquet()), as_feather(frame)):
        assert read(read_table(source)) == expected


@pytest.mark.parametrize("write", [lambda table: table, to_parquet, to_arrow])
def test_a_zone_may_be_an_offset(write):
    written = write(pa.table({"at": pa.array([0, 43_200], pa.timestamp("s", "+09:30"))}))
    assert read(read_table(Payload(written) if isinstance(written, bytes) else written)) == {"at": [0, 0.5]}


@pytest.mark.parametrize("encoding", ["BYTE_STREAM_SPLIT", "DELTA_BYTE_ARRAY"])
def test_parquet_in_an_encoding_that_polars_lacks(encoding):
    table = pa.table({"x": pa.array(map(decimal.Decimal, D["x"]), pa.decimal128(22, 3)), "y": list("aababab" + "b")})
    content = to_parquet(table, use_dictionary=["y"], column_encoding={"x": encoding})
    assert estimates(oddsmith.train(Payload(content), target="y")) == approx(D_FIT)


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["08:00", "8:30", "23:59:59.5", "NA"], [28_800, 30_600, 86_399.5, None]),
        (["12:00 AM", "12:30 pm", "1 PM", "8:15 a.m."], [0, 45_000, 46_800, 29_700]),
        (["36:15:00", "1 day, 0:00:01", "-1 days +23:00:00", "-0:30:00"], [130_500, 86_401, -3600, -1800]),
    ],
)
def test_times_are_seconds(cells, seconds):
    assert read(one_column(cells))["x"] == seconds


def test_typed_times_and_their_text_are_one_column():
    for typed, text in (
        ([datetime.time(8), datetime.time(9, 30)], ["08:00", "9:30 AM"]),
        ([datetime.timedelta(hours=8), datetime.timedelta(hours=9.5)], ["8:00:00", "0 days 09:30:00"]),
    ):
        columns, _ = infer(read_table(pl.DataFrame({"x": typed})))
        assert (
            decoded(columns) == decoded(read_features(one_column(text), columns.features)[0]) == {"x": [28_800, 34_200]}
        )


@pytest.mark.parametrize(
    ("cell", "code"), [("8:75", "unreadable_cell"), ("13:00 PM", "unreadable_cell"), ("45:30", "ambiguous_cell")]
)
def test_a_doubtful_time_is_named(cell, code):
    error = refusal(read, one_column(["1:02:10", "1:05:00", "1:10:30", cell]))
    assert (error.code, error.places) == (code, [{"row": 4, "column": "x"}])


def test_a_month_in_a_frame_and_in_its_csv_are_one_date():
    frame = pd.DataFrame({"p": pd.period_range("2024-03", periods=2, freq="M")})
    expected = {"p": [days(2024, 3, 1), days(2024, 4, 1)]}
    assert read(read_table(frame)) == read(read_table(Payload(frame.to_csv(index=False).encode()))) == expected
