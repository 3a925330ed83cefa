"""Bounds on how much heavy work one process takes on."""

from asyncio import Semaphore
from collections.abc import Iterator
from contextlib import contextmanager

from oddsmith.errors import Busy


class Turns:
    def __init__(self, max_running: int, max_waiting: int) -> None:
        self._free_places = max_running + max_waiting
        self._large, self._small = Semaphore(max_running), Semaphore(max_running)
        self.intake = Semaphore(max_running)
        """For splitting or storing a body, which is brief, and comes before a job can be acknowledged."""

    @contextmanager
    def place(self) -> Iterator[None]:
        """A place in the queue, taken before the body is read so that a refusal is quick."""
        if not self._free_places:
            detail = "The server has all the work that it can take. Try again after the time in Retry-After."
            raise Busy("server_busy", detail)
        self._free_places -= 1
        try:
            yield
        finally:
            self._free_places += 1

    def turn(self, *, small: bool) -> Semaphore:
        """Small tables have a queue of their own, so that they do not wait behind long fits."""
        return self._small if small else self._large
