"""Naive Bayes out of fold: each fold's statistics are the whole table's, less its own."""

from collections.abc import Callable

import numpy as np

from oddsmith.stats.arrays import Flags, Floats, Integers
from oddsmith.stats.class_moments import SAFE
from oddsmith.stats.fold_sums import FoldSums
from oddsmith.stats.naive_bayes import Levels, MixedColumns, Moments, level_scores, normal_scores, rule_out


def score_out_of_fold(
    columns: MixedColumns, sums: FoldSums, pseudo_counts: Callable[[int], Floats]
) -> tuple[Floats, Flags]:
    """Classes by rows: log-likelihoods. Also, the folds for which these are what a fit of their own would give."""
    scores, zeros = np.zeros((2, sums.classes, len(sums.folds)))
    exact = np.ones(sums.fold_count, bool)
    for number, values in enumerate(columns.numbers.dense):
        part, same = _normal(columns.standardized(number), columns.anchors[:, number], sums)
        scores += part
        exact &= same & _keeps_some(sums.folds[(values != 0) & (values != 1) & ~np.isnan(values)], sums.fold_count)
    for column in columns.levels:
        part, impossible, same = _discrete(column, pseudo_counts(column.size), sums)
        scores += part
        zeros += impossible
        exact &= same
    return rule_out(scores, zeros), exact


def _keeps_some(folds: Integers, count: int) -> Flags:
    """The folds that leave some of these rows to train on."""
    return (np.arange(count) != folds[0]) | (folds != folds[0]).any()


def _normal(cells: Floats, anchors: Floats, sums: FoldSums) -> tuple[Floats, Flags]:
    gaps = np.isnan(cells)
    deviations = np.where(gaps, 0, cells - anchors[sums.labels])
    inside = [sums.inside(values) for values in (~gaps, deviations, deviations**2)]
    totals = [part.sum(axis=1, keepdims=True) for part in inside]
    whole, outside = Moments(anchors[:, None], *totals), Moments(anchors[:, None], *map(np.subtract, totals, inside))
    kept = (outside.counts >= SAFE * whole.counts) & (whole.flat | (outside.scatter > SAFE * whole.squares))
    means, variances = outside.gaussians(whole.flat)
    scores = normal_scores(cells, means.take(sums.folds, axis=1), variances.take(sums.folds, axis=1))
    return scores, kept.all(axis=0) & (outside.overall[1] > SAFE * whole.overall[1])


def _discrete(column: Levels, pseudo_counts: Floats, sums: FoldSums) -> tuple[Floats, Flags, Flags]:
    seen = column.codes >= 0
    counts = sums.alike_outside(column.codes.astype(np.intp) + 1)
    known = seen & counts.any(axis=0)
    # A level that only this fold has is no level of its model, and takes no pseudo-count.
    lost = sums.keys_only_inside(column.codes)
    totals = sums.outside(seen) + (pseudo_counts.sum() - lost * pseudo_counts[0])
    scores, zeros = level_scores(counts + pseudo_counts[column.codes], totals.take(sums.folds, axis=1))
    same = (totals > 0).all(axis=0) & ((lost == 0) | (column.size - lost > 2))
    return np.where(known, scores, 0), zeros & known, same
