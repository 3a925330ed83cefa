"""Probabilities that were made elsewhere, as candidates to evaluate."""

from dataclasses import replace

import numpy as np

from oddsmith.errors import InvalidInput, Place, invalid_option
from oddsmith.modeling.decisions import Decision
from oddsmith.modeling.evaluation.candidates import Candidate, Candidates
from oddsmith.modeling.evaluation.options import ClassColumns, EvaluateOptions
from oddsmith.modeling.evaluation.truth import Truth, read_truth
from oddsmith.modeling.examples import positive_class
from oddsmith.modeling.option_types import SHARE_TOLERANCE
from oddsmith.schemas import Label, label_text
from oddsmith.stats.arrays import Floats, Integers
from oddsmith.tables import Table, find_label, read_labels, read_numbers, read_target
from oddsmith.tables.columns import MISSING


def from_scores(scores: str | list[str] | ClassColumns, table: Table, options: EvaluateOptions) -> Candidates:
    if options.target is None:
        raise invalid_option("target", "`scores` needs `target`, the column of actual labels.")
    target = table.find(options.target)
    if isinstance(scores, dict):
        return _from_class_columns(scores, table, target, options)
    classes, labels, positive = _two_classes(table, target, options.positive)
    truth = read_truth(table, target, classes, labels, options)

    def candidate(name: str) -> Candidate:
        own, order = _read_probabilities(table, name, truth), 1 if positive else -1
        with np.errstate(divide="ignore"):
            logs = np.column_stack([np.log1p(-own), np.log(own)][::order])
        return _from_probabilities(name, np.column_stack([1 - own, own][::order]), logs, positive, truth, options)

    return truth, map(candidate, dict.fromkeys(map(table.find, [scores] if isinstance(scores, str) else scores)))


def _two_classes(table: Table, target: str, positive: Label | None) -> tuple[list[Label], Integers, int]:
    """The classes, each row's, and the positive one. Of more than two, the others become one."""
    try:
        classes, labels, _ = read_target(table, target)
    except InvalidInput as error:
        if error.code != "one_class" or not (found := read_labels(table, target))[0]:
            raise
        (only,), labels = found
        classes = _both_classes(only, positive, target)
        labels = np.where(labels == MISSING, MISSING, classes.index(only))
    position = positive_class(positive, classes)
    if position is None:
        raise InvalidInput(
            "needs_two_classes",
            f"'{target}' has {len(classes)} classes. Name the class that the scores are for in `positive`, "
            "or give `scores` as {CLASS: column} for every class.",
            [Place(pointer="/scores")],
        )
    if len(classes) == 2:
        return classes, labels, position
    merged = np.where(labels == MISSING, MISSING, labels == position)
    return [f"not {label_text(classes[position])}", classes[position]], merged, 1


def _both_classes(only: Label, positive: Label | None, target: str) -> list[Label]:
    """Both classes, for scores on a table that has only one."""
    if only in (0, 1):
        return [False, True] if isinstance(only, bool) else [0, 1]
    if positive is None:
        raise InvalidInput(
            "one_class",
            f"'{target}' has only one class. Name the class that the scores are for in `positive`.",
            [Place(pointer="/positive")],
        )
    try:
        find_label(positive, [only], "positive")
    except InvalidInput:
        return [only, positive]
    return [f"not {label_text(only)}", only]


def _from_class_columns(scores: ClassColumns, table: Table, target: str, options: EvaluateOptions) -> Candidates:
    classes, labels, _ = read_target(table, target)
    columns = {find_label(label, classes, "scores"): table.find(name) for label, name in scores.items()}
    if not len(columns) == len(scores) == len(classes):
        raise invalid_option(
            "scores", f"`scores` needs one column for each of the {len(classes)} classes of '{target}'."
        )
    truth = read_truth(table, target, classes, labels, options)
    probabilities = np.column_stack([_read_probabilities(table, columns[at], truth) for at in range(len(classes))])
    if (unsound := np.abs(probabilities.sum(axis=1) - 1) > SHARE_TOLERANCE).any():
        raise InvalidInput(
            "invalid_scores",
            f"The columns of `scores` must sum to 1, and in {unsound.sum()} rows they do not.",
            table.places(columns[0], truth.table_rows(unsound)),
        )
    with np.errstate(divide="ignore"):
        logs = np.log(probabilities)
    positive = positive_class(options.positive, classes)
    return truth, iter([_from_probabilities("scores", probabilities, logs, positive, truth, options)])


def _read_probabilities(table: Table, name: str, truth: Truth) -> Floats:
    if name == truth.target:
        raise invalid_option("scores", f"'{name}' is the target, so it cannot also be the scores.")
    _, values = read_numbers(table, name)
    values = values if truth.used is None else values[truth.used]
    if (invalid := ~((values >= 0) & (values <= 1))).any():
        raise InvalidInput(
            "invalid_scores",
            f"Scores are probabilities, from 0 to 1, but '{name}' has {invalid.sum()} that are missing or outside "
            "that range. Convert log-odds or percentages first, and leave out rows with no score.",
            table.places(name, truth.table_rows(invalid)),
        )
    return values


def _from_probabilities(
    name: str, probabilities: Floats, logs: Floats, positive: int | None, truth: Truth, options: EvaluateOptions
) -> Candidate:
    decision = options.decision or Decision()
    if decision.population_prior is not None:
        detail = "`population_prior` needs the class shares of a model's training rows, which `scores` do not have."
        raise invalid_option("decision/population_prior", detail)
    rule = decision.rule(truth.classes, positive, np.ones(len(truth.classes)))
    outcome = rule.decide(logs, probabilities)
    return Candidate(name, replace(truth.scored(truth.classes, rule, outcome), from_probabilities=True))
