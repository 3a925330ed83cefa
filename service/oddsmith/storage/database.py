"""Transactions on SQLite or Postgres, and their failures as errors that a caller can act on."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from threading import BoundedSemaphore
from typing import Protocol

import sqlalchemy as sa

from oddsmith.errors import InvalidInput, OddsmithError
from oddsmith.storage.failures import database_unavailable
from oddsmith.storage.sqlite import Sqlite

DEFAULT_TIMEOUT_SECONDS = 3.0
MAX_WRITERS = 10
"""Writes that may wait for a lock at once. More would take all threads or connections, and hold up reads too."""

Transaction = AbstractContextManager[sa.Connection]


class Backend(Protocol):
    """All that differs between the two databases. A write is committed unless its block raises."""

    def read(self, *, urgent: bool) -> Transaction: ...

    def write(self, *, urgent: bool) -> Transaction: ...

    def add(self) -> Transaction: ...

    def migration(self) -> Transaction: ...

    def explain(self, error: Exception) -> OddsmithError:
        """Without the database's own message, which may quote a user's text."""

    def close(self) -> None: ...


class Database:
    """An `urgent` transaction is a short one that must not wait for a connection behind requests."""

    def __init__(self, url: str, timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS) -> None:
        self.url = _parse_url(url)
        self._backend = _backend_for(self.url, timeout_seconds)
        self._timeout = timeout_seconds
        self._writers = BoundedSemaphore(MAX_WRITERS)

    def read(self, *, urgent: bool = False) -> Transaction:
        """One snapshot of the database."""
        return self._explained(self._backend.read(urgent=urgent))

    def write(self, *, urgent: bool = False) -> Transaction:
        """A transaction that is on disk once the block ends."""
        transaction = self._explained(self._backend.write(urgent=urgent))
        return transaction if urgent else self._among_writers(transaction)

    def add(self) -> Transaction:
        """A `write` of new content. It is refused before it takes the room that deleting would need."""
        return self._among_writers(self._explained(self._backend.add()))

    def migration(self) -> Transaction:
        """A `write` that may change the schema, and take long."""
        return self._explained(self._backend.migration())

    def close(self) -> None:
        self._backend.close()

    @contextmanager
    def _among_writers(self, transaction: Transaction) -> Iterator[sa.Connection]:
        if not self._writers.acquire(timeout=self._timeout):
            raise database_unavailable("too many writes are waiting")
        try:
            with transaction as connection:
                yield connection
        finally:
            self._writers.release()

    @contextmanager
    def _explained(self, transaction: Transaction) -> Iterator[sa.Connection]:
        try:
            with transaction as connection:
                yield connection
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            raise self._backend.explain(error) from error


def lock(connection: sa.Connection, name: str) -> None:
    """Make writers that ask for the same `name` take turns, until the transaction ends. SQLite's always do."""
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtextextended(f"oddsmith {name}", 0))))


def _backend_for(url: sa.URL, timeout_seconds: float) -> Backend:
    if url.drivername == "sqlite":
        return Sqlite(url)
    from oddsmith.storage.postgres import Postgres  # its driver is slow to import

    return Postgres(url, timeout_seconds)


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
        return url.set(drivername="postgresql+psycopg")
    raise InvalidInput(
        "invalid_setting",
        "ODDSMITH_DATABASE_URL must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE, "
        "with any @ in the password written as %40.",
    )
