"""Newton's step under a lasso penalty, by an active set, so that its zeros are exact."""

import numpy as np

from oddsmith.stats.arrays import Floats
from oddsmith.stats.curvature import Curvature

PROXIMITY = 1e-8
"""A pull towards the current point. It moves no optimum, and keeps collinear columns solvable."""


def lasso_step(hessian: Floats, gradient: Floats, beta: Floats, lasso: Floats) -> Floats:
    """The step d that minimises gradient·d + ½ d'Hd + Σ lasso·|beta + d|."""
    free, pull = lasso == 0, PROXIMITY * hessian.diagonal()
    current, signs = beta.copy(), np.sign(beta)
    settled = False
    for _ in range(20 * len(beta) + 20):
        step = current - beta
        slope = gradient + hessian @ step + pull * step
        if settled:
            entering = (signs == 0) & ~free & (np.abs(slope) > lasso * (1 + 1e-12))
            if not entering.any():
                break
            signs[entering] = -np.sign(slope[entering])

        active = np.flatnonzero(free | (signs != 0))
        block = hessian[active][:, active]
        np.fill_diagonal(block, block.diagonal() + pull[active])
        move = np.zeros(len(beta))
        move[active] = -Curvature(block).solve((slope + lasso * signs)[active])

        # Go as far as every sign holds, and let go of the coefficients that reach zero there.
        crossing = np.flatnonzero(~free & ((current + move) * signs < 0))
        reach = -current[crossing] / move[crossing]
        length = reach.min(initial=1.0)
        current += length * move
        leaving = crossing[reach <= length]
        current[leaving] = signs[leaving] = 0
        settled = not len(crossing)
    return current - beta
