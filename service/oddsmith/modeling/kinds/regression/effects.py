"""Average marginal effects, with standard errors by the delta method."""

from collections.abc import Iterator

import numpy as np

from oddsmith.modeling.encodings import NumberEncoding
from oddsmith.modeling.kinds.regression.estimation import Estimated
from oddsmith.stats.arrays import Flags, Floats
from oddsmith.stats.threads import in_threads
from oddsmith.tables.columns import MISSING

BLOCK_CELLS = 400_000


def marginal_effects(estimated: Estimated) -> tuple[list[str], Floats, Floats]:
    """Names, then effects and standard errors as classes by names.

    A number's effect is the mean derivative of the probability, over the rows that have the number. A level's is
    the mean change in probability from giving every row the reference to giving every row that level.
    """
    terms, columns = estimated.terms, estimated.examples.columns
    features = sorted({feature for effect in terms.present_effects() for feature in effect})
    names = []
    for feature in features:
        encoding = terms.blueprint.encodings[feature]
        names += (
            encoding.names(terms.features[feature]) if encoding.type == "category" else [terms.features[feature].name]
        )
    if not names:
        return [], np.zeros((len(estimated.coefficients) + (len(estimated.coefficients) > 1), 0)), np.zeros(0)

    size = max(64, BLOCK_CELLS // (terms.design.width + len(estimated.coefficients) ** 2))
    blocks = [slice(start, min(start + size, columns.rows)) for start in range(0, columns.rows, size)]

    def sums(block: slice) -> Floats:
        rows = _Block(estimated, block)
        return np.stack([effect for feature in features for effect in rows.summed_effects(feature)], axis=1)

    summed = sum(in_threads(sums, blocks))
    assert isinstance(summed, np.ndarray)
    averages = summed[:, :, 1:] / summed[:, :, :1]
    effects, gradients = averages[:, :, 0], averages[:, :, 1:]
    if estimated.covariance is None:
        return names, effects, np.full_like(effects, np.nan)
    sizes = np.abs(gradients).max(axis=2, keepdims=True)  # so that squares do not overflow in odd units
    return names, effects, np.sqrt(estimated.covariance.of(gradients / sizes)) * sizes[:, :, 0]


class _Block:
    """Each effect is given as classes by (total weight, summed effect, then its gradient by the parameters)."""

    def __init__(self, estimated: Estimated, block: slice) -> None:
        examples = estimated.examples
        self._terms, self._coefficients = estimated.terms, estimated.coefficients
        self._likelihood = estimated.objective.likelihood
        self._rows = examples.columns.block(block.start, block.stop)
        self._design = self._terms.design.block(block)
        self._weights = self._design.weigh(np.ones(self._design.size))
        self._eta = self._design.linear(self._coefficients) + (0 if examples.offset is None else examples.offset[block])

    def summed_effects(self, feature: int) -> Iterator[Floats]:
        blueprint = self._terms.blueprint
        encoding, cells = blueprint.encodings[feature], blueprint.cells(feature, self._rows)
        if isinstance(encoding, NumberEncoding):
            yield self._derivative(feature, encoding, cells)
            return
        levels = [code for code in range(encoding.levels) if code != encoding.reference]
        reference = self._probability_at(feature, encoding.reference)
        for code in levels + [MISSING] * encoding.indicator:
            change = self._probability_at(feature, code) - reference
            change[:, 0] = reference[:, 0]
            yield change

    def _derivative(self, feature: int, encoding: NumberEncoding, cells: Floats) -> Floats:
        seen = ~np.isnan(cells)
        slopes = np.pad(np.nan_to_num(encoding.curve_slopes(cells)), [(0, 0), (0, encoding.indicator)])
        columns, change = self._change(feature, slopes)
        direction = self._coefficients[:, columns] @ change
        _, gain, bend = self._likelihood.response(self._eta, direction)
        return self._sums(self._weights * seen, (gain * direction).sum(axis=1), bend, gain, columns, change)

    def _probability_at(self, feature: int, code: int) -> Floats:
        blueprint = self._terms.blueprint
        encoding, means = blueprint.encodings[feature], blueprint.means[blueprint.effects[feature,]]
        now = encoding.terms(blueprint.cells(feature, self._rows), means)
        columns, change = self._change(feature, encoding.terms(np.array([code]), means) - now)
        eta = self._eta + self._coefficients[:, columns] @ change
        probability, gain, _ = self._likelihood.response(eta, eta)
        return self._sums(self._weights, probability, gain, gain, columns, change)

    def _change(self, feature: int, own_change: Floats) -> tuple[Flags, Floats]:
        """The columns of the design that hold the feature, and how they change with its own terms."""
        terms, blueprint = self._terms, self._terms.blueprint
        effects = [effect for effect in blueprint.effects if feature in effect]
        changes = np.hstack([blueprint.products(effect, self._rows, {feature: own_change}) for effect in effects])
        held = np.concatenate([np.r_[blueprint.effects[effect]] for effect in effects])
        columns = terms.columns_of(effects)
        changes = changes[:, np.searchsorted(held, terms.order[columns[1:]])]
        return columns, (changes / terms.scales[columns[1:]]).T

    def _sums(
        self, weights: Floats, value: Floats, on_row: Floats, on_change: Floats, columns: Flags, change: Floats
    ) -> Floats:
        """The gradient is `on_row` times each row of the design, plus `on_change` times its change."""
        gradient = self._design.transposed((on_row * weights).reshape(-1, len(weights)))
        gradient[:, columns] += (on_change * weights).reshape(-1, len(weights)) @ change.T
        return np.column_stack([np.full(len(value), weights.sum()), value @ weights, gradient.reshape(len(value), -1)])
