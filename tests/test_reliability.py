"""Short runs of the checks in benchmarks/reliability. Each asserts its own promises."""

import pytest

from benchmarks.reliability.crashes import check_crashes
from benchmarks.reliability.fuzzing import check_fuzzing
from benchmarks.reliability.outage import check_outage
from benchmarks.reliability.postgres import Postgres
from benchmarks.reliability.versions import check_versions


def test_workers_migrate_once_and_parallel_trainings_get_consecutive_versions(tmp_path, database_url):
    assert check_versions(tmp_path, database_url, workers=2, trainings=16)["versions"] == "1 to 16"


def test_a_crash_loses_nothing(tmp_path, database_url):
    assert check_crashes(tmp_path, database_url, rounds=1)["jobs"] > 0


def test_a_postgres_restart_loses_nothing_and_cached_models_keep_answering(tmp_path, postgres_programs):
    with Postgres(postgres_programs) as postgres:
        assert check_outage(tmp_path, postgres, seconds=0.5)["predictions answered"] > 0


@pytest.mark.timeout(400)
def test_random_requests_get_documented_answers(tmp_path, postgres_url):
    assert check_fuzzing(tmp_path, postgres_url, requests=1, examples=5, phases="examples,fuzzing")["2xx"] > 20
