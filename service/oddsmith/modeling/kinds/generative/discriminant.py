"""What LDA and QDA share: Gaussian classes over the blueprint's terms."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from oddsmith.errors import InvalidInput, Place
from oddsmith.modeling.blueprint import Blueprint
from oddsmith.modeling.examples import Examples
from oddsmith.modeling.faults import collinear_warnings, out_of_range
from oddsmith.modeling.kinds.base import Fit, HeldOut, Scorer
from oddsmith.modeling.kinds.generative.class_terms import ClassTerms
from oddsmith.modeling.kinds.generative.common import (
    WithPriors,
    add_unlabeled,
    binary_codes,
    by_class,
    floor_warnings,
    fold_cases,
    fold_sums,
    has_unlabeled,
    tally_labelled,
)
from oddsmith.modeling.kinds.generative.population import Population
from oddsmith.modeling.kinds.parameters import ClassMeans
from oddsmith.modeling.option_types import one_message
from oddsmith.modeling.results import FitStatistics
from oddsmith.modeling.terms import Terms, dropped_terms, learn_terms
from oddsmith.schemas import Notice, label_text, listed
from oddsmith.stats.arrays import Flags, Floats, Indices, Integers
from oddsmith.stats.class_moments import SAFE, ClassMoments, class_anchors, class_moments
from oddsmith.stats.collinearity import independent_columns, varying_columns
from oddsmith.stats.fold_sums import FoldSums
from oddsmith.stats.gaussians import Gaussians, automatic_shrinkage, held_out_densities, singular_columns
from oddsmith.stats.likelihoods import log_normalized
from oddsmith.stats.term_floors import TermFloors
from oddsmith.tables.columns import Dropped, Feature

Amount = Annotated[float, Field(ge=0, le=1)]
Shrinkage = Annotated[Literal["auto"] | Amount, one_message('Give a number from 0 to 1, or "auto"')]


@dataclass(frozen=True)
class Estimated:
    """Gaussian classes, laid out by the terms of a blueprint that has only the features in use."""

    examples: Examples
    features: list[Feature]
    blueprint: Blueprint
    priors: Floats
    population: Population
    used: Indices
    """The terms that were not dropped, in the order of `gaussians`."""
    gaussians: Gaussians
    """Over those terms, less their training means and over their scales."""

    def placed(self, by_used_term: Floats) -> Floats:
        """From coefficients on the Gaussians' columns, along the last axis, to coefficients on all terms."""
        by_term = np.zeros((*by_used_term.shape[:-1], len(self.blueprint.means)))
        with np.errstate(over="ignore"):
            by_term[..., self.used] = by_used_term / self.population.scales[self.used]
        if not np.isfinite(by_term).all():
            raise out_of_range([self.blueprint.names(self.features)[np.nonzero(~np.isfinite(by_term))[-1][0]]])
        return by_term

    def class_terms(self) -> ClassTerms:
        names = self.blueprint.names(self.features)
        classes = self.examples.classes
        used = np.sort(self.used)
        return ClassTerms(classes, self.examples.positive, self.priors, self.blueprint, self.population, names, used)


class DiscriminantScorer(Scorer):
    @abstractmethod
    def parameters(self, terms: ClassTerms) -> ClassMeans: ...


class Discriminant(WithPriors):
    shrinkage: Shrinkage = "auto"
    """How far the covariance moves toward the diagonal of pooled variances. `auto` is 0 unless it is singular."""

    supports: ClassVar[frozenset[str]] = WithPriors.supports | {"terms"}
    pooled: ClassVar[bool]

    @abstractmethod
    def _scorer(self, estimated: Estimated) -> DiscriminantScorer: ...

    def _terms(self, examples: Examples) -> Terms:
        return learn_terms(examples)

    def _asked_shrinkage(self, examples: Examples) -> Floats | None:
        """For each covariance; None under `auto`."""
        groups = 1 if self.pooled else len(examples.classes)
        return None if self.shrinkage == "auto" else np.full(groups, self.shrinkage)

    def fit(self, examples: Examples) -> Fit:
        problem = _Problem(examples, self._terms(examples), self.pooled)
        asked, keep = self._asked_shrinkage(examples), problem.keep[1:]
        singular = problem.singular_groups
        if asked is not None and (singular & (asked < 1e-9)).any():
            raise problem.singular_error(singular & (asked < 1e-9))

        def shrinkage_of(moments: ClassMoments) -> Floats:
            return automatic_shrinkage(moments.select(keep), singular) if asked is None else asked

        def log_joint(moments: ClassMoments, floored: Flags) -> Floats:
            gaussians = problem.gaussians(moments, shrinkage_of(moments), floored).select(keep)
            priors = self.class_shares(moments.counts, examples)
            return gaussians.log_densities(problem.kept.design) + np.log(priors)[:, None]

        try:
            moments, floored, steps = add_unlabeled(
                examples, problem.labelled, problem.tally, log_joint, problem.to_floor
            )
            shrinkage = shrinkage_of(moments)
            priors = self.class_shares(moments.counts, examples)
            estimated = problem.freeze(problem.gaussians(moments, shrinkage, floored), priors)
            scorer = self._scorer(estimated)
        except np.linalg.LinAlgError:
            raise problem.singular_error(np.ones_like(singular)) from None

        def describe() -> dict[str, Any]:
            means, width = estimated.gaussians.means.size, len(estimated.used)
            free = means + len(shrinkage) * width * (width + 1) // 2 + self.free_priors(examples)
            with np.errstate(over="ignore", invalid="ignore"):
                parameters = scorer.parameters(estimated.class_terms())
            return {"fit": FitStatistics(iterations=steps, parameters=free), "parameters": parameters}

        amounts = shrinkage.tolist()
        stated = by_class(examples.classes, amounts) if len(set(amounts)) > 1 else amounts[0]
        fitted = self.model_copy(update={"shrinkage": stated})
        warnings = problem.warnings(shrinkage, floored)
        return Fit(fitted, estimated.features, scorer, describe, warnings, problem.dropped, priors)

    def hold_out(self, examples: Examples, folds: Integers) -> HeldOut | None:
        """Without shrinkage only the terms' span matters, which a fold's own imputed means do not change."""
        if has_unlabeled(examples):
            return None
        problem, asked = _Problem(examples, self._terms(examples), self.pooled), self._asked_shrinkage(examples)
        blueprint = problem.terms.blueprint
        imputed = any(encoding.type == "number" and encoding.indicator for encoding in blueprint.encodings)
        shrinkage = np.zeros(len(problem.singular)) if asked is None else asked
        if blueprint.span_depends_on_rows or problem.singular.any() or (imputed and shrinkage.any()):
            return None
        sums, moments = fold_sums(examples, folds), problem.labelled.select(problem.keep[1:])
        with np.errstate(all="ignore"):  # in folds that are left undone
            scores, exact = held_out_densities(problem.kept.design, examples.labels, moments, folds, shrinkage)
            scores += np.log(self.class_shares(sums.class_weights, examples))[:, folds]
            posterior = log_normalized(scores)
            exact &= problem.folds_without_floor(sums)
        # With more terms than rows, a fold's own fit would keep the collinear ones.
        exact &= problem.keep.all() | (len(folds) - np.bincount(folds) >= len(problem.keep))
        # A fold whose kept terms stay regular drops the same terms, for the same reasons.
        return HeldOut(posterior, exact & sums.complete, collinear_warnings(problem.dropped))


@dataclass(frozen=True)
class _Problem:
    """The terms, and what the labelled rows say of them. What is singular there stays so under EM."""

    examples: Examples
    terms: Terms
    pooled: bool

    def tally(self, labels: Integers, weights: Floats | None) -> ClassMoments:
        design = self.terms.design
        weighted = design if weights is design.weights else replace(design, weights=weights)
        return class_moments(weighted, labels, self._anchors, pooled=self.pooled)

    @cached_property
    def _anchors(self) -> Floats:
        return class_anchors(self.terms.design, self.examples.labels, len(self.examples.classes))

    @cached_property
    def labelled(self) -> ClassMoments:
        return tally_labelled(self.examples, self.tally)

    @cached_property
    def _is_plainly_regular(self) -> bool:
        return not singular_columns(self.labelled, SAFE).any()

    @cached_property
    def keep(self) -> Flags:
        """The design's columns, less those that are constant or collinear over all rows."""
        design = self.terms.design
        if self._is_plainly_regular or design.width > max(design.rows, design.total_weight):
            return varying_columns(design)
        return independent_columns(design, self.terms.order).keep

    @cached_property
    def kept(self) -> Terms:
        return self.terms if self.keep.all() else self.terms.select(self.keep)

    @cached_property
    def dropped(self) -> list[Dropped]:
        return dropped_terms(self.terms, self.terms, self.kept)

    @cached_property
    def singular(self) -> Flags:
        """Covariances by kept columns."""
        moments = self.labelled.select(self.keep[1:])
        return np.zeros(moments.variances.shape, bool) if self._is_plainly_regular else singular_columns(moments)

    @property
    def singular_groups(self) -> Flags:
        return np.count_nonzero(self.singular, axis=1) > 0

    @cached_property
    def _floors(self) -> TermFloors:
        return TermFloors(self.terms.design, self.examples.frequencies)

    def to_floor(self, moments: ClassMoments, labels: Integers) -> Flags:
        """Covariances by columns. A pooled covariance needs no floor."""
        if self.pooled:
            return np.zeros(moments.variances.shape, bool)
        return self._floors.to_floor(moments, labels) & self.keep[1:]

    def folds_without_floor(self, sums: FoldSums) -> Flags:
        if self.pooled:
            return np.ones(sums.fold_count, bool)
        encodings = enumerate(self.terms.blueprint.encodings)
        with_gaps = [(at,) for at, encoding in encodings if encoding.type == "number" and encoding.indicator]
        imputed = self.kept.columns_of(with_gaps)[1:] & ~self.kept.indicators
        floors = replace(self._floors, design=self.kept.design)
        return floors.folds_without_floor(sums, fold_cases(self.examples, sums.folds), imputed)

    def gaussians(self, moments: ClassMoments, shrinkage: Floats, floored: Flags) -> Gaussians:
        shrunk = self._shrunk(moments, shrinkage)
        if not floored.any():
            return shrunk
        return shrunk.raised(self._floors.floors(moments, floored))

    def _shrunk(self, moments: ClassMoments, shrinkage: Floats) -> Gaussians:
        """A column with no pooled variance to shrink toward has its variance over all rows."""
        if not shrinkage.any():
            return Gaussians(moments.means, moments.covariances)
        variances, flat = self.terms.design.deviations[1:] ** 2, self.labelled.flat.all(axis=0)
        target = np.where(flat, variances, moments.pooled_variances)
        # Without this, each rare level that a class lacks would raise its density, and so its odds, in every row.
        one_row = np.minimum(self._indicator_steps**2 / moments.group_counts[:, None], target)
        return Gaussians.shrunk(moments, shrinkage, target, one_row * self.singular_groups[:, None])

    @cached_property
    def _indicator_steps(self) -> Floats:
        """For each term that is 0 or 1 under qda, the distance between those two in the design; else 0."""
        design, indicators = self.terms.design, self.terms.indicators.copy()
        if self.pooled:
            return np.zeros(len(indicators))
        indicators[: len(design.dense)] = [((column == 0) | (column == 1)).all() for column in design.dense]
        return np.where(indicators, 1, 0) / self.terms.scales

    def freeze(self, gaussians: Gaussians, priors: Floats) -> Estimated:
        terms = self.terms
        blueprint, staying, stay = self.kept.narrowed_blueprint()
        columns, features = terms.order.argsort()[stay], [terms.features[at] for at in staying]
        values = self.examples.columns.values
        centered = Gaussians(gaussians.means - terms.design.means[1:], gaussians.covariances)
        population = Population(
            scales=terms.scales[columns],
            means=centered.means[:, columns],
            covariances=list(centered.covariances.take(columns, axis=1).take(columns, axis=2)),
            binary=[
                position
                for position, at in enumerate(staying)
                if binary_codes(terms.features[at], values[at]) is not None
            ],
        )
        positions = stay.searchsorted(self.kept.order)
        return Estimated(
            self.examples, features, blueprint, priors, population, positions, centered.select(self.keep[1:])
        )

    def warnings(self, shrinkage: Floats, floored: Flags) -> list[Notice]:
        warnings = collinear_warnings(self.dropped)
        if (singular := self.singular_groups).any():
            cause, names = self._why_singular(singular)
            amounts = ", ".join(dict.fromkeys(f"{amount:.3g}" for amount in shrinkage[singular][:8]))
            message = f"{cause} It was given shrinkage {amounts} toward the diagonal of pooled variances."
            warnings.append(Notice(code="singular_covariance", message=message, columns=names))
        return warnings + floor_warnings(self.terms.features_of(np.append(False, floored.any(axis=0))))

    def singular_error(self, groups: Flags) -> InvalidInput:
        cause, names = self._why_singular(groups)
        detail = f"{cause} Leave `shrinkage` at `auto`, raise it, or leave columns out."
        return InvalidInput("singular_covariance", detail, (Place(column=name) for name in names))

    def _why_singular(self, groups: Flags) -> tuple[str, list[str]]:
        names = self.kept.features_of(np.append(False, self.singular[groups].any(axis=0)))
        classes = [label_text(self.examples.classes[at]) for at in np.flatnonzero(groups)]
        where = "the classes" if self.pooled else f"the class {listed(classes)}"
        cause = f"{listed(names) or 'some column'} is constant or follows from other columns"
        return f"The covariance within {where} is singular: there, {cause}.", names
