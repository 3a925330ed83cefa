"""The program that a child process runs: a line of JSON in for each task, and lines of JSON out."""

import gc
import os
import signal
import sys
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any, BinaryIO

import msgspec

from oddsmith.errors import Place
from oddsmith.logs import describe_failure
from oddsmith.operations.failures import known_error
from oddsmith.operations.tasks import Outcome, Task, compute

NICENESS = 10
PROGRESS_SECONDS = 0.1


class Progressed(msgspec.Struct, tag=True):
    share: float


class Done(msgspec.Struct, tag=True):
    outcome: Outcome


class Refused(msgspec.Struct, tag=True):
    status: int
    code: str
    detail: str
    places: list[Place]


class Crashed(msgspec.Struct, tag=True):
    failure: dict[str, Any]


Message = Progressed | Done | Refused | Crashed


class _Outbox:
    def __init__(self, pipe: BinaryIO) -> None:
        self._pipe = pipe
        self._lock = Lock()
        self._next_progress = 0.0

    def send(self, message: Message) -> None:
        with self._lock:
            self._pipe.write(msgspec.json.encode(message) + b"\n")
            self._pipe.flush()

    def progress(self, share: float) -> None:
        if time.monotonic() >= self._next_progress:
            self._next_progress = time.monotonic() + PROGRESS_SECONDS
            self.send(Progressed(float(share)))


def _answer(task: Task, outbox: _Outbox) -> Message:
    try:
        return Done(compute(task, outbox.progress))
    except BaseException as error:  # a panic in Polars is not an Exception
        if refusal := known_error(error):
            return Refused(refusal.status, refusal.code, refusal.detail, refusal.places)
        return Crashed(describe_failure(error))


def _listen(tasks: SimpleQueue[bytes]) -> None:
    """Queue each line, and end the process, even in mid-task, once the parent is gone."""
    for line in sys.stdin.buffer:
        tasks.put(line)
    os._exit(0)


def _give_way() -> None:
    """Let the server have the processor first, and be the one to go when memory runs out."""
    os.nice(NICENESS)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    # A signal to the whole process group is for the server, which finishes its requests first.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)


def main() -> None:
    _give_way()
    import_module("oddsmith.operations.computations")  # now, and not while the first request waits
    gc.freeze()
    gc.enable()
    outbox = _Outbox(os.fdopen(os.dup(sys.stdout.fileno()), "wb"))
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that a library's print cannot garble a message
    tasks: SimpleQueue[bytes] = SimpleQueue()
    Thread(target=_listen, args=(tasks,), daemon=True).start()
    while True:
        outbox.send(_answer(msgspec.json.decode(tasks.get(), type=Task), outbox))
