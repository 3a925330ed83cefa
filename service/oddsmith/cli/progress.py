"""A bar for uploads and long work. It is drawn on standard error, only on a terminal, and leaves no trace."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from oddsmith.progress import Progress, unwatched


class Bar(NamedTuple):
    on_upload: Progress = unwatched
    on_progress: Progress = unwatched


@contextmanager
def progress_bar(activity: str) -> Iterator[Bar]:
    """It pulses for as long as nobody knows how far the work has come."""
    if not sys.stderr.isatty():
        yield Bar()
        return
    from rich import progress
    from rich.console import Console

    columns = ("{task.description}", progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn())
    display = progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    upload = display.add_task("Uploading", total=1, visible=False)
    work = display.add_task(activity, total=None)

    def on_upload(share: float) -> None:
        display.update(upload, completed=share, visible=share < 1)
        display.update(work, visible=share >= 1)

    def on_progress(share: float) -> None:
        display.update(work, completed=share, total=1 if share else None)

    with display:
        yield Bar(on_upload, on_progress)
