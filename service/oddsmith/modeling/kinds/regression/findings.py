"""A regression's coefficient table, its fit statistics, and the inference that was asked for."""

from collections.abc import Iterator
from math import log
from typing import Any

import numpy as np
from scipy import special

from oddsmith.modeling.kinds.regression.effects import marginal_effects
from oddsmith.modeling.kinds.regression.estimation import Estimated, Problem
from oddsmith.modeling.kinds.regression.penalties import NormalPrior
from oddsmith.modeling.kinds.regression.submodels import Submodels, criterion_costs
from oddsmith.modeling.results import (
    Coefficient,
    ColumnTest,
    CovarianceMatrix,
    Estimate,
    FitStatistics,
    Inflation,
    figures,
)
from oddsmith.schemas import Label, label_text
from oddsmith.stats.arrays import Z_95, Floats
from oddsmith.stats.inference import chi_square_tail, variance_inflation, wald_statistic
from oddsmith.stats.regression import null_loss

INTERCEPT = "(intercept)"


def describe(
    problem: Problem, estimated: Estimated, equations: list[Label | None], include: set[str]
) -> dict[str, Any]:
    """`equations` has the class that each is for, or None for a binary model's one."""
    table = _Table(estimated, equations)
    found: dict[str, Any] = {
        "coefficients": table.coefficients(),
        "fit": _fit_statistics(estimated),
        "tuning": estimated.tuning,
    }
    if "likelihood_ratio" in include and estimated.penalty == "none":
        found["column_tests"] = list(_column_tests(problem, estimated))
    if "marginal_effects" in include:
        classes = [None] if equations == [None] else estimated.examples.classes
        names, effects, errors = marginal_effects(estimated)
        rows = _wald_rows(classes, names, effects, errors, estimated.has_p_values) if names else []
        found["marginal_effects"] = [Estimate.model_validate(row) for row in rows]
    if "vif" in include:
        found["vif"] = _inflation(estimated)
    if "covariance" in include:
        found["covariance"] = table.covariance()
    if "trace" in include:
        found["trace"] = estimated.solution.trace
    return found


class _Table:
    """The estimates in the user's units and order."""

    def __init__(self, estimated: Estimated, equations: list[Label | None]) -> None:
        terms, design = estimated.terms, estimated.terms.design
        self._estimated, self._equations = estimated, equations
        self._order = np.append(0, 1 + np.argsort(terms.order))
        self._scales = np.append(1, terms.scales)
        self._origin = np.zeros(design.width)
        """The design's row where every term is 0."""
        self._origin[: 1 + len(design.dense)] = np.append(1, -design.center / design.scale)
        names = terms.blueprint.names(terms.features)
        self._names = [INTERCEPT, *(names[term] for term in np.sort(terms.order))]

    def coefficients(self) -> list[Coefficient]:
        estimated, covariance = self._estimated, self._estimated.covariance
        estimates = self._converted(estimated.coefficients, estimated.coefficients @ self._origin)
        errors = np.full_like(estimates, np.nan)
        if covariance:
            at_origin = covariance.of(np.kron(np.eye(len(estimates)), self._origin).astype(np.float64))
            errors = self._converted(np.sqrt(covariance.variances()), np.sqrt(at_origin))
        ratios = np.exp(estimates) if estimated.objective.likelihood.canonical else np.full_like(estimates, np.nan)
        rows = _wald_rows(self._equations, self._names, estimates, errors, estimated.has_p_values)
        return [
            Coefficient.model_validate(row | {"odds_ratio": ratio})
            for row, ratio in zip(rows, figures(ratios.ravel()), strict=True)
        ]

    def covariance(self) -> CovarianceMatrix | None:
        if self._estimated.covariance is None:
            return None
        change = np.diag(1 / self._scales)
        change[0] = self._origin
        change = np.kron(np.eye(len(self._equations)), change[self._order])
        prefixes = ["" if label is None else f"{label_text(label)}:" for label in self._equations]
        names = [prefix + name for prefix in prefixes for name in self._names]
        return CovarianceMatrix(terms=names, matrix=figures(change @ self._estimated.covariance.matrix() @ change.T))

    def _converted(self, standardized: Floats, intercepts: Floats) -> Floats:
        converted = standardized.reshape(len(intercepts), -1) / self._scales
        converted[:, 0] = intercepts
        return converted[:, self._order]


def _wald_rows(
    classes: list[Any], names: list[str], estimates: Floats, errors: Floats, tested: bool
) -> Iterator[dict[str, Any]]:
    z = estimates / errors if tested else np.full_like(estimates, np.nan)
    statistics = [
        estimates,
        errors,
        z,
        2 * special.ndtr(-np.abs(z)),
        estimates - Z_95 * errors,
        estimates + Z_95 * errors,
    ]
    keys = ("class", "term", "estimate", "std_error", "z", "p_value", "ci_low", "ci_high")
    for label, rows in zip(classes, figures(np.stack(statistics, axis=2)), strict=True):
        for name, row in zip(names, rows, strict=True):
            yield dict(zip(keys, [label, name, *row], strict=True))


def _fit_statistics(estimated: Estimated) -> FitStatistics:
    objective, solution = estimated.objective, estimated.solution
    loss, null = solution.loss, null_loss(objective)
    size = (
        estimated.coefficients.size
        if objective.lasso is None
        else np.count_nonzero((solution.beta != 0) | (objective.lasso == 0))
    )
    statistics: dict[str, Any] = {}
    if estimated.penalty == "none":
        costs = criterion_costs(objective.design.total_weight)
        statistics = {name: 2 * loss + cost * size for name, cost in costs.items()}
        if slopes := size - objective.likelihood.equations:
            statistic = max(2 * (null - loss), 0.0)
            statistics |= {"lr_statistic": statistic, "lr_p_value": chi_square_tail(statistic, int(slopes))}
    elif isinstance(estimated.penalty, NormalPrior) and objective.penalty:
        precisions = objective.penalty.ridge[objective.penalty.ridge > 0]
        flat = objective.likelihood.equations * log(2 * np.pi)
        volume = np.log(precisions).sum() + flat - solution.curvature.log_determinant()
        statistics = {"log_evidence": volume / 2 - loss - objective.penalty.at(solution.beta)}
    return FitStatistics(
        iterations=max(len(solution.trace) - 1, 1),
        parameters=size,
        log_likelihood=-loss,
        null_log_likelihood=-null,
        mcfadden_r2=1 - loss / null if null > 0 else None,
        standard_errors=estimated.standard_errors,
        **statistics,
    )


def _column_tests(problem: Problem, estimated: Estimated) -> Iterator[ColumnTest]:
    submodels, terms = Submodels(problem, estimated), estimated.terms
    effects = problem.terms.present_effects()
    for effect in effects:
        holding = [other for other in effects if set(effect) <= set(other)]
        loss, size = submodels.fit(frozenset(effects) - frozenset(holding))
        if not (degrees := estimated.objective.size - size):
            continue
        statistic = max(2 * (loss - estimated.solution.loss), 0.0)
        tested = estimated.objective.parameters(terms.columns_of(holding))
        wald = None
        if estimated.covariance and tested.sum() == degrees:
            wald = wald_statistic(estimated.coefficients.ravel(), estimated.covariance, tested)
        yield ColumnTest(
            column=terms.name(effect),
            df=degrees,
            lr_statistic=statistic,
            lr_p_value=chi_square_tail(statistic, degrees),
            wald_statistic=wald,
            wald_p_value=None if wald is None else chi_square_tail(wald, degrees),
        )


def _inflation(estimated: Estimated) -> list[Inflation]:
    terms = estimated.terms
    groups = {terms.name(effect): terms.columns_of([effect]) for effect in terms.present_effects()}
    factors = variance_inflation(terms.design, list(groups.values()))
    return [
        Inflation(column=name, df=int(group.sum()), vif=factor)
        for (name, group), factor in zip(groups.items(), factors, strict=True)
    ]
