"""The same regression on the rows with no gap.

Imputing a mean and marking it scores well, but leaves the imputed rows unadjusted for that column, and so biases the
other coefficients. The complete rows have no such bias, unless whether a cell is missing depends on the class.
"""

from dataclasses import replace

import numpy as np

from oddsmith.errors import InvalidInput
from oddsmith.modeling.encodings import CategoryEncoding, Encoding
from oddsmith.modeling.examples import is_missing
from oddsmith.modeling.kinds.regression.estimated import Estimated
from oddsmith.modeling.kinds.regression.estimation import Problem
from oddsmith.modeling.kinds.regression.penalties import PenaltyOption
from oddsmith.modeling.terms import lay_out
from oddsmith.stats.arrays import Indices
from oddsmith.tables import settle_levels
from oddsmith.tables.columns import Columns, Feature


def fit_complete_rows(
    problem: Problem, estimated: Estimated, penalty: PenaltyOption
) -> tuple[Problem, Estimated] | None:
    """None where those rows lack a class, are fewer than the terms, or cannot be fitted."""
    examples = problem.examples
    gaps = np.zeros(examples.columns.rows, bool)
    for at in estimated.imputed_features:
        gaps |= is_missing(examples.columns.values[at])
    rows = np.flatnonzero(~gaps)
    if not np.bincount(examples.labels[rows], minlength=len(examples.classes)).all():
        return None
    try:
        complete = _on_rows(problem, estimated, rows)
        found = complete.estimate("auto" if penalty == "none" else penalty)
    except InvalidInput:
        return None
    has_one_cluster = found.examples.clusters is not None and not np.ptp(found.examples.clusters)
    return None if has_one_cluster or (found.separation and found.least_loss is None) else (complete, found)


def _on_rows(problem: Problem, estimated: Estimated, rows: Indices) -> Problem:
    """With the estimated effects, and the same knots, pools and references, so that the terms mean the same."""
    terms, columns = estimated.terms, problem.examples.columns
    blueprint, positions, _ = terms.narrowed_blueprint()
    whole = Columns([columns.features[at] for at in positions], [columns.values[at] for at in positions], columns.rows)
    examples = replace(problem.examples, columns=whole).take(rows).rescaled()
    examples = replace(examples, columns=settle_levels(examples.columns, None, 0))
    encodings = list(map(_narrowed, blueprint.encodings, whole.features, examples.columns.features))
    terms = lay_out(examples, encodings, blueprint.interactions, problem.objective.likelihood.equations)
    labels = problem.objective.labels[rows]
    objective = replace(problem.objective, design=terms.design, labels=labels, offset=examples.offset)
    return replace(problem, examples=examples, terms=terms, objective=objective)


def _narrowed(encoding: Encoding, before: Feature, after: Feature) -> Encoding:
    """For fewer rows. Where they lack the reference level, their first stands in, as in R."""
    indicator = after.missing > 0
    if not isinstance(encoding, CategoryEncoding):
        return encoding.model_copy(update={"indicator": indicator})
    level = before.levels[encoding.reference]
    reference = after.levels.index(level) if level in after.levels else 0
    return CategoryEncoding(levels=max(len(after.levels), 1), reference=reference, indicator=indicator)
