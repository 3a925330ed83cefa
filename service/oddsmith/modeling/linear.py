"""Scores that are linear in a blueprint's terms, for one row or a million."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from pydantic import model_validator

from oddsmith.modeling.blueprint import Blueprint, Effect
from oddsmith.modeling.stored import Array, Stored, require
from oddsmith.stats.arrays import Floats, Indices
from oddsmith.tables.columns import Feature, Rows


class _Plan(NamedTuple):
    """The same sum, arranged to take few array operations."""

    center: Floats
    slopes: Floats
    """Equations by numbers; 0 for a number with a transform."""
    when_missing: Floats
    """Equations by numbers: what a missing cell adds."""
    intercepts: Floats
    level_effects: Floats
    """Equations by slots: each category's UNSEEN, MISSING and levels."""
    first_level: Indices
    derived: list[Effect]


class LinearScore(Stored):
    """intercept + (terms - their training means) · slopes + (offset - its training mean), for each equation."""

    blueprint: Blueprint
    intercepts: Array
    slopes: Array
    """Equations by terms, in the user's units."""
    offset_mean: float | None = None

    def __call__(self, rows: Rows) -> Floats:
        """Rows by equations."""
        plan = self._plan
        centered = rows.numbers - plan.center
        scores = np.vecdot(centered[:, None], plan.slopes)
        if np.count_nonzero(np.isnan(scores)):
            gaps = np.isnan(centered)
            centered[gaps] = 0
            scores = np.vecdot(centered[:, None], plan.slopes) + np.vecdot(gaps[:, None], plan.when_missing)
        scores += plan.intercepts
        if len(plan.first_level):
            scores += np.add.reduce(plan.level_effects.take(rows.codes + plan.first_level, axis=1), axis=2).T
        for effect in plan.derived:
            scores += self._score(effect, rows)
        return scores

    def shares(self, rows: Rows) -> Floats:
        """Rows by inputs by equations, summing to the score less its intercept. Interactions are split evenly."""
        blueprint, plan = self.blueprint, self._plan
        shares = np.zeros((len(rows.numbers), len(blueprint.encodings) + self.has_offset, len(self.intercepts)))
        for effect in blueprint.effects:
            if len(effect) == 1 and blueprint.encodings[effect[0]].type == "category":
                slots = blueprint.cells(effect[0], rows) + plan.first_level[blueprint.positions[effect[0]]]
                shares[:, effect[0]] += plan.level_effects[:, slots].T
            else:
                shares[:, effect] += self._score(effect, rows)[:, None] / len(effect)
        if self.offset_mean is not None:
            shares[:, -1] = np.nan_to_num(rows.numbers[:, -1:] - self.offset_mean)
        return shares

    @property
    def has_offset(self) -> bool:
        return self.offset_mean is not None

    @cached_property
    def cells_per_row(self) -> int:
        spans = (self.blueprint.effects[effect] for effect in self._plan.derived)
        widest = max((span.stop - span.start for span in spans), default=0)
        return len(self.blueprint.encodings) + len(self.intercepts) * (1 + len(self._plan.first_level)) + widest

    def check(self, inputs: list[Feature]) -> None:
        require(not self.has_offset or (bool(inputs) and inputs[-1].type == "number"), "the offset is not an input")
        self.blueprint.check(inputs[: len(inputs) - self.has_offset])

    def _score(self, effect: Effect, rows: Rows) -> Floats:
        return np.vecdot(self.blueprint.terms(effect, rows)[:, None], self.slopes[:, self.blueprint.effects[effect]])

    @cached_property
    def _plan(self) -> _Plan:
        blueprint, zero = self.blueprint, np.zeros(len(self.intercepts))
        intercepts, derived = self.intercepts.copy(), list(blueprint.interactions)
        numbers, levels, first_level = [], [np.empty((len(zero), 0))], []
        for feature, encoding in enumerate(blueprint.encodings):
            span = blueprint.effects[feature,]
            slopes, means = self.slopes[:, span], blueprint.means[span]
            if encoding.type == "category":
                average = np.vecdot(slopes, means)[:, None]
                by_slot = np.hstack([zero[:, None], slopes, average]) - average
                first_level.append(sum(effects.shape[1] for effects in levels) + 2)
                levels.append(by_slot[:, np.roll(encoding.slots, 2)])
            elif encoding.plain:
                when_missing = slopes[:, 1] if encoding.indicator else zero
                intercepts -= when_missing * means[-1]
                numbers.append((means[0], slopes[:, 0], when_missing))
            else:
                numbers.append((0.0, zero, zero))
                derived.append((feature,))
        if self.offset_mean is not None:
            numbers.append((self.offset_mean, zero + 1, zero))
        center, slope, gap = (np.array([number[part] for number in numbers]) for part in range(3))
        slope, gap = (np.ascontiguousarray(part.reshape(-1, len(zero)).T) for part in (slope, gap))
        return _Plan(center, slope, gap, intercepts, np.hstack(levels), np.array(first_level, np.intp), derived)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        shape = (self.intercepts.size, len(self.blueprint.means))
        require(self.intercepts.ndim == 1 and shape[0] > 0 and self.slopes.shape == shape, "bad slopes")
        return self
