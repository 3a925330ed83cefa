"""Choosing a penalty's strength by cross-validation."""

import numpy as np

from oddsmith.errors import InvalidInput, Place
from oddsmith.modeling.examples import Examples
from oddsmith.modeling.results import Tuning
from oddsmith.stats.objective import Objective
from oddsmith.stats.path import cross_validated_path, weight_unit


def tune(objective: Objective, examples: Examples, folds: int, seed: int) -> Tuning:
    """The best multiple of the objective's penalty. Its rows are those of the examples."""
    if examples.class_weights.min() < 2 * weight_unit(objective):
        rarest = examples.classes[examples.class_weights.argmin()]
        detail = f"The class '{rarest}' has one row, so a strength cannot be cross-validated. Give a number."
        raise InvalidInput("class_too_small", detail, [Place(pointer="/estimator/penalty/strength")])
    strengths, losses = cross_validated_path(objective, folds, seed)
    return Tuning(folds=folds, strengths=strengths, log_loss=losses, strength=strengths[int(np.argmin(losses))])
