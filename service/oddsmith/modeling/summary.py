"""What /train answers: what was fitted on what, and what was found."""

from oddsmith.display.blocks import Document
from oddsmith.display.models import describe_model
from oddsmith.display.printable import Printable
from oddsmith.modeling.decisions import Decision
from oddsmith.modeling.kinds import AnyEstimator, AnyParameters
from oddsmith.modeling.recipe import WeightKind
from oddsmith.modeling.results import Findings
from oddsmith.schemas import Answer, Label, Notice, RowCounts, omitted
from oddsmith.tables.columns import Dropped, Feature


class Setting(Answer):
    estimator: AnyEstimator
    """The estimator as fitted, with any prior or strength that was left to the data."""
    target: str
    classes: list[Label]
    positive: Label | None
    rows: RowCounts
    features: list[Feature]
    dropped: list[Dropped]
    weights: str | None = omitted()
    weight_kind: WeightKind | None = omitted()
    """How the weights were read."""
    cluster: str | None = omitted()
    offset: str | None = omitted()
    decision: Decision | None = omitted()


# Pydantic lists the fields of the last base first.
class ModelSummary(Printable, Findings, Setting):
    parameters: AnyParameters | None = omitted()
    """A generative model's priors, means, covariances or level probabilities."""
    warnings: list[Notice]

    def describe(self) -> Document:
        return describe_model(self)
