"""The 95% intervals of scored rows: as for independent cases, or linearised under sampling weights or clusters."""

from math import nan

import numpy as np

from oddsmith.modeling.evaluation.answers import Interval
from oddsmith.modeling.evaluation.scored import Scored
from oddsmith.stats.arrays import Flags
from oddsmith.stats.metrics import Counts, wilson
from oddsmith.stats.ranking import Ranking


def auc_interval(scored: Scored, label: int, ranking: Ranking) -> Interval:
    if scored.units is None:
        return ranking.auc_interval()
    if not ranking.has_both:
        return nan, nan
    positive = scored.labels == label
    return scored.units.auc_interval(ranking.auc, ranking.influences(positive), positive)


def class_intervals(scored: Scored, label: int, counts: Counts) -> dict[str, Interval]:
    """On the rates of one class against the rest. `counts` are those of every class."""
    units = scored.units
    if units is None:
        shares = counts.proportions().items()
        return {name: wilson(part.item(label), whole.item(label)) for name, (part, whole) in shares}
    actual = scored.labels == label
    chosen = scored.outcome.chosen == label
    accepted = scored.accepted
    cells = [accepted & cell for cell in (actual & chosen, ~actual & chosen, actual & ~chosen, ~actual & ~chosen)]
    by_unit = Counts._make(map(units.totals, cells)).proportions()
    cases = Counts._make(np.array([_cases(scored, cell)]) for cell in cells).proportions()
    return {name: units.share_interval(*by_unit[name], cases[name][1].item()) for name in by_unit}


def overall_intervals(scored: Scored) -> dict[str, Interval]:
    """On `accuracy`, and under a reject option on `coverage`."""
    if scored.units is None:
        accepted_weight = float(scored.confusion.sum())
        accuracy = wilson(float(scored.confusion.trace()), accepted_weight)
        coverage = wilson(accepted_weight, scored.total)
    else:
        accepted = scored.accepted
        accuracy = _linearized(scored, accepted & (scored.outcome.chosen == scored.labels), accepted)
        coverage = _linearized(scored, accepted, np.ones(len(accepted), bool))
    if scored.outcome.rejected is None:
        return {"accuracy": accuracy}
    return {"accuracy": accuracy, "coverage": coverage}


def _linearized(scored: Scored, part: Flags, whole: Flags) -> Interval:
    units = scored.units
    assert units is not None
    return units.share_interval(units.totals(part), units.totals(whole), _cases(scored, whole))


def _cases(scored: Scored, rows: Flags) -> float:
    if scored.weights is None or scored.sampling:
        return float(np.count_nonzero(rows))
    return float(scored.weights[rows].sum())
