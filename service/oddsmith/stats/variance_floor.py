"""The least variance of a class in which a column is nearly constant.

There maximum likelihood gives a spike, which claims every row at that value and rules the class out for any other.
A class that is narrow but has many values is no such case, and keeps its variance.
"""

from typing import NamedTuple

import numpy as np

from oddsmith.stats.arrays import Flags, Floats, Indices, Integers, take_optional
from oddsmith.stats.class_moments import SAFE
from oddsmith.stats.fold_sums import FoldSums
from oddsmith.stats.probes import spread_by_cases

FLOOR_SHARE = 0.5
"""A nearly constant class needs a floor if it has less than this share of the pooled variance."""
STRAY_SHARE = 0.2
"""A class is nearly constant when all its cases have one value, but for this share of them or a single one."""
PROBED_CASES = 64
PROBE_MARGIN = 0.4
"""Eight standard errors of the share of strays in a probe."""


class ClassVariances(NamedTuple):
    """Classes by columns, or by the folds of one column."""

    weights: Floats
    variances: Floats
    overall: Floats
    """The variance of all classes together."""

    @property
    def has_narrow_class(self) -> Flags:
        """Where a floor could bind. Elsewhere it does not matter which classes are nearly constant."""
        widest = np.maximum(self.overall, self.variances.max(axis=0))
        return ((self.variances < FLOOR_SHARE * widest) & (self.weights > 0)).any(axis=0)

    def to_floor(self, nearly_constant: Flags) -> Flags:
        """The nearly constant classes of each column in which one of them is too narrow."""
        seen = nearly_constant & (self.weights > 0)
        if not seen.any():
            return seen
        too_narrow = seen & (self.variances < (FLOOR_SHARE - SAFE) * self._pooled(seen))
        return seen & too_narrow.any(axis=0)

    def floors(self, floored: Flags) -> Floats:
        """The least variance of each class: 0 unless it is `floored`."""
        if not floored.any():
            return np.zeros(floored.shape)
        # It is largely chance which of these classes had the farthest strays, so all get the widest one's variance.
        widest = (self.variances * floored).max(axis=0)
        return floored * np.maximum(FLOOR_SHARE * self._pooled(floored), widest)

    def _pooled(self, left_out: Flags) -> Floats:
        """The variance within the other classes, or the overall one if there are none."""
        weights = self.weights * ~left_out
        total = weights.sum(axis=0)
        return np.divide((weights * self.variances).sum(axis=0), total, out=self.overall.copy(), where=total > 0)


def nearly_constant_classes(
    columns: list[Floats], stray_shares: Floats, labels: Integers, frequencies: Floats | None, classes: int
) -> Flags:
    """Classes by columns. A missing cell is skipped, and so is a negative label."""
    members = _members(labels, classes)
    cases = [take_optional(frequencies, rows) for rows in members]
    probed = [spread_by_cases(len(rows), own, PROBED_CASES) for rows, own in zip(members, cases, strict=True)]
    probes = np.array([rows[chosen] for rows, chosen in zip(members, probed, strict=True)])
    totals = np.array([len(rows) if own is None else own.sum() for rows, own in zip(members, cases, strict=True)])
    # A few cases are enough to tell that a column has many values, which spares most columns a sort.
    found = _probed_strays(columns, probes) <= _allowed_strays(totals, STRAY_SHARE) / totals + PROBE_MARGIN
    for column, label in np.argwhere(found):
        cells = columns[column][members[label]]
        seen = ~np.isnan(cells)
        strays = _count(seen & (cells != _median(cells, cases[label])), cases[label])
        found[column, label] = strays <= _allowed_strays(_count(seen, cases[label]), stray_shares[column])
    return found.T


def nearly_constant_out_of_fold(cells: Floats, stray_share: float, cases: FoldSums) -> tuple[Flags, Flags]:
    """Classes by folds: where a column is nearly constant in the other folds. Also, the folds where that is sure."""
    members = _members(cases.labels, cases.classes)
    medians = np.array([_median(cells[rows], take_optional(cases.weights, rows)) for rows in members])
    seen = ~np.isnan(cells)
    totals = cases.outside(seen)
    strays = cases.outside(seen & (cells != medians[cases.labels]))
    allowed = _allowed_strays(totals, stray_share)
    found = strays <= allowed
    # A value other than the median has at most half of the whole class, which may be nearly all that a fold leaves.
    rival = np.minimum(strays, cases.inside(seen).sum(axis=1, keepdims=True) / 2)
    return found, (found | (totals - rival > allowed)).all(axis=0)


def _allowed_strays(cases: Floats | float, share: float) -> Floats:
    return np.maximum(share * cases, 1)


def _members(labels: Integers, classes: int) -> list[Indices]:
    return [np.flatnonzero(labels == label) for label in range(classes)]


def _count(marked: Flags, cases: Floats | None) -> float:
    return float(np.count_nonzero(marked) if cases is None else cases @ marked)


def _median(cells: Floats, cases: Floats | None) -> float:
    """One of the cells: if most have one value, that value."""
    seen = ~np.isnan(cells)
    if cases is None:
        middle = np.count_nonzero(seen) // 2
        return float(np.partition(cells, middle)[middle])
    order = cells.argsort()
    running = (cases * seen)[order].cumsum()
    return float(cells[order[running.searchsorted(running[-1] / 2)]])


def _probed_strays(columns: list[Floats], probes: Indices) -> Floats:
    """Columns by classes: the share of the probed cells that are present and differ from their median."""
    cells = np.sort([column[probes] for column in columns])
    seen = ~np.isnan(cells)
    medians = np.take_along_axis(cells, seen.sum(axis=2, keepdims=True) // 2, axis=2)
    return (seen & (cells != medians)).sum(axis=2) / probes.shape[1]
