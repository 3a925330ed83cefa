"""Linear discriminant analysis: Gaussian classes with one covariance, whose log-odds are linear."""

from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from oddsmith.modeling.kinds.base import Reported
from oddsmith.modeling.kinds.generative.agreement import reported_parameters, require_close, require_same
from oddsmith.modeling.kinds.generative.class_terms import ClassTerms
from oddsmith.modeling.kinds.generative.common import by_class
from oddsmith.modeling.kinds.generative.discriminant import Discriminant, DiscriminantScorer, Estimated
from oddsmith.modeling.kinds.generative.population import Population, Sampler
from oddsmith.modeling.kinds.parameters import LdaParameters
from oddsmith.modeling.kinds.regression.scorers import SoftmaxScorer
from oddsmith.modeling.linear import LinearScore
from oddsmith.modeling.results import figures
from oddsmith.modeling.stored import require
from oddsmith.stats.arrays import Integers
from oddsmith.tables.columns import Feature, Rows


class LdaScorer(SoftmaxScorer, DiscriminantScorer):
    form: Literal["lda"] = "lda"  # type: ignore[assignment]
    uncertainty: None = None
    population: Population

    def draw(self, labels: Integers, random: np.random.Generator) -> Rows:
        return self._sampler.draw(labels, random)

    def check(self, inputs: list[Feature], classes: int) -> None:
        super().check(inputs, classes)
        self.score.blueprint.check(inputs)
        self.population.check(self.score.blueprint, classes)

    def parameters(self, terms: ClassTerms) -> LdaParameters:
        slopes = self.score.slopes
        flipped = len(terms.classes) == 2 and terms.positive == 0
        sign, named = (-1, terms.classes[:1]) if flipped else (1, terms.classes[1:])
        covariances = terms.reported_covariances()
        return LdaParameters(
            **terms.common_parameters(),
            covariance=covariances and covariances[0],
            w=by_class(named, figures(sign * slopes[:, terms.used])),
            w0=by_class(named, figures(sign * (self.score.intercepts - slopes @ terms.blueprint.means))),
        )

    @np.errstate(all="ignore")
    def check_summary(self, reported: Reported) -> None:
        given = reported_parameters(reported, LdaParameters)
        require(len(self.population.covariances) == 1, "the classes do not share one covariance")
        terms = ClassTerms.as_reported(reported, given, self.score.blueprint, self.population)
        expected = self.parameters(terms)
        require_same(given.model_copy(update={"w0": expected.w0}), expected)
        self._check_w0(given.w0, expected.w0)
        self._check_derivation(terms)

    def _check_w0(self, given: dict[str, float | None], expected: dict[str, float | None]) -> None:
        """It is a sum whose parts can cancel, and machines add them in different orders."""
        require(given.keys() == expected.keys(), "`parameters.w0` is not of the classes")
        sizes = np.abs(self.score.intercepts) + np.abs(self.score.slopes) @ np.abs(self.score.blueprint.means)
        for (label, figure), size in zip(expected.items(), sizes, strict=True):
            if given[label] != figure:
                require_close(np.array(given[label], float), np.array(figure, float), size, "`parameters.w0` differs")

    def _check_derivation(self, terms: ClassTerms) -> None:
        """The slopes and intercepts are those that the means, the covariance and the priors give."""
        slopes = terms.scaled(self.score.slopes)
        covariance = terms.covariances[0]
        deviations = np.sqrt(covariance.diagonal())
        first = terms.means[0]
        later = terms.means[1:]
        mean_sizes = np.abs(later) + np.abs(first) + 1
        slope_sizes = np.outer(np.abs(slopes) @ deviations, deviations)
        what = "`parameters.w` does not follow from the means and the covariance"
        require_close(slopes @ covariance, later - first, slope_sizes + mean_sizes, what)
        log_ratios = self.score.intercepts + np.vecdot(slopes, later + first) / 2
        sizes = 1 + np.vecdot(np.abs(slopes), mean_sizes)
        require_close(
            np.log(terms.priors[1:]) - np.log(terms.priors[0]), log_ratios, sizes, "`parameters.priors` differ"
        )

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self.population, self.score.blueprint)


class Lda(Discriminant):
    """Gaussian classes that share one covariance, by maximum likelihood."""

    kind: Literal["lda"] = "lda"
    pooled: ClassVar[bool] = True

    def _scorer(self, estimated: Estimated) -> LdaScorer:
        slopes, intercepts = estimated.gaussians.discriminants
        intercepts = intercepts + np.log(estimated.priors[1:]) - np.log(estimated.priors[0])
        score = LinearScore(blueprint=estimated.blueprint, intercepts=intercepts, slopes=estimated.placed(slopes))
        return LdaScorer(score=score, population=estimated.population)
