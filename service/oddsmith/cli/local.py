"""The client's methods that the commands use, on a store in this process, through the server's own operations."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import polars as pl

from oddsmith.modeling.comparison import Comparison, compare_nested
from oddsmith.modeling.model import Model
from oddsmith.modeling.prediction import predict
from oddsmith.modeling.sampling import sample
from oddsmith.modeling.sql import DialectName, select_statement
from oddsmith.operations import aliases, datasets, evaluations, models
from oddsmith.operations.documents import Text
from oddsmith.operations.naming import Ref
from oddsmith.operations.schemas import (
    Alias,
    AliasMove,
    AnyReport,
    CompareRequest,
    Dataset,
    DatasetEntry,
    EvaluationEntry,
    Kind,
    ModelEntry,
    PredictRequest,
    SampleRequest,
    StoredCrossValidation,
    StoredEvaluation,
    StoredModel,
)
from oddsmith.operations.store import Store
from oddsmith.operations.tasks import compute
from oddsmith.operations.work import Work, perform
from oddsmith.progress import Progress
from oddsmith.schemas import warn_caller
from oddsmith.storage.documents import Document
from oddsmith.tables import Format, Payload, read_table

EVERY_ITEM = 10**9


class LocalStore:
    def __init__(self, store: Store, on_progress: Progress) -> None:
        self._store = store
        self._compute = partial(compute, progress=on_progress)

    def train(self, table: Payload | None, **options: Any) -> StoredModel:
        return StoredModel.model_validate_json(self._perform("train", table, options))

    def evaluate(self, model: str | list[str] | None, table: Payload | None, **options: Any) -> StoredEvaluation:
        return StoredEvaluation.model_validate_json(self._perform("evaluate", table, {**options, "model": model}))

    def cross_validate(self, table: Payload | None, **options: Any) -> StoredCrossValidation:
        return StoredCrossValidation.model_validate_json(self._perform("cv", table, options))

    def create_dataset(self, table: Payload, **options: Any) -> Dataset:
        return Dataset.model_validate_json(self._perform("dataset", table, options))

    def import_model(self, model: Payload, **options: Any) -> StoredModel:
        return StoredModel.model_validate_json(self._perform("import", model, options))

    def predict_as(self, format: Format, /, model: str, table: Payload | None, **options: Any) -> bytes:
        version, fitted = self._load(model)
        with self._store.scratch.workspace() as workspace:
            given, source = datasets.open_table(self._store, {**options, "model": model}, table, workspace)
            request = PredictRequest.parse(given)
            predictions = predict(fitted, read_table(source, request, self._store.limits), request)
            warn_caller(predictions.warnings)
            return predictions.to_bytes(version, format)

    def sample(self, model: str, **options: Any) -> pl.DataFrame:
        request = SampleRequest.parse({**options, "model": model})
        return sample(self.export_model(model), request, self._store.limits)

    def compare(self, refs: Sequence[str]) -> Comparison:
        versions = models.resolve_models(self._store, CompareRequest.parse({"models": refs}).models)
        return compare_nested(dict(map(self._load, versions)))

    def list_models(self, name: str | None, limit: int | None) -> list[ModelEntry]:
        return models.list_models(self._store, name, limit or EVERY_ITEM).items

    def get_model(self, model: str) -> StoredModel:
        return StoredModel.model_validate_json(self._read(models.get_model(self._store, model)))

    def delete_model(self, model: str) -> str:
        return models.delete_model(self._store, model)

    def export_model(self, model: str) -> Model:
        return self._load(model)[1]

    def export_sql(self, model: str, dialect: DialectName, table: str) -> str:
        return select_statement(self.export_model(model), dialect, table)

    def promote(self, model: str, alias: str, *, expect: int | None) -> Alias:
        name, version, _ = Ref.parse(*models.resolve_models(self._store, [model]))
        assert version is not None
        return aliases.set_alias(self._store, name, alias, version, lambda current: expect in (None, current or 0))

    def alias_history(self, name: str, alias: str, limit: int | None) -> list[AliasMove]:
        return aliases.alias_history(self._store, name, alias, limit or EVERY_ITEM).items

    def delete_alias(self, name: str, alias: str) -> None:
        aliases.delete_alias(self._store, name, alias)

    def list_evaluations(self, model: str | None, limit: int | None) -> list[EvaluationEntry]:
        return evaluations.list_evaluations(self._store, model, limit or EVERY_ITEM).items

    def get_evaluation(self, id: str) -> StoredEvaluation | StoredCrossValidation:
        return AnyReport.model_validate_json(self._read(evaluations.get_evaluation(self._store, id))).root

    def delete_evaluation(self, id: str) -> None:
        evaluations.delete_evaluation(self._store, id)

    def list_datasets(self, limit: int | None) -> list[DatasetEntry]:
        return datasets.list_datasets(self._store, limit or EVERY_ITEM).items

    def get_dataset(self, id: str) -> Dataset:
        return Dataset.model_validate_json(self._read(datasets.get_dataset(self._store, id)))

    def delete_dataset(self, id: str) -> None:
        datasets.delete_dataset(self._store, id)

    def _perform(self, kind: Kind, table: Payload | None, options: dict[str, Any]) -> bytes:
        key = options.pop("idempotency_key", None)
        return self._read(perform(self._store, Work(kind, options, table, key), self._compute).body)

    def _load(self, ref: str) -> tuple[str, Model]:
        version, file = models.export_model(self._store, ref)
        return version, Model.from_store(self._read(file))

    def _read(self, document: Document) -> bytes:
        return Text.of(document).read(self._store.database)
