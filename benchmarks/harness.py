"""Races between Oddsmith and its peers: the same data, in one run, with the answers compared.

A module in `benchmarks/cases` lists its races in `CASES`, each a function that returns an `Outcome`.
"""

import gc
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

RUNS_WITHIN_SECONDS = {1.0: 200, 2.5: 4, 5.5: 3, 8.0: 2}


@dataclass(frozen=True)
class Outcome:
    work: str
    ours: float
    """Seconds for one piece of work. A rate is given as its reciprocal, with `rate` set."""
    peer: str = ""
    theirs: float | None = None
    target: float | None = None
    """The ratio of their time to ours that is aimed for."""
    gap: float | None = None
    """The largest difference between the two answers."""
    rate: bool = False
    note: str = ""


def _runs_wanted(spent: float) -> int:
    return next((runs for seconds, runs in RUNS_WITHIN_SECONDS.items() if spent < seconds), 1)


def best_time(work: Callable[[], Any]) -> tuple[float, Any]:
    """The least of several timings, and the answer. Very slow work is run once."""
    timings: list[float] = []
    while len(timings) < _runs_wanted(sum(timings)):
        if not timings or timings[-1] > 0.05:
            gc.collect()
            time.sleep(0.1)  # lets the last contender's spinning BLAS threads go to sleep
        start = time.perf_counter()
        answer = work()
        timings.append(time.perf_counter() - start)
    return min(timings), answer


@dataclass(frozen=True)
class Contender:
    run: Callable[[], Any]
    """The timed work."""
    answer: Callable[[Any], Any] = lambda result: result
    """From its result to the numbers that are compared; not timed."""


def race(
    work: str,
    ours: Contender,
    peers: Mapping[str, Contender],
    target: float = 1,
    tolerance: float = 1e-6,
    note: str = "",
) -> Outcome:
    """Oddsmith against the fastest of the peers whose answers are within `tolerance` of its own."""
    our_time, result = best_time(ours.run)
    our_answer = np.asarray(ours.answer(result), float)
    finishers = []
    for name, peer in peers.items():
        seconds, result = best_time(peer.run)
        gap = float(np.abs(np.asarray(peer.answer(result), float) - our_answer).max())
        print(f"    {name}: {seconds:.4g} s, answers {gap:.1e} apart", flush=True)
        if gap <= tolerance:
            finishers.append((seconds, name, gap))
    if not finishers:
        raise AssertionError(f"{work}: no peer's answer is within {tolerance:g} of Oddsmith's")
    seconds, name, gap = min(finishers)
    return Outcome(work, our_time, name, seconds, target, gap, note=note)
