"""Whole fits: maximum likelihood or a proof that it has no maximum, and penalised optima."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from oddsmith.stats.arrays import Flags, Floats, Indices
from oddsmith.stats.collinearity import (
    Basis,
    centered_on_bulk,
    independent_columns,
    is_well_conditioned,
    varying_columns,
)
from oddsmith.stats.newton import Solution, minimize, newton
from oddsmith.stats.objective import Objective
from oddsmith.stats.separation import separating_direction

DOUBTFUL_INFLATION = 1e10
SMALL_PROGRAM = 60


class Solver(Protocol):
    def __call__(self, objective: Objective, *, patient: bool) -> Solution: ...


class Separated(Exception):
    """The likelihood keeps rising along a direction in these columns."""

    def __init__(self, columns: Flags) -> None:
        self.columns = columns


def identify(objective: Objective, order: Indices) -> tuple[Objective, Basis]:
    """The same likelihood with no redundant column, in coordinates that suit Newton's method."""
    design, sample = objective.design, objective.sample
    if sample and varying_columns(design).all() and is_well_conditioned(sample.design):
        basis = Basis(np.ones(design.width, bool), design)
    else:
        basis = independent_columns(design, order)
    basis = centered_on_bulk(basis)
    return objective if basis.design is design else replace(objective, design=basis.design), basis


def maximum_likelihood(objective: Objective, solver: Solver) -> Solution:
    """Raises Separated where there is no maximum.

    Under separation Newton's step never shortens, so a short step from a sound Hessian proves that there is one.
    """
    solution = solver(objective, patient=False)
    curvature = solution.curvature
    if solution.converged and not curvature.singular:
        inflation = curvature.inverse.variances() * curvature.matrix.diagonal()
        if inflation.max() < DOUBTFUL_INFLATION:
            return solution

    flawless = solution.loss < objective.least_error and objective.offset is None
    direction = None if flawless and objective.size > SMALL_PROGRAM else separating_direction(objective, solution.beta)
    if direction is not None:
        raise Separated(_leading_columns(objective, direction, 1e-6))
    if flawless:
        raise Separated(_leading_columns(objective, solution.beta, 0.2))
    return solution if solution.converged else solver(objective, patient=True)


def least_loss(objective: Objective, start: tuple[Floats, Floats] | None = None) -> float:
    """The infimum of the loss, which exists under separation too. `start` is coefficients and a Hessian near it."""
    if start is None:
        solution = newton(objective, patient=False)
    else:
        solution = minimize(objective, *start, tolerance=1e-6, patient=False)
    return 0.0 if solution.loss < objective.least_error and not solution.converged else solution.loss


def null_loss(objective: Objective) -> float:
    """The loss with intercepts alone."""
    if objective.offset is None:
        return float(-objective.design.total_weight * objective.shares @ np.log(objective.shares))
    return least_loss(replace(objective, penalty=None).select(np.arange(objective.design.width) == 0))


def _leading_columns(objective: Objective, direction: Floats, share: float) -> Flags:
    sizes = np.abs(direction).reshape(-1, objective.design.width).max(axis=0)
    sizes[0] = 0
    return sizes > share * sizes.max()
