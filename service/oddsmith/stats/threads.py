"""Threads that split the rows, while BLAS keeps to one thread in each."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from threading import Lock
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 16


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, MAX_THREADS)


class _BlasLimit:
    """BLAS's thread count belongs to the process, so the last of several concurrent fits restores it."""

    def __init__(self) -> None:
        self._controller = ThreadpoolController()
        self._lock = Lock()
        self._holders = 0
        self._limiter: Any = None

    def acquire(self) -> None:
        with self._lock:
            if not self._holders:
                self._limiter = self._controller.limit(limits=1, user_api="blas")
            self._holders += 1

    def release(self) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._limiter.restore_original_limits()


_blas_limit = cache(_BlasLimit)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    limit = _blas_limit()
    limit.acquire()
    try:
        yield
    finally:
        limit.release()


def in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work` on each item, side by side, under the caller's `np.errstate`. One item costs no thread."""
    if len(items) < 2:
        return [work(item) for item in items]
    with single_threaded_blas(), ThreadPoolExecutor(thread_count()) as pool:
        futures = [pool.submit(copy_context().run, work, item) for item in items]
        return [future.result() for future in futures]
