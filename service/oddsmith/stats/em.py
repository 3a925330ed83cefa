"""EM for rows whose class is unknown."""

from collections.abc import Callable
from typing import Protocol, Self, TypeVar

import numpy as np

from oddsmith.stats.arrays import Floats, Integers
from oddsmith.stats.likelihoods import log_normalized

MAX_STEPS = 3000
TOLERANCE = 1e-10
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
) -> tuple[Statistics, int] | None:
    """The expected sufficient statistics at EM's fixed point, and the steps taken; None if it was not reached.

    A negative label is unknown. `tally` gives the statistics of all rows under some labels and weights, `log_joint`
    (classes by rows) is that of the model which they imply, and the start is the model of the `labelled` rows.
    """
    weights = np.ones(len(labels)) if weights is None else weights
    unknown, known = np.flatnonzero(labels < 0), np.flatnonzero(labels >= 0)

    def expected(memberships: Floats) -> Statistics:
        statistics, shares = labelled, np.zeros(len(labels))
        for label, membership in enumerate(memberships):
            shares[unknown] = membership * weights[unknown]
            statistics += tally(np.full(len(labels), label), shares)
        return statistics

    def memberships_under(statistics: Statistics) -> tuple[Floats, float]:
        scores = log_joint(statistics)
        open_scores = scores[:, unknown]
        posterior = log_normalized(open_scores).T.copy()
        marginal = open_scores.max(axis=0) - posterior.max(axis=0)
        return np.exp(posterior), scores[labels[known], known] @ weights[known] + marginal @ weights[unknown]

    start = memberships_under(labelled)[0]
    found = _fixed_point(lambda memberships: memberships_under(expected(memberships)), start, weights[unknown])
    return found and (expected(found[0]), found[1])


def _fixed_point(
    step: Callable[[Floats], tuple[Floats, float]], memberships: Floats, weights: Floats
) -> tuple[Floats, int] | None:
    """Iterate `step`, which also gives its argument's log-likelihood, with squared extrapolation (SQUAREM)."""
    steps, reach = 0, 1.0
    while steps < MAX_STEPS and np.isfinite(memberships).all():
        once, _ = step(memberships)
        change = once - memberships
        if np.abs(change).max() < TOLERANCE:
            return once, steps + 1
        twice, likelihood = step(once)
        steps += 2
        if steps < PLAIN_STEPS:
            memberships = twice
            continue
        bend = twice - once - change
        travel, turn = (np.square(part).sum(axis=0) @ weights for part in (change, bend))
        length = reach if travel >= reach**2 * turn else max(1, np.sqrt(travel / turn))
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
