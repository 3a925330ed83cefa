"""Dealt folds: which rows each one tests, and which it learns from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from oddsmith.modeling.examples import Examples
from oddsmith.modeling.validation.answers import Scheme
from oddsmith.schemas import Label
from oddsmith.stats.arrays import Floats, Indices, Integers
from oddsmith.stats.averages import sums_by
from oddsmith.stats.folds import UNTESTED, members
from oddsmith.tables.columns import MISSING


@dataclass(frozen=True)
class Split:
    """One dealing of the rows. A part is a row, or those of a weighted row's copies that fell to one fold."""

    examples: Examples
    rows: Indices
    """Each part's row, in order."""
    folds: Integers
    weights: Floats | None
    tested_weights: Floats | None
    """Under leave-one-out a part is one copy, whose prediction stands for all the copies of its row."""
    forward: bool = False
    """Whether a fold trains on only the earlier ones."""

    @cached_property
    def parts(self) -> Examples:
        whole = len(self.rows) == len(self.examples.labels)
        return self.examples if whole else replace(self.examples.take(self.rows), weights=self.weights)

    @cached_property
    def labels(self) -> Integers:
        return self.examples.labels[self.rows]

    @cached_property
    def tested(self) -> Indices:
        return np.flatnonzero((self.folds != UNTESTED) & (self.labels != MISSING))

    @cached_property
    def members(self) -> dict[int, Indices]:
        """For each fold with a row to test, their positions in `tested`."""
        return members(self.folds[self.tested])

    def training(self, fold: int) -> Examples:
        kept = self.folds < fold if self.forward else self.folds != fold
        if self.weights is None:
            return self.examples.take(self.rows[kept])
        weights = sums_by(self.rows[kept], self.weights[kept])
        rows = np.flatnonzero(weights)
        return replace(self.examples.take(rows), weights=weights[rows])


@dataclass(frozen=True)
class Plan:
    scheme: Scheme
    splits: list[Split]
    groups: Integers | None
    """For each row: its group or cluster, or the join of the two."""
    names: list[Label]
    """Of the folds, where a column names them."""
    copies: bool
    """Whether a row stands for as many independent cases as its weight. Otherwise it is one."""

    @property
    def fold_count(self) -> int:
        return sum(len(split.members) for split in self.splits)

    @property
    def single_rows(self) -> bool:
        """Whether every fold tests one row."""
        return self.fold_count == sum(len(split.tested) for split in self.splits)
