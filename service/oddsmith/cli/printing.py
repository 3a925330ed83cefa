"""Results go to standard output, and remarks to standard error."""

import os
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import typer

from oddsmith.cli.failures import PIPE_CLOSED
from oddsmith.errors import InvalidInput, TableWarning

if TYPE_CHECKING:
    from pydantic import BaseModel

    from oddsmith.display.blocks import Document


def show(answer: "BaseModel | Sequence[BaseModel]", document: "Document | None") -> None:
    """The document that describes the answer or, with none, the answer's JSON."""
    if document:
        print_document(document)
    else:
        from pydantic_core import to_json

        print_bytes(to_json(answer, indent=2 if sys.stdout.isatty() else None) + b"\n")


def print_document(document: "Document") -> None:
    from rich.console import Console

    from oddsmith.display.terminal import Layout

    if sys.stdout.isatty():
        with (console := Console()).capture() as captured:
            console.print(Layout(document), crop=False)
        text = captured.get()
    else:
        text = f"{Layout(document)}\n"
    _write(text.encode(sys.stdout.encoding, "backslashreplace"))


def print_bytes(content: bytes) -> None:
    """Exactly these bytes, except to a terminal, which must not obey what a table holds."""
    if sys.stdout.isatty():
        from oddsmith.display.wording import inert

        text = re.sub(r"[^\t\n]+", lambda run: inert(run[0]), content.decode())
        content = text.encode(sys.stdout.encoding, "backslashreplace")
    _write(content)


def remark(text: str) -> None:
    from oddsmith.display.wording import inert

    with suppress(OSError):  # a remark that nobody can read is no reason to fail
        print(inert(text), file=sys.stderr)


@contextmanager
def warnings_remarked() -> Iterator[None]:
    """Print the block's warnings about a table once it ends, so that a progress bar does not draw over them."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", TableWarning)
        yield
    for warning in (each.message for each in caught):
        if isinstance(warning, TableWarning):
            remark(f"Warning ({warning.code}): {warning}")


def _write(content: bytes) -> None:
    try:
        left = memoryview(content)
        while left:  # an unbuffered stream takes only a part at a time
            left = left[sys.stdout.buffer.write(left) :]
        sys.stdout.buffer.flush()
    except OSError as error:
        # Python flushes once more as it exits, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise typer.Exit(PIPE_CLOSED) from None
        raise InvalidInput("unwritable_file", f"Cannot write the output: {error.strerror}.") from None
