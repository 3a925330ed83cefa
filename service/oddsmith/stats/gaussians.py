"""Gaussian classes from their moments: shrinkage, densities and leave-one-out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from oddsmith.stats.arrays import Flags, Floats, Integers
from oddsmith.stats.class_moments import SAFE, ClassMoments, class_moments
from oddsmith.stats.design import Block, Design

DEPENDENT = 1e-11
"""A column is singular when the others leave less than this share of its variance unexplained."""
LEAST_SHRINKAGE = 1e-6


def singular_columns(moments: ClassMoments, tolerance: float = DEPENDENT) -> Flags:
    """Groups by columns: those that are constant within the group's classes, or follow there from the others."""
    singular = moments.flat
    if not singular.size:
        return singular
    scales = np.where(singular, 0, 1 / np.sqrt(np.where(singular, 1, moments.variances)))
    for flags, covariance, scale in zip(singular, moments.covariances, scales, strict=True):
        _, pivots, rank, _ = lapack.dpstrf(covariance * scale * scale[:, None], tol=tolerance)
        flags[pivots[rank:] - 1] = True
    return singular


def automatic_shrinkage(moments: ClassMoments, singular: Flags) -> Floats:
    """For each `singular` group, as if it had one more row for each column, drawn from the target; else 0."""
    width = moments.sums.shape[1]
    return singular * np.maximum(width / (width + moments.group_counts), LEAST_SHRINKAGE)


@dataclass(frozen=True)
class Gaussians:
    means: Floats
    """Classes by columns."""
    covariances: Floats
    """Groups by columns by columns."""

    @classmethod
    def shrunk(cls, moments: ClassMoments, shrinkage: Floats, target: Floats, added: Floats | float = 0) -> "Gaussians":
        """Each covariance moved by its share of the way toward the diagonal matrix of `target`, plus variances."""
        covariances, diagonal = (1 - shrinkage)[:, None, None] * moments.covariances, np.arange(len(target))
        covariances[:, diagonal, diagonal] += shrinkage[:, None] * target + added
        return cls(moments.means, covariances)

    def raised(self, floors: Floats) -> "Gaussians":
        """With each variance at least its floor. Groups by columns."""
        covariances = self.covariances.copy()
        diagonal = np.arange(floors.shape[1])
        covariances[:, diagonal, diagonal] = np.maximum(covariances[:, diagonal, diagonal], floors)
        return Gaussians(self.means, covariances)

    def select(self, keep: Flags) -> "Gaussians":
        return self if keep.all() else Gaussians(self.means[:, keep], self.covariances[:, keep][:, :, keep])

    @cached_property
    def whiteners(self) -> Floats:
        """For each group, the triangular W for which W'W is the covariance's inverse. Raises LinAlgError."""
        factors = np.linalg.cholesky(self.covariances)
        if factors.size:
            factors[:] = [lapack.dtrtri(factor, lower=True)[0] for factor in factors]
        return np.asarray(factors, np.float64)

    @cached_property
    def log_normalisers(self) -> Floats:
        """For each group, -½ log |Σ|."""
        return np.log(self.whiteners.diagonal(axis1=1, axis2=2)).sum(axis=1)

    @cached_property
    def whitened_means(self) -> Floats:
        return np.matvec(self.whiteners, self.means)

    def residuals(self, block: Block) -> Floats:
        """Classes by the block's rows by columns: W(x - μ). Equal rows get equal bits, so that they stay tied."""
        rows = np.ascontiguousarray(block.matrix()[1:].T)
        return np.matvec(self.whiteners[:, None], rows) - self.whitened_means[:, None]

    @cached_property
    def discriminants(self) -> tuple[Floats, Floats]:
        """Under one covariance, the slopes and intercept of each later class's log-density ratio to the first."""
        whitener = self.whiteners[0]
        slopes = (self.means[1:] - self.means[0]) @ whitener.T @ whitener
        return slopes, -np.vecdot(slopes, self.means[1:] + self.means[0]) / 2

    def log_densities(self, design: Design) -> Floats:
        """Classes by rows, less a constant."""
        normalisers = self.log_normalisers[:, None]

        def measure(block: Block) -> Floats:
            residuals = self.residuals(block)
            return normalisers - np.vecdot(residuals, residuals) / 2

        return design.by_row(measure, len(self.means), outputs=1 + self.means.size // 2)


def held_out_densities(
    design: Design, labels: Integers, moments: ClassMoments, folds: Integers, shrinkage: Floats
) -> tuple[Floats, Flags]:
    """Classes by rows: log-densities from the moments of the other folds. Also, the folds that stay regular."""
    sizes = np.bincount(folds)
    if len(sizes) == design.rows and not shrinkage.any():
        densities, retained = _leave_one_out(design, labels, moments)
        return densities, (retained > SAFE)[folds.argsort()] & (not singular_columns(moments, SAFE).any())
    densities, regular = np.zeros((len(moments.counts), design.rows)), np.zeros(len(sizes), bool)
    for fold, rows in enumerate(np.split(folds.argsort(kind="stable"), sizes.cumsum()[:-1])):
        part = design.take(rows)
        rest = moments - class_moments(part, labels[rows], moments.anchors, pooled=moments.pooled)
        if _is_regular(rest, moments):
            densities[:, rows] = Gaussians.shrunk(rest, shrinkage, rest.pooled_variances).log_densities(part)
            regular[fold] = True
    return densities, regular


def _is_regular(rest: ClassMoments, whole: ClassMoments) -> bool:
    if not (rest.counts > SAFE * whole.counts).all():
        return False
    scatter = rest.variances * rest.group_counts[:, None]
    lasting = scatter > SAFE * whole.squares.diagonal(axis1=1, axis2=2)
    return bool(lasting.all()) and not singular_columns(rest, SAFE).any()


def _leave_one_out(design: Design, labels: Integers, moments: ClassMoments) -> tuple[Floats, Floats]:
    """By the Sherman-Morrison formula. Also, the least share of scatter in any direction that outlasts each row."""
    gaussians = Gaussians(moments.means, moments.covariances)
    classes, width = moments.sums.shape
    densities, lasting = np.empty((classes, design.rows)), np.empty(design.rows)

    def visit(block: Block) -> tuple[()]:
        own, rows, weights = labels[block.rows], np.arange(block.size), block.weigh(np.ones(block.size))
        count = moments.counts[own]
        group = moments.counts.sum() if moments.pooled else count
        # Without the row, its class's mean lies `stretch` times as far from it.
        stretch = count / (count - weights)
        residuals = gaussians.residuals(block)
        mine = residuals[own, rows]
        residuals[own, rows] = mine * stretch[:, None]
        loss = weights * stretch / group
        retained = 1 - loss * np.vecdot(mine, mine)
        distances, kept = np.vecdot(residuals, residuals), 1 - weights / group
        changed = kept * (distances + loss * np.vecdot(residuals, mine) ** 2 / retained)
        changed += np.log(retained) - width * np.log(kept)
        in_group = moments.pooled | (own == np.arange(classes)[:, None])
        densities[:, block.rows] = gaussians.log_normalisers[:, None] - np.where(in_group, changed, distances) / 2
        lasting[block.rows] = retained
        return ()

    design.sweep(visit, 1 + classes * width // 2)
    return densities, lasting
