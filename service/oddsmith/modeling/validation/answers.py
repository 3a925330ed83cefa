"""What /cv answers. An undefined figure is null, and a warning says why."""

from typing import Literal

from pydantic import PrivateAttr

from oddsmith.display.blocks import Document
from oddsmith.display.printable import Printable
from oddsmith.display.validations import describe_cross_validation
from oddsmith.modeling.decisions import Decision
from oddsmith.modeling.evaluation.answers import Confusion, Count, Metrics
from oddsmith.modeling.kinds import AnyEstimator
from oddsmith.modeling.model import Model
from oddsmith.modeling.recipe import WeightKind
from oddsmith.schemas import Answer, Label, Notice, RowCounts, omitted
from oddsmith.tables.columns import Dropped

Method = Literal["k_fold", "holdout", "leave_one_out", "fold_column"]


class Scheme(Answer):
    method: Method
    folds: int
    """In each repeat."""
    repeats: int
    holdout: float | None = omitted()
    groups: str | None = omitted()
    cluster: str | None = omitted()
    time: str | None = omitted()
    fold_column: str | None = omitted()


class Fold(Answer):
    rows: Count
    """The rows tested, or the sum of the weights that they have in the figures."""
    metrics: Metrics
    repeat: int = omitted(0)
    """From 0."""
    value: Label | None = omitted()
    """In `fold_column`, or in `groups` or `cluster` under leave-one-out."""


class OutOfFold(Answer):
    """A table as columns, with an entry for each time that a row was tested."""

    row: list[int]
    """In the table, from 1."""
    fold: list[int]
    """The position in `folds`."""
    weight: list[float] | None = omitted()
    """In the figures: sampling weights have a mean of 1, and a `population_prior` is included."""
    actual: list[Label]
    label: list[Label | None]
    """Null where the row was rejected."""
    probability: list[float]
    """Of the positive class, or else of the most probable."""
    probabilities: dict[str, list[float]]


class Result(Answer):
    estimator: AnyEstimator
    mean: Metrics
    """Over the folds, weighted by size."""
    std_error: Metrics
    """Of the mean of one repeat's folds. More repeats do not shrink it, since they reuse the same rows."""
    pooled: Metrics
    """Over all out-of-fold predictions."""
    confusion: Confusion
    """Pooled."""
    folds: list[Fold]
    """Repeat by repeat. Empty when there are more than 2,000."""
    out_of_fold: OutOfFold | None = omitted()


class Difference(Answer):
    """One estimator's figures less the best's, paired by fold."""

    estimator: int
    """A position in `results`, as is `against`."""
    against: int
    mean: Metrics
    std_error: Metrics


class CrossValidation(Printable, Answer):
    target: str
    classes: list[Label]
    positive: Label | None
    decision: Decision
    weights: str | None = omitted()
    weight_kind: WeightKind | None = omitted()
    """How the weights were read."""
    weighted_to_prior: bool = omitted(False)
    """Whether the held-out rows were weighted to the class shares of `population_prior`."""
    rows: RowCounts
    dropped: list[Dropped]
    """Columns that no estimator was given."""
    scheme: Scheme
    seed: int
    best: int
    """The position in `results` with the least log loss."""
    results: list[Result]
    differences: list[Difference]
    warnings: list[Notice]

    _refitted: Model | None = PrivateAttr(None)

    @property
    def refitted(self) -> Model | None:
        """In Python, under `refit`: the best estimator, trained on all rows."""
        return self._refitted

    def describe(self) -> Document:
        return describe_cross_validation(self)
