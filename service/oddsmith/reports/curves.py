"""An evaluation's curves, for one ranking or for several at once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from oddsmith.display.wording import number
from oddsmith.modeling.evaluation.answers import Curves, Metrics, ThresholdRow, Thresholds
from oddsmith.reports.lines import Axis, Line, LinePlot, line_plot

UNIT = (0.0, 1.0)
HEADROOM = 1.05


class Ranked(NamedTuple):
    """The curves of a class or a segment. The only ones in a plot need no label."""

    label: str
    curves: Curves
    metrics: Metrics


def curve_plots(ranked: Sequence[Ranked]) -> Iterator[LinePlot | None]:
    """None stands for a plot of curves that are all undefined."""
    return (draw(ranked) for draw in (_roc, _precision_recall, _calibration, _gains, _lift, _net_benefit))


def _roc(ranked: Sequence[Ranked]) -> LinePlot | None:
    rocs = [(each.label, each.curves.roc) for each in ranked]
    return _plot(
        "ROC",
        f"Positives found, against false alarms.{_quote(ranked, roc_auc='AUC')}",
        Axis("False positive rate", UNIT),
        Axis("Sensitivity", UNIT),
        [Line(label, roc.false_positive_rate, roc.true_positive_rate) if roc else None for label, roc in rocs],
        guide=Line("Chance", UNIT, UNIT),
        spot=_decision(ranked, "false_positive_rate", "sensitivity"),
    )


def _precision_recall(ranked: Sequence[Ranked]) -> LinePlot | None:
    curves = [(each.label, each.curves.precision_recall) for each in ranked]
    prevalence = ranked[0].curves.net_benefit.treat_all[0]
    return _plot(
        "Precision and recall",
        f"How often a flag is right.{_quote(ranked, average_precision='Average precision')}",
        Axis("Recall", UNIT),
        Axis("Precision", UNIT),
        [Line(label, curve.recall, curve.precision) if curve else None for label, curve in curves],
        guide=Line("Chance", UNIT, [prevalence] * 2) if len(ranked) == 1 else None,
        spot=_decision(ranked, "sensitivity", "precision"),
    )


def _calibration(ranked: Sequence[Ranked]) -> LinePlot | None:
    curves = [(each.label, each.curves.calibration) for each in ranked]
    limits = (0, min(HEADROOM * max(max(*curve.predicted, *curve.observed) for _, curve in curves), 1) or 1)
    return _plot(
        "Calibration",
        f"By tenths of the rows.{_quote(ranked, calibration_slope='Slope')}",
        Axis("Predicted probability", limits),
        Axis("Observed share", limits),
        [Line(label, curve.predicted, curve.observed, dotted=True) for label, curve in curves],
        guide=Line("Perfect", limits, limits),
    )


def _gains(ranked: Sequence[Ranked]) -> LinePlot | None:
    curves = [(each.label, each.curves.gains) for each in ranked]
    return _plot(
        "Gains",
        "Working down from the highest probability.",
        Axis("Share of the rows", UNIT),
        Axis("Share of the positives found", UNIT),
        [Line(label, [0, *gains.share], [0, *gains.gain], dotted=True) if gains else None for label, gains in curves],
        guide=Line("Chance", UNIT, UNIT),
    )


def _lift(ranked: Sequence[Ranked]) -> LinePlot | None:
    curves = [(each.label, each.curves.gains) for each in ranked]
    return _plot(
        "Lift",
        "The rate of positives so far, over the table's.",
        Axis("Share of the rows", UNIT),
        Axis("Cumulative lift"),
        [Line(label, gains.share, gains.cumulative_lift, dotted=True) if gains else None for label, gains in curves],
        guide=Line("Chance", UNIT, (1, 1)),
    )


def _net_benefit(ranked: Sequence[Ranked]) -> LinePlot | None:
    curves = [(each.label, each.curves.net_benefit) for each in ranked]
    first = curves[0][1]
    top = HEADROOM * max(curve.treat_all[0] for _, curve in curves) or 1
    return _plot(
        "Net benefit",
        "Of acting at each threshold. Flagging no row gives 0.",
        Axis("Threshold", UNIT),
        Axis("Net benefit", (-top / 4, top)),
        [Line(label, curve.threshold, curve.net_benefit) for label, curve in curves],
        guide=Line("Flagging every row", first.threshold, first.treat_all) if len(ranked) == 1 else None,
    )


def threshold_plots(thresholds: Thresholds, beta: float) -> Iterator[LinePlot]:
    table, axis = thresholds.table, Axis("Threshold", (0, thresholds.table[-1].threshold or 1))
    names = {
        "sensitivity": "Sensitivity",
        "specificity": "Specificity",
        "precision": "Precision",
        "f_beta": f"F{beta:g}",
    }
    lines = [_by_threshold(label, table, name) for name, label in names.items()]
    yield line_plot("Rates by threshold", "A row at or above it is flagged.", axis, Axis("Rate", UNIT), lines)
    if least := thresholds.best and thresholds.best.cost:
        yield line_plot(
            "Cost by threshold",
            "Under the decision's costs, with no row rejected.",
            Axis("Threshold"),
            Axis("Mean cost"),
            [_by_threshold("", table, "mean_cost")],
            spot=_by_threshold(f"Least, at {number(least.threshold)}", [least], "mean_cost"),
        )


def _by_threshold(label: str, rows: Sequence[ThresholdRow], name: str) -> Line:
    return Line(label, [row.threshold for row in rows], [getattr(row, name) for row in rows])


def _plot(title: str, note: str, x: Axis, y: Axis, lines: list[Line | None], **extras: Line | None) -> LinePlot | None:
    """An undefined curve keeps its place, so that each class or segment has one colour in all plots."""
    return line_plot(title, note, x, y, [line or Line("", [], []) for line in lines], **extras) if any(lines) else None


def _quote(ranked: Sequence[Ranked], **names: str) -> str:
    """The figures of a lone curve, for its note."""
    metrics = ranked[0].metrics if len(ranked) == 1 else {}
    return "".join(f" {name} {number(metrics[key])}." for key, name in names.items() if metrics.get(key) is not None)


def _decision(ranked: Sequence[Ranked], x: str, y: str) -> Line | None:
    """Where the decision stands on a lone curve. Under a reject option its rates are of other rows than the curve's."""
    metrics = ranked[0].metrics
    if len(ranked) > 1 or "coverage" in metrics or None in (metrics.get(x), metrics.get(y)):
        return None
    return Line("This decision", [metrics[x]], [metrics[y]])
