"""How far leaving out one row would move the coefficients, by one Newton step from the whole fit."""

import numpy as np

from oddsmith.stats.arrays import Floats, Indices
from oddsmith.stats.curvature import Covariance
from oddsmith.stats.design import Design
from oddsmith.stats.objective import Objective

LEAST_PULL = 0.4
"""A cell's distance from the mean times its coefficient's error: about how many errors a wrong row moves that by."""
LARGEST_SLOPE = 3.0
"""About the most that a row's loss changes with its predictor under probit or cloglog. Under the logit it is 1."""
LEAST_EXAMINED = 50
EXAMINED_CELLS = 20_000


def suspect_rows(objective: Objective, beta: Floats, errors: Floats, reaches: Floats, shares: Floats | None) -> Indices:
    """The rows that have a cell extreme enough, or a level rare enough, to move a coefficient.

    `errors` are those of the design's columns, and `reaches` bound the dense columns' standardised values. `shares` is
    the weight that leaves with each row, where that is not 1. In most large tables no column needs to be read.
    """
    design = objective.design
    pulls = errors * (1 if objective.likelihood.canonical else LARGEST_SLOPE) / LEAST_PULL
    largest_share = 1 if shares is None else shares.max()
    dense = 1 + np.flatnonzero(pulls[1 : 1 + len(reaches)] * reaches * largest_share > 1)
    if not len(dense) and not (pulls[1 + len(reaches) :] * largest_share > 1).any():
        return np.empty(0, np.intp)
    strongest = _strongest_pulls(design, pulls, dense)
    if shares is not None:
        strongest *= shares
    rows = np.flatnonzero(strongest > 1)
    most = max(LEAST_EXAMINED, EXAMINED_CELLS // objective.size)
    if len(rows) <= most:
        return rows
    # A row that the model fits well moves nothing, however extreme it is.
    part = objective.take(rows)
    misfits = np.abs(part.slopes(part.design.block(slice(0, len(rows))), beta)).max(axis=0)
    return np.sort(rows[np.argpartition(strongest[rows] * misfits, -most)[-most:]])


def _strongest_pulls(design: Design, pulls: Floats, dense: Indices) -> Floats:
    strongest = np.zeros(design.rows)
    for column in dense.tolist():
        distances = np.abs(design.dense[column - 1] - design.center[column - 1])
        distances *= pulls[column] / design.scale[column - 1]
        np.maximum(strongest, distances, out=strongest)
    for category, span in zip(design.categories, design.spans, strict=True):
        # A rare reference level widens the error of every other.
        by_level = np.append(pulls[span].min(), pulls[span])
        np.maximum(strongest, by_level[category.codes], out=strongest)
    return strongest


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
