"""Chores that repeat in the background."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

from oddsmith.errors import OddsmithError

log = logging.getLogger(__name__)


@contextmanager
def every(seconds: float, chore: Callable[[], None]) -> Iterator[None]:
    """Run `chore` in a thread, at once and then repeatedly, until the block ends. No failure stops it."""
    stop = Event()
    thread = Thread(target=_repeat, args=(seconds, chore, stop), name=chore.__name__, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(timeout=5)


def _repeat(seconds: float, chore: Callable[[], None], stop: Event) -> None:
    failing = False
    details = {"fields": {"chore": chore.__name__}}
    while not stop.is_set():
        try:
            chore()
        except Exception as error:
            if not failing:
                known = isinstance(error, OddsmithError)
                log.warning(str(error) if known else "A chore failed", exc_info=not known, extra=details)
            failing = True
        else:
            if failing:
                log.info("A chore works again", extra=details)
            failing = False
        stop.wait(seconds)
