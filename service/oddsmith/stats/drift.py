"""Bins of a column, and the population stability index (PSI) over them."""

from itertools import pairwise

import numpy as np

from oddsmith.stats.arrays import Floats
from oddsmith.stats.averages import dot

DECILES = np.arange(1, 10) / 10
BLOCK_ROWS = 65_536
LEAST_SHARE = 1e-4
"""The share that an empty bin counts as, which keeps the index finite."""


def decile_bins(ordered: Floats, weights: Floats | None) -> tuple[list[float], list[float]]:
    """Edges midway between sorted values, near their deciles, and the weight in each bin. Ties share a bin."""
    count = len(ordered)
    if not count:
        return [], [0.0]
    reached = np.arange(1.0, count + 1) if weights is None else weights.cumsum()
    deciles = ordered[reached.searchsorted(DECILES * reached[-1])]
    cuts = set(ordered.searchsorted(deciles, "right").tolist())
    if count in cuts:
        cuts.add(int(ordered.searchsorted(ordered[-1])))
    ends = np.array([*sorted(cuts - {0, count}), count])
    below, above = ordered[ends[:-1] - 1], ordered[ends[:-1]]
    middles = below / 2 + above / 2
    totals = [0.0, *reached[ends - 1].tolist()]
    edges = np.where(middles < above, middles, below)
    return edges.tolist(), [after - before for before, after in pairwise(totals)]


def bin_sizes(values: Floats, edges: list[float], weights: Floats | None) -> Floats:
    """The weight in each bin, then that of the NaNs. Among so few edges, comparing with each beats a search."""
    above = np.zeros(len(edges) + 2)
    for start in range(0, len(values), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        cells = np.ascontiguousarray(values[block])
        marks = (~(cells <= edge) for edge in [-np.inf, *edges, np.inf])  # NaN is above them all
        above += [float(np.count_nonzero(each)) if weights is None else dot(weights[block], each) for each in marks]
    return np.maximum(-np.diff(above, append=0), 0)


def stability_index(expected: Floats, actual: Floats) -> float:
    """Σ (a - e) ln(a / e) over the bins' shares."""
    expected, actual = (np.maximum(shares / shares.sum(), LEAST_SHARE) for shares in (expected, actual))
    return float((actual - expected) @ np.log(actual / expected))
