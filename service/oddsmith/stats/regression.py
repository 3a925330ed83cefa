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
from oddsmith.stats.newton import Solution, newton
from oddsmith.stats.objective import Objective
from oddsmith.stats.separation import separating_direction
from oddsmith.stats.wide import on_working_set, wants_working_set

DOUBTFUL_INFLATION = 1e10
SMALL_PROGRAM = 60


class Solver(Protocol):
    def __call__(self, objective: Objective, start: Floats | None = None, *, patient: bool = True) -> Solution: ...


class Separated(Exception):
    """The likelihood keeps rising along a direction in these columns, which rules out these classes by rows."""

    def __init__(self, columns: Flags, ruled_out: Flags) -> None:
        self.columns = columns
        self.ruled_out = ruled_out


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
    return solution if is_certain(solution) else settle_doubt(objective, solution, solver)


def settle_doubt(objective: Objective, solution: Solution, solver: Solver) -> Solution:
    """Go on from a solution that stopped short of certainty, to the maximum or to raising Separated."""
    if objective.size > SMALL_PROGRAM:
        # The whole program would be slow, so first try the columns that are running away, and then patience.
        _refuse_flawless(objective, solution)
        step = solution.curvature.solve(objective.at(solution.beta).gradient)
        _prove_separation(objective, solution, _leading_columns(objective, step, 1e-4))
        if is_certain(solution := solver(objective, solution.beta)):
            return solution
    _prove_separation(objective, solution, np.ones(objective.design.width, bool))
    solution = solution if solution.converged else solver(objective, solution.beta)
    _refuse_flawless(objective, solution)  # by a margin too thin for the program's tolerance
    return solution


def penalized_optimum(objective: Objective, solver: Solver) -> Solution:
    return on_working_set(objective, objective.origin(), solver) if wants_working_set(objective) else solver(objective)


def null_loss(objective: Objective) -> float:
    """The loss with intercepts alone."""
    if objective.offset is None:
        return float(-objective.design.total_weight * objective.shares @ np.log(objective.shares))
    return newton(objective.select(np.arange(objective.design.width) == 0)).loss


def is_certain(solution: Solution) -> bool:
    curvature = solution.curvature
    if not solution.converged or curvature.singular:
        return False
    return (curvature.inverse.variances() * curvature.matrix.diagonal()).max() < DOUBTFUL_INFLATION


def is_flawless(objective: Objective, solution: Solution) -> bool:
    """Whether the coefficients themselves put every row on its own side."""
    return solution.loss < objective.least_error and objective.offset is None


def _refuse_flawless(objective: Objective, solution: Solution) -> None:
    if is_flawless(objective, solution):
        raise Separated(_leading_columns(objective, solution.beta, 0.2), objective.rivals())


def _prove_separation(objective: Objective, solution: Solution, columns: Flags) -> None:
    """Raises Separated if a direction in these columns and the intercept separates."""
    columns = columns | (np.arange(len(columns)) == 0)
    part = replace(objective, penalty=None).select(columns)
    direction = separating_direction(part, solution.beta[objective.parameters(columns)])
    if direction is not None:
        columns[columns] = _leading_columns(part, direction.sizes, 1e-6)
        raise Separated(columns, direction.ruled_out)


def _leading_columns(objective: Objective, direction: Floats, share: float) -> Flags:
    sizes = np.abs(direction).reshape(-1, objective.design.width).max(axis=0)
    sizes[0] = 0
    return sizes > share * sizes.max()
