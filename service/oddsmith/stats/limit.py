"""The limit that a separated likelihood rises to, and coefficients that stop short of it.

Under separation some classes get probability 0 in some rows, as the coefficients run away. What is left of the
likelihood has a maximum. It fixes the coefficients but for the directions that run away, which a prior then holds.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import solve_triangular
from scipy.sparse import csc_array

from oddsmith.stats.arrays import Flags, Floats, Indices
from oddsmith.stats.collinearity import cholesky_skipping
from oddsmith.stats.curvature import Curvature
from oddsmith.stats.design import Block
from oddsmith.stats.likelihoods import Multinomial
from oddsmith.stats.links import Information
from oddsmith.stats.newton import Solution, minimize, newton
from oddsmith.stats.objective import Objective, Penalty, Point
from oddsmith.stats.regression import Separated, is_certain, is_flawless, settle_doubt
from oddsmith.stats.separation import CLEAR_MARGIN, TIE, margins_along

FAR = 1000.0
"""A class that is this far behind has probability 0 under every link."""
FLAT = 1e-9
"""A parameter is free when less than this share of its information is its own."""
SUSPECT_PROBABILITY = 1e-3
MAX_GUESSES = 8


@dataclass(frozen=True, kw_only=True)
class Limit(Objective):
    """The likelihood in which some classes are impossible in some rows."""

    ruled_out: Flags
    """Classes by rows."""

    @classmethod
    def of(cls, objective: Objective, ruled_out: Flags) -> Self:
        return cls(objective.design, objective.labels, objective.likelihood, objective.offset, ruled_out=ruled_out)

    def take(self, rows: Indices, weights: Floats | None = None) -> Self:
        return replace(super().take(rows, weights), ruled_out=self.ruled_out[:, rows])

    def rivals(self) -> Flags:
        return super().rivals() & ~self.ruled_out

    def predictors(self, block: Block, beta: Floats) -> Floats:
        eta = super().predictors(block, beta)
        ruled_out = self.ruled_out[:, block.rows]
        rows = np.flatnonzero(ruled_out.any(axis=0))
        scores = np.vstack([np.zeros(len(rows)), eta[:, rows]])
        own = scores[self.labels[block.rows][rows], np.arange(len(rows))]
        scores = np.where(ruled_out[:, rows], own - FAR, scores)
        eta[:, rows] = scores[1:] - scores[0]
        return eta


class FreeDirections(NamedTuple):
    """The directions along which a limit's likelihood is flat."""

    parameters: Indices
    """One for each direction: it is 1 in that direction, and 0 in the others."""
    vectors: Floats
    """All parameters by directions."""
    scales: Floats
    """A curvature that suits each of `parameters`."""


class LimitingFit(NamedTuple):
    limit: Limit
    """Its ridge pins the free parameters to 0, which costs the likelihood nothing."""
    solution: Solution
    free: FreeDirections


def limiting_fit(objective: Objective, ruled_out: Flags) -> LimitingFit | None:
    """The maximum of what separation leaves, or None if it leaves nothing. `ruled_out` is what is proved so far."""
    while True:
        limit = Limit.of(objective, ruled_out)
        if not limit.rivals().any():
            return None
        free = _free_directions(limit)
        ridge = np.zeros(limit.size)
        ridge[free.parameters] = free.scales
        limit = replace(limit, penalty=Penalty(ridge, np.zeros(limit.size)))
        solution = newton(limit, patient=False)
        if is_certain(solution):
            return LimitingFit(limit, solution, free)
        if is_flawless(limit, solution):
            return None
        more = _ruled_out_by_fit(limit, solution.beta)
        if more is None:
            try:
                return LimitingFit(limit, settle_doubt(limit, solution, newton), free)
            except Separated as separated:
                more = separated.ruled_out
        if not more.any():
            return LimitingFit(limit, replace(solution, converged=False), free)
        ruled_out = ruled_out | more


def _free_directions(limit: Limit) -> FreeDirections:
    """The null space of the Hessian, which is the same at any coefficients and under any link."""
    plain = replace(limit, likelihood=Multinomial(limit.likelihood.equations), offset=None, penalty=None)
    hessian = plain.at(np.zeros(limit.size), "expected").formed_hessian
    diagonal = hessian.diagonal()

    # The widest category's block is diagonal, so it is eliminated first, at almost no cost.
    is_level = np.zeros(limit.size, bool)
    is_level[limit.design.diagonal_span] = limit.likelihood.equations == 1
    empty_levels = np.flatnonzero(is_level & (diagonal == 0))
    levels = np.flatnonzero(is_level & (diagonal > 0))
    others = np.flatnonzero(~is_level)
    cross = hessian[np.ix_(levels, others)]
    regression = cross / diagonal[levels, None]
    free, combinations = _null_space(hessian[np.ix_(others, others)] - cross.T @ regression, FLAT * diagonal[others])

    parameters = np.append(others[free], empty_levels)
    vectors = np.zeros((limit.size, len(parameters)))
    joint = vectors[:, : len(free)]
    joint[others] = combinations
    joint[levels] = -regression @ combinations
    joint[np.abs(joint) < 1e-11 * np.abs(joint).max(axis=0)] = 0
    vectors[parameters, np.arange(len(parameters))] = 1
    scales = np.maximum(diagonal[parameters], limit.design.total_weight / limit.design.rows)
    return FreeDirections(parameters, vectors, scales)


def _null_space(matrix: Floats, floors: Floats) -> tuple[Indices, Floats]:
    """The columns that earlier ones determine, and for each the combination of columns that vanishes."""
    lower, fixed = cholesky_skipping(matrix, floors)
    free = np.flatnonzero(~fixed)
    earlier = np.flatnonzero(fixed)[:, None] < free
    explained = lower[np.ix_(free, fixed)].T * earlier
    combinations = np.zeros((len(matrix), len(free)))
    combinations[free, np.arange(len(free))] = 1
    combinations[fixed] = -solve_triangular(lower[np.ix_(fixed, fixed)], explained, lower=True, trans="T")
    return free, combinations


def _ruled_out_by_fit(limit: Limit, beta: Floats) -> Flags | None:
    """A proof from coefficients that are running away, which finds at once what many linear programs would.

    Guess that the classes which they make very unlikely are ruled out. The part of `beta` that this leaves free moves
    no other margin, so it separates if it hurts none of those guessed.
    """
    rivals = limit.rivals()
    suspects = rivals & (_log_probabilities(limit, beta) < np.log(SUSPECT_PROBABILITY))
    for _ in range(MAX_GUESSES):
        if not suspects.any():
            break
        free = _free_directions(replace(limit, ruled_out=limit.ruled_out | suspects))
        direction = free.vectors @ beta[free.parameters]
        margins = margins_along(limit, direction) * rivals / max(np.abs(direction).max(), 1)
        clear = suspects & (margins > CLEAR_MARGIN)
        if margins.min() >= -TIE:
            return clear if clear.any() else None
        if (clear == suspects).all():
            break
        suspects = clear
    return None


def _log_probabilities(objective: Objective, beta: Floats) -> Floats:
    """Classes by rows."""
    likelihood = objective.likelihood

    def of_block(block: Block) -> Floats:
        return likelihood.log_probabilities(objective.predictors(block, beta).T).T

    return objective.design.by_row(of_block, likelihood.classes, outputs=likelihood.classes)


@dataclass(frozen=True, kw_only=True)
class _Along(Objective):
    """The loss and a normal prior as a function of how far the coefficients move along some directions."""

    start: Floats
    """Equations by rows: the predictors at the prior's mode along the directions."""
    directions: csc_array
    prior_hessian: Floats
    other_loss: float
    """Of the rows that no direction moves. The solver measures its gains against the whole."""

    @cached_property
    def hessian_cost(self) -> float:
        return 0.0

    def predictors(self, block: Block, beta: Floats) -> Floats:
        return super().predictors(block, beta) + self.start[:, block.rows]

    def at(self, beta: Floats, information: Information | None = None) -> Point:
        point = super().at(self.directions @ beta, information)
        pull = self.prior_hessian @ beta
        value = self.other_loss + point.loss + float(pull @ beta) / 2
        gradient = self.directions.T @ point.gradient + pull
        hessian = None
        if point.hessian is not None:
            hessian = self.directions.T @ (self.directions.T @ point.hessian).T + self.prior_hessian
        return Point(beta, point.loss, value, gradient, hessian, information)

    def curvature(self, hessian: Floats, point: Point | None = None) -> Curvature:
        return Curvature(super().curvature(hessian, point).matrix)


class Held(NamedTuple):
    solution: Solution
    """Its loss is the limit's. Its curvature is the limit's, plus `precision` on the free parameters."""
    precision: Floats
    """Of the amounts along the free directions."""


def hold(fit: LimitingFit, prior_gradient: Floats, prior_hessian: Floats) -> Held:
    """Move along the free directions to the posterior mode, given the prior's derivatives along them at the fit.

    The fit's Hessian, which can be large, is overwritten.
    """
    limit, solution, free = fit
    to_mode = -Curvature(prior_hessian).solve(prior_gradient)
    separated = limit.take(np.flatnonzero(limit.ruled_out.any(axis=0)))
    start = solution.beta + free.vectors @ to_mode
    moved = np.logical_or.reduce(free.vectors.any(axis=1).reshape(-1, limit.design.width))
    moved[0] = True
    along = _Along(
        separated.design.select(moved),
        separated.labels,
        separated.likelihood,
        separated.offset,
        start=separated.design.linear(start.reshape(-1, limit.design.width)),
        directions=csc_array(free.vectors[limit.parameters(moved)]),
        prior_hessian=prior_hessian,
        other_loss=solution.loss,
    )
    amounts = minimize(along, np.zeros(len(to_mode)), None)

    hessian = solution.curvature.matrix
    hessian[free.parameters, free.parameters] -= free.scales
    hessian[np.ix_(free.parameters, free.parameters)] += amounts.curvature.matrix
    # Within a category's span only the diagonal counts, which keeps the covariance of thousands of levels small.
    curvature = limit.curvature(hessian)
    if curvature.singular:
        curvature = Curvature(hessian)
    beta = start + free.vectors @ amounts.beta
    held = Solution(beta, solution.loss, curvature, solution.trace, amounts.converged)
    return Held(held, amounts.curvature.matrix)
