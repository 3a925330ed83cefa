"""Names for the arrays that the core passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

Z_95 = 1.959963984540054
"""Standard deviations on each side of a normal 95% interval."""


def spread(rows: int, count: int) -> Indices:
    """About `count` rows from all over a table, in order, at no fixed stride that its layout could share."""
    if count >= rows:
        return np.arange(rows)
    steps = np.arange(count)
    jitter = steps * 0.6180339887498949 % 1
    chosen = ((steps + jitter) * (rows / count)).astype(np.intp)
    return chosen[np.diff(chosen, prepend=-1) > 0]
