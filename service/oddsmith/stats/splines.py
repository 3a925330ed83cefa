"""Natural cubic splines: cubic between their knots, and straight beyond the outer two."""

import numpy as np

from oddsmith.stats.arrays import Floats, Indices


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


class NaturalSpline:
    """A term for each knot but the first: the spline that is 1 at that knot and 0 at the others.

    So a term's coefficient is the curve's height at its knot, above that at the first.
    """

    def __init__(self, knots: Floats) -> None:
        self.knots = knots
        self.heights = np.eye(len(knots))[:, 1:]
        widths = np.diff(knots) / (knots[-1] - knots[0])
        joints = np.diag((widths[:-1] + widths[1:]) * 2)
        joints += (np.eye(len(joints), k=1) * widths[:-1]) + (np.eye(len(joints), k=-1) * widths[1:])
        bends = np.zeros_like(self.heights)
        bends[1:-1] = np.linalg.solve(joints, np.diff(np.diff(self.heights, axis=0) / widths[:, None], axis=0))
        # Pieces by terms: a sixth of the second derivative at each end, in units of the piece's width.
        self.left_bends, self.right_bends = bends[:-1] * widths[:, None] ** 2, bends[1:] * widths[:, None] ** 2

    def __call__(self, values: Floats) -> Floats:
        """Rows by terms."""
        piece, left, right = self._locate(values)
        near_left, near_right = left.clip(0, 1), right.clip(0, 1)
        at_left = self.heights[piece] - near_right * (1 + near_left) * self.left_bends[piece]
        at_right = self.heights[piece + 1] - near_left * (1 + near_right) * self.right_bends[piece]
        return left * at_left + right * at_right

    def slopes(self, values: Floats) -> Floats:
        piece, left, right = self._locate(values)
        rise = self.heights[piece + 1] - self.heights[piece]
        rise += (1 - 3 * left.clip(0, 1) ** 2) * self.left_bends[piece]
        rise -= (1 - 3 * right.clip(0, 1) ** 2) * self.right_bends[piece]
        return rise / np.diff(self.knots)[piece, None]

    def _locate(self, values: Floats) -> tuple[Indices, Floats, Floats]:
        """Each value's piece, and the weights of that piece's two knots. The outer pieces run on."""
        piece = np.searchsorted(self.knots[1:-1], values)
        start, stop = self.knots[piece], self.knots[piece + 1]
        return piece, ((stop - values) / (stop - start))[:, None], ((values - start) / (stop - start))[:, None]
