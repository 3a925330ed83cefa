"""Choosing a penalty's strength by cross-validation, on folds that leak no more than those of /cv.

The folds depend on the rows' values alone: not on their order, their units, or the names of the classes.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from oddsmith.errors import InvalidInput, Place
from oddsmith.modeling.dealing import count_patterns, folds_by_group, folds_in_time, number_periods, remedy_for_counts
from oddsmith.modeling.dependence import joined
from oddsmith.modeling.examples import Examples
from oddsmith.modeling.results import Tuning
from oddsmith.stats.arrays import Flags, Floats, Indices, Integers, class_totals
from oddsmith.stats.averages import sums_by
from oddsmith.stats.folds import count_distinct, deal_in_turn, scramble
from oddsmith.stats.objective import Objective
from oddsmith.stats.path import Fold, cross_validated_path


def tune(objective: Objective, examples: Examples, folds: int, seed: int) -> Tuning:
    """The best multiple of the objective's penalty. Its rows are those of the examples."""
    dealt = tuning_folds(examples, folds, seed)
    strengths, losses = cross_validated_path(objective, dealt)
    return Tuning(folds=len(dealt), strengths=strengths, log_loss=losses, strength=strengths[int(np.argmin(losses))])


def tuning_folds(examples: Examples, folds: int, seed: int) -> list[Fold]:
    """At most so many folds, each of which trains on every class."""
    if examples.times is not None:
        return _forward(examples, folds)
    random = np.random.default_rng(seed)
    keys = _row_keys(examples, random)
    strata = _strata(examples, keys)
    # The folds that /cv was given may be too few to tune on, and then only the groups and clusters hold.
    if examples.given_folds is not None:
        both = joined(examples.given_folds, examples.fold_groups)
        assert both is not None
        if dealt := _by_group(examples, both, strata, folds, random):
            return dealt
    if count_patterns(examples, folds) is not None:
        # Rows with one combination of values have one key, and the keys' order owes nothing to units.
        return _by_group(examples, np.unique(keys, return_inverse=True)[1], strata, folds, random)
    if examples.fold_groups is None:
        return list(_by_row(examples, keys, strata, folds))
    if dealt := _by_group(examples, examples.fold_groups, strata, folds, random):
        return dealt
    rarest = examples.classes[_groups_by_class(examples, examples.fold_groups).argmin()]
    raise _cannot_tune(
        "class_too_small", f"The rows to learn from have the class '{rarest}' in too few groups or clusters"
    )


def _row_keys(examples: Examples, random: Generator) -> Floats:
    by_name = {feature.name: at for at, feature in enumerate(examples.columns.features)}
    columns = [examples.columns.values[by_name[name]] for name in sorted(by_name)]
    if examples.offset is not None:
        columns.append(examples.offset)
    return scramble(columns, len(examples.labels), examples.frequencies, random)


def _strata(examples: Examples, keys: Floats) -> Indices:
    """Each row's class, renumbered by size and then by its rows' keys, so that its name has no say."""
    counts = examples.frequencies
    sizes = sums_by(examples.labels, counts)
    key_totals = sums_by(examples.labels, keys if counts is None else keys * counts)
    return np.lexsort([key_totals, sizes]).argsort()[examples.labels]


def _by_row(examples: Examples, keys: Floats, strata: Indices, folds: int) -> Iterator[Fold]:
    weights = _row_weights(examples)
    copies = np.ones(len(keys)) if examples.copies is None else examples.copies
    class_copies = sums_by(examples.labels, copies)
    if class_copies.min() < 2:
        rarest = examples.classes[class_copies.argmin()]
        raise _cannot_tune("class_too_small", f"The class '{rarest}' has one row", remedy_for_counts(examples))
    # Rows that differ in their weight alone have one key.
    tie_breakers = [] if examples.weights is None else [weights]
    order = np.lexsort([*tie_breakers, keys, strata])
    copy_weights = weights / copies
    for held in deal_in_turn(order, copies, int(min(folds, copies.sum()))):
        yield Fold(training=(copies - held) * copy_weights, testing=held * copy_weights)


def _by_group(examples: Examples, groups: Integers, strata: Indices, folds: int, random: Generator) -> list[Fold]:
    """No fold, where some class is in one group only."""
    if _groups_by_class(examples, groups).min() < 2:
        return []
    folds = min(folds, count_distinct(groups))
    dealt = folds_by_group(examples, groups, strata, folds, random)
    return _with_every_class(examples, ((dealt != fold, dealt == fold) for fold in range(folds)))


def _groups_by_class(examples: Examples, groups: Integers) -> Integers:
    classes = len(examples.classes)
    pairs = np.unique(groups.astype(np.intp) * classes + examples.labels)
    return np.bincount(pairs % classes)


def _forward(examples: Examples, folds: int) -> list[Fold]:
    name = examples.recipe.time
    periods = number_periods(examples)
    folds = min(folds, int(periods.max()))
    if not folds:
        raise _cannot_tune("too_many_folds", f"The rows to learn from have one time in '{name}'")
    dealt = folds_in_time(examples, periods, folds)
    usable = _with_every_class(examples, ((dealt < fold, dealt == fold) for fold in range(folds)))
    if not usable:
        earlier = class_totals(examples.labels[dealt < folds - 1], None, len(examples.classes))
        latest = examples.classes[earlier.argmin()]
        raise _cannot_tune("class_too_small", f"The class '{latest}' has rows only at the last times in '{name}'")
    return usable


def _with_every_class(examples: Examples, sides: Iterator[tuple[Flags, Flags]]) -> list[Fold]:
    """From each fold's training and testing rows, the folds that can learn every class."""
    weights = _row_weights(examples)
    return [
        Fold(weights * training, weights * testing)
        for training, testing in sides
        if count_distinct(examples.labels[training]) == len(examples.classes)
    ]


def _row_weights(examples: Examples) -> Floats:
    return np.ones(len(examples.labels)) if examples.weights is None else examples.weights


def _cannot_tune(code: str, cause: str, remedy: str = "") -> InvalidInput:
    detail = f"{cause}, so a strength cannot be cross-validated. Give a number.{remedy}"
    return InvalidInput(code, detail, [Place(pointer="/estimator/penalty/strength")])
