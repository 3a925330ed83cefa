"""Weighted sums by class, inside each fold and outside it.

A total is summed from the folds' parts, so that taking its only part away leaves exactly 0.
"""

from dataclasses import dataclass, replace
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
    scales: Floats
    """For each fold, what its own fit multiplies the other folds' weights by. Sums outside a fold include it."""

    @classmethod
    def of(
        cls, labels: Integers, classes: int, weights: Floats | None, folds: Integers, *, rescaled: bool = False
    ) -> "FoldSums":
        """With `rescaled`, each fold's fit brings its weights to a mean of 1."""
        if not rescaled:
            return cls(labels, classes, weights, folds, np.ones(int(folds.max()) + 1))
        held = np.bincount(folds, weights)
        # Added from each side, since a subtraction would lose the light folds beside a heavy one.
        before = np.append(0, held[:-1].cumsum())
        after = np.append(held[:0:-1].cumsum()[::-1], 0)
        return cls(labels, classes, weights, folds, (len(folds) - np.bincount(folds)) / (before + after))

    def of_cells(self, rows: Indices, weights: Floats) -> "FoldSums":
        """Sums over cells of these rows, each with a weight of its own."""
        return replace(self, labels=self.labels[rows], weights=weights, folds=self.folds[rows])

    @property
    def fold_count(self) -> int:
        return len(self.scales)

    @cached_property
    def class_weights(self) -> Floats:
        """Classes by folds: the weight that each fold is trained on."""
        return self.outside(np.ones(len(self.labels)))

    @property
    def complete(self) -> Flags:
        """The folds that are trained on every class."""
        weights = self.class_weights / self.scales
        return (weights > SAFE * weights.max(axis=1, keepdims=True)).all(axis=0)

    def inside(self, values: NDArray[Any]) -> Floats:
        """Classes by folds."""
        weighted = values if self.weights is None else values * self.weights
        sums = np.bincount(self._groups, weighted, self.classes * self.fold_count)
        return np.asarray(sums, np.float64).reshape(self.classes, -1)

    def outside(self, values: NDArray[Any]) -> Floats:
        """Classes by folds."""
        inside = self.inside(values)
        return (inside.sum(axis=1, keepdims=True) - inside) * self.scales

    def alike_outside(self, keys: Indices) -> Floats:
        """Classes by rows: the weight, in the other folds, of the rows that share the row's key."""
        size = keys.max() + 1
        pairs, groups = distinct(self.folds * size + keys)
        inside = np.bincount(self.labels * np.intp(len(pairs)) + groups, self.weights, self.classes * len(pairs))
        by_class = inside.reshape(self.classes, -1)
        totals = np.array([np.bincount(pairs % size, part, size) for part in by_class], np.float64)
        outside = (totals[:, pairs % size] - by_class) * self.scales[pairs // size]
        return outside.take(groups, axis=1)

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
