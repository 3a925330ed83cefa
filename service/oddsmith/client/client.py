"""The work that a server does on tables."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, cast
from uuid import uuid4

import polars as pl

from oddsmith.client.bodies import Source, json_body, plain_options, table_body
from oddsmith.client.catalog import Catalog, ModelRef, ref_of
from oddsmith.client.connection import Connection, Schema, header_text
from oddsmith.errors import InvalidInput
from oddsmith.modeling.comparison import Comparison
from oddsmith.modeling.model import Model
from oddsmith.modeling.prediction import Prediction, PredictionList
from oddsmith.operations.schemas import (
    REQUESTS,
    Dataset,
    Job,
    Kind,
    Sample,
    StoredCrossValidation,
    StoredEvaluation,
    StoredModel,
)
from oddsmith.progress import Progress, unwatched
from oddsmith.schemas import Notice, warn_caller
from oddsmith.tables import MEDIA_TYPES, Format, Payload, TableSource

DEFAULT_URL = "http://localhost:8000"
TIMEOUT_SECONDS = 1000
"""Longer than a server lets a request compute, by default."""

JobKind = Literal["train", "evaluate", "cv"]

_PATHS = {"dataset": "/datasets", "import": "/models/import"}
"""Other kinds of work are at /KIND."""


class Client(Catalog):
    """A server's API. Options are keywords with the API's names. Threads may share one client.

    `url` and `key` default to ODDSMITH_URL and ODDSMITH_API_KEY. `on_upload` hears how much of a file or frame has
    been sent. Other keywords, such as `verify` or `proxy`, go to `httpx.Client`.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float | None = TIMEOUT_SECONDS,
        retries: int = 3,
        on_upload: Progress = unwatched,
        **http: Any,
    ) -> None:
        url = url or os.environ.get("ODDSMITH_URL") or DEFAULT_URL
        key = os.environ.get("ODDSMITH_API_KEY") if key is None else key
        self._server = Connection(url, key, timeout, retries, http)
        self._on_upload = on_upload

    def __repr__(self) -> str:
        return f"Client({self._server.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._server.close()

    def train(self, table: Source = None, **options: Any) -> StoredModel:
        """Fit a model, and store it as the next version of `name`."""
        return self._store(StoredModel, "train", table, options)

    def evaluate(
        self, model: ModelRef | Sequence[ModelRef] | None, table: Source = None, **options: Any
    ) -> StoredEvaluation:
        """Evaluate one model or several, or with None the column `scores`."""
        return self._store(StoredEvaluation, "evaluate", table, {**options, "model": model})

    def cross_validate(self, table: Source = None, **options: Any) -> StoredCrossValidation:
        """Compare estimators on rows that they were not fitted to. With `refit`, store the best."""
        return self._store(StoredCrossValidation, "cv", table, options)

    def submit(self, kind: JobKind, table: Source = None, **options: Any) -> Job:
        """Leave the work to a job, which outlives this process and the server's. `wait` gives its result."""
        if kind not in ("train", "evaluate", "cv"):
            raise InvalidInput("invalid_option", "A job's kind is 'train', 'evaluate' or 'cv'.")
        return self._store(Job, kind, table, options, Prefer="respond-async")

    def create_dataset(self, table: TableSource, **options: Any) -> Dataset:
        """Store a table once, and profile it. The answer can stand for the table in later calls."""
        return self._store(Dataset, "dataset", table, options)

    def import_model(self, model: Model | str | Path | Payload, **options: Any) -> StoredModel:
        """Store a model that was trained elsewhere, or its file, as the next version of `name`."""
        file = Payload(model.to_json().encode(), "json") if isinstance(model, Model) else model
        return self._store(StoredModel, "import", file, options)

    def predict(self, model: ModelRef, table: Source = None, **options: Any) -> pl.DataFrame:
        """One row for each of the table's, as `Model.predict` gives them, and the version in the column `model`."""
        content, warnings = self._predict("arrow", model, table, options)
        warn_caller(warnings)
        return pl.read_ipc_stream(content)

    def predict_records(self, model: ModelRef, table: Source = None, **options: Any) -> PredictionList:
        """The API's own answer, which also has the decision and any warnings about the table."""
        content, _ = self._predict("json", model, table, options)
        return self._server.read(PredictionList, content)

    def predict_one(self, model: ModelRef, record: Mapping[str, Any], **options: Any) -> Prediction:
        """The quickest way to score a single row."""
        return self.predict_records(model, [record], **options).predictions[0]

    def predict_as(self, format: Format, /, model: ModelRef, table: Source = None, **options: Any) -> bytes:
        """The answer as the server wrote it, such as `csv` or `parquet`, ready to be saved."""
        if format not in MEDIA_TYPES:
            raise InvalidInput("invalid_option", f"A format is one of {', '.join(MEDIA_TYPES)}.")
        content, warnings = self._predict(format, model, table, options)
        warn_caller(warnings)
        return content

    def compare(self, models: Sequence[ModelRef]) -> Comparison:
        """Likelihood-ratio tests and criteria for nested regressions."""
        return self._server.ask(Comparison, "POST", "/compare", **json_body({"models": _refs(models)}))

    def sample(self, model: ModelRef, **options: Any) -> pl.DataFrame:
        """Synthetic rows from a generative model. The option `class` is spelt `class_` here."""
        body = json_body(plain_options({"model": ref_of(model), **options}))
        return pl.from_dicts(self._server.ask(Sample, "POST", "/sample", **body).data, infer_schema_length=None)

    def _predict(
        self, format: Format, model: ModelRef, table: Source, options: dict[str, Any]
    ) -> tuple[bytes, list[Notice]]:
        given = plain_options({"model": ref_of(model), **options}, table)
        with table_body(table, given, self._on_upload) as parts:
            parts["headers"] = {**parts.get("headers", {}), "Accept": MEDIA_TYPES[format]}
            return self._server.fetch("POST", "/predict", **parts)

    def _store(self, answer: type[Schema], kind: Kind, table: Source, given: dict[str, Any], **headers: str) -> Schema:
        """A request that stores something, and does so once however often it has to be sent."""
        headers["Idempotency-Key"] = header_text(
            str(given.pop("idempotency_key", None) or uuid4()), "`idempotency_key`"
        )
        if given.get("model") is not None:
            given["model"] = _refs(given["model"])
        options = plain_options(given, table)
        REQUESTS[kind].parse(options)  # a misspelt option should not cost an upload
        with table_body(table, options, self._on_upload) as parts:
            parts["headers"] = {**parts.get("headers", {}), **headers}
            return self._server.ask(answer, "POST", _PATHS.get(kind, f"/{kind}"), **parts)


def _refs(models: ModelRef | Sequence[ModelRef]) -> list[str]:
    several = isinstance(models, Sequence) and not isinstance(models, str)
    return list(map(ref_of, cast("Sequence[ModelRef]", models if several else [models])))
