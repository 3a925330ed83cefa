"""Arguments and flags that many commands share, and that are no options of the API."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

REF_HELP = "NAME for the newest version, NAME:VERSION or NAME@ALIAS."

File = Annotated[
    str | None,
    typer.Argument(metavar="FILE", help="CSV, TSV, JSON, NDJSON, Parquet, Arrow or xlsx. By default standard input."),
]
Ref = Annotated[str, typer.Argument(metavar="REF", help=REF_HELP)]
Id = Annotated[str, typer.Argument(metavar="ID", help="As the list shows it.")]
Url = Annotated[
    str | None,
    typer.Option(
        "--url", metavar="URL", help="A server, in place of the local store. Its key comes from ODDSMITH_API_KEY."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the API's answer as JSON.")]
Limit = Annotated[int | None, typer.Option(min=1, max=10**9, metavar="N", help="Only the newest N.")]
Output = Annotated[Path | None, typer.Option("-o", "--output", metavar="FILE", help="The file to write.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the output file if it exists.")]


def group(parent: typer.Typer, name: str, help: str, listing: Callable[..., Any]) -> typer.Typer:
    """A family of commands, whose name alone stands for its `list`."""
    family = typer.Typer(help=help, invoke_without_command=True)

    @family.callback()
    def start(context: typer.Context, url: Url = None, as_json: AsJson = False) -> None:
        if context.invoked_subcommand is None:
            listing(url=url, as_json=as_json)
        else:
            context.default_map = {context.invoked_subcommand: {"url": url, "as_json": as_json}}

    family.command("list")(listing)
    parent.add_typer(family, name=name)
    return family
