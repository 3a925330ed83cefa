"""A fitted naive Bayes model: a class's score is its log-prior plus one log-likelihood for each cell."""

from functools import cached_property
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from oddsmith.errors import InvalidInput
from oddsmith.modeling.kinds.base import Contributions, Scorer
from oddsmith.modeling.kinds.generative.common import as_rows, check_priors, draw_levels
from oddsmith.modeling.stored import Array, Stored, require
from oddsmith.stats.arrays import Floats, Indices, Integers
from oddsmith.stats.likelihoods import log_normalized
from oddsmith.stats.naive_bayes import level_scores, rule_out
from oddsmith.tables.columns import UNSEEN, Feature, Rows, Values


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


class Discrete(Stored):
    """A category, or a number that is 0 or 1."""

    form: Literal["category", "binary"]
    counts: Array
    """Classes by levels, after smoothing."""
    average: list[float]

    @cached_property
    def scores(self) -> Floats:
        """By UNSEEN, MISSING and each level: each class's log-probability, then 1 for each class where that is 0."""
        scores = np.vstack(level_scores(self.counts, self.counts.sum(axis=1, keepdims=True))).T
        return np.vstack([np.zeros((-UNSEEN, scores.shape[1])), scores])

    @property
    def free_parameters(self) -> int:
        return self.counts.size - len(self.counts)

    def fits(self, feature: Feature, classes: int) -> bool:
        shape = (classes, 2 if self.form == "binary" else len(feature.levels))
        if (feature.type == "category") != (self.form == "category") or self.counts.shape != shape:
            return False
        return len(self.average) == classes and bool((self.counts >= 0).all() and self.counts.any(axis=1).all())


class _Plan(NamedTuple):
    """All columns of one form together. `normal` and `binary` are positions among the numbers."""

    normal: Indices
    means: Floats
    precisions: Floats
    heights: Floats
    binary: Indices
    when_one: Floats
    when_zero: Floats
    level_scores: Floats
    first_level: Indices


class NaiveBayesScorer(Scorer):
    form: Literal["naive_bayes"] = "naive_bayes"
    priors: Array
    columns: list[Annotated[Normal | Discrete, Field(discriminator="form")]]

    def log_probabilities(self, rows: Rows) -> Floats:
        plan, classes = self._plan, len(self.priors)
        scores = np.zeros((len(rows.numbers), len(plan.level_scores)))
        scores[:, :classes] = np.log(self.priors)
        if len(plan.normal):
            scores[:, :classes] += self._normal_scores(_pick(rows.numbers, plan.normal))
        if len(plan.binary):
            scores += self._binary_scores(_pick(rows.numbers, plan.binary))
        if len(plan.first_level):
            scores += np.add.reduce(plan.level_scores.take(rows.codes + plan.first_level, axis=1), axis=2).T
        return log_normalized(rule_out(scores.T[:classes], scores.T[classes:]) if self.has_zeros else scores.T)

    def contributions(self, rows: Rows) -> Contributions:
        if self.has_zeros:
            raise InvalidInput(
                "not_additive",
                "This model gives some levels probability 0, so their contributions are infinite. "
                "Train it with `smoothing` above 0.",
            )
        shares = np.empty((len(rows.numbers), len(self.columns), len(self.priors)))
        for at, (column, cells) in enumerate(zip(self.columns, self._cells(rows), strict=True)):
            if isinstance(column, Normal):
                scores = column.heights - ((cells[:, None] - column.means) / column.deviations) ** 2 / 2
                shares[:, at] = np.where(np.isnan(cells)[:, None], 0, scores)
            else:
                codes = cells if column.form == "category" else np.where(np.isnan(cells), UNSEEN, cells >= 0.5)
                shares[:, at] = column.scores[codes - UNSEEN, : len(self.priors)]
        averages = np.reshape([column.average for column in self.columns], (-1, len(self.priors)))
        return Contributions(np.log(self.priors) + averages.sum(axis=0), shares - averages)

    def draw(self, labels: Integers, random: np.random.Generator) -> Rows:
        numbers: list[Values] = []
        codes: list[Values] = []
        for column in self.columns:
            if isinstance(column, Normal):
                numbers.append(random.normal(np.take(column.means, labels), np.take(column.deviations, labels)))
            else:
                (codes if column.form == "category" else numbers).append(draw_levels(column.counts[labels], random))
        return as_rows(numbers, codes, len(labels))

    @cached_property
    def has_zeros(self) -> bool:
        return any(isinstance(column, Discrete) and not column.counts.all() for column in self.columns)

    @cached_property
    def cells_per_row(self) -> int:
        return 2 * (len(self.priors) + 1) * len(self.columns)

    def check(self, inputs: list[Feature], classes: int) -> None:
        check_priors(self.priors, classes)
        require(len(self.columns) == len(inputs), "there is not one distribution for each feature")
        for column, feature in zip(self.columns, inputs, strict=True):
            require(column.fits(feature, classes), "a distribution does not match its feature and the classes")

    def _normal_scores(self, cells: Floats) -> Floats:
        plan = self._plan
        distances = cells[:, None] - plan.means
        distances *= plan.precisions
        squares, heights = np.vecdot(distances, distances), plan.heights.sum(axis=1)
        if np.isnan(squares).any():
            gaps = np.isnan(cells)[:, None]
            np.copyto(distances, 0, where=gaps)
            squares, heights = np.vecdot(distances, distances), heights - np.vecdot(gaps, plan.heights)
        return heights - squares / 2

    def _binary_scores(self, cells: Floats) -> Floats:
        plan, gaps = self._plan, np.isnan(cells)
        scores = np.matvec(plan.when_one - plan.when_zero, (cells >= 0.5).astype(np.float64)) + plan.when_zero.sum(
            axis=1
        )
        return scores - np.vecdot(gaps[:, None], plan.when_zero) if gaps.any() else scores

    def _cells(self, rows: Rows) -> list[Values]:
        numbers, codes = iter(rows.numbers.T), iter(rows.codes.T)
        return [next(codes if column.form == "category" else numbers) for column in self.columns]

    @cached_property
    def _plan(self) -> _Plan:
        classes = len(self.priors)
        outputs = classes * (1 + self.has_zeros)
        forms = np.array([column.form for column in self.columns if column.form != "category"], str)
        normal = [column for column in self.columns if isinstance(column, Normal)]
        binary, categories = (
            [each.scores[:, :outputs] for each in self.columns if isinstance(each, Discrete) and each.form == form]
            for form in ("binary", "category")
        )
        sizes = np.array([len(scores) for scores in categories], np.intp)
        return _Plan(
            normal=np.flatnonzero(forms == "normal"),
            means=_side_by_side([column.means for column in normal], classes),
            precisions=1 / _side_by_side([column.deviations for column in normal], classes),
            heights=_side_by_side([column.heights for column in normal], classes),
            binary=np.flatnonzero(forms == "binary"),
            when_one=_side_by_side([scores[-1] for scores in binary], outputs),
            when_zero=_side_by_side([scores[-2] for scores in binary], outputs),
            level_scores=np.vstack([np.empty((0, outputs)), *categories]).T.copy(),
            first_level=sizes.cumsum() - sizes - UNSEEN,
        )


def _side_by_side(columns: list[Floats] | list[list[float]], length: int) -> Floats:
    return np.reshape(columns, (-1, length)).T.copy()


def _pick(numbers: Floats, positions: Indices) -> Floats:
    return numbers if len(positions) == numbers.shape[1] else numbers.take(positions, axis=1)
