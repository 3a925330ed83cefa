"""Real servers and databases. Under pytest-xdist, each process gets its own."""

import os
import secrets
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from benchmarks.reliability.postgres import Postgres, empty_database, find_programs
from benchmarks.reliability.processes import Server, with_own_mounts


def skip_or_fail(reason):
    """For a test that needs something which this machine lacks. CI sets the variable, so that nothing is skipped."""
    if os.environ.get("ODDSMITH_TEST_REQUIRE_ALL") == "1":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def program(name):
    """Where a program is. Debian keeps servers in a folder that only root has on its PATH."""
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or skip_or_fail(f"{name} is not installed.")


@pytest.fixture(scope="session")
def own_mounts():
    """For tests that give a server a small disk, or a container's view of the machine."""
    if not shutil.which("unshare") or subprocess.run(with_own_mounts("true"), capture_output=True).returncode:
        skip_or_fail("This system does not let a process have mounts of its own.")


@pytest.fixture(scope="session")
def postgres_programs():
    return find_programs() or skip_or_fail("Postgres is not installed; install it or set ODDSMITH_TEST_POSTGRES_URL.")


@pytest.fixture(scope="session")
def postgres_server(request):
    """The URL of a Postgres server on which tests may create databases."""
    if given := os.environ.get("ODDSMITH_TEST_POSTGRES_URL"):
        yield given
    else:
        with Postgres(request.getfixturevalue("postgres_programs")) as postgres:
            yield postgres.url


@pytest.fixture
def postgres_url(postgres_server):
    """An empty Postgres database."""
    with empty_database(postgres_server) as url:
        yield url


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    """An empty database of each kind in turn."""
    return f"sqlite:///{tmp_path}/oddsmith.db" if request.param == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A server with default settings that all tests share, so give each model a name of its own."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="session")
def server_on_postgres(tmp_path_factory, postgres_server):
    folder = tmp_path_factory.mktemp("server")
    with empty_database(postgres_server) as url, Server(folder, database_url=url) as running:
        yield running


@pytest.fixture(params=["server", "server_on_postgres"], ids=["sqlite", "postgres"])
def client(request):
    """An httpx client of a shared server on each database in turn."""
    return request.getfixturevalue(request.param).client


@pytest.fixture
def name():
    """A name that no other test's model has."""
    return f"m{secrets.token_hex(6)}"


@pytest.fixture
def start_server(tmp_path):
    """Starts servers with the given settings, such as `workers=2`. By default they share one new SQLite file."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(Server(tmp_path, **settings))
