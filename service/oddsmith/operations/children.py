"""Child processes that compute tasks, so that a fit can be stopped, and cannot stall or crash its server."""

import logging
import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from threading import Lock
from typing import Self

import msgspec

from oddsmith.errors import InvalidInput, OddsmithError, error_for
from oddsmith.operations.child import Crashed, Done, Message, Refused, out_of_memory
from oddsmith.operations.tasks import Outcome, Task
from oddsmith.progress import Progress, unwatched

WATCH_SECONDS = 0.1

log = logging.getLogger(__name__)


class ChildPool:
    """Children are kept between tasks, since starting one costs a second of imports. Callers bound their number."""

    def __init__(self) -> None:
        self._idle: list[_Child] = []
        self._lock = Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.trim(keep=0)

    def trim(self, keep: int = 1) -> None:
        """Give back the memory of the idle children that a busy spell left."""
        with self._lock:
            while len(self._idle) > keep:
                self._idle.pop().kill()

    def warm(self) -> None:
        """Have a child ready for the next task."""
        self._give_back(self._take())

    def compute(self, task: Task, seconds: float, watch: Progress = unwatched) -> Outcome:
        """Compute the task in a child. `watch` is called ten times a second, and stops the work by raising."""
        child = self._take()
        try:
            last = child.ask(task, seconds, watch)
        except BaseException:
            child.kill()
            raise
        self._give_back(child)
        if isinstance(last, Refused):
            raise error_for(last.status, last.code, last.detail, last.places)
        if isinstance(last, Crashed):
            log.error("A task failed", extra={"fields": {"task": task.kind, **last.failure}})
            raise internal_error()
        return last.outcome

    def _take(self) -> "_Child":
        with self._lock:
            while self._idle:
                child = self._idle.pop()
                if child.is_alive():
                    return child
                child.kill()
        return _Child()

    def _give_back(self, child: "_Child") -> None:
        with self._lock:
            self._idle.append(child)


def internal_error() -> OddsmithError:
    return OddsmithError(
        "internal_error", "Oddsmith failed through a fault of its own. The server's log has the place."
    )


class _Child:
    def __init__(self) -> None:
        # -P keeps the working directory off the import path. Libraries' own output may quote cells, so it is dropped.
        command = [sys.executable, "-P", "-m", "oddsmith.operations.child"]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        with suppress(BrokenPipeError), self._process:  # closes the pipes and reaps it
            self._process.kill()

    def ask(self, task: Task, seconds: float, watch: Progress) -> Done | Refused | Crashed:
        deadline, share = time.monotonic() + seconds, 0.0
        for message in self._exchange(task):
            if isinstance(message, Done | Refused | Crashed):
                return message
            share = message.share if message else share
            watch(share)
            if time.monotonic() > deadline:
                raise InvalidInput(
                    "time_limit",
                    f"The work was stopped at the limit of {seconds:g} seconds. Ask for less, or send a request with "
                    "`Prefer: respond-async`, which makes it a job with a limit of its own.",
                )
        raise self._cause_of_death()

    def _exchange(self, task: Task) -> Iterator[Message | None]:
        """Send the task, then give each message, and None for each short silence, until the child ends."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None
        assert replies is not None
        with suppress(BrokenPipeError):
            requests.write(msgspec.json.encode(task) + b"\n")
            requests.flush()
        unread = bytearray()
        with selectors.DefaultSelector() as selector:
            selector.register(replies, selectors.EVENT_READ)
            while True:
                if not selector.select(WATCH_SECONDS):
                    yield None
                    continue
                received = os.read(replies.fileno(), 1024**2)
                if not received:
                    return
                unread += received
                if b"\n" in received:
                    *lines, unread = unread.split(b"\n")
                    yield from (msgspec.json.decode(line, type=Message) for line in lines)

    def _cause_of_death(self) -> OddsmithError:
        # The kernel ends a process that takes too much memory with SIGKILL, and Polars aborts when it is refused any.
        status = self._process.wait()
        log.error("A child process died", extra={"fields": {"exit_status": status}})
        return out_of_memory() if -status in (signal.SIGKILL, signal.SIGABRT) else internal_error()
