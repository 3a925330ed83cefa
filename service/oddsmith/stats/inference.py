"""Robust covariances, joint tests and variance inflation."""

import numpy as np
from scipy import special

from oddsmith.stats.arrays import Flags, Floats, Integers
from oddsmith.stats.curvature import Covariance, Curvature
from oddsmith.stats.design import Block, Design
from oddsmith.stats.objective import Objective

SCORE_CELLS = 4_000_000


def chi_square_tail(statistic: float, degrees: int) -> float:
    return float(special.chdtrc(degrees, max(statistic, 0.0)))


def sandwich(objective: Objective, beta: Floats, bread: Covariance, clusters: Integers | None) -> Covariance:
    """HC0; or, with clusters, the same over their summed scores, times G/(G-1) as in R's `vcovCL`."""
    meat = _row_meat(objective, beta) if clusters is None else _cluster_meat(objective, beta, clusters)
    scale = np.sqrt(np.where(meat.diagonal() > 0, meat.diagonal(), 1))
    values, vectors = np.linalg.eigh(meat / scale / scale[:, None])
    return Covariance(np.zeros(objective.size), bread.matrix() @ (scale[:, None] * vectors * np.sqrt(values.clip(0))))


def _slopes(objective: Objective, block: Block, beta: Floats) -> Floats:
    return objective.likelihood.terms(objective.predictors(block, beta), objective.labels[block.rows], None).slope


def _row_meat(objective: Objective, beta: Floats) -> Floats:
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


def _cluster_meat(objective: Objective, beta: Floats, clusters: Integers) -> Floats:
    """Rows are taken in the order of their clusters, so that only one cluster's score is ever unfinished."""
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


def wald_statistic(beta: Floats, covariance: Covariance, tested: Flags) -> float | None:
    """None where the tested parameters' covariance is singular, as it is with too few clusters."""
    block = Curvature(Covariance(covariance.diagonal[tested], covariance.root[tested]).matrix())
    return float(beta[tested] @ block.solve(beta[tested])) if block.independence() > 1e-13 else None


def variance_inflation(design: Design, groups: list[Flags]) -> list[float | None]:
    """For each group of columns, Fox and Monette's generalised factor, which for one column is 1/(1-R²)."""
    gram = design.gram()
    whole = Curvature(gram, design.diagonal_span)
    if whole.independence() < 1e-13:
        return [None] * len(groups)
    inverse, factors = whole.inverse, []
    for group in groups:
        centered = gram[np.ix_(group, group)] - np.outer(gram[0, group], gram[0, group]) / gram[0, 0]
        spread = Covariance(inverse.diagonal[group], inverse.root[group]).matrix()
        factors.append(float(np.exp(np.linalg.slogdet(centered)[1] + np.linalg.slogdet(spread)[1])))
    return list(factors)
