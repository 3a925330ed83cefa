"""An estimator's figures fold by fold, their means and standard errors, and paired differences."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import sqrt

import numpy as np

from oddsmith.modeling.decisions import Rule
from oddsmith.modeling.evaluation.measures import SUMS, Wanted, measure
from oddsmith.modeling.evaluation.scored import Scored
from oddsmith.modeling.evaluation.undefined import Undefined
from oddsmith.modeling.validation.splits import Plan, Split
from oddsmith.stats.arrays import Floats
from oddsmith.stats.averages import average, sums_by, variance_of_mean


@dataclass(frozen=True)
class Units:
    """Figures for units that are taken as independent: one repeat's folds, or the rows or groups of its only fold."""

    figures: dict[str, Floats]
    sizes: Floats
    frequencies: bool = False
    """Whether a unit stands for as many as its size."""

    def less(self, other: "Units") -> "Units":
        with np.errstate(invalid="ignore"):
            gaps = {name: values - other.figures[name] for name, values in self.figures.items()}
        # An infinite loss on either side leaves no difference to report.
        for name, values in gaps.items():
            values[np.isinf(self.figures[name]) | np.isinf(other.figures[name])] = np.inf
        return Units(gaps, self.sizes, self.frequencies)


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
        def variances(name: str) -> Iterator[float]:
            for units in (units for units in self.samples if name in units.figures):
                yield variance_of_mean(units.figures[name], units.sizes, frequencies=units.frequencies)

        names = (name for name in self.samples[0].figures if name not in SUMS)
        return {name: sqrt(average(np.array(list(variances(name))))) for name in names}


def pool(plan: Plan, rule: Rule, log_probabilities: list[Floats]) -> Scored:
    """Every repeat's tested parts, one repeat after another."""
    splits = plan.splits
    weights = [split.tested_weights[split.tested] for split in splits if split.tested_weights is not None]
    return Scored(
        classes=splits[0].examples.classes,
        labels=np.concatenate([split.labels[split.tested] for split in splits], dtype=np.intp),
        weights=np.concatenate(weights) if weights else None,
        rule=rule,
        outcome=rule.decide(np.concatenate(log_probabilities)),
    )


def measure_folds(plan: Plan, pooled: Scored, undefined: Undefined, *where: str) -> Trial:
    """Folds of one row have only the figures that a row has, and are measured all at once."""
    folds, samples, start, single_rows = [], [], 0, plan.single_rows
    for repeat, split in enumerate(plan.splits):
        span = slice(start, start + len(split.tested))
        start = span.stop
        sizes = np.ones(len(split.tested)) if pooled.weights is None else pooled.weights[span]
        rows = Units({name: values[span] for name, values in pooled.row_figures.items()}, sizes, plan.frequencies)
        if single_rows:
            order = split.folds[split.tested].argsort()
            in_order = {name: values[order] for name, values in rows.figures.items()}
            of_copies = plan.frequencies and plan.scheme.method == "leave_one_out" and plan.groups is None
            folds.append(Units(in_order, sizes[order], of_copies))
        else:
            which = [f"repeat {repeat + 1}"] * (len(plan.splits) > 1)
            parts = (pooled.take(positions + span.start) for positions in split.members.values())
            folds.append(_measured(parts, undefined, *where, *which))
        samples.append(folds[-1] if plan.scheme.folds > 1 else _by_group(rows, plan, split))
    return Trial(folds, samples)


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

    return Units({name: means(values) for name, values in rows.figures.items()}, sums_by(groups, rows.sizes))
