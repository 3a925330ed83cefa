"""A penalty's strength, chosen by cross-validation along a path of warm starts."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from oddsmith.stats.arrays import Floats
from oddsmith.stats.newton import minimize
from oddsmith.stats.objective import Objective, Penalty
from oddsmith.stats.wide import on_working_set, wants_working_set

STRENGTHS = 30
PATIENCE = 4
TOLERANCE = 1e-3


class Path(NamedTuple):
    strengths: list[float]
    losses: list[float]
    """The held-out loss for each unit of weight."""


def weight_unit(objective: Objective) -> float:
    """One row's worth of weight, also where the weights were scaled down to shares."""
    return min(1.0, objective.design.total_weight / objective.design.rows)


def cross_validated_path(objective: Objective, folds: int, seed: int) -> Path:
    """Multiples of the objective's penalty from the strongest down, until the held-out loss has passed its least."""
    unit = objective.penalty
    assert unit is not None
    objective = replace(objective, design=objective.design.in_memory(), penalty=None)
    gradient = objective.at(objective.origin()).gradient
    strengths = _strengths(objective, unit, gradient)
    walks = [_walk(objective, held, unit, strengths) for held in _held_out_weights(objective, gradient, folds, seed)]
    losses: list[float] = []
    for fold_losses in zip(*walks, strict=True):
        losses.append(sum(fold_losses) / objective.design.total_weight)
        if len(losses) - np.argmin(losses) > PATIENCE:
            break
    return Path(strengths[: len(losses)].tolist(), losses)


def _strengths(objective: Objective, unit: Penalty, gradient: Floats) -> Floats:
    weight = objective.design.total_weight
    if not unit.lasso.any():
        return np.geomspace(10 * weight, 1e-3 * weight_unit(objective), STRENGTHS)
    penalised = unit.lasso > 0
    zeroing = max(float(np.max(np.abs(gradient[penalised]) / unit.lasso[penalised])), 1e-8 * weight)
    return np.geomspace(zeroing * (1 + 1e-9), zeroing * 1e-4, STRENGTHS)


def _held_out_weights(objective: Objective, gradient: Floats, folds: int, seed: int) -> Iterator[Floats]:
    """Deal the rows out, class by class and one unit of weight at a time, as repeating them would.

    They are shuffled by a scramble of their values, so that neither their order nor their units change the folds.
    """
    design = objective.design
    direction = gradient.reshape(-1, design.width)[-1:] / np.maximum(design.deviations, 1e-9) ** 2
    direction[:, 0] = 0
    scores = design.linear(direction / (np.abs(direction).max() or 1))[0]
    order = np.lexsort([np.sin((1000 + seed % 1000) * scores + seed), objective.labels])
    weights, unit = np.ones(design.rows) if design.weights is None else design.weights, weight_unit(objective)
    laps, rest = np.divmod(np.append(0, np.cumsum(weights[order] / unit)), folds)
    for fold in range(folds):
        held = np.empty(design.rows)
        held[order] = np.diff(laps + np.clip(rest - fold, 0, 1)) * unit
        yield np.clip(held, 0, weights)


def _walk(objective: Objective, held: Floats, unit: Penalty, strengths: Floats) -> Iterator[float]:
    """One fold's held-out loss at each strength."""
    kept = (1 if objective.design.weights is None else objective.design.weights) - held
    training = replace(objective, design=replace(objective.design, weights=kept))
    testing = objective.take(np.flatnonzero(held), held[held > 0])
    share = training.design.total_weight / objective.design.total_weight
    beta, solve = training.origin(), partial(minimize, guess=None, tolerance=TOLERANCE)
    hessian, ridge = None, np.zeros(objective.size)
    for strength in strengths:
        penalty = unit.times(strength * share)
        penalized = replace(training, penalty=penalty)
        if wants_working_set(penalized):
            beta = on_working_set(penalized, beta, solve).beta
        else:
            hessian = objective.hessian_at_origin() * share if hessian is None else hessian
            np.fill_diagonal(hessian, hessian.diagonal() + penalty.ridge - ridge)
            solution = solve(penalized, beta, guess=hessian)
            beta, hessian, ridge = solution.beta, solution.curvature.matrix, penalty.ridge
        yield float(testing.at(beta).loss)
