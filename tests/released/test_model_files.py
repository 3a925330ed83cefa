"""The model files of each release must open whole, and score as they did. `write.py` made them."""

import json

import pytest

import oddsmith
from tests.released.fixtures import FOLDER, answer_of, assert_kept, assert_model_kept, read_json, run_on_sqlite

TOLERANCE = 1e-12
MODELS = sorted(path.parent for path in FOLDER.glob("*/models/*/model.json"))
EXPORTABLE = [folder for folder in MODELS if read_json(folder / "scores.json")["sql_records"]]


def each_of(folders):
    return pytest.mark.parametrize("folder", folders, ids=lambda folder: f"{folder.parents[1].name}-{folder.name}")


@pytest.fixture
def scores(folder):
    return read_json(folder / "scores.json")


@pytest.fixture
def imported(server, folder, name):
    """The reference of the model, once its file has been sent to the server as it is."""
    content = (folder / "model.json").read_bytes()
    headers = {"Content-Type": "application/json"}
    response = server.client.post("/models/import", params={"name": name}, content=content, headers=headers)
    return answer_of(response)["model"]


def test_the_first_release_has_every_kind():
    # With no files to find, the other tests would pass by not running.
    summaries = [read_json(path)["summary"] for path in FOLDER.glob("0.1.0/models/*/model.json")]
    kinds = {summary["estimator"]["kind"] for summary in summaries}
    regressions = {"logistic", "probit", "cloglog", "softmax", "bayesian_logistic"}
    assert kinds == regressions | {"lda", "qda", "naive_bayes", "counting"}


@each_of(MODELS)
def test_every_field_survives_the_library(folder):
    model = oddsmith.load(folder / "model.json")
    assert_model_kept(read_json(folder / "model.json"), json.loads(model.to_json()))


@each_of(MODELS)
def test_the_library_scores_alike(folder, scores):
    model = oddsmith.load(folder / "model.json")
    frame = model.predict(folder / "rows.csv", include=scores["include"])
    assert_kept(scores["frame"], frame.to_dict(as_series=False), TOLERANCE)


@each_of(MODELS)
def test_a_model_saved_again_scores_alike(folder, scores, tmp_path):
    # Saving may raise `format_version`, and the model must not take on a newer version's rules with it.
    oddsmith.load(folder / "model.json").save(tmp_path / "saved.json")
    model = oddsmith.load(tmp_path / "saved.json")
    frame = model.predict(folder / "rows.csv", include=scores["include"])
    assert_kept(scores["frame"], frame.to_dict(as_series=False), TOLERANCE)


@each_of(MODELS)
def test_every_field_survives_the_server(server, folder, imported):
    exported = answer_of(server.client.get(f"/models/{imported}/export"))
    assert_model_kept(read_json(folder / "model.json"), exported)


@each_of(MODELS)
def test_the_server_scores_a_csv_alike(server, folder, imported, scores):
    content = (folder / "rows.csv").read_bytes()
    headers = {"Content-Type": "text/csv"}
    response = server.client.post("/predict", params={"model": imported}, content=content, headers=headers)
    assert_kept(scores["answer"], answer_of(response), TOLERANCE)


@each_of(MODELS)
def test_the_server_scores_each_record_alike(server, imported, scores):
    # A record sent alone has no other cells to settle its decimal mark or the order of its date.
    for record, released in zip(scores["records"], scores["answer"]["predictions"], strict=True):
        answer = answer_of(server.client.post("/predict", json={"model": imported, "data": [record]}))
        assert_kept([released], answer["predictions"], TOLERANCE)


@each_of(EXPORTABLE)
def test_the_sql_export_scores_alike(server, imported, scores):
    query = server.client.get(f"/models/{imported}/export", params={"format": "sql", "dialect": "sqlite"})
    assert query.is_success, query.text
    scored = run_on_sqlite(query.text, scores["sql_records"])
    released = scores["answer"]["predictions"]
    assert [row["probability"] for row in scored] == pytest.approx(
        [row["probability"] for row in released], abs=TOLERANCE
    )
    # SQLite has no booleans, so a label is compared by value alone.
    assert [row["label"] for row in scored] == [row["label"] for row in released]
