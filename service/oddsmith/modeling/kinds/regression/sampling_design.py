"""What clusters and sampling weights do to a fit's errors and criteria, as in R's survey package."""

import numpy as np

from oddsmith.modeling.examples import Examples
from oddsmith.modeling.recipe import Criterion
from oddsmith.stats.arrays import Floats
from oddsmith.stats.folds import count_distinct
from oddsmith.stats.objective import Objective
from oddsmith.stats.sandwich import cluster_meat, row_meat, sampling_meat


def independent_units(examples: Examples) -> int | None:
    """The clusters, or else the sampled rows. None where each case is an independent draw from the model."""
    if examples.clusters is not None:
        return count_distinct(examples.clusters)
    return len(examples.labels) if examples.weight_kind == "sampling" else None


def score_covariance(examples: Examples, objective: Objective, beta: Floats) -> Floats:
    if examples.clusters is not None:
        return cluster_meat(objective, beta, examples.clusters)
    if examples.weight_kind == "sampling":
        return sampling_meat(objective, beta)
    return row_meat(objective, beta)


def effective_parameters(examples: Examples, objective: Objective, beta: Floats) -> float:
    """The trace of the inverse information times the score's covariance. A parameter that runs away counts as 1."""
    pinned = 0 if objective.penalty is None else np.count_nonzero(objective.penalty.ridge)
    bread = objective.information(beta).inverse.matrix()
    return float(np.vdot(bread, score_covariance(examples, objective, beta))) + pinned


def criterion_costs(examples: Examples) -> dict[Criterion, float]:
    """What each criterion adds to twice the loss for every parameter."""
    cases = independent_units(examples) or examples.class_weights.sum()
    return {"aic": 2, "kic": 3, "bic": float(np.log(cases))}
