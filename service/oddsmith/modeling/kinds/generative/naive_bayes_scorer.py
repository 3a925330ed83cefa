"""A fitted naive Bayes model: a class's score is its log-prior plus one log-likelihood for each cell."""

from functools import cached_property
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from oddsmith.errors import InvalidInput
from oddsmith.modeling.kinds.base import Contributions, Reported, Scorer
from oddsmith.modeling.kinds.generative.agreement import reported_parameters, require_same
from oddsmith.modeling.kinds.generative.common import as_rows, by_class, check_priors
from oddsmith.modeling.kinds.generative.naive_bayes_columns import MAX_COUNT, AnyColumn, Count, Discrete, Normal
from oddsmith.modeling.kinds.parameters import CountColumn, GaussianColumn, LevelColumn, NaiveBayesParameters
from oddsmith.modeling.stored import Array, require
from oddsmith.schemas import Label, omitted
from oddsmith.stats.arrays import Floats, Indices, Integers
from oddsmith.stats.likelihoods import log_normalized
from oddsmith.stats.naive_bayes import level_scores, rule_out
from oddsmith.tables.columns import MISSING, UNSEEN, Feature, Rows, Values

MOST_CACHED_COUNTS = 2000
"""A row of counts is read once, so past this width shorter blocks would only add calls."""


class _Plan(NamedTuple):
    """All columns of one form together. `normal`, `binary` and `counted` are positions among the numbers."""

    normal: Indices
    means: Floats
    precisions: Floats
    heights: Floats
    binary: Indices
    when_one: Floats
    when_zero: Floats
    unlike_zero: Floats
    """What a cell of 0 adds and a missing one does not."""
    counted: Indices
    count_scores: Floats
    level_scores: Floats
    first_level: Indices


class NaiveBayesScorer(Scorer):
    form: Literal["naive_bayes"] = "naive_bayes"
    priors: Array
    columns: list[Annotated[AnyColumn, Field(discriminator="form")]]
    row_totals: list[Annotated[float, Field(ge=0)]] = omitted([])
    """For each class, the mean of a row's sum over the multinomial columns. Only sampling needs it."""

    def log_probabilities(self, rows: Rows) -> Floats:
        plan, classes = self._plan, len(self.priors)
        scores = np.zeros((len(rows.numbers), len(plan.level_scores)))
        scores[:, :classes] = np.log(self.priors)
        if len(plan.normal):
            scores[:, :classes] += self._normal_scores(_pick(rows.numbers, plan.normal))
        if len(plan.binary):
            scores += self._binary_scores(_pick(rows.numbers, plan.binary))
        if len(plan.counted):
            scores += np.matvec(plan.count_scores, _as_counts(_pick(rows.numbers, plan.counted)))
        if len(plan.first_level):
            scores += np.add.reduce(plan.level_scores.take(rows.codes + plan.first_level, axis=1), axis=2).T
        return log_normalized(rule_out(scores.T[:classes], scores.T[classes:]) if self.has_zeros else scores.T)

    def contributions(self, rows: Rows) -> Contributions:
        if self.has_zeros:
            raise InvalidInput(
                "not_additive",
                "This model gives some levels or counts probability 0, so their contributions are infinite. "
                "Train it with `smoothing` above 0.",
            )
        shares = np.empty((len(rows.numbers), len(self.columns), len(self.priors)))
        for at, (column, cells) in enumerate(zip(self.columns, self._cells(rows), strict=True)):
            if not isinstance(column, Count):
                shares[:, at] = column.cell_scores(cells)
        counts = _as_counts(rows.numbers[:, self._plan.counted])
        shares[:, list(self._count_columns)] = counts[:, :, None] * self._plan.count_scores.T
        averages = np.reshape([column.average for column in self.columns], (-1, len(self.priors)))
        return Contributions(np.log(self.priors) + averages.sum(axis=0), shares - averages)

    def draw(self, labels: Integers, random: np.random.Generator) -> Rows:
        numbers: list[Values] = []
        codes: list[Values] = []
        counts = iter(self._draw_counts(labels, random).T)
        for column in self.columns:
            if isinstance(column, Count):
                numbers.append(next(counts))
            elif column.form == "category":
                codes.append(column.draw(labels, random))
            else:
                numbers.append(column.draw(labels, random))
        return as_rows(numbers, codes, len(labels))

    def parameters(self, features: list[Feature], classes: list[Label]) -> NaiveBayesParameters:
        shares = iter(self._count_shares.T.tolist())
        columns: list[GaussianColumn | LevelColumn | CountColumn] = []
        for column, feature in zip(self.columns, features, strict=True):
            if isinstance(column, Count):
                columns.append(CountColumn(name=feature.name, probabilities=by_class(classes, next(shares))))
            else:
                columns.append(column.described(feature, classes))
        return NaiveBayesParameters(priors=by_class(classes, self.priors.tolist()), columns=columns)

    @property
    def free_parameters(self) -> int:
        """Apart from the priors."""
        separate = sum(column.free_parameters for column in self.columns if not isinstance(column, Count))
        return separate + len(self.priors) * max(len(self._count_columns) - 1, 0)

    @cached_property
    def count_scores(self) -> Floats:
        """By multinomial column: each class's log-probability, then 1 for each class where that is 0."""
        return np.vstack(level_scores(self._counts, self._count_totals))

    @cached_property
    def has_zeros(self) -> bool:
        in_levels = any(isinstance(column, Discrete) and not column.counts.all() for column in self.columns)
        return in_levels or not self._counts.all()

    @cached_property
    def cells_per_row(self) -> int:
        counts = len(self._count_columns)
        return 2 * (len(self.priors) + 1) * (len(self.columns) - counts) + min(2 * counts, MOST_CACHED_COUNTS)

    def check(self, inputs: list[Feature], classes: int) -> None:
        check_priors(self.priors, classes)
        require(len(self.columns) == len(inputs), "there is not one distribution for each feature")
        for column, feature in zip(self.columns, inputs, strict=True):
            require(column.fits(feature, classes), "a distribution does not match its feature and the classes")
        if self._count_columns:
            require(self._counts.any(axis=1).all(), "a class has no counts")
            require(len(self.row_totals) == classes, "there is not one row total for each class")

    def check_summary(self, reported: Reported) -> None:
        given = reported_parameters(reported, NaiveBayesParameters)
        with np.errstate(all="ignore"):
            require_same(given, self.parameters(reported.features, reported.classes))

    def _draw_counts(self, labels: Integers, random: np.random.Generator) -> Floats:
        """Independent Poisson counts are a Poisson total that is shared out by the multinomial."""
        if not self._count_columns:
            return np.empty((len(labels), 0))
        means = np.minimum(self._count_shares * np.array(self.row_totals)[:, None], MAX_COUNT)
        return random.poisson(means[labels]).astype(np.float64)

    @cached_property
    def _count_columns(self) -> dict[int, Count]:
        return {at: column for at, column in enumerate(self.columns) if isinstance(column, Count)}

    @cached_property
    def _counts(self) -> Floats:
        """Classes by multinomial columns."""
        return _side_by_side([column.counts for column in self._count_columns.values()], len(self.priors))

    @property
    def _count_totals(self) -> Floats:
        totals = self._counts.sum(axis=1, keepdims=True)
        return np.broadcast_to(totals, self._counts.shape)

    @cached_property
    def _count_shares(self) -> Floats:
        return self._counts / self._count_totals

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
        return scores - np.vecdot(gaps[:, None], plan.unlike_zero) if gaps.any() else scores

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
            unlike_zero=_side_by_side([scores[-2] - scores[MISSING - UNSEEN] for scores in binary], outputs),
            counted=np.flatnonzero(forms == "count"),
            count_scores=self.count_scores[:outputs],
            level_scores=np.vstack([np.empty((0, outputs)), *categories]).T.copy(),
            first_level=sizes.cumsum() - sizes - UNSEEN,
        )


def _as_counts(cells: Floats) -> Floats:
    """A missing or negative cell counts nothing."""
    counts = np.fmax(cells, 0)
    return np.minimum(counts, MAX_COUNT, out=counts)


def _side_by_side(columns: list[Floats] | list[list[float]], length: int) -> Floats:
    return np.reshape(columns, (-1, length)).T.copy()


def _pick(numbers: Floats, positions: Indices) -> Floats:
    return numbers if len(positions) == numbers.shape[1] else numbers.take(positions, axis=1)
