"""Tables that are stored once and used by later requests."""

import json
from collections.abc import Mapping
from typing import Any, Literal

from sqlalchemy import Connection

from oddsmith.errors import Conflict, InvalidInput, NotFound
from oddsmith.operations.documents import json_with, save_document, with_fields
from oddsmith.operations.naming import is_id, new_id
from oddsmith.operations.paging import DEFAULT_LIMIT, page_of, window
from oddsmith.operations.schemas import DatasetEntry, Page
from oddsmith.operations.scratch import Workspace
from oddsmith.operations.store import Store
from oddsmith.operations.tasks import Result
from oddsmith.operations.uploads import load_table, save_table
from oddsmith.storage import datasets, documents, jobs, uploads
from oddsmith.storage.database import lock
from oddsmith.storage.documents import Document
from oddsmith.storage.schema import now
from oddsmith.tables import Payload, ReadOptions
from oddsmith.tables.formats.payload import size_of


def add_dataset(
    connection: Connection, options: Mapping[str, Any], table: Payload, profile: Result
) -> tuple[str, Document]:
    """Store the table as it was sent, with the options that read it, and give its id and its answer."""
    id, created_at = new_id(), now()
    fields = {"name": options.get("name"), "bytes": size_of(table.content)}
    reading = {name: value for name, value in options.items() if name in ReadOptions.model_fields}
    answer = with_fields(
        save_document(connection, id, "answer", profile.answer), id=id, created_at=created_at, **fields
    )
    save_table(connection, id, table)
    datasets.add(connection, id, created_at, json_with(profile.headline, **fields), json.dumps(reading), answer.text)
    return id, answer


def check_one_source(options: Mapping[str, Any], table: Payload | None) -> None:
    if table is not None and options.get("dataset") is not None:
        raise InvalidInput("two_tables", "The request has both a table and `dataset`. Send one of them.")
    if table is None and options.get("dataset") is None:
        raise InvalidInput(
            "no_table",
            "The request has no table. Send it as `data` in JSON, as the file `data` in a form (curl -F data=@FILE), "
            "or as the body; or give the id of a stored one as `dataset`.",
        )


def open_table(
    store: Store, options: Mapping[str, Any], table: Payload | None, workspace: Workspace
) -> tuple[dict[str, Any], Payload]:
    """A request's table, whether sent or stored, and its options, to which a stored table adds how it is read."""
    check_one_source(options, table)
    if table is not None:
        return dict(options), table
    id = str(options["dataset"])
    with store.database.read() as connection:
        reading = json.loads(_read(connection, id, "options"))
        stored = load_table(connection, id, workspace)
    assert stored is not None  # it was written in the dataset's transaction
    return _with_reading(options, reading), stored


def _with_reading(options: Mapping[str, Any], reading: dict[str, Any]) -> dict[str, Any]:
    """A request's options take the place of a dataset's, but its markers are further ones."""
    merged = reading | {name: value for name, value in options.items() if value is not None}
    if reading.get("missing_values") and options.get("missing_values") is not None:
        lists = (ReadOptions.parse({"missing_values": each["missing_values"]}) for each in (reading, options))
        merged["missing_values"] = list(dict.fromkeys(marker for each in lists for marker in each.missing_values))
    return merged


def hold_dataset(connection: Connection, id: str) -> None:
    """Make sure that the dataset exists, and goes on existing until the transaction ends."""
    lock(connection, "datasets")
    _read(connection, id, "options")


def list_datasets(store: Store, limit: int = DEFAULT_LIMIT, cursor: str | None = None) -> Page[DatasetEntry]:
    with store.database.read() as connection:
        found = datasets.listing(connection, window(limit, cursor))
    return page_of(found, lambda row: DatasetEntry(id=row.id, created_at=row.created_at, **json.loads(row.headline)))


def get_dataset(store: Store, id: str) -> Document:
    with store.database.read() as connection:
        return documents.find(connection, id, "answer", _read(connection, id, "answer"))


def delete_dataset(store: Store, id: str) -> None:
    with store.database.write() as connection:
        hold_dataset(connection, id)
        if waiting := jobs.unfinished(connection, dataset=id):
            raise Conflict("dataset_in_use", f"The job {waiting[0]} needs this dataset. Wait for it, or cancel it.")
        datasets.remove(connection, id)
        uploads.remove(connection, id)


def _read(connection: Connection, id: str, part: Literal["options", "answer"]) -> str:
    text = datasets.read(connection, id, part) if is_id(id) else None
    if text is None:
        raise NotFound("dataset_not_found", "No dataset has that id. GET /datasets lists those that exist.")
    return text
