"""Fitted regressions: probabilities, intervals and contributions for new rows."""

from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import Field
from scipy import special

from oddsmith.modeling.blueprint import Blueprint
from oddsmith.modeling.kinds.base import Contributions, Reported, Scorer
from oddsmith.modeling.kinds.regression.agreement import check_coefficients
from oddsmith.modeling.linear import LinearScore
from oddsmith.modeling.stored import Array, PackedMatrix, Stored, require
from oddsmith.stats.arrays import Z_95, Floats
from oddsmith.stats.curvature import Covariance
from oddsmith.stats.likelihoods import Multinomial
from oddsmith.stats.links import LINKS, LinkName
from oddsmith.stats.posterior import averaged_log_probabilities
from oddsmith.tables.columns import Feature, Rows

ENDS = np.array([-Z_95, Z_95])


class Uncertainty(Stored):
    """The covariance of the coefficients on 1 and `terms - means + shift`, in the parts that `Covariance` has."""

    shift: Array
    deviations: Array
    """The square roots of the diagonal part."""
    root: PackedMatrix
    subtracted: int = Field(0, ge=0)
    shared: Array | None = Field(None, exclude_if=lambda value: value is None)
    """The square roots of the part that all equations have in common."""

    def of_scores(self, blueprint: Blueprint, rows: Rows) -> Floats:
        """Rows by equations by equations."""
        terms = np.ones((len(rows.numbers), 1, 1 + len(self.shift)))
        terms[:, 0, 1:] = blueprint.matrix(rows) + self.shift
        spread, own = np.matvec(self._roots, terms), terms * self.deviations.reshape(-1, terms.shape[2])
        signed = Covariance(self.deviations, self.root, self.subtracted).signed(spread)
        variances = np.vecdot(own, own)[:, None] * np.eye(own.shape[1])
        covariances = np.vecdot(signed[:, :, None], spread[:, None]) + variances
        if self.shared is not None:
            common = terms * self.shared
            covariances += np.vecdot(common, common)[:, None]
        return covariances

    def errors(self, means: Floats) -> Floats:
        """Equations by the intercept and the terms: the standard errors that a summary reports."""
        width = 1 + len(means)
        origin = np.append(1, self.shift - means)
        roots = self.root.reshape(-1, width, self.root.shape[1]).copy()
        roots[:, 0] = origin @ roots
        own = np.hypot(self.deviations.reshape(-1, width), 0 if self.shared is None else self.shared)
        own[:, 0] = np.hypot.reduce(own * origin, axis=1)
        # Squares are taken in each term's own units, in which they cannot overflow.
        units = np.maximum(np.maximum(np.abs(roots).max(axis=2), np.abs(own)), np.finfo(np.float64).tiny)
        roots /= units[:, :, None]
        signed = Covariance(self.deviations, self.root, self.subtracted).signed(roots)
        return units * np.sqrt(np.maximum(np.vecdot(signed, roots) + (own / units) ** 2, 0))

    @cached_property
    def _roots(self) -> Floats:
        return np.ascontiguousarray(self.root.reshape(-1, 1 + len(self.shift), self.root.shape[1]).mT)


class RegressionScorer(Scorer):
    score: LinearScore
    uncertainty: Uncertainty | None

    @property
    def cells_per_row(self) -> int:
        return self.score.cells_per_row + (len(self.uncertainty.deviations) // 4 if self.uncertainty else 0)

    def positive_inputs(self) -> list[int]:
        return self.score.blueprint.logarithms

    def check(self, inputs: list[Feature], classes: int) -> None:
        self.score.check(inputs)
        equations, terms = self.score.slopes.shape
        require(equations == classes - 1, "there is not one equation for each class but the first")
        if spread := self.uncertainty:
            size = equations * (terms + 1)
            require(spread.shift.shape == (terms,) and spread.deviations.shape == (size,), "bad covariance")
            require(spread.root.ndim == 2 and len(spread.root) == size <= spread.root.size, "bad covariance")
            require(spread.shared is None or spread.shared.shape == (terms + 1,), "bad covariance")

    def check_summary(self, reported: Reported) -> None:
        with np.errstate(all="ignore"):
            errors = None if self.uncertainty is None else self.uncertainty.errors(self.score.blueprint.means)
            check_coefficients(reported, self.score, errors)

    def _additive(self, rows: Rows) -> Contributions:
        """With the first class's score at 0."""
        shares = np.pad(self.score.shares(rows), [(0, 0), (0, 0), (1, 0)])
        return Contributions(np.append(0, self.score.intercepts), shares)


class BinaryScorer(RegressionScorer):
    form: Literal["binary"] = "binary"
    link: LinkName
    positive: Literal[0, 1]
    """The class whose probability the link gives."""

    def log_probabilities(self, rows: Rows) -> Floats:
        pair = self._negative_and_positive(rows)
        return pair if self.positive else pair[:, ::-1].copy()

    def interval(self, rows: Rows) -> Floats:
        if self.uncertainty is None:
            return super().interval(rows)
        ends = self.score(rows) + self._deviation(rows) * ENDS
        by_end = np.exp(LINKS[self.link].log_probabilities(ends[:, :, None]))
        pair = np.stack([by_end[:, ::-1, 0], by_end[:, :, 1]], axis=1)
        return pair if self.positive else pair[:, ::-1]

    def contributions(self, rows: Rows) -> Contributions:
        if self.link != "logit":
            return super().contributions(rows)
        baseline, shares = self._additive(rows)
        return Contributions(baseline, shares) if self.positive else Contributions(baseline[::-1], shares[..., ::-1])

    def check(self, inputs: list[Feature], classes: int) -> None:
        require(classes == 2, "a binary model has two classes")
        super().check(inputs, classes)

    def check_summary(self, reported: Reported) -> None:
        require(reported.kind == self._kind, "the kind of model is another")
        require(reported.positive == self.positive, "the positive class is another")
        super().check_summary(reported)

    @property
    def _kind(self) -> str:
        return "logistic" if self.link == "logit" else self.link

    def _negative_and_positive(self, rows: Rows) -> Floats:
        return LINKS[self.link].log_probabilities(self.score(rows))

    def _deviation(self, rows: Rows) -> Floats:
        assert self.uncertainty is not None
        return np.sqrt(np.maximum(self.uncertainty.of_scores(self.score.blueprint, rows)[:, 0], 0))


class PosteriorScorer(BinaryScorer):
    """Probabilities averaged over a normal posterior."""

    form: Literal["posterior"] = "posterior"  # type: ignore[assignment]
    link: Literal["logit"] = "logit"
    uncertainty: Uncertainty

    @property
    def cells_per_row(self) -> int:
        return super().cells_per_row + len(self.uncertainty.deviations) + 40

    def contributions(self, rows: Rows) -> Contributions:
        return Scorer.contributions(self, rows)

    @property
    def _kind(self) -> str:
        return "bayesian_logistic"

    def _negative_and_positive(self, rows: Rows) -> Floats:
        return averaged_log_probabilities(self.score(rows)[:, 0], self._deviation(rows)[:, 0])


class SoftmaxScorer(RegressionScorer):
    form: Literal["softmax"] = "softmax"

    @cached_property
    def _likelihood(self) -> Multinomial:
        return Multinomial(len(self.score.intercepts))

    def check_summary(self, reported: Reported) -> None:
        require(reported.kind == "softmax", "the kind of model is another")
        super().check_summary(reported)

    def log_probabilities(self, rows: Rows) -> Floats:
        return self._likelihood.log_probabilities(self.score(rows))

    def interval(self, rows: Rows) -> Floats:
        """By the delta method, on each class's log-odds against all the others."""
        if self.uncertainty is None:
            return super().interval(rows)
        log_probabilities = self.log_probabilities(rows)
        own = np.eye(log_probabilities.shape[1], dtype=bool)
        rivals = np.where(own, -np.inf, log_probabilities[:, None])
        log_others = np.logaddexp.reduce(rivals, axis=2)
        gradients = (own - np.exp(rivals - log_others[:, :, None]))[:, :, 1:]
        covariance = self.uncertainty.of_scores(self.score.blueprint, rows)
        deviation = np.sqrt(np.maximum(np.vecdot(gradients, np.matvec(covariance[:, None], gradients)), 0))
        return special.expit((log_probabilities - log_others)[:, :, None] + deviation[:, :, None] * ENDS)

    def contributions(self, rows: Rows) -> Contributions:
        return self._additive(rows)
