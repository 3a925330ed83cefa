"""/evaluate: the first candidate's report, its segments and drift, and the comparison with the others."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from oddsmith.errors import InvalidInput, Place, invalid_option
from oddsmith.modeling.evaluation.answers import Accepted, ClassReport, Evaluation, Segment, as_count
from oddsmith.modeling.evaluation.candidates import from_models
from oddsmith.modeling.evaluation.comparing import Entrant, compare
from oddsmith.modeling.evaluation.familiarity import familiarity_notices, measure_drift
from oddsmith.modeling.evaluation.measures import Measures, Wanted, measure
from oddsmith.modeling.evaluation.options import EvaluateOptions
from oddsmith.modeling.evaluation.scored import Scored
from oddsmith.modeling.evaluation.scores import from_scores
from oddsmith.modeling.evaluation.truth import Truth
from oddsmith.modeling.evaluation.undefined import Undefined
from oddsmith.modeling.model import Model
from oddsmith.schemas import Label, Notice, label_text
from oddsmith.stats.arrays import Integers
from oddsmith.stats.folds import members
from oddsmith.tables import ColumnOptions, Table, read_labels
from oddsmith.tables.table import fold

CURVE_POINTS = 200
FEWER_POINTS = 60
"""On the curves of a segment, or of one class among many."""
MAX_SEGMENTS = 1000
MAX_SEGMENT_CELLS = 500_000
"""Segments times the cells of a confusion matrix."""
MAX_SEGMENT_CURVES = 50


def evaluate(models: Mapping[str, Model], table: Table, options: EvaluateOptions) -> Evaluation:
    """`models` is keyed by reference, and is empty where the table has `scores`."""
    if bool(models) == (options.scores is not None):
        raise invalid_option(
            "scores", "Give either a `model`, or `target` and `scores` for predictions made elsewhere."
        )
    scores = options.scores
    truth, candidates = from_models(models, table, options) if scores is None else from_scores(scores, table, options)
    by = None if options.by is None else table.find(options.by)
    segmented = None if by is None else _read_segments(table, by, len(truth.classes), models.values())
    undefined = Undefined()
    notices: list[Notice] = []

    first = next(candidates)
    scored = first.scored
    wanted = Wanted(options.beta, options.k, inference=True)
    measures = measure(scored, replace(wanted, points=CURVE_POINTS if len(truth.classes) <= 10 else FEWER_POINTS))
    report = _report(scored, measures, wanted, undefined)
    segments = None if segmented is None else _segments(*segmented, truth, scored, wanted, undefined, notices)
    drift = measure_drift(first, truth, notices)
    notices += familiarity_notices(first, truth)

    entrants = []
    for other in candidates:
        others = measure(other.scored, wanted)
        undefined.note(others, other.scored.classes, f"'{other.name}'")
        notices += familiarity_notices(other, truth)
        entrants.append(Entrant.of(other, others))
    comparison = compare([Entrant.of(first, measures), *entrants], scored, notices) if entrants else None

    return Evaluation(
        model=first.name if models else None,
        target=truth.target,
        positive=None if scored.rule.positive is None else truth.classes[scored.rule.positive],
        decision=scored.rule.decision,
        weights=truth.weighting.column,
        weight_kind=truth.weighting.kind,
        cluster=truth.clustering.column,
        beta=options.beta,
        k=options.k,
        by=by,
        rows=truth.count_rows(),
        **report,
        segments=segments,
        drift=drift,
        comparison=comparison,
        warnings=table.warnings + truth.warnings + notices + undefined.notices(),
    )


def _report(scored: Scored, measures: Measures, wanted: Wanted, undefined: Undefined, *where: str) -> dict[str, Any]:
    """The fields of a Report, but for its rows."""
    undefined.note(measures, scored.classes, *where)
    return {
        "confusion": scored.shown_confusion(),
        **measures.figures(),
        "curves": measures.curves,
        "thresholds": measures.thresholds,
        "per_class": measures.per_class and _per_class(scored, measures.per_class),
        "accepted": _accepted(scored, wanted, undefined, *where),
    }


def _per_class(scored: Scored, per_class: list[Measures]) -> list[ClassReport]:
    return [
        ClassReport(label=label, support=as_count(support), curves=each.curves, **each.figures())
        for label, support, each in zip(scored.classes, scored.class_weights.tolist(), per_class, strict=True)
    ]


def _accepted(scored: Scored, wanted: Wanted, undefined: Undefined, *where: str) -> Accepted | None:
    rejected = scored.outcome.rejected
    if rejected is None or rejected.all():
        return None
    kept = scored.take(np.flatnonzero(~rejected))
    kept = replace(kept, outcome=kept.outcome._replace(rejected=None))
    measures = measure(kept, wanted)
    undefined.note(measures, scored.classes, *where, "accepted rows")
    return Accepted(rows=as_count(kept.total), **measures.figures())


def _read_segments(table: Table, by: str, classes: int, models: Iterable[Model]) -> tuple[list[Label | None], Integers]:
    """The values of a column, with null last for its empty cells, and each row's position among them."""
    # What is missing in a model's own column was settled in training.
    trained = next((each for model in models for each in model.inputs if fold(each.name) == fold(by)), None)
    markers = trained.missing_values if trained else []
    options = ColumnOptions.model_construct(letter_case="keep", missing_values=markers)
    values, codes = read_labels(table, by, options, keep_na=trained is not None)
    most = min(MAX_SEGMENTS, MAX_SEGMENT_CELLS // classes**2, 20 * MAX_SEGMENTS // classes)
    if len(values) > most:
        raise InvalidInput(
            "too_many_segments",
            f"'{by}' has {len(values):,} values, and `by` takes at most {most:,} with {classes} classes. "
            "Group its values into bands in another column.",
            [Place(pointer="/by")],
        )
    return [*values, None], codes % (len(values) + 1)


def _segments(
    values: list[Label | None],
    codes: Integers,
    truth: Truth,
    scored: Scored,
    wanted: Wanted,
    undefined: Undefined,
    notices: list[Notice],
) -> list[Segment]:
    in_table = members(codes)
    in_scored = in_table if truth.used is None else members(codes[truth.used])
    with_curves = len(in_scored) * len(scored.ranked_classes) <= MAX_SEGMENT_CURVES
    if not with_curves:
        message = "There are too many segments for each to have curves and thresholds. Evaluate one's rows for those."
        notices.append(Notice(code="curves_left_out", message=message))
    segments = []
    for code, rows in in_scored.items():
        value, part = values[code], scored.take(rows)
        where = "the empty segment" if value is None else f"segment '{label_text(value)[:50]}'"
        measures = measure(part, replace(wanted, points=FEWER_POINTS if with_curves else 0))
        report = _report(part, measures, wanted, undefined, where)
        segments.append(Segment(value=value, rows=truth.count_rows(in_table[code]), **report))
    return segments
