"""Bins of a column, and the population stability index (PSI) over them."""

import numpy as np

from oddsmith.stats.arrays import Floats

DECILES = np.arange(1, 10) / 10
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
    return edges.tolist(), [after - before for before, after in zip(totals, totals[1:], strict=False)]


def stability_index(expected: Floats, actual: Floats) -> float:
    """Σ (a - e) ln(a / e) over the bins' shares."""
    expected, actual = (np.maximum(shares / shares.sum(), LEAST_SHARE) for shares in (expected, actual))
    return float((actual - expected) @ np.log(actual / expected))
