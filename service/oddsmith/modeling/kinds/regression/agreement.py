"""Whether the coefficients in a model file's summary are those that it scores with."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from oddsmith.modeling.kinds.base import Reported
from oddsmith.modeling.linear import LinearScore
from oddsmith.modeling.results import INTERCEPT, Coefficient, FitStatistics
from oddsmith.modeling.stored import require
from oddsmith.stats.arrays import Floats
from oddsmith.stats.inference import wald_figures

TOLERANCE = 1e-9
ERROR_TOLERANCE = 1e-3
"""A standard error is a difference of large sums where terms are nearly collinear or far from 0."""


def check_coefficients(reported: Reported, score: LinearScore, errors: Floats | None) -> None:
    """`errors` are equations by the intercept and the terms."""
    findings = reported.findings
    require(reported.parameters is None and bool(findings.coefficients), "a regression reports `coefficients`")
    equations = [(label, list(rows)) for label, rows in groupby(findings.coefficients or [], lambda row: row.class_)]
    labels = reported.classes[1:] if reported.kind == "softmax" else [None]
    require([label for label, _ in equations] == labels, "the coefficients are for other classes")

    names = [INTERCEPT, *score.blueprint.names(reported.features)]
    for at, (_, rows) in enumerate(equations):
        parts = np.append(score.slopes[at] * -score.blueprint.means, [score.intercepts[at], -(score.offset_mean or 0)])
        estimates = np.append(parts.sum(), score.slopes[at])
        sizes = np.append(np.abs(parts).sum(), np.abs(score.slopes[at]))
        terms = _match(rows, names, estimates)
        _require_close(rows, "estimate", estimates[terms], TOLERANCE * sizes[terms])
        stored = np.full(len(names), np.nan) if errors is None else errors[at]
        tolerances = ERROR_TOLERANCE * stored
        tolerances[0] += 1e-7 * stored[1:] @ np.abs(score.blueprint.means)
        _require_close(rows, "std_error", stored[terms], tolerances[terms])
        _check_derived(rows, findings.fit)
    if findings.complete_rows:
        _check_derived(findings.complete_rows.coefficients, findings.complete_rows.fit)


def _match(rows: Sequence[Coefficient], names: list[str], estimates: Floats) -> list[int]:
    """Each row's term. Rows are in the order of the terms, and leave out only terms whose slope is 0."""
    terms: list[int] = []
    for term, (name, estimate) in enumerate(zip(names, estimates.tolist(), strict=True)):
        row = rows[len(terms)] if len(terms) < len(rows) else None
        is_left_out = term > 0 and estimate == 0 and (row is None or row.term != name or row.estimate != 0)
        if not is_left_out:
            require(row is not None and row.term == name, f"the coefficient of '{name[:100]}' is missing or misstated")
            require(row is not None and (row.estimate is not None or not np.isfinite(estimate)), "an estimate is null")
            terms.append(term)
    if len(terms) < len(rows):
        raise ValueError(f"the `estimate` of '{rows[len(terms)].term[:100]}' is another")
    return terms


def _check_derived(rows: Sequence[Coefficient], fit: FitStatistics) -> None:
    estimates = _figures(rows, "estimate")
    errors = _figures(rows, "std_error")
    derived = wald_figures(estimates, errors, fit.degrees_of_freedom)._asdict() | {"odds_ratio": np.exp(estimates)}
    for field, values in derived.items():
        size = np.abs(estimates) + errors if field.startswith("ci_") else np.abs(values)
        _require_close(rows, field, values, 1e-6 * size + 1e-300)


def _figures(rows: Sequence[Coefficient], field: str) -> Floats:
    return np.array([getattr(row, field) for row in rows], np.float64)


def _require_close(rows: Sequence[Coefficient], field: str, expected: Floats, tolerance: Floats) -> None:
    """A figure that is withheld agrees with any."""
    given = _figures(rows, field)
    wrong = ~np.isnan(given) & ~(np.abs(given - expected) <= tolerance)
    require(not wrong.any(), f"the `{field}` of '{rows[int(wrong.argmax())].term[:100]}' is another")
