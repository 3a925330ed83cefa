"""From an estimate in the design's coordinates to stored parameters in the user's units."""

from typing import NamedTuple

import numpy as np

from oddsmith.modeling.blueprint import Terms
from oddsmith.modeling.kinds.regression.estimation import Estimated
from oddsmith.modeling.kinds.regression.scorers import Uncertainty
from oddsmith.modeling.linear import LinearScore
from oddsmith.stats.arrays import Floats
from oddsmith.stats.collinearity import varying_columns
from oddsmith.tables.columns import Dropped, Feature

REASONS = {
    "constant": "It has one value in the rows that were used.",
    "collinear": "The terms before it determine it.",
    "not_selected": "The selection left it out.",
}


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


def dropped_terms(offered: Terms, selected: Terms, estimated: Terms) -> list[Dropped]:
    """Each effect that went whole, by its own name, and each single term that went."""
    if len(estimated.order) == len(offered.order):
        return []
    reasons = np.full(len(offered.order), "not_selected", object)
    reasons[selected.order] = np.where(varying_columns(selected.design)[1:], "collinear", "constant")
    reasons[estimated.order] = None
    names, dropped = offered.blueprint.names(offered.features), []
    for effect, span in offered.blueprint.effects.items():
        gone = [(name, reason) for name, reason in zip(names[span], reasons[span], strict=True) if reason]
        if gone and len(gone) == len(names[span]):
            gone = [(offered.name(effect), gone[0][1])]
        dropped += [Dropped(name=name, reason=reason, detail=REASONS[reason]) for name, reason in gone]
    return dropped
