"""The metrics and intervals of scored rows, for a report, a segment or a fold. An undefined figure is NaN here."""

from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np

from oddsmith.modeling.evaluation.answers import Curves, Interval, Thresholds, shown
from oddsmith.modeling.evaluation.curves import draw_curves, tabulate_thresholds
from oddsmith.modeling.evaluation.intervals import auc_interval, class_intervals, overall_intervals
from oddsmith.modeling.evaluation.scored import Scored
from oddsmith.stats.averages import average
from oddsmith.stats.calibration import calibration_line
from oddsmith.stats.metrics import Counts, matthews
from oddsmith.stats.threads import in_threads

THREADED_ROWS = 20_000
AVERAGED = ("precision", "recall", "f1", "f_beta", "roc_auc", "average_precision")
SUMS = ("tp", "fp", "fn", "tn", "log_loss_total")
"""The metrics that grow with the number of rows."""


@dataclass(frozen=True)
class Wanted:
    """What to compute beyond the plain metrics."""

    beta: float | None = None
    k: int | None = None
    inference: bool = False
    """Intervals and the calibration line."""
    points: int = 0
    """On each curve. With 0 there are no curves and no thresholds."""


@dataclass
class Measures:
    metrics: dict[str, float]
    intervals: dict[str, Interval]
    curves: Curves | None = None
    thresholds: Thresholds | None = None
    per_class: list["Measures"] | None = None

    def figures(self) -> dict[str, Any]:
        """`metrics` and `intervals`, as an answer holds them."""
        intervals = {name: ends if isfinite(sum(ends)) else None for name, ends in self.intervals.items()}
        return {"metrics": shown(self.metrics), "intervals": intervals}


def measure(scored: Scored, wanted: Wanted) -> Measures:
    confusion = scored.confusion
    counts = Counts.by_class(confusion)
    rates = counts._asdict() | counts.rates(wanted.beta)

    def against_rest(label: int) -> Measures:
        measures = _ranked(scored, label, wanted)
        measures.metrics = {name: float(values[label]) for name, values in rates.items()} | measures.metrics
        if wanted.inference:
            measures.intervals |= class_intervals(scored, label, counts)
        return measures

    labels = scored.ranked_classes
    parts = in_threads(against_rest, labels) if len(scored.labels) > THREADED_ROWS else list(map(against_rest, labels))
    measures = parts[0] if scored.positive is not None else _averaged(parts, scored)

    means = {name: average(values, scored.weights) for name, values in scored.row_figures.items()}
    sensitivities = rates["sensitivity"]
    measures.metrics = {
        **{name: measures.metrics[name] for name in Counts._fields if name in measures.metrics},
        "accuracy": means["accuracy"],
        **measures.metrics,
        "balanced_accuracy": average(sensitivities) if scored.positive is None else float(sensitivities.mean()),
        "mcc": matthews(confusion),
        **means,
        "log_loss_total": means["log_loss"] * scored.total,
    }
    if wanted.inference:
        measures.intervals |= overall_intervals(scored)
    return measures


def _ranked(scored: Scored, label: int, wanted: Wanted) -> Measures:
    ranking = scored.rank(label)
    metrics = {
        "roc_auc": ranking.auc,
        "gini": 2 * ranking.auc - 1,
        "ks": ranking.ks,
        "average_precision": ranking.average_precision,
    }
    if wanted.k is not None:
        metrics["precision_at_k"] = ranking.precision_at(wanted.k * scored.case_weight)
    if not wanted.inference:
        return Measures(metrics, {})

    log_odds = ranking.by_step(scored.log_odds(label)) if scored.from_probabilities else ranking.scores
    line = calibration_line(log_odds, ranking.positives, ranking.negatives)
    metrics["calibration_intercept"], metrics["calibration_slope"] = line
    measures = Measures(metrics, {"roc_auc": auc_interval(scored, label, ranking)})
    if wanted.points:
        given = scored.outcome.probabilities[:, label]
        probabilities = ranking.scores if scored.from_probabilities else ranking.by_step(given)
        measures.curves = draw_curves(ranking, probabilities, line, wanted.points)
        if scored.positive is not None:
            costs = None if scored.rule.costs is None else scored.rule.costs if label else np.flip(scored.rule.costs)
            measures.thresholds = tabulate_thresholds(ranking, probabilities, wanted.beta or 1, costs)
    return measures


def _averaged(per_class: list[Measures], scored: Scored) -> Measures:
    """Averages leave out the classes where a figure is undefined."""
    for each in per_class:
        each.metrics["recall"] = each.metrics["sensitivity"]
    metrics: dict[str, float] = {}
    for name in (name for name in AVERAGED if name in per_class[0].metrics):
        values = np.array([each.metrics[name] for each in per_class])
        support = scored.class_weights if name in ("roc_auc", "average_precision") else scored.confusion.sum(axis=1)
        metrics |= {f"macro_{name}": average(values), f"weighted_{name}": average(values, support)}
    return Measures({"roc_auc": metrics["macro_roc_auc"], **metrics}, {}, per_class=per_class)
