"""What one fit knows of a column, which depends on its rows: the levels, the gaps and the span of dates."""

from collections.abc import Sequence

import numpy as np

from oddsmith.schemas import Label, label_text
from oddsmith.tables.columns import MISSING, POOLED, UNSEEN, Codes, Columns, Feature, Values


def settle_levels(columns: Columns, weights: Values | None, min_count: float) -> Columns:
    """Keep the levels that these rows have, pool those rarer than `min_count`, and measure the other columns anew."""
    settled = [
        _settle_category(feature, values, weights, min_count)
        if feature.type == "category"
        else _settle_measure(feature, values)
        for feature, values in zip(columns.features, columns.values, strict=True)
    ]
    return Columns([feature for feature, _ in settled], [values for _, values in settled], columns.rows)


def _settle_measure(feature: Feature, values: Values) -> tuple[Feature, Values]:
    missing = int(np.count_nonzero(np.isnan(values))) if feature.missing else 0
    if feature.type == "date" and missing < len(values):
        feature = feature.model_copy(update={"span": (float(np.nanmin(values)), float(np.nanmax(values)))})
    return feature if missing == feature.missing else feature.model_copy(update={"missing": missing}), values


def _settle_category(feature: Feature, codes: Codes, weights: Values | None, min_count: float) -> tuple[Feature, Codes]:
    counts = np.bincount(codes - UNSEEN, weights, len(feature.levels) - UNSEEN)[-UNSEEN:]
    missing = int(np.count_nonzero(codes == MISSING)) if feature.missing else 0
    common = (counts > 0) & (counts >= min_count)
    if common.all():
        return feature if missing == feature.missing else feature.model_copy(update={"missing": missing}), codes
    levels = [feature.levels[code] for code in np.flatnonzero(common)]
    pooled = [feature.levels[code] for code in np.flatnonzero((counts > 0) & ~common)]
    if pooled:
        # A real level of that name joins the pool, since two levels cannot share a name.
        pooled += [level for level in levels if level == POOLED]
        levels = [*(level for level in levels if level != POOLED), POOLED]
    settled = feature.model_copy(update={"levels": levels, "pooled": pooled, "missing": missing})
    return settled, _translate(codes, feature, settled)


def recode(columns: Columns, features: list[Feature]) -> Columns:
    """A whole table's columns as a fit on some of its rows reads them."""
    whole = {feature.name: (feature, values) for feature, values in zip(columns.features, columns.values, strict=True)}
    recoded = []
    for feature in features:
        source, values = whole[feature.name]
        same = source.levels == feature.levels
        recoded.append(values if same else _translate(values, source, feature))
    return Columns(features, recoded, columns.rows)


def level_codes(feature: Feature) -> tuple[list[Label], list[int]]:
    """Every label that a category knows, pooled ones too, and the code of each."""
    pool = len(feature.levels) - 1
    own = feature.levels[:pool] if feature.pooled else feature.levels
    return [*own, *feature.pooled], [*range(len(own)), *[pool] * len(feature.pooled)]


def reordered(codes: Values, source: Sequence[Label], target: Sequence[Label]) -> Values:
    """Codes among some labels, as codes among the same labels in another order."""
    if source == target:
        return codes
    return _by_text(codes, source, target, range(len(target))).astype(codes.dtype, copy=False)


def _translate(codes: Codes, source: Feature, target: Feature) -> Codes:
    return _by_text(codes, source.levels, *level_codes(target))


def _by_text(codes: Values, source: Sequence[Label], labels: Sequence[Label], known: Sequence[int]) -> Codes:
    by_text = dict(zip(map(label_text, labels), known, strict=True))
    lookup = [by_text.get(label_text(level), UNSEEN) for level in source]
    return np.array([*lookup, UNSEEN, MISSING], np.int32).take(codes)
