"""Ways to deal rows into folds, which count from 0."""

import heapq
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from oddsmith.stats.arrays import Floats, Indices, Integers

BLOCK_CELLS = 65_536
UNTESTED = -1
"""The fold of rows that are only ever trained on."""


def deal(strata: Integers, folds: int | float, random: Generator) -> Indices:
    """At random into so many folds, or one fold of that share. Folds differ by at most a row, in all and by stratum."""
    shuffled = random.permutation(len(strata))
    order = shuffled[stable_order(strata[shuffled])]
    dealt = np.empty(len(strata), np.intp)
    if folds < 1:
        reached = np.floor(np.arange(len(strata) + 1) * folds + 0.5)
        dealt[order] = np.where(np.diff(reached) > 0, 0, UNTESTED)
    else:
        dealt[order] = np.arange(len(strata)) % folds
    return dealt


def deal_counts(counts: Integers, folds: int | float, random: Generator) -> Integers:
    """By lot, for more copies of the rows than could be listed. Three arrays: a row, a fold, and its copies there."""
    shares = {0: folds, UNTESTED: 1} if folds < 1 else {fold: 1 / (folds - fold) for fold in range(int(folds))}
    parts = []
    for fold, share in shares.items():
        taken = random.binomial(counts, share)
        counts, rows = counts - taken, np.flatnonzero(taken)
        parts.append(np.array([rows, np.full(len(rows), fold), taken[rows]]))
    return np.hstack(parts)


def deal_in_turn(order: Indices, copies: Floats, folds: int) -> Iterator[Floats]:
    """For each fold, how many of each row's copies fall to it when they are dealt round, in this order of the rows."""
    laps, rest = np.divmod(np.append(0, np.cumsum(copies[order])), folds)
    for fold in range(folds):
        held = np.empty(len(order))
        held[order] = np.diff(laps + (rest > fold))
        yield np.clip(held, 0, copies)  # sums above 2⁵³ are rounded


def scramble(columns: Sequence[Floats | Integers], rows: int, counts: Floats | None, random: Generator) -> Floats:
    """A key to shuffle each row by. It comes from the row's values, whatever its position and the columns' units."""
    factors = random.uniform(1000, 2000, len(columns))
    mixed = np.zeros(rows)
    step = max(1, BLOCK_CELLS // rows)
    for start in range(0, len(columns), step):
        block = slice(start, start + step)
        mixed += _mix(np.array(columns[block], np.float64), factors[block], counts)
    return np.sin(mixed + random.uniform(0, 2 * np.pi))


def _mix(cells: Floats, factors: Floats, counts: Floats | None) -> Floats:
    """Each row's sum, over columns, of a factor times its place in the column's range. `cells` is columns by rows."""
    least = np.fmin.reduce(cells, axis=1)
    spans = np.fmax.reduce(cells, axis=1) - least
    spans[spans == 0] = 1
    cells -= least[:, None]
    cells *= 1 / spans[:, None]
    cells -= 0.5
    gaps = np.isnan(cells)
    cells[gaps] = 0
    # Each column is turned so that its mean is in the lower half, and so a change of sign changes nothing.
    leanings = cells.mean(axis=1) if counts is None else np.einsum("ij,j", cells, counts) / counts.sum()
    cells *= np.where(leanings > 1e-9, -factors, factors)[:, None]
    np.copyto(cells, 0.7 * factors[:, None], where=gaps)  # beyond either end
    return cells.sum(axis=0)


def deal_groups(
    groups: Integers, labels: Integers, weights: Floats | None, folds: int | float, random: Generator
) -> Indices:
    """Like `deal`, for each of the groups, numbered from 0, so that folds have similar shares of each class."""
    count, rarity = int(groups.max()) + 1, np.bincount(labels, weights).argsort(kind="stable").argsort()[labels]
    strata = np.full(count, rarity.max())
    np.minimum.at(strata, groups, rarity)  # a group goes by its rarest class
    if folds < 1:
        return deal(strata, folds, random)
    weights = np.ones(len(groups)) if weights is None else weights
    sizes = np.bincount(groups, weights * (rarity == strata[groups]))
    dealt = np.full(count, UNTESTED)
    for stratum in np.unique(strata):
        row_folds = dealt[groups] + 1
        loads = [np.bincount(row_folds, each, int(folds) + 1)[1:] for each in (weights * (rarity == stratum), weights)]
        lightest = sorted(zip(loads[0].tolist(), loads[1].tolist(), range(int(folds)), strict=True))
        members = np.flatnonzero(strata == stratum)
        # Roughly the largest first, which balances the folds and still leaves the seed a say.
        members = members[np.argsort(-sizes[members] * random.uniform(0.5, 1.5, len(members)))]
        for group, size in zip(members.tolist(), sizes[members].tolist(), strict=True):
            own, total, fold = lightest[0]
            dealt[group] = fold
            heapq.heapreplace(lightest, (own + size, total + size, fold))
    return dealt


def cut_periods(sizes: Floats, folds: int | float) -> Indices:
    """For periods in order with these numbers of rows: a first run to train on, then equal folds or one last share."""
    total, count = sizes.sum(), 1 if folds < 1 else int(folds)
    length = np.floor(total * folds + 0.5) if folds < 1 else total // (folds + 1)
    place = np.arange(count)
    # A period goes where its middle falls, but each fold gets at least one.
    cuts = (sizes.cumsum() - sizes / 2).searchsorted(total - (count - place) * length)
    cuts = np.maximum.accumulate(np.clip(cuts - place, 1, len(sizes) - count)) + place
    return cuts.searchsorted(np.arange(len(sizes)), "right") - 1


def count_distinct(codes: Integers) -> int:
    """No code is negative."""
    return int(np.count_nonzero(np.bincount(codes)))


def stable_order(codes: Integers) -> Indices:
    """The rows by code, and within a code as they were. No code is negative."""
    return codes.astype(np.min_scalar_type(codes.max(initial=0))).argsort(kind="stable")  # short codes sort by radix


def members(codes: Integers) -> dict[int, Indices]:
    """The rows of each code that occurs, in order. No code is negative."""
    sizes = np.bincount(codes)
    present = np.flatnonzero(sizes)
    return dict(zip(present.tolist(), np.split(stable_order(codes), sizes[present].cumsum()[:-1]), strict=True))
