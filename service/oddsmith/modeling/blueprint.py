"""The terms of a model: learned once from examples, and replayed on every later row."""

from collections.abc import Mapping, Sequence
from functools import cached_property, reduce
from itertools import accumulate, pairwise, product
from math import prod
from typing import Self

import numpy as np
from pydantic import model_validator

from oddsmith.modeling.encodings import Encoding
from oddsmith.modeling.stored import Array, Stored, require
from oddsmith.stats.arrays import Flags, Floats, Indices
from oddsmith.tables.columns import Feature, Rows, Values

Effect = tuple[int, ...]
"""The terms that enter or leave a model together: one feature's, or an interaction's, by the features' positions."""


class Blueprint(Stored):
    """Each feature's terms in order, then each interaction's."""

    encodings: list[Encoding]
    interactions: list[Effect]
    means: Array
    """The training mean of each term."""

    @cached_property
    def effects(self) -> dict[Effect, slice]:
        return effect_spans(self.encodings, self.interactions)

    @cached_property
    def positions(self) -> list[int]:
        """Where each feature is among the numbers, or among the codes, of `Rows`."""
        numbers = list(accumulate(encoding.type == "number" for encoding in self.encodings))
        return [
            numbers[at] - 1 if encoding.type == "number" else at - numbers[at]
            for at, encoding in enumerate(self.encodings)
        ]

    @cached_property
    def logarithms(self) -> list[int]:
        """The features whose logarithm is taken."""
        return [at for at, encoding in enumerate(self.encodings) if encoding.type == "number" and encoding.log]

    @property
    def span_depends_on_rows(self) -> bool:
        """Whether other rows would give other terms in earnest: by a spline's knots, or an imputed factor."""
        numbers = {at: encoding for at, encoding in enumerate(self.encodings) if encoding.type == "number"}
        multiplied = {at for effect in self.interactions for at in effect}
        return any(encoding.knots or (encoding.indicator and at in multiplied) for at, encoding in numbers.items())

    def cells(self, feature: int, rows: Rows) -> Values:
        return (rows.numbers if self.encodings[feature].type == "number" else rows.codes)[:, self.positions[feature]]

    def products(self, effect: Effect, rows: Rows, given: Mapping[int, Floats] = {}) -> Floats:
        """Rows by the terms of one effect. `given` stands in for some features' own terms."""
        factors = [
            given[at] if at in given else self.encodings[at].terms(self.cells(at, rows), self.means[self.effects[at,]])
            for at in effect
        ]
        return factors[0] if len(effect) == 1 else _interact([self.encodings[at] for at in effect], factors)

    def terms(self, effect: Effect, rows: Rows) -> Floats:
        """Rows by the terms of one effect, less their training means."""
        return self.products(effect, rows) - self.means[self.effects[effect]]

    def matrix(self, rows: Rows) -> Floats:
        """Rows by all terms, less their training means."""
        return np.hstack([np.empty((len(rows.numbers), 0)), *(self.terms(effect, rows) for effect in self.effects)])

    def names(self, features: Sequence[Feature]) -> list[str]:
        """The name of each term."""
        own = [encoding.names(feature) for encoding, feature in zip(self.encodings, features, strict=True)]
        joint = [
            map(":".join, product(*(own[at][: self.encodings[at].curves] for at in effect)))
            for effect in self.interactions
        ]
        return [name for names in (*own, *joint) for name in names]

    def narrowed(self, used: Flags) -> tuple["Blueprint", list[int], Indices]:
        """Without the effects that have no `used` term and that none needs; also the features and terms that stay."""
        if used.all():
            return self, list(range(len(self.encodings))), np.arange(len(used))
        live = {effect for effect, span in self.effects.items() if used[span].any()}
        features = sorted({feature for effect in live for feature in effect})
        interactions = [effect for effect in self.interactions if effect in live]
        spans = [self.effects[effect] for effect in [*((feature,) for feature in features), *interactions]]
        terms = np.array([term for span in spans for term in range(span.start, span.stop)], np.intp)
        blueprint = Blueprint(
            encodings=[self.encodings[feature] for feature in features],
            interactions=[tuple(map(features.index, effect)) for effect in interactions],
            means=self.means[terms],
        )
        return blueprint, features, terms

    def check(self, features: Sequence[Feature]) -> None:
        levels = [encoding.levels if encoding.type == "category" else 0 for encoding in self.encodings]
        require(levels == [len(feature.levels) for feature in features], "the terms do not match the features")

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        known = set(range(len(self.encodings)))
        require(len(set(self.interactions)) == len(self.interactions), "an interaction is repeated")
        require(all(1 < len(known & set(each)) == len(each) for each in self.interactions), "bad interaction")
        require(self.means.shape == (total_width(self.effects),), "there is not one mean for each term")
        return self


def _interact(encodings: list[Encoding], factors: list[Floats]) -> Floats:
    def multiply(left: Floats, right: Floats) -> Floats:
        products = left[:, :, None] * right[:, None, :]
        return products.reshape(len(products), left.shape[1] * right.shape[1])

    return reduce(multiply, (terms[:, : each.curves] for each, terms in zip(encodings, factors, strict=True)))


def effect_spans(encodings: list[Encoding], interactions: list[Effect]) -> dict[Effect, slice]:
    widths: dict[Effect, int] = {(feature,): encoding.width for feature, encoding in enumerate(encodings)}
    widths |= {effect: prod(encodings[feature].curves for feature in effect) for effect in interactions}
    edges = pairwise(accumulate(widths.values(), initial=0))
    return {effect: slice(*edge) for effect, edge in zip(widths, edges, strict=True)}


def total_width(effects: dict[Effect, slice]) -> int:
    return max((span.stop for span in effects.values()), default=0)
