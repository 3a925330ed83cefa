"""A model's summary, and nested models side by side."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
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
from oddsmith.display.parameters import parameter_grids
from oddsmith.display.wording import number, p_value

if TYPE_CHECKING:
    from oddsmith.modeling.comparison import Comparison
    from oddsmith.modeling.results import (
        Coefficient,
        ColumnTest,
        CompleteRows,
        CovarianceMatrix,
        Estimate,
        FitStatistics,
        Inflation,
        Selection,
        Tuning,
    )
    from oddsmith.modeling.summary import ModelSummary
    from oddsmith.tables.columns import Dropped

MAX_MATRIX_TERMS = 30


def describe_model(summary: ModelSummary) -> Document:
    return Document.of(
        f"Model {stored_name(summary, 'model') or ''}".strip(),
        setting_facts(summary),
        warnings(summary.warnings),
        *(complete_rows_blocks(summary.complete_rows) if summary.complete_rows else ()),
        model_coefficient_grid(summary),
        *(parameter_grids(summary.parameters) if summary.parameters else ()),
        fit_facts(summary.fit, summary.tuning),
        selection_grid(summary.selection) if summary.selection else None,
        column_test_grid(summary.column_tests) if summary.column_tests else None,
        marginal_effect_grid(summary.marginal_effects) if summary.marginal_effects else None,
        inflation_grid(summary.vif) if summary.vif else None,
        covariance_grid(summary.covariance) if summary.covariance else None,
        dropped_grid(summary.dropped) if summary.dropped else None,
    )


def setting_facts(summary: ModelSummary) -> Facts:
    return Facts.of(
        "",
        {
            "Estimator": wording.options_text(summary.estimator),
            "Target": summary.target,
            "Classes": wording.labels(summary.classes),
            "Positive": None if summary.positive is None else wording.label(summary.positive),
            "Rows": rows_text(summary.rows),
            "Weights": wording.weights(summary.weights, summary.weight_kind),
            "Clusters": summary.cluster,
            "Offset": summary.offset,
            "Decision": wording.options_text(summary.decision) if summary.decision else None,
            "Aliases": ", ".join(stored_name(summary, "aliases") or ()),
        },
    )


def complete_rows_blocks(complete: CompleteRows) -> list[Grid | Facts]:
    """The figures to report from a table with gaps."""
    blocks: list[Grid | Facts] = [coefficient_grid(complete.coefficients), fit_facts(complete.fit)]
    if complete.column_tests:
        blocks.append(column_test_grid(complete.column_tests))
    if complete.marginal_effects:
        blocks.append(marginal_effect_grid(complete.marginal_effects))
    return [replace(block, title=f"{block.title}, on the {complete.rows:,} complete rows") for block in blocks]


def model_coefficient_grid(summary: ModelSummary) -> Grid | None:
    """The coefficients that the model scores with."""
    if not summary.coefficients:
        return None
    grid = coefficient_grid(summary.coefficients)
    return replace(grid, title="Coefficients for scoring, with gaps imputed") if summary.complete_rows else grid


def coefficient_grid(coefficients: Sequence[Coefficient]) -> Grid:
    ratios = figures("Odds ratio", (row.odds_ratio for row in coefficients), wording.ratio)
    held = remarks("Note", ("separated" if row.separated else None for row in coefficients))
    return _estimate_grid("Coefficients", coefficients, ratios, held)


def marginal_effect_grid(effects: Sequence[Estimate]) -> Grid:
    return _estimate_grid("Average marginal effects", effects)


def _estimate_grid(title: str, rows: Sequence[Estimate], *more: Column | None) -> Grid:
    classes = remarks("Class", (None if row.class_ is None else wording.label(row.class_) for row in rows))
    marks = remarks("", (wording.stars(row.p_value) for row in rows))
    return Grid.of(
        title,
        classes,
        texts("Term", (row.term for row in rows)),
        figures("Estimate", (row.estimate for row in rows)),
        figures("Std. error", (row.std_error for row in rows)),
        figures("z", (row.z for row in rows), _z),
        figures("p", (row.p_value for row in rows), p_value),
        marks,
        figures("2.5%", (row.ci_low for row in rows)),
        figures("97.5%", (row.ci_high for row in rows)),
        *more,
        note=wording.STARS_LEGEND if marks else "",
        stub=2 if classes else 1,
    )


def _z(value: float | None) -> str:
    return f"{value:.2f}" if value is not None and abs(value) < 1e4 else number(value)


def fit_facts(fit: FitStatistics, tuning: Tuning | None = None) -> Facts:
    def known(value: float | None) -> str | None:
        return None if value is None else number(value)

    test = known(fit.lr_statistic)
    return Facts.of(
        "Fit",
        {
            "Log-likelihood": known(fit.log_likelihood),
            "Null log-likelihood": known(fit.null_log_likelihood),
            "Likelihood ratio": test if fit.lr_p_value is None else f"{test} (p {_p_clause(fit.lr_p_value)})",
            "McFadden's R-squared": known(fit.mcfadden_r2),
            "AIC": known(fit.aic),
            "KIC": known(fit.kic),
            "BIC": known(fit.bic),
            "Log evidence": known(fit.log_evidence),
            "Parameters": number(fit.parameters),
            "Effective parameters": known(fit.effective_parameters),
            "Iterations": number(fit.iterations) if fit.iterations else None,
            "Standard errors": None if fit.standard_errors == "model" else fit.standard_errors,
            "Degrees of freedom": known(fit.degrees_of_freedom),
            "Penalty strength": f"{number(tuning.strength)}, the best over {tuning.folds} folds" if tuning else None,
        },
    )


def _p_clause(p: float) -> str:
    text = p_value(p)
    return text.replace("<", "< ") if "<" in text else f"= {text}"


def selection_grid(selection: Selection) -> Grid:
    path, criterion = selection.path, selection.criterion.upper()
    return Grid.of(
        f"Selection by {criterion}",
        texts("Step", (step.action for step in path)),
        figures(criterion, (step.value for step in path)),
        texts("Columns", (step.column or wording.labels(step.columns, 6) or "(none)" for step in path)),
        note=f"Selected: {wording.labels(selection.selected, 30) or 'no column'}.",
    )


def column_test_grid(tests: Sequence[ColumnTest]) -> Grid:
    return Grid.of(
        "Tests of each column",
        texts("Column", (test.column for test in tests)),
        figures("df", (test.df for test in tests)),
        figures("Likelihood ratio", (test.lr_statistic for test in tests)),
        figures("p", (test.lr_p_value for test in tests), p_value),
        figures("Wald", (test.wald_statistic for test in tests)),
        figures("p", (test.wald_p_value for test in tests), p_value),
    )


def inflation_grid(factors: Sequence[Inflation]) -> Grid:
    return Grid.of(
        "Variance inflation",
        texts("Column", (factor.column for factor in factors)),
        figures("df", (factor.df for factor in factors)),
        figures("VIF", (factor.vif for factor in factors)),
    )


def covariance_grid(covariance: CovarianceMatrix) -> Grid:
    terms = covariance.terms[:MAX_MATRIX_TERMS]
    return Grid.of(
        "Covariance of the coefficients",
        texts("Term", terms),
        *(figures(term, row[: len(terms)]) for term, row in zip(terms, covariance.matrix, strict=False)),
        note=f"The first {len(terms)} of {len(covariance.terms):,} terms." if terms != covariance.terms else "",
    )


def dropped_grid(dropped: Sequence[Dropped]) -> Grid:
    return Grid.of("Left out", texts("Column", (d.name for d in dropped)), texts("Why", (d.detail for d in dropped)))


def describe_comparison(comparison: Comparison) -> Document:
    models, tests = comparison.models, comparison.tests
    criteria = Grid.of(
        "",
        texts("Model", (model.model for model in models)),
        figures("Parameters", (model.parameters for model in models)),
        figures("Log-likelihood", (model.log_likelihood for model in models)),
        figures("AIC", (model.aic for model in models)),
        figures("KIC", (model.kic for model in models)),
        figures("BIC", (model.bic for model in models)),
    )
    ratios = Grid.of(
        "Likelihood-ratio tests",
        texts("Smaller", (test.smaller for test in tests)),
        texts("Larger", (test.larger for test in tests)),
        figures("df", (test.df for test in tests)),
        figures("Statistic", (test.lr_statistic for test in tests)),
        figures("p", (test.lr_p_value for test in tests), p_value),
        remarks("", (wording.stars(test.lr_p_value) for test in tests)),
        figures("Wald", (test.wald_statistic for test in tests)),
        figures("p", (test.wald_p_value for test in tests), p_value),
        stub=2,
    )
    return Document.of("Nested models", warnings(comparison.warnings), criteria, ratios)
