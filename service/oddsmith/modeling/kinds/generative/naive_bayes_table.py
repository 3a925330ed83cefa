"""The examples' columns sorted by distribution for naive Bayes, and their tallies turned into stored distributions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from oddsmith.errors import invalid_option
from oddsmith.modeling.examples import Examples, is_missing
from oddsmith.modeling.faults import out_of_range
from oddsmith.modeling.kinds.generative.common import floor_warnings
from oddsmith.modeling.kinds.generative.distributions import POINTER, Choice, Distribution
from oddsmith.modeling.kinds.generative.naive_bayes_columns import AnyColumn, Count, Discrete, Normal
from oddsmith.schemas import Notice
from oddsmith.stats.arrays import Flags, Floats, Integers
from oddsmith.stats.naive_bayes import Levels, MixedColumns, Tallies, level_scores
from oddsmith.tables.columns import Dropped, Feature, Values

Form = Literal["normal", "levels", "tick_box", "count"]

ONE_VALUE = (
    "Its cells that are not missing all have one value, and naive Bayes skips a missing number. "
    "To learn from which cells are filled, give it the type `category`."
)


class Smoothed(NamedTuple):
    levels: list[Floats]
    counts: Floats


@dataclass(frozen=True)
class SortedTable:
    features: list[Feature]
    forms: list[Form]
    columns: MixedColumns
    dropped: list[Dropped]
    frequencies: Floats | None

    @classmethod
    def of(cls, examples: Examples, choice: Choice) -> "SortedTable":
        features, numbers, levels, counts, dropped = [], [], [], [], []
        forms: list[Form] = []
        for at, (feature, values) in enumerate(zip(examples.columns.features, examples.columns.values, strict=True)):
            form = _form(feature, values, choice.distributions.get(at, "gaussian"))
            if form is None:
                dropped.append(Dropped(name=feature.name, reason="constant", detail=ONE_VALUE))
                continue
            features.append(feature)
            forms.append(form)
            if form == "normal":
                numbers.append(values)
            elif form == "count":
                counts.append(values)
            elif form == "tick_box":
                levels.append(Levels((~is_missing(values)).view(np.int8), 2))
            elif feature.levels:
                levels.append(Levels(values, len(feature.levels)))
            else:
                levels.append(Levels(choice.codes[at], 2))
        if len(counts) == 1:
            name = features[forms.index("count")].name
            detail = f"A multinomial compares two or more columns of counts, and '{name}' is the only one."
            raise invalid_option(POINTER, f"{detail} Add the others, or give it another `distribution`.")
        classes = len(examples.classes)
        columns = MixedColumns.arranged(numbers, levels, counts, examples.labels, examples.weights, classes)
        return cls(features, forms, columns, dropped, examples.frequencies)

    def to_floor(self, tallies: Tallies, labels: Integers) -> Flags:
        return self.columns.to_floor(tallies.moments, labels, self.frequencies)

    def distributions(self, tallies: Tallies, floored: Flags, smoothed: Smoothed) -> list[AnyColumn]:
        total = tallies.classes.sum()
        normals = self._normals(tallies, floored)
        counts = _counts(tallies.counts, smoothed.counts, total)
        levels = zip(tallies.levels, smoothed.levels, strict=True)
        columns: list[AnyColumn] = []
        for feature, form in zip(self.features, self.forms, strict=True):
            if form == "normal":
                columns.append(next(normals))
            elif form == "count":
                columns.append(next(counts))
            else:
                columns.append(_discrete(feature, form, *next(levels), total))
        return columns

    def floor_warnings(self, floored: Flags) -> list[Notice]:
        return floor_warnings([self._normal_names[at] for at in np.flatnonzero(floored.any(axis=0))])

    @cached_property
    def _normal_names(self) -> list[str]:
        return [feature.name for feature, form in zip(self.features, self.forms, strict=True) if form == "normal"]

    def _normals(self, tallies: Tallies, floored: Flags) -> Iterator[Normal]:
        moments = tallies.moments
        design = self.columns.numbers
        means, variances = moments.gaussians(floored)
        mean, variance = moments.overall
        seen = moments.counts.sum(axis=0) / tallies.classes.sum()
        averages = seen * (np.log(variances[0] / variances) - (variance + (mean - means) ** 2) / variances) / 2
        deviations = np.sqrt(variances) * design.scale
        parts = np.array([design.center + means * design.scale, deviations, averages, 1 / deviations])
        if not (finite := np.isfinite(parts).all(axis=(0, 1))).all():
            raise out_of_range([self._normal_names[finite.argmin()]])
        return (
            Normal(means=each[0], deviations=each[1], average=each[2]) for each in parts.transpose(2, 0, 1).tolist()
        )


def _form(feature: Feature, values: Values, distribution: Distribution) -> Form | None:
    """None for a column that says nothing once its missing cells are skipped."""
    if feature.levels:
        return "tick_box" if len(feature.levels) == 1 else "levels"
    if feature.missing and (only := np.nanmin(values)) == np.nanmax(values):
        if only == 0 or distribution == "gaussian":
            return None
        if distribution == "bernoulli":
            return "tick_box"
    if distribution == "multinomial":
        return "count"
    return "levels" if distribution == "bernoulli" else "normal"


def _discrete(feature: Feature, form: Form, seen: Floats, counts: Floats, total: float) -> Discrete:
    scores, _ = level_scores(counts, counts.sum(axis=1, keepdims=True))
    return Discrete(
        form="category" if feature.levels else "binary",
        counts=counts,
        average=(scores @ seen.sum(axis=0) / total).tolist(),
        tick_box=form == "tick_box",
    )


def _counts(seen: Floats, counts: Floats, total: float) -> Iterator[Count]:
    scores, _ = level_scores(counts, counts.sum(axis=1, keepdims=True))
    averages = scores * seen.sum(axis=0) / total
    for own, average in zip(counts.T.tolist(), averages.T.tolist(), strict=True):
        yield Count(counts=own, average=average)
