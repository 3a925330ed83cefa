"""Natural cubic splines: cubic between their knots, and straight beyond the outer two."""

import numpy as np

from oddsmith.stats.arrays import Floats


def quantile_knots(values: Floats, weights: Floats | None, terms: int) -> Floats:
    """The knots of R's `ns(x, df=terms)` on the repeated rows, less any that tie. None for a constant."""
    seen = ~np.isnan(values)
    order = np.argsort(values[seen])
    ordered = values[seen][order]
    counts = np.ones(len(ordered)) if weights is None else weights[seen][order]
    ends = np.cumsum(counts / min(1.0, counts.min()))
    position = np.linspace(0, ends[-1] - 1, terms + 1)
    below, above = (ordered[np.searchsorted(ends[:-1], np.floor(position) + step, "right")] for step in (0, 1))
    knots = np.unique(np.concatenate([ordered[[0, -1]], (below + (above - below) * (position % 1))[1:-1]]))
    return knots if len(knots) > 1 else knots[:0]


def natural_spline(values: Floats, knots: Floats) -> Floats:
    """Rows by terms in the truncated power basis, on a scale where the outer knots are 0 and 1."""
    span = knots[-1] - knots[0]
    position, inner = ((values - knots[0]) / span)[:, None], (knots[:-1] - knots[0]) / span
    inside = np.minimum(position, 1)
    reach = np.maximum(inside - inner, 0)
    # Past the last knot the cubes cancel, so the straight line is written out instead of left to rounding.
    cubics = reach * reach * reach / (1 - inner) + 3 * (1 - inner) * (position - inside)
    return np.hstack([position, cubics[:, :-1] - cubics[:, -1:]])


def natural_spline_slopes(values: Floats, knots: Floats) -> Floats:
    """The derivatives of `natural_spline`."""
    span = knots[-1] - knots[0]
    position, inner = ((values - knots[0]) / span)[:, None], (knots[:-1] - knots[0]) / span
    squares = 3 * np.maximum(np.minimum(position, 1) - inner, 0) ** 2 / (1 - inner)
    return np.hstack([np.ones_like(position), squares[:, :-1] - squares[:, -1:]]) / span
