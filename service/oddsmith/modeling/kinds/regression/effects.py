"""Average marginal effects, with standard errors by the delta method."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from oddsmith.modeling.encodings import NumberEncoding
from oddsmith.modeling.kinds.regression.estimated import Estimated
from oddsmith.modeling.terms import Terms
from oddsmith.stats.arrays import Flags, Floats, Indices
from oddsmith.stats.likelihoods import Likelihood
from oddsmith.stats.threads import in_threads

BLOCK_CELLS = 400_000


class MarginalEffects(NamedTuple):
    names: list[str]
    behind: Flags
    """Names by the columns of the design: the terms through which each effect works."""
    effects: Floats
    """Classes by names, as are `errors`."""
    errors: Floats


def marginal_effects(estimated: Estimated, likelihood: Likelihood) -> MarginalEffects:
    """One for each number, and for each level but the reference.

    A number's effect is the mean derivative of the probability, over the rows that have the number. A level's is
    the mean change in probability from giving every row the reference to giving every row that level.
    """
    terms, columns = estimated.terms, estimated.examples.columns
    features = terms.present_features()
    named = [each for feature in features for each in _named_effects(terms, feature)]
    names = [name for name, _ in named]
    behind = np.array([columns for _, columns in named], bool)
    if not names:
        return MarginalEffects([], behind, np.zeros((0, 0)), np.zeros((0, 0)))

    size = max(64, BLOCK_CELLS // (terms.design.width + len(estimated.coefficients) ** 2))
    blocks = [slice(start, min(start + size, columns.rows)) for start in range(0, columns.rows, size)]

    def sums(block: slice) -> Floats:
        rows = _Block(estimated, likelihood, block)
        return np.stack([effect for feature in features for effect in rows.summed_effects(feature)], axis=1)

    summed = sum(in_threads(sums, blocks))
    assert isinstance(summed, np.ndarray)
    averages = summed[:, :, 1:] / summed[:, :, :1]
    effects, gradients = averages[:, :, 0], averages[:, :, 1:]
    if estimated.covariance is None:
        return MarginalEffects(names, behind, effects, np.full_like(effects, np.nan))
    sizes = np.abs(gradients).max(axis=2, keepdims=True)  # so that squares do not overflow in odd units
    errors = np.sqrt(estimated.covariance.of(gradients / sizes)) * sizes[:, :, 0]
    return MarginalEffects(names, behind, effects, errors)


def _named_effects(terms: Terms, feature: int) -> Iterator[tuple[str, Flags]]:
    blueprint, encoding = terms.blueprint, terms.blueprint.encodings[feature]
    joint = terms.columns_of(effect for effect in blueprint.interactions if feature in effect)
    positions = np.append(-1, terms.order - blueprint.effects[feature,].start)
    if isinstance(encoding, NumberEncoding):
        yield terms.features[feature].name, joint | ((positions >= 0) & (positions < encoding.curves))
        return
    for level, name in enumerate(encoding.names(terms.features[feature])):
        yield name, joint | (positions == level)


class _Change(NamedTuple):
    columns: Indices
    amounts: Floats
    """Those columns of the design by rows."""


class _Block:
    """Each effect is given as classes by (total weight, summed effect, then its gradient by the parameters)."""

    def __init__(self, estimated: Estimated, likelihood: Likelihood, block: slice) -> None:
        examples = estimated.examples
        self._terms, self._coefficients = estimated.terms, estimated.coefficients
        self._likelihood = likelihood
        self._rows = examples.columns.block(block.start, block.stop)
        self._design = self._terms.design.block(block)
        self._columns = self._terms.term_columns
        self._weights = self._design.weigh(np.ones(self._design.size))
        self._eta = self._design.linear(self._coefficients) + (0 if examples.offset is None else examples.offset[block])

    def summed_effects(self, feature: int) -> Iterator[Floats]:
        blueprint = self._terms.blueprint
        encoding, cells = blueprint.encodings[feature], blueprint.cells(feature, self._rows)
        if isinstance(encoding, NumberEncoding):
            yield self._derivative(feature, encoding, cells)
            return
        means = blueprint.means[blueprint.effects[feature,]]
        to_reference = self._change(feature, -encoding.terms(cells, means))
        at_reference = self._eta + self._direction(to_reference)
        reference = self._probability(at_reference, [to_reference])
        reference[:, 0] = 0
        for level in np.eye(encoding.width)[:, None]:
            to_level = self._change(feature, level)
            yield self._probability(at_reference + self._direction(to_level), [to_reference, to_level]) - reference

    def _derivative(self, feature: int, encoding: NumberEncoding, cells: Floats) -> Floats:
        slopes = np.pad(np.nan_to_num(encoding.curve_slopes(cells)), [(0, 0), (0, encoding.indicator)])
        change = self._change(feature, slopes)
        direction = self._direction(change)
        _, gain, bend = self._likelihood.response(self._eta, direction)
        return self._sums(self._weights * ~np.isnan(cells), (gain * direction).sum(axis=1), bend, gain, [change])

    def _probability(self, eta: Floats, changes: list[_Change]) -> Floats:
        probability, gain, _ = self._likelihood.response(eta, eta)
        return self._sums(self._weights, probability, gain, gain, changes)

    def _change(self, feature: int, own_change: Floats) -> _Change:
        """How the design changes with the feature's own terms. `own_change` may have one row for all."""
        blueprint, columns, amounts = self._terms.blueprint, [], []
        for effect, span in blueprint.effects.items():
            if feature in effect:
                products = blueprint.products(effect, self._rows, {feature: own_change}).T
                moved = products.any(axis=1) & (self._columns[span] > 0)
                columns.append(self._columns[span][moved])
                amounts.append(np.broadcast_to(products[moved], (len(columns[-1]), len(self._weights))))
        changed = np.concatenate(columns)
        return _Change(changed, np.concatenate(amounts) / self._terms.scales[changed - 1, None])

    def _direction(self, change: _Change) -> Floats:
        return self._coefficients[:, change.columns] @ change.amounts

    def _sums(
        self, weights: Floats, value: Floats, on_row: Floats, on_change: Floats, changes: list[_Change]
    ) -> Floats:
        """The gradient is `on_row` times each row of the design, plus `on_change` times its changes."""
        gradient = self._design.transposed((on_row * weights).reshape(-1, len(weights)))
        for columns, amounts in changes:
            gradient[:, columns] += (on_change * weights).reshape(-1, len(weights)) @ amounts.T
        return np.column_stack([np.full(len(value), weights.sum()), value @ weights, gradient.reshape(len(value), -1)])
