"""From an estimate in the design's coordinates to stored parameters in the user's units."""

from typing import NamedTuple

import numpy as np

from oddsmith.modeling.kinds.regression.estimation import Estimated
from oddsmith.modeling.kinds.regression.scorers import Uncertainty
from oddsmith.modeling.linear import LinearScore
from oddsmith.stats.arrays import Floats
from oddsmith.tables.columns import Feature


class Frozen(NamedTuple):
    features: list[Feature]
    score: LinearScore
    uncertainty: Uncertainty | None


def freeze(estimated: Estimated) -> Frozen:
    """A column none of whose terms was estimated is no input of the model."""
    terms, coefficients, covariance = estimated.terms, estimated.coefficients, estimated.covariance
    used = np.zeros(len(terms.blueprint.means), bool)
    used[terms.order] = True
    blueprint, features, kept = terms.blueprint.narrowed(used)
    slots = np.append(0, 1 + np.searchsorted(kept, terms.order))

    def in_user_units(values: Floats) -> Floats:
        """Equations by the intercept and the blueprint's terms by anything, with 0 for a term not estimated."""
        values = values.reshape(len(coefficients), len(slots), -1)
        placed = np.zeros((len(coefficients), 1 + len(kept), values.shape[2]))
        placed[:, slots] = values / np.append(1, terms.scales)[:, None]
        return placed

    examples, means = estimated.examples, terms.design.means
    offset_mean = None if examples.offset is None else float(np.average(examples.offset, weights=examples.weights))
    score = LinearScore(
        blueprint=blueprint,
        intercepts=coefficients @ means + (offset_mean or 0),
        slopes=in_user_units(coefficients)[:, 1:, 0],
        offset_mean=offset_mean,
    )
    uncertainty = covariance and Uncertainty(
        shift=in_user_units(np.tile(means, len(coefficients)))[0, 1:, 0],
        deviations=in_user_units(np.sqrt(covariance.diagonal)).ravel(),
        subtracted=covariance.subtracted,
        root=in_user_units(covariance.root).reshape(-1, covariance.root.shape[1]),
    )
    return Frozen([terms.features[at] for at in features], score, uncertainty)
