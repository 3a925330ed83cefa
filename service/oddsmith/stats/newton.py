"""Damped Newton steps, with BFGS updates in place of the Hessians that are not worth their cost."""

from collections import deque
from dataclasses import dataclass, replace
from math import inf, log

import numpy as np

from oddsmith.stats.arrays import Floats
from oddsmith.stats.curvature import Curvature
from oddsmith.stats.lasso import lasso_step
from oddsmith.stats.links import Information
from oddsmith.stats.objective import Objective, Point

MAX_ITERATIONS = 500
CHEAP_HESSIAN = 1.0
TOLERANCE = 1e-8
LARGE_TABLE_TOLERANCE = 4e-7
"""On the step from the last Hessian. That step is then taken, so this bounds the error of standard errors alone."""
ROUNDING_FLOOR = 1e-5
LEAST_GAIN = 1e-10
SAMPLE_TOLERANCE = 2e-2


@dataclass(frozen=True)
class Solution:
    beta: Floats
    loss: float
    curvature: Curvature
    """The expected information and the ridge at `beta`; unless the solver was asked for less, or did not converge."""
    trace: list[float]
    converged: bool


class Metric:
    """A factored Hessian, and what the steps since then have shown of the curvature."""

    def __init__(self, objective: Objective, curvature: Curvature) -> None:
        self.curvature = curvature
        self.age = 0
        self._lasso = objective.lasso
        self._history: deque[tuple[Floats, Floats, float]] = deque(maxlen=30)
        self._stretch = 1.0

    def learn(self, before: Point, after: Point) -> None:
        self.age += 1
        step, change = after.beta - before.beta, after.gradient - before.gradient
        if (product := float(step @ change)) <= 0:
            return
        if self._lasso is None:
            self._history.append((step, change, product))
            self._stretch = product / float(change @ self.curvature.solve(change))
        else:
            self._stretch = float(step @ self.curvature.matrix @ step) / product

    def step(self, point: Point) -> Floats:
        if self._lasso is not None:
            stretch = self._stretch
            return lasso_step(self.curvature.matrix, stretch * point.gradient, point.beta, stretch * self._lasso)
        direction, amounts = -point.gradient, []
        for step, change, product in reversed(self._history):
            amounts.append(step @ direction / product)
            direction -= amounts[-1] * change
        direction = self._stretch * self.curvature.solve(direction)
        for step, change, product in self._history:
            direction += (amounts.pop() - change @ direction / product) * step
        return direction


def newton(
    objective: Objective, start: Floats | None = None, *, patient: bool = True, max_iterations: int = MAX_ITERATIONS
) -> Solution:
    """The optimum. Unless `patient`, it stops as soon as that seems to be at infinity."""
    beta, hessian = starting_point(objective) if start is None else (start, None)
    return minimize(objective, beta, hessian, patient=patient, max_iterations=max_iterations)


def starting_point(objective: Objective) -> tuple[Floats, Floats]:
    """Coefficients and a stand-in for the Hessian there, both without a sweep over a large table."""
    sample = objective.sample
    if sample is None:
        return objective.origin(), objective.hessian_at_origin()
    # A sample can be separated where the table is not. One row's worth of ridge keeps it finite, and an
    # understated column (rare values, long tails) is given the curvature that its true variance suggests.
    steadied = sample.steadied()
    rough = minimize(steadied, sample.origin(), steadied.hessian_at_origin(), tolerance=SAMPLE_TOLERANCE)
    hessian = sample.at(rough.beta, "observed").formed_hessian
    design, dense = sample.design, slice(1, 1 + len(sample.design.dense))
    unseen = np.zeros(design.width)
    unseen[dense] = np.maximum(0.5 - design.gram().diagonal()[dense] / design.total_weight, 0)
    np.fill_diagonal(hessian, hessian.diagonal() + np.outer(hessian.diagonal()[:: design.width], unseen).ravel())
    return rough.beta, hessian


def minimize(
    objective: Objective,
    beta: Floats,
    guess: Floats | Curvature | None,
    *,
    tolerance: float | None = None,
    patient: bool = True,
    max_iterations: int = MAX_ITERATIONS,
) -> Solution:
    """The optimum, from `beta` and any `guess` at the Hessian.

    With no `tolerance`, an exact Hessian has to confirm it. With one, a step that short is enough.
    """
    cheap, confirm = objective.hessian_cost < CHEAP_HESSIAN, tolerance is None
    tolerance = tolerance or (TOLERANCE if cheap else LARGE_TABLE_TOLERANCE)
    point = objective.at(beta, "observed" if guess is None else None)
    if guess is not None:
        metric = Metric(objective, guess if isinstance(guess, Curvature) else objective.curvature(guess, point))
    trace, last_step, last_size, last_exact_size = [point.value], np.zeros(len(beta)), inf, inf

    for _ in range(max_iterations):
        exact = point.hessian is not None
        if point.hessian is not None:
            metric = Metric(objective, objective.curvature(point.hessian, point))
        step = metric.step(point)
        size = step_size(step, point.beta)
        # Beside an outlier's huge coefficient a step can look short, and still gain something.
        spent = not confirm or (exact and abs(_promised_change(objective, point, step)) <= LEAST_GAIN * point.value)
        stalled = exact and (
            is_rounding(size, last_exact_size) or (patient and _is_idle(objective, point, step, last_step))
        )
        if spent and (size <= tolerance or stalled):
            return _finish(objective, point, step, metric.curvature, trace, confirm)
        if not patient and runs_away(objective, point, step, metric.curvature if exact else None):
            break

        rate = size if exact else min(size / last_size, 0.99) or 1.0
        information: Information | None = None
        if confirm and size * min(rate, 1) * max(1, objective.hessian_cost) < tolerance:
            information = "observed" if point.information == "expected" else "expected"
        elif (cheap and confirm) or _is_stale(metric.age, objective.hessian_cost, size / tolerance, rate):
            information = "observed"
        reached = line_search(objective, point, step, information)
        if reached is None:
            if exact:
                break
            reached = objective.at(point.beta, "observed")
        elif reached.hessian is None:
            metric.learn(point, reached)
        point, last_step, last_size, last_exact_size = reached, step, size, size if exact else last_exact_size
        trace.append(point.value)
    return Solution(point.beta, point.loss, metric.curvature, trace, converged=False)


def step_size(step: Floats, beta: Floats) -> float:
    return float((np.abs(step) / (1 + np.abs(beta))).max())


def is_rounding(size: float, last_size: float) -> bool:
    """Whether steps that are already tiny have stopped shrinking."""
    return 0.9 * last_size < size < ROUNDING_FLOOR


def _is_idle(objective: Objective, point: Point, step: Floats, last_step: Floats) -> bool:
    """Whether steps only wander along a direction too flat for the arithmetic to tell its points apart."""
    # Between two nearly equal columns a lasso can go on moving weight, and change no prediction.
    if objective.lasso is not None and step @ point.formed_hessian @ step < 1e-18 * point.value:
        return True
    flat = abs(_promised_change(objective, point, step)) < 1e-15 * point.value
    return flat and bool(step @ last_step < -0.25 * (last_step @ last_step))


def _promised_change(objective: Objective, point: Point, step: Floats) -> float:
    """The change in the objective, to first order."""
    change = float(point.gradient @ step)
    if objective.lasso is not None:
        change += float(objective.lasso @ (np.abs(point.beta + step) - np.abs(point.beta)))
    return change


def line_search(objective: Objective, point: Point, step: Floats, information: Information | None) -> Point | None:
    """The first point along the step that is enough of an improvement, if there is one."""
    promised = _promised_change(objective, point, step)
    length = min(1.0, 1e4 / max(step_size(step, point.beta), 1e-300))
    rounding = 1e-12 * abs(point.value)
    for attempt in range(40):
        trial = objective.at(point.beta + length * step, None if attempt else information)
        if trial.value <= point.value + 1e-4 * length * promised + rounding:
            return objective.at(trial.beta, "observed") if attempt and information else trial
        length *= 0.4
    return None


def runs_away(objective: Objective, point: Point, step: Floats, exact: Curvature | None) -> bool:
    """Whether the steps stay long although they gain nothing, as they do under separation."""
    if point.loss < objective.least_error:
        return True
    size = step_size(step, point.beta)
    flat = size > 1e-3 and -float(point.gradient @ step) < 1e-5 * size**2 * objective.least_error
    return exact is not None and (exact.singular or flat)


def _is_stale(age: int, cost: float, distance: float, rate: float) -> bool:
    """Buy a new Hessian once going without has cost half as much, unless the end is nearer than that."""
    return 2 * age >= cost and (rate >= 0.99 or log(max(distance, 1)) / -log(rate) > cost + 2)


def _finish(
    objective: Objective, point: Point, step: Floats, curvature: Curvature, trace: list[float], confirm: bool
) -> Solution:
    beta = point.beta + step
    pull = point.gradient - objective.penalty.ridge * point.beta if objective.penalty else point.gradient / 2
    solution = Solution(beta, point.loss + float(pull @ step), curvature, trace, converged=True)
    if confirm and point.information == "observed" and not objective.likelihood.canonical:
        return replace(solution, curvature=objective.information(beta))
    return solution
