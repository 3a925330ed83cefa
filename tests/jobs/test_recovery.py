import json
from contextlib import closing

import pytest

from oddsmith.jobs.recovery import MISSED_CHECKS, Recovery
from oddsmith.storage import jobs
from oddsmith.storage.migrating import open_database


@pytest.fixture
def database(database_url):
    with closing(open_database(database_url)) as opened:
        with opened.write() as connection:
            jobs.add(connection, "job", "train", "{}", None)
            jobs.start(connection, "job", "first run")
        yield opened


def check(recovery, database, times):
    for _ in range(times):
        recovery.check()
    with database.read() as connection:
        return jobs.find(connection, "job")


def beat(database, run):
    with database.write() as connection:
        return jobs.beat(connection, "job", run, 0.5)


def test_a_run_loses_its_job_after_missing_enough_checks_in_a_row(database):
    recovery = Recovery(database, 1, max_recoveries=1)
    assert check(recovery, database, MISSED_CHECKS).status == "running"
    assert beat(database, "first run")
    assert check(recovery, database, MISSED_CHECKS).status == "running"
    assert check(recovery, database, 1).status == "queued"
    assert not beat(database, "first run")

    with database.write() as connection:
        assert jobs.start(connection, "job", "second run").attempts == 2
    assert not beat(database, "first run")
    failed = check(recovery, database, MISSED_CHECKS + 1)
    assert (failed.status, json.loads(failed.error)["code"]) == ("failed", "job_abandoned")
