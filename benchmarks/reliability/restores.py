"""A backup is restored under a running server, which is paused meanwhile, so that it sees only the new history."""

import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager

import psutil
from sqlalchemy import make_url

from benchmarks.reliability import synthetic
from benchmarks.reliability.postgres import find_programs
from benchmarks.reliability.processes import Server, wait_for
from benchmarks.reliability.synthetic import predict, problem
from oddsmith.operations.keys import Scope, create_key, revoke_key
from oddsmith.operations.store import Store
from oddsmith.operations.work import Work, perform
from oddsmith.settings import Settings
from oddsmith.storage import changes
from oddsmith.tables import Payload

ADMIN_KEY = "a-key-for-these-checks"


def check_restore(folder, database_url):
    settings = Settings(database_url=database_url, temp_dir=folder)
    with Server(folder, database_url=database_url, api_key=ADMIN_KEY) as server:
        client = server.client
        synthetic.train(client, "risk")
        with Store(settings) as store:
            id, key = create_key(store.database, Scope.PREDICT)
        _back_up(database_url, folder / "backup")
        for name in ("risk", "lost"):
            synthetic.train(client, name, synthetic.csv(seed=1))
        lost_answer = _probability(client, "risk:2")
        predict(client, "lost").raise_for_status()

        with _paused(server):
            _restore(database_url, folder / "backup")
            with Store(settings) as store:
                perform(store, Work("train", {"target": "y", "name": "risk"}, Payload(synthetic.csv(seed=2))))
                revoke_key(store.database, id)
                with store.database.read() as connection:
                    assert changes.latest(connection).counter == 4  # as it was before the restore
        started = time.monotonic()
        wait_for(lambda: _probability(client, "risk:2") not in (lost_answer, None), seconds=10)
        seconds = time.monotonic() - started

        synthetic.train(client, "twin", synthetic.csv(seed=2))
        assert _probability(client, "risk:2") == _probability(client, "risk") == _probability(client, "twin")
        assert problem(predict(client, "lost")) == (404, "model_not_found")
        assert problem(client.get("/metrics", headers={"Authorization": f"Bearer {key}"})) == (401, "key_invalid")
        server.wait_for_log("history has changed")
    return {"seconds to follow the new history": round(seconds, 2)}


def _probability(client, model):
    response = predict(client, model)
    return response.json()["predictions"][0]["probability"] if response.is_success else None


@contextmanager
def _paused(server):
    process = psutil.Process(server.process.pid)
    process.suspend()
    try:
        yield
    finally:
        process.resume()


def _back_up(database_url, file):
    if database_url.startswith("sqlite"):
        _copy_sqlite(make_url(database_url).database, file)
    else:
        subprocess.run([find_programs() / "pg_dump", "--format=custom", f"--file={file}", database_url], check=True)


def _restore(database_url, file):
    if database_url.startswith("sqlite"):
        _copy_sqlite(file, make_url(database_url).database)
    else:
        subprocess.run([find_programs() / "pg_restore", "--clean", f"--dbname={database_url}", file], check=True)


def _copy_sqlite(source, target):
    with closing(sqlite3.connect(source)) as reading, closing(sqlite3.connect(target)) as writing:
        reading.backup(writing)
