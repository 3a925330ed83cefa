"""The report of a cross-validation."""

from __future__ import annotations

from typing import TYPE_CHECKING

from oddsmith.display import wording
from oddsmith.display.blocks import Document, Facts, Grid, figures, remarks, rows_text, stored_name, texts, warnings
from oddsmith.display.evaluations import metric_columns
from oddsmith.display.models import dropped_grid

if TYPE_CHECKING:
    from oddsmith.modeling.validation.answers import CrossValidation, Scheme


def describe_cross_validation(report: CrossValidation) -> Document:
    return Document.of(
        f"Cross-validation {stored_name(report, 'id') or ''}".strip(),
        scheme_facts(report),
        warnings(report.warnings),
        ranking_grid(report),
        pooled_grid(report),
        dropped_grid(report.dropped) if report.dropped else None,
    )


def scheme_facts(report: CrossValidation) -> Facts:
    return Facts.of(
        "",
        {
            "Target": report.target,
            "Positive": None if report.positive is None else wording.label(report.positive),
            "Rows": rows_text(report.rows),
            "Weights": wording.weights(report.weights, report.weight_kind),
            "Held-out rows": "weighted to the population prior" if report.weighted_to_prior else None,
            "Folds": scheme_text(report.scheme),
            "Seed": str(report.seed),
            "Decision": wording.options_text(report.decision),
            "Best": estimator_names(report)[report.best] if len(report.results) > 1 else None,
            "Refitted as": stored_name(report, "model"),
        },
    )


def scheme_text(scheme: Scheme) -> str:
    methods = {
        "k_fold": f"{scheme.folds:,}",
        "holdout": f"a holdout of {(scheme.holdout or 0) * 100:g}%",
        "leave_one_out": f"{scheme.folds:,}, leaving one out",
        "fold_column": f"{scheme.folds:,}, from {scheme.fold_column}",
    }
    parts = (
        methods[scheme.method],
        scheme.groups and f"grouped by {scheme.groups}",
        scheme.cluster and f"clustered by {scheme.cluster}",
        scheme.time and f"forward in {scheme.time}",
        scheme.repeats > 1 and f"repeated {scheme.repeats:,} times",
    )
    return ", ".join(part for part in parts if part)


def estimator_names(report: CrossValidation) -> list[str]:
    """In the order of `results`."""
    return [wording.options_text(result.estimator) for result in report.results]


def ranking_grid(report: CrossValidation) -> Grid:
    results = report.results
    by_estimator = {difference.estimator: difference for difference in report.differences}
    differences = [by_estimator.get(position) for position in range(len(results))]

    def unless_best(value: float | None) -> str:
        return "" if value is None else wording.number(value)

    return Grid.of(
        "Log loss over the folds",
        texts("Estimator", estimator_names(report)),
        figures("Mean", (result.mean.get("log_loss") for result in results)),
        figures("Std. error", (result.std_error.get("log_loss") for result in results)),
        figures("Over best", (each and each.mean.get("log_loss") for each in differences), unless_best),
        figures("Its error", (each and each.std_error.get("log_loss") for each in differences), unless_best),
        remarks("", ("best" if at == report.best and len(results) > 1 else "" for at in range(len(results)))),
        note="Each estimator is paired with the best, fold by fold." if report.differences else "",
    )


def pooled_grid(report: CrossValidation) -> Grid:
    return Grid.of(
        "Over all out-of-fold predictions",
        texts("Estimator", estimator_names(report)),
        *metric_columns([result.pooled for result in report.results]),
    )
