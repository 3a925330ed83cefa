import gzip
import io
import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import oddsmith

LOANS = pl.read_csv(Path(__file__).parents[2] / "examples" / "loans.csv")
ROWS = LOANS.head(5)
RECORDS = ROWS.to_dicts()
MODEL = "predict-loans"
ARROW = "application/vnd.apache.arrow.stream"


@pytest.fixture(scope="module")
def client(server):
    # A process of pytest-xdist may come back to this module, and the tests expect version 1.
    training = {"name": MODEL, "target": "default", "data": LOANS.to_dicts()}
    server.client.post("/train", json=training, headers={"Idempotency-Key": MODEL}).raise_for_status()
    return server.client


def post(client, data=RECORDS, headers=None, **options):
    return client.post("/predict", json={"model": MODEL, "data": data, **options}, headers=headers)


def raw(client, content, content_type, **headers):
    return client.post(f"/predict?model={MODEL}", content=content, headers={"Content-Type": content_type, **headers})


def test_the_service_answers_as_the_library_does(client):
    first, cached = post(client), post(client)
    assert first.content == cached.content
    assert first.json()["model"] == f"{MODEL}:1"
    expected = oddsmith.train(LOANS, target="default").predict(ROWS)
    assert [row["probability"] for row in first.json()["predictions"]] == pytest.approx(
        expected["probability"].to_list()
    )


def test_every_body_form_gives_the_same_bytes(client):
    csv, request = ROWS.write_csv().encode(), json.dumps({"data": RECORDS, "model": MODEL}).encode()
    dataset = client.post("/datasets", files={"data": ("rows.csv", csv)}).json()["id"]
    as_json = {"Content-Type": "application/json"}
    answers = [
        post(client, ROWS.to_dict(as_series=False)),
        post(client, {"columns": ROWS.columns, "data": ROWS.rows()}),
        post(client, [{name.upper(): cell for name, cell in record.items()} for record in RECORDS]),
        client.post("/predict", json={"model": MODEL, "dataset": dataset}),
        client.post("/predict", data={"model": MODEL}, files={"data": ("rows.csv", csv)}),
        client.post("/predict", content=request),
        client.post("/predict", content=iter([request[:40], request[40:]]), headers=as_json),
        client.post("/predict", content=gzip.compress(request), headers=as_json | {"Content-Encoding": "gzip"}),
        raw(client, json.dumps(RECORDS), "application/json"),
        raw(client, csv, "text/csv"),
        raw(client, ROWS.write_ndjson(), "application/x-ndjson"),
        raw(client, ROWS.write_ipc_stream(None).getvalue(), ARROW),
    ]
    assert [answer.text for answer in answers] == [post(client).text] * len(answers)


@pytest.mark.parametrize(
    ("accept", "read"),
    [
        ("text/csv", pl.read_csv),
        (ARROW, pl.read_ipc_stream),
        ("application/vnd.apache.arrow.file", pl.read_ipc),
        ("application/vnd.apache.parquet", pl.read_parquet),
    ],
)
@pytest.mark.parametrize("keep", [{}, {"keep": ["id"]}])
def test_accept_gives_the_same_as_a_table(client, accept, read, keep):
    answer = post(client, headers={"Accept": f"application/json;q=0.5, {accept}, */*;q=0.1"}, **keep)
    assert answer.headers["content-type"].startswith(accept)
    assert answer.headers["oddsmith-model"] == f"{MODEL}:1"
    expected = pl.json_normalize(post(client, **keep).json()["predictions"], separator="_")
    expected = expected.rename(lambda name: name.replace("probabilities", "probability"))
    expected = expected.with_columns(notes=pl.lit(None, pl.String), model=pl.lit(f"{MODEL}:1"))
    assert_frame_equal(read(io.BytesIO(answer.content)), expected, check_exact=True)


@pytest.mark.parametrize("accept", ["*/*", "text/html", "text/csv;q=0", "text/csv;q=0.2, application/json", ";q=,"])
def test_json_is_the_default(client, accept):
    assert post(client, headers={"Accept": accept}).content == post(client).content


def test_kept_text_is_no_formula_in_csv(client):
    answer = post(client, [RECORDS[0] | {"id": "=1+1"}], {"Accept": "text/csv"}, keep=["id"])
    assert answer.text.splitlines()[1].startswith("'=1+1,")


def test_a_kept_value_that_json_cannot_hold_is_refused(client):
    table = ROWS.with_columns(id=pl.lit(2**30, pl.Int32).cast(pl.Date)).write_ipc_stream(None).getvalue()
    send = partial(client.post, f"/predict?model={MODEL}&keep=id", content=table)
    assert send(headers={"Content-Type": ARROW}).json()["errors"] == [{"pointer": "/keep"}]
    assert send(headers={"Content-Type": ARROW, "Accept": ARROW}).status_code == 200


def test_an_empty_row_in_a_file_keeps_its_place(client):
    lines = ROWS.write_csv().splitlines()
    lines[2] = "," * (ROWS.width - 1)
    got = raw(client, "\n".join(lines), "text/csv").json()["predictions"]
    assert [bool(row.get("notes")) for row in got][:3] == [False, True, False]
    assert len(got) == len(RECORDS)


def test_bodies_too_large_for_the_event_loop(client):
    packed = pl.concat([ROWS] * 2500, rechunk=True).write_ipc_stream(None, compression="zstd").getvalue()
    assert raw(client, packed, ARROW).content == post(client, RECORDS * 2500).content
    assert post(client, RECORDS * 2500).json()["predictions"] == post(client).json()["predictions"] * 2500


def test_a_table_large_enough_for_a_child_process(client):
    rows = pl.concat([ROWS] * 2000).with_columns(padding=pl.lit("x" * 1000))
    answer = raw(client, rows.write_ndjson(), "application/x-ndjson")
    assert answer.json()["predictions"] == post(client).json()["predictions"] * 2000
    refusal = raw(client, rows.drop("age").write_ndjson(), "application/x-ndjson")
    assert refusal.json()["code"] == "missing_column"


def test_many_small_requests_at_once_are_all_answered(client):
    with ThreadPoolExecutor(80) as pool:
        answers = list(pool.map(lambda _: raw(client, ROWS.write_csv(), "text/csv"), range(80)))
    assert {answer.text for answer in answers} == {post(client).text}


def test_requests_that_arrive_together_get_their_own_answers(client):
    records = LOANS.head(200).to_dicts()
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda record: post(client, [record]).json()["predictions"][0], records))
    assert answers == post(client, records).json()["predictions"]


def test_a_column_named_model_is_not_taken_for_the_option(client):
    client.post("/train", json={"name": "predict-other", "target": "student", "data": LOANS.to_dicts()})
    assert post(client, model="predict-other").json()["positive"] == "Yes"
    answer = client.post("/predict", json={"data": [RECORDS[0] | {"model": "predict-other"}], "model": MODEL})
    assert answer.json()["model"] == f"{MODEL}:1"


def test_a_new_version_answers_at_once(client):
    for version in (1, 2):
        client.post("/train", json={"name": "predict-newest", "target": "default", "data": LOANS.to_dicts()})
        assert {post(client, model="predict-newest").json()["model"] for _ in "12"} == {f"predict-newest:{version}"}


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ({"model": "predict-nothing"}, 404, "predict-nothing"),
        ({"model": None}, 422, "model"),
        ({"data": None}, 422, "table"),
        ({"incude": ["interval"]}, 422, "Did you mean 'include'"),
        ({"decision": {"threshold": 2}}, 422, "threshold"),
        ({"decision": {"costs": {"Yess": {"No": 2}}}}, 422, "Did you mean 'Yes'"),
        ({"keep": ["idd"]}, 422, "Did you mean 'id'"),
        ({"data": [{"age": 3}]}, 422, "no column"),
        ({"data": [RECORDS[0] | {"age": "old"}]}, 422, "'age'"),
        ({"data": [RECORDS[0] | {"age": None}], "unknown": "refuse"}, 422, "'age' is missing"),
    ],
)
def test_bad_requests_get_problems(client, options, status, words):
    answer = post(client, **options)
    assert (answer.status_code, answer.headers["content-type"]) == (status, "application/problem+json")
    assert words in answer.json()["detail"]


@pytest.mark.parametrize("cell", ["Infinity", "1e999", "[" * 5000 + "]" * 5000, '"\\ud800"', ""])
def test_odd_json_is_refused(client, cell):
    body = json.dumps({"model": MODEL, "data": [RECORDS[0] | {"age": "?"}]}).replace('"?"', cell)
    answer = client.post("/predict", content=body, headers={"Content-Type": "application/json"})
    assert answer.status_code in (400, 413, 422)


def test_rows_and_unknown_cells_are_counted(client):
    client.post("/train", json={"name": "predict-counted", "target": "default", "data": LOANS.to_dicts()})
    for odd in ({"region": "moon"}, {"age": None}, {"age": None, "balance": None}):
        post(client, [RECORDS[0] | odd, RECORDS[0]], model="predict-counted").raise_for_status()
    lines = client.get("/metrics").text.splitlines()
    counts = {line.partition("{")[0]: float(line.split()[-1]) for line in lines if "predict-counted:1" in line}
    assert counts == {
        "oddsmith_predictions_total": 6,
        "oddsmith_imputed_cells_total": 3,
        "oddsmith_unseen_levels_total": 1,
    }


def test_the_input_schema(client):
    schema = client.get(f"/models/{MODEL}/schema").json()
    assert schema["model"] == f"{MODEL}:1"
    assert list(schema["properties"]) == ["age", "income", "balance", "student", "region"]
    assert schema["properties"]["student"]["enum"] == ["No", "Yes", None]
