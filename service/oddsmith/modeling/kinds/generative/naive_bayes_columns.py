"""The distributions that a fitted naive Bayes model stores, one for each column."""

from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from oddsmith.modeling.kinds.generative.common import by_class, draw_levels
from oddsmith.modeling.kinds.parameters import GaussianColumn, LevelColumn
from oddsmith.modeling.stored import Array, Stored
from oddsmith.schemas import Label, omitted
from oddsmith.stats.arrays import Floats, Integers
from oddsmith.stats.naive_bayes import level_scores
from oddsmith.tables.columns import MISSING, UNSEEN, Feature, Values

MAX_COUNT = 1e15
"""A larger count is scored as this one, so that no score overflows."""


class Normal(Stored):
    """A number that is Gaussian within each class."""

    form: Literal["normal"] = "normal"
    means: list[float]
    deviations: list[Annotated[float, Field(gt=0)]]
    average: list[float]
    """For each class, the training mean of what this column adds to its score."""

    @cached_property
    def heights(self) -> Floats:
        """Each class's log-density at its mean, less the first's."""
        return np.log(self.deviations[0]) - np.log(self.deviations)

    @property
    def free_parameters(self) -> int:
        return 2 * len(self.means)

    def fits(self, feature: Feature, classes: int) -> bool:
        return feature.type != "category" and len(self.means) == len(self.deviations) == len(self.average) == classes

    def cell_scores(self, cells: Floats) -> Floats:
        """Rows by classes."""
        scores = self.heights - ((cells[:, None] - self.means) / self.deviations) ** 2 / 2
        return np.where(np.isnan(cells)[:, None], 0, scores)

    def draw(self, labels: Integers, random: np.random.Generator) -> Values:
        return random.normal(np.take(self.means, labels), np.take(self.deviations, labels))

    def described(self, feature: Feature, classes: list[Label]) -> GaussianColumn:
        squares = (each * each for each in self.deviations)
        variances = by_class(classes, (square if square < np.inf else None for square in squares))
        return GaussianColumn(name=feature.name, means=by_class(classes, self.means), variances=variances)


class Discrete(Stored):
    """A category, or a number that is 0 or 1."""

    form: Literal["category", "binary"]
    counts: Array
    """Classes by levels, after smoothing."""
    average: list[float]
    tick_box: bool = omitted(False)
    """Whether the first of two levels is the empty cell, which is otherwise skipped."""

    @cached_property
    def scores(self) -> Floats:
        """By UNSEEN, MISSING and each level: each class's log-probability, then 1 for each class where that is 0."""
        scores = np.vstack(level_scores(self.counts, self.counts.sum(axis=1, keepdims=True))).T
        skipped = np.zeros(scores.shape[1])
        if not self.tick_box:
            return np.vstack([skipped, skipped, scores])
        if self.form == "category":
            return np.vstack([skipped, scores])
        return np.vstack([skipped, scores[0], scores])

    @property
    def free_parameters(self) -> int:
        return self.counts.size - len(self.counts)

    def fits(self, feature: Feature, classes: int) -> bool:
        shape = (classes, 2 if self.form == "binary" else len(feature.levels) + self.tick_box)
        if (feature.type == "category") != (self.form == "category") or self.counts.shape != shape:
            return False
        return len(self.average) == classes and bool((self.counts >= 0).all() and self.counts.any(axis=1).all())

    def cell_scores(self, cells: Values) -> Floats:
        """Rows by classes."""
        codes = cells if self.form == "category" else np.where(np.isnan(cells), MISSING, cells >= 0.5)
        return self.scores[codes - UNSEEN, : len(self.counts)]

    def draw(self, labels: Integers, random: np.random.Generator) -> Values:
        drawn = draw_levels(self.counts[labels], random)
        if not self.tick_box:
            return drawn
        if self.form == "category":
            return drawn + MISSING
        return np.where(drawn, 1, np.nan)

    def described(self, feature: Feature, classes: list[Label]) -> LevelColumn:
        levels: list[Label | None] = [*(feature.levels or [0, 1])]
        if self.tick_box:
            levels = [None, levels[-1]]
        is_bernoulli = self.tick_box or not feature.levels or isinstance(feature.levels[0], bool)
        return LevelColumn(
            name=feature.name,
            distribution="bernoulli" if is_bernoulli else "categorical",
            levels=levels,
            probabilities=by_class(classes, (self.counts / self.counts.sum(axis=1, keepdims=True)).tolist()),
        )


class Count(Stored):
    """One of the columns that together are multinomial within each class."""

    form: Literal["count"] = "count"
    counts: list[Annotated[float, Field(ge=0, le=1e100)]]
    """For each class, after smoothing."""
    average: list[float]

    def fits(self, feature: Feature, classes: int) -> bool:
        return feature.type == "number" and len(self.counts) == len(self.average) == classes


AnyColumn = Normal | Discrete | Count
