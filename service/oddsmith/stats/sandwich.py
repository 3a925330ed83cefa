"""Covariances that do not take the rows for independent draws from the model: bread × meat × bread."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from oddsmith.stats.arrays import Flags, Floats, Indices, Integers
from oddsmith.stats.curvature import Covariance, Curvature
from oddsmith.stats.design import Block, Design, sum_by_code
from oddsmith.stats.folds import count_distinct
from oddsmith.stats.objective import Objective

SCORE_CELLS = 1_000_000
LARGEST_CLUSTER_SHARE = 0.4
"""Of the information on a coefficient. A level that two clusters have gives each about a half."""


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


def row_meat(objective: Objective, beta: Floats) -> Floats:
    """HC0: the sum of the squares of the rows' scores, where a weight counts rows."""
    design, equations = objective.design, objective.likelihood.equations
    first, second = np.triu_indices(equations)

    def visit(block: Block) -> list[Floats]:
        slopes = objective.slopes(block, beta)
        products = block.weigh(slopes[first] * slopes[second])
        grams = block.packed_grams(np.maximum(products, 0))
        return [grams - block.packed_grams(np.maximum(-products, 0)) if equations > 1 else grams]

    meat = np.empty((equations, design.width, equations, design.width))
    meat[first, :, second] = meat[second, :, first] = design.unpack(design.sweep(visit, len(first))[0])
    return meat.reshape(objective.size, -1)


def cluster_meat(objective: Objective, beta: Floats, clusters: Integers) -> Floats:
    """The same over the clusters' summed scores, times G/(G-1), as in R's `vcovCL` and `svyglm`."""

    def scores(part: Objective, block: Block) -> Floats:
        return (block.weigh(part.slopes(block, beta))[:, None] * block.matrix()).reshape(objective.size, -1)

    def gathered(rows: Indices) -> Floats:
        part = objective.take(rows)
        return scores(part, part.design.block(slice(0, len(rows))))

    def by_cluster(block: Block) -> list[Floats]:
        return sum_by_code([(clusters[block.rows], codes)], scores(objective, block).T)

    codes = int(clusters.max()) + 1
    parts: Iterable[Floats]
    if codes * objective.size <= SCORE_CELLS // 4:  # every cluster's score is held at once, so no row need be moved
        parts = [objective.design.sweep(by_cluster, objective.size // 4 + 1)[0].T]
    else:
        parts = _sums_by_cluster(gathered, objective.size, clusters)
    meat = np.zeros((objective.size, objective.size))
    for sums in parts:
        meat += sums @ sums.T
    count = count_distinct(clusters)
    return meat * count / (count - 1)


def rest_on_one_cluster(design: Design, combinations: Floats, clusters: Integers) -> Flags:
    """Whether one cluster holds much of the information on each row's combination of coefficients.

    That share is the cluster's partial leverage. The sandwich cannot see the variance of such a cluster.
    """
    directions = combinations @ Curvature(design.gram(), design.diagonal_span).inverse.matrix()
    directions /= np.sqrt(np.vecdot(directions, combinations))[:, None]

    def leverages(block: Block) -> Floats:
        return block.weigh(np.square(block.linear(directions)))

    # Each row's largest leverage gives a bound, which in most tables spares gathering the clusters.
    [largest] = design.by_row(lambda block: leverages(block).max(axis=0), 1, outputs=len(directions) // 4 + 1)
    found = np.zeros(len(directions), bool)
    rows = np.flatnonzero((np.bincount(clusters, largest) > LARGEST_CLUSTER_SHARE)[clusters])
    if not len(rows):
        return found

    def among_those(some: Indices) -> Floats:
        return leverages(design.take(rows[some]).block(slice(0, len(some))))

    for sums in _sums_by_cluster(among_those, len(directions), clusters[rows]):
        found |= (sums > LARGEST_CLUSTER_SHARE).any(axis=1)
    return found


def _sums_by_cluster(figures: Callable[[Indices], Floats], size: int, clusters: Integers) -> Iterator[Floats]:
    """`size` figures by clusters, a few clusters at a time, from the figures by rows."""
    # Rows are taken in the order of their clusters, so that only one cluster's sum is ever unfinished.
    order = np.argsort(clusters, kind="stable")
    begins = np.append(False, np.diff(clusters[order]) != 0)
    unfinished = np.zeros((size, 1))
    step = max(1, SCORE_CELLS // size)
    for start in range(0, len(order), step):
        edges = np.flatnonzero(np.append(True, begins[start : start + step]))
        sums = np.add.reduceat(np.hstack([unfinished, figures(order[start : start + step])]), edges, axis=1)
        yield sums[:, :-1]
        unfinished = sums[:, -1:]
    yield unfinished
