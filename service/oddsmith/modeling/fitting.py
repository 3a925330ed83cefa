"""The one path from examples to a fit, for a training and for every fold."""

from dataclasses import replace

import numpy as np

from oddsmith.errors import InvalidInput, Place, invalid_option
from oddsmith.modeling.examples import Examples, varies
from oddsmith.modeling.faults import dropped_for
from oddsmith.modeling.kinds import Logistic, Softmax
from oddsmith.modeling.kinds.base import Estimator, Fit, HeldOut, Scorer
from oddsmith.stats.arrays import Floats, Integers
from oddsmith.stats.threads import in_threads, single_threaded_blas
from oddsmith.tables import DateSpans, recode, settle_levels
from oddsmith.tables.columns import Columns, Dropped, Feature

BLOCK_CELLS = 500_000


def default_estimator(examples: Examples) -> Estimator:
    return Logistic() if len(examples.classes) == 2 else Softmax()


def fit(estimator: Estimator, examples: Examples) -> Fit:
    """Learn everything, from the levels on, from these examples alone. They have every class."""
    settled, constant = _settle(estimator, examples)
    with single_threaded_blas():
        fitted = estimator.fit(settled)
    return replace(fitted, dropped=constant + fitted.dropped)


def hold_out(estimator: Estimator, examples: Examples, folds: Integers) -> HeldOut | None:
    """The kind's shortcut to out-of-fold answers. The folds that it leaves undone need `fit`."""
    if examples.recipe.min_count > 1 or examples.recipe.select:
        return None
    with single_threaded_blas():
        settled, _ = _settle(estimator, examples)
        held = estimator.hold_out(settled, folds)
    if held is not None:
        held.done[_folds_with_end_dates(settled.columns, folds)] = False
    return held


def _folds_with_end_dates(columns: Columns, folds: Integers) -> list[int]:
    """The folds that alone have a column's first or last date, which a fit on the others would not reach."""
    found = []
    for feature, days in zip(columns.features, columns.values, strict=True):
        for end in feature.span or ():
            holders = np.unique(folds[days == end])
            if len(holders) == 1:
                found.append(int(holders[0]))
    return found


def score_examples(fitted: Fit, examples: Examples) -> Floats:
    """Log-probabilities for other examples from the same table."""
    columns = recode(examples.columns, fitted.features)
    if examples.offset is not None:
        offset = Feature(name="offset", type="number")
        columns = Columns([*columns.features, offset], [*columns.values, examples.offset], columns.rows)
    return score_columns(fitted.scorer, columns)


def row_blocks(scorer: Scorer, rows: int, extra_cells: int = 0) -> list[range]:
    """Runs of rows short enough to score in cache. There is at least one."""
    size = max(16, BLOCK_CELLS // max(scorer.cells_per_row + extra_cells, 16))
    return [range(start, min(start + size, rows)) for start in range(0, max(rows, 1), size)]


def score_columns(scorer: Scorer, columns: Columns) -> Floats:
    """Rows by classes: log-probabilities for any number of rows."""
    spans = DateSpans(columns.features)

    def score(block: range) -> Floats:
        rows, _ = spans.clamp(columns.block(block.start, block.stop))
        return scorer.log_probabilities(rows)

    return np.concatenate(in_threads(score, row_blocks(scorer, columns.rows)))


def _settle(estimator: Estimator, examples: Examples) -> tuple[Examples, list[Dropped]]:
    check_support(estimator, examples)
    # The default pools nothing, even where weights are scaled below 1.
    min_count = examples.recipe.min_count if examples.recipe.min_count > 1 else 0
    columns = settle_levels(examples.columns, examples.frequencies, min_count)
    pairs = list(zip(columns.features, columns.values, strict=True))
    varying = [(feature, values) for feature, values in pairs if varies(values)]
    names = {feature.name for feature, _ in varying}
    constant = [dropped_for("constant", feature.name) for feature, _ in pairs if feature.name not in names]
    columns = Columns([feature for feature, _ in varying], [values for _, values in varying], columns.rows)
    return replace(examples, columns=columns).rescaled(), constant


def check_support(estimator: Estimator, examples: Examples) -> None:
    recipe = examples.recipe
    if len(examples.classes) > 2 and "many_classes" not in estimator.supports:
        raise InvalidInput(
            "needs_two_classes",
            f"{estimator.kind} models two classes, and '{recipe.target}' has {len(examples.classes)}. Use softmax.",
            [Place(pointer="/estimator")],
        )
    asked = {
        "offset": ("offset", recipe.offset is not None),
        "unlabeled": ("unlabeled", recipe.unlabeled == "use"),
        "interactions": ("terms", recipe.interactions),
        "columns": ("terms", any(column.transform for column in recipe.columns.values())),
        "select": ("inference", recipe.select),
        "standard_errors": ("inference", recipe.standard_errors != "model"),
        "include": ("inference", recipe.include),
    }
    for option, (ability, given) in asked.items():
        if given and ability not in estimator.supports:
            what = "a transform" if option == "columns" else f"`{option}`"
            detail = f"{estimator.kind} does not take {what}. Leave it out, or choose another estimator."
            raise invalid_option(option, detail)
