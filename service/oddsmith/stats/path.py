"""A penalty's strength, chosen by cross-validation along a path of warm starts."""

from collections.abc import Iterator, Sequence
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


class Fold(NamedTuple):
    """The weight that each row has on either side."""

    training: Floats
    testing: Floats


def cross_validated_path(objective: Objective, folds: Sequence[Fold]) -> Path:
    """Multiples of the objective's penalty from the strongest down, until the held-out loss has passed its least."""
    unit = objective.penalty
    assert unit is not None
    objective = replace(objective, design=objective.design.in_memory(), penalty=None)
    strengths = _strengths(objective, unit)
    walks = [_walk(objective, fold, unit, strengths) for fold in folds]
    tested_weight = float(sum(fold.testing.sum() for fold in folds))
    losses: list[float] = []
    for fold_losses in zip(*walks, strict=True):
        losses.append(sum(fold_losses) / tested_weight)
        if len(losses) - np.argmin(losses) > PATIENCE:
            break
    return Path(strengths[: len(losses)].tolist(), losses)


def _strengths(objective: Objective, unit: Penalty) -> Floats:
    weight = objective.design.total_weight
    if not unit.lasso.any():
        row_weight = min(1.0, weight / objective.design.rows)
        return np.geomspace(10 * weight, 1e-3 * row_weight, STRENGTHS)
    gradient = objective.at(objective.origin()).gradient
    penalised = unit.lasso > 0
    zeroing = max(float(np.max(np.abs(gradient[penalised]) / unit.lasso[penalised])), 1e-8 * weight)
    return np.geomspace(zeroing * (1 + 1e-9), zeroing * 1e-4, STRENGTHS)


def _walk(objective: Objective, fold: Fold, unit: Penalty, strengths: Floats) -> Iterator[float]:
    """One fold's held-out loss at each strength."""
    training = replace(objective, design=replace(objective.design, weights=fold.training))
    tested = np.flatnonzero(fold.testing)
    testing = objective.take(tested, fold.testing[tested])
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
