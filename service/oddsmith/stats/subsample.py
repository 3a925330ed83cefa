"""A few rows that stand for a large table, whatever its order and however rare a class or a level is."""

import numpy as np

from oddsmith.stats.arrays import Floats, Indices, Integers
from oddsmith.stats.design import Design

MIN_CELLS = 1_500_000
ROWS_PER_COLUMN = 600
MIN_ROWS_PER_COLUMN = 25
ROWS_PER_LEVEL = 50


def subsample(design: Design, labels: Integers, shares: Floats) -> tuple[Indices, Floats] | None:
    """Rows, and the weights that scale them up to the whole; None where the whole is about as quick to fit."""
    dense = 1 + len(design.dense)
    wanted = min(max(ROWS_PER_COLUMN * dense, 16_000), design.rows // 6)
    if design.rows * (dense + 10) < MIN_CELLS or wanted < MIN_ROWS_PER_COLUMN * dense:
        return None

    # Each class gets an equal part of the sample, and heavy rows come in more often.
    weights = design.weights
    by_class = wanted / len(shares) / shares / design.total_weight
    rates = by_class.astype(np.float32)[labels] if weights is None else by_class[labels] * weights
    for codes, width in design.categories:
        np.maximum(rates, (ROWS_PER_LEVEL / np.maximum(np.bincount(codes, minlength=width + 1), 1))[codes], out=rates)
    rows = np.flatnonzero(np.random.default_rng(0).random(design.rows, np.float32) < rates)
    if len(rows) > design.rows // 3:
        return None
    scaled = (1 if weights is None else weights[rows]) / np.minimum(rates[rows], 1, dtype=np.float64)
    # Matching each level's total removes most of the error in a Hessian of many levels.
    for category, span in zip(design.categories, design.spans, strict=True):
        totals, codes = np.append(1 - design.means[span].sum(), design.means[span]), category.codes[rows]
        scaled *= np.maximum(totals[codes], 1e-12) * design.total_weight / np.bincount(codes, scaled)[codes]
    return rows, scaled
