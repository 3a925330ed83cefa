"""Stored models: adding, listing, reading, exporting, comparing and deleting them."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any, BinaryIO

from sqlalchemy import Connection

from oddsmith.errors import Conflict, InvalidInput
from oddsmith.operations.documents import load_model_file, save_document, with_fields
from oddsmith.operations.naming import Version, check_name, new_id, new_name
from oddsmith.operations.paging import DEFAULT_LIMIT, page_of, window
from oddsmith.operations.resolving import resolve
from oddsmith.operations.schemas import ModelEntry, Page
from oddsmith.operations.scratch import Workspace
from oddsmith.operations.store import Store
from oddsmith.operations.tasks import Compute, Function, ModelFile, Result, Task
from oddsmith.storage import aliases, changes, registry
from oddsmith.storage.documents import Document
from oddsmith.storage.paging import Row
from oddsmith.storage.schema import now


def add_model(connection: Connection, name: str | None, model: Result) -> tuple[Version, Document]:
    """Store the next version of `name`, and give it with its answer."""
    assert model.document is not None
    id = new_id()
    file = save_document(connection, id, "document", model.document)
    answer = save_document(connection, id, "answer", model.answer)
    # Other changes wait from here on, so the bulk is written first.
    changes.announce(connection)
    name = name or new_name()
    version = Version(name, registry.next_version(connection, name))
    created_at = now()
    answer = with_fields(answer, model=str(version), **version._asdict(), created_at=created_at, aliases=[])
    registry.add(connection, id, *version, created_at, headline=model.headline, answer=answer.text, document=file.text)
    return version, answer


def list_models(
    store: Store, name: str | None = None, limit: int = DEFAULT_LIMIT, cursor: str | None = None
) -> Page[ModelEntry]:
    with store.database.read() as connection:
        found = registry.listing(connection, check_name(name) if name else None, window(limit, cursor))
        named = _aliases(connection, {row.name for row in found.rows})

    def describe(row: Row) -> ModelEntry:
        version = Version(row.name, row.version)
        identity = {"model": str(version), **version._asdict(), "created_at": row.created_at}
        return ModelEntry(**identity, aliases=named[version], **json.loads(row.headline))

    return page_of(found, describe)


def get_model(store: Store, ref: str) -> Document:
    with store.database.read() as connection:
        version = resolve(connection, ref)
        answer = registry.read(connection, *version, "answer")
        named = _aliases(connection, [version.name])[version]
    return with_fields(answer, model=str(version), aliases=named)


def export_model(store: Store, ref: str) -> tuple[str, Document]:
    """The resolved version, and the portable model file."""
    with store.database.read() as connection:
        version = resolve(connection, ref)
        return str(version), registry.read(connection, *version, "document")


def resolve_models(store: Store, refs: Collection[str]) -> list[str]:
    """The versions that `refs` name at this moment, which must differ."""
    if not refs:
        return []
    with store.database.read() as connection:
        versions = [str(resolve(connection, ref)) for ref in refs]
    if repeated := next((version for version in versions if versions.count(version) > 1), None):
        raise InvalidInput("repeated_model", f"Two of the references lead to {repeated}. Give each model once.")
    return versions


def model_files(store: Store, refs: Iterable[str], workspace: Workspace) -> dict[str, ModelFile]:
    """The models as a task takes them, by version."""
    files = {}
    for ref in refs:
        with store.database.read() as connection:
            version = resolve(connection, ref)
            document = registry.read(connection, *version, "document")
            files[str(version)] = ModelFile(load_model_file(connection, document, workspace))
    return files


def compute_from_models(
    store: Store, function: Function, refs: Collection[str], options: Mapping[str, Any], compute: Compute
) -> tuple[list[str], bytes | BinaryIO]:
    """The resolved versions, and what `function` makes of them: a sample, a comparison or a query."""
    versions = resolve_models(store, refs)
    with store.scratch.workspace() as workspace:
        files = model_files(store, versions, workspace)
        outcome = compute(Task.of(function, workspace, store.limits, options, models=files))
        return versions, outcome.body.detach()


def delete_model(store: Store, ref: str) -> str:
    """Delete the one version that `ref` names, and say which that was."""
    with store.change() as connection:
        version = resolve(connection, ref)
        if named := _aliases(connection, [version.name])[version]:
            detail = f"{version} has the alias '{named[0]}', so it may be in use. Move or delete the alias first."
            raise Conflict("model_aliased", detail)
        registry.remove(connection, *version)
    return str(version)


def _aliases(connection: Connection, names: Collection[str]) -> defaultdict[Version, list[str]]:
    named = defaultdict(list)
    for row in aliases.of_names(connection, names):
        named[Version(row.name, row.version)].append(row.alias)
    return named
