"""Jobs end: when their result cannot be stored, and when their worker is paused."""

import sqlite3
import time
from contextlib import closing

import psutil
from sqlalchemy import make_url

from benchmarks.reliability import synthetic
from benchmarks.reliability.postgres import execute
from benchmarks.reliability.processes import Process, Server, is_gone, wait_for

REFUSE_ON_SQLITE = "CREATE TRIGGER refuse BEFORE INSERT ON models BEGIN SELECT RAISE(ABORT, 'private'); END"
REFUSE_ON_POSTGRES = """
    CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN RAISE disk_full USING MESSAGE = 'private'; END $$;
    CREATE TRIGGER refuse BEFORE INSERT ON models FOR EACH ROW EXECUTE FUNCTION refuse()
"""


def check_unstorable_job(folder, database_url, recoveries=2):
    with Server(folder, database_url=database_url, max_job_recoveries=recoveries) as server:
        if database_url.startswith("sqlite"):
            cause = "database_error"
            with closing(sqlite3.connect(make_url(database_url).database)) as connection:
                connection.execute(REFUSE_ON_SQLITE)
        else:
            cause = "database_full"
            execute(database_url, REFUSE_ON_POSTGRES)
        started = time.monotonic()
        job = synthetic.ended_job(server.client, synthetic.submit(server.client, "risk"))
        seconds = time.monotonic() - started
        pauses = [record["pause_seconds"] for record in server.log_records if "pause_seconds" in record]
        assert "private" not in server.log
    assert (job["status"], job["error"]["code"]) == ("failed", cause)
    assert pauses == [2**retry for retry in range(recoveries)]
    assert seconds > sum(pauses)
    return {"attempts": len(pauses) + 1, "seconds to fail": round(seconds, 1), "cause": cause}


def check_paused_worker(folder, database_url, timeout=5):
    settings = {"database_url": database_url, "worker_timeout_seconds": timeout}
    with Server(folder, run_jobs=False, **settings) as server, Process("worker", folder, **settings) as first:
        client = server.client
        first.wait_for_log("Waiting for jobs")
        [fit] = first.freeze_children()
        id = synthetic.submit(client, "risk")
        wait_for(lambda: client.get(f"/jobs/{id}").json()["status"] == "running")
        paused = _pause_outside_a_write(first, database_url)
        with Process("worker", folder, **settings) as successor:
            # The job must still be running when the first worker wakes.
            successor.wait_for_log("Waiting for jobs")
            [second_fit] = successor.freeze_children()
            first_start = client.get(f"/jobs/{id}").json()["started_at"]
            wait_for(lambda: client.get(f"/jobs/{id}").json()["started_at"] != first_start)
            paused.resume()
            started = time.monotonic()
            wait_for(lambda: is_gone(fit), seconds=10)
            seconds = time.monotonic() - started
            assert client.get(f"/jobs/{id}").json()["status"] == "running"
            second_fit.resume()
            assert synthetic.ended_job(client, id)["result"]["model"] == "risk:1"
        assert len(client.get("/models").json()["items"]) == 1
    return {"seconds for the first worker to stop": round(seconds, 2), "results stored": 1}


def _pause_outside_a_write(worker, database_url):
    """A process that is paused while it holds SQLite's write lock keeps it, and nobody can take anything over."""
    process = psutil.Process(worker.process.pid)
    process.suspend()
    while database_url.startswith("sqlite") and _is_locked(make_url(database_url).database):
        process.resume()
        time.sleep(0.03)
        process.suspend()
    return process


def _is_locked(path):
    with closing(sqlite3.connect(path, timeout=0.2, isolation_level=None)) as connection:
        try:
            connection.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return True
    return False
