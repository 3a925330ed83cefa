"""Postgres crashes and comes back while the server is under load."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from benchmarks.reliability import synthetic
from benchmarks.reliability.ledger import Ledger
from benchmarks.reliability.processes import Server, wait_for


def check_outage(folder, postgres, seconds=5):
    with Server(folder, database_url=postgres.url) as server, ThreadPoolExecutor(1) as thread:
        client, stop = server.client, Event()
        ledger = Ledger(client)
        synthetic.predict(client, "base").raise_for_status()
        predicting = thread.submit(_keep_predicting, client, stop)
        try:
            with ledger.writing(client):
                server.wait_for_log("A job succeeded")
                postgres.crash()
                _expect_refusals(client)
                time.sleep(seconds)
                postgres.start()
                started = time.monotonic()
                wait_for(lambda: client.get("/health/ready").is_success)
                recovery = time.monotonic() - started
                time.sleep(seconds)
        finally:
            stop.set()
        statuses = predicting.result()
        figures = ledger.audit(client, postgres.url)
        assert postgres.password not in server.log
    assert set(statuses) == {200}, statuses
    return {"predictions answered": statuses[200], "failed": 0, "seconds to ready": round(recovery, 2), **figures}


def _keep_predicting(client, stop):
    statuses = Counter()
    while not stop.wait(0.01):
        statuses[synthetic.predict(client, "base").status_code] += 1
    return statuses


def _expect_refusals(client):
    for response in (client.get("/models"), client.get("/health/ready"), synthetic.predict(client, "uncached")):
        assert (response.status_code, response.json()["code"]) == (503, "database_unavailable")
        assert response.headers["Retry-After"]
    client.get("/health/live").raise_for_status()
    client.get("/metrics").raise_for_status()
