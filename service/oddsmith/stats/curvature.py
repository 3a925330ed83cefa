"""A factored Hessian: Newton steps from it, and the covariance that is its inverse."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from oddsmith.stats.arrays import Flags, Floats

MIN_DIAGONAL_BLOCK = 32
NO_SPAN = slice(0, 0)


class Covariance(NamedTuple):
    """diag(diagonal) + root root', in which thousands of levels or columns take little room."""

    diagonal: Floats
    root: Floats
    subtracted: int = 0
    """So many of the last columns of `root` are taken away instead of added."""
    shared: Floats | None = None
    """For each column of the design, a variance that all equations have in common, and so also between them."""

    def signed(self, spread: Floats) -> Floats:
        """`spread`, which has the columns of `root` as its last axis, with the subtracted ones negated."""
        if not self.subtracted:
            return spread
        return np.concatenate([spread[..., : -self.subtracted], -spread[..., -self.subtracted :]], axis=-1)

    def variances(self) -> Floats:
        variances = self.diagonal + np.vecdot(self.signed(self.root), self.root)
        if self.shared is not None:
            variances += np.resize(self.shared, len(variances))
        return variances

    def of(self, combinations: Floats) -> Floats:
        """The variance of each row's linear combination of the parameters."""
        spread = combinations @ self.root
        variances = np.vecdot(self.signed(spread), spread) + (combinations * combinations) @ self.diagonal
        if self.shared is not None:
            summed = combinations.reshape(*combinations.shape[:-1], -1, len(self.shared)).sum(axis=-2)
            variances += (summed * summed) @ self.shared
        return variances

    def matrix(self) -> Floats:
        matrix = self.signed(self.root) @ self.root.T + np.diag(self.diagonal)
        if self.shared is not None:
            equations = len(matrix) // len(self.shared)
            matrix += np.tile(np.diag(self.shared), (equations, equations))
        return matrix

    def among(self, parameters: Flags) -> Floats:
        """The matrix for some of the parameters, where nothing is `shared`."""
        return Covariance(self.diagonal[parameters], self.root[parameters], self.subtracted).matrix()


class Curvature:
    """A symmetric matrix that is diagonal within `span`. That block is eliminated first, at almost no cost."""

    def __init__(self, matrix: Floats, span: slice = NO_SPAN) -> None:
        self.matrix = matrix
        self.span = span if span.stop - span.start >= MIN_DIAGONAL_BLOCK else NO_SPAN
        self._rest = np.r_[: span.start, span.stop : len(matrix)] if self.span.stop else slice(None)

    @cached_property
    def _factors(self) -> tuple[Floats, Floats, Floats, bool]:
        """The diagonal block, the rest's regression on it, the rest's Cholesky factor, and whether that was damped."""
        diagonal = np.maximum(self.matrix.diagonal()[self.span], 1e-300)
        cross, rest = self.matrix[self.span][:, self._rest], self.matrix
        if self.span.stop:
            scaled = cross / np.sqrt(diagonal)[:, None]
            rest = self.matrix[np.ix_(self._rest, self._rest)] - scaled.T @ scaled  # type: ignore[arg-type]
        lower, failed = lapack.dpotrf(rest.T, lower=True)
        singular, damping = bool(failed), 1e-13
        while failed and damping < 1e3:
            ridge = damping * self.matrix.diagonal()[self._rest] + 1e-300
            lower, failed = lapack.dpotrf((rest + np.diag(ridge)).T, lower=True)
            damping *= 100
        return diagonal, cross / diagonal[:, None], lower, singular

    @property
    def singular(self) -> bool:
        return self._factors[3]

    def independence(self) -> float:
        """The least share of any column's square that the columns before it leave unexplained."""
        if self.singular or not self.matrix.diagonal().all():
            return 0.0
        return float((self._factors[2].diagonal() ** 2 / self.matrix.diagonal()[self._rest]).min())

    def solve(self, vector: Floats) -> Floats:
        diagonal, regression, lower, _ = self._factors
        if not self.span.stop:
            return lapack.dpotrs(lower, vector, lower=True)[0]
        solution = np.empty_like(vector)
        reduced = vector[self._rest] - vector[self.span] @ regression
        solution[self._rest] = rest = lapack.dpotrs(lower, reduced, lower=True)[0]
        solution[self.span] = vector[self.span] / diagonal - regression @ rest
        return solution

    def log_determinant(self) -> float:
        diagonal, _, lower, _ = self._factors
        return float(np.log(diagonal).sum() + 2 * np.log(lower.diagonal()).sum())

    @cached_property
    def inverse(self) -> Covariance:
        diagonal, regression, lower, _ = self._factors
        covariance = Covariance(np.zeros(len(self.matrix)), np.empty((len(self.matrix), len(lower))))
        covariance.root[self._rest] = rest = lapack.dtrtri(lower, lower=True)[0].T
        covariance.root[self.span] = -regression @ rest
        covariance.diagonal[self.span] = 1 / diagonal
        return covariance
