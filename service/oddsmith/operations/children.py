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
import psutil

from oddsmith import machine
from oddsmith.errors import InvalidInput, OddsmithError, error_for
from oddsmith.operations.child import Crashed, Done, Message, Refused
from oddsmith.operations.failures import internal_error, out_of_memory
from oddsmith.operations.tasks import Outcome, Task
from oddsmith.progress import Progress, unwatched

PROGRAM = "import gc; gc.disable(); from oddsmith.operations.child import main; main()"
"""What the imports make lives for good, so collecting among it only slows the start."""
WATCH_SECONDS = 0.02
MEMORY_SHARE = 0.75
"""Of the machine or container, which all of a pool's children may take together."""
MAX_IDLE_BYTES = 1024**3
"""A child that still holds more than this after its task, or half of its limit, is not kept."""

log = logging.getLogger(__name__)


class ChildPool:
    """Children are kept between tasks, since starting one costs a second of imports. Callers bound their number."""

    def __init__(self, memory_bytes: int | None = None) -> None:
        """`memory_bytes` is the most that one child may take."""
        share = int(MEMORY_SHARE * machine.memory_bytes())
        self._most_each = memory_bytes or share
        self._most_together = max(self._most_each, share)
        self._idle: list[_Child] = []
        self._busy: set[_Child] = set()
        self._is_open = True
        self._lock = Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_open = False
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
        """Compute the task in a child. `watch` is called many times a second, and stops the work by raising."""
        child = self._take()

        def watch_memory_too(share: float) -> None:
            self._check_memory(child)
            watch(share)

        try:
            last = child.ask(task, seconds, watch_memory_too)
        except BaseException:
            self._replace(child)
            raise
        if child.measure_memory() > min(MAX_IDLE_BYTES, self._most_each // 2):
            self._replace(child)
        else:
            self._give_back(child)
        if isinstance(last, Refused):
            raise error_for(last.status, last.code, last.detail, last.places)
        if isinstance(last, Crashed):
            log.error("A task failed", extra={"fields": {"task": task.function, **last.failure}})
            raise internal_error()
        return last.outcome

    def _check_memory(self, child: "_Child") -> None:
        """Stop the work before the system has to, since that may end the whole container."""
        if child.measure_memory() > self._most_each:
            cause = f"The work needed more than {self._most_each:,} bytes of memory (ODDSMITH_MEMORY_BYTES)."
            raise out_of_memory(cause)
        with self._lock:
            sizes = [each.memory for each in (*self._busy, *self._idle)]
            is_largest = child.memory >= max(each.memory for each in self._busy)
            has_idle = bool(self._idle)
        if sum(sizes) <= self._most_together:
            return
        if has_idle:
            self.trim(keep=0)
        elif is_largest:
            raise out_of_memory("This work and other work under way needed more memory together than there is.")

    def _take(self) -> "_Child":
        with self._lock:
            while self._idle and not self._idle[-1].is_alive():
                self._idle.pop().kill()
            child = self._idle.pop() if self._idle else _Child()
            self._busy.add(child)
            return child

    def _give_back(self, child: "_Child") -> None:
        with self._lock:
            self._busy.remove(child)
            self._idle.append(child)

    def _replace(self, child: "_Child") -> None:
        child.kill()
        with self._lock:
            self._busy.remove(child)
            if not self._idle and self._is_open:
                self._idle.append(_Child())


class _Child:
    def __init__(self) -> None:
        # -P keeps the working directory off the import path. Libraries' own output may quote cells, so it is dropped.
        command = [sys.executable, "-P", "-c", PROGRAM]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self._usage = psutil.Process(self._process.pid)
        self.memory = 0
        """As last measured."""

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def measure_memory(self) -> int:
        """The bytes that the child holds, without the files that it has mapped, which the system can take back."""
        with suppress(psutil.Error):
            usage = self._usage.memory_info()
            self.memory = usage.rss - getattr(usage, "shared", 0)
        return self.memory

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
        unsent = memoryview(msgspec.json.encode(task) + b"\n")
        unread = bytearray()
        # The task is written as the pipe takes it, or a child that hangs would hold us past any deadline.
        os.set_blocking(requests.fileno(), False)
        with selectors.DefaultSelector() as selector:
            selector.register(replies, selectors.EVENT_READ)
            selector.register(requests, selectors.EVENT_WRITE)
            while True:
                ready = [key.fileobj for key, _ in selector.select(WATCH_SECONDS)]
                if not ready:
                    yield None
                if replies in ready:
                    received = os.read(replies.fileno(), 1024**2)
                    if not received:
                        return
                    unread += received
                    if b"\n" in received:
                        *lines, unread = unread.split(b"\n")
                        yield from (msgspec.json.decode(line, type=Message) for line in lines)
                elif requests in ready:
                    try:
                        unsent = unsent[os.write(requests.fileno(), unsent) :]
                    except BrokenPipeError:
                        return
                    if not unsent:
                        selector.unregister(requests)

    def _cause_of_death(self) -> OddsmithError:
        # The kernel ends a process that takes too much memory with SIGKILL, and Polars aborts when it is refused any.
        status = self._process.wait()
        log.error("A child process died", extra={"fields": {"exit_status": status}})
        if -status in (signal.SIGKILL, signal.SIGABRT):
            return out_of_memory("The process doing the work was killed, most likely for lack of memory.")
        return internal_error()
