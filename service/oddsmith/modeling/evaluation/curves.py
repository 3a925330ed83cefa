"""A ranking's curves and thresholds, as a report shows them. `probabilities` are those of its steps."""

from math import isfinite

import numpy as np

from oddsmith.modeling.evaluation.answers import (
    BestThresholds,
    Calibration,
    Curves,
    Gains,
    NetBenefit,
    PrecisionRecall,
    Roc,
    ThresholdRow,
    Thresholds,
    shown,
)
from oddsmith.stats.arrays import Floats, Indices
from oddsmith.stats.curves import (
    DECILES,
    best_cuts,
    counts_at,
    cuts_at,
    decile_means,
    mean_costs,
    net_benefit,
    thinned_cuts,
)
from oddsmith.stats.ranking import Ranking

GRID = np.concatenate([[0, 0.001, 0.002, 0.005], np.arange(1, 100) / 100])


def draw_curves(ranking: Ranking, probabilities: Floats, line: tuple[float, float], points: int) -> Curves:
    cuts = thinned_cuts(ranking, points)
    observed = decile_means(ranking, ranking.positives).clip(0, 1)
    predicted = decile_means(ranking, probabilities * (ranking.positives + ranking.negatives)).clip(0, 1)
    intercept, slope = (each if isfinite(each) else None for each in line)
    has_positives = ranking.totals[0] > 0
    return Curves(
        roc=_roc(ranking, probabilities, cuts) if ranking.has_both else None,
        precision_recall=_precision_recall(ranking, probabilities, cuts[1:]) if has_positives else None,
        calibration=Calibration(
            predicted=predicted[::-1].tolist(), observed=observed[::-1].tolist(), intercept=intercept, slope=slope
        ),
        gains=_gains(observed) if observed.any() else None,
        net_benefit=_net_benefit(ranking, probabilities),
    )


def tabulate_thresholds(ranking: Ranking, probabilities: Floats, beta: float, costs: Floats | None) -> Thresholds:
    """`costs` is predicted by actual, with the negative class first."""
    grid = GRID[: GRID.searchsorted(probabilities[0], "right")]
    table = _rows(ranking, grid, cuts_at(probabilities, grid), beta, costs)
    if not ranking.has_both:
        return Thresholds(table=table, best=None)
    aims = best_cuts(ranking, probabilities, beta, costs)
    cuts = np.array(list(aims.values()))
    best = _rows(ranking, np.where(cuts > 0, probabilities[cuts - 1], 1), cuts, beta, costs)
    return Thresholds(table=table, best=BestThresholds(**dict(zip(aims, best, strict=True))))


def _roc(ranking: Ranking, probabilities: Floats, cuts: Indices) -> Roc:
    return Roc(
        false_positive_rate=(ranking.fp[cuts] / ranking.fp[-1]).tolist(),
        true_positive_rate=(ranking.tp[cuts] / ranking.tp[-1]).tolist(),
        threshold=[None, *probabilities[cuts[1:] - 1].tolist()],
    )


def _precision_recall(ranking: Ranking, probabilities: Floats, cuts: Indices) -> PrecisionRecall:
    return PrecisionRecall(
        recall=(ranking.tp[cuts] / ranking.tp[-1]).tolist(),
        precision=(ranking.tp[cuts] / ranking.flagged[cuts]).tolist(),
        threshold=probabilities[cuts - 1].tolist(),
    )


def _gains(observed: Floats) -> Gains:
    found = observed.cumsum()
    gain = found / found[-1]
    return Gains(
        share=DECILES[1:].tolist(),
        gain=gain.tolist(),
        lift=(10 * observed / found[-1]).tolist(),
        cumulative_lift=(gain / DECILES[1:]).tolist(),
    )


def _net_benefit(ranking: Ranking, probabilities: Floats) -> NetBenefit:
    cuts, total = cuts_at(probabilities, GRID), ranking.flagged[-1]
    return NetBenefit(
        threshold=GRID.tolist(),
        net_benefit=net_benefit(ranking.tp[cuts], ranking.fp[cuts], total, GRID).tolist(),
        treat_all=net_benefit(*ranking.totals, total, GRID).tolist(),
    )


def _rows(ranking: Ranking, thresholds: Floats, cuts: Indices, beta: float, costs: Floats | None) -> list[ThresholdRow]:
    counts = counts_at(ranking, cuts)
    rates = counts.rates(beta)
    columns = {
        "threshold": thresholds,
        **counts._asdict(),
        **{name: rates[name] for name in ("sensitivity", "specificity", "precision", "f_beta")},
        "youden_j": rates["sensitivity"] - rates["false_positive_rate"],
        **({} if costs is None else {"mean_cost": mean_costs(counts, costs)}),
    }
    rows = np.column_stack(list(columns.values())).tolist()
    return [ThresholdRow.model_validate(shown(dict(zip(columns, row, strict=True)))) for row in rows]
