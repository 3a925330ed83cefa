"""Pin the installed version: write its model files, its stores and its answers into a folder named after it.

Run it once, in a checkout of the release, with Postgres installed: `.venv/bin/python -m tests.released.write`.
Never write a folder again to make a test pass, since its files stand for those that users have.
"""

import gzip
import json
import re
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import oddsmith
from benchmarks.reliability.postgres import Postgres, empty_database, find_programs
from benchmarks.reliability.processes import Server, run_command
from oddsmith.errors import InvalidInput
from tests.released.cases import CASES, synthetic_rows, with_decimal_comma
from tests.released.fixtures import FOLDER, answer_of, as_csv, bearer, ended_job, send

AS_JOB = {"Prefer": "respond-async"}


def main():
    release = FOLDER / version("oddsmith")
    if release.exists():
        raise SystemExit(f"{release.name} is pinned already.")
    with tempfile.TemporaryDirectory() as scratch:
        # A run that fails must leave no half-written release.
        draft = Path(scratch) / "draft"
        write_models(draft / "models", new_folder(Path(scratch) / "models"))
        write_sqlite(new_folder(draft / "sqlite"), new_folder(Path(scratch) / "sqlite"))
        write_postgres(new_folder(draft / "postgres"), new_folder(Path(scratch) / "postgres"))
        shutil.copytree(draft, release)


def new_folder(path):
    path.mkdir(parents=True)
    return path


def write_json(path, fields):
    """With one line for each field, which is small and can still be searched."""
    lines = [f"{json.dumps(name)}: {json.dumps(value, allow_nan=False)}" for name, value in fields.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def write_models(folder, scratch):
    with Server(scratch) as server:
        for name, case in CASES.items():
            write_model(new_folder(folder / name), case, server.client, scratch)


def write_model(folder, case, client, scratch):
    training = scratch / "training.csv"
    training.write_text(as_csv(case.written(case.training_rows())), "utf-8")
    model = oddsmith.train(training, target=case.target, **case.options)
    model.save(folder / "model.json")

    records = case.written(case.scoring_rows())
    rows = folder / "rows.csv"
    rows.write_text(as_csv(records), "utf-8")
    include = [extra for extra in ("interval", "contributions") if offers(model, rows, extra)]
    frame = model.predict(rows, include=include)

    reference = answer_of(client.post("/models/import", json=json.loads(model.to_json())))["model"]
    query = client.get(f"/models/{reference}/export", params={"format": "sql"})
    scores = {
        "records": records,
        "answer": predictions(client, reference, records),
        "include": include,
        "frame": frame.drop("notes", strict=False).to_dict(as_series=False),
        # An exported query reads only plain numbers and ISO dates.
        "sql_records": case.scoring_rows() if query.is_success else None,
    }
    write_json(folder / "scores.json", scores)


def offers(model, rows, extra):
    try:
        model.predict(rows, include=[extra])
    except InvalidInput:
        return False
    return True


def predictions(client, reference, records):
    answer = answer_of(client.post("/predict", json={"model": reference, "data": records}))
    # Notes are for people, so a later version may reword them.
    for prediction in answer["predictions"]:
        prediction.pop("notes", None)
    return {name: answer[name] for name in ("positive", "decision", "predictions")}


def write_sqlite(folder, scratch):
    store = scratch / "oddsmith.db"
    backup = scratch / "backup.db"
    url = f"sqlite:///{store}"
    answers = fill_store(scratch, url)
    with closing(sqlite3.connect(store)) as database:
        database.execute("VACUUM INTO ?", [str(backup)])
    (folder / "oddsmith.db.gz").write_bytes(gzip.compress(backup.read_bytes(), mtime=0))
    write_json(folder / "answers.json", answers | later_work(scratch, url, answers))


def write_postgres(folder, scratch):
    programs = find_programs()
    with Postgres(programs) as postgres, empty_database(postgres.url) as url:
        answers = fill_store(scratch, url)
        command = [programs / "pg_dump", "--inserts", "--no-owner", "--no-privileges", url]
        dump = subprocess.run(command, check=True, capture_output=True).stdout
        # Only psql knows these two commands, and the tests restore with psycopg.
        dump = re.sub(rb"(?m)^\\(un)?restrict .*\n", b"", dump)
        (folder / "dump.sql.gz").write_bytes(gzip.compress(dump, mtime=0))
        write_json(folder / "answers.json", answers | later_work(scratch, url, answers))


def store_table(rows, seed):
    names = ["x", "amount", "colour", "late"]
    return [{name: row[name] for name in names} for row in synthetic_rows(rows, seed)]


def fill_store(scratch, url):
    """Use a server as a team would, and give what it answers about each thing that it then holds."""
    keys = make_keys(scratch, url)
    table = as_csv(store_table(50, seed=3))
    retry = {"table": table, "options": {"target": "late", "name": "retried"}, "key": "nightly-1"}

    with Server(scratch, database_url=url) as server:
        client = server.client
        client.headers.update(bearer(keys["admin"]))
        add_models(client, table)
        answer_of(send(client, "/evaluate", table, {"model": "risk@production"}))
        answer_of(send(client, "/cv", table, {"target": "late", "folds": 3, "estimator": ["logistic", "lda"]}))
        dataset = add_dataset(client)
        headers = bearer(keys["train"]) | {"Idempotency-Key": retry["key"]}
        first = send(client, "/train", table, retry["options"], headers)
        retry |= {"status": first.status_code, "location": first.headers["Location"], "answer": answer_of(first)}
        for target, status in [("late", "succeeded"), ("absent", "failed")]:
            job = send(client, "/train", table, {"target": target, "name": "finished"}, AS_JOB)
            assert ended_job(client, job.headers["Location"])["status"] == status
        server.stop()

    with Server(scratch, database_url=url, run_jobs=False) as server:
        client = server.client
        client.headers.update(bearer(keys["admin"]))
        queued = add_waiting_jobs(client, table, dataset)
        records = store_table(4, seed=4)
        resources = read_resources(client)
        versions = [item["model"] for item in resources["/models"]["items"]]
        references = [*versions, "risk", "risk@production", "risk@staging"]
        answers = {
            "keys": keys,
            "dataset": dataset,
            "retry": retry,
            "queued": queued,
            "records": records,
            "predictions": {reference: predictions(client, reference, records) for reference in references},
            "exports": {reference: answer_of(client.get(f"/models/{reference}/export")) for reference in versions},
            "resources": resources,
        }
        server.stop()
    return answers


def run_oddsmith(scratch, url, *arguments):
    done = run_command(scratch, *arguments, database_url=url)
    done.check_returncode()
    return done


def make_keys(scratch, url):
    """The secrets by name. They open nothing but copies of the fixture."""
    scopes = {"predict": "predict", "train": "train", "admin": "admin", "revoked": "admin"}
    made = {
        name: run_oddsmith(scratch, url, "keys", "create", "--scope", scope, "--name", f"synthetic-{name}")
        for name, scope in scopes.items()
    }
    revoked = re.search(r"key (\w+)", made["revoked"].stderr)[1]
    run_oddsmith(scratch, url, "keys", "revoke", revoked)
    return {name: done.stdout.strip() for name, done in made.items()}


def add_models(client, table):
    for estimator in ("logistic", "probit", "naive_bayes", "lda"):
        answer_of(send(client, "/train", table, {"target": "late", "name": "risk", "estimator": estimator}))
    # The number of a deleted version must stay used.
    client.delete("/models/risk:4").raise_for_status()
    for alias, number in [("production", 1), ("production", 2), ("production", 1), ("staging", 2), ("trial", 3)]:
        answer_of(client.put(f"/models/risk/aliases/{alias}", json={"version": number}))
    client.delete("/models/risk/aliases/trial").raise_for_status()


def add_dataset(client):
    """A file that cannot be read, or is read otherwise, without the options that are stored with it."""
    records = [
        {
            "größe": with_decimal_comma(1 + row["amount"] / 10_000, ".3f"),
            "share": f"{round(row['wear'])}%",
            "late": row["late"],
        }
        for row in synthetic_rows(50, seed=5)
    ]
    content = as_csv(records, delimiter=";").encode("cp1252")
    options = {"name": "Synthetic export", "encoding": "cp1252", "delimiter": ";", "decimal": ",", "percent": "points"}
    return answer_of(client.post("/datasets", files={"data": ("export.csv", content)}, data=options))["id"]


def add_waiting_jobs(client, table, dataset):
    """One job that holds its own table, one that needs the dataset, and one that is cancelled."""
    options = {"target": "late", "name": "queued"}
    with_table = answer_of(send(client, "/train", table, options | {"estimator": "probit"}, AS_JOB))
    with_dataset = answer_of(client.post("/train", json=options | {"dataset": dataset}, headers=AS_JOB))
    cancelled = answer_of(send(client, "/cv", table, {"target": "late"}, AS_JOB))
    answer_of(client.post(f"/jobs/{cancelled['id']}/cancel"))
    return [with_table["id"], with_dataset["id"]]


def read_resources(client):
    lists = ["/models", "/evaluations", "/datasets", "/jobs"]
    resources = {path: answer_of(client.get(path)) for path in lists}
    paths = [f"/models/{item['model']}" for item in resources["/models"]["items"]]
    paths += [f"{path}/{item['id']}" for path in lists[1:] for item in resources[path]["items"]]
    paths += ["/models?name=risk", "/evaluations?model=risk:1", "/jobs?status=queued", "/models/risk/aliases"]
    paths += [f"/models/risk/aliases/{alias}" for alias in ("production", "staging")]
    paths += [f"/models/risk/aliases/{alias}/history" for alias in ("production", "staging", "trial")]
    return resources | {path: answer_of(client.get(path)) for path in paths}


def later_work(scratch, url, answers):
    """What the release itself makes of the queued jobs and the dataset, once the store has been copied."""
    with Server(scratch, database_url=url) as server:
        client = server.client
        client.headers.update(bearer(answers["keys"]["admin"]))
        results = {job: ended_job(client, f"/jobs/{job}")["result"] for job in answers["queued"]}
        trained = answer_of(client.post("/train", json={"dataset": answers["dataset"], "target": "late"}))
    return {"queued": {job: estimates(result) for job, result in results.items()}, "dataset_fit": estimates(trained)}


def estimates(summary):
    return {"coefficients": [{"term": each["term"], "estimate": each["estimate"]} for each in summary["coefficients"]]}


if __name__ == "__main__":
    main()
