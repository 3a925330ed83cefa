"""The commands whose result is a table: predict and sample."""

import sys
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from oddsmith.cli import options as flags
from oddsmith.cli.backends import open_backend
from oddsmith.cli.files import Destination, read_source
from oddsmith.cli.flags import with_flags
from oddsmith.cli.parameters import AsJson, File, Force, Output, Url
from oddsmith.cli.printing import print_document, warnings_remarked
from oddsmith.cli.progress import progress_bar
from oddsmith.errors import InvalidInput

if TYPE_CHECKING:
    from oddsmith.tables import Format

BINARY_FORMATS = ("parquet", "arrow", "arrow_file")

OutputFormat = Annotated[
    Literal["csv", "tsv", "json", "ndjson", "parquet", "arrow"] | None,
    typer.Option("--format", help="By default the output file's suffix, or else CSV. A terminal gets the first rows."),
]

commands = typer.Typer()


@commands.command()
@with_flags(*flags.PREDICT)
def predict(
    file: File = None,
    *,
    options: dict[str, Any],
    output: Output = None,
    asked: OutputFormat = None,
    force: Force = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Give each row of a table a label and its probabilities.

    \b
      oddsmith predict new.csv --model risk@production --keep id --output scored.csv
    """
    from oddsmith.operations.schemas import PredictRequest

    destination = Destination(output, force, reading=file)
    format = _choose_format("json" if as_json else asked, destination)
    PredictRequest.parse(options)
    table = read_source(file, options)
    with warnings_remarked(), progress_bar("Scoring") as bar, open_backend(url, *bar) as backend:
        content = backend.predict_as(format or "arrow", options.pop("model"), table, **options)
    _deliver(content, format, destination, "the predictions")


@commands.command()
@with_flags(*flags.SAMPLE)
def sample(
    *,
    options: dict[str, Any],
    output: Output = None,
    asked: OutputFormat = None,
    force: Force = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Draw synthetic rows from a generative model."""
    from oddsmith.operations.schemas import SampleRequest
    from oddsmith.tables import write_table

    destination = Destination(output, force)
    format = _choose_format("json" if as_json else asked, destination)
    SampleRequest.parse(options)
    with open_backend(url) as backend:
        frame = backend.sample(options.pop("model"), **options)
    _deliver(write_table(frame, format or "arrow"), format, destination, "the rows")


def _choose_format(asked: "Format | None", destination: Destination) -> "Format | None":
    """None for a look at the first rows."""
    from oddsmith.tables import format_of

    if destination.path is None and sys.stdout.isatty():
        if asked in BINARY_FORMATS:
            raise InvalidInput("invalid_option", f"A terminal cannot show {asked}. Name a file with --output.")
        return asked
    format = asked or format_of(None, str(destination.path or "")) or "csv"
    if format == "xlsx":
        raise InvalidInput("invalid_option", "Oddsmith writes no xlsx. Name a .csv file, which spreadsheets open.")
    return format


def _deliver(content: bytes, format: "Format | None", destination: Destination, what: str) -> None:
    if format:
        destination.write(content + b"\n" if format == "json" else content, what)
    else:
        import polars as pl

        from oddsmith.cli.listings import describe_frame

        print_document(describe_frame(pl.read_ipc_stream(content)))
