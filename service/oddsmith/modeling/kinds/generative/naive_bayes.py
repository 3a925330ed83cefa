"""Naive Bayes: within a class, the columns are independent."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from oddsmith.errors import invalid_option
from oddsmith.modeling.examples import Examples
from oddsmith.modeling.faults import out_of_range
from oddsmith.modeling.kinds.base import Fit, HeldOut
from oddsmith.modeling.kinds.generative.common import (
    MAX_PSEUDO_COUNT,
    WithPriors,
    add_unlabeled,
    binary_codes,
    by_class,
    fold_sums,
    for_each_class,
    has_unlabeled,
    tally_labelled,
)
from oddsmith.modeling.kinds.generative.naive_bayes_scorer import Discrete, NaiveBayesScorer, Normal
from oddsmith.modeling.kinds.parameters import GaussianColumn, LevelColumn, NaiveBayesParameters
from oddsmith.modeling.option_types import ByLabel, one_message
from oddsmith.modeling.results import FitStatistics
from oddsmith.schemas import Label, Notice, Options, listed, omitted
from oddsmith.stats.arrays import Flags, Floats, Integers
from oddsmith.stats.likelihoods import log_normalized
from oddsmith.stats.naive_bayes import VARIANCE_FLOOR, Levels, MixedColumns, Tallies, level_scores, smoothed
from oddsmith.stats.naive_bayes_folds import score_out_of_fold
from oddsmith.tables.columns import Dropped, Feature, Values

Concentration = Annotated[float, Field(ge=1, le=MAX_PSEUDO_COUNT)]


class Beta(Options):
    """A prior on the probability of one of two outcomes. Beta(1, 1) is flat, and Beta(2, 2) adds one to each."""

    kind: Literal["beta"] = "beta"
    alpha: Concentration
    """For 1, true or the second level; among classes, for the positive one."""
    beta: Concentration


class Dirichlet(Options):
    """A prior on the probabilities of any number of outcomes, which adds `alpha` - 1 to each count."""

    kind: Literal["dirichlet"] = "dirichlet"
    alpha: Concentration


class ClassDirichlet(Options):
    """A prior on the probabilities of the classes, which adds `alpha` - 1 to each one's count."""

    kind: Literal["dirichlet"] = "dirichlet"
    alpha: Concentration | ByLabel[Concentration] | list[Concentration]
    """One for all classes, or one for each, by name or in order."""


PRIOR_FORMS = 'Give {"kind": "beta", "alpha": A, "beta": B} or {"kind": "dirichlet", "alpha": A}, each at least 1'
FeaturePrior = Annotated[Beta | Dirichlet, one_message(PRIOR_FORMS)]
ClassPrior = Annotated[Beta | ClassDirichlet, one_message(f"{PRIOR_FORMS}. Fixed probabilities go in `priors`")]


class NaiveBayes(WithPriors):
    """Independent columns within each class: Bernoulli, categorical or Gaussian. Missing cells are skipped."""

    kind: Literal["naive_bayes"] = "naive_bayes"
    smoothing: float = Field(1, ge=0, le=MAX_PSEUDO_COUNT)
    """Added to the count of each level in each class. 0 is maximum likelihood."""
    feature_prior: FeaturePrior | None = omitted()
    """For the posterior mode, in place of `smoothing`. A Beta prior covers only the columns with two levels."""
    class_prior: ClassPrior | None = omitted()
    """For the posterior mode of the classes' probabilities, in place of their plain shares."""

    @model_validator(mode="after")
    def _one_source_of_priors(self) -> Self:
        if self.priors is not None and self.class_prior is not None:
            raise ValueError("Give `priors` or `class_prior`, not both")
        return self

    def fit(self, examples: Examples) -> Fit:
        with np.errstate(all="ignore"):  # what overflows is refused by name
            table = _Table.of(examples)
            labelled = tally_labelled(examples, table.columns.tally)
            flat = labelled.moments.flat

            def log_joint(tallies: Tallies) -> Floats:
                scores = table.columns.log_likelihoods(*tallies.moments.gaussians(flat), self._smoothed(tallies))
                return scores + np.log(self.class_shares(tallies.classes, examples))[:, None]

            tallies, steps = add_unlabeled(examples, labelled, table.columns.tally, log_joint)
            columns = table.distributions(tallies, flat, self._smoothed(tallies))
        scorer = NaiveBayesScorer(priors=self.class_shares(tallies.classes, examples), columns=columns)

        def describe() -> dict[str, Any]:
            free = sum(column.free_parameters for column in columns) + self.free_priors(examples)
            parameters = _parameters(scorer, table.features, examples.classes)
            return {"fit": FitStatistics(iterations=steps, parameters=free), "parameters": parameters}

        warnings = table.floor_warnings(flat & (labelled.moments.counts > 0))
        return Fit(self, table.features, scorer, describe, warnings, table.dropped, scorer.priors)

    def hold_out(self, examples: Examples, folds: Integers) -> HeldOut | None:
        if has_unlabeled(examples):
            return None
        sums = fold_sums(examples, folds)
        with np.errstate(all="ignore"):  # in folds that are left undone
            scores, exact = score_out_of_fold(_Table.of(examples).columns, sums, self._pseudo_counts)
            scores += np.log(self.class_shares(sums.class_weights, examples))[:, folds]
            return HeldOut(log_normalized(scores), sums.complete & exact)

    def class_shares(self, counts: Floats, examples: Examples) -> Floats:
        return super().class_shares((counts.T + self._class_concentrations(examples) - 1).T, examples)

    def _pseudo_counts(self, levels: int) -> Floats:
        match self.feature_prior:
            case Beta(alpha=alpha, beta=beta) if levels == 2:
                return np.array([beta - 1, alpha - 1])
            case Dirichlet(alpha=alpha):
                return np.full(levels, alpha - 1)
        return np.full(levels, self.smoothing)

    def _smoothed(self, tallies: Tallies) -> list[Floats]:
        return [smoothed(counts, self._pseudo_counts(counts.shape[1])) for counts in tallies.levels]

    def _class_concentrations(self, examples: Examples) -> Floats | float:
        match self.class_prior:
            case Beta(alpha=alpha, beta=beta) if len(examples.classes) == 2:
                return np.where(np.arange(2) == examples.positive, alpha, beta)
            case Beta():
                raise invalid_option(
                    "estimator/class_prior", "A Beta prior is for two classes. Give a Dirichlet prior."
                )
            case ClassDirichlet(alpha=dict() | list() as alphas):
                return for_each_class(alphas, examples.classes, "class_prior/alpha")
            case ClassDirichlet(alpha=float(alpha)):
                return alpha
        return 1


Form = Literal["normal", "binary", "category"]


@dataclass(frozen=True)
class _Table:
    """The examples' columns, sorted by the distribution that each one takes."""

    features: list[Feature]
    forms: list[Form]
    columns: MixedColumns
    dropped: list[Dropped]

    @classmethod
    def of(cls, examples: Examples) -> "_Table":
        features, numbers, levels, dropped = [], [], [], []
        forms: list[Form] = []
        for feature, values in zip(examples.columns.features, examples.columns.values, strict=True):
            if feature.missing and _has_one_value(feature, values):
                detail = "Its cells that are not missing all have one value, and naive Bayes skips missing cells."
                dropped.append(Dropped(name=feature.name, reason="constant", detail=detail))
                continue
            features.append(feature)
            if feature.levels:
                forms.append("category")
                levels.append(Levels(values, len(feature.levels)))
            elif (codes := binary_codes(feature, values)) is not None:
                forms.append("binary")
                levels.append(Levels(codes, 2))
            else:
                forms.append("normal")
                numbers.append(values)
        columns = MixedColumns.arranged(numbers, levels, examples.labels, examples.weights, len(examples.classes))
        return cls(features, forms, columns, dropped)

    @cached_property
    def normal_names(self) -> list[str]:
        return [feature.name for feature, form in zip(self.features, self.forms, strict=True) if form == "normal"]

    def distributions(self, tallies: Tallies, flat: Flags, smoothed: list[Floats]) -> list[Normal | Discrete]:
        normals, counts = self._normals(tallies, flat), zip(tallies.levels, smoothed, strict=True)
        total = tallies.classes.sum()
        return [next(normals) if form == "normal" else _discrete(form, *next(counts), total) for form in self.forms]

    def _normals(self, tallies: Tallies, flat: Flags) -> Iterator[Normal]:
        moments, design = tallies.moments, self.columns.numbers
        (means, variances), (mean, variance) = moments.gaussians(flat), moments.overall
        seen = moments.counts.sum(axis=0) / tallies.classes.sum()
        averages = seen * (np.log(variances[0] / variances) - (variance + (mean - means) ** 2) / variances) / 2
        deviations = np.sqrt(variances) * design.scale
        parts = np.array([design.center + means * design.scale, deviations, averages, 1 / deviations])
        if not (finite := np.isfinite(parts).all(axis=(0, 1))).all():
            raise out_of_range([self.normal_names[finite.argmin()]])
        return (
            Normal(means=each[0], deviations=each[1], average=each[2]) for each in parts.transpose(2, 0, 1).tolist()
        )

    def floor_warnings(self, floored: Flags) -> list[Notice]:
        names = [self.normal_names[at] for at in np.flatnonzero(floored.any(axis=0))]
        message = (
            f"{listed(names)} did not vary within some class, so its variance there is {VARIANCE_FLOOR:g} of its "
            "variance over all rows. Any other value all but rules that class out. "
            "If the column has few values, give it the type `category`."
        )
        return [Notice(code="variance_floor", message=message, columns=names)] if names else []


def _has_one_value(feature: Feature, values: Values) -> bool:
    return len(feature.levels) == 1 if feature.levels else bool(np.nanmin(values) == np.nanmax(values))


def _discrete(form: Literal["binary", "category"], seen: Floats, counts: Floats, total: float) -> Discrete:
    scores, _ = level_scores(counts, counts.sum(axis=1, keepdims=True))
    return Discrete(form=form, counts=counts, average=(scores @ seen.sum(axis=0) / total).tolist())


def _parameters(scorer: NaiveBayesScorer, features: list[Feature], classes: list[Label]) -> NaiveBayesParameters:
    def described(column: Normal | Discrete, feature: Feature) -> GaussianColumn | LevelColumn:
        if isinstance(column, Normal):
            squares = (each * each for each in column.deviations)
            variances = by_class(classes, (square if square < np.inf else None for square in squares))
            return GaussianColumn(name=feature.name, means=by_class(classes, column.means), variances=variances)
        return LevelColumn(
            name=feature.name,
            distribution="categorical" if feature.levels and not isinstance(feature.levels[0], bool) else "bernoulli",
            levels=feature.levels or [0, 1],
            probabilities=by_class(classes, (column.counts / column.counts.sum(axis=1, keepdims=True)).tolist()),
        )

    columns = list(map(described, scorer.columns, features))
    return NaiveBayesParameters(priors=by_class(classes, scorer.priors.tolist()), columns=columns)
