"""Which columns of a table look like the counts of words in documents.

A column of small counts has whole numbers from 0, is 0 in some of its cases, and is small in the rest. Such columns
are taken together when many of them are mostly zero, several of those go above 1, and most that is not 0 is 1.
"""

from typing import NamedTuple

import numpy as np

from oddsmith.stats.arrays import Flags, Floats, Indices, Integers
from oddsmith.stats.probes import spread_by_cases
from oddsmith.stats.sparse_cells import SparseCells

LEAST_ZERO_SHARE = 0.1
"""A common word is still absent from some documents. A length or an age is hardly ever 0."""
LARGEST_MEAN = 20
"""Of a column's cells above 0. An amount of money is larger."""
MANY_COLUMNS = 20
SEVERAL_COLUMNS = 5
"""With fewer that go above 1, the table is one of flags and a few counts."""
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
    total: Floats
    """The sum of the cells."""


def is_count(values: Floats) -> Flags:
    """Whole and not negative, or missing."""
    return ~((values < 0) | (np.floor(values) < values))


def guess_word_counts(columns: list[Floats], binary: Flags, frequencies: Floats | None) -> Flags:
    """The columns that are word counts. `binary` marks those that are only ever 0 or 1."""
    found = np.zeros(len(columns), bool)
    possible = _possible(columns, binary, frequencies, witnesses=[0], held_share=0)
    if len(possible):
        cells = SparseCells.of([columns[at] for at in possible], len(columns[0]))
        cases = _each_row(frequencies, cells.height)
        found[possible] = _guess(_whole_profile(cells, cases), cases.sum(keepdims=True))[0]
    return found


def folds_that_guess_alike(
    columns: list[Floats], binary: Flags, frequencies: Floats | None, folds: Integers, guessed: Flags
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
    whole = _whole_profile(cells, cases)
    own_folds = folds[cells.rows]
    size = max(1, BLOCK_CELLS // cells.width)
    for start in range(0, len(held), size):
        block = slice(start, start + size)
        chosen = np.flatnonzero((own_folds >= block.start) & (own_folds < block.stop))
        inside = _profile(cells.take(chosen), cases, own_folds[chosen] - start, len(held[block]))
        outside = _Profile(*map(np.subtract, whole, inside))
        differs = _guess(outside, held.sum() - held[block]) != guessed[possible]
        alike[block] = ~(differs & (outside.nonzero > 0)).any(axis=1)
    return alike


def _guess(profile: _Profile, cases: Floats) -> Flags:
    seen = cases[:, None] - profile.missing
    zeros = seen - profile.nonzero
    counts = (profile.not_counts == 0) & (profile.nonzero > 0)
    small = counts & (zeros >= LEAST_ZERO_SHARE * seen) & (profile.total <= LARGEST_MEAN * profile.nonzero)
    sparse = small & (zeros > profile.nonzero)
    many = sparse.sum(axis=1) >= MANY_COLUMNS
    repeats = (sparse & (profile.ones < profile.nonzero)).sum(axis=1) >= SEVERAL_COLUMNS
    mostly_ones = 2 * np.vecdot(profile.ones, sparse) > np.vecdot(profile.nonzero, sparse)
    return small & (many & repeats & mostly_ones)[:, None]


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


def _whole_profile(cells: SparseCells, cases: Floats) -> _Profile:
    return _profile(cells, cases, np.zeros(len(cells.rows), np.intp), 1)


def _profile(cells: SparseCells, cases: Floats, groups: Integers, count: int) -> _Profile:
    values = cells.values
    gaps = np.isnan(values)
    amounts = (gaps, ~gaps, values == 1, ~is_count(values), np.where(gaps, 0, values))
    weights = cases[cells.rows]
    return _Profile(*(cells.column_sums(weights * amount, groups, count) for amount in amounts))
