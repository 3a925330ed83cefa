"""`oddsmith evaluations`, `datasets` and `jobs`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from oddsmith.cli import options as flags
from oddsmith.cli.backends import open_backend, open_server
from oddsmith.cli.files import Destination, read_file
from oddsmith.cli.flags import with_flags
from oddsmith.cli.parameters import AsJson, File, Force, Id, Limit, Output, Url, group
from oddsmith.cli.printing import remark, show
from oddsmith.cli.progress import progress_bar


def list_evaluations(
    model: Annotated[str | None, typer.Option("-m", "--model", metavar="REF", help="Only this model's.")] = None,
    limit: Limit = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List the reports, newest first."""
    from oddsmith.cli.listings import describe_evaluations

    with open_backend(url) as backend:
        entries = backend.list_evaluations(model, limit)
    show(entries, None if as_json else describe_evaluations(entries))


def list_datasets(limit: Limit = None, as_json: AsJson = False, url: Url = None) -> None:
    """List the stored tables, newest first."""
    from oddsmith.cli.listings import describe_datasets

    with open_backend(url) as backend:
        entries = backend.list_datasets(limit)
    show(entries, None if as_json else describe_datasets(entries))


def list_jobs(limit: Limit = None, as_json: AsJson = False, url: Url = None) -> None:
    """List the jobs, newest first."""
    from oddsmith.cli.listings import describe_jobs

    with open_server(url) as client:
        entries = client.list_jobs(limit=limit)
    show(entries, None if as_json else describe_jobs(entries))


commands = typer.Typer()
evaluations = group(commands, "evaluations", "List, show and delete the reports of evaluate and cv.", list_evaluations)
datasets = group(commands, "datasets", "Store a table once, see its columns, and use it by its id.", list_datasets)
jobs = group(commands, "jobs", "List, wait for and cancel a server's jobs.", list_jobs)


@evaluations.command("show")
def show_evaluation(id: Id, as_json: AsJson = False, url: Url = None) -> None:
    """Print a report."""
    with open_backend(url) as backend:
        evaluation = backend.get_evaluation(id)
    show(evaluation, None if as_json else evaluation.describe())


@evaluations.command()
def report(id: Id, output: Output = None, force: Force = False, url: Url = None) -> None:
    """Write a report as HTML, by default to ID.html."""
    with open_backend(url) as backend:
        evaluation = backend.get_evaluation(id)
    Destination(output or Path(f"{evaluation.id}.html"), force).write_report(evaluation)


@evaluations.command("delete")
def delete_evaluation(id: Id, url: Url = None) -> None:
    """Delete a report."""
    with open_backend(url) as backend:
        backend.delete_evaluation(id)
    remark(f"Deleted the report {id}.")


@datasets.command()
@with_flags(*flags.UPLOAD)
def upload(file: File = None, *, options: dict[str, Any], as_json: AsJson = False, url: Url = None) -> None:
    """Store a table, and print its columns. Other commands take its id as --dataset."""
    from oddsmith.cli.listings import describe_dataset
    from oddsmith.operations.schemas import DatasetRequest

    DatasetRequest.parse(options)
    table = read_file(file)
    with progress_bar("Reading") as bar, open_backend(url, *bar) as backend:
        dataset = backend.create_dataset(table, **options)
    show(dataset, None if as_json else describe_dataset(dataset))


@datasets.command("show")
def show_dataset(id: Id, as_json: AsJson = False, url: Url = None) -> None:
    """Print a stored table's columns."""
    from oddsmith.cli.listings import describe_dataset

    with open_backend(url) as backend:
        dataset = backend.get_dataset(id)
    show(dataset, None if as_json else describe_dataset(dataset))


@datasets.command("delete")
def delete_dataset(id: Id, url: Url = None) -> None:
    """Delete a stored table. Models trained on it stay."""
    with open_backend(url) as backend:
        backend.delete_dataset(id)
    remark(f"Deleted the dataset {id}.")


@jobs.command()
def wait(id: Id, as_json: AsJson = False, url: Url = None) -> None:
    """Wait for a job, and print its result. Ctrl-C leaves it running."""
    with progress_bar("Waiting") as bar, open_server(url) as client:
        result = client.wait(id, on_progress=bar.on_progress)
    show(result, None if as_json else result.describe())


@jobs.command()
def cancel(id: Id, url: Url = None) -> None:
    """Stop a job. It stores nothing."""
    with open_server(url) as client:
        client.cancel_job(id)
    remark(f"Cancelled the job {id}.")
