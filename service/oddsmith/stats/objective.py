"""What a regression minimises: the summed negative log-likelihood, plus any penalty."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from oddsmith.stats.arrays import Flags, Floats, Indices, Integers, class_totals
from oddsmith.stats.curvature import NO_SPAN, Curvature
from oddsmith.stats.design import Block, Design
from oddsmith.stats.likelihoods import Likelihood
from oddsmith.stats.links import Information, RowTerms
from oddsmith.stats.subsample import subsample

LONGEST_LONE_STEP = 4.0


class Penalty(NamedTuple):
    """½ Σ ridge·β² + Σ lasso·|β|, with one entry for each parameter."""

    ridge: Floats
    lasso: Floats

    def at(self, beta: Floats) -> float:
        return float(0.5 * (self.ridge * beta) @ beta + self.lasso @ np.abs(beta))

    def times(self, strength: float) -> "Penalty":
        return Penalty(self.ridge * strength, self.lasso * strength)


class Point(NamedTuple):
    beta: Floats
    """The coefficients of each equation in turn."""
    loss: float
    value: float
    """The loss and the penalty."""
    gradient: Floats
    """Of all but the lasso, as is the Hessian."""
    hessian: Floats | None
    information: Information | None

    @property
    def formed_hessian(self) -> Floats:
        """Of a point that was asked for one."""
        assert self.hessian is not None
        return self.hessian


@dataclass(frozen=True)
class Objective:
    design: Design
    labels: Integers
    likelihood: Likelihood
    offset: Floats | None = None
    penalty: Penalty | None = None

    @property
    def size(self) -> int:
        return self.likelihood.equations * self.design.width

    @cached_property
    def lasso(self) -> Floats | None:
        return self.penalty.lasso if self.penalty and self.penalty.lasso.any() else None

    @cached_property
    def shares(self) -> Floats:
        """Each class's share of the weight."""
        return class_totals(self.labels, self.design.weights, self.likelihood.classes) / self.design.total_weight

    @cached_property
    def sample(self) -> Self | None:
        """A likeness on far fewer rows, weighted up to the whole, where the table is large enough to gain by one."""
        chosen = subsample(self.design, self.labels, self.shares)
        return None if chosen is None else self.take(*chosen)

    @cached_property
    def least_error(self) -> float:
        """A loss below this means that every row's own class has a probability above one half."""
        return 0.69 * (1.0 if self.design.weights is None else float(self.design.weights.min()))

    def steadied(self) -> Self:
        """With a ridge of about one row's worth, so that there is always an optimum."""
        assert self.design.weights is not None
        ridge = np.tile(np.arange(self.design.width) > 0, self.likelihood.equations) * self.design.weights.min() * 0.2
        penalty = self.penalty or Penalty(np.zeros(self.size), np.zeros(self.size))
        return replace(self, penalty=Penalty(penalty.ridge + ridge, penalty.lasso))

    def take(self, rows: Indices, weights: Floats | None = None) -> Self:
        offset = None if self.offset is None else self.offset[rows]
        return replace(self, design=self.design.take(rows, weights), labels=self.labels[rows], offset=offset)

    def rivals(self) -> Flags:
        """Classes by rows: the classes that each row's own has to beat."""
        return np.arange(self.likelihood.classes)[:, None] != self.labels

    def parameters(self, columns: Flags) -> Flags:
        """The parameters, in every equation, of these columns."""
        return np.tile(columns, self.likelihood.equations)

    def select(self, columns: Flags) -> Self:
        penalty = self.penalty and Penalty(*(part[self.parameters(columns)] for part in self.penalty))
        return replace(self, design=self.design.select(columns), penalty=penalty)

    def predictors(self, block: Block, beta: Floats) -> Floats:
        eta = block.linear(beta.reshape(-1, self.design.width))
        if self.offset is not None:
            eta += self.offset[block.rows]
        return eta

    def slopes(self, block: Block, beta: Floats) -> Floats:
        """Of each row's loss by its predictors, whatever the row's weight."""
        return self.likelihood.terms(self.predictors(block, beta), self.labels[block.rows], None).slope

    def row_terms(self, block: Block, beta: Floats, information: Information | None) -> RowTerms:
        """Under the rows' weights."""
        terms = self.likelihood.terms(self.predictors(block, beta), self.labels[block.rows], information)
        curvature = None if terms.curvature is None else block.weigh(terms.curvature)
        return RowTerms(block.weigh(terms.loss), block.weigh(terms.slope), curvature)

    def at(self, beta: Floats, information: Information | None = None) -> Point:
        """One sweep over the rows, which forms the Hessian too if `information` says which."""

        def visit(block: Block) -> tuple[float, Floats, Floats | int]:
            loss, slope, curvature = self.row_terms(block, beta, information)
            return (
                loss.sum(),
                block.transposed(slope).ravel(),
                0 if curvature is None else block.packed_grams(curvature),
            )

        equations = self.likelihood.equations
        loss, gradient, grams = self.design.sweep(visit, max(equations, equations**2 // 8 if information else 1))
        hessian = self._hessian(self.design.unpack(grams)) if information else None
        if self.penalty is None:
            return Point(beta, loss, loss, gradient, hessian, information)
        return Point(
            beta, loss, loss + self.penalty.at(beta), gradient + self.penalty.ridge * beta, hessian, information
        )

    def origin(self) -> Floats:
        """The coefficients that give every row the classes' shares, offset aside."""
        beta = np.zeros((self.likelihood.equations, self.design.width))
        beta[:, 0] = self.likelihood.intercepts(self.shares)
        if self.offset is not None:
            beta[:, 0] -= np.average(self.offset, weights=self.design.weights)
        return beta.ravel()

    def hessian_at_origin(self) -> Floats:
        """It takes no sweep, since all rows have the same curvature there."""
        eta = self.likelihood.intercepts(self.shares)[:, None]
        curvature = self.likelihood.terms(eta, np.zeros(1, np.intp), "expected").curvature
        assert curvature is not None
        return self._hessian(curvature[:, :, None] * self.design.gram())

    def curvature(self, hessian: Floats, point: Point | None = None) -> Curvature:
        """Factor a Hessian; for a step from `point`, with a floor written into its diagonal.

        Far from the optimum a rare level can have almost no curvature, and Newton's step would throw it out of
        sight. The floor prevents that, and vanishes with the gradient.
        """
        if point:
            pull = np.abs(point.gradient) - (0 if self.lasso is None else self.lasso)
            np.fill_diagonal(hessian, np.maximum(hessian.diagonal(), pull / (LONGEST_LONE_STEP + np.abs(point.beta))))
        return Curvature(hessian, self.design.diagonal_span if self.likelihood.equations == 1 else NO_SPAN)

    def information(self, beta: Floats) -> Curvature:
        """The expected information, and any ridge."""
        return self.curvature(self.at(beta, "expected").formed_hessian)

    @cached_property
    def hessian_cost(self) -> float:
        """Roughly how many gradients' time it takes to form and factor a Hessian. The unit below is a nanosecond."""
        design, equations = self.design, self.likelihood.equations
        dense, categories, span = 1 + len(design.dense), len(design.categories), design.diagonal_span
        factored = self.size - (span.stop - span.start) * (equations == 1)
        gradient = 6e4 + design.rows * (0.6 * dense + equations * (10 + 0.06 * dense + 4 * categories))
        gram = 0.02 * dense**2 + 2 * categories * (dense + categories)
        return (design.rows * gram * equations * (equations + 1) / 2 + 0.01 * self.size * factored**2) / gradient

    def _hessian(self, grams: Floats) -> Floats:
        hessian = self.likelihood.hessian(grams)
        if self.penalty:
            np.fill_diagonal(hessian, hessian.diagonal() + self.penalty.ridge)
        return hessian
