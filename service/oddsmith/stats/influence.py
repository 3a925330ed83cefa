"""How far leaving out one row would move the coefficients, by one Newton step from the whole fit."""

import numpy as np

from oddsmith.stats.arrays import Floats, Indices
from oddsmith.stats.curvature import Covariance
from oddsmith.stats.design import Block
from oddsmith.stats.objective import Objective

LEAST_SUSPECTS = 50
SUSPECT_PRODUCTS = 300_000
"""So many rows times parameters squared are examined exactly."""


def suspect_rows(objective: Objective, beta: Floats, covariance: Covariance, shares: Floats | None) -> Indices:
    """All rows of a small table. Of a large one, those that would be most influential if no terms were correlated.

    `shares` is the weight that leaves with each row, where that is not 1.
    """
    design = objective.design
    count = max(LEAST_SUSPECTS, SUSPECT_PRODUCTS // objective.size**2)
    if design.rows <= count:
        return np.arange(design.rows)
    variances = covariance.variances().reshape(-1, design.width)
    pulls = np.empty(design.rows)

    def fill(block: Block) -> tuple[()]:
        slopes = objective.likelihood.terms(objective.predictors(block, beta), objective.labels[block.rows], None).slope
        pulls[block.rows] = np.einsum("ij,ij,ij->j", slopes, slopes, block.squares(variances))
        return ()

    design.sweep(fill, len(variances))
    if shares is not None:
        pulls *= shares * shares
    return np.sort(np.argpartition(pulls, -count)[-count:])


def moves_without(objective: Objective, beta: Floats, covariance: Covariance, shares: Floats) -> Floats:
    """Parameters by rows, for an objective of a few rows: ΣX'(I - WXΣX')⁻¹g.

    Σ is the inverse of the whole table's information, and a row has the design X, gradient g and information W.
    """
    likelihood, width = objective.likelihood, objective.design.width
    block = objective.design.block(slice(0, objective.design.rows))
    eta = objective.predictors(block, beta)
    _, slopes, curvature = likelihood.terms(eta, objective.labels, "expected")
    assert curvature is not None
    matrix = block.matrix().T
    roots = covariance.root.reshape(likelihood.equations, width, -1)
    diagonals = covariance.diagonal.reshape(likelihood.equations, width)
    spread = matrix @ roots  # equations by rows by the root's columns

    if likelihood.equations == 1:
        variances = np.vecdot(spread[0], spread[0]) + (matrix * matrix) @ diagonals[0]
        amounts = slopes * shares / (1 - shares * curvature * variances)
    else:
        # A softmax's information is the derivative of its probabilities, and its covariance has no diagonal part.
        information = likelihood.response(eta, eta)[1][1:].transpose(2, 0, 1) * shares[:, None, None]
        leverages = information @ (spread.transpose(1, 0, 2) @ spread.transpose(1, 2, 0))
        remainders = np.eye(likelihood.equations) * (1 + 1e-12) - leverages
        amounts = np.linalg.solve(remainders, (slopes * shares).T[:, :, None])[:, :, 0].T
    moves = covariance.root @ (amounts[:, :, None] * spread).sum(axis=0).T
    return moves + (diagonals[:, :, None] * matrix.T * amounts[:, None]).reshape(moves.shape)
