"""What /evaluate answers. An undefined figure is null, and a warning says why."""

from math import isfinite

from pydantic import Field

from oddsmith.display.blocks import Document
from oddsmith.display.evaluations import describe_evaluation
from oddsmith.display.printable import Printable
from oddsmith.modeling.decisions import Decision
from oddsmith.modeling.recipe import WeightKind
from oddsmith.schemas import Answer, Label, Notice, RowCounts, omitted

Count = int | float
"""A number of rows, or the sum of their weights."""
Metrics = dict[str, Count | None]
"""Figures by name. One that does not apply is absent."""
Interval = tuple[float, float]


def shown(metrics: dict[str, float]) -> Metrics:
    """As an answer holds them: null for NaN or an infinity, and whole counts as integers."""
    return {
        name: None if not isfinite(value) else as_count(value) if name in ("tp", "fp", "fn", "tn") else value
        for name, value in metrics.items()
    }


def as_count(weight: float) -> Count:
    return int(weight) if weight.is_integer() and weight < 2**53 else weight


class Confusion(Answer):
    classes: list[Label]
    actual_by_predicted: list[list[Count]]


class Roc(Answer):
    false_positive_rate: list[float]
    true_positive_rate: list[float]
    threshold: list[float | None]
    """Null at the first point, where no row is flagged."""


class PrecisionRecall(Answer):
    recall: list[float]
    precision: list[float]
    threshold: list[float]


class Calibration(Answer):
    """Each tenth of the rows, from the lowest probabilities up."""

    predicted: list[float]
    observed: list[float]
    intercept: float | None
    """Of the logistic regression of the labels on the log-odds; ideally 0."""
    slope: float | None
    """Ideally 1. Below 1, the probabilities are too extreme."""


class Gains(Answer):
    """Each tenth of the rows, from the highest probabilities down."""

    share: list[float]
    """Of the rows, so far."""
    gain: list[float]
    """The share of the positives found so far."""
    lift: list[float]
    """The tenth's rate of positives, over the table's."""
    cumulative_lift: list[float]


class NetBenefit(Answer):
    threshold: list[float]
    net_benefit: list[float]
    treat_all: list[float]
    """The net benefit of flagging every row. That of flagging none is 0."""


class Curves(Answer):
    roc: Roc | None
    precision_recall: PrecisionRecall | None
    calibration: Calibration
    gains: Gains | None
    net_benefit: NetBenefit


class ThresholdRow(Answer):
    """What flagging the rows with at least this probability gives."""

    threshold: float
    tp: Count
    fp: Count
    fn: Count
    tn: Count
    sensitivity: float | None
    specificity: float | None
    precision: float | None
    f_beta: float | None
    youden_j: float | None
    mean_cost: float | None = omitted()


class BestThresholds(Answer):
    """The best of all thresholds on these rows."""

    f_beta: ThresholdRow
    youden_j: ThresholdRow
    cost: ThresholdRow | None = omitted()
    """Where the decision has costs. If flagging no row is cheapest, its threshold is 1 and its precision null."""


class Thresholds(Answer):
    table: list[ThresholdRow]
    """From 0 up to the highest probability."""
    best: BestThresholds | None


class Figures(Answer):
    metrics: Metrics
    """By name, such as `accuracy`, `sensitivity`, `precision`, `f1`, `mcc`, `roc_auc`, `log_loss` and `brier`."""
    intervals: dict[str, Interval | None]
    """At 95%: Wilson's on rates, DeLong's on `roc_auc`. Both allow for sampling weights and clusters."""


class ClassReport(Figures):
    """One class against the rest."""

    label: Label = Field(alias="class")
    support: Count
    curves: Curves | None = omitted()


class Accepted(Figures):
    """Every figure on only the rows that got a label."""

    rows: Count


class Report(Answer):
    rows: RowCounts
    confusion: Confusion
    """Rejected rows are not in it, nor in the metrics that come from it."""
    metrics: Metrics
    """By name, such as `accuracy`, `sensitivity`, `precision`, `f1`, `mcc`, `roc_auc`, `log_loss` and `brier`."""
    intervals: dict[str, Interval | None]
    """At 95%: Wilson's on rates, DeLong's on `roc_auc`. Both allow for sampling weights and clusters."""
    curves: Curves | None = omitted()
    """For two classes. With more, each class has its own."""
    thresholds: Thresholds | None = omitted()
    """For two classes."""
    per_class: list[ClassReport] | None = omitted()
    """For more than two classes."""
    accepted: Accepted | None = omitted()
    """Under a reject option."""


class Segment(Report):
    value: Label | None
    """Null for the rows whose cell is empty."""


class Drift(Answer):
    column: str
    psi: float
    """The population stability index against the training rows. Under 0.1 is usual, and over 0.25 a large shift."""


class ComparedModel(Figures):
    model: str
    """The model, or the column of `scores`."""


class PairedTest(Answer):
    """One model's figure less another's on the same rows. For `roc_auc` this is DeLong's test."""

    model: str
    against: str
    metric: str
    difference: float | None
    std_error: float | None
    z: float | None
    df: int | None = omitted()
    """Under `cluster`, the degrees of freedom of Student's t, to which `z` is referred."""
    p_value: float | None
    ci_low: float | None
    ci_high: float | None


class ModelComparison(Answer):
    models: list[ComparedModel]
    tests: list[PairedTest]
    """`roc_auc` and `log_loss`, for each pair."""


class Subject(Answer):
    model: str | None
    """Null for `scores`."""
    target: str
    positive: Label | None
    decision: Decision
    weights: str | None = omitted()
    weight_kind: WeightKind | None = omitted()
    """How the weights were read. Sampling weights are scaled to a mean of 1."""
    cluster: str | None = omitted()
    beta: float = omitted(1.0)
    k: int | None = omitted()
    by: str | None = omitted()


# Pydantic lists the fields of the last base first.
class Evaluation(Printable, Report, Subject):
    """Of several models, the first one's report, and then `comparison`."""

    segments: list[Segment] | None = omitted()
    drift: list[Drift] | None = omitted()
    """For a model: each of its features."""
    comparison: ModelComparison | None = omitted()
    warnings: list[Notice]

    def describe(self) -> Document:
        return describe_evaluation(self)
