"""Variances and intervals for rows that have sampling weights or come in clusters, by Taylor linearisation.

These are the errors of R's survey package for a design with no strata. An undefined figure is NaN.
"""

from dataclasses import dataclass
from math import isfinite, nan, sqrt

import numpy as np
from scipy import special

from oddsmith.stats.arrays import Flags, Floats, Indices, Integers
from oddsmith.stats.averages import average, dot, sums_by
from oddsmith.stats.inference import critical_value
from oddsmith.stats.metrics import wilson


@dataclass(frozen=True)
class SamplingUnits:
    """Rows, as they make up independent units: each row is one, or each cluster."""

    weights: Floats
    clusters: Indices | None
    """Numbered from 0, with none absent."""
    count: int

    @classmethod
    def of(cls, rows: int, weights: Floats | None, clusters: Integers | None) -> "SamplingUnits":
        if weights is None:
            weights = np.ones(rows)
        if clusters is None:
            return cls(weights, None, rows)
        present, numbers = np.unique(clusters, return_inverse=True)
        return cls(weights, numbers, len(present))

    def totals(self, values: Floats | Flags) -> Floats:
        """Each unit's weighted sum of the rows' values."""
        weighted = self.weights * values
        return weighted if self.clusters is None else sums_by(self.clusters, weighted, self.count)

    def variance_of_mean(self, values: Floats) -> float:
        if not np.isfinite(values).all():
            return nan
        influences = (values - average(values, self.weights)) / self.weights.sum()
        return self._variance_of_sum(self.totals(influences))

    def degrees_of_freedom(self, units: int) -> int | None:
        """Of Student's t for a figure from so many units. None, for the normal, where the units are rows."""
        return None if self.clusters is None else units - 1

    def share_interval(self, parts: Floats, wholes: Floats, cases: float) -> tuple[float, float]:
        """Wilson's on the effective sample size, from each unit's totals. That size is at most the `cases`."""
        whole = float(wholes.sum())
        critical = critical_value(self.degrees_of_freedom(int(np.count_nonzero(wholes))))
        if not whole or not isfinite(critical):
            return nan, nan
        share = float(parts.sum()) / whole
        if 0 < share < 1:
            variance = self._variance_of_sum((parts - share * wholes) / whole)
            size = share * (1 - share) / variance if variance else cases
        else:
            # No spread shows how alike a unit's cases are, so each unit counts once: Kish's effective size.
            size = 1 / dot(wholes / whole, wholes / whole)
        size = min(size, cases)
        return wilson(share * size, size, critical)

    def auc_variance(self, influences: Floats, labels: Integers) -> tuple[float, int | None]:
        """Of any sum of AUCs, from the same sum of their influences; and its degrees of freedom.

        The class that is in the fewest units sets those.
        """
        present = np.flatnonzero(np.bincount(labels))
        fewest = min(int(np.count_nonzero(self.totals(labels == label))) for label in present)
        if fewest < 2:
            return nan, None
        return self._variance_of_sum(self.totals(influences)), self.degrees_of_freedom(fewest)

    def auc_interval(self, auc: float, influences: Floats, positive: Flags) -> tuple[float, float]:
        """At 95%. It is symmetric on the logit scale, where it covers better when a few units weigh much."""
        variance, degrees_of_freedom = self.auc_variance(influences, positive.astype(np.intp))
        margin = critical_value(degrees_of_freedom) * sqrt(variance)
        if not isfinite(margin):
            return nan, nan
        if not 0 < auc < 1:
            return auc, auc
        logit = special.logit(auc)
        logit_margin = margin / (auc * (1 - auc))
        return float(special.expit(logit - logit_margin)), float(special.expit(logit + logit_margin))

    def _variance_of_sum(self, totals: Floats) -> float:
        if self.count < 2:
            return nan
        deviations = totals - totals.mean()
        return dot(deviations, deviations) * self.count / (self.count - 1)
