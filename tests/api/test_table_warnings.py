"""Warnings about a table reach callers who get a table back, and NaN in an option reaches no work."""

import json

import pytest

import oddsmith
from oddsmith.errors import TableWarning
from oddsmith.tables import Payload
from tests.tables.support import D, refusal

TITLED = b"Cases to score\n\nx,note\n1,a\n2,b\n"
NAN = float("nan")


@pytest.fixture
def stored(server, name):
    server.client.post("/train", json={"target": "y", "name": name, "data": D})
    return name


def test_in_python(server, stored):
    with oddsmith.Client(server.url) as client:
        model = client.export_model(stored)
        for predict in (model.predict, lambda table: client.predict(stored, table)):
            with pytest.warns(TableWarning, match="Row 3 is taken as the header") as caught:
                assert len(predict(Payload(TITLED))) == 2
            assert (caught[0].message.code, caught[0].filename) == ("title_skipped", __file__)


@pytest.mark.parametrize("padding", [b"", b"3,%b\n" % (b"c" * 1000) * 9000], ids=["small", "in a child"])
def test_beside_a_csv(server, stored, padding):
    for path in ("/predict", "/forms/predict"):
        answer = server.client.post(
            path, files={"data": TITLED + padding}, data={"model": stored}, headers={"Accept": "text/csv"}
        )
        assert [each["code"] for each in json.loads(answer.headers["oddsmith-warnings"])] == ["title_skipped"]


def test_the_header_has_a_bound(server, name):
    names = [f"列{number}" * 10 for number in range(30)]
    server.client.post(
        "/train",
        json={"target": "y", "name": name, "data": dict.fromkeys(names, D["x"]) | D, "estimator": "naive_bayes"},
    )
    answer = server.client.post(
        "/predict", json={"model": name, "data": {each: ["1.250", "2,5"] for each in [*names, "x"]}}
    )
    header = answer.headers["oddsmith-warnings"]
    assert (len(answer.json()["warnings"]), len(header) < 3300, json.loads(header)[-1]["code"]) == (
        31,
        True,
        "more_warnings",
    )


@pytest.mark.parametrize("value", [NAN, float("inf")])
@pytest.mark.parametrize(
    "option",
    [
        lambda value: {"decision": {"threshold": value}},
        lambda value: {"decision": {"costs": {"0": {"1": value}}}},
        lambda value: {"missing_values": [value]},
        lambda value: {"header_row": value},
    ],
)
def test_an_option_that_is_not_finite_is_refused(server, stored, option, value):
    options = option(value)
    for path, given in (("/predict", {"model": stored}), ("/train", {"target": "y"})):
        body = json.dumps({**given, **options, "data": [{"x": 1, "y": 0}, {"x": 2, "y": 1}]})
        assert server.client.post(path, content=body, headers={"Content-Type": "application/json"}).status_code == 422
    with oddsmith.Client(server.url) as client:
        assert refusal(client.predict, stored, D, **options).status == 422
        assert refusal(client.export_model(stored).predict, D, **options).status == 422


def test_nan_in_the_table_is_still_a_gap_beside_a_null_option(server, stored):
    body = json.dumps({"model": stored, "decision": {"threshold": None}, "data": [{"x": NAN}]})
    answer = server.client.post("/predict", content=body, headers={"Content-Type": "application/json"})
    assert "is missing" in answer.json()["predictions"][0]["notes"][0]
