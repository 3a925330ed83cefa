"""What is evaluated, and how stored models become that."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from oddsmith.errors import InvalidInput, Place, invalid_option
from oddsmith.modeling.decisions import choose_decision
from oddsmith.modeling.evaluation.options import MAX_COMPARED, EvaluateOptions
from oddsmith.modeling.evaluation.scored import Scored
from oddsmith.modeling.evaluation.truth import Truth, read_truth
from oddsmith.modeling.examples import positive_class
from oddsmith.modeling.fitting import score_columns
from oddsmith.modeling.model import Model
from oddsmith.modeling.prediction.inputs import check_scored, read_inputs
from oddsmith.schemas import label_text
from oddsmith.tables import Table, read_classes
from oddsmith.tables.columns import Columns


@dataclass(frozen=True)
class Candidate:
    """A model, or a column of scores, on the rows that count."""

    name: str
    scored: Scored
    model: Model | None = None
    inputs: Columns | None = None
    """For every row of the table."""


Candidates = tuple[Truth, Iterator[Candidate]]
"""They are scored one at a time, as they are needed, which bounds the memory."""


def from_models(models: Mapping[str, Model], table: Table, options: EvaluateOptions) -> Candidates:
    _check_models(models, table, options)
    summaries = [model.summary for model in models.values()]
    target, classes = table.find(options.target or summaries[0].target), summaries[0].classes
    roles = next(iter(models.values())).roles
    labels = read_classes(table, target, classes, roles["target"].missing_values if "target" in roles else ())
    truth = read_truth(table, target, classes, labels, options, list(models.values()))
    return truth, (_score(name, model, table, truth, options) for name, model in models.items())


def _check_models(models: Mapping[str, Model], table: Table, options: EvaluateOptions) -> None:
    if len(models) > MAX_COMPARED:
        raise invalid_option("model", f"At most {MAX_COMPARED} models can be compared at once.")

    def subject(model: Model) -> tuple[str, list[str]]:
        return table.find(options.target or model.summary.target), sorted(map(label_text, model.summary.classes))

    first = next(iter(models))
    for name, model in models.items():
        if subject(model) != subject(models[first]):
            raise InvalidInput(
                "different_targets",
                f"'{name}' and '{first}' differ in their target or its classes, so they cannot be compared. "
                "Evaluate them one at a time.",
                [Place(pointer="/model")],
            )
        if options.positive is not None and positive_class(options.positive, model.summary.classes) != model.positive:
            raise invalid_option(
                "positive", "A model's positive class is set in training. Leave out `positive`, or retrain."
            )


def _score(name: str, model: Model, table: Table, truth: Truth, options: EvaluateOptions) -> Candidate:
    decision = choose_decision(options.decision, model.summary.decision)
    classes = model.summary.classes
    rule = decision.rule(classes, model.positive, model.class_prior)
    inputs = read_inputs(model, table)[0]
    with np.errstate(all="ignore"):
        log_probabilities = score_columns(model.scorer, inputs)
    check_scored(table, inputs, log_probabilities)
    if truth.used is not None:
        log_probabilities = log_probabilities[truth.used]
    return Candidate(name, truth.scored(classes, rule, rule.apply(log_probabilities)), model, inputs)
