"""Which columns the earlier ones determine, and coordinates in which the others can be fitted accurately."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from oddsmith.stats.arrays import Flags, Floats, Indices
from oddsmith.stats.curvature import Covariance, Curvature
from oddsmith.stats.design import Block, Design

WEAK = 1e-6
"""X'X squares a design's condition, so a column with less than this of its square unexplained is judged on the rows."""
ALIASED = 1e-10
"""A column is dropped when less than this of its length is unexplained, or no more than its own rounding."""
ROUNDING = 4 * np.finfo(np.float64).eps
LARGEST_ROUNDING = 1e-5
MAX_ROUNDS = 4
PANEL = 128


@dataclass(frozen=True)
class Basis:
    """`design` spans the columns that `keep` marks, and `back` turns its coefficients into theirs."""

    keep: Flags
    design: Design
    back: Floats | None = None
    """The columns of that matrix for the intercept and the dense columns. None where nothing changed."""

    def coefficients(self, beta: Floats) -> Floats:
        """For each equation's coefficients along the first axis."""
        if self.back is None:
            return beta
        dense = self.back.shape[1]
        by_equation = beta.reshape(len(beta) // self.design.width, self.design.width, -1)
        restored = self.back @ by_equation[:, :dense]
        if self.design.categories:
            restored[:, dense:] += by_equation[:, dense:]
        return restored.reshape(-1, *beta.shape[1:])

    def covariance(self, covariance: Covariance) -> Covariance:
        return Covariance(covariance.diagonal, self.coefficients(covariance.root))


def varying_columns(design: Design) -> Flags:
    """The intercept, and the columns that differ between rows by more than rounding."""
    varying = design.deviations > 0
    varying[0] = True
    varying[1 : 1 + len(design.dense)] = [
        bool(column[0] != column[-1] or (column != column[0]).any()) and noise < 0.25
        for column, noise in zip(design.dense, rounding_noise(design)[1:], strict=False)
    ]
    return varying


def is_well_conditioned(design: Design) -> bool:
    return Curvature(design.gram(), design.diagonal_span).independence() > WEAK


def independent_columns(design: Design, order: Indices) -> Basis:
    """Of any dependent columns, the last goes. `order` ranks the columns after the intercept."""
    ranks, noise, floors = np.append(-1, order), rounding_noise(design), ALIASED * design.deviations
    basis = Basis(np.ones(design.width, bool), design)
    basis = _select(basis, varying_columns(design))
    for _ in range(MAX_ROUNDS):
        if is_well_conditioned(basis.design):
            break
        kept = np.flatnonzero(basis.keep)
        weak, contrasts = _weak_columns(basis.design, ranks[kept])
        lengths = np.sqrt(_residual_sums(basis.design, contrasts)[1] / design.total_weight)
        rounding = np.abs(contrasts) @ noise[kept]
        aliased = lengths <= np.maximum(floors[kept[weak]], rounding)
        renewed = ~aliased & (weak <= len(basis.design.dense))
        if renewed.any():
            basis = _replace_columns(basis, weak[renewed], contrasts[renewed] / lengths[renewed, None])
            noise[kept[weak[renewed]]] = rounding[renewed] / lengths[renewed]
            floors[kept[weak[renewed]]] /= lengths[renewed]
        basis = _select(basis, ~np.isin(np.arange(len(kept)), weak[aliased]))
        if not renewed.any():
            break
    return basis


def centered_on_bulk(basis: Basis) -> Basis:
    """Centre on its median each column whose mean an outlier has dragged far from all other rows.

    Once the fit is sure of the outlier, such a column would otherwise be a copy of the intercept.
    """
    design = basis.design
    probe = np.sort(design.probe, axis=1)
    low, median, high = (probe[:, probe.shape[1] * part // 8] for part in (1, 4, 6))
    shift = (median - design.center) / design.scale
    dragged = (high - low < 1e-3 * design.scale) & (low < high)
    if not dragged.any():
        return basis
    change = np.eye(design.width, 1 + len(design.dense))
    change[0, 1:] = -shift * dragged
    recentered = design.with_dense(design.dense, np.where(dragged, median, design.center), design.scale)
    return Basis(basis.keep, recentered, basis.coefficients(change))


def cancelling_columns(design: Design, coefficients: Floats) -> Flags:
    """The columns whose rounding alone would show in an ordinary row's linear predictor."""
    sizes = np.abs(coefficients).max(axis=0)
    if sizes.max() * ROUNDING > LARGEST_ROUNDING:
        typical = np.median(np.abs(design.probe - design.center[:, None]), axis=1) / design.scale
        sizes[: 1 + len(typical)] *= np.append(0, typical)
    return sizes * ROUNDING > LARGEST_ROUNDING


def rounding_noise(design: Design) -> Floats:
    """How much of each column may be rounding."""
    noise = np.full(design.width, ROUNDING)
    noise[1 : 1 + len(design.dense)] *= 1 + np.abs(design.center) / design.scale
    return noise


def _select(basis: Basis, columns: Flags) -> Basis:
    if columns.all():
        return basis
    keep = basis.keep.copy()
    keep[keep] = columns
    back = None if basis.back is None else basis.back[columns][:, columns[: basis.back.shape[1]]]
    return Basis(keep, basis.design.select(columns), back)


def _weak_columns(design: Design, ranks: Indices) -> tuple[Indices, Floats]:
    """The weak columns, each with the coefficients that leave its residual on the strong columns before it."""
    sequence = np.argsort(ranks)
    gram = design.gram()[np.ix_(sequence, sequence)]
    lower, strong = cholesky_skipping(gram, WEAK * gram.diagonal())
    factor, basis, weak = lower[np.ix_(strong, strong)], sequence[strong], sequence[~strong]
    contrasts = np.zeros((len(weak), design.width))
    if not len(weak):
        return weak, contrasts
    contrasts[np.arange(len(weak)), weak] = 1
    earlier = ranks[basis][:, None] < ranks[weak]
    # The second pass refines the first, from the rows themselves.
    for moments in (design.gram()[weak], None):
        moments = _residual_sums(design, contrasts)[0] if moments is None else moments
        half = solve_triangular(factor, moments[:, basis].T, lower=True) * earlier
        contrasts[:, basis] -= solve_triangular(factor, half, lower=True, trans="T").T
    return weak, contrasts


def cholesky_skipping(gram: Floats, floors: Floats) -> tuple[Floats, Flags]:
    """Factor in place, passing over each column that has no more than its floor of its square unexplained."""
    strong = np.ones(len(gram), bool)
    for start in range(0, len(gram), PANEL):
        stop = min(start + PANEL, len(gram))
        gram[start:, start:stop] -= gram[start:, :start] @ gram[start:stop, :start].T
        for at in range(start, stop):
            column = gram[at:, at] - gram[at:, start:at] @ gram[at, start:at]
            strong[at] = column[0] > floors[at]
            gram[at:, at] = column / np.sqrt(column[0]) if strong[at] else 0
    return gram, strong


def _residual_sums(design: Design, contrasts: Floats) -> list[Floats]:
    """X'Wr and r'Wr, for the residual r that each contrast leaves."""

    def visit(block: Block) -> tuple[Floats, Floats]:
        residuals = block.linear(contrasts)
        weighted = block.weigh(residuals)
        return block.transposed(weighted), np.vecdot(weighted, residuals)

    return design.sweep(visit, len(contrasts)) if len(contrasts) else [contrasts, np.zeros(0)]


def _replace_columns(basis: Basis, columns: Indices, contrasts: Floats) -> Basis:
    design = basis.design
    dense, center, scale = list(design.dense), design.center.copy(), design.scale.copy()
    for column, residual in zip(columns - 1, design.linear(contrasts), strict=True):
        dense[column], center[column], scale[column] = residual, 0, 1
    change = np.eye(design.width, 1 + len(dense))
    change[:, columns] = contrasts.T
    return Basis(basis.keep, design.with_dense(dense, center, scale), basis.coefficients(change))
