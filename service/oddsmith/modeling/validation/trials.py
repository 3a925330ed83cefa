"""An estimator's figures fold by fold, their means and standard errors, and paired differences."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from oddsmith.modeling.decisions import Rule
from oddsmith.modeling.evaluation.measures import SUMS, Wanted, measure
from oddsmith.modeling.evaluation.scored import Scored
from oddsmith.modeling.evaluation.undefined import Undefined
from oddsmith.modeling.validation.splits import Plan, Split
from oddsmith.stats.arrays import Floats, take_optional
from oddsmith.stats.averages import average, linearized_variance, sums_by, variance_of_mean


@dataclass(frozen=True)
class Units:
    """Figures for units that are taken as independent: one repeat's folds, or the rows or groups of its only fold."""

    figures: dict[str, Floats]
    sizes: Floats
    cases: Floats | None = None
    """How many independent cases each unit is, where its size is a weight. None for folds of unweighted rows, whose
    figures are the more exact the larger they are."""

    def variance(self, name: str) -> float:
        """Of the figure's mean."""
        if self.cases is None:
            return variance_of_mean(self.figures[name], self.sizes)
        return linearized_variance(self.figures[name], self.sizes, self.cases)

    def less(self, other: "Units") -> "Units":
        with np.errstate(invalid="ignore"):
            gaps = {name: values - other.figures[name] for name, values in self.figures.items()}
        # An infinite loss on either side leaves no difference to report.
        for name, values in gaps.items():
            values[np.isinf(self.figures[name]) | np.isinf(other.figures[name])] = np.inf
        return Units(gaps, self.sizes, self.cases)


@dataclass(frozen=True)
class Trial:
    """For each repeat, its folds, and the units that its standard errors come from."""

    folds: list[Units]
    samples: list[Units]

    def less(self, other: "Trial") -> "Trial":
        folds = [mine.less(theirs) for mine, theirs in zip(self.folds, other.folds, strict=True)]
        return Trial(folds, [mine.less(theirs) for mine, theirs in zip(self.samples, other.samples, strict=True)])

    def means(self) -> dict[str, float]:
        sizes = np.concatenate([repeat.sizes for repeat in self.folds])
        names = (name for name in self.folds[0].figures if name not in SUMS)
        return {name: average(np.concatenate([each.figures[name] for each in self.folds]), sizes) for name in names}

    def std_errors(self) -> dict[str, float]:
        def variances(name: str) -> Floats:
            return np.array([units.variance(name) for units in self.samples if name in units.figures])

        names = (name for name in self.samples[0].figures if name not in SUMS)
        return {name: sqrt(average(variances(name))) for name in names}


def pool(plan: Plan, rule: Rule, log_probabilities: list[Floats]) -> Scored:
    """Every repeat's tested parts, one repeat after another."""
    splits = plan.splits
    weights = [each for split in splits if (each := _tested_weights(split, rule)) is not None]
    return Scored(
        classes=splits[0].examples.classes,
        labels=np.concatenate([split.labels[split.tested] for split in splits], dtype=np.intp),
        weights=np.concatenate(weights) if weights else None,
        rule=rule,
        outcome=rule.decide(np.concatenate(log_probabilities)),
    )


def _tested_weights(split: Split, rule: Rule) -> Floats | None:
    """Under a `population_prior`, each class gets its share there of the same total."""
    examples = split.examples
    weights = take_optional(split.tested_weights, split.tested)
    population = rule.decision.population(examples.classes, examples.positive)
    if population is None:
        return weights
    labels = split.labels[split.tested]
    if weights is None:
        weights = np.ones(len(labels))
    shares = weights / sums_by(labels, weights)[labels] * population[labels]
    return shares * (weights.sum() / shares.sum())


def measure_folds(plan: Plan, pooled: Scored, undefined: Undefined, *where: str) -> Trial:
    """Folds of one row have only the figures that a row has, and are measured all at once."""
    folds: list[Units] = []
    samples: list[Units] = []
    start = 0
    single_rows = plan.single_rows
    for repeat, split in enumerate(plan.splits):
        span = slice(start, start + len(split.tested))
        start = span.stop
        rows = _rows(plan, split, pooled, span)
        if single_rows:
            folds.append(_as_folds(rows, plan, split))
        else:
            which = [f"repeat {repeat + 1}"] * (len(plan.splits) > 1)
            parts = (pooled.take(positions + span.start) for positions in split.members.values())
            measured = _measured(parts, undefined, *where, *which)
            if not _has_independent_cases(plan, pooled):
                measured = replace(measured, cases=np.ones(len(measured.sizes)))
            folds.append(measured)
        samples.append(folds[-1] if plan.scheme.folds > 1 else _by_group(rows, plan, split))
    return Trial(folds, samples)


def _has_independent_cases(plan: Plan, pooled: Scored) -> bool:
    """Whether a fold's size is a count of them."""
    if plan.groups is not None or pooled.rule.shift is not None:
        return False
    return plan.copies or pooled.weights is None


def _rows(plan: Plan, split: Split, pooled: Scored, span: slice) -> Units:
    ones = np.ones(len(split.tested))
    sizes = ones if pooled.weights is None else pooled.weights[span]
    cases = take_optional(split.tested_weights, split.tested) if plan.copies else ones
    return Units({name: values[span] for name, values in pooled.row_figures.items()}, sizes, cases)


def _as_folds(rows: Units, plan: Plan, split: Split) -> Units:
    """Rows that are each a fold, in the folds' order. Leave-one-out alone gives each of a row's copies its own fit."""
    order = split.folds[split.tested].argsort()
    cases: Floats | None = np.ones(len(order))
    if plan.scheme.method == "leave_one_out" and plan.groups is None:
        cases = take_optional(rows.cases, order)
    return Units({name: values[order] for name, values in rows.figures.items()}, rows.sizes[order], cases)


def _measured(folds: Iterator[Scored], undefined: Undefined, *where: str) -> Units:
    measured, sizes = [], []
    for number, scored in enumerate(folds, 1):
        measures = measure(scored, Wanted())
        undefined.note(measures, scored.classes, *where, f"fold {number}")
        measured.append(measures.metrics)
        sizes.append(scored.total)
    return Units({name: np.array([each[name] for each in measured]) for name in measured[0]}, np.array(sizes))


def _by_group(rows: Units, plan: Plan, split: Split) -> Units:
    """Rows of one group are not independent, so the groups are the units."""
    if plan.groups is None:
        return rows
    groups = np.unique(plan.groups[split.rows[split.tested]], return_inverse=True)[1]

    def means(values: Floats) -> Floats:
        counted = ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            return sums_by(groups, np.where(counted, values, 0) * rows.sizes) / sums_by(groups, counted * rows.sizes)

    sizes = sums_by(groups, rows.sizes)
    return Units({name: means(values) for name, values in rows.figures.items()}, sizes, np.ones(len(sizes)))
