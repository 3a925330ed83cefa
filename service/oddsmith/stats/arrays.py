"""The arrays that the core passes around: their names, and the ways that all of it looks over rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

Z_95 = 1.959963984540054
"""Standard deviations on each side of a normal 95% interval."""


def take_optional(values: NDArray[Any] | None, rows: Indices | Flags | slice) -> NDArray[Any] | None:
    """These rows of a column that may not be there, such as the weights."""
    return None if values is None else values[rows]


def spread(rows: int, count: int) -> Indices:
    """About `count` rows from all over a table, in order, at no fixed stride that its layout could share."""
    if count >= rows:
        return np.arange(rows)
    steps = np.arange(count)
    jitter = steps * 0.6180339887498949 % 1
    chosen = ((steps + jitter) * (rows / count)).astype(np.intp)
    return chosen[np.diff(chosen, prepend=-1) > 0]


def class_totals(labels: Integers, weights: Floats | None, classes: int) -> Floats:
    """The weight of each class. A label of -1 counts for none."""
    if weights is None and classes <= 4:  # bincount stalls on so few bins
        return np.array([np.count_nonzero(labels == label) for label in range(classes)], np.float64)
    return np.bincount(labels + 1, weights, classes + 1)[1:].astype(np.float64)
