import gzip
import io
import json
import socket

import polars as pl
import pytest

from benchmarks.reliability import synthetic
from benchmarks.reliability.processes import Server, wait_for
from benchmarks.reliability.synthetic import problem
from oddsmith.tables import MEDIA_TYPES, write_table

FRAME = synthetic.frame().with_columns(pl.col(pl.Float64).round(6))  # a workbook keeps only 16 digits
CSV = FRAME.write_csv().encode()
OPTIONS = {"target": "y", "features": ["x2", "x0"], "estimator": {"kind": "probit"}, "positive": 0, "min_count": 1}
TEXTS = {name: value if isinstance(value, str) else json.dumps(value) for name, value in OPTIONS.items()}
JSON = json.dumps({**OPTIONS, "data": FRAME.to_dicts()}).encode()
GZIP = {"Content-Encoding": "gzip"}


def typed(media_type, **more):
    return {"Content-Type": media_type, **more}


def workbook():
    file = io.BytesIO()
    FRAME.write_excel(file)
    return file.getvalue()


WAYS = {
    "records": {"json": {**OPTIONS, "data": FRAME.to_dicts()}},
    "columns": {"json": {**OPTIONS, "data": FRAME.to_dict(as_series=False)}},
    "split": {"json": {**OPTIONS, "data": {"columns": FRAME.columns, "data": FRAME.rows()}}},
    "bare records": {"json": FRAME.to_dicts(), "params": TEXTS},
    "options in the query": {"json": {"data": FRAME.to_dicts()}, "params": TEXTS},
    "form": {"files": {"data": ("loans.csv", CSV)}, "data": TEXTS},
    "form with a repeated list": {"files": {"data": CSV}, "data": TEXTS | {"features": OPTIONS["features"]}},
    "form with empty fields": {"files": {"data": CSV}, "data": TEXTS | {"name": "", "weights": "", "dataset": ""}},
    "form with the table as text": {"files": {"data": (None, CSV)}, "data": TEXTS},
    "form with a gzip file": {"files": {"data": ("loans.csv.gz", gzip.compress(CSV))}, "data": TEXTS},
    "xlsx": {"content": workbook(), "params": TEXTS, "headers": typed(MEDIA_TYPES["xlsx"])},
    "utf-16": {"content": CSV.decode().encode("utf-16"), "params": TEXTS, "headers": typed("text/csv; charset=UTF-16")},
    "no type": {"content": CSV, "params": TEXTS},
    "curl's type": {"content": CSV, "params": TEXTS, "headers": typed("application/x-www-form-urlencoded")},
    "JSON with curl's type": {"content": JSON, "headers": typed("application/x-www-form-urlencoded")},
    "NDJSON with no type": {"content": FRAME.write_ndjson(), "params": TEXTS},
    "gzip": {"content": gzip.compress(JSON), "headers": typed("application/json") | GZIP},
    "gzip in two": {"content": gzip.compress(CSV[:99]) + gzip.compress(CSV[99:]), "params": TEXTS, "headers": GZIP},
    **{
        format: {"content": write_table(FRAME, format), "params": TEXTS, "headers": typed(MEDIA_TYPES[format])}
        for format in ("csv", "ndjson", "parquet", "arrow", "arrow_file")
    },
}


def findings(response):
    assert response.status_code == 201, response.text
    return response.json()["positive"], response.json()["coefficients"]


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_sending_a_table_gives_the_same_model(server, way):
    expected = findings(server.client.post("/train", **WAYS["csv"]))
    assert [row["term"] for row in expected[1]] == ["(intercept)", "x2", "x0"]
    assert findings(server.client.post("/train", **WAYS[way])) == expected


def test_large_bodies_give_the_same_model_and_leave_no_file(server):
    frame = synthetic.frame(rows=115_000)
    table = frame.write_csv().encode()
    records = b'{"data": ' + frame.write_json().encode() + b', "target": "y"}'
    assert len(records) > 8 * 1024**2
    ways = [
        {"content": table, "params": {"target": "y"}},
        {"content": gzip.compress(table, 1), "params": {"target": "y"}, "headers": GZIP},
        {"files": {"data": table}, "data": {"target": "y"}},
        {"content": records, "headers": typed("application/json")},
    ]
    first, *others = (findings(server.client.post("/train", **way)) for way in ways)
    assert others == [first] * 3
    assert problem(server.client.post("/train", content=records[:-1]))[1] == "invalid_json"
    wait_for(lambda: not any(server.folder.glob("oddsmith-scratch-*/*")))


@pytest.mark.parametrize(
    ("request_parts", "expected", "advice"),
    [
        ({"json": {"target": "y"}}, (422, "no_table"), "-F data=@"),
        ({"files": {"file": ("a.csv", CSV)}, "data": {"target": "y"}}, (422, "no_table"), "Name that part `data`"),
        ({"files": [("data", CSV), ("data", CSV)], "data": {"target": "y"}}, (422, "two_tables"), "one table"),
        ({"content": CSV, "params": {"target": "y", "dataset": "d"}}, (422, "two_tables"), "one of them"),
        ({"content": CSV, "params": {"target": "y", "featurs": "x0"}}, (422, "invalid_option"), "mean 'features'"),
        ({"content": CSV, "params": {"target": ["y", "x0"]}}, (422, "invalid_option"), "more than once"),
        ({"json": {"target": "y"}, "params": {"target": "x0"}}, (422, "invalid_option"), "Give it once"),
        ({"content": CSV, "params": {"target": "y", "columns": "{x0: 1}"}}, (422, "invalid_option"), "double quotes"),
        ({"content": CSV, "params": {"target": "y", "exclude": '["\\ud800"]'}}, (422, "invalid_option"), "JSON"),
        ({"content": CSV, "params": {"target": "y", "exclude": "[" * 5000}}, (422, "invalid_option"), "JSON"),
        ({"content": CSV, "params": {"target": "y", "name": "a b"}}, (422, "invalid_option"), "letters, digits"),
        ({"files": {"target": (None, b"\xff"), "data": CSV}}, (400, "invalid_text"), "UTF-8"),
        ({"files": {"target": (None, b"y" * 5_000_000)}}, (413, "options_too_large"), "`data`"),
        ({"content": CSV, "headers": GZIP}, (400, "invalid_body"), "gzip"),
        ({"content": gzip.compress(CSV)[:-9], "headers": GZIP}, (400, "invalid_body"), "whole gzip"),
        ({"content": CSV, "headers": {"Content-Encoding": "br"}}, (415, "unsupported_encoding"), "gzip"),
        ({"content": CSV, "headers": typed("multipart/form-data")}, (400, "invalid_body"), "multipart"),
        (
            {
                "content": b'--b\r\nContent-Disposition: form-data; name="data"\r\n\r\n' + CSV,
                "headers": typed("multipart/form-data; boundary=b"),
            },
            (400, "invalid_body"),
            "whole multipart",
        ),
        (
            {"content": CSV.replace(b"\n", b""), "headers": typed("application/x-www-form-urlencoded")},
            (422, "no_table"),
            "--data-binary",
        ),
    ],
)
def test_a_faulty_request_is_told_what_to_do(server, request_parts, expected, advice):
    response = server.client.post("/train", **request_parts)
    assert problem(response) == expected
    assert advice in response.json()["detail"]


def test_options_that_look_like_json_stay_text_where_text_is_wanted(server):
    table = FRAME.rename({"y": "1", "x0": "[kg]", "x1": "2024"}).write_csv()
    for feature in ("[kg]", "2024"):
        answer = server.client.post("/train", content=table, params={"target": "1", "features": feature, "name": "7"})
        assert (answer.json()["name"], answer.json()["features"][0]["name"]) == ("7", feature)


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    limits = {"max_body_bytes": 20_000, "max_expanded_bytes": 50_000, "max_rows": 100, "max_silence_seconds": 0.5}
    with Server(tmp_path_factory.mktemp("strict"), **limits) as running:
        yield running


def answer_to_headers(server, length):
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(f"POST /train HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n".encode())
        return connection.recv(12)


def test_bodies_past_a_limit_are_refused(strict):
    assert answer_to_headers(strict, 20_001) == b"HTTP/1.1 413"
    for path in ("/train", "/datasets", "/predict"):
        assert problem(strict.client.post(path, content=iter([b"1" * 15_000] * 2))) == (413, "body_too_large")
        bomb = gzip.compress(b"1" * 10_000_000)
        assert problem(strict.client.post(path, content=bomb, headers=GZIP)) == (413, "body_too_large")
    assert "100" in synthetic.post_table(strict.client, "/train", target="y").json()["detail"]


def test_a_stalled_upload_is_given_up(strict):
    assert answer_to_headers(strict, 10) == b"HTTP/1.1 400"
