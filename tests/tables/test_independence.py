"""A row's answer depends on nothing but the row, the model and the request's options."""

import io
import json

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import oddsmith
from oddsmith.tables import Payload
from tests.tables.support import FILES, SOURCES, records_of, refusal, to_csv

pytestmark = pytest.mark.filterwarnings("ignore::oddsmith.errors.TableWarning")
quick = settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))

NUMBERS = [
    *["7", "2.5", "2,5", "1,250", "1.250", "12.500", "1,250.5", "1.250,5", "1 250", "1,250,000", "5,", ".5", "1e3"],
    *["$3", "3 €", "45%", "5 kg", "(4)", "08:30", "1 day, 0:00:01", "999", "999.0", "-nan", "NA", "inf", "12O5"],
]
DATES = [
    *["2024-01-20", "2024-01-20 06:00:00", "2024-01-20T06:00:00Z", "01/02/2024", "13/02/2024", "02/13/2024"],
    *["01.02.2024", "31/01/24", "24-01-15", "20 Jan 2024", "Jan-24", "2031-01-01", "NA", "soon"],
]
LEVELS = ["a", "A", " b", "007", "7", "07", "7.0", "1.1", "1.10", "1.234", "NA", "None", "New\u00a0Town", "other"]
CASES = {
    "plain": (["0.5", "1", "2.5", "3"], {}, NUMBERS),
    "whole": (["500", "1000", "2500", "3000"], {}, NUMBERS),
    "decimal commas": (["0,5", "1", "2,5", "3"], {}, NUMBERS),
    "points in thousands": (["0,5", "1.000", "2.500,5", "3"], {}, NUMBERS),
    "commas in thousands": (["0.5", "1,000", "2,500.5", "3"], {}, NUMBERS),
    "unit": (["1 kg", "2 kg", "4 kg", "5 kg"], {}, NUMBERS),
    "percent": (["10%", "20%", "40%", "50%"], {"percent": "fraction"}, NUMBERS),
    "times": (["08:00", "09:30", "12:00", "17:15"], {}, NUMBERS),
    "codes": (["0.5", "999", "2.5", "3"], {"missing_values": [999]}, NUMBERS),
    "ISO dates": (["2024-01-01", "2024-01-15", "2024-02-10", "2024-03-01"], {}, DATES),
    "day first": (["01/01/2024", "15/01/2024", "10/02/2024", "01/03/2024"], {}, DATES),
    "text": (["a", "b", "New Town", "NA"], {}, LEVELS),
    "padded": (["007", "1.1", "1.234", "b"], {"columns": {"x": {"type": "category"}}}, LEVELS),
}
LABELS = [0, 1, 0, 1, 0, 0, 1, 1, 1, 0, 1, 1, 0, 0, 0, 1, 0, 1, 1, 1]
OPTIONS = st.sampled_from([{}, {}, {"decimal": ","}, {"decimal": "."}, {"percent": "points"}, {"date_order": "mdy"}])


@pytest.fixture(scope="module", params=CASES)
def case(request):
    cells, options, later = CASES[request.param]
    return oddsmith.train({"x": cells * 5, "y": LABELS}, target="y", **options), later


def answers(frame):
    return frame.select("log_odds", "notes", "error").rows()


def scored(model, table, options):
    return answers(model.predict(table, bad_rows="skip", **options))


def alone(model, cells, options):
    return [scored(model, [{"x": cell}], options)[0] for cell in cells]


@quick
@given(data=st.data(), options=OPTIONS)
def test_not_on_the_other_rows_the_format_or_an_unused_column(case, data, options):
    model, later = case
    cells = data.draw(st.lists(st.sampled_from(later), min_size=2, max_size=6))
    unused = data.draw(st.lists(st.sampled_from(["1,5", "2.5", "word"]), min_size=len(cells), max_size=len(cells)))
    source = SOURCES[data.draw(st.sampled_from(list(SOURCES)))]
    assert scored(model, source({"x": cells, "unused": unused}), options) == alone(model, cells, options)


@quick
@given(data=st.data(), options=OPTIONS)
def test_not_on_the_type_of_the_cells_beside_it(case, data, options):
    model, later = case
    values = st.sampled_from([7, 2.5, 1.234, 1.1, 999, 1250.0, None]) | st.sampled_from(later)
    cells = data.draw(st.lists(values, min_size=2, max_size=5))
    assert scored(model, {"x": cells}, options) == alone(model, cells, options)


@pytest.mark.parametrize("filler", ["0.25", "7"])
def test_not_on_the_size_of_the_file(case, filler):
    """A large CSV's plain numbers are parsed before the model is asked about them."""
    model, _ = case
    cells = ["1.250", "12.500", "7", "999", "1.10"] if "." in filler else ["7", "999", "1250"]
    column = [filler] * 3000 + cells
    large = Payload(to_csv({"x": column, "a": column, "b": column}))
    assert scored(model, large, {})[-len(cells) :] == alone(model, cells, {})


def test_not_on_the_interface(case, server, name):
    model, cells = case
    expected = alone(model, cells, {})
    columns = {"x": cells, "unused": ["1,5"] * len(cells)}
    with oddsmith.Client(server.url) as client:
        client.import_model(model, name=name)
        for table in (columns, records_of(columns), Payload(FILES["xlsx"](columns))):
            assert answers(client.predict(name, table, bad_rows="skip")) == expected
        assert [client.predict_one(name, {"x": cell}, bad_rows="skip").log_odds for cell in cells] == [
            log_odds for log_odds, _, _ in expected
        ]
    form = server.client.post(
        "/forms/predict", files={"data": to_csv(columns)}, data={"model": name, "bad_rows": "skip"}
    )
    assert answers(pl.read_csv(io.BytesIO(form.content), infer_schema_length=None)) == expected
    for cell, (_, _, error) in zip(cells, expected, strict=True):
        tensor = {"name": "x", "datatype": "BYTES", "shape": [1], "data": [cell]}
        inferred = server.client.post(f"/v2/models/{name}/infer", json={"inputs": [tensor]})
        assert inferred.status_code == (400 if error else 200)
        if not error:
            assert inferred.json()["outputs"][1]["data"][1] == model.predict([{"x": cell}])["probability"][0]


@pytest.mark.parametrize("neighbour", [[], ["2.5"], ["2,5"]])
def test_what_training_left_open_is_refused_until_an_option_settles_it(neighbour):
    model = oddsmith.train({"x": [0.5, 1, 2.5, 3] * 5, "y": LABELS}, target="y")
    error = refusal(model.predict, {"x": ["1,250", *neighbour]})
    assert (error.code, error.places, "`decimal`" in error.detail) == (
        "ambiguous_cell",
        [{"row": 1, "column": "x"}],
        True,
    )
    for mark, value in ((".", 1250), (",", 1.25)):
        assert model.predict({"x": ["1,250"]}, decimal=mark).equals(model.predict({"x": [value]}))


def test_cells_that_cast_doubt_on_a_neighbour_are_warned_of(server, name):
    training = {"x": [0.5, 1, 2.5, 3] * 5, "y": LABELS}
    server.client.post("/train", json={"target": "y", "name": name, "data": training})
    answer = server.client.post("/predict", json={"model": name, "data": {"x": ["1.250", "2,5"]}})
    assert [warning["code"] for warning in answer.json()["warnings"]] == ["mixed_decimal_marks"]
    assert json.loads(answer.headers["oddsmith-warnings"]) == answer.json()["warnings"]
    tensor = {"name": "x", "datatype": "BYTES", "shape": [2], "data": ["1.250", "2,5"]}
    inferred = server.client.post(f"/v2/models/{name}/infer", json={"inputs": [tensor]})
    assert inferred.headers["oddsmith-warnings"] == answer.headers["oddsmith-warnings"]
