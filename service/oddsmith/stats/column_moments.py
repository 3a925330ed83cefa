"""The mean and variance of single columns within each class, with missing cells skipped."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddsmith.stats.arrays import Flags, Floats
from oddsmith.stats.class_moments import CANCELLED, FLAT
from oddsmith.stats.fold_sums import FoldSums
from oddsmith.stats.variance_floor import ClassVariances

COLLAPSED = 1e-9
"""The share of a column's variance that stands in for 0 while EM runs, until the class is given its floor."""


@dataclass(frozen=True)
class Moments:
    """Classes by columns by anything: the weight of the cells seen, and their sums and squares about `anchors`."""

    anchors: Floats
    counts: Floats
    sums: Floats
    squares: Floats

    @cached_property
    def _drift(self) -> Floats:
        return self.sums / np.where(self.counts > 0, self.counts, 1)

    @cached_property
    def scatter(self) -> Floats:
        return np.maximum(self.squares - self.sums * self._drift, 0)

    @cached_property
    def overall(self) -> tuple[Floats, Floats]:
        """The mean and variance of all classes together."""
        means, total = self.anchors + self._drift, self.counts.sum(axis=0)
        total[total == 0] = 1
        mean = (self.counts * means).sum(axis=0) / total
        return mean, (self.scatter + self.counts * (means - mean) ** 2).sum(axis=0) / total

    @cached_property
    def flat(self) -> Flags:
        return self.scatter <= FLAT * self.counts * self.overall[1] + CANCELLED * self.squares

    @cached_property
    def by_class(self) -> ClassVariances:
        variance = self.overall[1]
        variance = np.where(variance == 0, 1, variance)  # at the start of EM, the labelled rows may not vary
        return ClassVariances(self.counts, self.scatter / np.where(self.counts > 0, self.counts, 1), variance)

    def gaussians(self, floored: Flags) -> tuple[Floats, Floats]:
        """Means and floored variances. A class that never saw a column takes the overall ones."""
        seen = self.counts > 0
        overall = self.by_class.overall
        floors = np.maximum(self.by_class.floors(floored), self.flat * COLLAPSED * overall)
        variances = np.maximum(self.by_class.variances, floors)
        return np.where(seen, self.anchors + self._drift, self.overall[0]), np.where(seen, variances, overall)


def moments_out_of_fold(cells: Floats, anchors: Floats, sums: FoldSums) -> tuple[Moments, Moments]:
    """Of one column: the moments of all rows, and those of the rows outside each fold."""
    gaps = np.isnan(cells)
    deviations = np.where(gaps, 0, cells - anchors[sums.labels])
    inside = [sums.inside(values) for values in (~gaps, deviations, deviations**2)]
    totals = [part.sum(axis=1, keepdims=True) for part in inside]
    return Moments(anchors[:, None], *totals), Moments(anchors[:, None], *map(np.subtract, totals, inside))
