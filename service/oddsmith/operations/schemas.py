"""Requests and answers as the service has them: the library's own, with what storage adds."""

from datetime import datetime
from http import HTTPStatus
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import AfterValidator, ConfigDict, Field, RootModel

from oddsmith.errors import InvalidInput, OddsmithError, Place
from oddsmith.modeling.evaluation import EvaluateOptions, Evaluation
from oddsmith.modeling.evaluation.options import MAX_COMPARED
from oddsmith.modeling.options import TrainOptions
from oddsmith.modeling.prediction import PredictOptions
from oddsmith.modeling.sampling import SampleOptions
from oddsmith.modeling.summary import ModelSummary
from oddsmith.modeling.validation import CrossValidation, CvOptions
from oddsmith.operations.naming import MAX_VERSION, NAME, check_name
from oddsmith.schemas import Answer, Label, Notice, Options, omitted
from oddsmith.tables import ColumnProfile, ReadOptions

Item = TypeVar("Item")
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]


def _valid_name(text: str) -> str:
    try:
        return check_name(text)
    except InvalidInput as error:
        raise ValueError(error.detail) from None


Name = Annotated[str, AfterValidator(_valid_name), Field(json_schema_extra={"pattern": f"^{NAME}$"})]


class FromDataset(Options):
    dataset: str | None = None
    """The id of a stored table, instead of `data`."""


class Named(Options):
    name: Name | None = None
    """The model is stored as the next version under this name. By default a new name is made up."""


class TrainRequest(FromDataset, Named, TrainOptions):
    pass


class CvRequest(FromDataset, Named, CvOptions):
    pass


class PredictRequest(FromDataset, PredictOptions):
    model: str
    """A reference such as `risk`, `risk:3` or `risk@production`."""


class EvaluateRequest(FromDataset, EvaluateOptions):
    model: str | Annotated[list[str], Field(min_length=1, max_length=MAX_COMPARED)] | None = None
    """A reference such as `risk`, `risk:3` or `risk@production`, or a list of them to compare on the same rows."""


class ImportRequest(Named):
    pass


class DatasetRequest(ReadOptions):
    name: str | None = Field(None, max_length=200)
    """A label for people. Requests refer to the dataset by its id."""


Kind = Literal["train", "evaluate", "cv", "dataset", "import"]

REQUESTS: dict[Kind, type[Options]] = {
    "train": TrainRequest,
    "evaluate": EvaluateRequest,
    "cv": CvRequest,
    "dataset": DatasetRequest,
    "import": ImportRequest,
}


class SampleRequest(SampleOptions):
    model: str
    """A reference to a generative model."""


class CompareRequest(Options):
    models: list[str] = Field(min_length=2, max_length=MAX_COMPARED)
    """References to nested regressions that were trained on the same rows."""


class AliasRequest(Options):
    version: int = Field(ge=1, le=MAX_VERSION, strict=True)


class Page(Answer, Generic[Item]):
    # Looking for the source of each generated Page[...] would cost start-up a fifth of its time.
    model_config = ConfigDict(use_attribute_docstrings=False)

    items: list[Item]
    next: str | None = Field(description="The `cursor` for the next page, or null on the last.")


class ModelIdentity(Answer):
    model: str
    """The name and version, as a reference: `risk:3`."""
    name: str
    version: int
    created_at: datetime
    aliases: list[str]


class StoredModel(ModelSummary, ModelIdentity):
    pass


class ModelEntry(ModelIdentity):
    kind: str
    target: str
    rows: int
    """Rows used in training."""


class Alias(Answer):
    name: str
    alias: str
    version: int
    model: str
    moved_at: datetime


class AliasMove(Answer):
    version: int | None
    """Null where the alias was deleted."""
    previous: int | None
    """Null where the alias was made."""
    moved_at: datetime


class Record(Answer):
    id: str
    created_at: datetime


class ReportIdentity(Record):
    model: str | None
    """The version that was evaluated (the first, of several), or that `refit` stored."""


class StoredEvaluation(Evaluation, ReportIdentity):
    kind: Literal["evaluate"]


class StoredCrossValidation(CrossValidation, ReportIdentity):
    kind: Literal["cv"]


class AnyReport(RootModel[Annotated[StoredEvaluation | StoredCrossValidation, Field(discriminator="kind")]]):
    model_config = ConfigDict(defer_build=True)


class EvaluationEntry(Record):
    kind: Literal["evaluate", "cv"]
    models: list[str]
    """The versions that were evaluated, or the one that `refit` stored."""
    target: str
    rows: int
    metrics: dict[str, float | None]
    """Log loss, accuracy and AUC: of the first model, or of the best estimator over its folds."""


class Profile(Answer):
    rows: int
    columns: list[ColumnProfile]
    warnings: list[Notice]


class DatasetIdentity(Record):
    name: str | None
    bytes: int


class Dataset(Profile, DatasetIdentity):
    pass


class DatasetEntry(DatasetIdentity):
    rows: int
    column_count: int


class Sample(Answer):
    model: str
    data: list[dict[str, Label | None]]


class Problem(Answer):
    """An error, in the form of RFC 9457."""

    type: str = "about:blank"
    title: str
    status: int
    code: str
    """Stable, for programs to act on."""
    detail: str
    """What is wrong, and what to do."""
    errors: list[Place] = omitted([])
    """At most 20 places, each a `row` (from 1) and `column`, or a `pointer` into the options."""

    @classmethod
    def of(cls, error: OddsmithError) -> "Problem":
        title = HTTPStatus(error.status).phrase
        # Not validated, since a message may quote text that is not valid Unicode.
        return cls.model_construct(
            title=title, status=error.status, code=error.code, detail=error.detail, errors=error.places
        )


class JobEntry(Record):
    kind: Literal["train", "evaluate", "cv"]
    status: JobStatus
    progress: float
    """From 0 to 1."""
    started_at: datetime | None
    ended_at: datetime | None
    location: str | None = omitted()
    """The path of what the job stored."""
    error: Problem | None = omitted()


class Job(JobEntry):
    result: StoredModel | StoredEvaluation | StoredCrossValidation | None = omitted()
    """The answer that the request would have had without `Prefer: respond-async`."""
