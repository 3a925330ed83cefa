"""Firth's bias reduction, for any binary link."""

from dataclasses import dataclass
from math import inf

import numpy as np

from oddsmith.stats.arrays import Floats
from oddsmith.stats.curvature import Covariance
from oddsmith.stats.design import Block
from oddsmith.stats.links import Information, Link, RowTerms
from oddsmith.stats.newton import Solution, minimize, starting_point, step_size
from oddsmith.stats.objective import Objective

TOLERANCE = 2e-9
ROUNDING_DISTANCE = 1e-6
"""The most that may be left when rounding has kept the steps from shrinking for PATIENCE rounds."""
PATIENCE = 10
LONGEST_LEAP = 1e-3
"""A longer one could land by another local optimum than the steps lead to."""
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
    """Minimise with the leverages held still, and update them, until the fixed point is near."""
    design = objective.design
    beta, hessian = starting_point(objective)
    guess = objective.curvature(hessian)
    weights = np.ones(design.rows) if design.weights is None else design.weights
    leverages = weights * (design.width / design.total_weight)
    trace: list[float] = []
    approach = _Approach()
    for _ in range(MAX_ROUNDS):
        adjusted = _Adjusted(
            design, objective.labels, objective.likelihood, objective.offset, link=link, leverages=leverages
        )
        solution = minimize(adjusted, beta, guess, tolerance=approach.inner_tolerance)
        beta = approach.advance(beta, solution.beta) if trace else solution.beta
        guess = solution.curvature
        point = objective.at(beta, "expected")
        information = objective.curvature(point.formed_hessian)
        trace.append(point.loss - information.log_determinant() / 2)
        if approach.has_arrived or not solution.converged:
            return Solution(beta, point.loss, information, trace, solution.converged)
        leverages = _leverages(objective, beta, information.inverse)
    return Solution(beta, point.loss, information, trace, converged=False)


class _Approach:
    """Steps to a fixed point. Where each is `rate` times the last, step / (1 - rate) is the distance left."""

    def __init__(self) -> None:
        self._last_step: Floats | None = None
        self._last_rate = 0.0
        self._slowest_rate = 0.5
        self._size = 1e-2
        self._least_size = inf
        self._rounds_without_progress = 0

    @property
    def inner_tolerance(self) -> float:
        """Fine enough that the rate can be measured."""
        return max(2e-3 * self._size * (1 - self._slowest_rate), TOLERANCE / 10)

    @property
    def has_arrived(self) -> bool:
        distance = self._size / (1 - self._slowest_rate)
        is_rounding = self._rounds_without_progress >= PATIENCE
        return distance < (ROUNDING_DISTANCE if is_rounding else TOLERANCE)

    def advance(self, before: Floats, after: Floats) -> Floats:
        """`after`; or, where the steps shrink slowly and steadily, the point that they are heading for (Aitken)."""
        step, last_step = after - before, self._last_step
        self._last_step = step
        self._size = step_size(step, before)
        self._rounds_without_progress = 0 if self._size < self._least_size else self._rounds_without_progress + 1
        self._least_size = min(self._least_size, self._size)
        if last_step is None or self.has_arrived:
            return after
        rate = float(step @ last_step / (last_step @ last_step))
        is_steady = abs(rate - self._last_rate) < 0.1 * (1 - rate)
        self._last_rate = rate
        if not is_steady or rate < 0.5:
            return after
        if self._size / (1 - rate) > LONGEST_LEAP:
            return after
        self._slowest_rate = max(self._slowest_rate, rate)
        self._last_step = None
        return after + step * rate / (1 - rate)


def _leverages(objective: Objective, beta: Floats, covariance: Covariance) -> Floats:
    root = np.ascontiguousarray(covariance.root.T)

    def of_block(block: Block) -> Floats:
        spread = block.linear(root)
        # The diagonal part covers indicators alone, which equal their squares.
        variance = np.einsum("ij,ij->j", spread, spread) + block.linear(covariance.diagonal[None])
        return variance * objective.row_terms(block, beta, "expected").curvature

    return objective.design.by_row(of_block, 1, outputs=len(root) // 4 + 1)[0]
