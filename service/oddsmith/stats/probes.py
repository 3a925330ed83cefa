"""A first look at a few cases, where a row may stand for many."""

from functools import cache

import numpy as np

from oddsmith.stats.arrays import Floats, Indices, spread

RESOLUTION = 2**40


def spread_by_cases(rows: int, frequencies: Floats | None, count: int) -> Indices:
    """Exactly `count` rows from all over a table, each as often as its share of the cases calls for."""
    if frequencies is None:
        return (_places(count) * rows).astype(np.intp)
    running = frequencies.cumsum()
    return running.searchsorted(_places(count) * running[-1])


@cache
def _places(count: int) -> Floats:
    return spread(RESOLUTION, count) / RESOLUTION
