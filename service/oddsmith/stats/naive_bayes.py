"""Naive Bayes on arrays: each column's statistics by class, with missing cells skipped."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from oddsmith.stats.arrays import Flags, Floats, Integers, spread
from oddsmith.stats.class_moments import memberships_of, typical_rows
from oddsmith.stats.column_moments import Moments
from oddsmith.stats.design import Block, Design
from oddsmith.stats.sparse_cells import SparseCells
from oddsmith.stats.threads import in_threads
from oddsmith.stats.variance_floor import STRAY_SHARE, nearly_constant_classes

THREADED_ROWS = 20_000
FEW_PAIRS = 24
"""Up to this many pairs of a class and a level, counting the bits that both mark beats counting by code."""


class Levels(NamedTuple):
    """A column of `size` levels, as codes with -1 for missing."""

    codes: Integers
    size: int


@dataclass(frozen=True)
class Tallies:
    classes: Floats
    moments: Moments
    levels: list[Floats]
    """For each column of levels, classes by levels."""
    counts: Floats
    """Classes by the multinomial's columns."""

    def __add__(self, other: "Tallies") -> "Tallies":
        mine, theirs = self.moments, other.moments
        moments = Moments(
            mine.anchors, mine.counts + theirs.counts, mine.sums + theirs.sums, mine.squares + theirs.squares
        )
        levels = list(map(np.add, self.levels, other.levels))
        return Tallies(self.classes + other.classes, moments, levels, self.counts + other.counts)


@dataclass(frozen=True)
class MixedColumns:
    """Numbers, in units near their own and with NaN for missing, columns of levels, and the counts of a multinomial."""

    numbers: Design
    anchors: Floats
    """Classes by numbers: a cell of that class, about which a small variance keeps its digits."""
    levels: list[Levels]
    counts: SparseCells | None

    @classmethod
    def arranged(
        cls,
        numbers: list[Floats],
        levels: list[Levels],
        counts: list[Floats],
        labels: Integers,
        weights: Floats | None,
        classes: int,
    ) -> "MixedColumns":
        """None of the `numbers` is constant. A negative label is unknown."""
        rows = np.append(typical_rows(labels, weights, classes), spread(len(labels), 16))
        probe = np.array([column[rows] for column in numbers]).reshape(len(numbers), len(rows))
        for at in np.flatnonzero(np.isnan(probe[:, :classes]).any(axis=1)):
            seen = ~np.isnan(numbers[at])
            cells = numbers[at][typical_rows(np.where(seen, labels, -1), weights, classes)]
            probe[at, :classes] = np.where(np.isnan(cells), numbers[at][seen.argmax()], cells)
        center, unit = probe[:, 0], np.fmax.reduce(probe, axis=1) - np.fmin.reduce(probe, axis=1)
        for at in np.flatnonzero(unit == 0):
            unit[at] = np.nanmax(numbers[at]) - np.nanmin(numbers[at])
        anchors = (probe[:, :classes].T - center) * (1 / unit)
        counted = SparseCells.of(counts, len(labels)).positive() if counts else None
        return cls(Design(numbers, center, unit, [], len(labels), weights), anchors, levels, counted)

    def tally(self, labels: Integers, weights: Floats | None) -> Tallies:
        classes, by_number = len(self.anchors), np.ascontiguousarray(self.anchors.T)

        def sum_numbers(block: Block) -> tuple[Floats, Floats, Floats, Floats]:
            own = labels[block.rows]
            memberships, offsets = memberships_of(block, own, classes), by_number.take(own, axis=1, mode="clip")
            cells = np.subtract(block.dense[1:], offsets, out=offsets)
            totals, sums = memberships.sum(axis=1), memberships @ cells.T
            counts = np.repeat(totals[:, None], len(cells), axis=1)
            if np.isnan(sums).any():
                gaps = np.isnan(cells)
                cells[gaps] = 0
                counts, sums = memberships @ (~gaps).T.astype(np.float64), memberships @ cells.T
            return totals, counts, sums, memberships @ np.square(cells, out=cells).T

        totals, *moments = replace(self.numbers, weights=weights).sweep(sum_numbers, classes)
        levels = self._count_levels(labels, weights)
        return Tallies(totals, Moments(self.anchors, *moments), levels, self._sum_counts(labels, weights))

    def to_floor(self, moments: Moments, labels: Integers, frequencies: Floats | None) -> Flags:
        """Classes by numbers: the variances that need a floor."""
        found = moments.flat.copy()
        narrow = np.flatnonzero(moments.by_class.has_narrow_class)
        if len(narrow):
            columns = [self.numbers.dense[at] for at in narrow]
            shares = np.full(len(narrow), STRAY_SHARE)
            found[:, narrow] |= nearly_constant_classes(columns, shares, labels, frequencies, len(found))
        return moments.by_class.to_floor(found)

    def _sum_counts(self, labels: Integers, weights: Floats | None) -> Floats:
        classes = len(self.anchors)
        if self.counts is None:
            return np.empty((classes, 0))
        return self.counts.column_sums(self.counts.weighted(weights), labels[self.counts.rows], classes)

    def _count_levels(self, labels: Integers, weights: Floats | None) -> list[Floats]:
        if not self.levels:
            return []
        classes = len(self.anchors)
        past_missing = labels.astype(np.intp) + classes
        members = _bits(labels, min(classes, FEW_PAIRS))

        def count(column: Levels) -> Floats:
            if weights is None and classes * column.size <= FEW_PAIRS:
                return np.bitwise_count(members[:, None] & _bits(column.codes, column.size)).sum(
                    axis=2, dtype=np.float64
                )
            keys = np.multiply(column.codes, classes, dtype=np.intp)
            keys += past_missing
            counts = np.bincount(keys, weights, classes * (column.size + 1))
            return counts[classes:].reshape(column.size, classes).T.astype(np.float64, order="C")

        return list((in_threads if len(labels) > THREADED_ROWS else map)(count, self.levels))

    def log_likelihoods(self, means: Floats, variances: Floats, levels: list[Floats], counts: Floats) -> Floats:
        """Classes by rows, under these Gaussians and smoothed counts."""
        scores, zeros = np.zeros((2, len(means), self.numbers.rows))
        for number in range(len(self.numbers.dense)):
            scores += normal_scores(self.standardized(number), means[:, number, None], variances[:, number, None])
        for column, table in zip(self.levels, levels, strict=True):
            for total, part in zip((scores, zeros), level_scores(table, table.sum(axis=1, keepdims=True)), strict=True):
                total += np.column_stack([part, np.zeros(len(part))]).take(column.codes, axis=1)
        if self.counts is not None:
            by_column, impossible = level_scores(counts, counts.sum(axis=1, keepdims=True))
            scores += self.counts.row_sums(by_column[:, self.counts.columns])
            zeros += self.counts.row_sums(impossible[:, self.counts.columns])
        return rule_out(scores, zeros)

    def standardized(self, number: int) -> Floats:
        return (self.numbers.dense[number] - self.numbers.center[number]) * (1 / self.numbers.scale[number])


def _bits(codes: Integers, size: int) -> Integers:
    """For each code, the rows that have it, 64 to a word."""
    words = np.zeros((size, -(-len(codes) // 64)), np.uint64)
    packed = np.packbits(codes == np.arange(size, dtype=codes.dtype)[:, None], axis=1)
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    return words


def smoothed(counts: Floats, pseudo_counts: Floats | float) -> Floats:
    """Classes by levels. A class that never saw the column finds every level as likely, even without smoothing."""
    counts = counts + pseudo_counts
    return np.where(counts.any(axis=1, keepdims=True), counts, 1)


def level_scores(counts: Floats, totals: Floats) -> tuple[Floats, Flags]:
    """Log-probabilities, and which of them stand for 0.

    As the smoothing s goes to 0, a level that a class never had has probability s / total. So the classes with the
    fewest such factors win, and among them s cancels.
    """
    zeros = counts == 0
    return np.log(np.where(zeros, 1, counts)) - np.log(totals), zeros


def rule_out(scores: Floats, zeros: Floats) -> Floats:
    """Classes by rows: -inf for each class that has more factors of 0 than another."""
    return np.where(zeros > zeros.min(axis=0), -np.inf, scores)


def normal_scores(cells: Floats, means: Floats, variances: Floats) -> Floats:
    """Log-densities less a constant, and 0 for a missing cell."""
    return np.where(np.isnan(cells), 0, ((cells - means) ** 2 / variances + np.log(variances)) / -2)
