"""From the options to the folds. Whole-number weights are dealt as the repeated rows would be."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from oddsmith.errors import InvalidInput, Place
from oddsmith.modeling.examples import Examples, is_missing
from oddsmith.modeling.validation.answers import Method, Scheme
from oddsmith.modeling.validation.options import CvOptions
from oddsmith.schemas import Label, label_text
from oddsmith.stats.arrays import Floats, Indices, Integers
from oddsmith.stats.averages import sums_by
from oddsmith.stats.folds import UNTESTED, cut_periods, deal, deal_counts, deal_groups, members
from oddsmith.tables import Table, read_column, read_labels
from oddsmith.tables.columns import MISSING, Values

MAX_LISTED_COPIES = 5_000_000


@dataclass(frozen=True)
class Split:
    """One dealing of the rows. A part is a row, or those of a weighted row's copies that fell to one fold."""

    examples: Examples
    rows: Indices
    """Each part's row, in order."""
    folds: Integers
    weights: Floats | None
    tested_weights: Floats | None
    """Under leave-one-out a part is one copy, whose prediction stands for all the copies of its row."""
    forward: bool = False
    """Whether a fold trains on only the earlier ones."""

    @cached_property
    def parts(self) -> Examples:
        whole = len(self.rows) == len(self.examples.labels)
        return self.examples if whole else replace(self.examples.take(self.rows), weights=self.weights)

    @cached_property
    def labels(self) -> Integers:
        return self.examples.labels[self.rows]

    @cached_property
    def tested(self) -> Indices:
        return np.flatnonzero((self.folds != UNTESTED) & (self.labels != MISSING))

    @cached_property
    def members(self) -> dict[int, Indices]:
        """For each fold with a row to test, their positions in `tested`."""
        return members(self.folds[self.tested])

    def training(self, fold: int) -> Examples:
        kept = self.folds < fold if self.forward else self.folds != fold
        if self.weights is None:
            return self.examples.take(self.rows[kept])
        weights = sums_by(self.rows[kept], self.weights[kept])
        rows = np.flatnonzero(weights)
        return replace(self.examples.take(rows), weights=weights[rows])


@dataclass(frozen=True)
class Plan:
    scheme: Scheme
    splits: list[Split]
    groups: Integers | None
    """For each row."""
    names: list[Label]
    """Of the folds, where a column names them."""
    frequencies: bool
    """Whether a row stands for as many observations as its weight."""

    @property
    def fold_count(self) -> int:
        return sum(len(split.members) for split in self.splits)

    @property
    def single_rows(self) -> bool:
        """Whether every fold tests one row."""
        return self.fold_count == sum(len(split.tested) for split in self.splits)


def plan_folds(table: Table, examples: Examples, options: CvOptions) -> Plan:
    """The columns in `options` are spelt as in the table."""
    weights = examples.weights
    frequencies = weights is not None and bool((weights == np.floor(weights)).all())
    column = options.fold_column or options.groups
    names, codes = ([], None) if column is None else _read_groups(table, column, examples)
    by_name = options.fold_column is not None or (codes is not None and options.folds == "loo")
    if codes is not None and by_name:
        _check_count(2, len(names), f"values in '{column}'", "fold_column" if options.fold_column else "groups")
        splits: Iterator[Split] = iter([_whole_rows(examples, codes)])
    elif options.folds == "loo":
        splits = iter([_leave_one_out(examples, frequencies)])
    elif options.time is not None:
        splits = iter([_forward(table, examples, options.time, options.holdout or options.folds, frequencies)])
    else:
        folds, random = options.holdout or options.folds, np.random.default_rng(options.seed)
        _check_fits(max(int(folds), 1) * options.repeats, examples)
        splits = (
            _by_row(examples, folds, frequencies, random)
            if codes is None
            else _by_group(examples, codes, folds, random)
            for _ in range(options.repeats)
        )
    dealt = [_checked(split, options, names if by_name else []) for split in splits]
    scheme = Scheme(
        method=_method(options),
        folds=max(len(split.members) for split in dealt),
        **{name: getattr(options, name) for name in ("repeats", "holdout", "groups", "time", "fold_column")},
    )
    return Plan(scheme, dealt, codes, names if by_name else [], frequencies)


def _method(options: CvOptions) -> Method:
    if options.fold_column is not None:
        return "fold_column"
    return "holdout" if options.holdout else "leave_one_out" if options.folds == "loo" else "k_fold"


def _whole_rows(examples: Examples, folds: Integers) -> Split:
    return Split(examples, np.arange(len(folds)), folds, examples.weights, examples.weights)


def _in_parts(examples: Examples, rows: Indices, folds: Integers, copies: Integers) -> Split:
    kept = np.flatnonzero(copies)
    kept = kept[rows[kept].argsort(kind="stable")]
    weights = copies[kept].astype(np.float64)
    return Split(examples, rows[kept], folds[kept], weights, weights)


def _by_row(examples: Examples, folds: int | float, frequencies: bool, random: Generator) -> Split:
    labels, labelled = examples.labels, examples.labels != MISSING
    if not frequencies or examples.weights is None:
        _check_count(folds, int(labelled.sum()), "rows with a label", "folds")
        return _whole_rows(examples, _deal_labelled(labels, folds, random))
    _check_count(folds, examples.class_weights.sum(), "rows with a label, counting their weights", "folds")
    copies, width = examples.weights.astype(np.int64), max(int(folds), 1) + 1
    if examples.weights.sum() <= MAX_LISTED_COPIES:
        rows = np.repeat(np.arange(len(labels)), copies)
        cells, copies = np.unique(rows * width + _deal_labelled(labels[rows], folds, random) + 1, return_counts=True)
        return _in_parts(examples, cells // width, cells % width - 1, copies)
    _check_cells(np.minimum(copies, width).sum() * len(examples.columns.values), examples)
    rows, dealt, copies = deal_counts(copies, folds, random)
    return _in_parts(examples, rows, np.where(labelled[rows], dealt, UNTESTED), copies)


def _deal_labelled(labels: Integers, folds: int | float, random: Generator) -> Indices:
    dealt, labelled = np.full(len(labels), UNTESTED), labels != MISSING
    dealt[labelled] = deal(labels[labelled], folds, random)
    return dealt


def _leave_one_out(examples: Examples, frequencies: bool) -> Split:
    labelled, weights = examples.labels != MISSING, examples.weights
    _check_fits(int(labelled.sum()), examples)
    folds = np.where(labelled, labelled.cumsum() - 1, UNTESTED)
    if not frequencies or weights is None:
        return _whole_rows(examples, folds)
    rows, copies = np.tile(np.arange(len(folds)), 2), np.concatenate([labelled, weights - labelled])
    split = _in_parts(examples, rows, np.append(folds, np.full(len(folds), UNTESTED)), copies)
    return replace(split, tested_weights=weights[split.rows])


def _by_group(examples: Examples, groups: Integers, folds: int | float, random: Generator) -> Split:
    """Rows without a label go with their group, so that no fold learns from the group that it tests."""
    labelled = examples.labels != MISSING
    present, codes = np.unique(groups[labelled], return_inverse=True)
    _check_count(folds, len(present), "groups", "groups")
    weights = None if examples.weights is None else examples.weights[labelled]
    dealt = np.full(groups.max() + 1, UNTESTED)
    dealt[present] = deal_groups(codes, examples.labels[labelled], weights, folds, random)
    return _whole_rows(examples, dealt[groups])


def _forward(table: Table, examples: Examples, name: str, folds: int | float, frequencies: bool) -> Split:
    feature, values = read_column(table, name, examples.recipe.columns.get(name))
    if feature.type == "category":
        detail = f"`time` needs dates or numbers, and '{name}' is a category. Convert it, or give its date `format`."
        raise InvalidInput("invalid_option", detail, [Place(pointer="/time", column=name)])
    times, periods = np.unique(_complete(table, name, values, examples), return_inverse=True)
    if len(times) <= max(folds, 1):
        raise InvalidInput(
            "too_many_folds",
            f"Each fold needs a time of its own, after one to train on, and '{name}' has {len(times):,} in all. "
            "Ask for fewer `folds`, or choose another column.",
            [Place(pointer="/time")],
        )
    _check_fits(int(folds), examples)
    sizes = sums_by(periods, examples.weights if frequencies else None)
    return replace(_whole_rows(examples, cut_periods(sizes, folds)[periods]), forward=True)


def _read_groups(table: Table, name: str, examples: Examples) -> tuple[list[Label], Integers]:
    labels, codes = read_labels(table, name, examples.recipe.columns.get(name))
    present, groups = np.unique(_complete(table, name, codes, examples), return_inverse=True)
    return [labels[code] for code in present], groups


def _complete(table: Table, name: str, values: Values, examples: Examples) -> Values:
    values = values[examples.table_rows]
    if (gaps := is_missing(values)).any():
        raise InvalidInput(
            "missing_values",
            f"'{name}' has {gaps.sum()} missing cells, so their rows have no fold. Fill them, or leave those rows out.",
            table.places(name, examples.table_rows[gaps]),
        )
    return values


def _check_count(folds: int | float, available: float, what: str, option: str) -> None:
    """Refuse folds, or a holdout share, that so many units cannot fill."""
    if folds < 1 and not 1 <= folds * available + 0.5 < available:
        detail = f"A holdout of {folds:g} leaves one side empty, with {available:,.0f} {what}. Choose another share."
    elif folds > available:
        detail = f"{folds:,} folds need as many {what}, and there are {available:,.0f}."
        detail += " Ask for fewer `folds`." if available >= 2 else " Choose another column."
    else:
        return
    raise InvalidInput("too_many_folds", detail, [Place(pointer=f"/{option}")])


def _check_fits(fits: int, examples: Examples) -> None:
    if fits > examples.limits.max_folds:
        raise InvalidInput(
            "too_many_folds",
            f"This would take {fits:,} fits, and `max_folds` is {examples.limits.max_folds:,}. "
            "Ask for fewer `folds` or `repeats`.",
            [Place(pointer="/folds")],
        )


def _check_cells(cells: float, examples: Examples) -> None:
    if cells > examples.limits.max_cells:
        raise InvalidInput(
            "too_many_folds",
            f"These folds would hold {cells:,.0f} cells, and `max_cells` is {examples.limits.max_cells:,}. "
            "Ask for fewer `folds` or `repeats`.",
            [Place(pointer="/folds")],
        )


def _checked(split: Split, options: CvOptions, names: list[Label]) -> Split:
    """The split, if it is within the limits and every fold can learn every class."""
    examples, count = split.examples, int(split.folds.max()) + 1
    _check_fits(count, examples)
    # Each prediction holds about eight numbers beside its probabilities and their logarithms.
    _check_cells((options.repeats - 1) * len(split.rows) * (8 + 2 * len(examples.classes)), examples)
    if not len(split.tested):
        raise InvalidInput("no_rows", "No row that is held out has a label. Hold out more rows, or other ones.")
    for label, parts in members(split.labels + 1).items():
        first, last = split.folds[parts].min(), split.folds[parts].max()
        fold = min(split.members) if split.forward else first
        if label and fold != UNTESTED and (first >= fold if split.forward else first == last):
            raise _class_missing(examples.classes[label - 1], names[fold] if names else fold + 1, split.forward)
    return split


def _class_missing(label: Label, fold: Label, forward: bool) -> InvalidInput:
    if forward:
        fault = "comes before the first fold in time. Ask for fewer `folds`, or a `holdout`, to start later"
    else:
        fault = f"is outside fold {label_text(fold)[:60]}. Add rows of that class, or merge it with another"
    detail = f"Every fold must learn every class, but no row of the class '{label_text(label)[:60]}' {fault}."
    return InvalidInput("class_missing_from_fold", detail, [Place(pointer="/folds")])
