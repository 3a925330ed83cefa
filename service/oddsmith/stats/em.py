"""EM for rows whose class is unknown."""

from collections import deque
from collections.abc import Callable
from typing import Protocol, Self, TypeVar

import numpy as np

from oddsmith.stats.arrays import Floats, Integers
from oddsmith.stats.likelihoods import log_normalized

MAX_STEPS = 3000
TOLERANCE = 1e-9
"""How far any membership may be from the fixed point."""
REMEMBERED_RATES = 10
ROUNDING = 1e-16
"""Two steps that differ by less than this seem equal."""
PLAIN_STEPS = 20
"""EM finds its hill by plain steps before any are lengthened."""


class Additive(Protocol):
    def __add__(self, other: Self, /) -> Self: ...


Statistics = TypeVar("Statistics", bound=Additive)


def expectation_maximisation(
    tally: Callable[[Integers, Floats], Statistics],
    log_joint: Callable[[Statistics], Floats],
    labels: Integers,
    weights: Floats | None,
    labelled: Statistics,
    start: Floats,
) -> tuple[Statistics, int] | None:
    """The expected sufficient statistics at EM's fixed point, and the steps taken; None if it was not reached.

    A negative label is unknown. `tally` gives the statistics of all rows under some labels and weights, `log_joint`
    (classes by rows) is that of the model which they imply, and `start` is that of the first model.
    """
    weights = np.ones(len(labels)) if weights is None else weights
    unknown, known = np.flatnonzero(labels < 0), np.flatnonzero(labels >= 0)

    def expected(memberships: Floats) -> Statistics:
        statistics, shares = labelled, np.zeros(len(labels))
        for label, membership in enumerate(memberships):
            shares[unknown] = membership * weights[unknown]
            statistics += tally(np.full(len(labels), label), shares)
        return statistics

    def memberships_under(scores: Floats) -> tuple[Floats, float]:
        open_scores = scores[:, unknown]
        posterior = log_normalized(open_scores).T.copy()
        marginal = open_scores.max(axis=0) - posterior.max(axis=0)
        return np.exp(posterior), scores[labels[known], known] @ weights[known] + marginal @ weights[unknown]

    def step(memberships: Floats) -> tuple[Floats, float]:
        return memberships_under(log_joint(expected(memberships)))

    found = _fixed_point(step, memberships_under(start)[0], weights[unknown])
    return found and (expected(found[0]), found[1])


def _fixed_point(
    step: Callable[[Floats], tuple[Floats, float]], memberships: Floats, weights: Floats
) -> tuple[Floats, int] | None:
    """Iterate `step`, which also gives its argument's log-likelihood, with squared extrapolation (SQUAREM).

    Where each step is r times the last, the fixed point is 1 / (1 - r) steps' lengths away. So a short step proves
    nothing by itself: the steps must be shrinking, and all those still to come must add up to little.
    """
    steps, reach = 0, 1.0
    # Just after a leap, directions that settle quickly hide the slow one. So the slowest recent rate counts.
    steps_to_go: deque[float] = deque(maxlen=REMEMBERED_RATES)
    least_turn = ROUNDING**2 * weights.min()
    while steps < MAX_STEPS and np.isfinite(memberships).all():
        once, _ = step(memberships)
        change = once - memberships
        if not change.any():
            return once, steps + 1
        twice, likelihood = step(once)
        steps += 2
        next_change = twice - once
        bend = next_change - change
        travel, next_travel, turn = (np.square(part).sum(axis=0) @ weights for part in (change, next_change, bend))
        steps_to_go.append(np.sqrt(travel / max(turn, least_turn)))
        distance = np.abs(change).max() * max(1, *steps_to_go)
        if next_travel <= travel and distance < TOLERANCE:
            return twice, steps
        if steps < PLAIN_STEPS:
            memberships = twice
            continue
        length = min(reach, max(1, steps_to_go[-1]))
        # A leap stops short of 0, from which a membership might never recover.
        leap = np.maximum(memberships + 2 * length * change + length**2 * bend, twice / 100)
        landed, leap_likelihood = step(leap / leap.sum(axis=0))
        steps += 1
        # Smoothing and shrinkage let the likelihood fall a little on the way to the fixed point.
        if leap_likelihood < likelihood - 1:
            memberships, reach = twice, max(1, length / 4)
        else:
            memberships, reach = landed, 4 * reach if length == reach else reach
    return None
