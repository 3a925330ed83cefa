"""Columns that are mostly zero, as their other cells."""

from typing import NamedTuple

import numpy as np

from oddsmith.stats.arrays import Flags, Floats, Indices, Integers


class SparseCells(NamedTuple):
    rows: Indices
    columns: Indices
    values: Floats
    height: int
    width: int

    @classmethod
    def of(cls, columns: list[Floats], height: int) -> "SparseCells":
        """Every cell that is not 0, so the missing ones too."""
        rows = [(column != 0).nonzero()[0] for column in columns]
        values = [column[own] for column, own in zip(columns, rows, strict=True)]
        positions = np.repeat(np.arange(len(columns)), [len(own) for own in rows])
        return cls(np.concatenate(rows), positions, np.concatenate(values), height, len(columns))

    def take(self, cells: Indices) -> "SparseCells":
        return self._replace(rows=self.rows[cells], columns=self.columns[cells], values=self.values[cells])

    def positive(self) -> "SparseCells":
        return self.take(np.flatnonzero(self.values > 0))

    def weighted(self, weights: Floats | None) -> Floats:
        """Each value times its row's weight."""
        return self.values if weights is None else self.values * weights[self.rows]

    def column_sums(self, amounts: Floats, groups: Integers, count: int) -> Floats:
        """Groups by columns, from an amount and a group for each cell."""
        sums = np.bincount(groups * np.intp(self.width) + self.columns, amounts, count * self.width)
        return np.asarray(sums, np.float64).reshape(count, self.width)

    def row_sums(self, factors: Floats | Flags) -> Floats:
        """Classes by rows, from classes by cells: the sum of each row's values times their factors."""
        return np.array([np.bincount(self.rows, self.values * own, self.height) for own in factors], np.float64)
