"""Weighted sums by class, inside each fold and outside it.

A total is summed from the folds' parts, so that taking its only part away leaves exactly 0.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddsmith.stats.arrays import Flags, Floats, Indices, Integers
from oddsmith.stats.cells import distinct
from oddsmith.stats.class_moments import SAFE


@dataclass(frozen=True)
class FoldSums:
    labels: Integers
    classes: int
    weights: Floats | None
    folds: Integers

    @cached_property
    def fold_count(self) -> int:
        return int(self.folds.max()) + 1

    @cached_property
    def class_weights(self) -> Floats:
        """Classes by folds: the weight that each fold is trained on."""
        return self.outside(np.ones(len(self.labels)))

    @property
    def complete(self) -> Flags:
        """The folds that are trained on every class."""
        return (self.class_weights > SAFE * self.class_weights.max(axis=1, keepdims=True)).all(axis=0)

    def inside(self, values: NDArray[Any]) -> Floats:
        """Classes by folds."""
        weighted = values if self.weights is None else values * self.weights
        sums = np.bincount(self._groups, weighted, self.classes * self.fold_count)
        return np.asarray(sums, np.float64).reshape(self.classes, -1)

    def outside(self, values: NDArray[Any]) -> Floats:
        """Classes by folds."""
        inside = self.inside(values)
        return inside.sum(axis=1, keepdims=True) - inside

    def alike_outside(self, keys: Indices) -> Floats:
        """Classes by rows: the weight, in the other folds, of the rows that share the row's key."""
        size = keys.max() + 1
        pairs, groups = distinct(self.folds * size + keys)
        inside = np.bincount(self.labels * np.intp(len(pairs)) + groups, self.weights, self.classes * len(pairs))
        by_class = inside.reshape(self.classes, -1)
        totals = np.array([np.bincount(pairs % size, part, size) for part in by_class], np.float64)
        return (totals[:, pairs % size] - by_class).take(groups, axis=1)

    def keys_only_inside(self, keys: Integers) -> Indices:
        """For each fold, how many keys occur in no other. A negative key is none."""
        given = keys >= 0
        keys, folds = keys[given], self.folds[given]
        home = np.full(int(keys.max()) + 1, -1)
        home[keys] = folds
        home[keys[home[keys] != folds]] = -1
        return np.bincount(home[home >= 0], minlength=self.fold_count)

    @cached_property
    def _groups(self) -> Indices:
        return self.labels * np.intp(self.fold_count) + self.folds
