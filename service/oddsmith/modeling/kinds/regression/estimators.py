"""The regression kinds and their options."""

from abc import abstractmethod
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np

from oddsmith.errors import InvalidInput, invalid_option
from oddsmith.modeling.examples import Examples
from oddsmith.modeling.faults import collinear_warnings
from oddsmith.modeling.kinds.base import Estimator, Fit, HeldOut, Scorer
from oddsmith.modeling.kinds.regression.estimated import Estimated
from oddsmith.modeling.kinds.regression.estimation import Problem
from oddsmith.modeling.kinds.regression.findings import describe
from oddsmith.modeling.kinds.regression.freezing import Frozen
from oddsmith.modeling.kinds.regression.penalties import Firth, NormalPrior, PenaltyOption
from oddsmith.modeling.kinds.regression.scorers import BinaryScorer, PosteriorScorer, RegressionScorer, SoftmaxScorer
from oddsmith.modeling.kinds.regression.submodels import select
from oddsmith.modeling.terms import dropped_terms, learn_terms
from oddsmith.schemas import Label, Notice, omitted
from oddsmith.stats.arrays import Integers
from oddsmith.stats.descent import gradient_descent, stochastic_descent
from oddsmith.stats.likelihoods import Binary, Likelihood, Multinomial
from oddsmith.stats.links import LINKS, LinkName
from oddsmith.stats.newton import newton
from oddsmith.stats.objective import Objective
from oddsmith.stats.refits import held_out_predictors
from oddsmith.stats.regression import Solver
from oddsmith.tables.columns import Dropped

MAX_REPORTED_COVARIANCE = 2000


class Regression(Estimator):
    solver: Literal["newton", "gradient", "sgd"] = omitted("newton")
    """All three minimise the same objective."""
    max_iterations: int = omitted(1000, ge=1, le=1_000_000)
    """Steps, or epochs of `sgd`. A fit that needs more is an error."""
    batch_size: int | None = omitted(ge=1, le=10**9)
    """Rows in a mini-batch of `sgd`. By default a fiftieth of the table, and at least 16."""
    seed: int = omitted(0, ge=0, lt=2**32)
    """For the batches of `sgd`, and the folds that tune a penalty."""
    trace: bool = omitted(False)
    """Report the loss at each iteration."""

    supports: ClassVar[frozenset[str]] = frozenset({"offset", "terms", "inference"})

    @abstractmethod
    def _penalty(self) -> PenaltyOption: ...

    @abstractmethod
    def _likelihood(self, examples: Examples) -> Likelihood: ...

    @abstractmethod
    def _scorer(self, frozen: Frozen, examples: Examples) -> RegressionScorer:
        """It may leave out the uncertainty, where probabilities do not need it."""

    def _equations(self, examples: Examples) -> list[Label | None]:
        return [None]

    def _class_order(self, examples: Examples) -> Integers:
        """The classes as the likelihood numbers them. The order is its own inverse."""
        return np.array([0, 1] if examples.positive else [1, 0], np.int32)

    def _as_fitted(self, estimated: Estimated) -> "Regression":
        return self.model_copy(update={"penalty": estimated.penalty})

    def _included(self, estimated: Estimated) -> set[str]:
        return {*estimated.examples.recipe.include, *(["trace"] if self.trace else [])}

    def fit(self, examples: Examples) -> Fit:
        # Trial steps may overflow, and are then turned down. What is kept is checked to be finite.
        with np.errstate(all="ignore"):
            offered = problem = self._problem(examples)
            selection = None
            if examples.recipe.select:
                problem, selection = select(offered, examples.recipe.select)
            estimated = problem.estimate(self._penalty())
            frozen = Frozen(estimated)
            scorer = self._scorer(frozen, examples)
            dropped = dropped_terms(offered.terms, problem.terms, estimated.terms)

        def findings() -> dict[str, Any]:
            with np.errstate(all="ignore"):
                equations = self._equations(examples)
                found = describe(problem, estimated, self._penalty(), equations, self._included(estimated))
            return found | {"selection": selection}

        def with_intervals() -> Scorer:
            with np.errstate(all="ignore"):
                return scorer.model_copy(update={"uncertainty": frozen.uncertainty()})

        warnings = _warnings(estimated, dropped)
        fitted = self._as_fitted(estimated)
        return Fit(fitted, frozen.features, scorer, findings, warnings, dropped, with_intervals=with_intervals)

    def hold_out(self, examples: Examples, folds: Integers) -> HeldOut | None:
        """Maximum likelihood depends on the terms' span alone, so all folds can share one design."""
        if self._penalty() not in ("auto", "none") or self.solver != "newton":
            return None
        with np.errstate(all="ignore"):
            problem = self._problem(examples)
            if problem.terms.blueprint.span_depends_on_rows:
                return None
            try:
                estimated = problem.estimate("none")
            except InvalidInput:  # each fold's own fit will hold its separation, or say what is wrong
                return None
            predictors, done = held_out_predictors(estimated.objective, estimated.solution, folds)
        log_probabilities = problem.objective.likelihood.log_probabilities(predictors)
        warnings = collinear_warnings(dropped_terms(problem.terms, problem.terms, estimated.terms))
        return HeldOut(log_probabilities.take(self._class_order(examples), axis=1), done, warnings)

    def _problem(self, examples: Examples) -> Problem:
        likelihood = self._likelihood(examples)
        terms = learn_terms(examples, likelihood.equations)
        objective = Objective(terms.design, self._class_order(examples)[examples.labels], likelihood, examples.offset)
        self._check_options(examples, objective.size)
        return Problem(examples, terms, objective, self._solver(), self.seed)

    def _solver(self) -> Solver:
        stochastic = partial(stochastic_descent, seed=self.seed, batch_size=self.batch_size)
        solvers: dict[str, Any] = {"newton": newton, "gradient": gradient_descent, "sgd": stochastic}
        return partial(solvers[self.solver], max_iterations=self.max_iterations)

    def _check_options(self, examples: Examples, size: int) -> None:
        recipe, penalty = examples.recipe, self._penalty()
        if not isinstance(penalty, str) and (asked := _needing_likelihood(examples)):
            option = asked[0]
            detail = f"`{option}` asks for what holds only under maximum likelihood, so it takes no penalty or prior."
        elif isinstance(penalty, Firth) and self.solver != "newton":
            option, detail = "estimator/solver", "Firth's adjustment needs the Hessian, so its solver is `newton`."
        elif "covariance" in recipe.include and size > MAX_REPORTED_COVARIANCE:
            option, detail = "include", f"The covariance is given for at most {MAX_REPORTED_COVARIANCE} parameters."
        elif examples.clusters is not None and not np.ptp(examples.clusters):
            option, detail = "cluster", f"'{recipe.cluster}' has one value, and cluster errors need several."
        else:
            return
        raise invalid_option(option, detail)


class PenalizedRegression(Regression):
    penalty: PenaltyOption = "auto"
    """`auto` is maximum likelihood where that exists, and a weak normal prior for the terms where it does not."""

    def _penalty(self) -> PenaltyOption:
        return self.penalty


class BinaryRegression(PenalizedRegression):
    link: ClassVar[LinkName]

    def _likelihood(self, examples: Examples) -> Likelihood:
        return Binary(LINKS[self.link])

    def _scorer(self, frozen: Frozen, examples: Examples) -> RegressionScorer:
        positive: Literal[0, 1] = 1 if examples.positive else 0
        return BinaryScorer(score=frozen.score, uncertainty=None, link=self.link, positive=positive)


class Logistic(BinaryRegression):
    """p = 1 / (1 + exp(-η))."""

    kind: Literal["logistic"] = "logistic"
    link: ClassVar[LinkName] = "logit"


class Probit(BinaryRegression):
    """p = Φ(η)."""

    kind: Literal["probit"] = "probit"
    link: ClassVar[LinkName] = "probit"


class Cloglog(BinaryRegression):
    """p = 1 - exp(-exp η)."""

    kind: Literal["cloglog"] = "cloglog"
    link: ClassVar[LinkName] = "cloglog"


class Softmax(PenalizedRegression):
    """Multinomial logistic regression, with an equation for each class against the first."""

    kind: Literal["softmax"] = "softmax"
    supports: ClassVar[frozenset[str]] = frozenset({"many_classes", "terms", "inference"})

    def _likelihood(self, examples: Examples) -> Likelihood:
        return Multinomial(len(examples.classes) - 1)

    def _scorer(self, frozen: Frozen, examples: Examples) -> RegressionScorer:
        return SoftmaxScorer(score=frozen.score, uncertainty=None)

    def _equations(self, examples: Examples) -> list[Label | None]:
        return list(examples.classes[1:])

    def _class_order(self, examples: Examples) -> Integers:
        return np.arange(len(examples.classes), dtype=np.int32)


class BayesianLogistic(Regression):
    """Logistic regression under a normal prior, by the Laplace approximation."""

    kind: Literal["bayesian_logistic"] = "bayesian_logistic"
    prior: NormalPrior = NormalPrior()

    def _penalty(self) -> PenaltyOption:
        return self.prior

    def _likelihood(self, examples: Examples) -> Likelihood:
        return Binary(LINKS["logit"])

    def _scorer(self, frozen: Frozen, examples: Examples) -> RegressionScorer:
        uncertainty = frozen.uncertainty()
        assert uncertainty is not None
        positive: Literal[0, 1] = 1 if examples.positive else 0
        return PosteriorScorer(score=frozen.score, uncertainty=uncertainty, positive=positive)

    def _as_fitted(self, estimated: Estimated) -> Regression:
        return self

    def _included(self, estimated: Estimated) -> set[str]:
        small = estimated.objective.size <= 200
        return super()._included(estimated) | ({"covariance"} if small else set())


def _needing_likelihood(examples: Examples) -> list[str]:
    recipe = examples.recipe
    asked = {
        "select": recipe.select,
        "standard_errors": recipe.standard_errors != "model",
        "include": "likelihood_ratio" in recipe.include,
    }
    return [option for option, given in asked.items() if given]


def _warnings(estimated: Estimated, dropped: list[Dropped]) -> list[Notice]:
    warnings = [estimated.separation] if estimated.separation else []
    warnings += collinear_warnings(dropped)
    if estimated.examples.recipe.select:
        message = "The columns were chosen on these rows, so p-values, intervals and fit statistics are optimistic."
        warnings.append(Notice(code="selection", message=message))
    return warnings
