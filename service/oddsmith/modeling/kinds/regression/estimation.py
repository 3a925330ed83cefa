"""From terms and a penalty to coefficients: which fit to run, and what to say when there is none."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from oddsmith.errors import InvalidInput, Place, invalid_option
from oddsmith.modeling.examples import Examples
from oddsmith.modeling.kinds.regression.penalties import Firth, NormalPrior, PenaltyOption, Shrinkage
from oddsmith.modeling.kinds.regression.tuning import tune
from oddsmith.modeling.results import Tuning
from oddsmith.modeling.terms import Terms
from oddsmith.schemas import Notice, listed
from oddsmith.stats.arrays import Flags, Floats
from oddsmith.stats.collinearity import Basis, cancelling_columns, varying_columns
from oddsmith.stats.curvature import Covariance
from oddsmith.stats.firth import firth
from oddsmith.stats.inference import sandwich
from oddsmith.stats.likelihoods import Binary
from oddsmith.stats.newton import Solution
from oddsmith.stats.objective import Objective, Penalty
from oddsmith.stats.regression import Separated, Solver, identify, maximum_likelihood, penalized_optimum
from oddsmith.stats.separation import has_one_sided_level, separating_columns
from oddsmith.stats.wide import under_penalty


@dataclass(frozen=True)
class Estimated:
    examples: Examples
    terms: Terms
    """Those that were estimated."""
    objective: Objective
    """In the coordinates of `basis`, as is the solution."""
    basis: Basis
    solution: Solution
    penalty: PenaltyOption
    tuning: Tuning | None = None
    warning: Notice | None = None

    @cached_property
    def coefficients(self) -> Floats:
        """Equations by the columns of the terms' design."""
        return self.basis.coefficients(self.solution.beta).reshape(-1, self.terms.design.width)

    @property
    def standard_errors(self) -> Literal["model", "robust", "cluster"]:
        if self.penalty != "none":
            return "model"
        return self.examples.recipe.standard_errors if self.examples.clusters is None else "cluster"

    @cached_property
    def solver_covariance(self) -> Covariance | None:
        """None under shrinkage, whose bias would make standard errors mislead."""
        if isinstance(self.penalty, Shrinkage):
            return None
        covariance = self.solution.curvature.inverse
        if self.standard_errors == "model":
            return covariance
        return sandwich(self.objective, self.solution.beta, covariance, self.examples.clusters)

    @cached_property
    def covariance(self) -> Covariance | None:
        return self.solver_covariance and self.basis.covariance(self.solver_covariance)

    @property
    def has_p_values(self) -> bool:
        return self.penalty == "none" or isinstance(self.penalty, Firth)


@dataclass(frozen=True)
class Problem:
    examples: Examples
    terms: Terms
    objective: Objective
    solver: Solver
    seed: int

    def select(self, keep: Flags) -> "Problem":
        if keep.all():
            return self
        terms = self.terms.select(keep)
        return replace(self, terms=terms, objective=replace(self.objective, design=terms.design))

    def estimate(self, penalty: PenaltyOption) -> Estimated:
        if isinstance(penalty, Shrinkage) and penalty.strength == 0:
            penalty = "none"
        if isinstance(penalty, str):
            estimated = self._by_likelihood(fall_back=penalty == "auto")
        elif isinstance(penalty, Firth):
            estimated = self._by_firth(penalty)
        else:
            varying = self.select(varying_columns(self.terms.design))
            estimated = varying._under_prior(penalty) if isinstance(penalty, NormalPrior) else varying._shrunk(penalty)
        if not estimated.solution.converged or not np.isfinite(estimated.solution.beta).all():
            raise InvalidInput(
                "not_converged",
                f"The fit had not converged after {len(estimated.solution.trace) - 1} iterations. Use the `newton` "
                "solver, raise `max_iterations`, add a penalty, or look for extreme values and offsets.",
            )
        if columns := estimated.terms.features_of(cancelling_columns(estimated.terms.design, estimated.coefficients)):
            raise InvalidInput(
                "out_of_range",
                f"The effects of {listed(columns)} cancel beyond the precision of the arithmetic. Look for a "
                "placeholder such as 1e30 and make it an empty cell, or leave out one of two nearly equal columns.",
                (Place(column=name) for name in columns),
            )
        return estimated

    def _by_likelihood(self, fall_back: bool) -> Estimated:
        problem = self.select(varying_columns(self.terms.design))
        design = problem.terms.design
        if design.width > (rows := max(design.rows, design.total_weight)):
            columns = [feature.name for feature in self.terms.features]
            cause = f"There are more terms ({design.width}) than rows ({rows:g})"
        else:
            objective, basis = identify(problem.objective, problem.terms.order)
            problem = problem.select(basis.keep)
            columns = self._plainly_separating(problem.terms)
            if not columns:
                try:
                    solution = maximum_likelihood(objective, self.solver)
                    return Estimated(self.examples, problem.terms, objective, basis, solution, "none")
                except Separated as separated:
                    columns = problem.terms.features_of(separated.columns)
            cause = f"The classes are separated by {listed(columns)}: some rows can be predicted without error"

        cause += ", so maximum likelihood has no finite estimate."
        if not fall_back:
            remedy = "Use the penalty `auto`, `firth` or `l2`, pool rare levels with `min_count`, or leave columns out."
            raise InvalidInput("separation", f"{cause} {remedy}", (Place(column=name) for name in columns))
        remedy = "This is the posterior mode under a weak normal prior, which has no p-values."
        warning = Notice(code="separation", message=f"{cause} {remedy}", columns=columns)
        return replace(problem._under_prior(NormalPrior()), warning=warning)

    def _plainly_separating(self, terms: Terms) -> list[str]:
        """The columns that separate the classes on their own."""
        labels, classes = self.objective.labels, len(self.examples.classes)
        found = set(terms.features_of(separating_columns(terms.design, labels, classes)))
        candidates = set(self.terms.features_of(np.ones(self.terms.design.width, bool)))
        for feature, values in zip(terms.features, self.examples.columns.values, strict=True):
            if feature.levels and feature.name in candidates and has_one_sided_level(values, labels, classes):
                found.add(feature.name)
        return [feature.name for feature in terms.features if feature.name in found]

    def _by_firth(self, penalty: Firth) -> Estimated:
        likelihood = self.objective.likelihood
        if not isinstance(likelihood, Binary):
            detail = "Firth's penalty is for binary models. With softmax, use the penalty `auto` or `l2`."
            raise invalid_option("estimator/penalty", detail)
        objective, basis = identify(self.objective, self.terms.order)
        solution = firth(objective, likelihood.link)
        return Estimated(self.examples, self.terms.select(basis.keep), objective, basis, solution, penalty)

    def _under_prior(self, prior: NormalPrior) -> Estimated:
        return self._penalized(prior, prior.penalty(self.terms, self.objective.likelihood.equations))

    def _shrunk(self, shrinkage: Shrinkage) -> Estimated:
        unit = shrinkage.unit(self.terms, self.objective.likelihood.equations)
        if shrinkage.strength != "cv":
            return self._penalized(shrinkage, unit.times(shrinkage.strength))
        tuning = tune(under_penalty(self.objective, unit)[0], self.examples, shrinkage.folds, self.seed)
        return replace(self._shrunk(shrinkage.model_copy(update={"strength": tuning.strength})), tuning=tuning)

    def _penalized(self, option: PenaltyOption, penalty: Penalty) -> Estimated:
        objective, basis = under_penalty(self.objective, penalty)
        return Estimated(self.examples, self.terms, objective, basis, penalized_optimum(objective, self.solver), option)
