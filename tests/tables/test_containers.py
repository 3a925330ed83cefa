"""Zips, the files of Stata, SPSS and SAS, and formats that are only named."""

import bz2
import gzip
import io
import math
import pickle
import zipfile

import pandas as pd
import pyreadstat
import pytest
from pytest import approx

import oddsmith
from oddsmith.limits import Limits
from oddsmith.tables import Payload, read_table
from tests.tables.support import D_FIT, FILES, D, codes_of, days, estimates, infer, read, refusal, text, to_csv

SURVEY = pd.DataFrame(
    {"plan": [2.0] * 4 + [1.0] * 4 + [9.0], "age": [30.0, 99.0, 41.0] * 3, "y": [0.0, 0, 0, 1, 0, 1, 1, 1, 1]}
)
LABELS = {"plan": {1: "Plus", 2: "Basic", 9: "Refused"}, "age": {99: "Not known"}, "y": {0: "stays", 1: "leaves"}}


def zipped(members, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return Payload(file.getvalue())


@pytest.mark.parametrize(
    ("members", "warnings"),
    [
        ({"d.csv": to_csv(D)}, []),
        ({"d/": b"", "d/d.txt": to_csv(D), "__MACOSX/d/._d.txt": b"\0", ".DS_Store": b"\0"}, []),
        ({"d.xlsx": FILES["xlsx"](D)}, []),
        ({"d.parquet": FILES["parquet"](D), "README.txt": b"About", "fit.R": b"glm"}, ["other_files"]),
    ],
)
def test_a_zip_of_one_table(members, warnings):
    model = oddsmith.train(zipped(members), target="y")
    assert (estimates(model), codes_of(model.summary)) == (approx(D_FIT), warnings)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (zipped({"train.csv": b"x\n1", "test.csv": b"x\n2"}), "'train.csv', 'test.csv'"),
        (zipped({"licenses.csv": b"x\n1", "data.txt": b"x\n2"}), "'licenses.csv', 'data.txt'"),
        (zipped({}), "no file"),
        (zipped({"inner.zip": zipped({"d.csv": to_csv(D)}).content}), "zip inside a zip"),
        (zipped({"d.csv": to_csv(D)}, zipfile.ZIP_BZIP2), "bzip2"),
        (Payload(zipped({"d.csv": to_csv(D)}).content[:60]), "cut short"),
    ],
)
def test_another_zip_says_what_is_wrong(table, words):
    assert words in refusal(read_table, table).detail


def test_a_zip_that_expands_too_far():
    assert refusal(read_table, zipped({"d.csv": b"0\n" * 10**6}), limits=Limits(max_expanded_bytes=10**6)).status == 413


@pytest.mark.parametrize(
    "write",
    [
        lambda frame, path: frame.to_stata(path, write_index=False, version=114),
        lambda frame, path: frame.to_stata(path, write_index=False, version=118),
        pyreadstat.write_sav,
        lambda frame, path: pyreadstat.write_sav(frame, path, compress=True),
        pyreadstat.write_por,
        pyreadstat.write_xport,
    ],
    ids=["dta 114", "dta 118", "sav", "zsav", "por", "xpt"],
)
def test_statistical_files_are_told_by_their_content(write, tmp_path, server):
    path = tmp_path / "table"
    write(pd.DataFrame(D, dtype=float).rename(columns=str.upper), path)
    assert estimates(oddsmith.train(path, target="y")) == approx(D_FIT)
    answer = server.client.post("/train?target=y", content=path.read_bytes()).json()
    assert [row["estimate"] for row in answer["coefficients"]] == approx(D_FIT)
    assert refusal(read_table, path, limits=Limits(max_rows=7)).status == 413
    assert refusal(read_table, Payload(path.read_bytes()[:150])).code == "unreadable_table"


@pytest.fixture
def survey(tmp_path):
    path = tmp_path / "survey.sav"
    pyreadstat.write_sav(SURVEY, path, variable_value_labels=LABELS, missing_ranges={"plan": [9]})
    return path


def test_value_labels_are_levels_in_the_order_of_their_codes(survey):
    model = oddsmith.train(survey, target="y", features=["plan"], missing="drop")
    summary = model.summary
    assert (summary.features[0].levels, summary.classes, summary.rows.used) == (
        ["Plus", "Basic"],
        ["stays", "leaves"],
        8,
    )
    assert estimates(model) == approx([math.log(3), -math.log(9)])
    assert model.predict(survey)[:1].equals(model.predict({"plan": ["Basic"]}))


def test_a_model_of_the_codes_reads_the_codes(survey):
    for columns in ({}, {"plan": {"type": "category"}}):
        model = oddsmith.train(SURVEY[:8], target="y", features=["plan"], columns=columns)
        assert model.predict(survey)[:8].equals(model.predict(SURVEY[:8]))
        assert oddsmith.evaluate(model, survey).rows.used == 9


def test_a_partly_labelled_column_is_a_number(survey):
    assert "partly_labelled" in codes_of(oddsmith.train(survey, target="y", features=["age"]).summary)
    assert read(read_table(survey), age={"missing_values": ["Not known"]})["age"][:3] == [30, None, 41]
    assert infer(read_table(survey), plan={"type": "number"})[0].features[0].type == "number"


@pytest.mark.parametrize(
    ("write", "display", "stored", "expected"),
    [
        (pyreadstat.write_dta, "%tdDD/NN/CCYY", 23_406, days(2024, 1, 31)),
        (pyreadstat.write_dta, "%tcDDmonCCYY_HH:MM", 23_406.5 * 86_400_000, days(2024, 1, 31) + 0.5),
        (pyreadstat.write_dta, "%tcHH:MM", 30_600_000, 30_600),
        (pyreadstat.write_dta, "%tm", 64 * 12 + 2, days(2024, 3, 1)),
        (pyreadstat.write_dta, "%tq", -1, days(1959, 10, 1)),
        (pyreadstat.write_dta, "%tw", 64 * 52 + 1, days(2024, 1, 8)),
        (pyreadstat.write_sav, "MOYR8", (days(2024, 3, 1) - days(1582, 10, 14)) * 86_400, days(2024, 3, 1)),
        (pyreadstat.write_sav, "TIME8", 284_059, 284_059),
        (pyreadstat.write_xport, "MONYY7", 23_406, days(2024, 1, 31)),
        (pyreadstat.write_xport, "DATETIME20", 23_406 * 86_400, days(2024, 1, 31)),
        (pyreadstat.write_xport, "TIME8", 284_059, 284_059),
        (pyreadstat.write_xport, "DOLLAR12", 23_406, 23_406),
    ],
)
def test_a_display_format_tells_dates_and_durations(write, display, stored, expected, tmp_path):
    write(
        pd.DataFrame({"x": [stored, None], "k": [1, 2]}, dtype=float),
        tmp_path / "table",
        variable_format={"x": display},
    )
    assert read(read_table(tmp_path / "table"))["x"] == [expected, None]


def test_a_transport_file_that_is_cut_short(tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"x": range(500)}, dtype=float), tmp_path / "table")
    assert "cut short" in refusal(read_table, Payload((tmp_path / "table").read_bytes()[:-1003])).detail


def test_statas_lettered_missing_values(tmp_path):
    path = tmp_path / "table.dta"
    pyreadstat.write_dta(pd.DataFrame({"x": [1.5, "a", 2.5]}), path, missing_user_values={"x": ["a"]})
    assert read(read_table(path)) == {"x": [1.5, None, 2.5]}


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"% About\n" * 200 + b"\n@RELATION d\n@attribute x numeric\n@data\n1\n", "ARFF"),
        (b"+1 1:0.5 3:-2e-3 \n-1 2:1\n", "libsvm"),
        (b"1 " + b" ".join(b"%d:0.25" % index for index in range(1, 200)) + b"\n", "libsvm"),
        (b"%PDF-1.7\n\xe2\xe3", "PDF"),
        (gzip.compress(b"X\n\0\0\0\x03"), "R data"),
        (bz2.compress(to_csv(D)), "bzip2"),
        (pickle.dumps(D), "pickle"),
        (b"<!DOCTYPE html><table>", "HTML"),
        (b"SQLite format 3\0", "SQLite"),
        (zipped({"META-INF/manifest.xml": b"", "content.xml": b""}).content, "ods"),
        (b"\x07\x01" + bytes(40), "binary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("declared", [None, "csv"])
def test_a_format_that_is_not_read_is_named(content, name, declared):
    error = refusal(read_table, Payload(content, declared))
    assert (error.code, name in error.detail, "encoding" in error.detail) == ("unreadable_table", True, False)


@pytest.mark.parametrize(
    "content", ["% share,y\n1,0\n", "@user,y\na,0\n", "X\n1\n", "ORCID,y\na,0\n", "PARENT,y\na,0\n"]
)
def test_a_csv_is_not_taken_for_another_format(content):
    assert text(content).rows == 1


def test_a_number_beside_a_time_is_not_libsvm():
    assert text("1\t08:30\n2\t09:15\n", header_row=0).names == ["column_1", "column_2"]
