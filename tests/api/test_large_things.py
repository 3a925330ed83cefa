"""Answers and models over a megabyte go by way of files and chunks, and must come out as small ones do."""

import io
import json

import polars as pl
import pytest
import sqlalchemy as sa

import oddsmith
from benchmarks.reliability import synthetic
from benchmarks.reliability.synthetic import AS_JOB, post_table
from oddsmith.operations.store import Store
from oddsmith.settings import Settings
from oddsmith.storage import schema

MEGABYTE = 1024**2


def strictly(response):
    """The answer, which may have no key twice."""

    def unique(pairs):
        assert len(dict(pairs)) == len(pairs)
        return dict(pairs)

    assert len(response.raise_for_status().content) > MEGABYTE
    return json.loads(response.content, object_pairs_hook=unique)


def test_large_answers_are_replayed_and_outlast_each_other_and_leave_nothing(start_server, database_url):
    client = start_server(database_url=database_url).client
    table = synthetic.csv(rows=1500, columns=360)
    options = {"target": "y", "name": "wide", "include": "covariance", "estimator": "bayesian_logistic"}
    made = strictly(post_table(client, "/train", table, {"Idempotency-Key": "k"}, **options))
    job = post_table(client, "/train", table, AS_JOB, **options).json()["id"]
    assert synthetic.ended_job(client, job)["result"]["covariance"] == made["covariance"]
    client.put("/models/wide/aliases/live", json={"version": 1})
    assert strictly(client.get("/models/wide:1")) == made | {"aliases": ["live"]}
    imported = strictly(client.post("/models/import?name=copy", json=strictly(client.get("/models/wide:1/export"))))
    assert imported["coefficients"] == made["coefficients"]
    report = strictly(post_table(client, "/cv", synthetic.csv(rows=20_000), target="y", folds=2, out_of_fold=True))
    assert strictly(client.get(f"/evaluations/{report['id']}")) == report
    assert client.get(f"/evaluations/{report['id']}/report").status_code == 200

    stored = ["/models/wide/aliases/live", "/models/wide:1", "/models/wide:2", "/models/copy:1"]
    for path in (*stored, f"/evaluations/{report['id']}"):
        client.delete(path).raise_for_status()
    assert strictly(post_table(client, "/train", table, {"Idempotency-Key": "k"}, **options)) == made
    assert strictly(client.get(f"/jobs/{job}"))["result"]["model"] == "wide:2"
    client.delete(f"/jobs/{job}").raise_for_status()
    with Store(Settings(database_url=database_url, keep_idempotency_hours=1e-9)) as store:
        store.tidy()
        with store.database.read() as connection:
            assert connection.scalars(sa.select(schema.uploads.c.id)).all() == []


@pytest.mark.parametrize(("estimator", "columns"), [("bayesian_logistic", 380), ("qda", 600)], ids=["read", "mapped"])
def test_a_large_model_is_served_to_the_bit(server, name, estimator, columns):
    frame = synthetic.frame(rows=1200, columns=columns)
    synthetic.train(server.client, name, frame.write_csv(), estimator=estimator)
    model = oddsmith.Model.from_json(json.dumps(strictly(server.client.get(f"/models/{name}/export"))))
    rows = frame.drop("y").head(3)
    parquet = io.BytesIO()
    rows.write_parquet(parquet)
    expected = model.predict(rows)["probability"].to_list()
    for way in (
        {"json": {"model": name, "data": rows.to_dicts()}},
        {"content": parquet.getvalue(), "params": {"model": name}},
    ):
        answer = server.client.post("/predict", **way).raise_for_status().json()
        assert [row["probability"] for row in answer["predictions"]] == expected


def test_a_child_gives_the_answer_that_the_server_does(server, name):
    synthetic.train(server.client, name)
    few = synthetic.frame(rows=10).drop("y").with_columns(pl.all().round(1))
    many = pl.concat([few] * 4000)
    assert len(many.write_csv()) < MEGABYTE
    small, large = (post_table(server.client, "/predict", each.write_csv(), model=name) for each in (few, many))
    assert strictly(large)["predictions"] == small.json()["predictions"] * 4000
    assert large.headers["Oddsmith-Model"] == f"{name}:1"

    def infer(frame):
        tensor = {"name": "x", "datatype": "FP64", "shape": frame.shape, "data": frame.to_numpy().ravel().tolist()}
        answer = server.client.post(f"/v2/models/{name}/infer", json={"inputs": [tensor]}).raise_for_status().json()
        return answer["outputs"][1]["data"]

    assert infer(many) == infer(few) * 4000
    assert server.metrics()["oddsmith_predictions_total", f"{name}:1"] == 2 * 40_010
