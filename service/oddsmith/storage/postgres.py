"""Postgres, directly or through a pooler such as PgBouncer. Nothing is kept in a session: no setting, lock or plan."""

import math
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from threading import Lock, Thread
from typing import Any, cast

import sqlalchemy as sa
from psycopg import errors

from oddsmith.errors import OddsmithError
from oddsmith.storage.deadlines import TimedConnection, Watchdog
from oddsmith.storage.failures import database_error, database_full, database_unavailable

PING_SECONDS = 1.0
"""A pooled connection that takes longer to show that it lives is replaced."""
WRITE_PATIENCE = 20
"""A write may wait for another's lock, or delete gigabytes, so it gets this many times the timeout of a read."""
IDLE_PATIENCE = 4
"""Postgres ends a transaction after this many timeouts of silence, or a paused process would keep its locks."""
MIGRATION_SECONDS = 3600

LOST = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError)
PASSING = (errors.IdleInTransactionSessionTimeout, errors.UndefinedTable)
"""A table is undefined while a backup is being restored."""


class Postgres:
    def __init__(self, url: sa.URL, timeout_seconds: float) -> None:
        self._timeout = timeout_seconds
        self._watchdog = Watchdog()
        self._is_down = False
        self._probing = Lock()
        self._engine = self._create_engine(url, pool_size=4, max_overflow=10)
        self._urgent_engine = self._create_engine(url, pool_size=2, max_overflow=2)

    def read(self, *, urgent: bool) -> AbstractContextManager[sa.Connection]:
        return self._transaction("REPEATABLE READ", self._timeout, urgent=urgent)

    def write(self, *, urgent: bool) -> AbstractContextManager[sa.Connection]:
        seconds = self._timeout if urgent else WRITE_PATIENCE * self._timeout
        return self._transaction("READ COMMITTED", seconds, urgent=urgent)

    def add(self) -> AbstractContextManager[sa.Connection]:
        return self.write(urgent=False)  # Postgres does not tell how much room it has

    def migration(self) -> AbstractContextManager[sa.Connection]:
        return self._transaction("READ COMMITTED", MIGRATION_SECONDS, idle=MIGRATION_SECONDS)

    def explain(self, error: Exception) -> OddsmithError:
        cause = getattr(error, "orig", None)
        if isinstance(cause, errors.DiskFull):
            return database_full()
        if isinstance(cause, errors.ReadOnlySqlTransaction):
            # After a failover, the pooled connections lead to a standby, and new ones may find the primary.
            self._drop_connections()
            return database_unavailable("it is read-only")
        state = getattr(cause, "sqlstate", None)
        reason = f"SQLSTATE {state}" if state else ""
        if isinstance(error, LOST) or isinstance(cause, PASSING):
            return database_unavailable(reason)
        return database_error(reason or type(error).__name__)

    def close(self) -> None:
        self._drop_connections()
        self._watchdog.close()

    @contextmanager
    def _transaction(
        self, isolation: str, seconds: float, *, idle: float | None = None, urgent: bool = False
    ) -> Iterator[sa.Connection]:
        """A transaction whose statements may each take `seconds`, with at most `idle` seconds between them."""
        if self._is_down:
            self._probe_in_background()
            raise database_unavailable()
        # Postgres has the limit too, since it would not notice that we have left a statement that is blocked.
        opening = (
            f"SET TRANSACTION ISOLATION LEVEL {isolation}; "
            f"SET LOCAL statement_timeout = {_milliseconds(seconds)}; "
            f"SET LOCAL idle_in_transaction_session_timeout = {_milliseconds(idle or IDLE_PATIENCE * self._timeout)}"
        )
        started = time.monotonic()
        with ExitStack() as stack:
            try:
                connection = stack.enter_context((self._urgent_engine if urgent else self._engine).connect())
                _allow(connection, self._timeout)
                connection.exec_driver_sql(opening)
            except sa.exc.OperationalError:
                # A quick refusal, as at a limit on connections, says nothing of the others, and keeps nobody waiting.
                if time.monotonic() - started >= self._timeout:
                    self._is_down = True
                    self._watchdog.hurry(self._timeout)
                raise
            _allow(connection, seconds + PING_SECONDS)
            yield connection
            connection.commit()

    def _probe_in_background(self) -> None:
        """Once Postgres has failed to answer, callers are refused at once until a probe finds it back."""
        if self._probing.acquire(blocking=False):
            Thread(target=self._probe, name="database probe", daemon=True).start()

    def _probe(self) -> None:
        try:
            with suppress(sa.exc.SQLAlchemyError), self._urgent_engine.connect() as connection:
                connection.exec_driver_sql("SELECT 1")
                self._is_down = False
        finally:
            self._probing.release()

    def _create_engine(self, url: sa.URL, **pool: int) -> sa.Engine:
        engine = sa.create_engine(url, pool_pre_ping=True, pool_timeout=self._timeout, hide_parameters=True, **pool)
        sa.event.listen(engine, "do_connect", self._connect)
        sa.event.listen(engine, "checkin", self._expect_quick_ping)
        return engine

    def _connect(self, _dialect: Any, _record: Any, arguments: list[Any], parameters: dict[str, Any]) -> Any:
        # A pooler gives each transaction any of its connections, where a prepared statement would be missing.
        defaults = {"connect_timeout": math.ceil(self._timeout), "prepare_threshold": None}
        return TimedConnection.open(self._watchdog, self._timeout, *arguments, **(defaults | parameters))

    def _expect_quick_ping(self, connection: TimedConnection | None, _record: Any) -> None:
        if connection is not None:
            connection.seconds = min(PING_SECONDS, self._timeout)

    def _drop_connections(self) -> None:
        self._engine.dispose()
        self._urgent_engine.dispose()


def _allow(connection: sa.Connection, seconds: float) -> None:
    cast(TimedConnection, connection.connection.dbapi_connection).seconds = seconds


def _milliseconds(seconds: float) -> int:
    return math.ceil(1000 * seconds)
