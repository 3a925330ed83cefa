"""Naive Bayes: within a class, the columns are independent."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from oddsmith.errors import invalid_option
from oddsmith.modeling.examples import Examples
from oddsmith.modeling.kinds.base import Fit, HeldOut
from oddsmith.modeling.kinds.generative.common import (
    MAX_PSEUDO_COUNT,
    WithPriors,
    add_unlabeled,
    fold_cases,
    fold_sums,
    for_each_class,
    has_unlabeled,
    tally_labelled,
)
from oddsmith.modeling.kinds.generative.distributions import DistributionOption, choose_distributions
from oddsmith.modeling.kinds.generative.naive_bayes_scorer import NaiveBayesScorer
from oddsmith.modeling.kinds.generative.naive_bayes_table import Smoothed, SortedTable
from oddsmith.modeling.option_types import ByLabel, one_message
from oddsmith.modeling.results import FitStatistics
from oddsmith.schemas import Options, omitted
from oddsmith.stats.arrays import Flags, Floats, Integers
from oddsmith.stats.likelihoods import log_normalized
from oddsmith.stats.naive_bayes import Tallies, smoothed
from oddsmith.stats.naive_bayes_folds import score_out_of_fold

MAX_SHORTCUT_CELLS = 20_000_000
"""Counts above 0 times classes. Past this, refitting takes less memory than the shortcut."""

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
    """Bernoulli, categorical, Gaussian or multinomial columns within each class. Missing cells are skipped."""

    kind: Literal["naive_bayes"] = "naive_bayes"
    distribution: DistributionOption = omitted("auto")
    """Of the numeric columns: one for all, or by column name. `auto` takes word counts as multinomial."""
    smoothing: float = Field(1, ge=0, le=MAX_PSEUDO_COUNT)
    """Added to the count of each level, or multinomial column, in each class. 0 is maximum likelihood."""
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
            choice = choose_distributions(examples, self.distribution)
            table = SortedTable.of(examples, choice)
            labelled = tally_labelled(examples, table.columns.tally)

            def log_joint(tallies: Tallies, floored: Flags) -> Floats:
                gaussians = tallies.moments.gaussians(floored)
                scores = table.columns.log_likelihoods(*gaussians, *self._smoothed(tallies))
                return scores + np.log(self.class_shares(tallies.classes, examples))[:, None]

            tallies, floored, steps = add_unlabeled(examples, labelled, table.columns.tally, log_joint, table.to_floor)
            columns = table.distributions(tallies, floored, self._smoothed(tallies))
        row_totals = (tallies.counts.sum(axis=1) / tallies.classes).tolist() if tallies.counts.size else []
        priors = self.class_shares(tallies.classes, examples)
        scorer = NaiveBayesScorer(priors=priors, columns=columns, row_totals=row_totals)

        def describe() -> dict[str, Any]:
            free = scorer.free_parameters + self.free_priors(examples)
            parameters = scorer.parameters(table.features, examples.classes)
            return {"fit": FitStatistics(iterations=steps, parameters=free), "parameters": parameters}

        fitted = self.model_copy(update={"distribution": choice.stated()})
        warnings = choice.warnings() + table.floor_warnings(floored)
        return Fit(fitted, table.features, scorer, describe, warnings, table.dropped, scorer.priors)

    def hold_out(self, examples: Examples, folds: Integers) -> HeldOut | None:
        if has_unlabeled(examples):
            return None
        with np.errstate(all="ignore"):  # in folds that are left undone
            choice = choose_distributions(examples, self.distribution)
            table = SortedTable.of(examples, choice)
            columns = table.columns
            if columns.counts is not None and len(columns.counts.values) * len(examples.classes) > MAX_SHORTCUT_CELLS:
                return None
            whole = columns.tally(examples.labels, examples.weights)
            floored = table.to_floor(whole, examples.labels)
            sums = fold_sums(examples, folds)
            scores, exact = score_out_of_fold(
                columns, sums, fold_cases(examples, folds), floored, self._pseudo_counts, self._pseudo_count
            )
            scores += np.log(self.class_shares(sums.class_weights, examples))[:, folds]
            done = sums.complete & exact & choice.folds_that_agree(folds)
            return HeldOut(log_normalized(scores), done, choice.warnings() + table.floor_warnings(floored))

    def class_shares(self, counts: Floats, examples: Examples) -> Floats:
        return super().class_shares((counts.T + self._class_concentrations(examples) - 1).T, examples)

    @property
    def _pseudo_count(self) -> float:
        if isinstance(self.feature_prior, Dirichlet):
            return self.feature_prior.alpha - 1
        return self.smoothing

    def _pseudo_counts(self, levels: int) -> Floats:
        if isinstance(self.feature_prior, Beta) and levels == 2:
            return np.array([self.feature_prior.beta - 1, self.feature_prior.alpha - 1])
        return np.full(levels, self._pseudo_count)

    def _smoothed(self, tallies: Tallies) -> Smoothed:
        levels = [smoothed(counts, self._pseudo_counts(counts.shape[1])) for counts in tallies.levels]
        return Smoothed(levels, smoothed(tallies.counts, self._pseudo_count))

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
