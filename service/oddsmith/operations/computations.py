"""The computing part of each heavy operation. These run in a child process, and need no database."""

import json
from collections.abc import Mapping
from typing import Any

from oddsmith.limits import Limits
from oddsmith.modeling import evaluation, prediction, sampling, training, validation
from oddsmith.modeling.comparison import compare_nested
from oddsmith.modeling.model import Model
from oddsmith.modeling.sql import select_statement
from oddsmith.modeling.stored import SideArrayWriter
from oddsmith.operations.schemas import (
    CvRequest,
    DatasetRequest,
    EvaluateRequest,
    Kind,
    PredictRequest,
    Profile,
    SampleRequest,
    TrainRequest,
)
from oddsmith.operations.tasks import Function, Outcome, Result, Task
from oddsmith.progress import Progress
from oddsmith.schemas import Answer
from oddsmith.tables import profile, write_table

HEADLINE_METRICS = ("log_loss", "accuracy", "roc_auc")
NOT_FOR_SCORING = {"summary": {"coefficients", "covariance", "parameters"}}


def train(task: Task, progress: Progress) -> Outcome:
    options = TrainRequest.parse(task.options)
    return Outcome(model=_model_result(task, training.train(task.read(options), options, progress)))


def evaluate(task: Task, progress: Progress) -> Outcome:
    options = EvaluateRequest.parse(task.options)
    models = task.load_models()
    table = task.read(options)
    progress(0.5)
    report = evaluation.evaluate(models, table, options)
    metrics = _headline_metrics(report.metrics)
    return Outcome(report=_result(task, report, target=report.target, rows=report.rows.used, metrics=metrics))


def cross_validate(task: Task, progress: Progress) -> Outcome:
    options = CvRequest.parse(task.options)
    report, model = validation.cross_validate(task.read(options), options, progress)
    metrics = _headline_metrics(report.results[report.best].mean)
    result = _result(task, report, target=report.target, rows=report.rows.used, metrics=metrics)
    return Outcome(report=result, model=_model_result(task, model) if model else None)


def profile_dataset(task: Task, _progress: Progress) -> Outcome:
    table = task.read(DatasetRequest.parse(task.options))
    columns = profile(table)
    answer = Profile(rows=table.rows, columns=columns, warnings=table.warnings)
    return Outcome(profile=_result(task, answer, rows=table.rows, column_count=len(table.names)))


def import_model(task: Task, _progress: Progress) -> Outcome:
    return Outcome(model=_model_result(task, Model.from_json(task.content.read())))


def sample(task: Task, _progress: Progress) -> Outcome:
    [(version, model)] = task.load_models().items()
    rows = sampling.sample(model, SampleRequest.parse(task.options), Limits(**task.limits))
    return Outcome(
        body=task.workspace.keep(b'{"model":"%b","data":' % version.encode(), write_table(rows, "json"), b"}")
    )


def predict(task: Task, _progress: Progress) -> Outcome:
    """The value is the tally and the warnings."""
    [(version, model)] = task.load_models().items()
    options = PredictRequest.parse(task.options["request"])
    predictions = prediction.predict(model, task.read(options), options)
    body = task.workspace.keep(predictions.to_bytes(version, task.options["format"]))
    return Outcome(body=body, value=[predictions.tally, [warning.model_dump() for warning in predictions.warnings]])


def compare(task: Task, _progress: Progress) -> Outcome:
    return Outcome(body=task.workspace.keep(compare_nested(task.load_models()).model_dump_json().encode()))


def export_sql(task: Task, _progress: Progress) -> Outcome:
    [model] = task.load_models().values()
    statement = select_statement(model, task.options["dialect"], task.options["table"])
    return Outcome(body=task.workspace.keep(statement.encode()))


def prepare_for_serving(task: Task, _progress: Progress) -> Outcome:
    """Split a large model into the JSON that scoring needs, and a file of its arrays, whose path is the value."""
    [model] = task.load_models().values()
    lean = model.model_copy(update={"baseline": model.baseline.model_copy(update={"columns": []})})
    path = task.workspace.new_path()
    with path.open("wb") as file:
        text = lean.model_dump_json(by_alias=True, exclude=NOT_FOR_SCORING, context=SideArrayWriter(file))
    return Outcome(body=task.workspace.keep(text.encode()), value=str(path))


def _model_result(task: Task, model: Model) -> Result:
    summary = model.summary
    result = _result(task, summary, kind=summary.estimator.kind, target=summary.target, rows=summary.rows.used)
    result.document = task.workspace.keep(model.to_json().encode())
    return result


def _result(task: Task, answer: Answer, **headline: Any) -> Result:
    return Result(task.workspace.keep(answer.model_dump_json().encode()), json.dumps(headline))


def _headline_metrics(metrics: Mapping[str, float | None]) -> dict[str, float | None]:
    return {name: metrics.get(name) for name in HEADLINE_METRICS}


FUNCTIONS: dict[Kind, Function] = {
    "train": train,
    "evaluate": evaluate,
    "cv": cross_validate,
    "dataset": profile_dataset,
    "import": import_model,
}
