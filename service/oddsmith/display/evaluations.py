"""The report of an evaluation."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from oddsmith.display import wording
from oddsmith.display.blocks import (
    Column,
    Document,
    Facts,
    Grid,
    figures,
    remarks,
    rows_text,
    stored_name,
    texts,
    warnings,
)

if TYPE_CHECKING:
    from oddsmith.modeling.evaluation.answers import (
        Accepted,
        BestThresholds,
        ClassReport,
        Confusion,
        Drift,
        Evaluation,
        Metrics,
        ModelComparison,
        Report,
        Segment,
    )

HEADLINE = ("log_loss", "brier", "roc_auc", "accuracy", "mean_cost", "coverage")
"""The metrics that stand for a whole report where several are shown side by side."""
COUNTS = ("tp", "fp", "fn", "tn")
PER_CLASS = ("sensitivity", "specificity", "precision", "f1", "roc_auc", "average_precision")
PSI_VERDICTS = ((0.25, "large shift"), (0.1, "some shift"))


def describe_evaluation(report: Evaluation) -> Document:
    accepted, best = report.accepted, report.thresholds.best if report.thresholds else None
    return Document.of(
        f"Evaluation {stored_name(report, 'id') or ''}".strip(),
        subject_facts(report),
        warnings(report.warnings),
        *(comparison_grids(report.comparison) if report.comparison else ()),
        confusion_grid(report.confusion),
        metric_grid(report),
        metric_grid(accepted, f"On {wording.counted(accepted.rows, 'accepted row')}") if accepted else None,
        class_grid(report.per_class) if report.per_class else None,
        best_threshold_grid(best) if best else None,
        segment_grid(report.segments, report.by or "") if report.segments else None,
        drift_grid(report.drift) if report.drift else None,
    )


def subject_facts(report: Evaluation) -> Facts:
    return Facts.of(
        "",
        {
            "Model": report.model,
            "Target": report.target,
            "Positive": None if report.positive is None else wording.label(report.positive),
            "Rows": rows_text(report.rows),
            "Weights": wording.weights(report.weights, report.weight_kind),
            "Clusters": report.cluster,
            "Decision": wording.options_text(report.decision),
            "Beta": None if report.beta == 1 else f"{report.beta:g}",
            "k": None if report.k is None else wording.number(report.k),
        },
    )


def confusion_grid(confusion: Confusion) -> Grid:
    classes = list(map(wording.label, confusion.classes))
    predicted = zip(*confusion.actual_by_predicted, strict=True)
    return Grid.of("Confusion matrix", texts("Actual \\ predicted", classes), *map(figures, classes, predicted))


def metric_grid(report: Report | Accepted | ClassReport, title: str = "Metrics") -> Grid:
    """All but the counts, which are in the confusion matrix, and an F-beta that only repeats F1."""
    metrics = report.metrics
    names = [name for name in metrics if name not in COUNTS and not _repeats_f1(name, metrics)]
    return Grid.of(
        title,
        texts("Metric", map(wording.metric_name, names)),
        figures("Value", (_without_noise(metrics[name]) for name in names)),
        remarks("95% interval", (wording.interval(report.intervals.get(name)) for name in names)),
    )


def _without_noise(value: float | None) -> float | None:
    return value and round(value, 12)


def _repeats_f1(name: str, metrics: Metrics) -> bool:
    return name.endswith("f_beta") and metrics[name] == metrics.get(name.replace("f_beta", "f1"))


def metric_columns(rows: Sequence[Metrics], names: Iterable[str] = HEADLINE) -> Iterator[Column | None]:
    return (figures(wording.metric_name(name), (row.get(name) for row in rows)) for name in names)


def class_grid(classes: Sequence[ClassReport]) -> Grid:
    return Grid.of(
        "Each class against the rest",
        texts("Class", (wording.label(each.label) for each in classes)),
        figures("Rows", (each.support for each in classes)),
        *metric_columns([each.metrics for each in classes], PER_CLASS),
    )


def best_threshold_grid(best: BestThresholds) -> Grid:
    rows = {"F-beta": best.f_beta, "Youden's J": best.youden_j} | ({"Cost": best.cost} if best.cost else {})
    shown = ("threshold", "sensitivity", "specificity", "precision", "f_beta", "mean_cost")
    return Grid.of(
        "Best thresholds on these rows",
        texts("For", rows),
        *metric_columns([dict(row) for row in rows.values()], shown),
    )


def segment_grid(segments: Sequence[Segment], by: str) -> Grid:
    return Grid.of(
        "Segments",
        texts(by, (wording.label(segment.value) for segment in segments)),
        figures("Rows", (segment.rows.used for segment in segments)),
        *metric_columns([segment.metrics for segment in segments], (*HEADLINE, "sensitivity", "precision")),
    )


def drift_grid(drift: Sequence[Drift]) -> Grid:
    ranked = sorted(drift, key=lambda each: -each.psi)
    return Grid.of(
        "Drift from the training rows",
        texts("Column", (each.column for each in ranked)),
        figures("PSI", (each.psi for each in ranked), "{:.3f}".format),
        remarks("", (next((text for level, text in PSI_VERDICTS if each.psi > level), "") for each in ranked)),
    )


def comparison_grids(comparison: ModelComparison) -> Iterator[Grid]:
    models, tests = comparison.models, comparison.tests
    yield Grid.of(
        "Models on the same rows",
        texts("Model", (each.model for each in models)),
        *metric_columns([each.metrics for each in models]),
    )
    yield Grid.of(
        "Paired differences",
        texts("Models", (f"{test.model} - {test.against}" for test in tests)),
        texts("Metric", (wording.metric_name(test.metric) for test in tests)),
        figures("Difference", (test.difference for test in tests)),
        figures("Std. error", (test.std_error for test in tests)),
        figures("p", (test.p_value for test in tests), wording.p_value),
        remarks("", (wording.stars(test.p_value) for test in tests)),
        stub=2,
    )
