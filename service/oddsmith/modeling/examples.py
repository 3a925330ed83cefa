"""From a table and a recipe to the rows that a model learns from."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Literal

import numpy as np

from oddsmith.errors import MAX_PLACES, InvalidInput, Place, invalid_option
from oddsmith.limits import Limits
from oddsmith.modeling.faults import dropped_for
from oddsmith.modeling.recipe import Recipe, WeightKind
from oddsmith.modeling.weights import guess_weight_kind
from oddsmith.schemas import Label, Notice, RowCounts
from oddsmith.stats.arrays import Flags, Floats, Indices, Integers, class_totals
from oddsmith.tables import (
    Table,
    find_label,
    infer_features,
    read_labels,
    read_numbers,
    read_target,
    settle_levels,
    with_reference,
)
from oddsmith.tables.columns import MISSING, Columns, Dropped, Feature, Values
from oddsmith.tables.sentinels import class_code_warnings
from oddsmith.tables.table import quote
from oddsmith.tables.types.categories import Levels

MAX_WEIGHT = 1e15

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

    @property
    def frequencies(self) -> Floats | None:
        """How many cases each row is, or None where each is one."""
        return self.weights if self.weight_kind == "frequency" else None

    def rescaled(self) -> "Examples":
        """With sampling weights at a mean of 1, so that a prior or a penalty weighs the same at any scale of them."""
        if self.weights is None or self.weight_kind != "sampling":
            return self
        return replace(self, weights=self.weights / self.weights.mean())

    def take(self, rows: Indices) -> "Examples":
        return replace(
            self,
            columns=self.columns.take(rows),
            labels=self.labels[rows],
            weights=None if self.weights is None else self.weights[rows],
            offset=None if self.offset is None else self.offset[rows],
            clusters=None if self.clusters is None else self.clusters[rows],
            table_rows=self.table_rows[rows],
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
    names = _feature_names(table, recipe, reserved)
    weights = weight_kind = offset = clusters = None
    if recipe.weights is not None:
        roles["weights"], weights = read_numbers(table, recipe.weights, recipe.columns.get(recipe.weights))
        check_weights(table, recipe.weights, weights)
        weight_kind = recipe.weight_kind or guess_weight_kind(weights)
    counted = weights if weight_kind == "frequency" else None
    columns, dropped, warnings = infer_features(table, names, recipe.columns, chosen=_chosen(recipe), weights=counted)
    if recipe.offset is not None:
        roles["offset"], offset = read_numbers(table, recipe.offset, recipe.columns.get(recipe.offset))
    if recipe.cluster is not None:
        _, clusters = read_labels(table, recipe.cluster, recipe.columns.get(recipe.cluster))
    rows = np.arange(table.rows)
    examples = Examples(
        recipe, table.limits, classes, None, columns, labels, weights, offset, clusters, rows, weight_kind
    )
    used, counts = _usable_rows(table, examples)
    if counts.used < table.rows:
        examples = _without_absent_classes(examples.take(np.flatnonzero(used)))
    if names and not _has_varying_column(examples):
        raise _no_features(dropped + [dropped_for("constant", feature.name) for feature in columns.features])
    examples = replace(examples, positive=_positive(recipe, examples.classes))
    warnings += class_code_warnings(table, roles["target"], examples.classes)
    return Prepared(examples, counts, dropped, roles, [*table.warnings, *warnings])


def positive_class(given: Label | None, classes: list[Label]) -> int | None:
    if given is not None:
        return find_label(given, classes, "positive")
    return 1 if len(classes) == 2 else None


def check_weights(table: Table, name: str, weights: Floats) -> None:
    invalid = ~((weights >= 0) & (weights <= MAX_WEIGHT))
    if invalid.any():
        raise InvalidInput(
            "invalid_weights",
            f"Weights are frequencies, from 0 to {MAX_WEIGHT:g}, but '{name}' has {invalid.sum()} that are "
            "negative, missing or larger. Correct those rows, or give them weight 0.",
            table.places(name, np.flatnonzero(invalid)),
        )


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


def _chosen(recipe: Recipe) -> set[str]:
    """The columns that the recipe asks for by name."""
    shaped = (name for name, column in recipe.columns.items() if column.transform or column.reference is not None)
    kept = recipe.select.keep if recipe.select else []
    return {*(recipe.features or ()), *chain(*recipe.interactions), *shaped, *kept}


def _no_features(dropped: list[Dropped]) -> InvalidInput:
    reasons = " ".join(f"{quote(each.name)} ({each.reason}): {each.detail}" for each in dropped[:MAX_PLACES])
    return InvalidInput(
        "no_features",
        f"Every column is left out, so there is nothing to predict from. {reasons} "
        "For a model of the intercept alone, set `features` to [].",
        (Place(column=each.name, detail=each.detail) for each in dropped),
    )


def _feature_names(table: Table, recipe: Recipe, reserved: Collection[str]) -> list[str]:
    for role in ("weights", "offset"):
        if getattr(recipe, role) == recipe.target:
            detail = f"'{recipe.target}' is the target, so it cannot also be the {role}."
            raise invalid_option(role, detail)
    if recipe.features is None:
        taken = {recipe.target, recipe.weights, recipe.offset, recipe.cluster, *reserved, *recipe.exclude}
        names = [name for name in table.names if name not in taken]
    else:
        names = [name for name in recipe.features if name not in recipe.exclude]
    for role in ("target", "offset"):
        if (name := getattr(recipe, role)) in names:
            detail = f"'{name}' is the {role}, so it cannot also be a feature. Take it out of `features`."
            raise invalid_option("features", detail)
    wanted = {"interactions": chain(*recipe.interactions), "select": recipe.select.keep if recipe.select else []}
    for option, mentioned in wanted.items():
        for name in set(mentioned) - set(names):
            detail = f"`{option}` names '{name}', which is not among the features. Add it to `features`."
            raise invalid_option(option, detail)
    return names


def _usable_rows(table: Table, examples: Examples) -> tuple[Flags, RowCounts]:
    recipe = examples.recipe
    weightless = np.zeros(table.rows, bool) if examples.weights is None else examples.weights == 0
    unlabeled = (examples.labels == MISSING) & ~weightless
    used = ~weightless if recipe.unlabeled == "use" else ~(weightless | unlabeled)
    candidates = np.count_nonzero(used)

    needed = [(recipe.offset, examples.offset), (recipe.cluster, examples.clusters)]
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
