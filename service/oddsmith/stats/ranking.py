"""One sort of the scores, and every figure that depends on their order alone. An undefined figure is NaN."""

from dataclasses import dataclass
from functools import cached_property
from math import nan, sqrt

import numpy as np

from oddsmith.stats.arrays import Z_95, Flags, Floats, Indices, Integers
from oddsmith.stats.averages import dot, sums_by


@dataclass(frozen=True)
class Ranking:
    """Rows from the highest score down, in steps. The rows of one step are tied."""

    order: Indices
    starts: Indices
    """Where in `order` each step begins."""
    scores: Floats
    positives: Floats
    """The weight of each step's positive rows."""
    negatives: Floats
    tp: Floats
    """The weight of the positives in the first 0, 1, 2, ... steps, so one longer than `scores`."""
    fp: Floats

    @classmethod
    def of(cls, scores: Floats, positive: Flags, weights: Floats | None) -> "Ranking":
        """Of one row or more. Weights are above 0, and scores may be infinite."""
        order = scores.argsort()[::-1].copy()
        scores, hits = scores.take(order), positive.take(order).astype(np.float64)
        positives, negatives = hits, 1 - hits
        if weights is not None:
            weights = weights.take(order)
            positives, negatives = positives * weights, negatives * weights
        begins = np.append(True, scores[1:] != scores[:-1])
        starts = np.flatnonzero(begins)
        if len(starts) < len(order):
            steps = begins.cumsum() - 1
            scores, positives, negatives = scores[starts], sums_by(steps, positives), sums_by(steps, negatives)
        return cls(order, starts, scores, positives, negatives, running_total(positives), running_total(negatives))

    @property
    def totals(self) -> tuple[float, float]:
        """The weight of all positives, and of all negatives."""
        return float(self.tp[-1]), float(self.fp[-1])

    @property
    def has_both(self) -> bool:
        return min(self.totals) > 0

    @cached_property
    def flagged(self) -> Floats:
        """The weight of the first 0, 1, 2, ... steps."""
        return self.tp + self.fp

    def by_step(self, values: Floats) -> Floats:
        """Of values that tied rows share, the one for each step."""
        return values[self.order if len(self.starts) == len(self.order) else self.order[self.starts]]

    @cached_property
    def auc(self) -> float:
        return min(dot(self.negatives, self._placements[1]) / self.totals[1], 1.0) if self.has_both else nan

    @property
    def average_precision(self) -> float:
        positives = self.totals[0]
        return min(dot(self.positives, self.tp[1:] / self.flagged[1:]) / positives, 1.0) if positives else nan

    @cached_property
    def youden(self) -> Floats:
        """Sensitivity less the false positive rate, with the first 0, 1, 2, ... steps flagged."""
        positives, negatives = self.totals
        return self.tp / positives - self.fp / negatives

    @property
    def ks(self) -> float:
        return float(max(self.youden.max(), -self.youden.min())) if self.has_both else nan

    def precision_at(self, k: float) -> float:
        """Among the top `k` rows. A step that the cut divides gives its average, as if its ties were drawn by lot."""
        return float(np.interp(k, self.flagged, self.tp)) / k if k <= self.flagged[-1] * (1 + 1e-12) else nan

    def auc_interval(self) -> tuple[float, float]:
        """DeLong's, at 95%, within 0 and 1."""
        if min(self.totals) <= 1:
            return nan, nan
        sides = zip((self.positives, self.negatives), self._placements, self.totals, strict=True)
        variance = sum(dot(weights, np.square(placed - self.auc)) / n / (n - 1) for weights, placed, n in sides)
        return max(self.auc - Z_95 * sqrt(variance), 0.0), min(self.auc + Z_95 * sqrt(variance), 1.0)

    def influences(self, positive: Flags) -> Floats:
        """For each row, in the order given, how far one unit of its weight moves the AUC."""
        steps = np.empty(len(self.order), np.intp)
        steps[self.order] = np.repeat(np.arange(len(self.starts)), np.diff(self.starts, append=len(self.order)))
        sides = [(placed[steps] - self.auc) / n for placed, n in zip(self._placements, self.totals, strict=True)]
        return np.where(positive, *sides)

    @cached_property
    def _placements(self) -> tuple[Floats, Floats]:
        """The share of the negatives below each step, and of the positives above it. Ties count half."""
        positives, negatives = self.totals
        return 1 - (self.fp[:-1] + self.fp[1:]) / (2 * negatives), (self.tp[:-1] + self.tp[1:]) / (2 * positives)


def running_total(values: Floats) -> Floats:
    """The sums of the first 0, 1, 2, ... values."""
    totals = np.empty(len(values) + 1)
    totals[0] = 0
    np.cumsum(values, out=totals[1:])
    return totals


def delong_variance(influences: Floats, labels: Integers, weights: Floats | None) -> float:
    """The variance of any sum of AUCs on the same rows, from the same sum of their influences."""
    sizes = np.bincount(labels, weights)
    present = sizes > 0
    if (sizes[present] <= 1).any():
        return nan
    weights = np.ones(len(labels)) if weights is None else weights
    means = np.bincount(labels, weights * influences) / np.where(present, sizes, 1)
    squares = np.bincount(labels, weights * (influences - means[labels]) ** 2)
    return float(squares[present] @ (sizes[present] / (sizes[present] - 1)))


def log_odds(log_probabilities: Floats, label: int) -> Floats:
    """Of one class against the rest. They keep the order of rows whose probabilities all round to 1."""
    own = log_probabilities[:, label]
    if log_probabilities.shape[1] == 2:
        return own - log_probabilities[:, 1 - label]
    own = np.ascontiguousarray(own)
    certain = np.flatnonzero(own > -1e-3)
    rest = np.log1p(-np.exp(np.minimum(own, -1e-3)))
    rest[certain] = np.logaddexp.reduce(np.delete(log_probabilities[certain], label, axis=1), axis=1)
    return own - rest
