"""Forest plots of a regression's coefficients and marginal effects."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from math import exp, log, log10, sqrt
from statistics import median

from oddsmith.display import wording
from oddsmith.modeling.results import INTERCEPT, Coefficient, Estimate
from oddsmith.modeling.summary import ModelSummary
from oddsmith.reports.forests import Forest, Point, forest, interval_point

MAX_PLOTS = 12
MAX_TERMS, MAX_TERMS_BY_CLASS = 30, 12
LARGEST_EXPONENT = 700


def coefficient_plots(summary: ModelSummary) -> Iterator[Forest | None]:
    rows = summary.coefficients or []
    ratios = any(row.odds_ratio is not None for row in rows)
    title = "Odds ratios" if ratios else "Coefficients on the link scale"
    return _plots(summary, rows, title, f" against {wording.label(summary.classes[0])}", ratios=ratios)


def marginal_effect_plots(summary: ModelSummary) -> Iterator[Forest | None]:
    return _plots(summary, summary.marginal_effects or [], "Average change in the probability", "", ratios=False)


def _plots(
    summary: ModelSummary, rows: Sequence[Estimate], title: str, against: str, *, ratios: bool
) -> Iterator[Forest | None]:
    """One for each equation, all on one scale. The first has the note."""
    equations = defaultdict(list)
    for row in rows:
        if row.term != INTERCEPT and row.estimate is not None:
            equations[row.class_].append(row)
    most = MAX_TERMS if len(equations) == 1 else MAX_TERMS_BY_CLASS
    steps, write = _steps(summary), _ratio if ratios else wording.number
    plotted = {
        label: [_point(term, steps, write) for term in _largest(terms, most)]
        for label, terms in islice(equations.items(), MAX_PLOTS)
    }
    scale = [point for points in plotted.values() for point in points]
    for position, (label, points) in enumerate(plotted.items()):
        heading = title if label is None else f"{title}: {wording.label(label)}{against}"
        note = "" if position else _note(equations[label], most, len(equations), "1" if ratios else "0")
        yield forest(heading, note, points, reference=0, ratios=ratios, scale=scale)


def _steps(summary: ModelSummary) -> dict[str, tuple[float, str]]:
    """A round step, and its name, for each number whose own unit is too small or too large to show an effect."""
    errors = defaultdict(list)
    for row in summary.coefficients or []:
        if row.std_error:
            errors[row.term].append(row.std_error)
    steps = {}
    for feature in (feature for feature in summary.features if feature.name in errors):
        # A slope's standard error is roughly 2.5 over the root of the rows and over the column's standard deviation.
        power = round(log10(2.5 / sqrt(summary.rows.used)) - log10(median(errors[feature.name])))
        if 0 < power < 300 or -300 < power < -2:  # a column of 0s and 1s may seem to want 0.01
            step = 10.0**power
            steps[feature.name] = step, f"per {step:,.7g}{' days' if feature.type == 'date' else ''}"
    return steps


def _largest(terms: list[Estimate], most: int) -> list[Estimate]:
    if len(terms) <= most:
        return terms
    largest = sorted(terms, key=lambda term: -abs(term.estimate or 0) / (term.std_error or 1))[:most]
    return sorted(largest, key=lambda term: -(term.estimate or 0))


def _note(terms: Sequence[Estimate], most: int, equations: int, no_effect: str) -> str:
    has_errors = any(term.std_error for term in terms)
    measure = "against their standard errors" if has_errors else "in their own units"
    sentences = (
        "For a level against its reference, or for one unit of a number unless a step is named.",
        has_errors and f"Lines are 95% intervals, grey where they include {no_effect}.",
        len(terms) > most and f"These are the {most} of {len(terms):,} terms that are largest {measure}.",
        equations > MAX_PLOTS and f"Only the first {MAX_PLOTS} classes are plotted.",
    )
    return " ".join(sentence for sentence in sentences if sentence)


def _point(term: Estimate, steps: Mapping[str, tuple[float, str]], write: Callable[[float], str]) -> Point:
    step, per = steps.get(term.term, (1, ""))
    low, high = (end and end * step for end in (term.ci_low, term.ci_high))
    remark = "separated" if isinstance(term, Coefficient) and term.separated else per
    return interval_point(
        f"{term.term}, {remark}" if remark else term.term, (term.estimate or 0.0) * step, low, high, write
    )


def _ratio(logarithm: float) -> str:
    return wording.ratio(exp(logarithm)) if abs(logarithm) < LARGEST_EXPONENT else f"10^{logarithm / log(10):.4g}"
