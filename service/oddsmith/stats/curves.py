"""Points along a ranking: for plots, by decile and at thresholds. A cut is a number of steps flagged."""

import numpy as np

from oddsmith.stats.arrays import Floats, Indices
from oddsmith.stats.metrics import Counts, f_score
from oddsmith.stats.ranking import Ranking, running_total

DECILES = np.arange(11) / 10


def thinned_cuts(ranking: Ranking, points: int) -> Indices:
    """At most `points` cuts, from no step to all, evenly spaced along the ROC curve."""
    steps = len(ranking.scores)
    if steps < points:
        return np.arange(steps + 1)
    marks = np.linspace(0, 1, points // 2 - 1)
    along = [totals.searchsorted(marks * totals[-1]) for totals in (ranking.tp, ranking.fp)]
    return np.unique(np.concatenate([*along, [1, steps]]))


def counts_at(ranking: Ranking, cuts: Indices) -> Counts:
    tp, fp = ranking.tp[cuts], ranking.fp[cuts]
    return Counts(tp, fp, ranking.tp[-1] - tp, ranking.fp[-1] - fp)


def cuts_at(probabilities: Floats, thresholds: Floats) -> Indices:
    """How many steps, with these falling probabilities, reach each threshold."""
    return len(probabilities) - probabilities[::-1].searchsorted(thresholds)


def decile_means(ranking: Ranking, amounts: Floats) -> Floats:
    """The steps' `amounts` for each unit of weight, in each tenth of the rows. Tenths share a step that they divide."""
    total = ranking.flagged[-1]
    return np.diff(np.interp(DECILES * total, ranking.flagged, running_total(amounts))) * 10 / total


def net_benefit(tp: Floats | float, fp: Floats | float, total: float, thresholds: Floats) -> Floats:
    """True positives for each row, less false ones at the odds that a threshold implies."""
    return (tp - fp * thresholds / (1 - thresholds)) / total


def mean_costs(counts: Counts, costs: Floats) -> Floats:
    """`costs` is predicted by actual, with the negative class first."""
    tp, fp, fn, tn = counts
    return (costs[1, 1] * tp + costs[1, 0] * fp + costs[0, 1] * fn + costs[0, 0] * tn) / (tp + fp + fn + tn)


def best_cuts(ranking: Ranking, probabilities: Floats, beta: float, costs: Floats | None) -> dict[str, int]:
    """For each aim, the best of the cuts that a threshold can make. Of equals, the highest threshold."""
    # Steps with different log-odds can round to one probability, and no threshold is above 1.
    possible = np.concatenate([[probabilities[0] < 1], probabilities[1:] < probabilities[:-1], [True]])

    def best(merits: Floats, least: int) -> int:
        return least + int(np.where(possible[least:], merits[least:], -np.inf).argmax())

    cuts = {"f_beta": best(f_score(ranking.tp, ranking.flagged, ranking.totals[0], beta), 1)}
    cuts["youden_j"] = best(ranking.youden, 1)
    if costs is not None:  # the one aim for which flagging nobody can be best
        cuts["cost"] = best((costs[0, 1] - costs[1, 1]) * ranking.tp - (costs[1, 0] - costs[0, 0]) * ranking.fp, 0)
    return cuts
