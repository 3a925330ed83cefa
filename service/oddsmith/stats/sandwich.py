"""Covariances that do not take the rows for independent draws from the model: bread × meat × bread."""

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from oddsmith.stats.arrays import Floats, Integers
from oddsmith.stats.curvature import Covariance
from oddsmith.stats.design import Block
from oddsmith.stats.objective import Objective

SCORE_CELLS = 4_000_000


def sandwich(bread: Covariance, meat: Floats) -> Covariance:
    """`bread` is the inverse of the information, and `meat` the covariance of the score."""
    scale = np.sqrt(np.where(meat.diagonal() > 0, meat.diagonal(), 1))
    lower, pivots, rank, _ = lapack.dpstrf(meat / scale / scale[:, None], lower=True)
    root = np.empty((len(meat), max(rank, 1)))
    root[pivots - 1] = np.tril(lower)[:, : root.shape[1]]
    return Covariance(np.zeros(len(meat)), bread.matrix() @ (scale[:, None] * root))


def sampling_meat(objective: Objective, beta: Floats) -> Floats:
    """Each row is one draw, whose score is multiplied by its weight; times n/(n-1), as in R's `svyglm`."""
    rows = objective.design.rows
    return row_meat(_with_squared_weights(objective), beta) * rows / (rows - 1)


def expected_sampling_meat(objective: Objective, beta: Floats) -> Floats:
    """What the model expects of `sampling_meat`. It does not vanish, as residuals do, where rows are separated."""
    return replace(_with_squared_weights(objective), penalty=None).at(beta, "expected").formed_hessian


def _with_squared_weights(objective: Objective) -> Objective:
    weights = objective.design.weights
    assert weights is not None
    return replace(objective, design=replace(objective.design, weights=weights * weights))


def _slopes(objective: Objective, block: Block, beta: Floats) -> Floats:
    return objective.likelihood.terms(objective.predictors(block, beta), objective.labels[block.rows], None).slope


def row_meat(objective: Objective, beta: Floats) -> Floats:
    """HC0: the sum of the squares of the rows' scores, where a weight counts rows."""
    design, equations = objective.design, objective.likelihood.equations
    first, second = np.triu_indices(equations)

    def visit(block: Block) -> list[Floats]:
        slopes = _slopes(objective, block, beta)
        products = block.weigh(slopes[first] * slopes[second])
        grams = block.packed_grams(np.maximum(products, 0))
        return [grams - block.packed_grams(np.maximum(-products, 0)) if equations > 1 else grams]

    meat = np.empty((equations, design.width, equations, design.width))
    meat[first, :, second] = meat[second, :, first] = design.unpack(design.sweep(visit, len(first))[0])
    return meat.reshape(objective.size, -1)


def cluster_meat(objective: Objective, beta: Floats, clusters: Integers) -> Floats:
    """The same over the clusters' summed scores, times G/(G-1), as in R's `vcovCL` and `svyglm`."""
    # Rows are taken in the order of their clusters, so that only one cluster's score is ever unfinished.
    order = np.argsort(clusters, kind="stable")
    meat, unfinished = np.zeros((objective.size, objective.size)), np.zeros(objective.size)
    begins = np.append(True, np.diff(clusters[order]) != 0)
    size = max(1, SCORE_CELLS // objective.size)
    for start in range(0, len(order), size):
        part = objective.take(order[start : start + size])
        block = part.design.block(slice(0, part.design.rows))
        scores = (block.weigh(_slopes(part, block, beta))[:, None] * block.matrix()).reshape(objective.size, -1)
        edges = np.flatnonzero(np.append(True, begins[start : start + size]))
        sums = np.add.reduceat(np.column_stack([unfinished, scores]), edges, axis=1)
        meat += sums[:, :-1] @ sums[:, :-1].T
        unfinished = sums[:, -1]
    count = int(begins.sum())
    return (meat + np.outer(unfinished, unfinished)) * count / (count - 1)
