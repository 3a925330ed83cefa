"""Firth's bias reduction, for any binary link."""

from dataclasses import dataclass, replace

import numpy as np

from oddsmith.stats.arrays import Floats
from oddsmith.stats.curvature import Covariance
from oddsmith.stats.design import Block
from oddsmith.stats.links import Information, Link, RowTerms
from oddsmith.stats.newton import Solution, is_rounding, minimize, starting_point, step_size
from oddsmith.stats.objective import Objective

TOLERANCE = 1e-10
MAX_ROUNDS = 1000


@dataclass(frozen=True, kw_only=True)
class _Adjusted(Objective):
    """The loss less ½ Σ leverage·log(dp/dη). It is convex, and its gradient is Firth's adjusted score."""

    link: Link
    leverages: Floats

    def row_terms(self, block: Block, beta: Floats, information: Information | None) -> RowTerms:
        loss, slope, curvature = super().row_terms(block, beta, information)
        density, half = self.link.density(self.predictors(block, beta)), self.leverages[block.rows] / 2
        curvature = None if curvature is None else curvature - half * density.curvature
        return RowTerms(loss - half * density.log, slope - half * density.slope, curvature)


def firth(objective: Objective, link: Link) -> Solution:
    """Minimise with the leverages held still, and update them, until neither moves."""
    design = objective.design
    beta, hessian = starting_point(objective)
    guess = objective.curvature(hessian)
    weights = np.ones(design.rows) if design.weights is None else design.weights
    leverages = weights * (design.width / design.total_weight)
    trace, change = [], 1e-2
    for _ in range(MAX_ROUNDS):
        adjusted = _Adjusted(
            design, objective.labels, objective.likelihood, objective.offset, link=link, leverages=leverages
        )
        solution = minimize(adjusted, beta, guess, tolerance=max(change * 1e-3, TOLERANCE))
        last_change, change, beta, guess = (
            change,
            step_size(solution.beta - beta, beta),
            solution.beta,
            solution.curvature,
        )
        point = objective.at(beta, "expected")
        information = objective.curvature(point.formed_hessian)
        trace.append(point.loss - information.log_determinant() / 2)
        settled = len(trace) > 1 and (change < 10 * TOLERANCE or is_rounding(change, last_change))
        if settled or not solution.converged:
            return replace(solution, loss=point.loss, curvature=information, trace=trace)
        leverages = _leverages(objective, beta, information.inverse)
    return replace(solution, converged=False)


def _leverages(objective: Objective, beta: Floats, covariance: Covariance) -> Floats:
    leverages = np.empty(objective.design.rows)
    root = np.ascontiguousarray(covariance.root.T)

    def fill(block: Block) -> tuple[()]:
        spread = block.linear(root)
        # The diagonal part covers indicators alone, which equal their squares.
        variance = np.einsum("ij,ij->j", spread, spread) + block.linear(covariance.diagonal[None])
        leverages[block.rows] = variance * objective.row_terms(block, beta, "expected").curvature
        return ()

    objective.design.sweep(fill, len(root) // 4 + 1)
    return leverages
