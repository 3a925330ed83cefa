"""The `oddsmith` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import sys

import typer

from oddsmith.cli import server
from oddsmith.errors import OddsmithError


def main() -> None:
    # Tracebacks stay plain, since Typer's own can show local variables, and so keys and cells.
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.add_typer(server.commands)
    try:
        app()
    except OddsmithError as error:
        sys.exit(f"Error: {error.detail}")
