"""Forest plots of a regression's coefficients and marginal effects."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from math import ceil, exp, log, log10

from oddsmith.display import wording
from oddsmith.modeling.kinds.regression.findings import INTERCEPT
from oddsmith.modeling.results import Estimate
from oddsmith.modeling.summary import ModelSummary
from oddsmith.reports.forests import Forest, Point, forest, interval_point
from oddsmith.schemas import Label

MAX_PLOTS = 12
MAX_TERMS, MAX_TERMS_BY_CLASS = 40, 12
LARGEST_EXPONENT = 700


def coefficient_plots(summary: ModelSummary) -> Iterator[Forest | None]:
    rows = summary.coefficients or []
    ratios = any(row.odds_ratio is not None for row in rows)
    for label, terms, remark in _by_class(rows):
        title = "Odds ratios" if ratios else "Coefficients on the link scale"
        if label is not None:
            title += f": {wording.label(label)} against {wording.label(summary.classes[0])}"
        points = _points(terms, _ratio if ratios else wording.number)
        yield forest(title, _note(terms, remark, "1" if ratios else "0"), points, reference=0, ratios=ratios)


def marginal_effect_plots(effects: Sequence[Estimate]) -> Iterator[Forest | None]:
    for label, terms, remark in _by_class(effects):
        title = "Average change in the probability" + ("" if label is None else f" of {wording.label(label)}")
        yield forest(title, _note(terms, remark, "0"), _points(terms, wording.number), reference=0)


def _by_class(rows: Sequence[Estimate]) -> Iterator[tuple[Label | None, list[Estimate], str]]:
    """Each equation's class, the terms to plot, and a remark on any that are left to the table."""
    equations = defaultdict(list)
    for row in rows:
        if row.term != INTERCEPT and row.estimate is not None:
            equations[row.class_].append(row)
    most = MAX_TERMS if len(equations) == 1 else MAX_TERMS_BY_CLASS
    more = f"Only the first {MAX_PLOTS} classes are plotted." if len(equations) > MAX_PLOTS else ""
    for label, terms in islice(equations.items(), MAX_PLOTS):
        if len(terms) <= most:
            yield label, terms, more
            continue
        measure = "against their standard errors" if any(term.std_error for term in terms) else "in their own units"
        largest = sorted(terms, key=lambda term: -abs(term.estimate or 0) / (term.std_error or 1))[:most]
        largest.sort(key=lambda term: -(term.estimate or 0))
        yield label, largest, f"These are the {most} of {len(terms):,} terms that are largest {measure}. {more}"


def _note(terms: Sequence[Estimate], remark: str, no_effect: str) -> str:
    has_intervals = any(term.ci_low is not None for term in terms)
    lines = f" Lines are 95% intervals, grey where they include {no_effect}." if has_intervals else ""
    return f"For one unit of a number, or a level against its reference.{lines} {remark}"


def _points(terms: Sequence[Estimate], write: Callable[[float], str]) -> list[Point]:
    return [interval_point(term.term, term.estimate or 0.0, term.ci_low, term.ci_high, write) for term in terms]


def _ratio(logarithm: float) -> str:
    """With the digits that tell it from 1, which a column in small units needs."""
    if abs(logarithm) > LARGEST_EXPONENT:
        return f"10^{logarithm / log(10):.4g}"
    if 1e-9 < abs(logarithm) < 0.01:
        return f"{exp(logarithm):.{1 + ceil(-log10(abs(logarithm)))}f}"
    return wording.number(exp(logarithm))
