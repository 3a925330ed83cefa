"""Keeping a SQLite database usable on a full disk.

Every write goes to the log first, so even a deletion needs free space. Three things provide it:
- New content is refused before it takes the last of the disk.
- If something else does take it, a reserve file is lent to each other write.
- When space is short, what was deleted goes back to the disk.
"""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from oddsmith.storage.failures import database_full

RESERVE_BYTES = 8 * 1024**2
"""Deleting the largest dataset writes about half of this to the log."""
INCREMENTAL = 2
"""The mode of `PRAGMA auto_vacuum` in which the file can shrink step by step."""
CHECKPOINT_MILLISECONDS = 1000


class Room:
    def __init__(self, database: Path) -> None:
        self._database = database
        self._reserve = database.with_name(f"{database.name}-reserve")
        self._reserve_bytes = min(RESERVE_BYTES, shutil.disk_usage(database.parent).total // 16)

    @contextmanager
    def for_writing(self, connection: sa.Connection) -> Iterator[None]:
        """Around a write, whether it succeeds or not."""
        # Zeroing deleted content takes its whole size in the log. Shrinking the file removes it as surely.
        can_zero = not self._is_short()
        connection.exec_driver_sql(f"PRAGMA secure_delete={'ON' if can_zero else 'FAST'}")
        try:
            yield
        finally:
            with suppress(sa.exc.DBAPIError, sqlite3.Error, OSError):  # the caller must hear the write's own outcome
                connection.rollback()
                if not can_zero or self._is_short():
                    self._shrink(connection)
                    if self._log_is_in_the_way():
                        _empty_log(connection)
                self._renew_reserve(connection)

    def check(self, connection: sa.Connection) -> None:
        """Refuse the open transaction unless it can be moved from the log to the file, with room to spare."""
        growth = _pragma(connection, "page_count") * _pragma(connection, "page_size") - self._database.stat().st_size
        # Pages that the transaction still holds in memory are yet to reach the log.
        unlogged = min(max(growth, 0), 1024 * abs(_pragma(connection, "cache_size")))
        if self._free_bytes() < max(growth, 0) + unlogged + self._reserve_bytes:
            raise database_full()

    def release_reserve_if_full(self) -> None:
        if self._free_bytes() < self._reserve_bytes:
            with suppress(OSError):
                self._reserve.unlink()

    def allow_shrinking(self, connection: sa.Connection) -> None:
        """Rebuild the file so that it can shrink. With no room for that, deleted space is only reused."""
        if _pragma(connection, "auto_vacuum") != INCREMENTAL:
            with suppress(sa.exc.OperationalError):
                connection.exec_driver_sql(f"PRAGMA auto_vacuum={INCREMENTAL}")
                connection.exec_driver_sql("VACUUM")
            _empty_log(connection)

    def _shrink(self, connection: sa.Connection) -> None:
        """Cut the unused pages off the file, in steps that each fit the reserve."""
        if _pragma(connection, "auto_vacuum") != INCREMENTAL or not _pragma(connection, "freelist_count"):
            return
        self.release_reserve_if_full()
        step = max(1, self._reserve_bytes // _pragma(connection, "page_size") // 8)
        _empty_log(connection)
        while _pragma(connection, "freelist_count"):
            with closing(connection.connection.cursor()) as cursor:
                # Each step of this statement frees one page, and only a script is run to its end.
                cursor.executescript(f"PRAGMA incremental_vacuum({step})")
            _empty_log(connection)

    def _renew_reserve(self, connection: sa.Connection) -> None:
        """Take the reserve back, or as much as there is, before whatever filled the disk can."""
        if self._reserve.exists() and self._reserve.stat().st_size >= self._reserve_bytes:
            return
        connection.exec_driver_sql("BEGIN IMMEDIATE")  # or it might be taken from under another write
        try:
            self._reserve.write_bytes(os.urandom(self._reserve_bytes))  # a file system may compress zeros away
        finally:
            connection.rollback()

    def _log_is_in_the_way(self) -> bool:
        log = self._database.with_name(f"{self._database.name}-wal")
        return log.stat().st_size > self._reserve_bytes // 4 or self._free_bytes() < 2 * self._reserve_bytes

    def _is_short(self) -> bool:
        """Whether the disk could not hold the whole database a second time."""
        return self._free_bytes() < self._database.stat().st_size + 2 * self._reserve_bytes

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._database.parent).free


def _empty_log(connection: sa.Connection) -> None:
    """Move the log into the file, if there is room and no reader is in the way for long."""
    patience = _pragma(connection, "busy_timeout")
    connection.exec_driver_sql(f"PRAGMA busy_timeout={CHECKPOINT_MILLISECONDS}")
    with suppress(sa.exc.OperationalError):
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()
    connection.exec_driver_sql(f"PRAGMA busy_timeout={patience}")


def _pragma(connection: sa.Connection, name: str) -> int:
    return connection.exec_driver_sql(f"PRAGMA {name}").scalar_one()
