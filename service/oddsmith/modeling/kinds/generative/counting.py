"""Counting: the classes' shares in each cell of the features' joint table."""

from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from oddsmith.errors import InvalidInput, Place
from oddsmith.modeling.examples import Examples
from oddsmith.modeling.kinds.base import Fit, HeldOut, Reported, Scorer
from oddsmith.modeling.kinds.generative.agreement import reported_parameters, require_same
from oddsmith.modeling.kinds.generative.common import (
    MAX_PSEUDO_COUNT,
    Generative,
    by_class,
    check_priors,
    fold_sums,
    has_unlabeled,
)
from oddsmith.modeling.kinds.generative.sparse_table import sparse_warnings, sparse_warnings_of_folds
from oddsmith.modeling.kinds.parameters import Cell, CountingParameters
from oddsmith.modeling.results import FitStatistics
from oddsmith.modeling.stored import Array, PackedMatrix, Stored, require
from oddsmith.schemas import Label
from oddsmith.stats.arrays import Flags, Floats, Indices, Integers
from oddsmith.stats.cells import CellIndex
from oddsmith.tables.columns import MISSING, UNSEEN, Feature, Rows, Values

MAX_NUMBER_LEVELS = 32
REPORTED_CELLS = 1000


class Axis(Stored):
    """One feature of the joint table. Its slots are UNSEEN, MISSING, then its levels."""

    levels: int = Field(ge=1)
    numbers: list[float] = []
    """For a number, the values that are its levels."""

    @classmethod
    def learn(cls, feature: Feature, values: Values) -> "Axis":
        if feature.type == "category":
            return cls(levels=len(feature.levels))
        numbers = np.unique(values[~np.isnan(values)])
        if feature.type == "date" or len(numbers) > MAX_NUMBER_LEVELS or (numbers % 1).any():
            raise InvalidInput(
                "needs_categories",
                f"counting takes categories, and whole numbers with at most {MAX_NUMBER_LEVELS} values, but "
                f"'{feature.name}' is continuous. Cut it into bands, give it the type `category`, leave it out with "
                "`exclude`, or use naive_bayes.",
                [Place(column=feature.name)],
            )
        return cls(levels=len(numbers), numbers=numbers.tolist())

    def slots(self, values: Values) -> Integers:
        if not self.numbers:
            return values - UNSEEN
        numbers = np.array(self.numbers)
        nearest = np.minimum(numbers.searchsorted(values), self.levels - 1)
        return np.where(numbers[nearest] == values, nearest, np.where(np.isnan(values), MISSING, UNSEEN)) - UNSEEN

    def labels(self, feature: Feature) -> list[Label | None]:
        """By slot."""
        return [None, None, *(feature.levels or map(int, self.numbers))]

    def fits(self, feature: Feature) -> bool:
        if feature.type == "category":
            return not self.numbers and self.levels == len(feature.levels)
        return len(self.numbers) == self.levels and all(low < high for low, high in pairwise(self.numbers))


class CountingScorer(Scorer):
    form: Literal["counting"] = "counting"
    priors: Array
    smoothing: Annotated[float, Field(ge=0, le=MAX_PSEUDO_COUNT)]
    axes: list[Axis]
    cells: PackedMatrix
    """The slots of each cell seen, in sorted order."""
    counts: PackedMatrix
    """Cells by classes: the weight of the labelled rows."""
    unlabeled: PackedMatrix
    """Cells by 1: the weight of the other rows."""

    def log_probabilities(self, rows: Rows) -> Floats:
        cells, seen = self._find(rows)
        return self._log_probabilities[np.where(seen, cells, -1)]

    def unknown_rows(self, rows: Rows) -> Flags:
        cells, seen = self._find(rows)
        return ~(seen & self.counts[cells].any(axis=1))

    def draw(self, labels: Integers, random: np.random.Generator) -> Rows:
        cells = np.empty(len(labels), np.intp)
        for label in np.unique(labels):
            edges = self._cumulative[label]
            cells[labels == label] = edges[:-1].searchsorted(
                random.random((labels == label).sum()) * edges[-1], "right"
            )
        codes = self.cells[cells].astype(np.int32) + UNSEEN
        numbers = [np.append(axis.numbers, np.nan)[codes[:, at]] for at, axis in enumerate(self.axes) if axis.numbers]
        return Rows(np.reshape(numbers, (-1, len(labels))).T, codes[:, [not axis.numbers for axis in self.axes]])

    @property
    def cells_per_row(self) -> int:
        return 2 * len(self.axes) + len(self.priors)

    @cached_property
    def probabilities(self) -> Floats:
        """Cells by classes."""
        return _cell_probabilities(self.counts, self.smoothing, self.priors)

    def check(self, inputs: list[Feature], classes: int) -> None:
        check_priors(self.priors, classes)
        require(
            len(self.axes) == len(inputs) and all(map(Axis.fits, self.axes, inputs)), "an axis is not its feature's"
        )
        count = len(self.counts)
        shapes = (self.cells.shape, self.counts.shape, self.unlabeled.shape)
        require(shapes == ((count, len(inputs)), (count, classes), (count, 1)), "the cells do not match their counts")
        require((self.counts >= 0).all() and (self.unlabeled >= 0).all(), "a count is negative")
        require(self.counts.any(axis=0).all() and self.counts.max() < 1e100, "a class has no rows, or too many")
        known = (self.cells % 1 == 0) & (self.cells > 0) & (self.cells < _sizes(self.axes))
        require(known.all(), "a cell has an unknown level")
        require((self._index[1] == np.arange(count)).all(), "the cells are repeated or out of order")

    def parameters(self, features: list[Feature], classes: list[Label]) -> CountingParameters:
        labels = list(map(Axis.labels, self.axes, features))
        largest = np.argsort(-self.counts.sum(axis=1), kind="stable")[:REPORTED_CELLS]
        parts = (self.cells[largest].astype(np.intp), self.counts[largest], self.probabilities[largest])
        cells = [
            Cell(
                levels=[by_slot[slot] for by_slot, slot in zip(labels, slots, strict=True)],
                counts=by_class(classes, counts),
                probabilities=by_class(classes, probabilities),
            )
            for slots, counts, probabilities in zip(*(part.tolist() for part in parts), strict=True)
        ]
        return CountingParameters(
            priors=by_class(classes, self.priors.tolist()),
            columns=[feature.name for feature in features],
            cells_seen=len(self.counts),
            cells=cells,
        )

    def check_summary(self, reported: Reported) -> None:
        given = reported_parameters(reported, CountingParameters)
        require_same(given, self.parameters(reported.features, reported.classes))

    def _find(self, rows: Rows) -> tuple[Indices, Flags]:
        numbers, codes = iter(rows.numbers.T), iter(rows.codes.T)
        values = [next(numbers if axis.numbers else codes) for axis in self.axes]
        return self._index[0].find(_slots(self.axes, values, len(rows.codes)))

    @cached_property
    def _index(self) -> tuple[CellIndex, Indices]:
        return CellIndex.learn(self.cells.astype(np.int64), _sizes(self.axes))

    @cached_property
    def _log_probabilities(self) -> Floats:
        """For each cell, then for one that was not seen."""
        with np.errstate(divide="ignore"):
            return np.log(np.vstack([self.probabilities, self.priors]))

    @cached_property
    def _cumulative(self) -> Floats:
        return (self.counts + self.unlabeled * self.probabilities).cumsum(axis=0).T.copy()


class Counting(Generative):
    """The classes' shares among the training rows that have the very same levels."""

    kind: Literal["counting"] = "counting"
    smoothing: float = Field(1, ge=0, le=MAX_PSEUDO_COUNT)
    """Added to the count of each class in each cell that was seen. 0 is maximum likelihood."""

    def fit(self, examples: Examples) -> Fit:
        axes, slots, cells = _tabulate(examples)
        size, columns = cells.max() + 1, len(examples.classes) + 1
        weights = np.bincount(cells * columns + examples.labels + 1, examples.weights, size * columns)
        unlabeled, counts = np.hsplit(weights.reshape(size, columns).astype(np.float64), [1])
        # EM's fixed point: an unlabeled row follows its cell's shares, and so changes the priors alone.
        totals = (counts + unlabeled * _cell_probabilities(counts, self.smoothing, 0)).sum(axis=0)
        one_row = np.empty(size, np.intp)
        one_row[cells] = np.arange(len(cells))
        scorer = CountingScorer(
            priors=totals / totals.sum(),
            smoothing=self.smoothing,
            axes=axes,
            cells=slots[one_row],
            counts=counts,
            unlabeled=unlabeled,
        )
        features = examples.columns.features
        warnings = sparse_warnings(examples, cells)
        return Fit(self, features, scorer, lambda: _describe(scorer, examples), warnings, class_prior=scorer.priors)

    def hold_out(self, examples: Examples, folds: Integers) -> HeldOut | None:
        if has_unlabeled(examples):
            return None
        (_, slots, cells), sums = _tabulate(examples), fold_sums(examples, folds)
        done = sums.complete
        for column in slots.T:
            # A fold's own fit would drop a column that is constant outside it.
            levels = np.count_nonzero(np.bincount(column))
            done &= levels - sums.keys_only_inside(column) > 1
        warnings, alike = sparse_warnings_of_folds(examples, cells, folds)
        with np.errstate(all="ignore"):  # probabilities of 0, and folds that are left undone
            priors = (sums.class_weights / sums.class_weights.sum(axis=0)).T[folds]
            scores = np.log(_cell_probabilities(sums.alike_outside(cells).T, self.smoothing, priors))
        return HeldOut(scores, done & alike, warnings)


def _cell_probabilities(counts: Floats, smoothing: float, priors: Floats | float) -> Floats:
    seen = counts.any(axis=1, keepdims=True)
    smoothed = np.where(seen, counts + smoothing, 1)
    return np.where(seen, smoothed / smoothed.sum(axis=1, keepdims=True), priors)


def _sizes(axes: list[Axis]) -> list[int]:
    return [axis.levels - UNSEEN for axis in axes]


def _slots(axes: list[Axis], values: list[Values], rows: int) -> Integers:
    return np.array(list(map(Axis.slots, axes, values)), np.int32).reshape(len(axes), rows).T


def _tabulate(examples: Examples) -> tuple[list[Axis], Integers, Indices]:
    """The axes, and each row's slots and cell."""
    columns = examples.columns
    axes = list(map(Axis.learn, columns.features, columns.values))
    slots = _slots(axes, columns.values, columns.rows)
    return axes, slots, CellIndex.learn(slots, _sizes(axes))[1]


def _describe(scorer: CountingScorer, examples: Examples) -> dict[str, Any]:
    parameters = scorer.parameters(examples.columns.features, examples.classes)
    return {"fit": FitStatistics(iterations=0, parameters=scorer.counts.size - 1), "parameters": parameters}
