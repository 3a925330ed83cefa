"""Penalties and priors that a diagonal cannot state, posed in more parameters, where it can."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import block_array, csc_array, diags_array, eye_array, hstack

from oddsmith.stats.arrays import Floats
from oddsmith.stats.collinearity import Basis
from oddsmith.stats.curvature import Covariance
from oddsmith.stats.design import Design
from oddsmith.stats.likelihoods import Multinomial, SymmetricMultinomial
from oddsmith.stats.newton import Solution
from oddsmith.stats.objective import Objective, Penalty
from oddsmith.stats.wide import under_penalty


@dataclass(frozen=True, kw_only=True)
class _AgainstFirst(Basis):
    """From an equation for every class to each one's difference from the first."""

    inner: Basis
    classes: int

    def coefficients(self, beta: Floats) -> Floats:
        return self._differences(self.inner.coefficients(beta))

    def covariance(self, covariance: Covariance) -> Covariance:
        diagonal, root, subtracted, _ = self.inner.covariance(covariance)
        width = len(diagonal) // self.classes
        shared = diagonal[:width] if diagonal.any() else None
        return Covariance(diagonal[width:], self._differences(root), subtracted, shared)

    def _differences(self, values: Floats) -> Floats:
        by_class = values.reshape(self.classes, len(values) // self.classes, -1)
        return (by_class[1:] - by_class[0]).reshape(-1, *values.shape[1:])


@dataclass(frozen=True, kw_only=True)
class _Extended(Basis):
    """From a design with added columns, each a combination of the others, back to the design itself."""

    inner: Basis
    combinations: csc_array
    """The design's columns by the extended design's."""
    added: slice

    def coefficients(self, beta: Floats) -> Floats:
        return self._combined(self.inner.coefficients(beta))

    def covariance(self, covariance: Covariance) -> Covariance:
        diagonal, root, subtracted, _ = self.inner.covariance(covariance)
        variances = diagonal.reshape(-1, self.combinations.shape[1]).copy()
        root = self._combined(root)
        if variances[:, self.added].any():  # the prior's own, which are the same in every equation
            spread = self.combinations[:, self.added].toarray() * np.sqrt(variances[0, self.added])
            root = np.hstack([np.kron(np.eye(len(variances)), spread), root])
            variances[:, self.added] = 0
        return Covariance((self.combinations @ variances.T).T.ravel(), root, subtracted)

    def _combined(self, values: Floats) -> Floats:
        by_equation = np.split(values, len(values) // self.combinations.shape[1])
        return np.concatenate([self.combinations @ equation for equation in by_equation])


def penalized(objective: Objective, penalty: Penalty) -> tuple[Objective, Basis]:
    """The objective with one equation's `penalty` on each. A softmax gets an equation for every class."""
    posed, basis = _on_every_equation(objective, penalty)
    return posed, _against_first(posed, basis)


def under_normal_prior(objective: Objective, root: csc_array) -> tuple[Objective, Basis]:
    """The objective under a prior whose covariance is `root @ root.T`, over the columns of the design.

    The intercept's row is empty, and its prior flat. In a softmax this is the prior of any class against any other.
    """
    design = objective.design
    variances, joint = _diagonal_and_joint(root)
    kept = variances > 0
    kept[0] = True
    extended = design if kept.all() else design.select(kept)
    added = slice(1 + len(extended.dense), 1 + len(extended.dense) + joint.shape[1])
    ridge = np.append(0, 1 / variances[kept][1:])
    ridge = np.insert(ridge, added.start, np.ones(joint.shape[1]))
    if isinstance(objective.likelihood, Multinomial):
        ridge *= 2  # a difference has twice the variance
    penalty = Penalty(ridge, np.zeros(len(ridge)))
    if not joint.shape[1]:
        return penalized(objective, penalty)

    extended = _with_columns(extended, design.linear(joint.T.toarray()))
    posed, inner = _on_every_equation(replace(objective, design=extended), penalty)
    own = eye_array(design.width, format="csc")[:, kept]
    combinations = hstack([own[:, : added.start], joint, own[:, added.start :]], format="csc")
    basis = _Extended(np.ones(design.width, bool), posed.design, inner=inner, combinations=combinations, added=added)
    return posed, _against_first(posed, basis)


def times_precision(root: csc_array, classes: int, values: Floats) -> Floats:
    """The precision of that prior times `values`, which are parameters by anything."""
    from scipy.sparse.linalg import splu  # slow to import, and rarely needed

    # Solving (D + JJ')x = v as Dx + Jy = v with y = J'x keeps the matrix sparse.
    variances, joint = _diagonal_and_joint(root[1:])
    system = splu(block_array([[diags_array(variances), joint], [joint.T, -eye_array(joint.shape[1])]], format="csc"))
    by_equation = values.reshape(classes - 1, root.shape[0], -1)
    centered = 2 * (by_equation - by_equation.sum(axis=0) / classes)
    product = np.zeros_like(by_equation)
    for equation, slopes in enumerate(centered[:, 1:]):
        product[equation, 1:] = system.solve(np.pad(slopes, [(0, joint.shape[1]), (0, 0)]))[: len(slopes)]
    return product.reshape(values.shape)


def log_evidence(objective: Objective, solution: Solution) -> float:
    """Laplace's marginal likelihood under a ridge, with a flat prior of density 1 on each intercept."""
    assert objective.penalty is not None
    ridge = objective.penalty.ridge
    log_determinant = solution.curvature.log_determinant()
    if isinstance(objective.likelihood, SymmetricMultinomial):
        # Only the intercepts' differences are parameters, so take out the curvature that was added along their sum.
        intercepts = slice(None, None, objective.design.width)
        log_determinant -= np.log(solution.curvature.matrix[intercepts, intercepts].sum())
    flat = (objective.likelihood.classes - 1) * np.log(2 * np.pi)
    volume = np.log(ridge[ridge > 0]).sum() + flat - log_determinant
    return float(volume / 2 - solution.loss - objective.penalty.at(solution.beta))


def _diagonal_and_joint(root: csc_array) -> tuple[Floats, csc_array]:
    """The covariance as a diagonal, plus the root's columns that have several entries times their transpose."""
    alone = np.diff(root.indptr) == 1
    return (root[:, alone] ** 2).sum(axis=1), root[:, ~alone]


def _on_every_equation(objective: Objective, penalty: Penalty) -> tuple[Objective, Basis]:
    if isinstance(objective.likelihood, Multinomial):
        objective = replace(objective, likelihood=SymmetricMultinomial(objective.likelihood.classes))
    equations = objective.likelihood.equations
    return under_penalty(objective, Penalty(np.tile(penalty.ridge, equations), np.tile(penalty.lasso, equations)))


def _against_first(objective: Objective, basis: Basis) -> Basis:
    if not isinstance(objective.likelihood, SymmetricMultinomial):
        return basis
    return _AgainstFirst(basis.keep, basis.design, inner=basis, classes=objective.likelihood.classes)


def _with_columns(design: Design, columns: Floats) -> Design:
    center = np.append(design.center, np.zeros(len(columns)))
    scale = np.append(design.scale, np.ones(len(columns)))
    return design.with_dense([*design.dense, *columns], center, scale)
