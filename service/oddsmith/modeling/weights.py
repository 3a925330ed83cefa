"""What a column of weights means: counts of cases, or how much each sampled case stands for."""

import numpy as np

from oddsmith.modeling.recipe import WeightKind
from oddsmith.stats.arrays import Floats


def guess_weight_kind(weights: Floats) -> WeightKind:
    return "frequency" if (weights == np.floor(weights)).all() else "sampling"
