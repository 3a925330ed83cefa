"""The `oddsmith` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import atexit
import gc
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from oddsmith.cli import fitting, models, scoring, server, stored
from oddsmith.cli.failures import INTERRUPTED, report
from oddsmith.errors import InvalidInput, OddsmithError, TooLarge

HELP = """Train classifiers on tables, and score new rows.

\b
  oddsmith train loans.csv --target default --name risk
  oddsmith predict new.csv --model risk --output scored.csv

Commands work on the local store, ./models_store, unless --url or ODDSMITH_URL names a server.
"""


def main(arguments: Sequence[str] | None = None) -> None:
    atexit.register(gc.freeze)  # spares the exit a search for garbage among all that the libraries have loaded
    # Tracebacks stay plain, since Typer's own can show local variables, and so keys and cells.
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )
    app.callback(help=HELP)(_start)
    for module in (fitting, scoring, models, stored, server):
        app.add_typer(module.commands)
    try:
        app(arguments, prog_name="oddsmith")
    except OddsmithError as error:
        sys.exit(report(error))
    except MemoryError:
        sys.exit(report(TooLarge("out_of_memory", "The work needs more memory than there is. Use a smaller table.")))
    except UnicodeEncodeError:
        sys.exit(report(InvalidInput("invalid_option", "An argument is not valid text. Set the terminal to UTF-8.")))
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"oddsmith {version('oddsmith')}")
        raise typer.Exit


def _start(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass
