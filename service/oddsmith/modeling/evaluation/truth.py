"""The actual labels of a table, and which of its rows an evaluation counts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddsmith.errors import InvalidInput, Place
from oddsmith.modeling.decisions import Outcome, Rule
from oddsmith.modeling.evaluation.options import EvaluateOptions
from oddsmith.modeling.evaluation.sample import Clustering, Weighting, read_clustering, read_weighting
from oddsmith.modeling.evaluation.scored import Scored
from oddsmith.modeling.model import Model
from oddsmith.modeling.weights import at_mean_one
from oddsmith.schemas import Label, Notice, RowCounts
from oddsmith.stats.arrays import Flags, Floats, Indices, Integers, take_optional
from oddsmith.tables import Table, reordered
from oddsmith.tables.columns import MISSING


@dataclass(frozen=True)
class Truth:
    target: str
    classes: list[Label]
    labels: Indices
    """Of the rows that count, as are `weights` and `clusters`."""
    weights: Floats | None
    """Sampling weights have a mean of 1, so that no figure depends on their scale."""
    clusters: Integers | None
    weighting: Weighting
    clustering: Clustering
    used: Indices | None
    """Where those rows are in the table; None when all count."""
    weightless: Flags
    """For each row of the table, as is `unlabeled`."""
    unlabeled: Flags

    @property
    def warnings(self) -> list[Notice]:
        return self.weighting.warnings + self.clustering.warnings(self.clusters)

    def scored(self, classes: list[Label], rule: Rule, outcome: Outcome) -> Scored:
        """With predictions for the rows that count. `classes` are the same classes, in the predictions' order."""
        labels = reordered(self.labels, self.classes, classes)
        sampling = self.weighting.kind == "sampling"
        return Scored(classes, labels, self.weights, rule, outcome, sampling=sampling, clusters=self.clusters)

    def table_rows(self, marked: Flags) -> Indices:
        return np.flatnonzero(marked) if self.used is None else self.used[marked]

    def count_rows(self, table_rows: Indices | slice = slice(None)) -> RowCounts:
        weightless, unlabeled = self.weightless[table_rows], self.unlabeled[table_rows]
        zero_weight, without_target = int(np.count_nonzero(weightless)), int(np.count_nonzero(unlabeled))
        used = len(weightless) - zero_weight - without_target
        return RowCounts(given=len(weightless), used=used, zero_weight=zero_weight, without_target=without_target)


def read_truth(
    table: Table,
    target: str,
    classes: list[Label],
    labels: Integers,
    options: EvaluateOptions,
    models: Sequence[Model] = (),
) -> Truth:
    weighting = read_weighting(table, target, labels, options, models)
    clustering = read_clustering(table, options, models)
    weightless = np.zeros(table.rows, bool) if weighting.weights is None else weighting.weights == 0
    unlabeled = (labels == MISSING) & ~weightless
    left_out = weightless | unlabeled
    if left_out.all():
        raise InvalidInput(
            "no_rows",
            f"No row has both a label in '{target}' and a weight above 0, so there is nothing to evaluate.",
            [Place(column=target)],
        )
    used = np.flatnonzero(~left_out) if left_out.any() else None
    rows = slice(None) if used is None else used
    weights = take_optional(weighting.weights, rows)
    if weights is not None and weighting.kind == "sampling":
        weights = at_mean_one(weights)
    return Truth(
        target=target,
        classes=classes,
        labels=labels[rows].astype(np.intp),
        weights=weights,
        clusters=take_optional(clustering.clusters, rows),
        weighting=weighting,
        clustering=clustering,
        used=used,
        weightless=weightless,
        unlabeled=unlabeled,
    )
