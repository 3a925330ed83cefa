"""A regression against smaller ones: its fit statistics, and a test of each column."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from oddsmith.modeling.kinds.regression.estimated import Estimated
from oddsmith.modeling.kinds.regression.estimation import Problem
from oddsmith.modeling.kinds.regression.penalties import NormalPrior
from oddsmith.modeling.kinds.regression.sampling_design import criterion_costs, independent_units
from oddsmith.modeling.kinds.regression.submodels import Submodels
from oddsmith.modeling.kinds.regression.validity import Validity
from oddsmith.modeling.results import ColumnTest, FitStatistics
from oddsmith.stats.arrays import Flags
from oddsmith.stats.inference import chi_square_tail, rao_scott_tail, wald_statistic, wald_tail
from oddsmith.stats.priors import log_evidence
from oddsmith.stats.regression import null_loss


def fit_statistics(problem: Problem, estimated: Estimated, validity: Validity) -> FitStatistics:
    solution = estimated.solution
    loss = solution.loss if estimated.least_loss is None else estimated.least_loss
    null = null_loss(problem.objective)
    statistics: dict[str, Any] = {}
    if estimated.least_loss is not None:
        statistics |= _criteria(estimated, loss)
        slopes = problem.objective.parameters(np.arange(estimated.terms.design.width) > 0)
        if slopes.any():
            statistic = max(2 * (null - loss), 0.0)
            p_value = _likelihood_ratio_tail(estimated, validity, statistic, slopes, int(slopes.sum()))
            statistics |= {"lr_statistic": statistic, "lr_p_value": p_value}
    if isinstance(estimated.penalty, NormalPrior):
        statistics["log_evidence"] = log_evidence(estimated.objective, solution)
    return FitStatistics(
        iterations=max(len(solution.trace) - 1, 1),
        parameters=_free_parameters(estimated),
        log_likelihood=0.0 - loss,
        null_log_likelihood=-null,
        mcfadden_r2=1 - loss / null if null > 0 else None,
        standard_errors=estimated.standard_errors,
        degrees_of_freedom=estimated.degrees,
        **statistics,
    )


def _free_parameters(estimated: Estimated) -> int:
    if estimated.objective.lasso is None:
        return estimated.coefficients.size
    equations = len(estimated.coefficients)
    slopes = estimated.solution.beta.reshape(-1, estimated.terms.design.width)[:, 1:]
    # A softmax has one equation to spare, so a term in all of them has one parameter fewer.
    return equations + int(np.minimum(np.count_nonzero(slopes, axis=0), equations).sum())


def _criteria(estimated: Estimated, loss: float) -> dict[str, float]:
    found: dict[str, float] = {}
    size: float = estimated.coefficients.size
    if estimated.has_p_values and independent_units(estimated.examples) is not None:
        size = estimated.effective_parameters
        found["effective_parameters"] = size
    return found | {name: 2 * loss + cost * size for name, cost in criterion_costs(estimated.examples).items()}


def column_tests(problem: Problem, estimated: Estimated, validity: Validity) -> Iterator[ColumnTest]:
    assert estimated.least_loss is not None
    submodels, terms = Submodels(problem, estimated), estimated.terms
    effects = problem.terms.present_effects()
    for effect in effects:
        holding = [other for other in effects if set(effect) <= set(other)]
        smaller = submodels.fit(frozenset(effects) - frozenset(holding))
        if not (degrees := estimated.coefficients.size - smaller.parameters):
            continue
        statistic = max(2 * (smaller.loss - estimated.least_loss), 0.0)
        tested = problem.objective.parameters(terms.columns_of(holding))
        wald = None
        if estimated.covariance and _can_use_covariance(estimated, validity, tested, degrees):
            wald = wald_statistic(estimated.coefficients.ravel()[tested], estimated.covariance.among(tested))
        lr_p_value = _likelihood_ratio_tail(estimated, validity, statistic, tested, degrees)
        wald_p_value = wald_tail(wald, degrees, estimated.degrees)
        if validity.is_biased_by_gaps(tested):
            lr_p_value = wald_p_value = None
        yield ColumnTest(
            column=terms.name(effect),
            df=degrees,
            lr_statistic=statistic,
            lr_p_value=lr_p_value,
            wald_statistic=wald,
            wald_p_value=wald_p_value,
        )


def _can_use_covariance(estimated: Estimated, validity: Validity, tested: Flags, degrees: int) -> bool:
    """Whether the tested parameters are all that the smaller model lacks, and each has an error."""
    return tested.sum() == degrees and not (estimated.separated | validity.on_few_clusters.ravel())[tested].any()


def _likelihood_ratio_tail(
    estimated: Estimated, validity: Validity, statistic: float, tested: Flags, degrees: int
) -> float | None:
    if independent_units(estimated.examples) is None:
        return chi_square_tail(statistic, degrees)
    if not estimated.degrees or not _can_use_covariance(estimated, validity, tested, degrees):
        return None
    assert estimated.covariance is not None
    robust = estimated.covariance.among(tested)
    return rao_scott_tail(statistic, robust, estimated.naive_covariance.among(tested), estimated.degrees)
