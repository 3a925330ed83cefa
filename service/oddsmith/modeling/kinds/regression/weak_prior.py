"""The prior that holds what separation sends to infinity. It is the same however the columns are coded.

Each column is split into parts, none of them special: every level of a category, the reference included; both values
of a number that has only two; or else each term of a number, per standard deviation. An interaction's parts are the
products of its columns' parts. The parts have independent normal effects, scaled so that the difference between two
levels, like one standard deviation of a number, has the standard deviation `WEAK_PRIOR.sd`.
"""

from collections.abc import Iterator
from itertools import product
from math import prod, sqrt

import numpy as np
from scipy.sparse import coo_array, csc_array

from oddsmith.modeling.blueprint import Effect
from oddsmith.modeling.encodings import Encoding, NumberEncoding
from oddsmith.modeling.kinds.regression.penalties import NormalPrior
from oddsmith.modeling.terms import Terms
from oddsmith.stats.arrays import Flags
from oddsmith.stats.collinearity import varying_columns
from oddsmith.stats.curvature import Curvature
from oddsmith.tables.columns import Extent, Values

WEAK_PRIOR = NormalPrior()
LEVEL = sqrt(0.5)
"""A level's part, so that the difference between two has variance 1."""
CONSTANT = -1

Part = dict[int, float]
"""A function of one column: its coefficient on each of the column's own terms, by position, and on CONSTANT."""


def weak_prior(offered: Terms, kept: Flags, effects: list[Effect], values: list[Values]) -> csc_array:
    """The root of the covariance of these effects' prior, over the columns of the offered design that are `kept`."""
    blueprint = offered.blueprint
    columns = offered.term_columns
    scales = np.append(1, offered.scales)
    moments = list(zip(blueprint.means.tolist(), scales[columns].tolist(), strict=True))
    own_parts = [
        _parts(encoding, cells, moments[blueprint.effects[feature,]])
        for feature, (encoding, cells) in enumerate(zip(blueprint.encodings, values, strict=True))
    ]
    parts = [part for effect in effects for part in _products(offered, effect, own_parts)]
    rows = columns[[term for part in parts for term in part]]
    amounts = WEAK_PRIOR.sd * scales[rows] * [amount for part in parts for amount in part.values()]
    positions = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    root = coo_array((amounts, (rows, positions)), (offered.design.width, len(parts))).tocsc()
    root = _onto_kept_columns(root, offered, kept)
    root.eliminate_zeros()
    return root[:, np.diff(root.indptr) > 0]


def _parts(encoding: Encoding, cells: Values, moments: list[tuple[float, float]]) -> list[Part]:
    """`moments` has the mean and the standard deviation of each of a number's terms."""
    if not isinstance(encoding, NumberEncoding):
        reference = {CONSTANT: LEVEL} | dict.fromkeys(range(encoding.width), -LEVEL)
        return [reference, *({level: LEVEL} for level in range(encoding.width))]
    if encoding.plain and (ends := two_values(cells)):
        return _flag_parts(ends, moments[0][0], has_gaps=encoding.indicator)
    curves = [{at: 1 / sd, CONSTANT: -mean / sd} for at, (mean, sd) in enumerate(moments[: encoding.curves])]
    return curves + [{encoding.curves: 1.0}] * encoding.indicator


def two_values(cells: Values) -> Extent | None:
    """The low and the high value of a flag that is coded as numbers, or None for any other number."""
    if len({cell for cell in cells[:8].tolist() if cell == cell}) > 2:
        return None
    low = np.nanmin(cells)
    high = np.nanmax(cells)
    return (low, high) if low < high and not ((low < cells) & (cells < high)).any() else None


def _flag_parts(ends: Extent, mean: float, *, has_gaps: bool) -> list[Part]:
    """The parts that the flag would have as a category. A gap holds the mean, and has the term at position 1."""
    low, high = ends
    step = LEVEL / (high - low)
    is_high = {0: step, CONSTANT: -low * step}
    is_low = {0: -step, CONSTANT: high * step}
    if not has_gaps:
        return [is_low, is_high]
    return [is_low | {1: (mean - high) * step}, is_high | {1: (low - mean) * step}, {1: LEVEL}]


def _products(terms: Terms, effect: Effect, own_parts: list[list[Part]]) -> Iterator[dict[int, float]]:
    """Each of an effect's parts, as coefficients on the blueprint's terms. The flat intercept absorbs constants."""
    blueprint = terms.blueprint
    if len(effect) == 1:
        start = blueprint.effects[effect].start
        for part in own_parts[effect[0]]:
            yield {start + own: amount for own, amount in part.items() if own != CONSTANT}
        return

    by_features = {frozenset(each): each for each in blueprint.effects}

    def term(positions: dict[int, int]) -> int:
        inner = by_features[frozenset(positions)]
        shape = [blueprint.encodings[feature].curves for feature in inner]
        return blueprint.effects[inner].start + int(np.ravel_multi_index([positions[at] for at in inner], shape))

    def multiplied(feature: int, part: Part) -> list[tuple[int, float]]:
        """A number's indicator of gaps enters no interaction."""
        return [(own, amount) for own, amount in part.items() if own < blueprint.encodings[feature].curves]

    for parts in product(*(own_parts[feature] for feature in effect)):
        expanded = {}
        for factors in product(*map(multiplied, effect, parts)):
            positions = {feature: own for feature, (own, _) in zip(effect, factors, strict=True) if own != CONSTANT}
            if positions:
                expanded[term(positions)] = prod(amount for _, amount in factors)
        yield expanded


def _onto_kept_columns(root: csc_array, offered: Terms, kept: Flags) -> csc_array:
    """Which term is dropped as collinear depends on the reference levels, so its prior passes to those that stay."""
    if kept.all():
        return root
    design = offered.design
    collinear = np.flatnonzero(~kept & varying_columns(design) & (abs(root).sum(axis=1) > 0))
    if not len(collinear):
        return root[kept]
    gram = design.gram()[kept]
    regressions = Curvature(gram[:, kept]).solve(gram[:, collinear])
    regressions[np.abs(regressions) < 1e-9] = 0
    regressions[0] = 0
    return csc_array(root[kept] + csc_array(regressions) @ root[collinear])
