"""The commands that work on a labelled table: train, evaluate and cv."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

import typer

from oddsmith.cli import options as flags
from oddsmith.cli.backends import open_backend, open_server
from oddsmith.cli.files import Destination, read_source
from oddsmith.cli.flags import Command, Flag, with_flags
from oddsmith.cli.parameters import AsJson, File, Force, Url
from oddsmith.cli.printing import print_bytes, remark, show
from oddsmith.cli.progress import Bar, progress_bar

if TYPE_CHECKING:
    from oddsmith.cli.local import LocalStore
    from oddsmith.client import Client
    from oddsmith.operations.schemas import StoredCrossValidation, StoredEvaluation, StoredModel
    from oddsmith.tables import Payload

    Result = StoredModel | StoredEvaluation | StoredCrossValidation

Report = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the HTML report too.")]
AsJob = Annotated[bool, typer.Option("--job", help="Run as a job on the server, with no short time limit, and wait.")]
Detach = Annotated[bool, typer.Option("--detach", help="Start such a job, print its id, and do not wait.")]

commands = typer.Typer()


class Task(NamedTuple):
    kind: Literal["train", "evaluate", "cv"]
    activity: str
    run: Callable[["Client | LocalStore", "Payload | None", dict[str, Any]], "Result"]


def _command(task: Task) -> Command:
    def command(
        file: File = None,
        *,
        options: dict[str, Any],
        report: Report = None,
        force: Force = False,
        as_json: AsJson = False,
        url: Url = None,
        as_job: AsJob = False,
        detach: Detach = False,
    ) -> None:
        if detach and report:
            raise typer.BadParameter("--report needs the result, which --detach does not wait for.")
        page = report and Destination(report, force, reading=file)
        options = _checked(task, options)
        table = read_source(file, options)
        if detach:
            return _detach(task, table, options, url, as_json)
        with progress_bar(task.activity) as bar:
            result = _as_job(task, table, options, url, bar) if as_job else _at_once(task, table, options, url, bar)
        try:
            show(result, None if as_json else result.describe())
        finally:  # even where the reader of the tables has gone, as `head` does
            if page:
                page.write_report(result)
        return None

    return command


def _checked(task: Task, options: dict[str, Any]) -> dict[str, Any]:
    """The options, refused now if they would be later. Settings with no `--estimator` are the logistic one's."""
    from oddsmith.operations.schemas import REQUESTS

    if isinstance(estimator := options.get("estimator"), dict):
        options = options | {"estimator": {"kind": "logistic"} | estimator}
    REQUESTS[task.kind].parse({name: value for name, value in options.items() if name != "idempotency_key"})
    return options


def _at_once(task: Task, table: "Payload | None", options: dict[str, Any], url: str | None, bar: Bar) -> "Result":
    with open_backend(url, *bar) as backend:
        return task.run(backend, table, options)


def _as_job(task: Task, table: "Payload | None", options: dict[str, Any], url: str | None, bar: Bar) -> "Result":
    with open_server(url, bar.on_upload) as client:
        job = client.submit(task.kind, table, **options)
        try:
            return client.wait(job, on_progress=bar.on_progress)
        except KeyboardInterrupt:
            remark(f"Cancelled the job {client.cancel_job(job).id}.")
            raise


def _detach(task: Task, table: "Payload | None", options: dict[str, Any], url: str | None, as_json: bool) -> None:
    with progress_bar("Submitting") as bar, open_server(url, bar.on_upload) as client:
        job = client.submit(task.kind, table, **options)
    if as_json:
        show(job, None)
    else:
        print_bytes(f"{job.id}\n".encode())


def _train(backend: "Client | LocalStore", table: "Payload | None", options: dict[str, Any]) -> "Result":
    return backend.train(table, **options)


def _evaluate(backend: "Client | LocalStore", table: "Payload | None", options: dict[str, Any]) -> "Result":
    return backend.evaluate(options.pop("model", None), table, **options)


def _cross_validate(backend: "Client | LocalStore", table: "Payload | None", options: dict[str, Any]) -> "Result":
    return backend.cross_validate(table, **options)


def _add(task: Task, help: str, example: str, *task_flags: Flag) -> None:
    text = f"{help}\n\n\b\n  oddsmith {task.kind} {example}"
    commands.command(task.kind, help=text)(with_flags(*task_flags)(_command(task)))


_add(
    Task("train", "Training", _train),
    "Fit a model to a table, store it, and print its summary.",
    "loans.csv --target default --name risk",
    *flags.TRAIN,
)
_add(
    Task("cv", "Cross-validating", _cross_validate),
    "Compare estimators by cross-validation.",
    "loans.csv --target default --estimator logistic,lda,naive_bayes",
    *flags.CV,
)
_add(
    Task("evaluate", "Evaluating", _evaluate),
    "Report how well models predict a labelled table.",
    "test.csv --model risk --report risk.html",
    *flags.EVALUATE,
)
