"""First-order solvers. Both step on decorrelated columns, so that neither needs a learning rate."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from oddsmith.stats.arrays import Floats
from oddsmith.stats.curvature import Curvature
from oddsmith.stats.lasso import lasso_step
from oddsmith.stats.newton import Solution, is_rounding, line_search, runs_away, step_size
from oddsmith.stats.objective import Objective, Point

GRADIENT_TOLERANCE = 1e-9
SGD_TOLERANCE = 1e-6
GRADIENT_STEPS_PER_ROUND = 25
EPOCHS_PER_ROUND = 3
BATCHES_PER_EPOCH = 50
MIN_BATCH_ROWS = 16

Round = Callable[[Point, Curvature], list[Point]]


def gradient_descent(
    objective: Objective, start: Floats | None = None, *, patient: bool = True, max_iterations: int
) -> Solution:
    """Steps along the whole gradient, of Barzilai and Borwein's length, shortened until the loss falls."""

    def descend(point: Point, metric: Curvature) -> list[Point]:
        points, length = [], 1.0
        for _ in range(GRADIENT_STEPS_PER_ROUND):
            step = _step(objective, metric, point.beta, point.gradient, length)
            if (reached := line_search(objective, point, step, None)) is None:
                break
            points.append(reached)
            moved = reached.beta - point.beta
            bend = float(moved @ (reached.gradient - point.gradient))
            if step_size(step, point.beta) < GRADIENT_TOLERANCE / 10 or bend <= 0:
                break
            point, length = reached, float(moved @ metric.matrix @ moved) / bend
        return points

    return _in_rounds(objective, start, descend, GRADIENT_TOLERANCE, patient, max_iterations)


def stochastic_descent(
    objective: Objective,
    start: Floats | None = None,
    *,
    patient: bool = True,
    max_iterations: int,
    seed: int,
    batch_size: int | None,
) -> Solution:
    """Shuffled mini-batches with variance reduction (SVRG). An epoch that does not help is undone."""
    random, rows = np.random.default_rng(seed), objective.design.rows
    batches = -(-rows // (batch_size or max(MIN_BATCH_ROWS, rows // BATCHES_PER_EPOCH)))
    rate = min(0.5, 3 / batches)

    def epoch(anchor: Point, metric: Curvature) -> Point:
        beta = anchor.beta
        for batch in np.array_split(random.permutation(rows), batches):
            part = replace(objective.take(np.sort(batch)), penalty=None)
            change = (part.at(beta).gradient - part.at(anchor.beta).gradient) * (rows / len(batch))
            if objective.penalty:
                change += objective.penalty.ridge * (beta - anchor.beta)
            beta = beta + _step(objective, metric, beta, anchor.gradient + change, rate)
        return objective.at(beta)

    def descend(point: Point, metric: Curvature) -> list[Point]:
        nonlocal rate
        points = []
        for _ in range(EPOCHS_PER_ROUND):
            reached = epoch(point, metric)
            helped = reached.value <= point.value * (1 + 1e-13)
            rate = min(rate * 1.3, 3 / batches, 1) if helped else rate / 2
            points.append(point := reached if helped else point)
        return points

    return _in_rounds(objective, start, descend, SGD_TOLERANCE, patient, max_iterations)


def _in_rounds(
    objective: Objective, start: Floats | None, descend: Round, tolerance: float, patient: bool, max_iterations: int
) -> Solution:
    """Between rounds the information is formed, to tell how far the optimum is and to decorrelate the columns anew."""
    point = objective.at(objective.origin() if start is None else start, "expected")
    trace, size = [point.value], np.inf
    while True:
        metric = objective.curvature(point.formed_hessian, point)
        remaining = _step(objective, metric, point.beta, point.gradient, 1.0)
        last_size, size = size, step_size(remaining, point.beta)
        if size <= tolerance or is_rounding(size, last_size):
            # Slow progress looks like rounding. Newton's step from this near leaves only its square to go.
            end = objective.at(point.beta + remaining, "expected")
            return Solution(end.beta, end.loss, objective.curvature(end.formed_hessian), trace, converged=True)
        hopeless = len(trace) > max_iterations or (not patient and runs_away(objective, point, remaining, metric))
        if hopeless or not (points := descend(point, metric)[: max_iterations + 1 - len(trace)]):
            return Solution(point.beta, point.loss, metric, trace, converged=False)
        trace += [reached.value for reached in points]
        point = objective.at(points[-1].beta, "expected")


def _step(objective: Objective, metric: Curvature, beta: Floats, gradient: Floats, length: float) -> Floats:
    if objective.lasso is None:
        return -length * metric.solve(gradient)
    return lasso_step(metric.matrix, length * gradient, beta, length * objective.lasso)
