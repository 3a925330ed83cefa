"""Which columns of a table look like the counts of words in documents.

A column of small counts has whole numbers from 0, is 0 in some of its cases, and is small in the rest. Such columns
are taken together when many of them are mostly zero, several of those go above 1, and most that is not 0 is 1.
The multinomial ignores a row's total, so they are not when the totals are what mainly tells the classes apart, as in
a list of symptoms.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from oddsmith.stats.arrays import Flags, Floats, Indices, Integers
from oddsmith.stats.averages import sums_by
from oddsmith.stats.probes import spread_by_cases
from oddsmith.stats.sparse_cells import SparseCells

LEAST_ZERO_SHARE = 0.1
"""A common word is still absent from some documents. A length or an age is hardly ever 0."""
LARGEST_MEAN = 20
"""Of a column's cells above 0. An amount of money is larger."""
MANY_COLUMNS = 20
SEVERAL_COLUMNS = 5
"""With fewer that go above 1, the table is one of flags and a few counts."""
TOTALS_LEAD = 3
"""How many times the evidence in the columns' shares the totals must hold to rule the multinomial out."""
CHANCE_EVIDENCE = 15
"""For each degree of freedom, a likelihood-ratio statistic that chance seldom reaches."""
PROBED_CASES = 1024
PROBE_MARGIN = 0.25
"""Eight standard errors of the lead of zeros over other values in a probe."""
BLOCK_CELLS = 100_000


class _Profile(NamedTuple):
    """Sets of rows by columns: the number of cases whose cell is of each sort."""

    missing: Floats
    nonzero: Floats
    ones: Floats
    not_counts: Floats
    class_totals: Floats
    """The sum of the cells in each class, which is the second of three axes."""


def is_count(values: Floats) -> Flags:
    """Whole and not negative, or missing."""
    return ~((values < 0) | (np.floor(values) < values))


def guess_word_counts(columns: list[Floats], binary: Flags, labels: Integers, frequencies: Floats | None) -> Flags:
    """The columns that are word counts. `binary` marks those that are only ever 0 or 1."""
    found = np.zeros(len(columns), bool)
    possible = _possible(columns, binary, frequencies, witnesses=[0], held_share=0)
    if len(possible):
        cells = SparseCells.of([columns[at] for at in possible], len(columns[0]))
        cases = _each_row(frequencies, cells.height)
        profile = _whole_profile(cells, labels, cases)
        by_class = _by_class(labels, cases, np.zeros_like(labels))
        found[possible] = _guess(profile, by_class)[0]
    return found


def folds_that_guess_alike(
    columns: list[Floats], binary: Flags, labels: Integers, frequencies: Floats | None, folds: Integers, guessed: Flags
) -> Flags:
    """The folds without which the same columns are `guessed`, apart from any that are then all 0."""
    held = np.asarray(np.bincount(folds, frequencies), np.float64)
    alike = np.ones(len(held), bool)
    witnesses = [0, int((folds != folds[0]).argmax())]
    possible = _possible(columns, binary, frequencies, witnesses, held.max() / held.sum())
    if not len(possible):
        return alike
    cells = SparseCells.of([columns[at] for at in possible], len(folds))
    cases = _each_row(frequencies, cells.height)
    whole = _whole_profile(cells, labels, cases)
    by_fold = _by_class(labels, cases, folds)
    own_folds = folds[cells.rows]
    size = max(1, BLOCK_CELLS // (cells.width * by_fold.shape[1]))
    for start in range(0, len(held), size):
        block = slice(start, start + size)
        chosen = np.flatnonzero((own_folds >= block.start) & (own_folds < block.stop))
        inside = _profile(cells.take(chosen), labels, cases, own_folds[chosen] - start, len(held[block]))
        outside = _Profile(*map(np.subtract, whole, inside))
        differs = _guess(outside, by_fold.sum(axis=0) - by_fold[block]) != guessed[possible]
        alike[block] = ~(differs & (outside.nonzero > 0)).any(axis=1)
    return alike


def _guess(profile: _Profile, cases: Floats) -> Flags:
    """`cases` is sets of rows by classes, with the rows that have no label first."""
    seen = cases.sum(axis=1, keepdims=True) - profile.missing
    zeros = seen - profile.nonzero
    counts = (profile.not_counts == 0) & (profile.nonzero > 0)
    totals = profile.class_totals.sum(axis=1)
    small = counts & (zeros >= LEAST_ZERO_SHARE * seen) & (totals <= LARGEST_MEAN * profile.nonzero)
    sparse = small & (zeros > profile.nonzero)
    many = sparse.sum(axis=1) >= MANY_COLUMNS
    repeats = (sparse & (profile.ones < profile.nonzero)).sum(axis=1) >= SEVERAL_COLUMNS
    mostly_ones = 2 * np.vecdot(profile.ones, sparse) > np.vecdot(profile.nonzero, sparse)
    by_totals = _totals_decide(profile.class_totals[:, 1:] * small[:, None], cases[:, 1:])
    return small & (many & repeats & mostly_ones & ~by_totals)[:, None]


def _totals_decide(sums: Floats, cases: Floats) -> Flags:
    """From sets of rows by classes by columns of counts.

    For Poisson counts, the likelihood-ratio statistic of the classes is the sum of two parts: that of the rows' totals,
    and that of the columns' shares of them, which is all that the multinomial sees.
    """

    def entropy(counts: Floats, axes: int | tuple[int, int]) -> Floats:
        return xlogy(counts, counts).sum(axis=axes)

    sums = np.maximum(sums, 0)
    by_class = sums.sum(axis=2)
    by_column = sums.sum(axis=1)
    whole = by_class.sum(axis=1, keepdims=True)
    in_totals = 2 * (
        entropy(by_class, 1) - xlogy(by_class, whole * cases / cases.sum(axis=1, keepdims=True)).sum(axis=1)
    )
    in_shares = 2 * (entropy(sums, (1, 2)) - entropy(by_class, 1) - entropy(by_column, 1) + entropy(whole, 1))
    degrees = cases.shape[1] - 1
    beyond_chance = in_shares - degrees * (np.count_nonzero(by_column, axis=1) - 1)
    return (in_totals > CHANCE_EVIDENCE * degrees) & (in_totals > TOTALS_LEAD * beyond_chance)


def _possible(
    columns: list[Floats], binary: Flags, frequencies: Floats | None, witnesses: list[int], held_share: float
) -> Indices:
    """The columns worth reading whole, which for most tables is none.

    The guess will be made without up to `held_share` of the cases, but with one of the rows in `witnesses`.
    """
    none = np.empty(0, np.intp)
    if len(columns) < MANY_COLUMNS:
        return none
    first = np.array([[column[row] for row in witnesses] for column in columns])
    possible = np.flatnonzero(is_count(first).any(axis=1))
    if len(possible) < MANY_COLUMNS or np.count_nonzero(~binary[possible]) < SEVERAL_COLUMNS:
        return none
    rows = spread_by_cases(len(columns[0]), frequencies, PROBED_CASES)
    sparse = 0
    for at in possible:
        probe = columns[at][rows]
        lead = (np.count_nonzero(probe == 0) - np.count_nonzero(probe > 0)) / len(probe)
        if lead > -held_share - PROBE_MARGIN:
            sparse += 1
        if sparse == MANY_COLUMNS:
            return possible
    return none


def _each_row(frequencies: Floats | None, rows: int) -> Floats:
    return np.ones(rows) if frequencies is None else frequencies


def _by_class(labels: Integers, cases: Floats, groups: Integers) -> Floats:
    """Groups by classes, with the rows that have no label first."""
    width = int(labels.max()) + 2
    slots = groups.astype(np.intp) * width + labels + 1
    return sums_by(slots, cases, (int(groups.max()) + 1) * width).reshape(-1, width)


def _whole_profile(cells: SparseCells, labels: Integers, cases: Floats) -> _Profile:
    return _profile(cells, labels, cases, np.zeros(len(cells.rows), np.intp), 1)


def _profile(cells: SparseCells, labels: Integers, cases: Floats, groups: Integers, count: int) -> _Profile:
    values = cells.values
    gaps = np.isnan(values)
    weights = cases[cells.rows]
    sorts = (cells.column_sums(weights * sort, groups, count) for sort in (gaps, ~gaps, values == 1, ~is_count(values)))
    width = int(labels.max()) + 2
    slots = groups.astype(np.intp) * width + labels[cells.rows] + 1
    totals = cells.column_sums(weights * np.where(gaps, 0, values), slots, count * width).reshape(count, width, -1)
    missing, nonzero, ones, not_counts = sorts
    return _Profile(missing, nonzero, ones, not_counts, totals)
