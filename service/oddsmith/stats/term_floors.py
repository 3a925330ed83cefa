"""The variance floor of Gaussian classes that each have a covariance of their own over a design's columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddsmith.stats.arrays import Flags, Floats, Integers
from oddsmith.stats.class_moments import ClassMoments
from oddsmith.stats.column_moments import moments_out_of_fold
from oddsmith.stats.design import Design
from oddsmith.stats.fold_sums import FoldSums
from oddsmith.stats.variance_floor import (
    STRAY_SHARE,
    ClassVariances,
    nearly_constant_classes,
    nearly_constant_out_of_fold,
)

COLUMNS_AT_ONCE = 32


@dataclass(frozen=True)
class TermFloors:
    """Arrays are over the design's columns after the intercept."""

    design: Design
    frequencies: Floats | None

    def to_floor(self, moments: ClassMoments, labels: Integers) -> Flags:
        """Classes by columns: the variances that need a floor."""
        found = moments.flat
        by_class = self._by_class(moments)
        narrow = np.flatnonzero(by_class.has_narrow_class)
        # A few columns at a time, since a category's indicators are written out.
        for start in range(0, len(narrow), COLUMNS_AT_ONCE):
            chosen = narrow[start : start + COLUMNS_AT_ONCE]
            columns = [self._column(at) for at in chosen]
            shares = np.array([_stray_share(column) for column in columns])
            found[:, chosen] |= nearly_constant_classes(columns, shares, labels, self.frequencies, len(found))
        return by_class.to_floor(found)

    def floors(self, moments: ClassMoments, floored: Flags) -> Floats:
        return self._by_class(moments).floors(floored)

    def folds_without_floor(self, sums: FoldSums, cases: FoldSums, imputed: Flags) -> Flags:
        """The folds whose own fit would surely floor no variance."""
        clear = np.ones(sums.fold_count, bool)
        for at in range(self.design.width - 1):
            cells = self._column(at)
            _, outside = moments_out_of_fold(self._standardized(cells, at), np.zeros(sums.classes), sums)
            # A fold imputes a mean of its own, so these variances are not quite its variances.
            doubtful = outside.by_class.has_narrow_class | imputed[at]
            if doubtful.any():
                found, sure = nearly_constant_out_of_fold(cells, _stray_share(cells), cases)
                floored = found if imputed[at] else outside.by_class.to_floor(found)
                clear &= ~doubtful | (sure & ~floored.any(axis=0))
        return clear

    def _by_class(self, moments: ClassMoments) -> ClassVariances:
        weights = np.broadcast_to(moments.counts[:, None], moments.variances.shape)
        return ClassVariances(weights, moments.variances, self._overall)

    @cached_property
    def _overall(self) -> Floats:
        return self.design.deviations[1:] ** 2

    def _column(self, at: int) -> Floats:
        if at < len(self.design.dense):
            return np.asarray(self.design.dense[at], np.float64)
        spans = zip(self.design.categories, self.design.spans, strict=True)
        category, span = next((category, span) for category, span in spans if at + 1 < span.stop)
        return (category.codes == at + 2 - span.start).astype(np.float64)

    def _standardized(self, cells: Floats, at: int) -> Floats:
        if at >= len(self.design.dense):
            return cells
        return (cells - self.design.center[at]) / self.design.scale[at]


def _stray_share(cells: Floats) -> float:
    """An indicator is 0 in most rows by nature, so it is nearly constant only with a single stray or none."""
    is_indicator = cells[0] in (0, 1) and ((cells == 0) | (cells == 1)).all()
    return 0 if is_indicator else STRAY_SHARE
