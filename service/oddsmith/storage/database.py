"""Connections and transactions, and all that differs between SQLite and Postgres."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from oddsmith.errors import InvalidInput, Unavailable

# Storing the largest table holds SQLite's one write lock for many seconds.
SQLITE_LOCK_SECONDS = 120
SQLITE_PRAGMAS = ("synchronous=FULL", "foreign_keys=ON", "secure_delete=ON", "journal_size_limit=67108864")

# A server that stops answering must give an error in seconds, not after TCP's quarter of an hour.
POSTGRES_TIMEOUTS = {
    "connect_timeout": "3",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "15000",
}


class Database:
    def __init__(self, url: str) -> None:
        self.url = _parse_url(url)
        self.is_sqlite = self.url.drivername == "sqlite"
        self.engine = _sqlite_engine(self.url) if self.is_sqlite else _postgres_engine(self.url)

    @contextmanager
    def connect(self) -> Iterator[sa.Connection]:
        """A connection with no transaction begun. Losing the database is a 503."""
        try:
            with self.engine.connect() as connection:
                yield connection
        except (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError) as error:
            raise Unavailable("database_unavailable", "The database is not available. Try again shortly.") from error

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """One snapshot of the database."""
        with self.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that is on disk once the block ends."""
        with self.connect() as connection:
            if self.is_sqlite:
                # A reader that turns writer fails at once where this waits its turn.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                # Or a machine that vanished in mid-write would hold its locks against all the others.
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '60s'")
            yield connection
            connection.commit()

    def close(self) -> None:
        self.engine.dispose()


def lock(connection: sa.Connection, name: str) -> None:
    """Make writers that ask for the same `name` take turns, until the transaction ends. SQLite's always do."""
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtextextended(f"oddsmith {name}", 0))))


def _parse_url(text: str) -> sa.URL:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unreadable")
    backend = url.get_backend_name()
    if backend == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite", database=str(Path(str(url.database)).expanduser().absolute()))
    # An @ in the host is the tail of a password, which connection errors would then show.
    if backend in ("postgres", "postgresql") and "@" not in (url.host or ""):
        return url.set(drivername="postgresql+psycopg", query={**POSTGRES_TIMEOUTS, **url.query})
    raise InvalidInput(
        "invalid_setting",
        "ODDSMITH_DATABASE_URL must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE, "
        "with any @ in the password written as %40.",
    )


def _postgres_engine(url: sa.URL) -> sa.Engine:
    return sa.create_engine(url, pool_pre_ping=True, pool_size=4, max_overflow=6, pool_timeout=10, hide_parameters=True)


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    folder = Path(str(url.database)).parent
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        detail = f"The folder {folder} cannot be made: {error.strerror}. Set ODDSMITH_DATABASE_URL to another place."
        raise InvalidInput("invalid_setting", detail) from None
    options = {"timeout": SQLITE_LOCK_SECONDS, "isolation_level": None}
    engine = sa.create_engine(url, connect_args=options, max_overflow=-1, hide_parameters=True)
    sa.event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _prepare_sqlite(connection: sqlite3.Connection, _record: Any) -> None:
    for pragma in SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
    # When processes race to switch a new file to WAL, the losers fail without waiting for the lock.
    for attempts_left in reversed(range(100)):
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or not attempts_left:
                raise
            time.sleep(0.05)
