"""Where a command's work is done: on a server, or on the local store. Both have the same methods."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from oddsmith.errors import InvalidInput, NotFound, Unauthorized
from oddsmith.progress import Progress, unwatched

if TYPE_CHECKING:
    from oddsmith.cli.local import LocalStore
    from oddsmith.client import Client


@contextmanager
def open_backend(
    url: str | None, on_upload: Progress = unwatched, on_progress: Progress = unwatched
) -> Iterator["Client | LocalStore"]:
    with open_server(url, on_upload) if _address(url) else _open_store(on_progress) as backend:
        yield backend


@contextmanager
def open_server(url: str | None, on_upload: Progress = unwatched) -> Iterator["Client"]:
    if not (address := _address(url)):
        raise InvalidInput("invalid_option", "Jobs run on a server. Give its address with --url.")
    from oddsmith.client import Client

    try:
        with Client(address, on_upload=on_upload) as client:
            yield client
    except Unauthorized as error:
        error.add_note("This command sends the key in the variable ODDSMITH_API_KEY.")
        raise


@contextmanager
def _open_store(on_progress: Progress) -> Iterator["LocalStore"]:
    from oddsmith.cli.local import LocalStore
    from oddsmith.operations.store import Store
    from oddsmith.settings import Settings

    with Store(Settings.load()) as store:
        try:
            yield LocalStore(store, on_progress)
        except NotFound as error:
            error.add_note(f"This is the local store, {store.database.url.database}. --url names a server.")
            raise


def _address(url: str | None) -> str | None:
    if url == "":
        raise InvalidInput("invalid_option", "--url is empty. Give it a value, or leave it out.")
    return url or os.environ.get("ODDSMITH_URL")
