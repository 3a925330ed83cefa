"""Linear discriminant analysis: Gaussian classes with one covariance, whose log-odds are linear."""

from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from oddsmith.modeling.kinds.generative.common import by_class
from oddsmith.modeling.kinds.generative.discriminant import Discriminant, Estimated
from oddsmith.modeling.kinds.generative.population import Population, Sampler
from oddsmith.modeling.kinds.parameters import LdaParameters
from oddsmith.modeling.kinds.regression.scorers import SoftmaxScorer
from oddsmith.modeling.linear import LinearScore
from oddsmith.modeling.results import figures
from oddsmith.stats.arrays import Floats, Integers
from oddsmith.tables.columns import Feature, Rows


class LdaScorer(SoftmaxScorer):
    form: Literal["lda"] = "lda"  # type: ignore[assignment]
    uncertainty: None = None
    population: Population

    def draw(self, labels: Integers, random: np.random.Generator) -> Rows:
        return self._sampler.draw(labels, random)

    def check(self, inputs: list[Feature], classes: int) -> None:
        super().check(inputs, classes)
        self.score.blueprint.check(inputs)
        self.population.check(self.score.blueprint, classes)

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self.population, self.score.blueprint)


class Lda(Discriminant):
    """Gaussian classes that share one covariance, by maximum likelihood."""

    kind: Literal["lda"] = "lda"
    pooled: ClassVar[bool] = True

    def _scorer(self, estimated: Estimated) -> LdaScorer:
        slopes, intercepts = _against_first_class(estimated)
        score = LinearScore(blueprint=estimated.blueprint, intercepts=intercepts, slopes=slopes)
        return LdaScorer(score=score, population=estimated.population)

    def _parameters(self, estimated: Estimated) -> LdaParameters:
        classes, (slopes, intercepts) = estimated.examples.classes, _against_first_class(estimated)
        flipped = len(classes) == 2 and estimated.examples.positive == 0
        sign, named = (-1, classes[:1]) if flipped else (1, classes[1:])
        covariances = estimated.reported_covariances()
        return LdaParameters(
            **estimated.common_parameters(),
            covariance=covariances and covariances[0],
            w=by_class(named, figures(sign * slopes[:, estimated.reported])),
            w0=by_class(named, figures(sign * (intercepts - slopes @ estimated.blueprint.means))),
        )


def _against_first_class(estimated: Estimated) -> tuple[Floats, Floats]:
    slopes, intercepts = estimated.gaussians.discriminants
    return estimated.placed(slopes), intercepts + np.log(estimated.priors[1:]) - np.log(estimated.priors[0])
