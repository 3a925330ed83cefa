"""Labelled rows with their predictions: all that any figure is computed from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from oddsmith.modeling.decisions import Outcome, Rule, of_class
from oddsmith.modeling.evaluation.answers import Confusion, as_count
from oddsmith.schemas import Label
from oddsmith.stats.arrays import Flags, Floats, Indices, Integers, take_optional
from oddsmith.stats.averages import sums_by
from oddsmith.stats.linearization import SamplingUnits
from oddsmith.stats.metrics import confusion_matrix
from oddsmith.stats.ranking import Ranking, log_odds


@dataclass(frozen=True)
class Scored:
    """One row or more, each with a label and a weight above 0."""

    classes: list[Label]
    labels: Indices
    weights: Floats | None
    rule: Rule
    outcome: Outcome
    from_probabilities: bool = False
    """Whether the probabilities are the originals. Their logarithms could then tie rows that differ."""
    sampling: bool = False
    """Whether a row is one case whatever its weight."""
    clusters: Integers | None = None

    def take(self, rows: Indices) -> "Scored":
        outcome = Outcome._make(None if part is None else part.take(rows, axis=0) for part in self.outcome)
        weights = take_optional(self.weights, rows)
        clusters = take_optional(self.clusters, rows)
        return replace(self, labels=self.labels[rows], weights=weights, clusters=clusters, outcome=outcome)

    @cached_property
    def units(self) -> SamplingUnits | None:
        """What errors are linearised over. None where each unit of weight is an independent case."""
        if not self.sampling and self.clusters is None:
            return None
        return SamplingUnits.of(len(self.labels), self.weights, self.clusters)

    @property
    def case_weight(self) -> float:
        """The weight of one case, on average."""
        return self.total / len(self.labels) if self.sampling else 1.0

    @property
    def accepted(self) -> Flags:
        """The rows that got a label."""
        rejected = self.outcome.rejected
        return np.ones(len(self.labels), bool) if rejected is None else ~rejected

    @property
    def positive(self) -> int | None:
        """The positive one of two classes; None where there are more."""
        return self.rule.positive if len(self.classes) == 2 else None

    @property
    def ranked_classes(self) -> list[int]:
        """The classes that are each set against the rest."""
        return list(range(len(self.classes))) if self.positive is None else [self.positive]

    @cached_property
    def total(self) -> float:
        return float(len(self.labels) if self.weights is None else self.weights.sum())

    @cached_property
    def class_weights(self) -> Floats:
        return sums_by(self.labels, self.weights, len(self.classes))

    def rank(self, label: int) -> Ranking:
        outcome = self.outcome
        scores = outcome.probabilities[:, label] if self.from_probabilities else self.log_odds(label)
        return Ranking.of(np.ascontiguousarray(scores), self.labels == label, self.weights)

    def log_odds(self, label: int) -> Floats:
        return log_odds(self.outcome.log_probabilities, label)

    @cached_property
    def confusion(self) -> Floats:
        """Of the rows that were not rejected."""
        weights, rejected = self.weights, self.outcome.rejected
        if rejected is not None:
            weights = np.where(rejected, 0.0, 1.0 if weights is None else weights)
        return confusion_matrix(self.labels, self.outcome.chosen, weights, len(self.classes))

    def shown_confusion(self) -> Confusion:
        cells = [[as_count(cell) for cell in row] for row in self.confusion.tolist()]
        return Confusion(classes=self.classes, actual_by_predicted=cells)

    @cached_property
    def row_figures(self) -> dict[str, Floats]:
        """The metrics that are means over rows, for each row. NaN marks a row that does not count."""
        outcome = self.outcome
        right = (outcome.chosen == self.labels).astype(np.float64)
        if outcome.rejected is not None:
            right[outcome.rejected] = np.nan
        figures = {
            "accuracy": right,
            "log_loss": 0.0 - of_class(outcome.log_probabilities, self.labels),
            "brier": self._squared_errors(),
        }
        if self.rule.costs is not None or outcome.rejected is not None:
            figures["mean_cost"] = self._costs()
        if outcome.rejected is not None:
            figures["coverage"] = (~outcome.rejected).astype(np.float64)
        return figures

    def _squared_errors(self) -> Floats:
        probabilities = self.outcome.probabilities
        if self.positive is not None:
            return np.square(probabilities[:, self.positive] - (self.labels == self.positive))
        return np.maximum(np.vecdot(probabilities, probabilities) - 2 * of_class(probabilities, self.labels) + 1, 0)

    def _costs(self) -> Floats:
        rule, outcome = self.rule, self.outcome
        if rule.decision.loss == "squared" and rule.values is not None and outcome.estimate is not None:
            costs = np.square(outcome.estimate - rule.values[self.labels])
        else:
            costs = (1 - np.eye(len(self.classes)) if rule.costs is None else rule.costs)[outcome.chosen, self.labels]
        if outcome.rejected is not None:
            costs[outcome.rejected] = np.nan if rule.decision.reject_cost is None else rule.decision.reject_cost
        return costs
