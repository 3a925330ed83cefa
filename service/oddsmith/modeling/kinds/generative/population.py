"""A discriminant model's Gaussian classes over terms, and how rows of features are drawn from them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from oddsmith.errors import InvalidInput
from oddsmith.modeling.blueprint import Blueprint
from oddsmith.modeling.encodings import NumberEncoding
from oddsmith.modeling.kinds.generative.common import as_rows, draw_levels
from oddsmith.modeling.stored import Array, PackedMatrix, Stored, require
from oddsmith.stats.arrays import Floats, Integers
from oddsmith.tables.columns import Rows

JITTER = 1e-9
"""Added to each variance, since the terms that a fit left out as collinear are drawn too."""


class _Choice(NamedTuple):
    """Indicator terms of which a row has at most one."""

    feature: int
    terms: range


class Population(Stored):
    """In the blueprint's terms, less their training means and over `scales`."""

    scales: Array
    means: Array
    """Classes by terms."""
    covariances: list[PackedMatrix]
    """One for each class, or one for all."""
    binary: list[int]
    """The features that are numbers, but only ever 0 or 1."""

    def check(self, blueprint: Blueprint, classes: int) -> None:
        width = len(blueprint.means)
        require(self.scales.shape == (width,) and (self.scales > 0).all(), "there is not one scale for each term")
        require(self.means.shape == (classes, width), "there is not one mean for each class and term")
        require(len(self.covariances) in (1, classes), "there is not one covariance for each class, or one for all")
        require(all(each.shape == (width, width) for each in self.covariances), "a covariance is not terms by terms")
        numbers = [at for at, each in enumerate(blueprint.encodings) if each.type == "number"]
        require(set(self.binary) <= set(numbers), "a 0/1 feature is not a number")


class Sampler:
    """Indicators come first, one column at a time, with their Gaussian conditional means as probabilities.

    The numbers follow, from their Gaussian given those indicators. Interactions follow from the features.
    """

    def __init__(self, population: Population, blueprint: Blueprint) -> None:
        self._population, self._blueprint = population, blueprint
        self._choices: list[_Choice] = []
        continuous: list[int] = []
        for feature, encoding in enumerate(blueprint.encodings):
            span = blueprint.effects[feature,]
            terms = range(span.start, span.stop)
            if encoding.type == "category":
                self._choices.append(_Choice(feature, terms))
                continue
            if feature in population.binary:
                self._choices.append(_Choice(feature, terms[encoding.curves - 1 : encoding.curves]))
            else:
                continuous += terms[: encoding.curves]
            if encoding.indicator:
                self._choices.append(_Choice(feature, terms[-1:]))
        self._order = np.array([term for choice in self._choices for term in choice.terms] + continuous, np.intp)

    def draw(self, labels: Integers, random: np.random.Generator) -> Rows:
        blueprint = self._blueprint
        terms = np.zeros((len(labels), len(blueprint.means)))
        for label in np.unique(labels):
            rows = np.flatnonzero(labels == label)
            terms[rows[:, None], self._order] = self._draw_terms(label, len(rows), random)
        numbers, codes = [], []
        for feature, encoding in enumerate(blueprint.encodings):
            own = terms[:, blueprint.effects[feature,]]
            if encoding.type == "number":
                numbers.append(_number_of(encoding, own))
            else:
                slots = (own @ np.arange(1, encoding.width + 1)).astype(np.intp)
                known = np.arange(-encoding.indicator, encoding.levels)
                codes.append(known[encoding.slots[known].argsort()][slots])
        return as_rows(numbers, codes, len(labels))

    def _draw_terms(self, label: int, rows: int, random: np.random.Generator) -> Floats:
        population, order = self._population, self._order
        factor = self._factors[label % len(self._factors)]
        means = (self._blueprint.means + population.means[label] * population.scales)[order]
        noise, terms, start = random.standard_normal((rows, len(order))), np.empty((rows, len(order))), 0
        for choice in self._choices:
            span = slice(start, start + len(choice.terms))
            expected = means[span] + noise[:, :start] @ factor[span, :start].T
            chosen = draw_levels(np.column_stack([1 - expected.sum(axis=1), expected]).clip(min=0), random)
            terms[:, span] = chosen[:, None] == np.arange(1, len(choice.terms) + 1)
            surprise = (terms[:, span] - expected).T
            noise[:, span] = solve_triangular(factor[span, span], surprise, lower=True, check_finite=False).T
            start = span.stop
        terms[:, start:] = means[start:] + noise @ factor[start:].T
        return terms

    @cached_property
    def _factors(self) -> Floats:
        """Cholesky factors in the terms' own units, in the order of drawing."""
        order, population = self._order, self._population
        covariances = np.array([each[np.ix_(order, order)] for each in population.covariances])
        try:
            factors = np.linalg.cholesky(covariances + JITTER * np.eye(len(order)))
        except np.linalg.LinAlgError:
            detail = "This model's covariance is not positive definite, so its file was altered. Train it again."
            raise InvalidInput("invalid_model", detail) from None
        return factors * population.scales[order, None]


def _number_of(encoding: NumberEncoding, terms: Floats) -> Floats:
    values = terms[:, 0]
    if encoding.knots:  # the number itself is the spline whose heights are the knots
        values = encoding.knots[0] + terms[:, : encoding.curves] @ np.subtract(encoding.knots[1:], encoding.knots[0])
    elif encoding.log:
        values = np.maximum(np.exp(values), np.finfo(np.float64).tiny)
    return np.where(terms[:, -1] == 1, np.nan, values) if encoding.indicator else values
