"""What a column of weights means: counts of cases, or how much each sampled case stands for."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.errors import InvalidInput
from oddsmith.modeling.recipe import WeightKind
from oddsmith.schemas import Notice
from oddsmith.stats.arrays import Floats, Integers
from oddsmith.tables import Table

Hashes = NDArray[np.uint64]

MAX_WEIGHT = 1e15
LEAST_SCALED_WEIGHT = 1e-100
SMALL_COUNT = 10
SMALL_SHARE = 0.1
"""Counts run down to a few cases. Survey weights seldom have this share of rows under SMALL_COUNT."""
MAX_PATTERNS_PER_ROW = 5 / 6
"""A table of counts has a row for each class of a pattern, so it has fewer patterns than rows."""
MAX_EXAMINED_CELLS = 100_000
"""A larger table with hardly a small count is taken for a survey, unexamined."""


def check_weights(table: Table, name: str, weights: Floats) -> None:
    invalid = ~((weights >= 0) & (weights <= MAX_WEIGHT))
    if invalid.any():
        raise InvalidInput(
            "invalid_weights",
            f"Weights are numbers from 0 to {MAX_WEIGHT:g}, but '{name}' has {invalid.sum()} that are "
            "negative, missing or larger. Correct those rows, or give them weight 0.",
            table.places(name, np.flatnonzero(invalid)),
        )


def are_whole(weights: Floats) -> bool:
    return bool((weights == np.floor(weights)).all())


def guess_weight_kind(weights: Floats) -> WeightKind:
    return "frequency" if are_whole(weights) else "sampling"


def at_mean_one(weights: Floats) -> Floats:
    """Positive weights on the scale of rows, with none so small that dividing by it overflows."""
    return np.maximum(weights / weights.mean(), LEAST_SCALED_WEIGHT)


def survey_warnings(table: Table, name: str, weights: Floats, target: str, labels: Integers) -> list[Notice]:
    """For weights that were taken as frequencies by default. They and the labels are those of all the table's rows."""
    positive = weights > 0
    small = positive & (weights < SMALL_COUNT)
    if np.count_nonzero(small) >= SMALL_SHARE * np.count_nonzero(positive):
        return []
    if _is_table_of_counts(table, {name, target}, labels):
        return []
    message = (
        f"'{name}' has whole numbers, so it was read as frequencies: {np.count_nonzero(positive):,} rows count as "
        f"{weights.sum():,.0f} cases. It looks like survey weights, for which standard errors, intervals and tests "
        "are then far too confident. Set `weight_kind` to `sampling`, or to `frequency` if these are counts."
    )
    return [Notice(code="survey_weights", message=message, columns=[name])]


def hash_rows(columns: list[pl.Series], rows: int) -> Hashes:
    """A number for each row's pattern of values."""
    if not columns:
        return np.zeros(rows, np.uint64)
    return pl.DataFrame({str(at): column for at, column in enumerate(columns)}).hash_rows().to_numpy()


def count_cells(patterns: Hashes, labels: Integers) -> tuple[int, int]:
    """How many distinct patterns there are, and how many cells: distinct pairs of a pattern and a class."""
    cells = patterns + labels.astype(np.uint64)
    return pl.Series(patterns).n_unique(), pl.Series(cells).n_unique()


def _is_table_of_counts(table: Table, left_out: set[str], labels: Integers) -> bool:
    """Whether no cell has two rows, and many patterns have several classes.

    Every column has a say, since the cells of a true table repeat over a subset of its columns.
    """
    if table.rows * len(table.columns) > MAX_EXAMINED_CELLS:
        return False
    most = MAX_PATTERNS_PER_ROW * table.rows
    others = (cells.series for name, cells in table.columns.items() if name not in left_out)
    # A row number or a percentage differs in nearly every row, and is no part of a pattern.
    factors = [series for series in others if series.n_unique() <= most]
    patterns, cells = count_cells(hash_rows(factors, table.rows), labels)
    return cells == table.rows and patterns <= most
