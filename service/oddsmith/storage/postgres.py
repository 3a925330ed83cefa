"""Postgres, directly or through a pooler such as PgBouncer. Nothing is kept in a session: no setting, lock or plan."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock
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
        self.engine = self._create_engine(url, pool_size=4, max_overflow=6)
        self._urgent_engine = self._create_engine(url, pool_size=2, max_overflow=4)

    @contextmanager
    def read(self, *, urgent: bool) -> Iterator[sa.Connection]:
        idle = IDLE_PATIENCE * self._timeout
        with self._begin("REPEATABLE READ", self._timeout, idle, urgent=urgent) as connection:
            yield connection

    @contextmanager
    def write(self, *, urgent: bool) -> Iterator[sa.Connection]:
        seconds = self._timeout if urgent else WRITE_PATIENCE * self._timeout
        with self._begin("READ COMMITTED", seconds, IDLE_PATIENCE * self._timeout, urgent=urgent) as connection:
            yield connection

    @contextmanager
    def migration(self) -> Iterator[sa.Connection]:
        with self._begin("READ COMMITTED", MIGRATION_SECONDS, MIGRATION_SECONDS, urgent=False) as connection:
            yield connection

    def check_room(self, connection: sa.Connection) -> None:
        """Postgres does not tell how much room it has."""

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
    def _begin(self, isolation: str, seconds: float, idle: float, *, urgent: bool) -> Iterator[sa.Connection]:
        """A transaction whose statements may each take `seconds`, with at most `idle` seconds between them."""
        engine = self._urgent_engine if urgent else self.engine
        with ExitStack() as stack:
            with self._unless_down():
                connection = stack.enter_context(engine.connect())
                timed = cast(TimedConnection, connection.connection.dbapi_connection)
                timed.seconds = self._timeout
                # Postgres has the limit too, since it would not notice that we have left a statement that is blocked.
                connection.exec_driver_sql(
                    f"SET TRANSACTION ISOLATION LEVEL {isolation}; "
                    f"SET LOCAL statement_timeout = {math.ceil(1000 * seconds)}; "
                    f"SET LOCAL idle_in_transaction_session_timeout = {math.ceil(1000 * idle)}"
                )
            timed.seconds = seconds + PING_SECONDS
            yield connection

    @contextmanager
    def _unless_down(self) -> Iterator[None]:
        """Once Postgres has failed to answer, one caller at a time tries it again, and the rest are refused at once."""
        with ExitStack() as stack:
            if self._is_down:
                if not self._probing.acquire(blocking=False):
                    raise database_unavailable()
                stack.callback(self._probing.release)
            try:
                yield
            except sa.exc.OperationalError:
                self._is_down = True
                self._watchdog.hurry(self._timeout)
                raise
            self._is_down = False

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
        self.engine.dispose()
        self._urgent_engine.dispose()
