"""Stored models against each other: their criteria, and likelihood-ratio tests between nested ones."""

from collections.abc import Mapping
from itertools import pairwise

from oddsmith.display.blocks import Document
from oddsmith.display.models import describe_comparison
from oddsmith.display.printable import Printable
from oddsmith.errors import InvalidInput
from oddsmith.modeling.encodings import Encoding, NumberEncoding
from oddsmith.modeling.kinds.regression.scorers import RegressionScorer
from oddsmith.modeling.model import Model
from oddsmith.schemas import Answer
from oddsmith.stats.inference import chi_square_tail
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
    lr_p_value: float


class Comparison(Printable, Answer):
    models: list[ComparedModel]
    """From the fewest parameters to the most."""
    tests: list[NestedTest]
    """Each model against the next."""

    def describe(self) -> Document:
        return describe_comparison(self)


def compare_nested(models: Mapping[str, Model]) -> Comparison:
    if len(models) < 2:
        raise InvalidInput("not_comparable", "Give at least two different models to compare.")
    rows = sorted((_row(name, model) for name, model in models.items()), key=lambda row: row.parameters)
    tests = []
    for smaller, larger in pairwise(rows):
        if fault := _fault(models[smaller.model], models[larger.model]):
            detail = f"{smaller.model} and {larger.model} have no likelihood-ratio test: {fault}."
            raise InvalidInput("not_comparable", f"{detail} Compare them with /cv or /evaluate instead.")
        degrees = larger.parameters - smaller.parameters
        statistic = max(2 * (larger.log_likelihood - smaller.log_likelihood), 0.0)
        p_value = chi_square_tail(statistic, degrees)
        tests.append(
            NestedTest(
                smaller=smaller.model, larger=larger.model, df=degrees, lr_statistic=statistic, lr_p_value=p_value
            )
        )
    return Comparison(models=rows, tests=tests)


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
    if small.fit.parameters == large.fit.parameters or not _is_nested(smaller, larger):
        return "neither is the other with terms left out"
    return None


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
