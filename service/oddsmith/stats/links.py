"""Links from a linear predictor η to the probability p of the positive class.

They work in logarithms and give p and 1 - p separately, so that nothing is clipped, however far out η is.
"""

from abc import ABC, abstractmethod
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from oddsmith.stats.arrays import Floats, Integers

Information = Literal["observed", "expected"]
LinkName = Literal["logit", "probit", "cloglog"]

LARGEST_EXPONENT = 700.0
ROOT_TWO_PI = (2 * np.pi) ** 0.5
SIGNS = np.array([-1.0, 1.0])


class RowTerms(NamedTuple):
    """Each row's negative log-likelihood and its derivatives by η."""

    loss: Floats
    slope: Floats
    curvature: Floats | None


class Density(NamedTuple):
    """log(dp/dη) and its derivatives by η."""

    log: Floats
    slope: Floats
    curvature: Floats


class Link(ABC):
    @abstractmethod
    def of(self, probability: float) -> float:
        """The η that gives this probability."""

    @abstractmethod
    def log_probabilities(self, eta: Floats) -> Floats:
        """log(1 - p) and log p along the last axis, where `eta` has length 1."""

    @abstractmethod
    def terms(self, eta: Floats, labels: Integers, information: Information | None) -> RowTerms:
        """For labels of 0 and 1. The curvature comes only when `information` asks for it."""

    @abstractmethod
    def density(self, eta: Floats) -> Density: ...


class Logit(Link):
    def of(self, probability: float) -> float:
        return float(special.logit(probability))

    def log_probabilities(self, eta: Floats) -> Floats:
        return np.minimum(eta * SIGNS, 0.0) - np.log1p(np.exp(-np.abs(eta)))

    def terms(self, eta: Floats, labels: Integers, information: Information | None) -> RowTerms:
        sign = 1.0 - 2.0 * labels
        against = eta * sign
        odds = np.exp(np.minimum(against, LARGEST_EXPONENT))
        total = odds + 1
        loss = np.maximum(np.log1p(odds), against, out=against)
        wrong = np.divide(odds, total, out=odds)
        curvature = wrong / total if information else None
        return RowTerms(loss, np.multiply(wrong, sign, out=wrong), curvature)

    def density(self, eta: Floats) -> Density:
        log = -np.abs(eta) - 2 * np.log1p(np.exp(-np.abs(eta)))
        return Density(log, -np.tanh(eta / 2), -2 * np.exp(log))


class Probit(Link):
    def of(self, probability: float) -> float:
        return float(special.ndtri(probability))

    def log_probabilities(self, eta: Floats) -> Floats:
        return special.log_ndtr(eta * SIGNS)

    def terms(self, eta: Floats, labels: Integers, information: Information | None) -> RowTerms:
        sign = 2.0 * labels - 1.0
        margin = eta * sign
        # One scaled tail area gives the loss and the hazard of the likelier class and of the other, at any distance.
        half_square, scaled_tail = 0.5 * margin * margin, special.erfcx(np.abs(margin) * 0.5**0.5) / 2
        bell = np.exp(-half_square)
        tail = bell * scaled_tail
        mild, steep = bell / (ROOT_TWO_PI * (1 - tail)), 1 / (ROOT_TWO_PI * scaled_tail)
        wrong = margin < 0
        loss = np.maximum(-np.log1p(-tail), (half_square - np.log(scaled_tail)) * wrong)
        hazard = np.maximum(mild, steep * wrong)
        curvature = None
        if information == "observed":
            curvature = np.clip(hazard * (hazard + margin), 0, 1)
        elif information == "expected":
            curvature = mild * steep
        return RowTerms(loss, -sign * hazard, curvature)

    def density(self, eta: Floats) -> Density:
        return Density(-0.5 * eta * eta - np.log(ROOT_TWO_PI), -eta, np.full_like(eta, -1))


class ComplementaryLogLog(Link):
    """p = 1 - exp(-exp η)."""

    def of(self, probability: float) -> float:
        return float(np.log(-np.log1p(-probability)))

    def log_probabilities(self, eta: Floats) -> Floats:
        rate = self._rate(eta)
        near_one = np.log1p(-np.exp(-np.maximum(rate, 1)))
        return np.concatenate([-rate, np.where(rate > 1, near_one, self._log_positive(eta, rate))], axis=-1)

    def terms(self, eta: Floats, labels: Integers, information: Information | None) -> RowTerms:
        rate = self._rate(eta)
        log_positive = self._log_positive(eta, rate)
        pull = np.exp(eta - rate - log_positive)
        # Multiplying by 0 or 1 is exact here, and much faster than np.where on labels in no order.
        positive, negative = labels.astype(np.float64), 1.0 - labels
        push = negative * rate
        curvature = None
        if information == "observed":
            curvature = push + positive * pull * np.maximum(pull - 1 + rate, 0)
        elif information == "expected":
            curvature = pull * rate
        return RowTerms(push - positive * log_positive, push - positive * pull, curvature)

    def density(self, eta: Floats) -> Density:
        rate = self._rate(eta)
        return Density(eta - rate, 1 - rate, -rate)

    def _rate(self, eta: Floats) -> Floats:
        return np.exp(np.clip(eta, -LARGEST_EXPONENT, LARGEST_EXPONENT))

    def _log_positive(self, eta: Floats, rate: Floats) -> Floats:
        # Where exp η underflows, log p is η itself.
        return np.minimum(np.log(-np.expm1(-rate)), eta)


LINKS: dict[LinkName, Link] = {"logit": Logit(), "probit": Probit(), "cloglog": ComplementaryLogLog()}
