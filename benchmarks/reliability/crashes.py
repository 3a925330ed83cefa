"""`kill -9` during writes and jobs."""

import random
import time

from benchmarks.reliability.ledger import Ledger
from benchmarks.reliability.processes import Server, wait_for


def check_crashes(folder, database_url, rounds=50):
    pauses = random.Random(0)
    # The same job may be the one running at every kill, and must not be blamed for them.
    settings = {"database_url": database_url, "worker_timeout_seconds": 1, "max_job_recoveries": rounds}
    ledger, killed_in_job = None, 0
    for _ in range(rounds):
        with Server(folder, **settings) as server:
            ledger = ledger or Ledger(server.client)
            with ledger.writing(server.client):
                wait_for(lambda server=server: "A job succeeded" in server.log)
                time.sleep(pauses.uniform(0, 0.5))
                killed_in_job += bool(server.client.get("/jobs?status=running").json()["items"])
                server.kill()
    with Server(folder, **settings) as server:
        figures = ledger.audit(server.client, database_url)
        server.stop()
    assert not list(folder.glob("oddsmith-*-*")), "temporary files were left"
    return {"rounds": rounds, "with a job running": killed_in_job, **figures}
