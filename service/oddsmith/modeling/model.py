"""A fitted model: frozen, and one JSON document."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, cast

import numpy as np
from pydantic import ValidationError, ValidationInfo, model_validator

from oddsmith.display.blocks import Document
from oddsmith.display.printable import Printable
from oddsmith.errors import InvalidInput
from oddsmith.modeling.baseline import Baseline
from oddsmith.modeling.examples import Role
from oddsmith.modeling.kinds import AnyScorer
from oddsmith.modeling.kinds.base import Reported
from oddsmith.modeling.stored import Array, SideArrays, Stored, require
from oddsmith.modeling.summary import ModelSummary
from oddsmith.schemas import describe_faults, label_text, omitted, warn_caller
from oddsmith.tables import TableSource, read_table
from oddsmith.tables.columns import Feature

if TYPE_CHECKING:
    import polars as pl


class Model(Printable, Stored):
    format: Literal["oddsmith-model"] = "oddsmith-model"
    format_version: Literal[1, 2] = 2
    summary: ModelSummary
    scorer: AnyScorer
    class_prior: Array
    """The share of each class that the probabilities assume."""
    baseline: Baseline
    roles: dict[Role, Feature] = omitted({})
    """How training read the target, the weights and the offset. A file of version 1 does not say."""

    @cached_property
    def inputs(self) -> list[Feature]:
        """The columns that a row to score must have: the features, then any offset."""
        offset = self.summary.offset
        if offset is None:
            return self.summary.features
        read_as = self.roles.get("offset") or Feature(name=offset, type="number")
        # A gap in the offset was a row left out, so a record may not omit it.
        return [*self.summary.features, read_as.model_copy(update={"missing": 0})]

    @cached_property
    def other_columns(self) -> frozenset[str]:
        """The columns of training that are no inputs, as far as the model knows them."""
        summary = self.summary
        names = [summary.target, summary.weights, *(each.name for each in summary.dropped)]
        return frozenset(filter(None, names))

    @cached_property
    def positive(self) -> int | None:
        """The position of the positive class."""
        return None if self.summary.positive is None else self.summary.classes.index(self.summary.positive)

    def predict(self, table: TableSource, **options: Any) -> "pl.DataFrame":
        """One row for each of the table's, under the options of /predict. A `TableWarning` tells of the table."""
        from oddsmith.modeling.prediction import PredictOptions, predict  # which needs this class

        parsed = PredictOptions.parse(options)
        predictions = predict(self, read_table(table, parsed), parsed)
        warn_caller(predictions.warnings)
        return predictions.frame()

    def save(self, path: str | Path) -> None:
        """Write the model file that `oddsmith.load` reads and the service imports."""
        Path(path).write_text(self.to_json(), "utf-8")

    def describe(self) -> Document:
        return self.summary.describe()

    def to_json(self) -> str:
        return self.model_dump_json(by_alias=True)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """A file from outside, whose summary must also agree with its scorer."""
        model = cls.from_store(text)
        summary = model.summary
        kind = summary.estimator.kind
        reported = Reported(kind, summary.classes, model.positive, summary.features, summary, summary.parameters)
        try:
            model.scorer.check_summary(reported)
            if summary.parameters:
                priors = [summary.parameters.priors[label_text(label)] for label in summary.classes]
                require(np.allclose(model.class_prior, priors, rtol=1e-6, atol=0), "`class_prior` is not the priors")
        except ValueError as error:
            detail = f"This model file's summary disagrees with the parameters that it scores with: {error}."
            raise InvalidInput("invalid_model", f"{detail} Export the model again, or train it again.") from None
        return model

    @classmethod
    def from_store(cls, text: str | bytes, arrays: SideArrays | None = None) -> Self:
        """A file that the service has accepted before."""
        try:
            return cls.model_validate_json(text, context=arrays)
        except ValidationError as error:
            detail, places = describe_faults(error)
            raise InvalidInput("invalid_model", f"This is not a valid Oddsmith model file. {detail}", places) from None

    @model_validator(mode="after")
    def _parts_fit(self, info: ValidationInfo) -> Self:
        if isinstance(info.context, SideArrays):  # it was checked whole, before what scoring does not need was cut
            return self
        classes, positive = self.summary.classes, self.summary.positive
        require(len(set(map(label_text, classes))) == len(classes) >= 2, "a model has two or more distinct classes")
        require(positive in classes if positive is not None else len(classes) > 2, "`positive` is not a class")
        require(self.class_prior.shape == (len(classes),) and (self.class_prior > 0).all(), "bad `class_prior`")
        require(len({feature.name for feature in self.inputs}) == len(self.inputs), "a feature is repeated")
        for feature in self.inputs:
            require(bool(feature.levels) == (feature.type == "category"), "a category, and only that, has levels")
            require(len(set(feature.levels)) == len(feature.levels), "a level is repeated")
            require(feature.span is None or feature.type == "date", "only a date has a span")
            require(feature.span is None or feature.span[0] <= feature.span[1], "a span ends before it starts")
        for role, name in (("weights", self.summary.weights), ("offset", self.summary.offset)):
            read_as = self.roles.get(cast(Role, role))
            require(read_as is None or (read_as.name, read_as.type) == (name, "number"), f"bad `roles.{role}`")
        self.scorer.check(self.inputs, len(classes))
        self.baseline.check(self.summary.features)
        if self.summary.decision:
            self.summary.decision.check(classes, self.positive)
        return self
