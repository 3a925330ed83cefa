"""From the options to the folds. A group, a cluster and a time stay whole, as does a row unless it is copies."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from oddsmith.errors import InvalidInput
from oddsmith.modeling.dealing import (
    count_patterns,
    folds_by_group,
    folds_in_time,
    number_periods,
    remedy_for_counts,
    split_cluster_warnings,
    whole_count_warnings,
)
from oddsmith.modeling.examples import Examples
from oddsmith.modeling.recipe import Recipe
from oddsmith.modeling.validation.answers import Method, Scheme
from oddsmith.modeling.validation.checks import check_cells, check_count, check_fits, checked, too_many_folds
from oddsmith.modeling.validation.options import CvOptions
from oddsmith.modeling.validation.splits import Plan, Split
from oddsmith.schemas import Label, Notice
from oddsmith.stats.arrays import Indices, Integers
from oddsmith.stats.folds import UNTESTED, count_distinct, deal, deal_counts
from oddsmith.tables import Table, read_labels
from oddsmith.tables.columns import MISSING

MAX_LISTED_COPIES = 5_000_000


def plan_folds(table: Table, examples: Examples, options: CvOptions, given_names: list[Label]) -> Plan:
    """`given_names` has the name of each of the examples' `given_folds`, if they have any."""
    recipe = examples.recipe
    fold_column = options.fold_column and table.find(options.fold_column)
    folds = options.holdout or options.folds
    names: list[Label] = []
    splits: Iterator[Split]
    if examples.given_folds is not None:
        names = given_names
        check_count(2, len(names), f"values in '{fold_column}'", "fold_column")
        splits = iter([_whole_rows(examples, examples.given_folds)])
    elif folds == "loo" and examples.fold_groups is not None:
        names, codes = _each_group(table, examples)
        splits = iter([_whole_rows(examples, codes)])
    elif folds == "loo":
        splits = iter([_leave_one_out(examples)])
    elif recipe.time is not None:
        splits = iter([_forward(examples, folds)])
    else:
        if folds >= 2 and recipe.groups is None and examples.clusters is not None:
            folds = max(2, min(folds, count_distinct(examples.clusters)))
        splits = _at_random(examples, folds, options.repeats, options.seed)
    dealt = [checked(split, options, names) for split in splits]
    scheme = Scheme(
        method=_method(options),
        folds=max(len(split.members) for split in dealt),
        repeats=options.repeats,
        holdout=options.holdout,
        groups=recipe.groups,
        cluster=recipe.cluster,
        time=recipe.time,
        fold_column=fold_column,
    )
    return Plan(scheme, dealt, examples.fold_groups, names, copies=examples.copies is not None)


def plan_warnings(plan: Plan) -> list[Notice]:
    split = plan.splits[0]
    if plan.scheme.fold_column is not None:
        return split_cluster_warnings(split.examples, split.folds, "The folds are those of `fold_column`")
    if plan.scheme.time is not None:
        return split_cluster_warnings(split.examples, split.folds, "The folds run forward in `time`")
    return whole_count_warnings(split.examples, "that makes the figures pessimistic, even worse than chance")


def read_groups(table: Table, name: str, examples: Examples) -> tuple[list[Label], Indices]:
    """The values that a column has in the examples, and each row's position among them."""
    labels, codes = read_labels(table, name, examples.recipe.columns.get(name))
    codes = codes[examples.table_rows]
    if (gaps := codes == MISSING).any():
        raise InvalidInput(
            "missing_values",
            f"'{name}' has {gaps.sum()} missing cells, so their rows have no fold. Fill them, or leave those rows out.",
            table.places(name, examples.table_rows[gaps]),
        )
    present, groups = np.unique(codes, return_inverse=True)
    return [labels[code] for code in present], groups


def _method(options: CvOptions) -> Method:
    if options.fold_column is not None:
        return "fold_column"
    if options.holdout:
        return "holdout"
    return "leave_one_out" if options.folds == "loo" else "k_fold"


def _whole_rows(examples: Examples, folds: Integers) -> Split:
    return Split(examples, np.arange(len(folds)), folds, examples.weights, examples.weights)


def _in_parts(examples: Examples, rows: Indices, folds: Integers, copies: Integers) -> Split:
    kept = np.flatnonzero(copies)
    kept = kept[rows[kept].argsort(kind="stable")]
    weights = copies[kept].astype(np.float64)
    return Split(examples, rows[kept], folds[kept], weights, weights)


def _at_random(examples: Examples, folds: int | float, repeats: int, seed: int) -> Iterator[Split]:
    check_fits(max(int(folds), 1) * repeats, examples)
    random = np.random.default_rng(seed)
    groups = examples.fold_groups
    if groups is not None:
        _check_groups(folds, groups[examples.labels != MISSING], examples.recipe)
    else:
        groups = count_patterns(examples, folds)
    for _ in range(repeats):
        if groups is None:
            yield _by_row(examples, folds, random)
        else:
            yield _whole_rows(examples, folds_by_group(examples, groups, examples.labels, folds, random))


def _by_row(examples: Examples, folds: int | float, random: Generator) -> Split:
    labels = examples.labels
    labelled = labels != MISSING
    weights = examples.copies
    if weights is None:
        check_count(folds, int(labelled.sum()), "rows with a label", "folds", remedy_for_counts(examples))
        return _whole_rows(examples, _deal_labelled(labels, folds, random))
    check_count(folds, examples.class_weights.sum(), "rows with a label, counting their weights", "folds")
    copies = weights.astype(np.int64)
    width = max(int(folds), 1) + 1
    if weights.sum() <= MAX_LISTED_COPIES:
        rows = np.repeat(np.arange(len(labels)), copies)
        cells, copies = np.unique(rows * width + _deal_labelled(labels[rows], folds, random) + 1, return_counts=True)
        return _in_parts(examples, cells // width, cells % width - 1, copies)
    check_cells(np.minimum(copies, width).sum() * len(examples.columns.values), examples)
    rows, dealt, copies = deal_counts(copies, folds, random)
    return _in_parts(examples, rows, np.where(labelled[rows], dealt, UNTESTED), copies)


def _deal_labelled(labels: Integers, folds: int | float, random: Generator) -> Indices:
    labelled = labels != MISSING
    dealt = np.full(len(labels), UNTESTED)
    dealt[labelled] = deal(labels[labelled], folds, random)
    return dealt


def _leave_one_out(examples: Examples) -> Split:
    labelled = examples.labels != MISSING
    check_fits(int(labelled.sum()), examples)
    folds = np.where(labelled, labelled.cumsum() - 1, UNTESTED)
    weights = examples.copies
    if weights is None:
        return _whole_rows(examples, folds)
    rows = np.tile(np.arange(len(folds)), 2)
    copies = np.concatenate([labelled, weights - labelled])
    split = _in_parts(examples, rows, np.append(folds, np.full(len(folds), UNTESTED)), copies)
    return replace(split, tested_weights=weights[split.rows])


def _each_group(table: Table, examples: Examples) -> tuple[list[Label], Indices]:
    """A fold for each group, and their names. Groups that were joined with clusters have none."""
    recipe = examples.recipe
    assert examples.fold_groups is not None
    _check_groups(2, examples.fold_groups, recipe)
    columns = [name for name in (recipe.groups, recipe.cluster) if name is not None]
    if len(columns) == 1:
        return read_groups(table, columns[0], examples)
    return [], np.unique(examples.fold_groups, return_inverse=True)[1]


def _check_groups(folds: int | float, groups: Integers, recipe: Recipe) -> None:
    count = count_distinct(groups)
    if recipe.cluster is None:
        check_count(folds, count, "groups", "groups")
    elif recipe.groups is None:
        check_count(folds, count, f"clusters in '{recipe.cluster}'", "cluster")
    else:
        why = f" Groups of '{recipe.groups}' that share a cluster of '{recipe.cluster}' count as one."
        check_count(folds, count, "groups", "groups", why)


def _forward(examples: Examples, folds: int | float) -> Split:
    periods = number_periods(examples)
    count = int(periods.max()) + 1
    if count <= max(folds, 1):
        detail = (
            f"Each fold needs a time of its own, after one to train on, and '{examples.recipe.time}' has {count:,} in "
            "all. Ask for fewer `folds`, or choose another column."
        )
        raise too_many_folds(detail, "time")
    check_fits(int(folds), examples)
    return replace(_whole_rows(examples, folds_in_time(examples, periods, folds)), forward=True)
