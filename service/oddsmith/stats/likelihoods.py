"""Binary and multinomial likelihoods, with one linear predictor for each class but the first, or for each.

Predictors are the first axis of `eta`, and rows the last.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Protocol

import numpy as np

from oddsmith.stats.arrays import Floats, Indices, Integers
from oddsmith.stats.links import Information, Link, Logit, RowTerms


def log_normalized(scores: Floats) -> Floats:
    """From classes by rows of scores, rows by classes of log-probabilities."""
    shifted = np.subtract(scores, scores.max(axis=0), order="C")
    # `reduce` sums a row in one order whatever is beside it, which `sum` does not.
    shifted -= np.log(reduce(np.add, np.exp(shifted)))
    return shifted.T.copy()


class Likelihood(Protocol):
    @property
    def equations(self) -> int: ...

    @property
    def classes(self) -> int: ...

    @property
    def canonical(self) -> bool:
        """Whether the observed and the expected information are the same."""

    def intercepts(self, shares: Floats) -> Floats:
        """The predictors that give each class this probability."""

    def log_probabilities(self, scores: Floats) -> Floats:
        """Rows by classes, from rows by predictors."""

    def terms(self, eta: Floats, labels: Integers, information: Information | None) -> RowTerms:
        """The curvature has a row for each pair of classes."""

    def hessian(self, grams: Floats) -> Floats:
        """From X'WX under each pair's curvature."""

    def response(self, eta: Floats, direction: Floats) -> tuple[Floats, Floats, Floats]:
        """For each modelled class: p, dp/dη (classes by predictors), and that matrix's derivative along `direction`."""


@dataclass(frozen=True)
class Binary:
    link: Link
    equations = 1
    classes = 2

    @property
    def canonical(self) -> bool:
        return isinstance(self.link, Logit)

    def intercepts(self, shares: Floats) -> Floats:
        return np.array([self.link.of(min(shares[1], 1 - 1e-15))])

    def log_probabilities(self, scores: Floats) -> Floats:
        return self.link.log_probabilities(scores)

    def terms(self, eta: Floats, labels: Integers, information: Information | None) -> RowTerms:
        return self.link.terms(eta, labels, information)

    def hessian(self, grams: Floats) -> Floats:
        return grams[0]

    def response(self, eta: Floats, direction: Floats) -> tuple[Floats, Floats, Floats]:
        density = self.link.density(eta)
        gain = np.exp(density.log)
        return np.exp(self.log_probabilities(eta.T).T[1:]), gain[None], (gain * density.slope * direction)[None]


@dataclass(frozen=True)
class Multinomial:
    equations: int
    canonical = True

    @property
    def classes(self) -> int:
        return self.equations + 1

    @cached_property
    def _pairs(self) -> tuple[Indices, Indices]:
        return np.triu_indices(self.equations + 1, 1)

    def intercepts(self, shares: Floats) -> Floats:
        return np.log(shares[1:] / shares[0])

    def log_probabilities(self, scores: Floats) -> Floats:
        return log_normalized(np.concatenate([np.zeros((1, len(scores))), scores.T]))

    def terms(self, eta: Floats, labels: Integers, information: Information | None) -> RowTerms:
        shifted = np.zeros((self.equations + 1, eta[0].size))
        shifted[1:] = eta.reshape(self.equations, -1)
        shifted -= shifted.max(axis=0)
        own = np.broadcast_to(labels, eta.shape[1:]).ravel().astype(np.intp) * eta[0].size + np.arange(eta[0].size)
        own_score = shifted.take(own)
        probabilities = np.exp(shifted, out=shifted)
        total = probabilities.sum(axis=0)
        probabilities /= total
        curvature = self._pair_products(probabilities) if information else None
        # p - 1 as minus the sum of the others, which does not cancel.
        probabilities.put(own, 0)
        probabilities.put(own, -probabilities.sum(axis=0))
        return RowTerms((np.log(total) - own_score)[None], probabilities[1:].reshape(eta.shape), curvature)

    def _pair_products(self, probabilities: Floats) -> Floats:
        products, start = np.empty((len(self._pairs[0]), probabilities.shape[1])), 0
        for first in range(self.equations):
            stop = start + self.equations - first
            np.multiply(probabilities[first], probabilities[first + 1 :], out=products[start:stop])
            start = stop
        return products

    def hessian(self, grams: Floats) -> Floats:
        return _from_pairs(grams, self._pairs[0] - 1, self._pairs[1] - 1, self.equations)

    def response(self, eta: Floats, direction: Floats) -> tuple[Floats, Floats, Floats]:
        p = np.exp(self.log_probabilities(eta.T).T)
        apart = np.eye(self.equations + 1)[:, 1:, None] - p[1:]
        gain = p[:, None] * apart
        change = (gain * direction).sum(axis=1)
        return p, gain, change[:, None] * apart - p[:, None] * change[1:]


@dataclass(frozen=True)
class SymmetricMultinomial:
    """The same likelihood with a predictor for every class, so that a penalty treats all classes alike.

    Adding one vector to every equation changes no probability. The penalty settles that freedom in the slopes.
    """

    classes: int
    canonical = True

    @property
    def equations(self) -> int:
        return self.classes

    @cached_property
    def _against_first(self) -> Multinomial:
        return Multinomial(self.classes - 1)

    def intercepts(self, shares: Floats) -> Floats:
        return np.log(shares)

    def log_probabilities(self, scores: Floats) -> Floats:
        return log_normalized(scores.T)

    def terms(self, eta: Floats, labels: Integers, information: Information | None) -> RowTerms:
        loss, slope, curvature = self._against_first.terms(eta[1:] - eta[0], labels, information)
        return RowTerms(loss, np.concatenate([-slope.sum(axis=0, keepdims=True), slope]), curvature)

    def hessian(self, grams: Floats) -> Floats:
        """With curvature added along the sum of the intercepts. No gradient points that way, so no step changes."""
        hessian = _from_pairs(grams, *np.triu_indices(self.classes, 1), self.classes)
        intercepts = slice(None, None, grams.shape[1])
        hessian[intercepts, intercepts] += grams[:, 0, 0].mean()
        return hessian

    def response(self, eta: Floats, direction: Floats) -> tuple[Floats, Floats, Floats]:
        p, gain, bend = self._against_first.response(eta[1:] - eta[0], direction[1:] - direction[0])
        gain, bend = (np.concatenate([-each.sum(axis=1, keepdims=True), each], axis=1) for each in (gain, bend))
        return p, gain, bend


def _from_pairs(grams: Floats, firsts: Indices, seconds: Indices, equations: int) -> Floats:
    """A softmax's Hessian, from X'WX for each pair of equations. A class with no equation is numbered -1."""
    width = grams.shape[1]
    blocks = np.zeros((equations, width, equations, width))
    for first, second, gram in zip(firsts, seconds, grams, strict=True):
        blocks[second, :, second] += gram
        if first >= 0:
            blocks[first, :, first] += gram
            blocks[first, :, second] = blocks[second, :, first] = -gram
    return blocks.reshape(equations * width, -1)
