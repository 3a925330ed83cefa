"""From an estimate in the design's coordinates to stored parameters in the user's units."""

import numpy as np

from oddsmith.modeling.kinds.regression.estimated import Estimated
from oddsmith.modeling.kinds.regression.scorers import Uncertainty
from oddsmith.modeling.linear import LinearScore
from oddsmith.stats.arrays import Floats


class Frozen:
    """A column none of whose terms was estimated is no input of the model."""

    def __init__(self, estimated: Estimated) -> None:
        self._estimated = estimated
        terms = estimated.terms
        self._blueprint, features, kept = terms.narrowed_blueprint()
        self._slots = np.append(0, 1 + np.searchsorted(kept, terms.order))
        self.features = [terms.features[at] for at in features]
        self.score = self._score()

    def uncertainty(self) -> Uncertainty | None:
        covariance = self._estimated.covariance
        if covariance is None:
            return None
        shared = None if covariance.shared is None else self._in_user_units(np.sqrt(covariance.shared)).ravel()
        return Uncertainty(
            shift=self._in_user_units(self._estimated.terms.design.means)[0, 1:, 0],
            deviations=self._in_user_units(np.sqrt(covariance.diagonal)).ravel(),
            subtracted=covariance.subtracted,
            root=self._in_user_units(covariance.root).reshape(-1, covariance.root.shape[1]),
            shared=shared,
        )

    def _score(self) -> LinearScore:
        examples, coefficients = self._estimated.examples, self._estimated.coefficients
        offset_mean = None if examples.offset is None else float(np.average(examples.offset, weights=examples.weights))
        return LinearScore(
            blueprint=self._blueprint,
            intercepts=coefficients @ self._estimated.terms.design.means + (offset_mean or 0),
            slopes=self._in_user_units(coefficients.ravel())[:, 1:, 0],
            offset_mean=offset_mean,
        )

    def _in_user_units(self, values: Floats) -> Floats:
        """Equations by the intercept and the blueprint's terms by anything, with 0 for a term not estimated."""
        values = values.reshape(len(values) // len(self._slots), len(self._slots), -1)
        placed = np.zeros((len(values), 1 + len(self._blueprint.means), values.shape[2]))
        placed[:, self._slots] = values / np.append(1, self._estimated.terms.scales)[:, None]
        return placed
