"""Short runs of the checks in benchmarks/reliability. Each asserts its own promises."""

import sys

import pytest

from benchmarks.reliability.crashes import check_crashes
from benchmarks.reliability.disks import check_full_database_disk, check_full_temporary_folder
from benchmarks.reliability.expansion import check_expansion
from benchmarks.reliability.fuzzing import check_fuzzing
from benchmarks.reliability.hangs import check_hang
from benchmarks.reliability.job_faults import check_paused_worker, check_unstorable_job
from benchmarks.reliability.outage import check_outage
from benchmarks.reliability.postgres import Postgres
from benchmarks.reliability.restores import check_restore
from benchmarks.reliability.uploads import check_slow_uploads
from benchmarks.reliability.versions import check_versions


def test_workers_migrate_once_and_parallel_trainings_get_consecutive_versions(tmp_path, database_url):
    assert check_versions(tmp_path, database_url, workers=2, trainings=16)["versions"] == "1 to 16"


def test_a_crash_loses_nothing(tmp_path, database_url):
    assert check_crashes(tmp_path, database_url, rounds=1)["jobs"] > 0


def test_a_postgres_restart_loses_nothing_and_cached_models_keep_answering(tmp_path, postgres_programs):
    with Postgres(postgres_programs) as postgres:
        assert check_outage(tmp_path, postgres, seconds=0.5)["predictions answered"] > 0


def test_a_database_that_hangs_is_given_up_and_found_again(tmp_path, database_url):
    assert check_hang(tmp_path, database_url, timeout=2)


def test_a_running_server_follows_a_restored_backup(tmp_path, database_url):
    assert check_restore(tmp_path, database_url)


def test_a_job_whose_result_cannot_be_stored_backs_off_and_fails_with_the_cause(tmp_path, database_url):
    assert check_unstorable_job(tmp_path, database_url, recoveries=1)["attempts"] == 2


def test_a_worker_that_has_lost_its_job_stops(tmp_path, database_url):
    assert check_paused_worker(tmp_path, database_url, timeout=2)["results stored"] == 1


@pytest.mark.usefixtures("own_mounts")
def test_a_full_temporary_folder_is_no_room_everywhere(tmp_path):
    assert check_full_temporary_folder(tmp_path, None)["requests refused as no_room"] == 6


@pytest.mark.usefixtures("own_mounts")
def test_room_can_be_freed_on_a_full_sqlite_disk(tmp_path):
    assert check_full_database_disk(tmp_path, None, megabytes=24)["datasets stored"] >= 4


def test_uploads_that_trickle_keep_nobody_out_and_are_given_up(tmp_path):
    assert check_slow_uploads(tmp_path, None, silence=3)["uploads"] > 3 * 66


@pytest.mark.skipif(sys.platform != "linux", reason="It reads the server's peak memory from /proc.")
def test_requests_that_expand_do_not_swell_the_server(tmp_path):
    figures = check_expansion(tmp_path, None, rows=300_000, only="Parquet|text|v2|long classes|form")
    assert max(request["added MB"] for request in figures.values()) < 60


@pytest.mark.timeout(400)
def test_random_requests_get_documented_answers(tmp_path, postgres_url):
    assert check_fuzzing(tmp_path, postgres_url, requests=1, examples=5, phases="examples,fuzzing")["2xx"] > 20
