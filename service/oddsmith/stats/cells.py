"""The distinct rows of a matrix of small codes, found and looked up as integers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddsmith.stats.arrays import Flags, Indices, Integers

LARGEST_KEY = 2**62


class _Stage(NamedTuple):
    """Some columns as the digits of one number, after the cell that the earlier columns gave."""

    columns: slice
    places: NDArray[np.int64]
    """The place value of that cell, then of each column."""
    keys: NDArray[np.int64]

    def keys_of(self, cells: Indices, codes: Integers) -> NDArray[np.int64]:
        return cells * self.places[0] + codes[:, self.columns] @ self.places[1:]


@dataclass(frozen=True)
class CellIndex:
    """Cells are numbered in sorted order. Only those seen take room, however many there could be."""

    stages: list[_Stage]

    @classmethod
    def learn(cls, codes: Integers, sizes: list[int]) -> tuple["CellIndex", Indices]:
        """The index of these rows, each column of which runs from 0 to below its size, and each row's cell."""
        cells, stages, start = np.zeros(len(codes), np.intp), [], 0
        while start < len(sizes):
            places, stop = [1], start
            while stop < len(sizes) and places[0] * sizes[stop] * len(codes) < LARGEST_KEY:
                places = [place * sizes[stop] for place in places] + [1]
                stop += 1
            stage = _Stage(slice(start, stop), np.array(places, np.int64), np.empty(0, np.int64))
            keys, cells = distinct(stage.keys_of(cells, codes))
            stages.append(stage._replace(keys=keys))
            start = stop
        return cls(stages), cells

    def find(self, codes: Integers) -> tuple[Indices, Flags]:
        """Each row's cell, which means something only where the row was seen."""
        cells, seen = np.zeros(len(codes), np.intp), np.ones(len(codes), bool)
        for stage in self.stages:
            keys = stage.keys_of(cells, codes)
            cells = np.minimum(stage.keys.searchsorted(keys), len(stage.keys) - 1)
            seen &= stage.keys[cells] == keys
        return cells, seen


def distinct(keys: NDArray[np.int64]) -> tuple[NDArray[np.int64], Indices]:
    """The sorted keys, none of which is negative, and each row's position among them."""
    if keys.max() > 4 * len(keys):
        return np.unique(keys, return_inverse=True)
    present = np.bincount(keys) > 0  # no sort is needed
    return np.flatnonzero(present), (present.cumsum() - 1)[keys]
