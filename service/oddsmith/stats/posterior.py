"""The logistic function averaged over a normal distribution, which is a Laplace posterior's prediction."""

import numpy as np
from scipy import special

from oddsmith.stats.arrays import Floats

# Both integrands are analytic in a wide strip, where the trapezoid rule is exact to rounding.
NORMAL_NODES = np.linspace(-9, 9, 37)
NORMAL_WEIGHTS = np.exp(-(NORMAL_NODES**2) / 2) / np.exp(-(NORMAL_NODES**2) / 2).sum()
LOGISTIC_NODES = np.linspace(-36, 60, 161)
LOGISTIC_LOG_WEIGHTS = special.log_softmax(special.log_expit(LOGISTIC_NODES) + special.log_expit(-LOGISTIC_NODES))


def averaged_log_probabilities(mean: Floats, deviation: Floats) -> Floats:
    """Rows by (log(1 - p), log p), where p = E σ(η) and η is normal."""
    low = -np.abs(mean)
    # E σ(m + sZ) = exp(m + s²/2) E σ(-m - s² + sZ) brings a far tail back to where the nodes are.
    variance = deviation * deviation
    far = low < -variance / 2
    center = np.where(far, -low - variance, low)
    log_average = np.empty(len(mean))
    narrow = deviation <= 1
    heights = special.expit(center[narrow, None] + deviation[narrow, None] * NORMAL_NODES)
    log_average[narrow] = np.log(np.vecdot(heights, NORMAL_WEIGHTS))
    if not narrow.all():
        log_heights = special.log_ndtr((center[~narrow, None] + LOGISTIC_NODES) / deviation[~narrow, None])
        log_average[~narrow] = np.logaddexp.reduce(log_heights + LOGISTIC_LOG_WEIGHTS, axis=1)
    rarer = np.minimum(log_average + np.where(far, low + variance / 2, 0), -np.log(2))
    pair = np.stack([rarer, np.log1p(-np.exp(rarer))], axis=1)
    return np.where(mean[:, None] > 0, pair, pair[:, ::-1])
