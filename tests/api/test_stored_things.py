import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from benchmarks.reliability import synthetic
from benchmarks.reliability.synthetic import AS_JOB, ended_job, post_table, predict, problem, train


def test_a_model_is_stored_as_it_was_answered(client, name):
    response = post_table(client, "/train", target="y", name=name)
    assert (response.status_code, response.headers["Location"]) == (201, f"/models/{name}:1")
    assert client.get(f"/models/{name}").json() == response.json()
    [entry] = client.get("/models", params={"name": name}).json()["items"]
    identity = {key: response.json()[key] for key in ("model", "name", "version", "created_at", "aliases")}
    assert entry == identity | {"kind": "logistic", "target": "y", "rows": 200}


def test_versions_are_never_reused(client, name):
    for _ in range(2):
        train(client, name)
    assert predict(client, name).json()["model"] == f"{name}:2"
    assert client.delete(f"/models/{name}").status_code == 204
    assert predict(client, name).json()["model"] == f"{name}:1"
    client.delete(f"/models/{name}:1")
    assert problem(predict(client, name)) == (404, "model_not_found")
    assert train(client, name)["version"] == 3


def test_a_missing_model_gets_the_nearest(client, name):
    train(client, name)
    client.put(f"/models/{name}/aliases/production", json={"version": 1})
    for ref, advice in {
        f"{name}x": f"'{name}'?",
        f"{name}:2": "newest is 1",
        f"{name}@producton": "'production'?",
    }.items():
        assert advice in client.get(f"/models/{ref}").json()["detail"]


def test_pages_neither_skip_nor_repeat_while_the_list_changes(client, name):
    for _ in range(4):
        train(client, name)
    first = client.get("/models", params={"name": name, "limit": 2}).json()
    train(client, name)
    client.delete(f"/models/{name}:4")
    second = client.get("/models", params={"name": name, "limit": 2, "cursor": first["next"]}).json()
    assert [item["version"] for item in first["items"] + second["items"]] == [4, 3, 2, 1]
    assert second["next"] is None


def test_an_alias_moves_only_when_told_and_can_be_rolled_back(client, name):
    path = f"/models/{name}/aliases/live"
    train(client, name)
    assert problem(client.put(path, json={"version": 1}, headers={"If-Match": "*"})) == (412, "alias_moved")
    tag = client.put(path, json={"version": 1}, headers={"If-None-Match": "*"}).headers["ETag"]
    train(client, name)
    assert predict(client, f"{name}@live").json()["model"] == f"{name}:1"
    assert problem(client.put(path, json={"version": 9})) == (404, "model_not_found")
    assert client.put(path, json={"version": 2}, headers={"If-Match": tag}).json()["model"] == f"{name}:2"
    assert predict(client, f"{name}@live").json()["model"] == f"{name}:2"
    assert client.get(f"/models/{name}:2").json()["aliases"] == ["live"]
    assert problem(client.delete(path, headers={"If-Match": tag})) == (412, "alias_moved")
    assert problem(client.delete(f"/models/{name}:2")) == (409, "model_aliased")

    client.put(path, json={"version": client.get(f"{path}/history").json()["items"][0]["previous"]})
    assert [alias["version"] for alias in client.get(f"/models/{name}/aliases").json()["items"]] == [1]
    assert client.delete(path).status_code == 204
    assert problem(predict(client, f"{name}@live")) == (404, "model_not_found")
    assert [move["version"] for move in client.get(f"{path}/history").json()["items"]] == [None, 1, 2, 1]


def test_of_moves_that_race_from_one_version_one_wins(client, name):
    path = f"/models/{name}/aliases/live"
    for _ in range(2):
        train(client, name)
    client.put(path, json={"version": 1})
    with ThreadPoolExecutor(8) as threads:
        moves = threads.map(lambda _: client.put(path, json={"version": 2}, headers={"If-Match": '"1"'}), range(8))
    assert sorted(move.status_code for move in moves) == [200] + [412] * 7


def test_reports_are_listed_by_model_and_outlive_it(client, name):
    train(client, name)
    evaluation = post_table(client, "/evaluate", model=name).json()
    validation = post_table(client, "/cv", target="y", folds=3, refit="true", name=name).json()
    both = post_table(client, "/evaluate", model=[f"{name}:1", f"{name}:2"]).json()
    assert (evaluation["model"], validation["model"]) == (f"{name}:1", f"{name}:2")
    client.delete(f"/models/{name}:1")

    def listed(model):
        return client.get("/evaluations", params={"model": model}).json()["items"]

    assert [item["id"] for item in listed(name)] == [both["id"], validation["id"], evaluation["id"]]
    assert [item["id"] for item in listed(f"{name}:1")] == [both["id"], evaluation["id"]]
    assert listed(name)[2]["metrics"]["roc_auc"] == evaluation["metrics"]["roc_auc"]
    for report in (evaluation, validation):
        path = f"/evaluations/{report['id']}"
        assert client.get(path).json() == report
        assert client.delete(path).status_code == 204
        assert problem(client.get(path)) == (404, "evaluation_not_found")


def test_a_dataset_stands_for_its_table_and_remembers_how_it_is_read(client, name):
    table = synthetic.frame().rename({"x0": "größe"}).write_csv().encode("cp1252")
    dataset = post_table(client, "/datasets", table, encoding="cp1252", name="Q1 loans").json()
    assert (dataset["rows"], dataset["bytes"], dataset["columns"][0]["name"]) == (200, len(table), "größe")
    assert client.get(f"/datasets/{dataset['id']}").json() == dataset
    assert client.get("/datasets").json()["items"][0]["name"] == "Q1 loans"

    stored = client.post("/train", data={"dataset": dataset["id"], "target": "y", "name": name}).json()
    assert stored["coefficients"] == train(client, name, table, encoding="cp1252")["coefficients"]
    use = {"dataset": dataset["id"], "model": name}
    assert len(client.post("/predict", json=use).json()["predictions"]) == 200
    assert client.delete(f"/datasets/{dataset['id']}").status_code == 204
    assert problem(client.post("/evaluate", json=use)) == (404, "dataset_not_found")


def test_a_model_file_imports_on_another_server(server, server_on_postgres, name):
    train(server.client, name)
    file = server.client.get(f"/models/{name}/export").content
    other = server_on_postgres.client
    assert other.post("/models/import", content=file, params={"name": name}).json()["model"] == f"{name}:1"
    assert other.post("/models/import", files={"data": file}, data={"name": name}).json()["model"] == f"{name}:2"
    assert predict(other, f"{name}:1").json() == predict(server.client, name).json()
    assert other.get(f"/models/{name}/export").content == file
    damaged = json.loads(file)
    damaged["summary"]["features"].pop()
    assert problem(other.post("/models/import", json=damaged)) == (422, "invalid_model")


def test_the_sql_export_scores_as_predict_does(server, name):
    train(server.client, name)
    query = server.client.get(
        f"/models/{name}/export", params={"format": "sql", "dialect": "sqlite", "table": "t"}
    ).text
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE t AS SELECT 0.25 AS x0, 0.25 AS x1, 0.25 AS x2")
    [probability] = database.execute(f"SELECT probability FROM ({query.strip().rstrip(';')})").fetchone()
    database.close()
    assert probability == pytest.approx(predict(server.client, name).json()["predictions"][0]["probability"])


def test_samples_can_be_scored(server, name):
    train(server.client, name, estimator="lda")
    sample = server.client.post("/sample", json={"model": name, "rows": 5, "class": 1}).json()
    assert (sample["model"], [row["y"] for row in sample["data"]]) == (f"{name}:1", [1] * 5)
    assert len(server.client.post("/predict", json=sample).json()["predictions"]) == 5


def test_nested_models_are_compared_under_their_versions(server, name):
    train(server.client, name, features="x0")
    train(server.client, name)
    comparison = server.client.post("/compare", json={"models": [f"{name}:1", name]}).json()
    assert [model["model"] for model in comparison["models"]] == [f"{name}:1", f"{name}:2"]
    assert problem(server.client.post("/compare", json={"models": [name, f"{name}:2"]})) == (422, "repeated_model")


def test_a_retry_gets_the_first_answer(client, name):
    def send(path, table=None, **options):
        files = {"data": table or synthetic.csv()}
        return client.post(path, files=files, data=options, headers={"Idempotency-Key": f"{name}{path}"})

    for path, options in {
        "/train": {"target": "y", "name": name},
        "/evaluate": {"model": name},
        "/cv": {"target": "y"},
    }.items():
        with ThreadPoolExecutor(3) as threads:
            answers = list(threads.map(lambda _: send(path, **options), range(3)))  # noqa: B023
        assert len({(answer.status_code, answer.headers["Location"], answer.text) for answer in answers}) == 1
        assert sum("Idempotent-Replayed" in answer.headers for answer in answers) == 2
        assert problem(send(path, synthetic.csv(seed=1), **options)) == (422, "idempotency_key_reused")
        assert problem(send(path, **options, decimal=".")) == (422, "idempotency_key_reused")
    assert len(client.get("/models", params={"name": name}).json()["items"]) == 1


def test_a_job_gives_what_the_request_would_have(client, name):
    headers = {"Prefer": "wait=1, Respond-Async", "Idempotency-Key": name}
    accepted, again = (post_table(client, "/train", headers=headers, target="y", name=name) for _ in range(2))
    id = accepted.json()["id"]
    assert (accepted.status_code, accepted.headers["Location"], again.json()["id"]) == (202, f"/jobs/{id}", id)
    job = ended_job(client, id)
    assert (job["status"], job["progress"]) == ("succeeded", 1)
    assert job["result"] == client.get(job["location"]).json()
    assert job["result"]["coefficients"] == train(client, name)["coefficients"]
    assert id in [item["id"] for item in client.get("/jobs", params={"status": "succeeded"}).json()["items"]]
    assert problem(client.post(f"/jobs/{id}/cancel")) == (409, "job_ended")
    assert client.delete(f"/jobs/{id}").status_code == 204
    assert problem(client.get(f"/jobs/{id}")) == (404, "job_not_found")


def test_a_job_fails_as_the_request_would_have(client):
    assert problem(post_table(client, "/cv", headers=AS_JOB, taget="y")) == (422, "invalid_option")
    job = ended_job(client, post_table(client, "/cv", headers=AS_JOB, target="nope").json()["id"])
    assert (job["status"], job["error"]) == ("failed", post_table(client, "/cv", target="nope").json())


@pytest.mark.parametrize("text", ["\0", "a\0b", "é", "'; --", "9" * 30, "a:" + "9" * 30, "a@", "x" * 3000, "a\n"])
def test_odd_text_is_refused_cleanly_wherever_it_is_put(client, text):
    part = quote(text, safe="")
    paths = [f"/{things}/{part}" for things in ("models", "evaluations", "datasets", "jobs")]
    paths += [f"/models/{part}/aliases/a", f"/models/a/aliases/{part}"]
    responses = [client.request(method, path) for path in paths for method in ("GET", "DELETE")]
    responses += [client.get(f"/{things}?cursor={part}") for things in ("models", "evaluations", "datasets", "jobs")]
    responses += [client.put(f"/models/absent/aliases/{part}", json={"version": 1}), predict(client, text)]
    responses += [client.post("/train", json={"target": "y", "dataset": text}, headers=job) for job in ({}, AS_JOB)]
    assert {problem(response)[0] for response in responses} <= {404, 422}
    assert {client.get(f"{path}={part}").status_code for path in ("/models?name", "/evaluations?model")} <= {200, 422}


def test_control_characters_in_a_table_are_stored(client, name):
    data = {"a\0a": ["p\0p", "q"] * 10, "y\0y": [0, 0, 1, 1] * 5}
    job = client.post("/train", json={"data": data, "target": "y\0y", "name": name}, headers=AS_JOB).json()
    assert ended_job(client, job["id"])["result"]["target"] == "y\0y"
    assert client.post("/datasets", json={"data": data, "name": "\0"}).json()["name"] == "\0"
    lone = client.post("/datasets", content=json.dumps({"data": data, "name": "\ud800"}))
    assert problem(lone)[0] == 422


def test_unknown_routes_methods_and_parameters_are_problems(server):
    assert problem(server.client.get("/nothing")) == (404, "route_not_found")
    assert problem(server.client.get("/models?limit=0")) == (422, "invalid_option")
    assert "'format'?" in server.client.get("/models/a/export?fromat=sql").json()["detail"]
    assert problem(server.client.delete("/models/a?version=1")) == (422, "invalid_option")
    refused = server.client.post("/models/a")
    assert (problem(refused), refused.headers["Allow"]) == ((405, "method_not_allowed"), "GET, DELETE")
