"""Tests of one coefficient or of several, and variance inflation."""

from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.linalg import eigvalsh

from oddsmith.stats.arrays import Z_95, Flags, Floats
from oddsmith.stats.curvature import Curvature
from oddsmith.stats.design import Design

LEAST_WALD_DEGREES = 30
"""With fewer degrees of freedom behind a covariance, a Wald statistic is far from chi-square."""


class WaldFigures(NamedTuple):
    z: Floats
    p_value: Floats
    ci_low: Floats
    ci_high: Floats


def wald_figures(estimates: Floats, errors: Floats, degrees: int | None) -> WaldFigures:
    """Tests and 95% intervals. They are NaN on 0 degrees of freedom."""
    z = estimates / errors
    reach = critical_value(degrees) * errors
    return WaldFigures(z, two_sided_p_value(z, degrees), estimates - reach, estimates + reach)


def critical_value(degrees: int | None) -> float:
    """Standard errors on each side of a 95% interval: by Student's t, or with no `degrees` by the normal."""
    return Z_95 if degrees is None else float(special.stdtrit(degrees, 0.975))


def two_sided_p_value(z: Floats | float, degrees: int | None) -> Floats:
    if degrees is None:
        return 2 * special.ndtr(-np.abs(z))
    return 2 * special.stdtr(degrees, -np.abs(z))


def chi_square_tail(statistic: float, degrees: int) -> float:
    return float(special.chdtrc(degrees, max(statistic, 0.0)))


def wald_statistic(beta: Floats, covariance: Floats) -> float | None:
    """None where the covariance is singular, as it is with too few clusters."""
    block = Curvature(covariance)
    return float(beta @ block.solve(beta)) if block.independence() > 1e-13 else None


def wald_tail(statistic: float | None, tested: int, degrees: int | None) -> float | None:
    """`degrees` are those behind a design-based covariance."""
    if statistic is None or (degrees is not None and degrees < LEAST_WALD_DEGREES):
        return None
    return chi_square_tail(statistic, tested)


def rao_scott_tail(statistic: float, robust: Floats, naive: Floats, degrees: int) -> float | None:
    """The p-value of a likelihood-ratio statistic under clusters or sampling weights, as in R's `regTermTest`.

    The statistic is distributed as Σ λ·χ²(1), where the design effects λ are the eigenvalues of the tested parameters'
    `robust` covariance over their `naive` one. Those are estimated on so many `degrees` of freedom.
    """
    if degrees < 1 or Curvature(naive).singular:
        return None
    effects = eigvalsh(robust, naive).clip(0)
    if not effects.any():
        return None
    if statistic < 1e-12 * effects.max():
        return 1.0
    multiples = np.append(effects, -statistic / degrees) / effects.max()
    tail = _chance_of_positive_sum(multiples, np.append(np.ones(len(effects)), degrees))
    if tail is not None:
        return tail
    satterthwaite_degrees = effects.sum() ** 2 / (effects @ effects)
    return float(special.fdtrc(satterthwaite_degrees, degrees, statistic / effects.sum()))


def _chance_of_positive_sum(multiples: Floats, degrees: Floats) -> float | None:
    """P(Σ multiple·χ²(degrees) > 0) by Kuonen's saddlepoint, or None near the mean, where that is 0/0."""
    from scipy.optimize import brentq  # slow to import, and rarely needed

    def cumulant_slope(point: float) -> float:
        return float(degrees @ (multiples / (1 - 2 * point * multiples)))

    inside = 0.5 * (1 - 1e-14)
    saddle = brentq(cumulant_slope, inside / multiples.min(), inside / multiples.max(), maxiter=500)
    if abs(saddle) < 1e-4:
        return None
    cumulant = -0.5 * degrees @ np.log1p(-2 * saddle * multiples)
    cumulant_curvature = 2 * degrees @ (multiples / (1 - 2 * saddle * multiples)) ** 2
    root = np.sign(saddle) * np.sqrt(-2 * cumulant)
    standardized = saddle * np.sqrt(cumulant_curvature)
    return float(special.ndtr(-root - np.log(standardized / root) / root))


def variance_inflation(design: Design, groups: list[Flags]) -> list[float | None]:
    """For each group of columns, Fox and Monette's generalised factor, which for one column is 1/(1-R²)."""
    gram = design.gram()
    whole = Curvature(gram, design.diagonal_span)
    if whole.independence() < 1e-13:
        return [None] * len(groups)
    inverse, factors = whole.inverse, []
    for group in groups:
        centered = gram[np.ix_(group, group)] - np.outer(gram[0, group], gram[0, group]) / gram[0, 0]
        spread = inverse.among(group)
        factors.append(float(np.exp(np.linalg.slogdet(centered)[1] + np.linalg.slogdet(spread)[1])))
    return list(factors)
