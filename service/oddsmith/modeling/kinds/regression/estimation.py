"""From terms and a penalty to coefficients: which fit to run, and what to say when there is none."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from oddsmith.errors import InvalidInput, Place, invalid_option
from oddsmith.modeling.blueprint import Effect
from oddsmith.modeling.examples import Examples
from oddsmith.modeling.kinds.regression.estimated import Estimated, Runaway
from oddsmith.modeling.kinds.regression.penalties import Firth, NormalPrior, PenaltyOption, Shrinkage
from oddsmith.modeling.kinds.regression.separation import (
    Cause,
    held_in_part,
    held_whole,
    plain_separation,
    refusal,
    separated_by,
)
from oddsmith.modeling.kinds.regression.tuning import tune
from oddsmith.modeling.kinds.regression.weak_prior import WEAK_PRIOR, weak_prior
from oddsmith.modeling.terms import Terms
from oddsmith.schemas import listed
from oddsmith.stats.arrays import Flags
from oddsmith.stats.collinearity import Basis, cancelling_columns, varying_columns
from oddsmith.stats.firth import firth
from oddsmith.stats.likelihoods import Binary
from oddsmith.stats.limit import LimitingFit, hold, limiting_fit
from oddsmith.stats.objective import Objective
from oddsmith.stats.priors import penalized, times_precision, under_normal_prior
from oddsmith.stats.regression import Separated, Solver, identify, maximum_likelihood, penalized_optimum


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
        kept = varying_columns(self.terms.design)
        varying = self.select(kept)
        if cause := self._more_terms_than_rows(varying):
            if not fall_back:
                raise refusal(cause)
            # Whether an interaction is wholly empty depends on the reference levels, so every effect has its prior.
            return self._under_weak_prior(kept, self.terms.present_effects(), cause)

        objective, basis = identify(varying.objective, varying.terms.order)
        terms = varying.select(basis.keep).terms
        kept[kept] = basis.keep
        columns, ruled_out = plain_separation(self.examples, terms, self.objective.labels)
        if ruled_out is None:
            try:
                solution = maximum_likelihood(objective, self.solver)
                return Estimated(self.examples, terms, objective, basis, solution, "none", solution.loss)
            except Separated as separated:
                columns = terms.features_of(separated.columns)
                ruled_out = separated.ruled_out
        cause = separated_by(columns)
        if not fall_back:
            raise refusal(cause)

        limit = limiting_fit(objective, ruled_out)
        if limit is None:
            return replace(self._under_weak_prior(kept, terms.present_effects(), cause), least_loss=0.0)
        if limit.solution.converged and len(limit.free.parameters):
            in_part = self._held_in_part(limit, terms, basis, kept, cause)
            if in_part.solution.converged:
                return in_part
        # The proof was at the edge of the arithmetic, so the limit is not known.
        return self._under_weak_prior(kept, terms.present_effects(), cause)

    def _more_terms_than_rows(self, varying: "Problem") -> Cause | None:
        design = varying.terms.design
        rows = max(design.rows, design.total_weight)
        if self.terms.blueprint.interactions:
            # How many of an interaction's terms are empty depends on the reference levels, and the rank does not.
            width = self.terms.design.width
            is_wide = width > rows and identify(varying.objective, varying.terms.order)[1].keep.sum() >= rows
        else:
            width = design.width
            is_wide = width > rows
        columns = [feature.name for feature in self.terms.features]
        return Cause(f"There are more terms ({width}) than rows ({rows:g})", columns) if is_wide else None

    def _held_in_part(self, limit: LimitingFit, terms: Terms, basis: Basis, kept: Flags, cause: Cause) -> Estimated:
        root = weak_prior(self.terms, kept, terms.present_effects(), self.examples.columns.values)
        directions = basis.coefficients(limit.free.vectors)
        with_estimate = np.column_stack([basis.coefficients(limit.solution.beta), directions])
        pulls = times_precision(root, len(self.examples.classes), with_estimate)
        products = np.asarray(csr_array(directions.T) @ pulls)
        solution, precision = hold(limit, prior_gradient=products[:, 0], prior_hessian=products[:, 1:])
        runaway = Runaway(directions, limit.free.parameters, precision)
        warning = held_in_part(cause, terms, runaway.parameters)
        estimated = Estimated(self.examples, terms, limit.limit, basis, solution, "auto", solution.loss)
        return replace(estimated, separation=warning, runaway=runaway)

    def _under_weak_prior(self, kept: Flags, effects: list[Effect], cause: Cause) -> Estimated:
        problem = self.select(kept)
        root = weak_prior(self.terms, kept, effects, self.examples.columns.values)
        estimated = problem._optimum(WEAK_PRIOR, *under_normal_prior(problem.objective, root))
        return replace(estimated, separation=held_whole(cause))

    def _by_firth(self, penalty: Firth) -> Estimated:
        likelihood = self.objective.likelihood
        if not isinstance(likelihood, Binary):
            detail = "Firth's penalty is for binary models. With softmax, use the penalty `auto` or `l2`."
            raise invalid_option("estimator/penalty", detail)
        objective, basis = identify(self.objective, self.terms.order)
        solution = firth(objective, likelihood.link)
        return Estimated(self.examples, self.terms.select(basis.keep), objective, basis, solution, penalty)

    def _under_prior(self, prior: NormalPrior) -> Estimated:
        return self._optimum(prior, *under_normal_prior(self.objective, prior.root(self.terms)))

    def _shrunk(self, shrinkage: Shrinkage) -> Estimated:
        unit = shrinkage.unit(self.terms)
        if shrinkage.strength != "cv":
            return self._optimum(shrinkage, *penalized(self.objective, unit.times(shrinkage.strength)))
        tuning = tune(penalized(self.objective, unit)[0], self.examples, shrinkage.folds, self.seed)
        return replace(self._shrunk(shrinkage.model_copy(update={"strength": tuning.strength})), tuning=tuning)

    def _optimum(self, option: PenaltyOption, objective: Objective, basis: Basis) -> Estimated:
        return Estimated(self.examples, self.terms, objective, basis, penalized_optimum(objective, self.solver), option)
