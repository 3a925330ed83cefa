"""Threads that split the rows, while BLAS keeps to one thread in each."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from threading import Lock
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 16
MIN_SHARED_CELLS = 200_000


def thread_count() -> int:
    """As many as Polars has, since it follows the process's affinity and a container's CPU quota."""
    return min(pl.thread_pool_size(), MAX_THREADS)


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


def in_shares(work: Callable[[Item], Result], items: Sequence[Item], cells_each: int) -> list[Result]:
    """As `in_threads`, for many small items: each thread gets one run of them, and little work gets no thread."""
    shares = thread_count() if len(items) * cells_each >= MIN_SHARED_CELLS else 1
    runs = [items[len(items) * share // shares : len(items) * (share + 1) // shares] for share in range(shares)]
    return [result for results in in_threads(lambda run: list(map(work, run)), runs) for result in results]


def take_rows(columns: Sequence[NDArray[Any]], rows: NDArray[np.intp]) -> list[NDArray[Any]]:
    """Scattered rows wait on memory, so threads help."""
    return in_shares(lambda column: column.take(rows), columns, len(rows) if len(rows) > 2000 else 0)
