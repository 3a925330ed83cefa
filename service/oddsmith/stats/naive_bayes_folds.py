"""Naive Bayes out of fold: each fold's statistics are the whole table's, less its own."""

from collections.abc import Callable
from itertools import chain

import numpy as np

from oddsmith.stats.arrays import Flags, Floats
from oddsmith.stats.class_moments import SAFE
from oddsmith.stats.column_moments import moments_out_of_fold
from oddsmith.stats.fold_sums import FoldSums
from oddsmith.stats.naive_bayes import Levels, MixedColumns, level_scores, normal_scores, rule_out
from oddsmith.stats.sparse_cells import SparseCells
from oddsmith.stats.variance_floor import STRAY_SHARE, nearly_constant_out_of_fold


def score_out_of_fold(
    columns: MixedColumns,
    sums: FoldSums,
    cases: FoldSums,
    floored: Flags,
    pseudo_counts: Callable[[int], Floats],
    multinomial_pseudo_count: float,
) -> tuple[Floats, Flags]:
    """Classes by rows: log-likelihoods. Also, the folds for which these are what a fit of their own would give.

    `floored` is classes by numbers. A fold that would floor other numbers is not among those.
    """
    scores, zeros = np.zeros((2, sums.classes, len(sums.folds)))
    exact = np.ones(sums.fold_count, bool)
    for number in range(len(columns.numbers.dense)):
        part, same = _normal(columns, number, sums, cases, floored[:, number].any())
        scores += part
        exact &= same
    discrete = (_discrete(column, pseudo_counts(column.size), sums) for column in columns.levels)
    counted = [] if columns.counts is None else [_multinomial(columns.counts, multinomial_pseudo_count, sums)]
    for part, impossible, same in chain(discrete, counted):
        scores += part
        zeros += impossible
        exact &= same
    return rule_out(scores, zeros), exact


def _normal(
    columns: MixedColumns, number: int, sums: FoldSums, cases: FoldSums, floored: np.bool_
) -> tuple[Floats, Flags]:
    cells = columns.standardized(number)
    whole, outside = moments_out_of_fold(cells, columns.anchors[:, number], sums)
    kept = (outside.counts >= SAFE * whole.counts) & (whole.flat | (outside.scatter > SAFE * whole.squares))
    exact = kept.all(axis=0) & (outside.overall[1] > SAFE * whole.overall[1])
    nearly_constant = outside.flat
    narrow = outside.by_class.has_narrow_class
    if narrow.any():
        found, sure = nearly_constant_out_of_fold(columns.numbers.dense[number], STRAY_SHARE, cases)
        nearly_constant = nearly_constant | found
        exact &= sure | ~narrow
    to_floor = outside.by_class.to_floor(nearly_constant)
    exact &= to_floor.any(axis=0) == floored
    means, variances = outside.gaussians(to_floor)
    return normal_scores(cells, means.take(sums.folds, axis=1), variances.take(sums.folds, axis=1)), exact


def _discrete(column: Levels, pseudo_counts: Floats, sums: FoldSums) -> tuple[Floats, Floats | Flags, Flags]:
    seen = column.codes >= 0
    counts = sums.alike_outside(column.codes.astype(np.intp) + 1)
    known = seen & counts.any(axis=0)
    # A level that only this fold has is no level of its model, and takes no pseudo-count.
    lost = sums.keys_only_inside(column.codes)
    totals = sums.outside(seen) + (pseudo_counts.sum() - lost * pseudo_counts[0])
    scores, zeros = level_scores(counts + pseudo_counts[column.codes], totals.take(sums.folds, axis=1))
    same = (totals > 0).all(axis=0) & ((lost == 0) | (column.size - lost > 2))
    return np.where(known, scores, 0), zeros & known, same


def _multinomial(cells: SparseCells, pseudo_count: float, sums: FoldSums) -> tuple[Floats, Floats | Flags, Flags]:
    """Each cell is as many draws of its column as it counts, so the columns are the levels of one category."""
    draws = sums.of_cells(cells.rows, cells.weighted(sums.weights))
    counts = draws.alike_outside(cells.columns)
    known = counts.any(axis=0)
    # A column that is 0 outside the fold is dropped as constant, and takes no pseudo-count.
    width = cells.width - draws.keys_only_inside(cells.columns)
    totals = draws.class_weights + pseudo_count * width
    scores, zeros = level_scores(counts + pseudo_count, totals.take(draws.folds, axis=1))
    lasting = totals > SAFE * totals.max(axis=1, keepdims=True)
    exact = lasting.all(axis=0) & (width > 1)
    return cells.row_sums(np.where(known, scores, 0)), cells.row_sums(zeros & known), exact
