"""An evaluation's report."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

from oddsmith.display import evaluations as tables
from oddsmith.display import wording
from oddsmith.display.blocks import Grid, figures, texts
from oddsmith.modeling.evaluation.answers import (
    ClassReport,
    Drift,
    Evaluation,
    Gains,
    Interval,
    Metrics,
    ModelComparison,
    Segment,
    Thresholds,
)
from oddsmith.reports.curves import Ranked, curve_plots, threshold_plots
from oddsmith.reports.forests import Forest, Point, forest, interval_point
from oddsmith.reports.layout import MAX_CONFUSION_CELLS, ConfusionMatrix, Report, Section, Tile, aim
from oddsmith.reports.lines import COLORS

TILES = ("roc_auc", "log_loss", "brier", "accuracy", "sensitivity", "precision", "balanced_accuracy", "macro_f1")
DECISION_TILES = ("mean_cost", "coverage")
MAX_TILES = 6
MAX_POINTS = 30
MAX_PLOTTED_CLASSES = 30
NOTABLE_PSI = 0.1


class Measured(Protocol):
    @property
    def metrics(self) -> Metrics: ...
    @property
    def intervals(self) -> dict[str, Interval | None]: ...


def evaluation_report(evaluation: Evaluation) -> Report:
    lead = aim(evaluation.target, evaluation.positive, evaluation.rows)
    title = evaluation.model or f"Scores for {evaluation.target}"
    if evaluation.comparison:
        first, *others = (each.model for each in evaluation.comparison.models)
        title = f"{first} against {wording.labels(others, 3)}"
        lead += f" Outside the comparison, the figures are those of {first}."
    return Report("Evaluation", title, lead, _tiles(evaluation), _sections(evaluation))


def _tiles(evaluation: Evaluation) -> list[Tile]:
    metrics = evaluation.metrics
    of_decision = [name for name in DECISION_TILES if name in metrics]
    names = [name for name in TILES if name in metrics][: MAX_TILES - len(of_decision)] + of_decision

    def remark(name: str) -> str:
        ends = evaluation.intervals.get(name)
        return f"95%: {wording.interval(ends)}" if ends else "see the warnings" if metrics[name] is None else ""

    return [Tile(wording.metric_name(name), wording.number(metrics[name]), remark(name)) for name in names]


def _sections(evaluation: Evaluation) -> Iterator[Section]:
    curves, accepted = evaluation.curves, evaluation.accepted
    if evaluation.comparison:
        yield _comparison(evaluation.comparison)
    if curves:
        yield Section.of("Curves", *curve_plots([Ranked("", curves, evaluation.metrics)]))
    rejected = "Rejected rows are not counted." if "coverage" in evaluation.metrics else ""
    yield Section.of(
        "Labels and metrics",
        ConfusionMatrix.of(evaluation.confusion, remark=rejected),
        replace(tables.subject_facts(evaluation), title="What was evaluated"),
        tables.metric_grid(evaluation),
        tables.metric_grid(accepted, f"On {wording.counted(accepted.rows, 'accepted row')}") if accepted else None,
        _gains_grid(curves.gains) if curves and curves.gains else None,
    )
    if evaluation.thresholds:
        yield _thresholds(evaluation.thresholds, evaluation.beta)
    if evaluation.per_class:
        yield _classes(evaluation.per_class)
    if evaluation.segments:
        yield _segments(evaluation.segments, evaluation.by or "")
    if evaluation.drift:
        rest = tables.drift_grid(evaluation.drift) if len(evaluation.drift) > MAX_POINTS else None
        yield Section.of("Drift from the training rows", _drift_plot(evaluation.drift), rest)


def _comparison(comparison: ModelComparison) -> Section:
    def differences(metric: str) -> Forest | None:
        tests = [test for test in comparison.tests if test.metric == metric]
        points = [
            interval_point(f"{test.model} − {test.against}", test.difference, test.ci_low, test.ci_high)
            for test in tests[:MAX_POINTS]
            if test.difference is not None
        ]
        note = f"Paired by row. Lines are 95% intervals, grey where they include 0. {_first(MAX_POINTS, tests)}"
        return forest(f"{wording.metric_name(metric)}: differences", note, points, reference=0)

    return Section.of(
        "Comparison",
        _metric_plot("roc_auc", [(each.model, each) for each in comparison.models]),
        *map(differences, dict.fromkeys(test.metric for test in comparison.tests)),
        *tables.comparison_grids(comparison),
    )


def _gains_grid(gains: Gains) -> Grid:
    return Grid.of(
        "Gains and lift by decile",
        texts("Top rows", (f"{share:.0%}" for share in gains.share)),
        figures("Positives found", gains.gain, "{:.1%}".format),
        figures("Decile's lift", gains.lift, "{:.2f}".format),
        figures("Lift so far", gains.cumulative_lift, "{:.2f}".format),
    )


def _thresholds(thresholds: Thresholds, beta: float) -> Section:
    rows = [row for row in thresholds.table if row.threshold < 0.05 or round(row.threshold * 100) % 5 == 0]
    names = (*tables.COUNTS, "sensitivity", "specificity", "precision", "f_beta", "youden_j", "mean_cost")
    grid = Grid.of(
        "What each threshold gives",
        figures("Threshold", (row.threshold for row in rows), "{:g}".format),
        *tables.metric_columns([dict(row) for row in rows], names),
    )
    best = tables.best_threshold_grid(thresholds.best) if thresholds.best else None
    return Section.of("Thresholds", *threshold_plots(thresholds, beta), best, grid)


def _classes(classes: Sequence[ClassReport]) -> Section:
    named = [(wording.label(each.label), each) for each in classes]
    plotted = [Ranked(name, each.curves, each.metrics) for name, each in named[:MAX_PLOTTED_CLASSES] if each.curves]
    groups = (plotted[start : start + len(COLORS)] for start in range(0, len(plotted), len(COLORS)))
    note = f"Curves are drawn for the first {len(plotted)} classes." if 0 < len(plotted) < len(classes) else ""
    return Section.of(
        "Each class",
        replace(tables.class_grid(classes), note=note),
        _metric_plot("roc_auc", named),
        *(plot for group in groups for plot in curve_plots(group)),
    )


def _segments(segments: Sequence[Segment], by: str) -> Section:
    named = [(wording.label(segment.value), segment) for segment in segments]
    largest = sorted(named, key=lambda pair: -pair[1].rows.used)[: len(COLORS)]
    if len(largest) == len(named):
        largest = named
    ranked = [Ranked(name, segment.curves, segment.metrics) for name, segment in largest if segment.curves]
    note = f"Curves and matrices are for the {len(largest)} largest segments." if len(largest) < len(named) else ""
    small = len(largest) * len(segments[0].confusion.classes) ** 2 <= MAX_CONFUSION_CELLS
    return Section.of(
        f"By {by}",
        replace(tables.segment_grid(segments, by), note=note if small else ""),
        _metric_plot("roc_auc", named),
        _metric_plot("accuracy", named),
        *(curve_plots(ranked) if ranked else ()),
        *(replace(ConfusionMatrix.of(each.confusion, f"{by}: {name}"), note="") for name, each in largest if small),
    )


def _metric_plot(metric: str, named: Sequence[tuple[str, Measured]]) -> Forest | None:
    points = [
        interval_point(name, value, *(each.intervals.get(metric) or (None, None)))._replace(strong=True)
        for name, each in named[:MAX_POINTS]
        if (value := each.metrics.get(metric)) is not None
    ]
    lines = "Lines are 95% intervals." if any(point.low is not None for point in points) else ""
    return forest(wording.metric_name(metric), f"{lines} {_first(MAX_POINTS, named)}", points)


def _drift_plot(drift: Iterable[Drift]) -> Forest | None:
    ranked = sorted(drift, key=lambda each: -each.psi)
    points = [
        Point(each.column, each.psi, 0, each.psi, f"{each.psi:.3f}", strong=each.psi > NOTABLE_PSI)
        for each in ranked[:MAX_POINTS]
    ]
    note = f"Under {NOTABLE_PSI} is usual, and over 0.25 a large shift. {_first(MAX_POINTS, ranked)}"
    return forest("Population stability index", note, points, reference=NOTABLE_PSI)


def _first(most: int, items: Sequence[object]) -> str:
    return f"These are the first {most} of {len(items):,}." if len(items) > most else ""
