"""Figures from counts of right and wrong labels. An undefined figure is NaN."""

from math import nan, sqrt
from typing import NamedTuple

import numpy as np

from oddsmith.stats.arrays import Z_95, Floats, Integers
from oddsmith.stats.averages import sums_by


class Counts(NamedTuple):
    """Two-by-two tables, side by side: one for each class against the rest, or for each threshold."""

    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats

    @classmethod
    def by_class(cls, confusion: Floats) -> "Counts":
        # Sums rather than differences, so that an empty cell is exactly 0 under any weights.
        others = 1 - np.eye(len(confusion))
        wrong = confusion * others
        return cls(confusion.diagonal(), wrong.sum(axis=0), wrong.sum(axis=1), np.vecdot(others @ confusion, others))

    def proportions(self) -> dict[str, tuple[Floats, Floats]]:
        """Each figure that is a share of some rows: the part, and the whole."""
        tp, fp, fn, tn = self
        positives, negatives = tp + fn, tn + fp
        return {
            "sensitivity": (tp, positives),
            "specificity": (tn, negatives),
            "precision": (tp, tp + fp),
            "negative_predictive_value": (tn, tn + fn),
            "false_positive_rate": (fp, negatives),
            "false_negative_rate": (fn, positives),
        }

    def rates(self, beta: float | None) -> dict[str, Floats]:
        with np.errstate(invalid="ignore"):
            rates = {name: part / whole for name, (part, whole) in self.proportions().items()}
            rates["f1"] = f_score(self.tp, self.tp + self.fp, self.tp + self.fn, 1)
            if beta is not None:
                rates["f_beta"] = f_score(self.tp, self.tp + self.fp, self.tp + self.fn, beta)
        return rates


def f_score(tp: Floats, flagged: Floats, positives: Floats | float, beta: float) -> Floats:
    return (1 + beta**2) * tp / (flagged + beta**2 * positives)


def confusion_matrix(actual: Integers, predicted: Integers, weights: Floats | None, classes: int) -> Floats:
    """Actual by predicted."""
    return sums_by(actual * classes + predicted, weights, classes * classes).reshape(classes, classes)


def matthews(confusion: Floats) -> float:
    """The correlation of actual and predicted labels, for any number of classes."""
    if not confusion.any():
        return nan
    tp, fp, fn, tn = Counts.by_class(confusion / confusion.sum())
    spread = sqrt((tp + fn) @ (tn + fp)) * sqrt((tp + fp) @ (tn + fn))
    return min(max(float(tp @ tn - fp @ fn) / spread, -1.0), 1.0) if spread else nan


def wilson(part: float, whole: float, critical: float = Z_95) -> tuple[float, float]:
    """The score interval on a proportion, by default at 95%."""
    if not whole:
        return nan, nan
    center = part + critical**2 / 2
    margin = critical * sqrt(part * max(1 - part / whole, 0) + critical**2 / 4)
    low, high = ((center + side) / (whole + critical**2) for side in (-margin, margin))
    return max(low, 0.0) if part else 0.0, min(high, 1.0) if part < whole else 1.0
