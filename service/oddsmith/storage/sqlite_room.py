"""Keeping a SQLite database usable on a full disk.

Every write goes to the log first, so even a deletion needs free space. Three things provide it:
- New content is refused before it takes the last of the disk.
- If something else does take it, a reserve file is lent to each other write.
- When space is short, what was deleted goes back to the disk.
"""

import logging
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from oddsmith.storage.failures import database_full

RESERVE_BYTES = 8 * 1024**2
"""Enough for the log of deleting a dataset of 2 GiB."""
INCREMENTAL = 2
"""The mode of `PRAGMA auto_vacuum` in which the file can shrink step by step."""
CHECKPOINT_MILLISECONDS = 1000
FAILURES = (sa.exc.DBAPIError, sqlite3.Error, OSError)

log = logging.getLogger(__name__)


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
            with suppress(*FAILURES):  # the caller must hear the write's own outcome
                connection.rollback()
                if not can_zero or self._is_short():
                    self._shrink(connection)
                    if self._log_is_in_the_way():
                        _empty_log(connection)
            self.renew_reserve(connection)

    def check(self, connection: sa.Connection) -> None:
        """Refuse the open transaction unless it can be moved from the log to the file, with room to spare."""
        growth = _pragma(connection, "page_count") * _pragma(connection, "page_size") - self._database.stat().st_size
        # Pages that the transaction still holds in memory are yet to reach the log.
        unlogged = min(max(growth, 0), 1024 * abs(_pragma(connection, "cache_size")))
        if self._free_bytes() < max(growth, 0) + unlogged + self._reserve_bytes:
            raise database_full()

    def lend_reserve_if_full(self) -> bool:
        """Whether it was lent, in which case `renew_reserve` must follow."""
        if self._free_bytes() < self._reserve_bytes:
            with suppress(OSError):
                self._reserve.unlink()
                return True
        return False

    def renew_reserve(self, connection: sa.Connection) -> None:
        """Take the reserve back, or as much of it as there is room for, before whatever filled the disk can."""
        with suppress(*FAILURES):
            missing = self._reserve_bytes - (self._reserve.stat().st_size if self._reserve.exists() else 0)
            if missing <= 0:
                return
            connection.exec_driver_sql("BEGIN IMMEDIATE")  # or it might be taken from under another write
            try:
                with self._reserve.open("ab") as file:
                    # Random, since a file system may compress zeros away.
                    file.write(os.urandom(max(0, self._reserve_bytes - file.tell())))
            finally:
                connection.rollback()

    def allow_shrinking(self, connection: sa.Connection) -> None:
        """Rebuild the file in the form that can shrink, which needs room for a copy of its content."""
        if _pragma(connection, "auto_vacuum") == INCREMENTAL:
            return
        try:
            connection.exec_driver_sql(f"PRAGMA auto_vacuum={INCREMENTAL}")
            connection.exec_driver_sql("VACUUM")
        except sa.exc.OperationalError:
            log.warning("There is no room to rebuild the SQLite file, so it cannot shrink until most of it is deleted")
        _empty_log(connection)

    def _shrink(self, connection: sa.Connection) -> None:
        """Cut the unused pages off the file, in steps that each fit the reserve."""
        unused = _pragma(connection, "freelist_count")
        if not unused:
            return
        page_bytes = _pragma(connection, "page_size")
        self.lend_reserve_if_full()
        if _pragma(connection, "auto_vacuum") != INCREMENTAL:
            used = _pragma(connection, "page_count") - unused
            if used < unused and _empty_log(connection) and used * page_bytes < self._free_bytes():
                self.allow_shrinking(connection)
            return
        step = max(1, self._reserve_bytes // page_bytes // 8)
        # Behind a long reader, such as a backup, the log would only grow. A later write goes on from here.
        while _empty_log(connection) and _pragma(connection, "freelist_count"):
            with closing(connection.connection.cursor()) as cursor:
                # Each step of this statement frees one page, and only a script is run to its end.
                cursor.executescript(f"PRAGMA incremental_vacuum({step})")

    def _log_is_in_the_way(self) -> bool:
        log_bytes = self._database.with_name(f"{self._database.name}-wal").stat().st_size
        return log_bytes > self._reserve_bytes // 4 or self._free_bytes() < 2 * self._reserve_bytes

    def _is_short(self) -> bool:
        """Whether the disk could not hold the whole database a second time."""
        return self._free_bytes() < self._database.stat().st_size + 2 * self._reserve_bytes

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._database.parent).free


def _empty_log(connection: sa.Connection) -> bool:
    """Move the log into the file, if there is room. False if a reader stays in the way."""
    patience = _pragma(connection, "busy_timeout")
    connection.exec_driver_sql(f"PRAGMA busy_timeout={CHECKPOINT_MILLISECONDS}")
    is_blocked = 0
    with suppress(sa.exc.OperationalError):
        is_blocked = _pragma(connection, "wal_checkpoint(TRUNCATE)")
    connection.exec_driver_sql(f"PRAGMA busy_timeout={patience}")
    return not is_blocked


def _pragma(connection: sa.Connection, name: str) -> int:
    return connection.exec_driver_sql(f"PRAGMA {name}").scalar_one()
