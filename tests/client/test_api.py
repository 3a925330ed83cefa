"""Each method against a real server."""

import io
import sqlite3
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import oddsmith
from oddsmith.client import catalog
from oddsmith.errors import Conflict, InvalidInput, NotFound, PreconditionFailed, Unauthorized, Unavailable


def test_predictions_come_as_a_frame_records_or_bytes(remote, risk, record):
    frame, answer = remote.predict(risk.name, [record]), remote.predict_records(risk, [record])
    assert answer.model == risk.model
    assert answer.predictions == [remote.predict_one(risk, record)]
    assert frame["probability"][0] == answer.predictions[0].probability
    assert pl.read_csv(io.BytesIO(remote.predict_as("csv", risk, [record])))["odds"][0] == frame["odds"][0]
    assert remote.predict_one(risk, record, decision={"threshold": 0.99}).label == "No"


def test_reports_equal_the_librarys_and_are_stored(remote, risk, loans):
    report = remote.evaluate(risk, loans, by="region")
    assert report.metrics == oddsmith.evaluate(remote.export_model(risk), loans).metrics
    assert remote.get_evaluation(report) == report
    assert [entry.id for entry in remote.list_evaluations(risk)] == [report.id]
    assert "<html" in remote.evaluation_report(report.id)
    remote.delete_evaluation(report)
    with pytest.raises(NotFound):
        remote.get_evaluation(report)


def test_cross_validation_can_store_its_best(remote, loans, name):
    options = {"target": "default", "estimator": ["lda", "logistic"], "folds": 3}
    report = remote.cross_validate(loans, refit=True, name=name, **options)
    assert report.results == oddsmith.cross_validate(loans, **options).results
    assert remote.get_evaluation(report.id) == report
    assert remote.get_model(report.model).estimator.kind == report.results[report.best].estimator.kind


def test_models_are_compared_and_sampled(remote, risk, loans):
    smaller = remote.train(loans, target="default", features=["balance"])
    assert remote.compare([risk, smaller]).tests[0].smaller == smaller.model
    assert len(remote.evaluate([risk, smaller.model], loans).comparison.models) == 2
    bayes = remote.train(loans, target="default", estimator="naive_bayes")
    drawn = remote.sample(bayes, rows=5, class_="Yes")
    assert_frame_equal(drawn, oddsmith.sample(remote.export_model(bayes), rows=5, class_="Yes"))


def test_a_dataset_stands_for_its_table(remote, risk, loans):
    dataset = remote.create_dataset(loans, name="loans")
    assert remote.get_dataset(dataset.id) == dataset
    assert dataset.id in [entry.id for entry in remote.list_datasets()]
    assert remote.train(dataset, target="default").coefficients == risk.coefficients
    assert remote.predict(risk, dataset=dataset.id).height == 1000
    remote.delete_dataset(dataset)
    with pytest.raises(NotFound):
        remote.predict(risk, dataset)


def test_models_travel_both_ways(remote, risk, loans, record, name, tmp_path):
    model = remote.export_model(risk)
    model.save(tmp_path / "risk.json")
    assert remote.import_model(model, name=name).model == f"{name}:1"
    assert remote.import_model(tmp_path / "risk.json", name=name).coefficients == risk.coefficients
    assert remote.input_schema(name)["required"] == list(record)
    assert f"{name}:2" in remote.model_report(name)
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE new AS SELECT {', '.join(f':{key} AS {key}' for key in record)}", record)
    row = database.execute(remote.export_sql(name, "sqlite", "new")).fetchone()
    assert row[-2] == pytest.approx(remote.predict_one(name, record).probability)
    with pytest.raises(InvalidInput, match="import_model"):
        remote.predict(model, loans)


def test_versions_aliases_and_paging(remote, risk, name, monkeypatch):
    monkeypatch.setattr(catalog, "PAGE_ITEMS", 2)
    first, *_ = (remote.import_model(remote.export_model(risk), name=name) for _ in range(3))
    assert [entry.version for entry in remote.list_models(name)] == [3, 2, 1]
    assert [entry.version for entry in remote.list_models(name, limit=1)] == [3]

    assert remote.promote(first, expect=0).version == 1
    for stale in (0, 2):
        with pytest.raises(PreconditionFailed):
            remote.promote(name, expect=stale)
    assert remote.promote(name, expect=1) == remote.get_alias(name, "production")
    assert remote.promote(f"{name}@production", "staging").version == 3
    assert {alias.alias for alias in remote.list_aliases(name)} == {"production", "staging"}
    assert [(move.previous, move.version) for move in remote.alias_history(name, "production")] == [(1, 3), (None, 1)]

    remote.delete_alias(name, "staging")
    with pytest.raises(Conflict):
        remote.delete_model(name)
    remote.delete_alias(name, "production")
    assert remote.delete_model(name) == f"{name}:3"


def test_names_cannot_reach_another_route(remote, risk):
    remote.promote(risk, "live")
    for trick in (f"{risk.name}/aliases/live", f"x/../{risk.name}", f"{risk.name}?x", f"{risk.name}#x", "..", ""):
        for call in (remote.delete_model, remote.delete_dataset, remote.cancel_job, remote.list_aliases):
            with pytest.raises(InvalidInput):
                call(trick)
        with pytest.raises(InvalidInput):
            remote.delete_alias(risk.name, trick)
    assert remote.get_model(f"{risk.name}@live").model == risk.model


def test_a_job_gives_its_result_or_raises_its_error(remote, risk, loans):
    shares = []
    job, doomed = remote.submit("train", loans, target="default"), remote.submit("cv", loans, target="defualt")
    assert remote.wait(job, on_progress=shares.append).coefficients == risk.coefficients
    assert shares[-1] == 1
    assert job.id in [entry.id for entry in remote.list_jobs("succeeded")]
    with pytest.raises(InvalidInput, match="Did you mean 'default'"):
        remote.wait(doomed.id)
    remote.delete_job(doomed)
    with pytest.raises(NotFound):
        remote.get_job(doomed)


def test_keys_and_jobs_that_nobody_runs(start_server, loans, monkeypatch):
    key = "a-key-for-this-test-alone"
    server = start_server(api_key=key, run_jobs=False)
    monkeypatch.setenv("ODDSMITH_URL", server.url.removeprefix("http://"))
    monkeypatch.setenv("ODDSMITH_API_KEY", f"{key}\n")
    with oddsmith.Client(key="wrong") as stranger, pytest.raises(Unauthorized):
        stranger.train({"y": np.arange(2_000_000)}, target="y")  # refused while it is still being sent
    with oddsmith.Client() as client:
        assert repr(client) == f"Client('{server.url}')"
        job = client.submit("train", loans, target="default")
        with pytest.raises(Unavailable, match="still queued"):
            client.wait(job, timeout=0.1)
        assert client.cancel_job(job).status == "cancelled"
        with pytest.raises(Conflict, match="cancelled"):
            client.wait(job)


def test_the_client_loads_nothing_of_the_server():
    code = "import sys; from oddsmith import Client; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "oddsmith.client" in loaded
    assert not {"oddsmith.api", "fastapi", "starlette", "sqlalchemy", "matplotlib"} & set(loaded)
