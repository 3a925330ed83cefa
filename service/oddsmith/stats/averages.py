"""Weighted means and their standard errors, over the values that are not NaN."""

from math import nan

import numpy as np

from oddsmith.stats.arrays import Flags, Floats, Integers


def dot(left: Floats, right: Floats | Flags) -> float:
    """Without BLAS, whose threads wait for one another far longer than this takes when the machine is busy."""
    return float(np.einsum("i,i", left, right))


def sums_by(codes: Integers, weights: Floats | None, length: int = 0) -> Floats:
    """The weight of each code's rows."""
    return np.bincount(codes, weights, length).astype(np.float64, copy=False)


def average(values: Floats, weights: Floats | None = None) -> float:
    """NaN where no value with any weight is left."""
    with np.errstate(over="ignore", invalid="ignore"):
        total = float(values.sum() if weights is None else dot(weights, values))
    if total != total and (gaps := np.isnan(values)).any():
        return average(values[~gaps], None if weights is None else weights[~gaps])
    count = len(values) if weights is None else float(weights.sum())
    return total / count if count else nan


def variance_of_mean(values: Floats, weights: Floats | None = None, *, frequencies: bool = False) -> float:
    """Each value is one observation, or as many as its weight where the weights are `frequencies`."""
    known = ~np.isnan(values)
    count = float(weights[known].sum() if frequencies and weights is not None else known.sum())
    if count <= 1 or np.isinf(values).any():
        return nan
    with np.errstate(over="ignore"):
        return average((values - average(values, weights)) ** 2, weights) / (count - 1)


def linearized_variance(values: Floats, weights: Floats, cases: Floats) -> float:
    """Of a weighted mean, as a survey's. Each value is so many independent `cases`, which share its weight."""
    known = ~np.isnan(values)
    count = float(cases[known].sum())
    if count <= 1 or np.isinf(values).any():
        return nan
    with np.errstate(over="ignore"):
        influences = (values[known] - average(values, weights)) * (weights[known] / weights[known].sum())
        return dot(influences, influences / cases[known]) * count / (count - 1)
