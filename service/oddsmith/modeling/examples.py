"""From a table and a recipe to the rows that a model learns from."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from oddsmith.errors import InvalidInput, invalid_option
from oddsmith.limits import Limits
from oddsmith.modeling.dependence import joined, read_codes, read_times
from oddsmith.modeling.faults import dropped_for
from oddsmith.modeling.feature_names import chosen_columns, feature_names, no_features
from oddsmith.modeling.recipe import Recipe, WeightKind
from oddsmith.modeling.weights import are_whole, at_mean_one, check_weights, guess_weight_kind, survey_warnings
from oddsmith.schemas import Label, Notice, RowCounts
from oddsmith.stats.arrays import Flags, Floats, Indices, Integers, class_totals, take_optional
from oddsmith.tables import (
    Table,
    find_label,
    infer_features,
    read_numbers,
    read_target,
    settle_levels,
    with_reference,
)
from oddsmith.tables.columns import MISSING, Columns, Dropped, Extent, Feature, Values
from oddsmith.tables.sentinels import class_code_warnings
from oddsmith.tables.types.categories import Levels

Role = Literal["target", "weights", "offset"]


@dataclass(frozen=True)
class Examples:
    """Rows of positive weight. A label is a position in `classes`, or MISSING under `unlabeled: use`."""

    recipe: Recipe
    limits: Limits
    classes: list[Label]
    positive: int | None
    columns: Columns
    labels: Integers
    weights: Floats | None
    offset: Floats | None
    clusters: Integers | None
    table_rows: Indices
    """Where each row is in the table, from 0."""
    weight_kind: WeightKind | None = None
    """As given or guessed. None without weights."""
    groups: Integers | None = None
    times: Floats | None = None
    given_folds: Integers | None = None
    """From the `fold_column` of /cv."""
    extents: Mapping[str, Extent] = field(default_factory=dict)
    """By name, values that a number lies between. Typing the column found them, so they cost no pass over it."""

    @property
    def frequencies(self) -> Floats | None:
        """How many cases each row is, or None where each is one."""
        return self.weights if self.weight_kind == "frequency" else None

    @property
    def copies(self) -> Floats | None:
        """The weights, where folds may part a row's cases: only whole numbers that were called frequencies outright."""
        if self.recipe.weight_kind == "frequency" and self.weights is not None and are_whole(self.weights):
            return self.weights
        return None

    @cached_property
    def fold_groups(self) -> Integers | None:
        """Rows with one code stay in one fold, since they share a group or a cluster."""
        return joined(self.groups, self.clusters)

    def rescaled(self) -> "Examples":
        """With sampling weights at a mean of 1, so that a prior or a penalty weighs the same at any scale of them."""
        if self.weights is None or self.weight_kind != "sampling":
            return self
        return replace(self, weights=at_mean_one(self.weights))

    def take(self, rows: Indices) -> "Examples":
        return replace(
            self,
            columns=self.columns.take(rows),
            labels=self.labels[rows],
            weights=take_optional(self.weights, rows),
            offset=take_optional(self.offset, rows),
            clusters=take_optional(self.clusters, rows),
            table_rows=self.table_rows[rows],
            groups=take_optional(self.groups, rows),
            times=take_optional(self.times, rows),
            given_folds=take_optional(self.given_folds, rows),
        )

    @cached_property
    def class_weights(self) -> Floats:
        return class_totals(self.labels, self.weights, len(self.classes))


@dataclass(frozen=True)
class Prepared:
    examples: Examples
    rows: RowCounts
    dropped: list[Dropped]
    roles: dict[Role, Feature]
    """How the target, the weights and the offset were read."""
    warnings: list[Notice]
    """About the table."""


def prepare(table: Table, recipe: Recipe, reserved: Collection[str] = ()) -> Prepared:
    """Type the columns and choose the rows. `reserved` columns have another job, and are no features by default."""
    recipe = recipe.named_as_in(table)
    classes, labels, missing_values = _read_target(table, recipe)
    roles: dict[Role, Feature] = {"target": Feature(name=recipe.target, type="category", missing_values=missing_values)}
    names = feature_names(table, recipe, reserved)
    weights = weight_kind = offset = None
    if recipe.weights is not None:
        roles["weights"], weights = read_numbers(table, recipe.weights, recipe.columns.get(recipe.weights))
        check_weights(table, recipe.weights, weights)
        weight_kind = recipe.weight_kind or guess_weight_kind(weights)
    counted = weights if weight_kind == "frequency" else None
    chosen = chosen_columns(recipe)
    columns, dropped, warnings, extents = infer_features(table, names, recipe.columns, chosen=chosen, weights=counted)
    if recipe.weights is not None and counted is not None and recipe.weight_kind is None:
        warnings += survey_warnings(table, recipe.weights, counted, recipe.target, labels)
    if recipe.offset is not None:
        roles["offset"], offset = read_numbers(table, recipe.offset, recipe.columns.get(recipe.offset))
    examples = Examples(
        recipe=recipe,
        limits=table.limits,
        classes=classes,
        positive=None,
        columns=columns,
        labels=labels,
        weights=weights,
        offset=offset,
        clusters=read_codes(table, recipe.cluster, recipe),
        table_rows=np.arange(table.rows),
        weight_kind=weight_kind,
        groups=read_codes(table, recipe.groups, recipe),
        times=read_times(table, recipe),
        extents=extents,
    )
    used, counts = _usable_rows(table, examples)
    if counts.used < table.rows:
        examples = _without_absent_classes(examples.take(np.flatnonzero(used)))
    if names and not _has_varying_column(examples):
        raise no_features(dropped + [dropped_for("constant", feature.name) for feature in columns.features])
    examples = replace(examples, positive=_positive(recipe, examples.classes))
    warnings += class_code_warnings(table, roles["target"], examples.classes)
    return Prepared(examples, counts, dropped, roles, [*table.warnings, *warnings])


def positive_class(given: Label | None, classes: list[Label]) -> int | None:
    if given is not None:
        return find_label(given, classes, "positive")
    return 1 if len(classes) == 2 else None


def is_missing(values: Values) -> Flags:
    return np.isnan(values) if values.dtype.kind == "f" else values == MISSING


def varies(values: Values) -> bool:
    first, last = values[0], values[-1]
    if first < last or last < first:
        return True
    return not is_missing(values).all() and bool((values != first).any())


def _has_varying_column(examples: Examples) -> bool:
    columns = examples.columns
    if examples.recipe.min_count > 1:
        columns = settle_levels(columns, examples.frequencies, examples.recipe.min_count)
    return any(map(varies, columns.values))


def _reference_class(recipe: Recipe) -> Label | None:
    options = recipe.columns.get(recipe.target)
    return options.reference if options else None


def _read_target(table: Table, recipe: Recipe) -> Levels:
    target = read_target(table, recipe.target, recipe.columns.get(recipe.target))
    reference = _reference_class(recipe)
    return target if reference is None else with_reference(target, reference)


def _positive(recipe: Recipe, classes: list[Label]) -> int | None:
    positive = positive_class(recipe.positive, classes)
    if positive == 0 and len(classes) == 2 and _reference_class(recipe) is not None:
        detail = "`positive` names the target's `reference`, which it is to be compared with. Leave one of them out."
        raise invalid_option("positive", detail)
    return positive


def _usable_rows(table: Table, examples: Examples) -> tuple[Flags, RowCounts]:
    recipe = examples.recipe
    weightless = np.zeros(table.rows, bool) if examples.weights is None else examples.weights == 0
    unlabeled = (examples.labels == MISSING) & ~weightless
    used = ~weightless if recipe.unlabeled == "use" else ~(weightless | unlabeled)
    candidates = np.count_nonzero(used)

    needed = [
        (recipe.offset, examples.offset),
        (recipe.cluster, examples.clusters),
        (recipe.groups, examples.groups),
        (recipe.time, examples.times),
    ]
    if recipe.missing != "impute":
        columns = zip(examples.columns.features, examples.columns.values, strict=True)
        needed += [(feature.name, values) for feature, values in columns if feature.missing]
    for name, values in needed:
        if name is None or values is None or not (gaps := is_missing(values) & used).any():
            continue
        if recipe.missing != "drop":
            raise InvalidInput(
                "missing_values",
                f"'{name}' has {gaps.sum()} missing cells. Fill them, or leave their rows out with `missing: drop`.",
                table.places(name, np.flatnonzero(gaps)),
            )
        used &= ~gaps
    return used, RowCounts(
        given=table.rows,
        used=np.count_nonzero(used),
        without_target=np.count_nonzero(unlabeled),
        incomplete=candidates - np.count_nonzero(used),
        zero_weight=np.count_nonzero(weightless),
    )


def _without_absent_classes(examples: Examples) -> Examples:
    present = examples.class_weights > 0
    if present.sum() < 2:
        raise InvalidInput(
            "one_class",
            f"Fewer than two classes of '{examples.recipe.target}' are left once rows with weight 0 or a missing "
            "cell are left out. A model needs examples of at least two.",
        )
    renumbered = np.append(np.cumsum(present) - 1, MISSING).astype(np.int32)
    classes = [label for label, kept in zip(examples.classes, present, strict=True) if kept]
    return replace(examples, classes=classes, labels=renumbered[examples.labels])
