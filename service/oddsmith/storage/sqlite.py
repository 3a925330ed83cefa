"""SQLite: one writer at a time, with a write-ahead log."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from oddsmith.errors import InvalidInput, OddsmithError, Unavailable
from oddsmith.storage.failures import database_error, database_full, database_unavailable
from oddsmith.storage.sqlite_room import Room

# Storing the largest table holds the one write lock for many seconds.
LOCK_SECONDS = 120
PRAGMAS = ("synchronous=FULL", "foreign_keys=ON", "journal_size_limit=67108864")


class Sqlite:
    def __init__(self, url: sa.URL) -> None:
        self._path = Path(str(url.database))
        _make_folder(self._path.parent)
        self._room = Room(self._path)
        self._inode: int | None = None
        options = {"timeout": LOCK_SECONDS, "isolation_level": None}
        self._engine = sa.create_engine(url, connect_args=options, max_overflow=-1, hide_parameters=True)
        sa.event.listen(self._engine, "connect", self._prepare)

    @contextmanager
    def read(self, *, urgent: bool) -> Iterator[sa.Connection]:
        with self._connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self, *, urgent: bool) -> Iterator[sa.Connection]:
        with self._writing() as connection:
            self._room.lend_reserve_if_full()
            yield connection

    @contextmanager
    def add(self) -> Iterator[sa.Connection]:
        with self._writing() as connection:
            yield connection
            self._room.check(connection)

    @contextmanager
    def migration(self) -> Iterator[sa.Connection]:
        with self._connect() as connection:
            try:
                # Alembic alters a table by copying and dropping it, which would cascade to its children.
                connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
                connection.exec_driver_sql("PRAGMA secure_delete=ON")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
                connection.commit()
                self._room.allow_shrinking(connection)
            finally:
                connection.invalidate()  # keeps a connection without foreign keys out of the pool

    def explain(self, error: Exception) -> OddsmithError:
        name = getattr(getattr(error, "orig", None), "sqlite_errorname", type(error).__name__)
        if name == "SQLITE_FULL":
            return database_full()
        return database_unavailable(name) if isinstance(error, sa.exc.OperationalError) else database_error(name)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _writing(self) -> Iterator[sa.Connection]:
        with self._connect() as connection, self._room.for_writing(connection):
            # A reader that turns writer fails at once where this waits its turn.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def _connect(self) -> sa.Connection:
        """Open connections would go on with a file that has been replaced, and what they wrote would be lost."""
        if self._inode is not None and self._inode != _inode_of(self._path):
            detail = "The database's file was deleted or replaced while in use. Restart every Oddsmith process."
            raise Unavailable("database_unavailable", detail)
        return self._open() if self._inode is None else self._engine.connect()

    def _open(self) -> sa.Connection:
        """The first connection makes files beside the database, which takes room."""
        was_lent = self._room.lend_reserve_if_full()
        connection = self._engine.connect()
        self._inode = _inode_of(self._path)
        if was_lent:
            self._room.renew_reserve(connection)
        return connection

    def _prepare(self, connection: sqlite3.Connection, _record: Any) -> None:
        for pragma in PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        _use_write_ahead_log(connection)


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    # When processes race to switch a new file to WAL, the losers fail without waiting for the lock.
    for attempts_left in reversed(range(100)):
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or not attempts_left:
                raise
            time.sleep(0.05)


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        detail = f"The folder {folder} cannot be made: {error.strerror}. Set ODDSMITH_DATABASE_URL to another place."
        raise InvalidInput("invalid_setting", detail) from None


def _inode_of(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except FileNotFoundError:
        return None
