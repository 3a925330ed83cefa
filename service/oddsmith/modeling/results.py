"""What a fit reports. A figure that does not apply to the model is null."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from oddsmith.modeling.recipe import Criterion
from oddsmith.schemas import Answer, Label, omitted
from oddsmith.stats.arrays import Floats

INTERCEPT = "(intercept)"


def figures(array: Floats) -> Any:
    """Nested lists for an answer, with null for what is undefined or overflowed."""
    finite = np.isfinite(array)
    return (array if finite.all() else np.where(finite, array, None)).tolist()  # type: ignore[call-overload]


class Estimate(Answer):
    class_: Label | None = omitted(alias="class")
    """With more than one equation, the class that this row belongs to."""
    term: str
    estimate: float | None
    std_error: float | None = None
    """Under a prior, the posterior standard deviation."""
    z: float | None = None
    p_value: float | None = None
    ci_low: float | None = None
    """The lower end of a 95% Wald interval; under a prior, of a credible interval."""
    ci_high: float | None = None


class Coefficient(Estimate):
    odds_ratio: float | None = None
    """exp(estimate), for logit links."""
    separated: bool = omitted(False)
    """The likelihood gives this term no finite estimate, and the weak prior holds it."""


StandardErrors = Literal["model", "robust", "sampling", "cluster"]


class FitStatistics(Answer):
    converged: bool = True
    iterations: int
    parameters: int
    """Free parameters, the intercept included."""
    log_likelihood: float | None = None
    """Of the classes given the features. It never includes a penalty. Under separation it is the limit."""
    null_log_likelihood: float | None = None
    lr_statistic: float | None = None
    lr_p_value: float | None = None
    mcfadden_r2: float | None = None
    aic: float | None = None
    kic: float | None = None
    bic: float | None = None
    log_evidence: float | None = omitted()
    """The log marginal likelihood, by the Laplace approximation."""
    standard_errors: StandardErrors = omitted("model")
    degrees_of_freedom: int | None = omitted()
    """Under clusters or sampling weights, those of the t distribution behind the p-values and intervals."""
    effective_parameters: float | None = omitted()
    """Under clusters or sampling weights, the sum of the parameters' design effects, which the criteria count."""


class ColumnTest(Answer):
    """Tests that all of a column's coefficients are 0, with those of the interactions that hold it."""

    column: str
    df: int
    lr_statistic: float
    lr_p_value: float | None
    """Under clusters or sampling weights, with Rao and Scott's correction."""
    wald_statistic: float | None
    wald_p_value: float | None


class Inflation(Answer):
    column: str
    df: int
    vif: float | None
    """The variance inflation factor; for a column of several terms, the generalised one."""


class CovarianceMatrix(Answer):
    terms: list[str]
    matrix: list[list[float | None]]


class SelectionStep(Answer):
    action: Literal["start", "add", "drop", "subset"]
    column: str | None = omitted()
    columns: list[str]
    """The columns and interactions in the model after this step."""
    value: float
    """The criterion."""


class Selection(Answer):
    criterion: Criterion
    selected: list[str]
    path: list[SelectionStep]
    """Each step; over all subsets, the best subset of each size."""


class Tuning(Answer):
    """The path along which a penalty's strength was cross-validated."""

    folds: int
    strengths: list[float]
    log_loss: list[float]
    strength: float = Field(description="The strength with the least log loss, which the model uses.")


class CompleteRows(Answer):
    """The same model fitted to the rows with no gap, where the imputed fit is for scoring."""

    rows: int
    coefficients: list[Coefficient]
    fit: FitStatistics
    column_tests: list[ColumnTest] | None = omitted()
    marginal_effects: list[Estimate] | None = omitted()


class Findings(Answer):
    """The part of a model's summary that its kind supplies."""

    coefficients: list[Coefficient] | None = omitted()
    fit: FitStatistics
    complete_rows: CompleteRows | None = omitted()
    tuning: Tuning | None = omitted()
    selection: Selection | None = omitted()
    column_tests: list[ColumnTest] | None = omitted()
    marginal_effects: list[Estimate] | None = omitted()
    """The average change in probability for one unit of a number, or from the reference to a level."""
    vif: list[Inflation] | None = omitted()
    covariance: CovarianceMatrix | None = omitted()
    trace: list[float] | None = omitted()
    """The loss, penalty included, at the start and after each iteration."""
