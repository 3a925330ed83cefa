"""Quadratic discriminant analysis: Gaussian classes, each with a covariance of its own."""

from functools import cached_property
from typing import Annotated, ClassVar, Literal

import numpy as np

from oddsmith.errors import InvalidInput
from oddsmith.modeling.blueprint import Blueprint
from oddsmith.modeling.examples import Examples
from oddsmith.modeling.kinds.base import Reported
from oddsmith.modeling.kinds.generative.agreement import reported_parameters, require_close, require_same
from oddsmith.modeling.kinds.generative.class_terms import ClassTerms
from oddsmith.modeling.kinds.generative.common import by_class, for_each_class
from oddsmith.modeling.kinds.generative.discriminant import Amount, Discriminant, DiscriminantScorer, Estimated
from oddsmith.modeling.kinds.generative.population import Population, Sampler
from oddsmith.modeling.kinds.parameters import QdaParameters
from oddsmith.modeling.option_types import ByLabel, one_message
from oddsmith.modeling.stored import Array, PackedMatrix, require
from oddsmith.modeling.terms import Terms
from oddsmith.stats.arrays import Floats, Integers
from oddsmith.stats.likelihoods import log_normalized
from oddsmith.tables.columns import Feature, Rows

ClassShrinkage = Annotated[
    Literal["auto"] | Amount | ByLabel[Amount],
    one_message('Give a number from 0 to 1, one for each class by name, or "auto"'),
]


class QdaScorer(DiscriminantScorer):
    """A class's score is its intercept less ½‖(terms - their training means)·whitener - center‖²."""

    form: Literal["qda"] = "qda"
    blueprint: Blueprint
    intercepts: Array
    whiteners: PackedMatrix
    """Terms by dimensions, for each class in turn."""
    centers: Array
    """Classes by dimensions."""
    population: Population

    def log_probabilities(self, rows: Rows) -> Floats:
        residuals = np.vecmat(self._terms(rows), self.whiteners)
        residuals -= self.centers.ravel()
        by_class = residuals.reshape(len(residuals), *self.centers.shape)
        return log_normalized((self.intercepts - np.vecdot(by_class, by_class) / 2).T)

    def draw(self, labels: Integers, random: np.random.Generator) -> Rows:
        return self._sampler.draw(labels, random)

    @property
    def cells_per_row(self) -> int:
        return 2 * sum(self.whiteners.shape)

    def positive_inputs(self) -> list[int]:
        return self.blueprint.logarithms

    def check(self, inputs: list[Feature], classes: int) -> None:
        self.blueprint.check(inputs)
        self.population.check(self.blueprint, classes)
        require(self.intercepts.shape == (classes,), "there is not one intercept for each class")
        require(self.centers.ndim == 2 and len(self.centers) == classes, "there is not one center for each class")
        require(self.whiteners.shape == (len(self.blueprint.means), self.centers.size), "bad whiteners")

    def parameters(self, terms: ClassTerms) -> QdaParameters:
        covariances = terms.reported_covariances()
        by_name = covariances and by_class(terms.classes, covariances)
        return QdaParameters(**terms.common_parameters(), covariances=by_name)

    @np.errstate(all="ignore")
    def check_summary(self, reported: Reported) -> None:
        given = reported_parameters(reported, QdaParameters)
        require(len(self.population.covariances) == len(self.centers), "there is not one covariance for each class")
        terms = ClassTerms.as_reported(reported, given, self.blueprint, self.population)
        require_same(given, self.parameters(terms))
        require(self.centers.shape[1] == len(terms.used), "`parameters.terms` are not those that are scored")
        whiteners = terms.scaled(self.whiteners.T).reshape(*self.centers.shape, len(terms.used))
        for label, whitener in enumerate(whiteners):
            self._check_derivation(terms, label, whitener)

    def _check_derivation(self, terms: ClassTerms, label: int, whitener: Floats) -> None:
        """A class's whitener, center and intercept are those that its covariance, mean and prior give."""
        covariance = terms.covariances[label]
        deviations = np.sqrt(covariance.diagonal())
        lengths = np.abs(whitener) @ deviations
        whitened = whitener @ covariance @ whitener.T
        require_close(whitened, np.eye(len(whitener)), np.outer(lengths, lengths), "`parameters.covariances` differ")
        mean = terms.means[label]
        sizes = np.abs(whitener) @ (np.abs(mean) + 1)
        require_close(whitener @ mean, self.centers[label], sizes, "`parameters.means` differ")
        log_normaliser = np.linalg.slogdet(whitener * deviations).logabsdet - np.log(deviations).sum()
        log_prior = self.intercepts[label] - log_normaliser
        require_close(np.log(terms.priors[label]), log_prior, 1 + lengths.sum(), "`parameters.priors` differ")

    def _terms(self, rows: Rows) -> Floats:
        if self._terms_are_the_numbers and not np.isnan(rows.numbers).any():
            return rows.numbers - self.blueprint.means
        return np.ascontiguousarray(self.blueprint.matrix(rows))

    @cached_property
    def _terms_are_the_numbers(self) -> bool:
        encodings = self.blueprint.encodings
        return len(encodings) == len(self.blueprint.means) and all(
            each.type == "number" and each.plain for each in encodings
        )

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self.population, self.blueprint)


class Qda(Discriminant):
    """Gaussian classes, each with a covariance of its own, by maximum likelihood."""

    kind: Literal["qda"] = "qda"
    shrinkage: ClassShrinkage = "auto"  # type: ignore[assignment]
    """How far each covariance moves toward the diagonal of pooled variances: one figure, or one for each class.

    `auto` is 0 for a class whose covariance is not singular.
    """

    pooled: ClassVar[bool] = False

    def _asked_shrinkage(self, examples: Examples) -> Floats | None:
        if isinstance(self.shrinkage, dict):
            return for_each_class(self.shrinkage, examples.classes, "shrinkage")
        return super()._asked_shrinkage(examples)

    def _terms(self, examples: Examples) -> Terms:
        terms, most = super()._terms(examples), examples.limits.max_design_width
        classes, width = len(examples.classes), len(terms.order)
        if 4 * classes * width**2 > most**2:
            raise InvalidInput(
                "design_too_wide",
                f"qda would need {classes} covariances of {width:,} terms, and `max_design_width` of {most:,} allows "
                f"{most / 2 / classes**0.5:,.0f}. Leave columns out, pool rare levels with `min_count`, or use lda.",
            )
        return terms

    def _scorer(self, estimated: Estimated) -> QdaScorer:
        gaussians = estimated.gaussians
        whiteners = estimated.placed(gaussians.whiteners)
        return QdaScorer(
            blueprint=estimated.blueprint,
            intercepts=np.log(estimated.priors) + gaussians.log_normalisers,
            whiteners=whiteners.reshape(gaussians.means.size, whiteners.shape[2]).T,
            centers=gaussians.whitened_means,
            population=estimated.population,
        )
