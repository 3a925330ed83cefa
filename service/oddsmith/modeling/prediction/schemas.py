"""What /predict takes, and the shape of its answer."""

from typing import Literal

from pydantic import ConfigDict, Field

from oddsmith.modeling.decisions import Decision
from oddsmith.schemas import Answer, Label, Notice, omitted
from oddsmith.tables import ReadOptions


class PredictOptions(ReadOptions):
    answers_each_row = True
    names_are_known = True

    decision: Decision | None = None
    """How probabilities become labels. By default, the model's own."""
    include: list[Literal["interval", "contributions"]] = []
    """More about each row."""
    keep: list[str] = []
    """Columns to pass through, such as an id. One named like a field of the answer gets the prefix `kept_`."""
    unknown: Literal["average", "refuse"] = "average"
    """`average` scores a missing cell or an unseen level and adds a note. `refuse` makes it a bad row."""
    bad_rows: Literal["refuse", "skip"] = "refuse"
    """`skip` gives a row that cannot be scored an `error`, and scores the rest."""
    against: Label | None = None
    """With more than two classes, the one that contributions compare with. By default, each row's runner-up."""


class Interval(Answer):
    """A 95% interval on `probability`, built on the link scale."""

    low: float | None
    high: float | None


class Contrast(Answer):
    """With more than two classes, the log-odds that `baseline` and `contributions` sum to."""

    class_: Label = Field(alias="class")
    against: Label
    log_odds: float | None


class Prediction(Answer):
    """One row's answer, after any columns named in `keep`."""

    model_config = ConfigDict(extra="allow")

    label: Label | None
    """Null when the row is rejected or has an `error`."""
    probability: float | None
    """Of the positive class; with none, of the most probable class."""
    odds: float | None
    """p / (1 - p). Null when infinite."""
    log_odds: float | None
    probabilities: dict[str, float] | None
    rejected: bool | None = omitted()
    """Present under `reject_cost` or `min_confidence`."""
    expected_cost: float | None = omitted()
    """Of the label or the estimate; in a rejected row, of the one that it would have had."""
    estimate: float | None = omitted()
    """The mean under `squared` loss, or the median under `absolute`. `label` is the class nearest to it."""
    interval: Interval | None = omitted()
    baseline: float | None = omitted()
    """The log-odds of the average training row."""
    contributions: dict[str, float | None] | None = omitted()
    """What each column adds to `baseline`."""
    contrast: Contrast | None = omitted()
    notes: list[str] = omitted([])
    """How missing cells, unseen levels and dates beyond those of training were scored."""
    error: str | None = omitted()
    """Under `bad_rows: skip`, why the row was not scored."""


class PredictionList(Answer):
    model: str
    """The version that answered."""
    positive: Label | None
    decision: Decision
    predictions: list[Prediction]
    """One for each row, in order."""
    warnings: list[Notice] = omitted([])
