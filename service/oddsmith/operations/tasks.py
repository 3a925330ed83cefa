"""The computing part of heavy work. A task and its outcome are plain JSON, and it needs no database."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import msgspec

from oddsmith.limits import Limits
from oddsmith.modeling.evaluation import evaluate
from oddsmith.modeling.model import Model
from oddsmith.modeling.prediction import predict
from oddsmith.modeling.sampling import sample
from oddsmith.modeling.training import train
from oddsmith.modeling.validation import cross_validate
from oddsmith.operations.schemas import (
    CvRequest,
    DatasetRequest,
    EvaluateRequest,
    PredictRequest,
    Profile,
    SampleRequest,
    TrainRequest,
)
from oddsmith.progress import Progress, unwatched
from oddsmith.schemas import Answer
from oddsmith.tables import Format, Payload, ReadOptions, Table, profile, read_table, split_json, write_table
from oddsmith.tables.formats.payload import all_bytes

HEADLINE_METRICS = ("log_loss", "accuracy", "roc_auc")


class Task(msgspec.Struct):
    kind: str
    content: bytes
    path: str | None
    """Where the content is instead, if it is large."""
    format: Format | None
    charset: str | None
    limits: dict[str, int]
    options: dict[str, Any]
    models: dict[str, str]
    """Model files, by version."""

    @classmethod
    def of(
        cls, kind: str, table: Payload, limits: Limits, options: Mapping[str, Any] = {}, models: Mapping[str, str] = {}
    ) -> Self:
        content, path = (b"", str(table.content)) if isinstance(table.content, Path) else (table.content, None)
        return cls(kind, content, path, table.format, table.charset, limits.model_dump(), dict(options), dict(models))

    @property
    def file(self) -> Path:
        assert self.path is not None
        return Path(self.path)

    @property
    def payload(self) -> Payload:
        return Payload(self.file if self.path else self.content, self.format, self.charset)

    def read(self, options: ReadOptions) -> Table:
        return read_table(self.payload, options, Limits(**self.limits))


class Result(msgspec.Struct):
    """Something to store, in JSON texts: its answer, the few fields that lists show, and any model file."""

    answer: str
    headline: str
    document: str = ""


class Outcome(msgspec.Struct):
    model: Result | None = None
    report: Result | None = None
    profile: Result | None = None
    value: str = ""
    """JSON for the caller, from a task that stores nothing."""


Compute = Callable[[Task], Outcome]


def compute(task: Task, progress: Progress = unwatched) -> Outcome:
    return _FUNCTIONS[task.kind](task, progress)


def _train(task: Task, progress: Progress) -> Outcome:
    options = TrainRequest.parse(task.options)
    return Outcome(model=_model_result(train(task.read(options), options, progress)))


def _evaluate(task: Task, progress: Progress) -> Outcome:
    options = EvaluateRequest.parse(task.options)
    models = {version: Model.from_store(document) for version, document in task.models.items()}
    table = task.read(options)
    progress(0.5)
    report = evaluate(models, table, options)
    metrics = _headline_metrics(report.metrics)
    return Outcome(report=_result(report, target=report.target, rows=report.rows.used, metrics=metrics))


def _cross_validate(task: Task, progress: Progress) -> Outcome:
    options = CvRequest.parse(task.options)
    report, model = cross_validate(task.read(options), options, progress)
    metrics = _headline_metrics(report.results[report.best].mean)
    result = _result(report, target=report.target, rows=report.rows.used, metrics=metrics)
    return Outcome(report=result, model=_model_result(model) if model else None)


def _profile(task: Task, _progress: Progress) -> Outcome:
    table = task.read(DatasetRequest.parse(task.options))
    columns = profile(table)
    answer = Profile(rows=table.rows, columns=columns, warnings=table.warnings)
    return Outcome(profile=_result(answer, rows=table.rows, column_count=len(table.names)))


def _import(task: Task, _progress: Progress) -> Outcome:
    return Outcome(model=_model_result(Model.from_json(all_bytes(task.payload.content))))


def _predict(task: Task, _progress: Progress) -> Outcome:
    """Put the answer in place of the table in its file, and give its tally and its warnings."""
    [(version, document)] = task.models.items()
    options = PredictRequest.parse(task.options["options"])
    predictions = predict(Model.from_store(document), task.read(options), options)
    task.file.write_bytes(predictions.to_bytes(version, task.options["format"]))
    warnings = [warning.model_dump() for warning in predictions.warnings]
    return Outcome(value=json.dumps([predictions.tally, warnings]))


def _sample(task: Task, _progress: Progress) -> Outcome:
    """Write the answer to the task's file."""
    [(version, document)] = task.models.items()
    rows = sample(Model.from_store(document), SampleRequest.parse(task.options), Limits(**task.limits))
    with task.file.open("wb") as file:
        file.writelines([b'{"model":"%b","data":' % version.encode(), write_table(rows, "json"), b"}"])
    return Outcome()


def _split(task: Task, _progress: Progress) -> Outcome:
    """Give the options in a large JSON request, and leave its table, if any, alone in the file."""
    options, table = split_json(task.file.read_bytes(), Limits(**task.limits))
    task.file.write_bytes(all_bytes(table.content) if table else b"")
    return Outcome(value=json.dumps(options))


def _model_result(model: Model) -> Result:
    summary = model.summary
    result = _result(summary, kind=summary.estimator.kind, target=summary.target, rows=summary.rows.used)
    return msgspec.structs.replace(result, document=model.to_json())


def _result(answer: Answer, **headline: Any) -> Result:
    return Result(answer.model_dump_json(), json.dumps(headline))


def _headline_metrics(metrics: Mapping[str, float | None]) -> dict[str, float | None]:
    return {name: metrics.get(name) for name in HEADLINE_METRICS}


_FUNCTIONS: dict[str, Callable[[Task, Progress], Outcome]] = {
    "train": _train,
    "evaluate": _evaluate,
    "cv": _cross_validate,
    "dataset": _profile,
    "import": _import,
    "predict": _predict,
    "sample": _sample,
    "split": _split,
}
