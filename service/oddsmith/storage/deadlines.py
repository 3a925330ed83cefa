"""Postgres connections on which every wait has a deadline.

A server's own timeouts are no help when it is the server, a proxy or the network that hangs, and TCP's are none while
some machine still acknowledges packets. So a thread shuts down the socket of a wait that is overdue.
"""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Lock, Thread
from typing import Any, Self

import psycopg

WATCH_SECONDS = 0.1


class Watchdog:
    def __init__(self) -> None:
        self._deadlines: dict[socket.socket, float] = {}
        self._lock = Lock()
        self._closed = Event()
        Thread(target=self._watch, name="database deadlines", daemon=True).start()

    @contextmanager
    def limit(self, descriptor: int, seconds: float) -> Iterator[None]:
        """Make a wait on this socket fail if the block takes longer than `seconds`."""
        # A copy, since the driver may close its descriptor at any moment, and the number may then be another's.
        with socket.socket(fileno=os.dup(descriptor)) as line:
            with self._lock:
                self._deadlines[line] = time.monotonic() + seconds
            try:
                if self._closed.is_set():
                    self.close()
                yield
            finally:
                with self._lock:
                    del self._deadlines[line]

    def hurry(self, seconds: float) -> None:
        """Give the waits under way no more than `seconds` from now."""
        latest = time.monotonic() + seconds
        with self._lock:
            self._deadlines = {line: min(deadline, latest) for line, deadline in self._deadlines.items()}

    def close(self) -> None:
        """End the waits under way, and any that follow, or their threads would keep the process alive."""
        self._closed.set()
        self.hurry(0)
        self._cut_overdue()

    def _watch(self) -> None:
        while not self._closed.wait(WATCH_SECONDS):
            self._cut_overdue()

    def _cut_overdue(self) -> None:
        with self._lock:
            for line, deadline in self._deadlines.items():
                if time.monotonic() >= deadline:
                    with suppress(OSError):
                        line.shutdown(socket.SHUT_RDWR)


class TimedConnection(psycopg.Connection[Any]):
    """Each statement, commit and rollback may take `seconds`. Past that, the connection is lost."""

    watchdog: Watchdog
    seconds: float

    @classmethod
    def open(cls, watchdog: Watchdog, seconds: float, *arguments: Any, **parameters: Any) -> Self:
        connection = cls.connect(*arguments, **parameters)
        connection.cursor_factory = _TimedCursor
        connection.watchdog = watchdog
        connection.seconds = seconds
        return connection

    @contextmanager
    def waiting(self) -> Iterator[None]:
        with self.watchdog.limit(self.fileno(), self.seconds):
            yield

    def commit(self) -> None:
        with self.waiting():
            super().commit()

    def rollback(self) -> None:
        with self.waiting():
            super().rollback()


class _TimedCursor(psycopg.Cursor[Any]):
    connection: TimedConnection

    def execute(self, *arguments: Any, **options: Any) -> Self:
        with self.connection.waiting():
            return super().execute(*arguments, **options)

    def executemany(self, *arguments: Any, **options: Any) -> None:
        with self.connection.waiting():
            super().executemany(*arguments, **options)
