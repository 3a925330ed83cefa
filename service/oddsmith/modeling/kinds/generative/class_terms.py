"""What lda and qda report of their classes, worked out from what their scorers store."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.modeling.blueprint import Blueprint
from oddsmith.modeling.kinds.base import Reported
from oddsmith.modeling.kinds.generative.common import by_class, check_priors
from oddsmith.modeling.kinds.generative.population import Population
from oddsmith.modeling.kinds.parameters import ClassMeans
from oddsmith.modeling.results import figures
from oddsmith.modeling.stored import require
from oddsmith.schemas import Label, label_text
from oddsmith.stats.arrays import Floats, Indices

MAX_REPORTED_CELLS = 250_000


@dataclass(frozen=True)
class ClassTerms:
    classes: list[Label]
    positive: int | None
    priors: Floats
    blueprint: Blueprint
    population: Population
    names: list[str]
    """Of all the blueprint's terms."""
    used: Indices
    """The terms that were not dropped, in order."""

    @classmethod
    def as_reported(
        cls, reported: Reported, parameters: ClassMeans, blueprint: Blueprint, population: Population
    ) -> "ClassTerms":
        """With the summary's word for the priors and the terms in use, which a scorer holds only implicitly."""
        labels = list(map(label_text, reported.classes))
        require(set(parameters.priors) == set(labels), "`parameters.priors` are not those of the classes")
        priors = np.array([parameters.priors[label] for label in labels])
        check_priors(priors, len(labels))
        names = blueprint.names(reported.features)
        used: list[int] = []
        for at, name in enumerate(names):
            if len(used) < len(parameters.terms) and name == parameters.terms[len(used)]:
                used.append(at)
        return cls(reported.classes, reported.positive, priors, blueprint, population, names, np.array(used, np.intp))

    @cached_property
    def means(self) -> Floats:
        """Classes by the terms in use, in the population's units."""
        return self.population.means[:, self.used]

    @cached_property
    def covariances(self) -> Floats:
        """Over the terms in use, in the population's units."""
        return np.array([each[np.ix_(self.used, self.used)] for each in self.population.covariances])

    def scaled(self, by_term: Floats) -> Floats:
        """From coefficients on all terms, along the last axis, to those on the terms in use in the same units."""
        require(not np.delete(by_term, self.used, axis=-1).any(), "`parameters.terms` lacks a term that is scored")
        return by_term[..., self.used] * self.population.scales[self.used]

    def common_parameters(self) -> dict[str, Any]:
        means = self.blueprint.means + self.population.means * self.population.scales
        return {
            "priors": by_class(self.classes, self.priors.tolist()),
            "terms": [self.names[term] for term in self.used],
            "means": by_class(self.classes, figures(means[:, self.used])),
        }

    def reported_covariances(self) -> Any:
        if len(self.population.covariances) * len(self.used) ** 2 > MAX_REPORTED_CELLS:
            return None
        scales = self.population.scales[self.used]
        return figures(self.covariances * np.outer(scales, scales))
