"""A regression's estimate, and its covariance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddsmith.modeling.examples import Examples, is_missing
from oddsmith.modeling.kinds.regression.penalties import Firth, NormalPrior, PenaltyOption, Shrinkage
from oddsmith.modeling.kinds.regression.sampling_design import independent_units, score_covariance
from oddsmith.modeling.results import StandardErrors, Tuning
from oddsmith.modeling.terms import Terms
from oddsmith.schemas import Notice
from oddsmith.stats.arrays import Flags, Floats, Indices
from oddsmith.stats.collinearity import Basis
from oddsmith.stats.curvature import Covariance
from oddsmith.stats.newton import Solution
from oddsmith.stats.objective import Objective
from oddsmith.stats.sandwich import expected_sampling_meat, sandwich
from oddsmith.tables.columns import Values


@dataclass(frozen=True)
class Runaway:
    """The directions in which a likelihood that is separated in part has no maximum."""

    directions: Floats
    """The parameters of the terms' design by directions."""
    held: Indices
    """The solver's parameters that stand for the directions."""
    precision: Floats
    """Of those parameters, from the weak prior and the separated rows."""

    def moves(self, combinations: Floats) -> Flags:
        """Whether each row's linear combination of the parameters runs away."""
        change = np.abs(combinations @ self.directions)
        return (change > 1e-7 * (np.abs(combinations) @ np.abs(self.directions))).any(axis=1)

    @cached_property
    def parameters(self) -> Flags:
        sizes = np.abs(self.directions)
        return (sizes > 1e-7 * sizes.max(axis=0)).any(axis=1)


@dataclass(frozen=True)
class Estimated:
    examples: Examples
    terms: Terms
    """Those that were estimated."""
    objective: Objective
    """In the coordinates of `basis`, as is the solution. Under separation in part, it is the likelihood's limit."""
    basis: Basis
    solution: Solution
    penalty: PenaltyOption
    """`auto` under separation in part, and the weak prior where that holds every term."""
    least_loss: float | None = None
    """The infimum of the negative log-likelihood, where that was sought and found."""
    tuning: Tuning | None = None
    separation: Notice | None = None
    runaway: Runaway | None = None

    @cached_property
    def coefficients(self) -> Floats:
        """Equations by the columns of the terms' design."""
        return self.basis.coefficients(self.solution.beta).reshape(-1, self.terms.design.width)

    @cached_property
    def separated(self) -> Flags:
        """The parameters that the weak prior holds."""
        if self.runaway is not None:
            return self.runaway.parameters
        return np.full(self.coefficients.size, self.separation is not None)

    @cached_property
    def imputed_features(self) -> list[int]:
        """The positions of the model's columns with gaps. A tick box, with one value and blanks, imputes nothing."""
        columns = self.examples.columns
        gapped = [at for at, feature in enumerate(columns.features) if feature.missing]
        if not gapped:
            return []
        present = set(self.terms.present_features())
        return [at for at in gapped if at in present and _has_several_values(columns.values[at])]

    @property
    def has_p_values(self) -> bool:
        return self.penalty in ("none", "auto") or isinstance(self.penalty, Firth)

    @property
    def standard_errors(self) -> StandardErrors:
        if isinstance(self.penalty, Shrinkage):
            return "model"
        if self.examples.clusters is not None:
            return "cluster"
        if self.examples.weight_kind == "sampling":
            return "sampling"
        return self.examples.recipe.standard_errors if self.has_p_values else "model"

    @cached_property
    def degrees(self) -> int | None:
        """Of freedom, behind errors that come from clusters or sampling weights."""
        units = independent_units(self.examples)
        is_credible = isinstance(self.penalty, NormalPrior) and self.examples.clusters is None
        if units is None or is_credible or isinstance(self.penalty, Shrinkage):
            return None
        return max(units - self.terms.design.width, 0)

    @cached_property
    def naive_covariance(self) -> Covariance:
        """The inverse of the information, and of any prior's precision."""
        return self.basis.covariance(self.solution.curvature.inverse)

    @cached_property
    def covariance(self) -> Covariance | None:
        """None under shrinkage, whose bias would make errors mislead, and for Firth's fit to clusters."""
        if isinstance(self.penalty, Shrinkage):
            return None
        if self.standard_errors == "model":
            return self.naive_covariance
        if isinstance(self.penalty, Firth) and self.standard_errors == "cluster":
            return None
        return self.basis.covariance(sandwich(self.solution.curvature.inverse, self._meat))

    @property
    def effective_parameters(self) -> float:
        """The sum of the parameters' design effects. One that runs away counts as 1."""
        return float(np.vdot(self.solution.curvature.inverse.matrix(), self._meat))

    @cached_property
    def _meat(self) -> Floats:
        """A prior's precision is part of it, so that what the prior alone holds keeps the prior's spread."""
        if self.standard_errors == "sampling" and self.penalty not in ("none", "auto"):
            meat = expected_sampling_meat(self.objective, self.solution.beta)
        else:
            meat = score_covariance(self.examples, self.objective, self.solution.beta)
        if self.runaway is not None:
            meat[np.ix_(self.runaway.held, self.runaway.held)] += self.runaway.precision
        elif self.objective.penalty is not None:
            meat[np.diag_indices_from(meat)] += self.objective.penalty.ridge
        return meat


def _has_several_values(values: Values) -> bool:
    seen = values[~is_missing(values)]
    return bool((seen != seen[0]).any())
