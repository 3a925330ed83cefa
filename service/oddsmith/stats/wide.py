"""Penalised fits with far more columns than they can use: a ridge in the span of the rows, a lasso on a working set."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from oddsmith.stats.arrays import Floats
from oddsmith.stats.collinearity import Basis
from oddsmith.stats.curvature import Covariance
from oddsmith.stats.design import Design
from oddsmith.stats.newton import Solution
from oddsmith.stats.objective import Objective, Penalty

MIN_WIDTH = 200
FIRST_WORKING_SET = 25


@dataclass(frozen=True, kw_only=True)
class _RowSpace(Basis):
    prior_variances: Floats

    def covariance(self, covariance: Covariance) -> Covariance:
        """Outside the span of the rows, the posterior is the prior."""
        assert self.back is not None
        equations = np.eye(len(covariance.root) // self.design.width)
        inside = np.kron(equations, self.back[:, 1:])
        root = np.hstack([self.coefficients(covariance.root), inside])
        return Covariance(np.tile(self.prior_variances, len(equations)), root, inside.shape[1])


def under_penalty(objective: Objective, penalty: Penalty) -> tuple[Objective, Basis]:
    """The penalised objective. A ridge's optimum lies in the span of the rows, so a wide one is posed there."""
    design, equations = objective.design, objective.likelihood.equations
    keep = np.ones(design.width, bool)
    if design.width < max(MIN_WIDTH, 1.5 * design.rows) or penalty.lasso.any():
        return replace(objective, penalty=penalty), Basis(keep, design)

    deviations = penalty.ridge[1 : design.width, None] ** -0.5
    columns = design.block(slice(0, design.rows)).matrix()[1:] * deviations
    values, vectors = np.linalg.eigh(columns.T @ columns)
    spanned = values > 1e-13 * values[-1]
    lengths, vectors = np.sqrt(values[spanned]), vectors[:, spanned]
    back = np.zeros((design.width, 1 + len(lengths)))
    back[0, 0], back[1:, 1:] = 1, deviations * (columns @ (vectors / lengths))
    ones = np.ones(len(lengths))
    reduced = Design(list((vectors * lengths).T), 0 * ones, ones, [], design.rows, design.weights).in_memory()
    ridge = np.tile(np.append(0, ones), equations)
    basis = _RowSpace(keep, reduced, back, prior_variances=np.append(0, deviations**2))
    return replace(objective, design=reduced, penalty=Penalty(ridge, 0 * ridge)), basis


def wants_working_set(objective: Objective) -> bool:
    return objective.lasso is not None and objective.design.width >= MIN_WIDTH


def on_working_set(objective: Objective, beta: Floats, solve: Callable[[Objective, Floats], Solution]) -> Solution:
    """A lasso's optimum, from `beta`: solve on a few columns, and add those that want to leave zero until none does.

    The solution's curvature is that of the last working set.
    """
    assert objective.lasso is not None
    width, solution = objective.design.width, None
    trace: list[float] = []
    columns = beta.reshape(-1, width).any(axis=0) | (np.arange(width) == 0)
    while solution is None or solution.converged:
        pull = np.abs(objective.at(beta).gradient) / np.maximum(objective.lasso, 1e-300)
        pull = np.where(columns, 0, pull.reshape(-1, width).max(axis=0))
        wanting = np.count_nonzero(pull > 1 + 1e-10)
        if solution and not wanting:
            break
        columns[np.argsort(-pull)[: min(wanting, max(FIRST_WORKING_SET, np.count_nonzero(columns)))]] = True
        working = objective.parameters(columns)
        solution = solve(objective.select(columns), beta[working])
        beta, trace = np.zeros(objective.size), trace + solution.trace[bool(trace) :]
        beta[working] = solution.beta
    return replace(solution, beta=beta, trace=trace)
