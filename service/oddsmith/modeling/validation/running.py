"""One estimator through the folds: by its kind's shortcut where it has one, and otherwise by refitting."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from oddsmith.errors import InvalidInput, Place, error_for
from oddsmith.modeling.decisions import Decision
from oddsmith.modeling.encodings import check_logarithm
from oddsmith.modeling.examples import Examples
from oddsmith.modeling.fitting import check_support, fit, hold_out, score_examples
from oddsmith.modeling.kinds.base import Estimator
from oddsmith.modeling.recipe import Recipe
from oddsmith.modeling.validation.fold_warnings import FoldWarnings
from oddsmith.modeling.validation.splits import Split
from oddsmith.progress import Progress
from oddsmith.schemas import Notice
from oddsmith.stats.arrays import Floats, Indices
from oddsmith.stats.folds import UNTESTED
from oddsmith.tables import find_label
from oddsmith.tables.columns import MISSING

WITHOUT_INFERENCE: dict[str, Any] = {"standard_errors": "model", "include": []}
"""What describes a fit and changes none of its predictions."""


class Runner:
    """An estimator with the recipe that it can follow, and the warnings that its folds raise."""

    def __init__(self, estimator: Estimator, title: str, examples: Examples, others_support: frozenset[str]) -> None:
        self.estimator, self.title = estimator, title
        changes = _unsupported(examples.recipe, others_support - estimator.supports)
        self.recipe = examples.recipe.model_copy(update=changes)
        self._left_out = [name for name, value in changes.items() if getattr(examples.recipe, name) != value]
        self._warnings = FoldWarnings()
        with self._named_in_errors():
            check_support(estimator, replace(examples, recipe=self.recipe))
        self._check_columns(examples)

    def log_probabilities(self, split: Split, progress: Progress) -> Floats:
        """For the split's tested parts, each from a fit that never saw its fold."""
        found, done = self._shortcut(split)
        for count, (fold, positions) in enumerate(split.members.items(), 1):
            if fold not in done:
                with self._named_in_errors(f" in fold {count}"):
                    found[positions] = self._refit(self.usable(split.training(fold)), split, positions)
                progress(count / len(split.members))
        progress(1)
        if (failed := np.isnan(found).any(axis=1)).any():
            raise InvalidInput(
                "out_of_range",
                f"{self.title} cannot score {failed.sum()} rows, whose values are too far from all the others. "
                "Look for a placeholder such as 1e308.",
                (Place(row=int(row) + 1) for row in split.examples.table_rows[split.rows[split.tested[failed]]]),
            )
        return found

    def usable(self, examples: Examples) -> Examples:
        """Less the unlabeled rows, where those are only for other estimators."""
        if "unlabeled" not in self._left_out:
            return examples
        return examples.take(np.flatnonzero(examples.labels != MISSING))

    def notices(self, folds: int) -> list[Notice]:
        notices = self._warnings.notices(self.title, folds)
        if self._left_out:
            options = ", ".join("transforms" if name == "columns" else f"`{name}`" for name in self._left_out)
            message = f"{self.title} ran without what it does not take: {options}."
            notices.append(Notice(code="option_ignored", message=message))
        return notices

    def _shortcut(self, split: Split) -> tuple[Floats, set[int]]:
        decision = self.recipe.decision
        # The shortcut does not tell the class shares of each fold's fit, which `population_prior` corrects from.
        needs_refits = (decision and decision.population_prior) or "unlabeled" in self._left_out
        if not (split.forward or len(split.members) == 1 or needs_refits):
            numbers, folds = _renumbered(split)
            with self._named_in_errors():
                held = hold_out(self.estimator, self._for_fitting(split.parts), folds)
            if held is not None:
                # The rows that are never tested count as a fold in the shortcut, and are none.
                done = split.members.keys() & numbers[held.done].tolist()
                self._warnings.add(held.warnings, folds=len(done))
                return held.log_probabilities[split.tested], done
        return np.empty((len(split.tested), len(split.examples.classes))), set()

    def _refit(self, training: Examples, split: Split, positions: Indices) -> Floats:
        fitted = fit(self.estimator, self._for_fitting(training))
        self._warnings.add(fitted.warnings, folds=1)
        prior = training.class_weights if fitted.class_prior is None else fitted.class_prior
        rule = (self.recipe.decision or Decision()).rule(training.classes, training.positive, prior / prior.sum())
        with np.errstate(all="ignore"):
            return rule.correct(score_examples(fitted, split.examples.take(split.rows[split.tested[positions]])))

    def _for_fitting(self, examples: Examples) -> Examples:
        """Where these rows lack a column's reference level, its first level stands in."""
        columns = dict(self.recipe.columns)
        for feature, values in zip(examples.columns.features, examples.columns.values, strict=True):
            reference = columns[feature.name].reference if feature.name in columns and feature.levels else None
            if reference is not None and find_label(reference, feature.levels, "reference") not in values:
                columns[feature.name] = columns[feature.name].model_copy(update={"reference": None})
        recipe = self.recipe.model_copy(update={**WITHOUT_INFERENCE, "columns": columns})
        if examples.clusters is not None and not np.ptp(examples.clusters):
            # A lone cluster has no errors to estimate. It still cannot be parted to tune a penalty.
            recipe = recipe.model_copy(update={"cluster": None})
            return replace(examples, recipe=recipe, clusters=None, groups=examples.fold_groups)
        return replace(examples, recipe=recipe)

    def _check_columns(self, examples: Examples) -> None:
        """Rows that are only ever tested must have a logarithm too."""
        for feature, values in zip(examples.columns.features, examples.columns.values, strict=True):
            column = self.recipe.columns.get(feature.name)
            if column and column.transform == "log" and not feature.levels:
                check_logarithm(feature.name, values, examples.table_rows)

    @contextmanager
    def _named_in_errors(self, where: str = "") -> Iterator[None]:
        try:
            yield
        except InvalidInput as error:
            raise error_for(error.status, error.code, f"{self.title}{where}: {error.detail}", error.places) from None


def _unsupported(recipe: Recipe, lacking: frozenset[str]) -> dict[str, Any]:
    """The changes that let an estimator run beside others with abilities that it is `lacking`."""
    changes: dict[str, Any] = {}
    if "terms" in lacking:
        plain = {name: column.model_copy(update={"transform": None}) for name, column in recipe.columns.items()}
        changes |= {"interactions": [], "columns": plain}
    if "inference" in lacking:
        changes |= {"select": None, **WITHOUT_INFERENCE}
    if "unlabeled" in lacking:
        changes |= {"unlabeled": "drop"}
    return changes


def _renumbered(split: Split) -> tuple[Indices, Indices]:
    """The folds that occur, with the untested parts as one more, and each part's position among them."""
    folds = np.where(split.folds == UNTESTED, split.folds.max() + 1, split.folds)
    present = np.bincount(folds) > 0
    return np.flatnonzero(present), (present.cumsum() - 1)[folds]
