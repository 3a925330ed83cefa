"""Maximum likelihood without each fold: all folds at once, as matrix products, from the fit on every row."""

from collections.abc import Callable

import numpy as np

from oddsmith.stats.arrays import Flags, Floats, Indices, Integers
from oddsmith.stats.collinearity import WEAK
from oddsmith.stats.curvature import Curvature
from oddsmith.stats.design import Block
from oddsmith.stats.newton import Solution
from oddsmith.stats.objective import Objective

TOLERANCE = 1e-10
MAX_ITERATIONS = 40
BATCH_PARAMETERS = 4_000_000
MAX_BATCH_FOLDS = 256

Solve = Callable[[Floats, Indices], Floats]
"""Given some folds' gradients and which folds they are, each one's Newton step reversed."""


def held_out_predictors(objective: Objective, full: Solution, folds: Integers) -> tuple[Floats, Flags]:
    """Rows by equations, from the optimum without the row's fold; and the folds for which one was found.

    A fold whose absence leaves the others collinear or separated never converges here.
    """
    count = int(folds.max()) + 1
    order = np.argsort(folds, kind="stable")
    members = np.split(order, np.cumsum(np.bincount(folds))[:-1])
    predictors, done = np.zeros((objective.design.rows, objective.likelihood.equations)), np.zeros(count, bool)
    single_rows = count == objective.design.rows and objective.likelihood.equations == 1
    size = MAX_BATCH_FOLDS if single_rows else min(MAX_BATCH_FOLDS, max(1, BATCH_PARAMETERS // objective.size**2))
    for start in range(0, count, size):
        batch = slice(start, min(start + size, count))
        parts = [objective.take(rows) for rows in ([order[batch]] if single_rows else members[batch])]
        gradients, solve, sound = _less_rows(parts[0], full) if single_rows else _less_folds(parts, full)
        betas, done[batch] = _iterate(objective, full.beta, folds - start, gradients, solve, sound)
        if single_rows:
            matrix = parts[0].design.block(slice(0, len(betas))).matrix()
            predictors[order[batch], 0] = np.vecdot(matrix.T, betas)
        else:
            for part, rows, beta in zip(parts, members[batch], betas, strict=True):
                predictors[rows] = part.design.linear(beta.reshape(-1, part.design.width), tied=True).T
    return predictors if objective.offset is None else predictors + objective.offset[:, None], done


def _less_folds(parts: list[Objective], full: Solution) -> tuple[Floats, Solve, Flags]:
    points = [part.at(full.beta, "expected") for part in parts]
    whole = full.curvature
    rests = [Curvature(whole.matrix - point.formed_hessian, whole.span) for point in points]
    floor = WEAK * whole.matrix.diagonal()
    sound = np.array([(rest.matrix.diagonal() > floor).all() and rest.independence() > WEAK for rest in rests])

    def solve(gradients: Floats, folds: Indices) -> Floats:
        return np.array([rests[fold].solve(gradient) for fold, gradient in zip(folds, gradients, strict=True)])

    return -np.array([point.gradient for point in points]), solve, sound


def _less_rows(part: Objective, full: Solution) -> tuple[Floats, Solve, Flags]:
    """One row changes the Hessian by rank one, so Sherman and Morrison give every inverse from the whole's."""
    block = part.design.block(slice(0, part.design.rows))
    _, slope, curvature = part.row_terms(block, full.beta, "expected")
    assert curvature is not None
    covariance, rows = full.curvature.inverse, block.matrix().T

    def times_covariance(vectors: Floats) -> Floats:
        return vectors @ covariance.root @ covariance.root.T + vectors * covariance.diagonal

    spread = times_covariance(rows)
    remainder = 1 - curvature[0] * np.vecdot(spread, rows)
    gain = curvature[0] / np.maximum(remainder, WEAK)

    def solve(gradients: Floats, folds: Indices) -> Floats:
        return (
            times_covariance(gradients) + spread[folds] * (gain[folds] * np.vecdot(spread[folds], gradients))[:, None]
        )

    return -slope.T * rows, solve, remainder > WEAK


def _iterate(
    objective: Objective, start: Floats, folds: Integers, gradients: Floats, solve: Solve, sound: Flags
) -> tuple[Floats, Flags]:
    betas, done = np.tile(start, (len(sound), 1)), np.zeros(len(sound), bool)
    active = np.flatnonzero(sound)
    gradients, last = gradients[active], np.full(len(active), np.nan)
    for _ in range(MAX_ITERATIONS):
        if not len(active):
            break
        steps = solve(gradients, active)
        betas[active] -= steps
        size = (np.abs(steps) / (1 + np.abs(betas[active]))).max(axis=1)
        # The error left is about the next step, which the last two foretell.
        arrived = (size < TOLERANCE) | ((size < 1e4 * TOLERANCE) & (size * size < TOLERANCE * last))
        done[active[arrived]] = True
        going = ~arrived & (size < 10) & ~(size > 2 * last)
        active, last = active[going], size[going]
        if len(active):
            gradients = _gradients(objective, betas[active], folds, active)
    betas[~done] = start
    return betas, done


def _gradients(objective: Objective, betas: Floats, folds: Integers, active: Indices) -> Floats:
    """Each fold's gradient at its own coefficients, over the rows outside it."""
    equations, width = objective.likelihood.equations, objective.design.width
    stacked = betas.reshape(-1, equations, width).swapaxes(0, 1).reshape(-1, width)
    position = np.minimum(np.searchsorted(active, folds), len(active) - 1)
    inside = active[position] == folds

    def visit(block: Block) -> list[Floats]:
        eta = objective.predictors(block, stacked).reshape(equations, len(active), block.size)
        slope = block.weigh(objective.likelihood.terms(eta, objective.labels[block.rows], None).slope)
        held = np.flatnonzero(inside[block.rows])
        slope[:, position[block.rows][held], held] = 0
        return [block.transposed(slope.reshape(-1, block.size))]

    summed = objective.design.sweep(visit, len(stacked))[0]
    return summed.reshape(equations, len(active), width).swapaxes(0, 1).reshape(len(active), -1)
