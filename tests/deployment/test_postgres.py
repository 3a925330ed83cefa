"""Postgres as administrators set it up."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from sqlalchemy import make_url

from benchmarks.reliability import synthetic
from benchmarks.reliability.postgres import execute
from benchmarks.reliability.processes import run_command, wait_for
from benchmarks.reliability.synthetic import problem
from tests.deployment.programs import pgbouncer


def test_everything_works_through_pgbouncer_and_no_lock_stays(start_server, postgres_url, tmp_path):
    with pgbouncer(tmp_path, postgres_url) as pooled, ThreadPoolExecutor(4) as threads:
        client = start_server(database_url=pooled).client
        synthetic.train(client, "risk", headers={"Idempotency-Key": "k"})
        assert synthetic.ended_job(client, synthetic.submit(client, "risk"))["result"]["model"] == "risk:2"
        moves = threads.map(
            lambda at: client.put("/models/risk/aliases/live", json={"version": 1 + at % 2}), range(100)
        )
        assert {move.status_code for move in moves} == {200}
        with psycopg.connect(postgres_url) as direct:
            locks = (
                "SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database AND datname = current_database()"
            )
            assert direct.execute(f"{locks} WHERE locktype = 'advisory'").fetchone() == (0,)


@pytest.fixture
def role_url(postgres_server):
    """The URL, with no database's name, of a role that has no rights in the database of its own name."""
    role = f"oddsmith_test_{secrets.token_hex(6)}"
    execute(postgres_server, f"CREATE ROLE {role} LOGIN PASSWORD 'secret'")
    execute(postgres_server, f"CREATE DATABASE {role}")
    url = make_url(postgres_server)
    execute(url.set(database=role), "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    yield f"postgresql://{role}:secret@{url.host}:{url.port or 5432}"
    execute(postgres_server, f"DROP DATABASE {role} WITH (FORCE)")
    execute(postgres_server, f"DROP ROLE {role}")


def test_a_role_needs_only_to_create_tables_and_is_told_if_it_cannot(role_url, postgres_server, start_server, tmp_path):
    refused = run_command(tmp_path, "worker", database_url=role_url)
    assert refused.returncode != 0
    assert "permission denied for schema public" in refused.stderr

    role = make_url(role_url).username
    execute(make_url(postgres_server).set(database=role), f"GRANT CREATE ON SCHEMA public TO {role}")
    client = start_server(database_url=role_url).client
    assert synthetic.ended_job(client, synthetic.submit(client, "risk"))["status"] == "succeeded"


def test_a_blocked_read_and_a_read_only_database_are_503s_that_pass(start_server, postgres_url, postgres_server):
    server = start_server(database_url=postgres_url, database_timeout_seconds=1, max_stale_seconds=0.5)
    client = server.client
    synthetic.train(client, "risk")
    with closing(psycopg.connect(postgres_url)) as blocker:
        # Readiness's own query does not touch this table, so only the age of the last check can fail it.
        blocker.execute("LOCK TABLE changes, datasets")
        assert problem(client.get("/datasets")) == (503, "database_unavailable")
        assert problem(client.get("/health/ready")) == (503, "replica_stale")
        assert server.metrics()["oddsmith_database_check_age_seconds",] > 1
    wait_for(lambda: client.get("/health/ready").is_success)

    name = make_url(postgres_url).database
    execute(postgres_server, f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    execute(postgres_server, f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'")
    wait_for(lambda: "read-only" in client.delete("/models/risk").json()["detail"], seconds=10)
    execute(postgres_server, f"ALTER DATABASE {name} RESET default_transaction_read_only")
    wait_for(lambda: client.delete("/models/risk").status_code == 204, seconds=10)
