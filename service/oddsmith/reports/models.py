"""A model's report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from oddsmith.display import models as tables
from oddsmith.display import wording
from oddsmith.display.blocks import Grid, figures, remarks, stored_name, texts
from oddsmith.display.parameters import parameter_grids
from oddsmith.modeling.kinds.parameters import AnyParameters, LdaParameters, Matrix, QdaParameters
from oddsmith.modeling.results import CompleteRows, CovarianceMatrix, Selection, Tuning
from oddsmith.modeling.summary import ModelSummary
from oddsmith.reports.effects import coefficient_plots, marginal_effect_plots
from oddsmith.reports.layout import Report, Section, Tile, aim
from oddsmith.reports.lines import Axis, Line, LinePlot, line_plot
from oddsmith.tables.columns import Feature

MAX_COVARIANCES = 10
MAX_TRACE_POINTS = 500


def model_report(summary: ModelSummary) -> Report:
    lead = (
        f"{aim(summary.target, summary.positive, summary.rows)} Estimator: {wording.options_text(summary.estimator)}."
    )
    return Report("Model", stored_name(summary, "model") or summary.target, lead, _tiles(summary), _sections(summary))


def _tiles(summary: ModelSummary) -> list[Tile]:
    fit, dropped = summary.fit, len(summary.dropped)
    criteria = {"McFadden's R²": fit.mcfadden_r2, "AIC": fit.aic, "BIC": fit.bic, "Log evidence": fit.log_evidence}
    given = "" if summary.rows.used == summary.rows.given else f"of {summary.rows.given:,} given"
    return [
        Tile("Rows", wording.number(summary.rows.used), given),
        Tile("Columns", wording.number(len(summary.features)), f"{dropped:,} left out" if dropped else ""),
        Tile("Parameters", wording.number(fit.parameters)),
        *(Tile(name, wording.number(value)) for name, value in criteria.items() if value is not None),
    ]


def _sections(summary: ModelSummary) -> Iterator[Section]:
    if complete := summary.complete_rows:
        valid = _as_complete_rows(summary, complete)
        yield Section.of(
            "Effects, on the complete rows",
            *coefficient_plots(valid),
            *tables.complete_rows_blocks(complete),
            *marginal_effect_plots(valid),
        )
        yield Section.of("Scoring", tables.model_coefficient_grid(summary))
    elif summary.coefficients:
        yield Section.of("Effects", *coefficient_plots(summary), tables.model_coefficient_grid(summary))
    if summary.parameters:
        yield Section.of("Parameters", *parameter_grids(summary.parameters), *_covariances(summary.parameters))
    if effects := summary.marginal_effects:
        plots = () if complete else marginal_effect_plots(summary)
        yield Section.of("Marginal effects", *plots, tables.marginal_effect_grid(effects))
    setting = replace(tables.setting_facts(summary), title="What was fitted")
    yield Section.of("Training", setting, tables.fit_facts(summary.fit, summary.tuning))
    yield Section.of(
        "Search",
        _tuning_plot(summary.tuning) if summary.tuning else None,
        _selection_plot(summary.selection) if summary.selection else None,
        _trace_plot(summary.trace) if summary.trace else None,
        tables.selection_grid(summary.selection) if summary.selection else None,
    )
    yield Section.of(
        "Inference",
        tables.column_test_grid(summary.column_tests) if summary.column_tests else None,
        tables.inflation_grid(summary.vif) if summary.vif else None,
        tables.covariance_grid(summary.covariance) if summary.covariance else None,
    )
    yield Section.of(
        "Columns",
        _feature_grid(summary.features) if summary.features else None,
        tables.dropped_grid(summary.dropped) if summary.dropped else None,
    )


def _as_complete_rows(summary: ModelSummary, complete: CompleteRows) -> ModelSummary:
    rows = summary.rows.model_copy(update={"used": complete.rows})
    return summary.model_copy(update=dict(complete) | {"rows": rows})


def _feature_grid(features: Sequence[Feature]) -> Grid:
    return Grid.of(
        "In the model",
        texts("Column", (feature.name for feature in features)),
        texts("Type", ("number, in seconds" if feature.spelling.clock else feature.type for feature in features)),
        figures("Missing cells", (feature.missing for feature in features)),
        remarks("Levels", (wording.labels(feature.levels) for feature in features)),
        remarks("Pooled as (other)", (wording.labels(feature.pooled, 5) for feature in features)),
    )


def _covariances(parameters: AnyParameters) -> Iterator[Grid]:
    def grid(title: str, terms: list[str], matrix: Matrix, remark: str = "") -> Grid:
        plain = tables.covariance_grid(CovarianceMatrix.model_construct(terms=terms, matrix=matrix))
        return replace(plain, title=title, note=f"{plain.note} {remark}".strip())

    match parameters:
        case LdaParameters(terms=[_, *_] as terms, covariance=list(shared)):
            yield grid("Covariance within classes", terms, shared)
        case QdaParameters(terms=[_, *_] as terms, covariances=dict(by_class)):
            remark = f"Only the first {MAX_COVARIANCES} classes are shown." if len(by_class) > MAX_COVARIANCES else ""
            for label, matrix in islice(by_class.items(), MAX_COVARIANCES):
                yield grid(f"Covariance within {label}", terms, matrix, remark)


def _tuning_plot(tuning: Tuning) -> LinePlot:
    return line_plot(
        "Tuning the penalty",
        f"Each strength was tried on {tuning.folds} folds.",
        Axis("Strength", log=min(tuning.strengths) > 0),
        Axis("Log loss"),
        [Line("", tuning.strengths, tuning.log_loss)],
        spot=Line(f"Chosen: {wording.number(tuning.strength)}", [tuning.strength], [min(tuning.log_loss)]),
    )


def _selection_plot(selection: Selection) -> LinePlot:
    path, criterion = selection.path, selection.criterion.upper()
    by_size = any(step.action == "subset" for step in path)
    places = [len(step.columns) if by_size else position for position, step in enumerate(path)]
    values = [step.value for step in path]
    least = values.index(min(values))
    return line_plot(
        "Selection",
        f"The {criterion} of the best subset of each size." if by_size else f"The {criterion} after each step.",
        Axis("Columns" if by_size else "Step", whole=True),
        Axis(criterion),
        [Line("", places, values, dotted=True)],
        spot=Line("Selected", [places[least]], [values[least]]),
    )


def _trace_plot(trace: Sequence[float]) -> LinePlot:
    iterations = [*range(0, len(trace) - 1, 1 + len(trace) // MAX_TRACE_POINTS), len(trace) - 1]
    return line_plot(
        "Convergence",
        f"The loss, penalty included, went from {wording.number(trace[0])} to {wording.number(trace[-1])}.",
        Axis("Iteration", whole=True),
        Axis("Loss"),
        [Line("", iterations, [trace[at] for at in iterations], dotted=len(trace) < 30)],
    )
