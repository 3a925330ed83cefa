"""A throwaway Postgres on loopback."""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
from sqlalchemy import make_url

from benchmarks.reliability.processes import free_port


def find_programs():
    """The folder of Postgres' server programs, or None."""
    on_path = shutil.which("initdb")
    found = [Path(on_path).resolve()] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].parent if found else None


class Postgres:
    def __init__(self, programs):
        self._programs = programs
        self._user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root
        self._folder = Path(tempfile.mkdtemp(prefix="oddsmith-postgres-"))
        self._port = free_port()
        self.password = secrets.token_hex(8)
        self.url = f"postgresql://oddsmith:{self.password}@127.0.0.1:{self._port}/postgres"

    def __enter__(self):
        password_file = self._folder / "password"
        password_file.write_text(self.password)
        if self._user:
            for path in (self._folder, password_file):
                shutil.chown(path, self._user)
        self._run("initdb", "-U", "oddsmith", "--auth=password", "--pwfile=password", "-E", "UTF8", "--no-locale", "-N")
        self.start()
        return self

    def __exit__(self, *_):
        if (self._folder / "data" / "postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        # No check here cuts the power, so fsync would only cost time.
        options = f"-p {self._port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "-l", "log", "-o", f"{options} -c max_connections=200")

    def crash(self):
        """Stop with no checkpoint, so that the next start must recover."""
        self._run("pg_ctl", "stop", "--wait", "-m", "immediate")

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def empty_database(server_url):
    """The URL of a new database on the server, which is dropped afterwards."""
    url, name = make_url(server_url).set(drivername="postgresql"), f"oddsmith_test_{secrets.token_hex(6)}"
    execute(url, f"CREATE DATABASE {name}")
    try:
        yield url.set(database=name).render_as_string(hide_password=False)
    finally:
        execute(url, f"DROP DATABASE {name} WITH (FORCE)")


def execute(url, statement):
    with psycopg.connect(make_url(url).render_as_string(hide_password=False), autocommit=True) as connection:
        connection.execute(statement)
