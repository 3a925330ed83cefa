"""What a regression reports: its coefficients, its fit statistics, and the inference that was asked for."""

from typing import Any

import numpy as np

from oddsmith.modeling.kinds.regression.cautions import cautions, imputation, missing_tests
from oddsmith.modeling.kinds.regression.coefficients import CoefficientTable, wald_rows
from oddsmith.modeling.kinds.regression.complete_rows import fit_complete_rows
from oddsmith.modeling.kinds.regression.effects import marginal_effects
from oddsmith.modeling.kinds.regression.estimated import Estimated
from oddsmith.modeling.kinds.regression.estimation import Problem
from oddsmith.modeling.kinds.regression.nested_tests import column_tests, fit_statistics
from oddsmith.modeling.kinds.regression.penalties import PenaltyOption
from oddsmith.modeling.kinds.regression.validity import Validity
from oddsmith.modeling.results import CompleteRows, Estimate, Inflation
from oddsmith.schemas import Label, Notice
from oddsmith.stats.inference import variance_inflation


def describe(
    problem: Problem, estimated: Estimated, penalty: PenaltyOption, equations: list[Label | None], include: set[str]
) -> dict[str, Any]:
    """`penalty` is the one asked for. `equations` has the class that each is for, or None for a binary model's one."""
    table = CoefficientTable(estimated, equations)
    found: dict[str, Any] = {"tuning": estimated.tuning}
    warnings: list[Notice] = []
    complete_table = None
    has_inference = estimated.least_loss is not None or np.isfinite(table.errors).any()
    if has_inference and estimated.imputed_features:
        complete_problem, complete = fit_complete_rows(problem, estimated, penalty) or (None, None)
        warnings.append(imputation(estimated, complete))
        if complete_problem and complete:
            complete_table = CoefficientTable(complete, equations)
            found["complete_rows"], its_warnings = _complete_rows(complete_problem, complete_table, include)
            warnings += its_warnings

    validity = Validity.of(table, complete_table)
    found |= _inference(problem, table, validity, include)
    own = list(cautions(table, validity))
    said = [*own, *filter(None, [estimated.separation])]
    found["warnings"] = own + [notice for notice in warnings if not _repeats(notice, said)]
    if "likelihood_ratio" in include:
        found["warnings"] += missing_tests(estimated)
    if "vif" in include:
        found["vif"] = _inflation(estimated)
    if "covariance" in include:
        found["covariance"] = table.covariance()
    if "trace" in include:
        found["trace"] = estimated.solution.trace
    return found


def _inference(problem: Problem, table: CoefficientTable, validity: Validity, include: set[str]) -> dict[str, Any]:
    """The fields that the summary and its `complete_rows` both have."""
    estimated = table.estimated
    found: dict[str, Any] = {
        "coefficients": table.coefficients(validity.withheld),
        "fit": fit_statistics(problem, estimated, validity),
    }
    if "likelihood_ratio" in include and estimated.least_loss is not None:
        found["column_tests"] = list(column_tests(problem, estimated, validity))
    if "marginal_effects" in include:
        found["marginal_effects"] = _marginal_effects(problem, table, validity)
    return found


def _complete_rows(problem: Problem, table: CoefficientTable, include: set[str]) -> tuple[CompleteRows, list[Notice]]:
    validity = Validity.of(table)
    fields = _inference(problem, table, validity, include)
    separation = [table.estimated.separation] if table.estimated.separation else []
    warnings = [
        notice.model_copy(update={"message": f"In `complete_rows`: {notice.message}"})
        for notice in (*separation, *cautions(table, validity))
    ]
    return CompleteRows(rows=problem.examples.columns.rows, **fields), warnings


def _repeats(notice: Notice, said: list[Notice]) -> bool:
    """The complete rows mostly give cause for the same warnings. Those of clusters differ in what they withhold."""
    if notice.code == "few_clusters":
        return any(notice.message.endswith(each.message) for each in said)
    return any((notice.code, notice.columns) == (each.code, each.columns) for each in said)


def _marginal_effects(problem: Problem, table: CoefficientTable, validity: Validity) -> list[Estimate]:
    """An effect has an error, a test and an interval only where each of the terms behind it has."""
    estimated = table.estimated
    names, behind, effects, errors = marginal_effects(estimated, problem.objective.likelihood)
    if not names:
        return []
    errors[:, behind @ table.separated.any(axis=0)] = np.nan
    withheld = np.broadcast_to(behind @ validity.withheld.any(axis=0), effects.shape)
    classes = [None] if table.equations == [None] else estimated.examples.classes
    return [Estimate.model_validate(row) for row in wald_rows(estimated, classes, names, effects, errors, withheld)]


def _inflation(estimated: Estimated) -> list[Inflation]:
    terms = estimated.terms
    groups = {terms.name(effect): terms.columns_of([effect]) for effect in terms.present_effects()}
    factors = variance_inflation(terms.design, list(groups.values()))
    return [
        Inflation(column=name, df=int(group.sum()), vif=factor)
        for (name, group), factor in zip(groups.items(), factors, strict=True)
    ]
