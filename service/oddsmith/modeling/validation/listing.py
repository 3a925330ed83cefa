"""The long parts of /cv's answer, and their bounds: each fold's figures, and each row's prediction."""

import numpy as np

from oddsmith.errors import invalid_option
from oddsmith.modeling.evaluation.answers import as_count, shown
from oddsmith.modeling.evaluation.scored import Scored
from oddsmith.modeling.validation.answers import Fold, OutOfFold
from oddsmith.modeling.validation.splits import Plan
from oddsmith.modeling.validation.trials import Trial
from oddsmith.schemas import label_text
from oddsmith.tables import Table

MAX_LISTED_FOLDS = 2000
MAX_LISTED_PROBABILITIES = 2_000_000


def list_folds(plan: Plan, trial: Trial) -> list[Fold]:
    if plan.fold_count > MAX_LISTED_FOLDS:
        return []
    return [
        Fold(
            rows=as_count(size),
            metrics=shown(dict(zip(units.figures, values, strict=True))),
            repeat=repeat,
            value=plan.names[fold] if plan.names else None,
        )
        for repeat, (split, units) in enumerate(zip(plan.splits, trial.folds, strict=True))
        for fold, size, values in zip(
            split.members, units.sizes.tolist(), np.column_stack(list(units.figures.values())).tolist(), strict=True
        )
    ]


def check_listing(plan: Plan, estimators: int) -> None:
    count = sum(len(split.tested) * len(split.examples.classes) for split in plan.splits) * estimators
    if count > MAX_LISTED_PROBABILITIES:
        raise invalid_option(
            "out_of_fold",
            f"`out_of_fold` would list {count:,} probabilities, and an answer holds at most "
            f"{MAX_LISTED_PROBABILITIES:,}. Ask for it with fewer estimators, repeats or rows.",
        )


def list_predictions(table: Table, plan: Plan, pooled: Scored) -> OutOfFold:
    rows: list[int] = []
    folds: list[int] = []
    earlier = 0
    for split in plan.splits:
        rows += map(table.row_number, split.examples.table_rows[split.rows[split.tested]].tolist())
        folds += (earlier + np.searchsorted(list(split.members), split.folds[split.tested])).tolist()
        earlier += len(split.members)
    outcome, positive, labels = pooled.outcome, pooled.rule.positive, np.array([*pooled.classes, None], object)
    probabilities = outcome.probabilities
    return OutOfFold(
        row=rows,
        fold=folds,
        weight=None if pooled.weights is None else pooled.weights.tolist(),
        actual=labels[pooled.labels].tolist(),
        label=labels[
            outcome.chosen if outcome.rejected is None else np.where(outcome.rejected, -1, outcome.chosen)
        ].tolist(),
        probability=(probabilities.max(axis=1) if positive is None else probabilities[:, positive]).tolist(),
        probabilities=dict(zip(map(label_text, pooled.classes), probabilities.T.tolist(), strict=True)),
    )
