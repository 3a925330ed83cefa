"""From a table to scored rows: through stored models, or from probabilities that were made elsewhere."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from oddsmith.errors import InvalidInput, Place
from oddsmith.modeling.decisions import SHARE_TOLERANCE, Decision, choose_decision
from oddsmith.modeling.evaluation.options import MAX_COMPARED, ClassColumns, EvaluateOptions
from oddsmith.modeling.evaluation.scored import Scored
from oddsmith.modeling.evaluation.truth import Truth, other_class, read_truth
from oddsmith.modeling.examples import positive_class
from oddsmith.modeling.fitting import score_columns
from oddsmith.modeling.model import Model
from oddsmith.modeling.prediction.inputs import check_scored, read_inputs
from oddsmith.schemas import Label, label_text
from oddsmith.stats.arrays import Floats, Integers
from oddsmith.tables import Table, find_label, read_classes, read_labels, read_numbers, read_target
from oddsmith.tables.columns import MISSING, Columns


@dataclass(frozen=True)
class Candidate:
    """A model, or a column of scores, on the rows that count."""

    name: str
    scored: Scored
    model: Model | None = None
    inputs: Columns | None = None


def read_candidates(
    models: Mapping[str, Model], table: Table, options: EvaluateOptions
) -> tuple[Truth, Iterator[Candidate]]:
    """The candidates are scored one at a time, so that only one is in memory."""
    if bool(models) == (options.scores is not None):
        raise _misfit("scores", "Give either a `model`, or `target` and `scores` for predictions made elsewhere.")
    if models:
        truth = _truth_for_models(models, table, options)
        return truth, (_from_model(name, model, table, truth, options) for name, model in models.items())
    if options.target is None:
        raise _misfit("target", "`scores` needs `target`, the column of actual labels.")
    target = table.find(options.target)
    if isinstance(options.scores, dict):
        return _from_class_columns(options.scores, table, target, options)
    names = [options.scores] if isinstance(options.scores, str) else options.scores or []
    classes, labels, positive = _two_classes(table, target, options.positive)
    truth = read_truth(table, target, classes, labels, options.weights)

    def candidate(name: str) -> Candidate:
        own = _read_probabilities(table, name, truth)
        pair = np.column_stack([1 - own, own] if positive else [own, 1 - own])
        with np.errstate(divide="ignore"):
            logs = [np.log1p(-own), np.log(own)]
        return _from_probabilities(
            name, pair, np.column_stack(logs if positive else logs[::-1]), positive, truth, options
        )

    return truth, map(candidate, dict.fromkeys(map(table.find, names)))


def _truth_for_models(models: Mapping[str, Model], table: Table, options: EvaluateOptions) -> Truth:
    if len(models) > MAX_COMPARED:
        raise _misfit("model", f"At most {MAX_COMPARED} models can be compared at once.")
    summaries = [model.summary for model in models.values()]
    first = summaries[0]
    for name, summary in zip(models, summaries, strict=True):
        same_target = options.target is not None or table.find(summary.target) == table.find(first.target)
        if not same_target or list(map(label_text, summary.classes)) != list(map(label_text, first.classes)):
            raise InvalidInput(
                "different_targets",
                f"'{name}' and '{next(iter(models))}' differ in their target or its classes, so they cannot be "
                "compared. Evaluate them one at a time.",
                [Place(pointer="/model")],
            )
        if options.positive is not None and summary.positive != first.classes[_positive(options, first.classes)]:
            raise _misfit("positive", "A model's positive class is set in training. Leave out `positive`, or retrain.")
    target = table.find(options.target or first.target)
    stored = (summary.weights for summary in summaries if summary.weights and table.has(summary.weights))
    weights = options.weights or next(stored, None)
    return read_truth(table, target, first.classes, read_classes(table, target, first.classes), weights)


def _positive(options: EvaluateOptions, classes: list[Label]) -> int:
    return positive_class(options.positive, classes) or 0


def _from_model(name: str, model: Model, table: Table, truth: Truth, options: EvaluateOptions) -> Candidate:
    decision = choose_decision(options.decision, model.summary.decision)
    rule = decision.rule(truth.classes, model.positive, model.class_prior)
    inputs = read_inputs(model, table)[0]
    with np.errstate(all="ignore"):
        log_probabilities = score_columns(model.scorer, inputs)
    check_scored(table, inputs, log_probabilities)
    if truth.used is not None:
        inputs, log_probabilities = inputs.take(truth.used), log_probabilities[truth.used]
    outcome = rule.apply(log_probabilities)
    return Candidate(name, Scored(truth.classes, truth.labels, truth.weights, rule, outcome), model, inputs)


def _two_classes(table: Table, target: str, positive: Label | None) -> tuple[list[Label], Integers, int]:
    """The classes, each row's, and the positive one. Of more than two, the others become one."""
    try:
        classes, labels = read_target(table, target)
    except InvalidInput as error:
        if error.code != "one_class" or not (found := read_labels(table, target))[0]:
            raise
        (only,), labels = found
        classes = other_class(only, positive, target)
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
    return (
        [f"not {label_text(classes[position])}", classes[position]],
        np.where(labels < 0, labels, labels == position),
        1,
    )


def _from_class_columns(
    scores: ClassColumns, table: Table, target: str, options: EvaluateOptions
) -> tuple[Truth, Iterator[Candidate]]:
    classes, labels = read_target(table, target)
    columns = {find_label(label, classes, "scores"): table.find(name) for label, name in scores.items()}
    if not len(columns) == len(scores) == len(classes):
        raise _misfit("scores", f"`scores` needs one column for each of the {len(classes)} classes of '{target}'.")
    truth = read_truth(table, target, classes, labels, options.weights)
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
        raise _misfit("scores", f"'{name}' is the target, so it cannot also be the scores.")
    values = read_numbers(table, name)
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
        raise _misfit("decision/population_prior", detail)
    rule = decision.rule(truth.classes, positive, np.ones(len(truth.classes)))
    outcome = rule.decide(logs, probabilities)
    return Candidate(name, Scored(truth.classes, truth.labels, truth.weights, rule, outcome, from_probabilities=True))


def _misfit(option: str, detail: str) -> InvalidInput:
    return InvalidInput("invalid_option", detail, [Place(pointer=f"/{option}")])
