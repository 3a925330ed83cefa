"""Stored models against each other: their criteria, and likelihood-ratio tests between nested ones."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from oddsmith.display.blocks import Document
from oddsmith.display.models import describe_comparison
from oddsmith.display.printable import Printable
from oddsmith.errors import InvalidInput
from oddsmith.modeling.encodings import Encoding, NumberEncoding
from oddsmith.modeling.kinds.regression.scorers import RegressionScorer
from oddsmith.modeling.model import Model
from oddsmith.modeling.results import INTERCEPT, Coefficient
from oddsmith.schemas import Answer, Notice, omitted
from oddsmith.stats.inference import chi_square_tail, wald_statistic, wald_tail
from oddsmith.tables.columns import Feature


class ComparedModel(Answer):
    model: str
    parameters: int
    log_likelihood: float
    aic: float
    kic: float
    bic: float


class NestedTest(Answer):
    smaller: str
    larger: str
    df: int
    lr_statistic: float
    lr_p_value: float | None
    """Null where clusters, sampling weights or imputed gaps would make it wrong."""
    wald_statistic: float | None = omitted()
    """Under clusters or sampling weights, from the larger model's covariance."""
    wald_p_value: float | None = omitted()


class Comparison(Printable, Answer):
    models: list[ComparedModel]
    """From the fewest parameters to the most."""
    tests: list[NestedTest]
    """Each model against the next."""
    warnings: list[Notice] = omitted([])

    def describe(self) -> Document:
        return describe_comparison(self)


def compare_nested(models: Mapping[str, Model]) -> Comparison:
    if len(models) < 2:
        raise InvalidInput("not_comparable", "Give at least two different models to compare.")
    rows = sorted((_row(name, model) for name, model in models.items()), key=lambda row: row.parameters)
    tests = []
    warnings: list[Notice] = []
    for smaller, larger in pairwise(rows):
        if fault := _fault(models[smaller.model], models[larger.model]):
            detail = f"{smaller.model} and {larger.model} have no likelihood-ratio test: {fault}."
            raise InvalidInput("not_comparable", f"{detail} Compare them with /cv or /evaluate instead.")
        tests.append(_test(smaller, larger, models, warnings))
    return Comparison(models=rows, tests=tests, warnings=warnings)


def _test(
    smaller: ComparedModel, larger: ComparedModel, models: Mapping[str, Model], warnings: list[Notice]
) -> NestedTest:
    small, large = models[smaller.model], models[larger.model]
    degrees = larger.parameters - smaller.parameters
    statistic = max(2 * (larger.log_likelihood - smaller.log_likelihood), 0.0)
    test = NestedTest(smaller=smaller.model, larger=larger.model, df=degrees, lr_statistic=statistic, lr_p_value=None)
    added = _added_terms(small, large)
    are_tested = all(row.p_value is not None for row in added)
    is_imputed = any(notice.code == "imputation" for notice in small.summary.warnings)
    if is_imputed and not (added and are_tested):
        reason = "both impute gaps, which can bias it. Train them on the same rows with no gap"
    elif not _is_design_based(large):
        return test.model_copy(update={"lr_p_value": chi_square_tail(statistic, degrees)})
    else:
        if are_tested and len(added) == degrees:
            wald = _wald_statistic(large, added)
            p_value = wald_tail(wald, degrees, large.summary.fit.degrees_of_freedom)
            test = test.model_copy(update={"wald_statistic": wald, "wald_p_value": p_value})
        reason = "it would ignore their clusters or sampling weights. `include: likelihood_ratio` has a corrected one"
    message = f"{smaller.model} and {larger.model} get no likelihood-ratio p-value, since {reason}."
    warnings.append(Notice(code="inference_unavailable", message=message))
    return test


def _is_design_based(model: Model) -> bool:
    return model.summary.fit.standard_errors in ("cluster", "sampling")


def _added_terms(smaller: Model, larger: Model) -> list[Coefficient]:
    known = {row.term for row in smaller.summary.coefficients or []}
    return [row for row in larger.summary.coefficients or [] if row.term not in known]


def _wald_statistic(model: Model, tested: list[Coefficient]) -> float | None:
    scorer = model.scorer
    if not isinstance(scorer, RegressionScorer) or scorer.uncertainty is None:
        return None
    names = [INTERCEPT, *scorer.score.blueprint.names(model.summary.features)]
    chosen = np.tile(np.isin(names, [row.term for row in tested]), len(scorer.score.slopes))
    if chosen.sum() != len(tested):  # two terms have one name
        return None
    # In standard errors, whose squares cannot overflow. A sandwich is all in its root.
    root = scorer.uncertainty.root[chosen] / np.array([[row.std_error] for row in tested])
    return wald_statistic(np.array([row.z for row in tested]), root @ root.T)


def _row(name: str, model: Model) -> ComparedModel:
    fit = model.summary.fit
    if model.summary.coefficients is None or None in (fit.log_likelihood, fit.aic, fit.kic, fit.bic):
        raise InvalidInput(
            "not_comparable",
            f"{name} is not a regression fitted by maximum likelihood, so its likelihood cannot be tested. "
            "Compare it with /cv or /evaluate instead.",
        )
    return ComparedModel.model_validate({"model": name, **fit.model_dump()})


def _fault(smaller: Model, larger: Model) -> str | None:
    small, large = smaller.summary, larger.summary
    if small.target != large.target or not smaller.baseline.same_rows(larger.baseline):
        return "they were trained on different rows"
    if (small.estimator.kind, small.positive, small.offset) != (large.estimator.kind, large.positive, large.offset):
        return "their kinds, positive classes or offsets differ"
    if _is_design_based(smaller) != _is_design_based(larger) or _differ(small.cluster, large.cluster):
        return "their clusters or kinds of weights differ"
    if _differ(small.weight_kind, large.weight_kind) and smaller.baseline.weights is not None:
        return "their kinds of weights differ"
    if small.fit.parameters == large.fit.parameters or not _is_nested(smaller, larger):
        return "neither is the other with terms left out"
    return None


def _differ(first: str | None, second: str | None) -> bool:
    """A model file of version 1 does not say, and so differs from none."""
    return None not in (first, second) and first != second


def _is_nested(smaller: Model, larger: Model) -> bool:
    small, small_effects = _structure(smaller)
    large, large_effects = _structure(larger)
    return small_effects <= large_effects and all(_spans(*large[name], *small[name]) for name in small)


def _structure(model: Model) -> tuple[dict[str, tuple[Feature, Encoding]], set[frozenset[str]]]:
    """Each column with its encoding, and the columns in each effect."""
    if not isinstance(model.scorer, RegressionScorer):
        return {}, {frozenset()}
    features, blueprint = model.summary.features, model.scorer.score.blueprint
    columns = {
        feature.name: (feature, encoding) for feature, encoding in zip(features, blueprint.encodings, strict=True)
    }
    return columns, {frozenset(features[at].name for at in effect) for effect in blueprint.effects}


def _spans(feature: Feature, encoding: Encoding, other_feature: Feature, other: Encoding) -> bool:
    """Whether one column's terms can give any curve that the other's can."""
    if not isinstance(encoding, NumberEncoding):
        return set(feature.pooled) <= set(other_feature.pooled)
    return isinstance(other, NumberEncoding) and encoding.log == other.log and set(other.knots) <= set(encoding.knots)
