"""Whatever the record reader takes, the tables layer takes too, with the same answer to the byte."""

import json
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oddsmith
from oddsmith.limits import Limits
from oddsmith.modeling.prediction import PredictOptions, Predictor, predict
from oddsmith.modeling.prediction.records import RecordReader
from oddsmith.tables import read_table, split_json

NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(2**70), 2**70) | st.floats(-3, 3)
CLEAN = {
    "x": NUMBERS,
    "city": st.sampled_from(["Oslo", "Zürich", "007", "rare"]),
    "gappy": NUMBERS,
    "size": st.floats(0.1, 9),
    "rooms": st.sampled_from([1, 2, 3]),
    "owner": st.booleans(),
    "since": st.dates().map(date.isoformat),
}
ODD = st.sampled_from([None, True, 0, 1, 1.0, -1, "1", "", " Oslo", "OSLO", "(other)", "NA", "2024-02-30", [], {}])
ODD_KEYS = st.sampled_from([*CLEAN, "id", "GAPPY", " x", "model"])
OPTIONS = st.sampled_from([{}, {"decision": {"threshold": 0.2}}, {"unknown": "refuse"}, {"bad_rows": "skip"}])
ROW = {"x": 1, "city": "Oslo", "gappy": 0.5, "size": 2, "rooms": 3, "owner": True, "since": "2024-01-31"}


@pytest.fixture(scope="module")
def model():
    random, rows = np.random.default_rng(0), 200
    table = {
        "x": random.normal(size=rows),
        "city": ["rare", *random.choice(["Oslo", "Zürich", "007"], rows - 1)],
        "gappy": np.where(np.arange(rows) % 5, random.normal(size=rows), np.nan),
        "size": random.lognormal(size=rows),
        "rooms": random.integers(1, 4, rows),
        "owner": random.random(rows) < 0.5,
        "since": [(date(2020, 1, 1) + timedelta(int(days))).isoformat() for days in random.integers(0, 900, rows)],
        "y": random.integers(0, 2, rows),
    }
    columns = {"size": {"transform": "log"}, "rooms": {"type": "category"}}
    return oddsmith.train(table, target="y", columns=columns, min_count=2)


@pytest.fixture(scope="module")
def reader(model):
    return RecordReader(model.inputs, Limits())


def body_of(records, **options):
    return json.dumps({"model": "m", "data": records, **options}).encode()


def short_way(model, reader, body):
    found = reader.read(body)
    predictions = found and Predictor(model, PredictOptions.parse(found.options)).predict_rows(found.rows)
    return predictions and predictions.to_json("m:1")


def long_way(model, body):
    given, payload = split_json(body, Limits())
    options = PredictOptions.parse({name: value for name, value in given.items() if name != "model"})
    return predict(model, read_table(payload, options), options).to_json("m:1")


@st.composite
def tables(draw):
    records = draw(st.lists(st.fixed_dictionaries(CLEAN), max_size=4))
    for _ in range(draw(st.integers(0, 2)) if records else 0):
        record, key = draw(st.sampled_from(records)), draw(ODD_KEYS)
        if draw(st.booleans()):
            record.pop(key, None)
        else:
            record[key] = draw(st.none() | ODD)
    return records


def test_both_ways_give_the_same_answer(model, reader):
    taken = []

    @settings(max_examples=250, derandomize=True, deadline=None, database=None)
    @given(tables(), OPTIONS)
    def check(records, options):
        body = body_of(records, **options)
        taken.append(answer := short_way(model, reader, body))
        assert answer is None or answer == long_way(model, body)

    check()
    assert 0.3 < np.mean([answer is not None for answer in taken]) < 0.95


@pytest.mark.parametrize(
    "record", [ROW, ROW | {"id": 7, "at": "12:30"}, dict.fromkeys(ROW), {k: ROW[k] for k in ROW if k != "gappy"}]
)
def test_everyday_records_take_the_short_way(model, reader, record):
    assert short_way(model, reader, body_of([record])) == long_way(model, body_of([record]))


@pytest.mark.parametrize(
    "body",
    [
        body_of([ROW | {"extra": [[[1]]]}]),
        body_of([{key.replace("gappy", "Gappy"): cell for key, cell in ROW.items()}]),
        body_of([ROW | {"id": "?"}]).replace(b"?", b"\xff"),
        body_of([ROW], keep=["x"]),
        body_of([ROW])[:-1],
        body_of([ROW | {"?": 2}]).replace(b"?", b"x"),
        body_of([ROW | {"id": 1, "?": 2}]).replace(b"?", b"id"),
    ],
)
def test_what_needs_a_second_look_is_left(reader, body):
    assert reader.read(body) is None


@pytest.mark.parametrize("limit", [{"max_rows": 2}, {"max_cells": 14}, {"max_columns": 6}, {"max_nesting": 1}])
def test_what_is_past_a_limit_is_left(model, limit):
    assert RecordReader(model.inputs, Limits(**limit)).read(body_of([ROW] * 3)) is None


def test_a_name_that_needs_escaping_is_left(model):
    inputs = [model.inputs[0].model_copy(update={"name": 'x"'})]
    assert RecordReader(inputs, Limits()).read(body_of([{'x"': 1}])) is None
