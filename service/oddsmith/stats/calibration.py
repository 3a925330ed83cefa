"""The calibration line: a logistic regression of the labels on the predicted log-odds."""

from math import log, nan
from typing import NamedTuple

import numpy as np

from oddsmith.stats.arrays import Floats

BLOCK_STEPS = 8192
"""Few enough to stay in cache, and for BLAS to start no threads."""
COARSE_STEPS = 2048
MAX_ITERATIONS = 100
TOLERANCE = 1e-12
"""Of the loss still to gain, against the loss. The step that follows squares the error that is left."""


class _Steps(NamedTuple):
    log_odds: Floats
    positives: Floats
    negatives: Floats


def calibration_line(log_odds: Floats, positives: Floats, negatives: Floats) -> tuple[float, float]:
    """The intercept and slope, from falling log-odds and the weight of each class at each. NaN where none exist."""
    # A certainty that came true fits every rising line; one that did not fits none.
    first, last = np.count_nonzero(log_odds == np.inf), len(log_odds) - np.count_nonzero(log_odds == -np.inf)
    if negatives[:first].any() or positives[last:].any() or last - first < 2:
        return nan, nan
    center = float(log_odds[(first + last) // 2])
    steps = _Steps(log_odds[first:last] - center, positives[first:last], negatives[first:last])
    line = _fit(steps, center)
    return (nan, nan) if line is None else (float(line[0] - line[1] * center), float(line[1]))


def _fit(steps: _Steps, center: float) -> Floats | None:
    if not _overlap(steps):
        return None
    # The line as given comes before a flat one, at which an extreme score would swamp the Hessian.
    starts = [np.array([center, 1]), np.array([log(steps.positives.sum()) - log(steps.negatives.sum()), 0])]
    if len(steps.log_odds) > 4 * COARSE_STEPS and (coarse := _fit(_merged(steps), center)) is not None:
        starts.insert(0, coarse)
    return next((line for start in starts if (line := _newton(steps, start)) is not None), None)


def _merged(steps: _Steps) -> _Steps:
    """Runs of steps as one, whose line is within a step or two of the exact one."""
    firsts = np.linspace(0, len(steps.log_odds), COARSE_STEPS, endpoint=False).astype(np.intp)
    return _Steps(steps.log_odds[firsts + firsts[1] // 2], *(np.add.reduceat(each, firsts) for each in steps[1:]))


def _overlap(steps: _Steps) -> bool:
    """Whether some positive ranks below a negative and some above one, without which the slope is infinite."""
    positive, negative = steps.positives > 0, steps.negatives > 0
    if not (positive.any() and negative.any()):
        return False
    return bool(negative[positive.argmax() + 1 :].any() and positive[negative.argmax() + 1 :].any())


def _newton(steps: _Steps, line: Floats) -> Floats | None:
    sums = _sums(steps, line)
    for _ in range(MAX_ITERATIONS):
        loss, level, tilt, weight, first, second = sums
        with np.errstate(all="ignore"):
            step = np.array([second * level - first * tilt, weight * tilt - first * level])
            step /= weight * second - first**2
            gain = step @ [level, tilt]
        if not np.isfinite([loss, gain]).all() or gain < 0:
            return None
        if gain <= TOLERANCE * loss:
            return line + step
        while not (sums := _sums(steps, line + step))[0] <= loss:
            step /= 2
        line = line + step
    return None


def _sums(steps: _Steps, line: Floats) -> Floats:
    """The loss, its negative gradient, and the three entries of its Hessian."""
    sums = np.zeros(6)
    with np.errstate(over="ignore", invalid="ignore"):
        for start in range(0, len(steps.log_odds), BLOCK_STEPS):
            x, positives, negatives = (part[start : start + BLOCK_STEPS] for part in steps)
            eta, weights = line[0] + line[1] * x, positives + negatives
            above, below = np.maximum(eta, 0), np.minimum(eta, 0)
            tail = np.exp(below - above)
            loss = weights @ np.log1p(tail) + negatives @ above - positives @ below
            major = 1 / (1 + tail)
            minor = tail * major
            residuals = np.where(eta > 0, weights * minor - negatives, positives - weights * minor)
            curvature = weights * major * minor
            tilted = curvature * x
            sums += loss, residuals.sum(), residuals @ x, curvature.sum(), tilted.sum(), tilted @ x
    return sums
