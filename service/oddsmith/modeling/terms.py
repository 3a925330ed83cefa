"""Learning a blueprint from examples, and laying the examples out under it as a design."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddsmith.errors import InvalidInput, Place
from oddsmith.modeling.blueprint import Blueprint, Effect, effect_spans, total_width
from oddsmith.modeling.encodings import CategoryEncoding, Encoding, NumberEncoding, learn_encoding
from oddsmith.modeling.examples import Examples
from oddsmith.modeling.faults import dropped_for, out_of_range
from oddsmith.stats.arrays import Flags, Floats, Indices
from oddsmith.stats.collinearity import varying_columns
from oddsmith.stats.design import Category, Design
from oddsmith.stats.threads import in_shares
from oddsmith.tables.columns import Dropped, Feature, Values

FEW_LEVELS = 6
"""Up to this many indicators, matrix products on them beat counting by code."""


@dataclass(frozen=True)
class Terms:
    """The examples under their blueprint, as the numeric core takes them."""

    features: list[Feature]
    blueprint: Blueprint
    design: Design
    order: Indices
    """The blueprint's term for each column of the design after the intercept."""

    @cached_property
    def scales(self) -> Floats:
        """What each column of the design after the intercept was divided by."""
        return np.concatenate([self.design.scale, np.ones(len(self.order) - len(self.design.scale))])

    @cached_property
    def term_columns(self) -> Indices:
        """The column of the design for each of the blueprint's terms, or 0 for a term that has none."""
        columns = np.zeros(len(self.blueprint.means), np.intp)
        columns[self.order] = np.arange(1, self.design.width)
        return columns

    @property
    def indicators(self) -> Flags:
        """Which columns of the design after the intercept mark a level or a missing cell."""
        dense = [column.dtype.kind == "b" for column in self.design.dense]
        return np.array(dense + [True] * (len(self.order) - len(dense)), bool)

    def columns_of(self, effects: Iterable[Effect]) -> Flags:
        """Which columns of the design belong to these effects. The intercept belongs to none."""
        chosen = np.zeros(len(self.blueprint.means), bool)
        for effect in effects:
            chosen[self.blueprint.effects[effect]] = True
        return np.append(False, chosen[self.order])

    def present_effects(self, columns: Flags | None = None) -> list[Effect]:
        """The effects with a term among these columns of the design, or among all of them."""
        present = np.zeros(len(self.blueprint.means), bool)
        present[self._terms_of(columns)] = True
        return [effect for effect, span in self.blueprint.effects.items() if present[span].any()]

    def present_features(self, columns: Flags | None = None) -> list[int]:
        """The positions of the features in those effects."""
        return sorted({at for effect in self.present_effects(columns) for at in effect})

    def features_of(self, columns: Flags) -> list[str]:
        """The names of the features behind these columns of the design."""
        return [self.features[at].name for at in self.present_features(columns)] if columns.any() else []

    def term_names(self, columns: Flags | None = None) -> list[str]:
        """Of these columns of the design, or of all of them, in the blueprint's order and without the intercept."""
        names = self.blueprint.names(self.features)
        return [names[term] for term in np.sort(self._terms_of(columns))]

    def _terms_of(self, columns: Flags | None) -> Indices:
        return self.order if columns is None else self.order[columns[1:]]

    def narrowed_blueprint(self) -> tuple[Blueprint, list[int], Indices]:
        """`Blueprint.narrowed` to the terms that the design has."""
        return self.blueprint.narrowed(self.term_columns > 0)

    def name(self, effect: Effect) -> str:
        return ":".join(self.features[feature].name for feature in effect)

    def select(self, keep: Flags) -> "Terms":
        """With only the columns of the design that `keep` marks."""
        return replace(self, design=self.design.select(keep), order=self.order[keep[1:]])


def learn_terms(examples: Examples, equations: int = 1) -> Terms:
    """`equations` is the number of parameters that each term will have, for the limit on a design's width."""
    features, values = examples.columns.features, examples.columns.values
    encodings = [learn_encoding(feature, column, examples) for feature, column in zip(features, values, strict=True)]
    return lay_out(examples, encodings, _interactions(examples), equations)


def lay_out(examples: Examples, encodings: list[Encoding], interactions: list[Effect], equations: int) -> Terms:
    features, values = examples.columns.features, examples.columns.values
    effects = effect_spans(encodings, interactions)
    _check_size(examples, encodings, effects, equations)

    # Only imputing takes time here.
    cells = examples.columns.rows * any(encoding.indicator for encoding in encodings)
    parts = in_shares(lambda at: _own_terms(encodings[at], values[at], examples.weights), range(len(values)), cells)
    parts += [_joint_terms([parts[at] for at in effect], [encodings[at] for at in effect]) for effect in interactions]
    dense: list[NDArray[Any]] = []
    categories: list[Category] = []
    dense_terms: list[int] = []
    coded_terms: list[int] = []
    for part, span in zip(parts, effects.values(), strict=True):
        if isinstance(part, Category) and part.width > FEW_LEVELS:
            categories.append(part)
            coded_terms += range(span.start, span.stop)
        else:
            dense += _written_out(part)
            dense_terms += range(span.start, span.stop)

    with np.errstate(all="ignore"):
        design = Design.standardized(dense, categories, examples.columns.rows, examples.weights)
        _check_range(np.isfinite(design.scale * (1 / design.scale)), dense_terms, effects, features)
    order = np.array(dense_terms + coded_terms, np.intp)
    means = np.empty(len(order))
    means[order] = np.concatenate([design.center, design.means[1 + len(dense) :]])
    return Terms(features, Blueprint(encodings=encodings, interactions=interactions, means=means), design, order)


Part = Category | list[NDArray[Any]]


def _own_terms(encoding: Encoding, values: Values, weights: Floats | None) -> Part:
    if isinstance(encoding, CategoryEncoding):
        as_coded = encoding.reference == 0 and not encoding.indicator
        return Category(values if as_coded else encoding.slots.astype(np.int32)[values], encoding.width)
    curves = list(np.ascontiguousarray(encoding.curve_values(values).T))
    if not encoding.indicator:
        return curves
    gaps = np.isnan(values)
    return [*(_imputed(curve, gaps, weights) for curve in curves), gaps]


def _imputed(values: Floats, gaps: Flags, weights: Floats | None) -> Floats:
    # The mean is taken about one of the values, so that a constant's mean is that constant exactly.
    anchor, holes = values[gaps.argmin()], np.flatnonzero(gaps)
    filled = values - anchor
    filled[holes] = 0
    mean = filled.sum() / (len(values) - len(holes)) if weights is None else filled @ weights / (~gaps @ weights)
    filled[:] = values
    filled[holes] = anchor + mean
    return filled


def _joint_terms(parts: list[Part], encodings: list[Encoding]) -> Part:
    if all(isinstance(part, Category) for part in parts):
        return reduce(_cross, parts)  # type: ignore[arg-type]
    factors = [_written_out(part)[: encoding.curves] for part, encoding in zip(parts, encodings, strict=True)]
    with np.errstate(over="ignore", invalid="ignore"):
        return [reduce(np.multiply, columns) for columns in product(*factors)]


def _cross(left: Category, right: Category) -> Category:
    both = (left.codes > 0) & (right.codes > 0)
    return Category(((left.codes - 1) * right.width + right.codes) * both, left.width * right.width)


def _written_out(part: Part) -> list[NDArray[Any]]:
    return [part.codes == code for code in range(1, part.width + 1)] if isinstance(part, Category) else part


def _interactions(examples: Examples) -> list[Effect]:
    """Those asked for, with every lower-order one inside them. One whose column was dropped goes with it."""
    position = {feature.name: at for at, feature in enumerate(examples.columns.features)}
    found: dict[frozenset[int], Effect] = {}
    for size in (2, 3, 4):
        for names in examples.recipe.interactions:
            for effect in combinations((position[name] for name in names if name in position), size):
                found.setdefault(frozenset(effect), effect)
    return list(found.values())


def _check_size(examples: Examples, encodings: list[Encoding], effects: dict[Effect, slice], equations: int) -> None:
    limits, widths = examples.limits, {effect: span.stop - span.start for effect, span in effects.items()}
    parameters = (total_width(effects) + 1) * equations
    derived = sum(
        width for effect, width in widths.items() if any(isinstance(encodings[at], NumberEncoding) for at in effect)
    )
    if parameters > limits.max_design_width:
        excess = f"{parameters:,} parameters, and `max_design_width` is {limits.max_design_width:,}"
    elif derived * examples.columns.rows > limits.max_cells:
        excess = f"{derived * examples.columns.rows:,} cells, and `max_cells` is {limits.max_cells:,}"
    else:
        return
    names = [examples.columns.features[at].name for at in max(widths, key=widths.__getitem__, default=())]
    raise InvalidInput(
        "design_too_wide",
        f"The model would have {excess}. The most terms come from '{':'.join(names)}'. "
        "Leave columns out with `exclude`, or pool rare levels with `min_count`.",
        [Place(column=name) for name in names],
    )


def _check_range(finite: Flags, terms: list[int], effects: dict[Effect, slice], features: list[Feature]) -> None:
    if finite.all():
        return
    term = terms[finite.argmin()]
    names = next([features[at].name for at in effect] for effect, span in effects.items() if term < span.stop)
    raise out_of_range(names)


def dropped_terms(offered: Terms, selected: Terms, estimated: Terms) -> list[Dropped]:
    """Each effect that went whole, by its own name, and each single term that went."""
    if len(estimated.order) == len(offered.order):
        return []
    reasons = np.full(len(offered.order), "not_selected", object)
    reasons[selected.order] = np.where(varying_columns(selected.design)[1:], "collinear", "constant")
    reasons[estimated.order] = None
    names, dropped = offered.blueprint.names(offered.features), []
    for effect, span in offered.blueprint.effects.items():
        gone = [(name, reason) for name, reason in zip(names[span], reasons[span], strict=True) if reason]
        if gone and len(gone) == len(names[span]):
            gone = [(offered.name(effect), gone[0][1])]
        dropped += [dropped_for(reason, name) for name, reason in gone]
    return dropped
