"""The warning that counting has too few cases in its cells, for one fit or for every fold's."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddsmith.modeling.examples import Examples
from oddsmith.schemas import Notice
from oddsmith.stats.arrays import Flags, Floats, Indices, Integers
from oddsmith.stats.cells import distinct
from oddsmith.tables.columns import MISSING, Feature

FEW_ROWS = 5
SPARSE_SHARE = 0.2
"""The table is too sparse when more than this share of its rows are in cells with under FEW_ROWS rows."""


def sparse_warnings(examples: Examples, cells: Indices) -> list[Notice]:
    """`cells` has each row's cell."""
    labelled = examples.labels != MISSING
    sizes = np.bincount(cells, labelled if examples.frequencies is None else labelled * examples.frequencies)
    share = _in_small_cells(sizes).sum() / sizes.sum()
    return _warnings(int(_warned_percent(share)), examples.columns.features)


def sparse_warnings_of_folds(examples: Examples, cells: Indices, folds: Integers) -> tuple[list[Notice], Flags]:
    """What the most folds' fits would warn of, and which folds those are."""
    percents = _warned_percent(_sparse_shares_outside(cells, folds, examples.frequencies))
    commonest = int(np.bincount(percents).argmax())
    return _warnings(commonest, examples.columns.features), percents == commonest


def _in_small_cells(sizes: NDArray[Any]) -> Floats:
    return np.where(sizes < FEW_ROWS, sizes, 0.0)


def _sparse_shares_outside(cells: Indices, folds: Integers, frequencies: Floats | None) -> Floats:
    """For each fold, the share of the other folds' cases that are in small cells."""
    sizes = np.bincount(cells, frequencies)
    pairs, groups = distinct(folds.astype(np.int64) * len(sizes) + cells)
    inside = np.bincount(groups, frequencies)
    whole = sizes[pairs % len(sizes)]
    changes = np.bincount(pairs // len(sizes), _in_small_cells(whole - inside) - _in_small_cells(whole))
    remaining = np.maximum(sizes.sum() - np.bincount(folds, frequencies), np.finfo(np.float64).tiny)
    return (_in_small_cells(sizes).sum() + changes) / remaining


def _warned_percent(shares: Floats) -> Indices:
    """The percentage that the warning states, or 0 where there is no warning."""
    return np.where(shares > SPARSE_SHARE, np.round(100 * np.minimum(shares, 1)), 0).astype(np.intp)


def _warnings(percent: int, features: list[Feature]) -> list[Notice]:
    if not percent:
        return []
    message = (
        f"The table is too sparse to trust: {percent}% of the rows are in cells with fewer than {FEW_ROWS} rows, and "
        "new rows will often be in cells that were never seen. Use fewer columns, `min_count`, or naive_bayes."
    )
    return [Notice(code="sparse_table", message=message, columns=[feature.name for feature in features])]
