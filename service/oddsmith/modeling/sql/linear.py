"""A linear score in SQL: each feature's curves, then each effect's share of each equation."""

from collections.abc import Iterator

import numpy as np

from oddsmith.modeling.blueprint import Blueprint, Effect
from oddsmith.modeling.encodings import NumberEncoding
from oddsmith.modeling.linear import LinearScore
from oddsmith.modeling.sql.cells import cell_name
from oddsmith.modeling.sql.dialects import Dialect
from oddsmith.modeling.sql.syntax import LINE, Steps, case, number, total
from oddsmith.stats.arrays import Floats
from oddsmith.tables import MISSING


def linear_scores(score: LinearScore, cells: Steps, dialect: Dialect) -> tuple[Steps, list[str]]:
    """The steps that name the transformed numbers, and an expression over them for each equation."""
    blueprint, transformed = score.blueprint, {}
    for feature, encoding in enumerate(blueprint.encodings):
        if encoding.type == "number" and not encoding.plain:
            for curve, value in enumerate(_transform(encoding, cell_name(feature), dialect)):
                transformed[_curve_name(feature, curve)] = case([(f"{cell_name(feature)} IS NOT NULL", value)])
    offset = []
    if score.offset_mean is not None:
        offset.append(f"coalesce({cell_name(len(blueprint.encodings))} - {number(score.offset_mean)}, 0.0)")
    equations = [
        total([*_addends(blueprint, intercept, slopes), *offset], LINE)
        for intercept, slopes in zip(score.intercepts, score.slopes, strict=True)
    ]
    return cells.then(transformed, keep=True) if transformed else cells, equations


def _curve_name(feature: int, curve: int) -> str:
    return f"{cell_name(feature)}_{curve}"


def _transform(encoding: NumberEncoding, cell: str, dialect: Dialect) -> list[str]:
    if not encoding.knots:
        return [f"ln({cell})"]
    spline = encoding.spline

    def on_piece(piece: int, term: int) -> str:
        start, stop = spline.knots[piece : piece + 2]
        left, right = (f"(({cell} - {number(a)}) / {number(b - a)})" for a, b in ((stop, start), (start, stop)))
        near_left, near_right = (dialect.least(dialect.greatest(weight, "0.0"), "1.0") for weight in (left, right))
        heights, left_bend, right_bend = spline.heights[piece:, term], spline.left_bends, spline.right_bends
        at_left = f"{number(heights[0])} - {near_right} * (1 + {near_left}) * {number(left_bend[piece, term])}"
        at_right = f"{number(heights[1])} - {near_left} * (1 + {near_right}) * {number(right_bend[piece, term])}"
        return f"{left} * ({at_left}) + {right} * ({at_right})"

    reaches = [*(f"{cell} <= {number(knot)}" for knot in spline.knots[1:-1]), f"{cell} IS NOT NULL"]
    return [
        case([(reach, on_piece(piece, term)) for piece, reach in enumerate(reaches)]) for term in range(encoding.curves)
    ]


def _curves(blueprint: Blueprint, feature: int, encoding: NumberEncoding) -> list[str]:
    """With the training mean for a missing cell."""
    names = [cell_name(feature)] if encoding.plain else [_curve_name(feature, at) for at in range(encoding.curves)]
    means = blueprint.means[blueprint.effects[feature,]]
    return [f"coalesce({name}, {number(mean)})" for name, mean in zip(names, means, strict=False)]


def _addends(blueprint: Blueprint, intercept: float, all_slopes: Floats) -> Iterator[str]:
    """A number is centred before it is multiplied, to keep its digits. Other terms' means join the intercept."""
    for effect, span in blueprint.effects.items():
        slopes, means, encoding = all_slopes[span], blueprint.means[span], blueprint.encodings[effect[0]]
        if not slopes.any():
            continue
        if len(effect) > 1 or encoding.type == "category":
            intercept -= float(slopes @ means)
            yield _product(blueprint, effect, slopes.reshape([blueprint.encodings[at].curves for at in effect]))
            continue
        terms = _curves(blueprint, effect[0], encoding)
        if encoding.indicator:
            terms.append(case([(f"{cell_name(effect[0])} IS NULL", "1.0")], "0.0"))
        for slope, term, mean in zip(slopes, terms, means, strict=True):
            yield f"{number(slope)} * ({term} - {number(mean)})"
    yield number(intercept)


def _product(blueprint: Blueprint, features: Effect, slopes: Floats) -> str:
    """The sum of the slopes, which have an axis for each feature, times the products of those features' terms."""
    if not features or not slopes.any():
        return number(slopes.sum())
    feature, rest = features[0], features[1:]
    encoding = blueprint.encodings[feature]
    if encoding.type == "number":
        curves = zip(_curves(blueprint, feature, encoding), slopes, strict=True)
        return total(f"{curve} * {_product(blueprint, rest, part)}" for curve, part in curves)
    by_slot = [np.zeros_like(slopes[0]), *slopes]
    codes = range(MISSING if encoding.indicator else 0, encoding.levels)
    branches = ((code, _product(blueprint, rest, by_slot[encoding.slots[code]])) for code in codes)
    average = np.tensordot(blueprint.means[blueprint.effects[feature,]], slopes, 1)
    return case(branches, _product(blueprint, rest, average), cell_name(feature))
