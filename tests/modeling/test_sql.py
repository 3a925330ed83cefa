"""The exported SELECT, run on real databases beside the model's own predictions."""

import sqlite3
from contextlib import closing
from datetime import date, datetime

import numpy as np
import polars as pl
import psycopg
import pytest
from numpy.testing import assert_allclose
from sqlalchemy import make_url

import oddsmith
from benchmarks.reliability.postgres import empty_database
from oddsmith.errors import InvalidInput
from oddsmith.modeling.sql import select_statement
from tests.modeling.generative.tables import word_counts, word_frame
from tests.modeling.mixed import mixed_table

TYPES = {
    pl.Float64: "DOUBLE PRECISION",
    pl.Int64: "BIGINT",
    pl.String: "TEXT",
    pl.Boolean: "BOOLEAN",
    pl.Date: "DATE",
    pl.Datetime: "TIMESTAMP",
}
KINDS = ["logistic", "probit", "cloglog", "softmax", "lda", "naive_bayes"]


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def score(self, model, table, name="rows", types=None):
        """Each row's probability and label."""
        execute, table = self.connection.execute, table.with_row_index("position").cast({"position": int})
        types = {column: TYPES[dtype.base_type()] for column, dtype in table.schema.items()} | (types or {})
        execute(f"DROP TABLE IF EXISTS {quoted(name)}")
        execute(f"CREATE TABLE {quoted(name)} ({', '.join(f'{quoted(each)} {kind}' for each, kind in types.items())})")
        rows = [[str(cell) if isinstance(cell, date) else cell for cell in row] for row in table.rows()]
        if self.dialect == "sqlite":
            self.connection.executemany(f"INSERT INTO {quoted(name)} VALUES ({', '.join('?' * table.width)})", rows)
        else:
            with self.connection.cursor().copy(f"COPY {quoted(name)} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        cursor = execute(select_statement(model, self.dialect, name))
        assert [column[0] for column in cursor.description] == [*table.columns, "probability", "label"]
        return tuple(zip(*(row[-2:] for row in sorted(cursor.fetchall())), strict=True))

    def check(self, model, table, **how):
        probabilities, labels = self.score(model, table, **how)
        expected = model.predict(table)
        assert_allclose(probabilities, expected["probability"], rtol=1e-9, atol=1e-200)
        assert list(labels) == expected["label"].to_list()
        return labels


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def database(request):
    if request.param == "sqlite":
        with closing(sqlite3.connect(":memory:")) as connection:
            yield Database("sqlite", connection)
        return
    with empty_database(request.getfixturevalue("postgres_server")) as url:
        address = make_url(url).set(drivername="postgresql").render_as_string(hide_password=False)
        with psycopg.connect(address, autocommit=True) as connection:
            connection.execute("SET TIME ZONE 'Asia/Tokyo'")
            yield Database("postgres", connection)


def classes_for(kind):
    return 2 if kind in KINDS[:3] else 4


def new_rows():
    """With a null in each column, and levels that are unseen, blank or spelt otherwise."""
    table = mixed_table(60, seed=1).drop("y")
    for row, name in enumerate(table.columns):
        table[row, name] = None
    for row, level in enumerate(["mauve", "", " red ", "BLUE", "NA"], 10):
        table[row, "colour"] = level
    return table


def train(table, estimator, **options):
    return oddsmith.train(table, target="y", estimator=estimator, **options)


@pytest.mark.parametrize("kind", KINDS)
def test_every_type_of_column(database, kind):
    database.check(train(mixed_table(classes=classes_for(kind)), kind), new_rows())


@pytest.mark.parametrize("kind", ["probit", "lda"])
def test_transforms_interactions_and_references(database, kind):
    columns = {"x": {"transform": "spline"}, "size": {"transform": "log"}, "colour": {"reference": "red"}}
    interactions = [["x", "colour"], ["colour", "member", "size"], ["day", "flag"]]
    model = train(mixed_table(900, classes_for(kind)), kind, columns=columns, interactions=interactions)
    database.check(model, new_rows().with_columns(pl.col("x") * 2))


@pytest.mark.parametrize("kind", KINDS[:3])
@pytest.mark.parametrize("positive", ["class 0", "class 1"])
def test_offsets_reach_far_into_both_tails(database, kind, positive):
    model = train(mixed_table().with_columns(shift=pl.col("size") / 4), kind, offset="shift", positive=positive)
    shifts = [None, 1e300, -1e300, 800.0, -800.0, *np.linspace(-30, 9, 55)]
    database.check(model, new_rows().with_columns(shift=pl.Series(shifts)))


@pytest.mark.parametrize(
    "decision",
    [
        {"threshold": 0.2},
        {"costs": {"1": {"0": 5, "7": 0.5}, "2": {"1": 3}}},
        {"costs": {"1": {"0": 5}}, "reject_cost": 0.6},
        {"min_confidence": 0.42},
        {"loss": "squared", "reject_cost": 7},
        {"loss": "absolute"},
        {"population_prior": {"0": 0.1, "1": 0.4, "2": 0.4, "7": 0.1}},
    ],
    ids=str,
)
def test_the_stored_decision(database, decision):
    table = mixed_table(classes=4).with_columns(pl.col("y").str.tail(1).cast(int).replace(3, 7))
    labels = database.check(train(table, "softmax", decision=decision, positive=1), new_rows())
    assert len(set(labels)) > 1
    assert (None in labels) == bool({"reject_cost", "min_confidence"} & set(decision))


def test_the_deepest_statement(database):
    decision = {"costs": {"class 1": {"class 0": 2}}, "reject_cost": 0.5, "population_prior": 0.3}
    database.check(
        train(mixed_table(), "probit", decision=decision, columns={"x": {"transform": "spline"}}), new_rows()
    )


@pytest.mark.parametrize("classes", [[False, True], [-1, 1], [0.5, 1.5], ["it's", "a\\b %s"]], ids=str)
def test_labels_keep_their_type(database, classes):
    table = mixed_table().with_columns(pl.col("y").replace_strict(["class 0", "class 1"], classes))
    assert set(database.check(train(table, "logistic"), new_rows())) == set(classes)


@pytest.mark.parametrize("kind", ["logistic", "naive_bayes"])
def test_names_and_levels_stay_text(database, kind):
    levels = ["O'Brien", 'say "hi"', "back\\slash\\", "100%", "%s %(a)s :name ?", "--;/*", "été", "Aa", "aa", "$$"]
    names = {"x": 'x"; DROP TABLE t; --', "size": "50% \\ o'clock", "flag": "x0", "member": "eta", "colour": "sélect ?"}
    table = mixed_table(400).with_columns(colour=np.resize(levels, 400)).rename(names)
    model = train(table, kind, columns={"sélect ?": {"letter_case": "keep"}})
    table[0, "sélect ?"] = "AA"
    database.check(model, table[:40], name='my "odd" table; 100%')


def test_pooled_and_numeric_levels(database):
    codes = np.random.default_rng(0).geometric(0.4, 400)
    table = mixed_table(400).with_columns(
        code=codes + 2**60, half=codes[::-1] / 10, word="tier " + pl.Series(np.roll(codes, 9)).cast(str)
    )
    model = train(table, "logistic", min_count=15, columns={name: {"type": "category"} for name in ("code", "half")})
    assert all(feature.pooled for feature in model.summary.features[-3:])
    table[0, "code"], table[1, "half"], table[2, "word"], table[3, "code"] = 5, 77.5, "(other)", None
    database.check(model, table)
    database.check(model, table.cast({"code": str, "half": str, "member": str, "day": str}))


def test_timestamps_with_and_without_zones(database):
    seconds = (pl.col("size") * 20).round(3)
    table = mixed_table().select("y", moment=datetime(2024, 3, 1) + pl.duration(milliseconds=(seconds * 1000).round()))
    model = train(table, "logistic")
    expected = model.predict(table)["probability"]
    zoned = table.with_columns((pl.col("moment") + pl.duration(hours=2)).dt.to_string("%Y-%m-%dT%H:%M:%S%.3f+02:00"))
    for rows, types in [(table, None), (zoned, None), (zoned, {"moment": "TIMESTAMPTZ"})]:
        assert_allclose(database.score(model, rows, types=types)[0], expected, atol=1e-9)


@pytest.mark.parametrize("kind", ["logistic", "naive_bayes"])
def test_units_do_not_matter(database, kind):
    table = mixed_table().with_columns(
        pl.col("x") * 1e100, pl.col("size") + 1.7e9, tiny=pl.col("size").reverse() * 1e-12
    )
    database.check(train(table, kind), table[:40])


def test_naive_bayes_without_smoothing(database):
    table = pl.DataFrame({"a": [1, 1, 0, 0, 0, 0, 0], "b": list("ppppqrr"), "y": list("uuuvvvv")})
    rows = pl.DataFrame({"a": [1, 1, 0, None], "b": ["r", "p", "p", "q"]})
    database.check(train(table, {"kind": "naive_bayes", "smoothing": 0}), rows)


@pytest.mark.parametrize("smoothing", [0, 1])
def test_word_counts_and_tick_boxes(database, smoothing):
    table = mixed_table(90, classes=3).select("size", "y", box=pl.when("member").then(pl.lit("x")))
    table = table.hstack(word_frame(word_counts(table["y"]))).with_columns(one=pl.when(pl.col("size") > 1).then(1.0))
    model = train(table, {"kind": "naive_bayes", "smoothing": smoothing})
    assert model.summary.estimator.distribution["w5"] == "multinomial"
    rows = table[:20].with_columns(w5=pl.Series([None, -2, 0.5, 1e300] + [1] * 16, dtype=pl.Float64))
    rows[4, "box"] = "unseen"
    rows[5, "one"] = 0
    database.check(model, rows)


def test_hundreds_of_terms(database):
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.normal(size=(40, 600))).with_columns(y=np.arange(40) % 2)
    database.check(train(table, {"kind": "lda", "shrinkage": 1}), table[:3])


def test_many_classes(database):
    table = mixed_table(1500, classes=140).select("size", "y")
    database.check(train(table, "lda"), table[:5])


def test_a_row_that_predict_would_refuse_gets_nulls(database):
    model = train(mixed_table().select("size", "day", "y"), "logistic", columns={"size": {"transform": "log"}})
    rows = pl.DataFrame({"size": [0.0, -1, np.inf, 1, np.nan], "day": ["2023-01-05"] * 3 + ["05/01/2023", ""]})
    probabilities, labels = database.score(model, rows)
    assert probabilities[:4] == labels[:4] == (None,) * 4
    assert probabilities[4] == pytest.approx(model.predict(rows[4])["probability"][0])


def test_sqlite_reads_numbers_from_text_as_its_csv_import_leaves_them():
    model = train(mixed_table().select("x", "y"), "logistic")
    with closing(sqlite3.connect(":memory:")) as connection:
        database = Database("sqlite", connection)
        database.check(model, pl.DataFrame({"x": ["1.5", "", "NA", " -2 ", "1e-1"]}))
        assert database.score(model, pl.DataFrame({"x": ["12O5"]})) == ((None,), (None,))


def test_a_table_may_be_named_with_its_schema():
    assert select_statement(train(mixed_table(), "logistic"), "postgres", "risk.loans").endswith(
        '"risk"."loans" AS source\n'
    )


@pytest.mark.parametrize("kind", ["qda", "counting", "bayesian_logistic"])
def test_other_kinds_are_refused(kind):
    with pytest.raises(InvalidInput, match="format=json") as refusal:
        select_statement(train(mixed_table().select("colour", "y"), kind), "sqlite", "rows")
    assert refusal.value.code == "not_exportable"


@pytest.mark.parametrize("kind", ["logistic", "naive_bayes"])
def test_levels_are_read_as_predict_reads_them(database, kind):
    levels = ["New Town", "Zürich", "007", "St. Paul.", None]
    events = [int(row < count) for row in range(11) for count in (1, 2, 3, 7, 9)]
    model = oddsmith.train({"g": levels * 11, "y": events}, target="y", estimator=kind)
    spaced = ["New\u00a0Town", "\u2003new\u202ftown\u00a0", "\u00a0"]
    database.check(model, pl.DataFrame({"g": [*spaced, "\ufeffZu\u0308rich", "ZÜRICH", "7", "07", "st. paul", "NA"]}))


@pytest.mark.parametrize("kind", ["logistic", "naive_bayes"])
def test_markers_times_and_dates_beyond_training(database, kind):
    table = mixed_table(200).select("y", "size", "colour", "day", at=pl.format("{}:30", pl.int_range(200) % 24))
    markers = [999, "Unknown", "1900-01-01"]
    model = oddsmith.train(table, target="y", estimator=kind, missing_values=markers)
    later = pl.DataFrame(
        {
            "size": [999.0, 1.5, 2, 3],
            "colour": ["red", "UNKNOWN", "999", "blue"],
            "day": [date(1900, 1, 1), date(1950, 1, 1), date(2090, 1, 1), None],
            "at": ["08:15", "36:15:30.5", None, "600"],
        }
    )
    database.check(model, later)
    database.check(model, later.cast({"day": pl.Datetime}).with_columns(at=pl.lit("08:15:00")), types={"at": "TIME"})
