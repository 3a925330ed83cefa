"""The file that a command reads, and the one that it writes."""

import os
import stat
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oddsmith.cli.printing import print_bytes, remark
from oddsmith.errors import Conflict, InvalidInput

if TYPE_CHECKING:
    from oddsmith.modeling.evaluation import Evaluation
    from oddsmith.modeling.summary import ModelSummary
    from oddsmith.modeling.validation import CrossValidation
    from oddsmith.tables import Payload

STANDARD_STREAM = "-"


def read_file(file: str | None) -> "Payload":
    from oddsmith.tables import Payload, file_payload

    if file is not None and file != STANDARD_STREAM:
        return file_payload(file)
    waiting = file is None and (sys.stdin is None or sys.stdin.isatty())
    if waiting or sys.stdin is None or not (content := sys.stdin.buffer.read()):
        raise InvalidInput("invalid_option", "There is nothing to read. Name a file, or pipe one in.")
    return Payload(content)


def read_source(file: str | None, options: Mapping[str, Any]) -> "Payload | None":
    """The command's table, or None where its options name a stored one."""
    return None if file is None and "dataset" in options else read_file(file)


class Destination:
    """A file, or with None standard output. It is checked before the work, and written whole or not at all."""

    def __init__(self, path: Path | None, force: bool, *, reading: str | None = None) -> None:
        self.path = None if path is None or str(path) == STANDARD_STREAM else path
        self._in_place = False
        if self.path is not None:
            try:
                self._check(self.path, force, reading)
            except (OSError, ValueError) as error:
                raise self._unwritable(getattr(error, "strerror", None) or "not a path") from None

    def write(self, content: bytes, what: str) -> None:
        if self.path is None:
            return print_bytes(content)
        if self.path.suffix.lower() == ".gz":
            import gzip

            content = gzip.compress(content, compresslevel=6)
        try:
            if self._in_place:
                self.path.write_bytes(content)
            else:
                _replace(self.path.resolve(), content)
        except OSError as error:
            raise self._unwritable(error.strerror) from None
        return remark(f"Wrote {what} to {self.path}.")

    def write_report(self, answer: "ModelSummary | Evaluation | CrossValidation") -> None:
        from oddsmith.reports.documents import report_html

        self.write(report_html(answer).encode(), "the report")

    def _check(self, path: Path, force: bool, reading: str | None) -> None:
        if not path.exists():
            if not path.resolve().parent.is_dir():
                raise self._unwritable("its folder does not exist")
            return
        if path.is_dir():
            raise self._unwritable("it is a folder")
        # A device or a pipe holds nothing to lose, and must not be replaced by a file.
        self._in_place = not path.is_file() or str(path) == "/dev/stdout"
        if path.is_file() and _is_input(path, reading):
            raise Conflict("output_is_input", f"'{path}' is the table that is being read. Name another output file.")
        if not (force or self._in_place):
            raise Conflict("output_exists", f"'{path}' exists. Name another file, or add --force to replace it.")

    def _unwritable(self, reason: str | None) -> InvalidInput:
        return InvalidInput("unwritable_file", f"Cannot write '{self.path}': {reason}.")


def _is_input(path: Path, file: str | None) -> bool:
    with suppress(OSError, ValueError, AttributeError):
        read = os.fstat(sys.stdin.fileno()) if file in (None, STANDARD_STREAM) else Path(str(file)).stat()
        return os.path.samestat(path.stat(), read)
    return False


def _replace(path: Path, content: bytes) -> None:
    draft = path.with_name(f".oddsmith-{os.urandom(6).hex()}")
    try:
        draft.touch(exist_ok=False)
        if path.exists():
            draft.chmod(stat.S_IMODE(path.stat().st_mode))
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
