"""Stored models: adding, listing, reading, exporting, comparing and deleting them."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from sqlalchemy import Connection

from oddsmith.errors import Conflict, InvalidInput
from oddsmith.modeling.comparison import Comparison, compare_nested
from oddsmith.modeling.sql import DialectName, select_statement
from oddsmith.operations.documents import with_fields
from oddsmith.operations.naming import Version, check_name, new_name
from oddsmith.operations.paging import DEFAULT_LIMIT, page_of, window
from oddsmith.operations.resolving import resolve
from oddsmith.operations.schemas import ModelEntry, Page, SampleRequest, StoredModel
from oddsmith.operations.store import Store
from oddsmith.operations.tasks import Compute, Result, Task
from oddsmith.storage import aliases, registry
from oddsmith.storage.paging import Row
from oddsmith.storage.schema import now
from oddsmith.tables import Payload


def add_model(connection: Connection, name: str | None, model: Result) -> tuple[Version, str]:
    """Store the next version of `name` inside `Store.change`, and give it with its answer."""
    name = name or new_name()
    version, created_at = Version(name, registry.next_version(connection, name)), now()
    answer = with_fields(model.answer, model=str(version), **version._asdict(), created_at=created_at, aliases=[])
    registry.add(connection, *version, created_at, model.headline, answer, model.document)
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


def get_model(store: Store, ref: str) -> StoredModel:
    return StoredModel.model_validate_json(get_model_json(store, ref))


def get_model_json(store: Store, ref: str) -> str:
    with store.database.read() as connection:
        version = resolve(connection, ref)
        answer = registry.read(connection, *version, "answer")
        named = _aliases(connection, [version.name])[version]
    return with_fields(answer, model=str(version), aliases=named)


def export_model(store: Store, ref: str) -> tuple[str, str]:
    """The resolved version, and the portable model file."""
    with store.database.read() as connection:
        version = resolve(connection, ref)
        return str(version), registry.read(connection, *version, "document")


def export_sql(store: Store, ref: str, dialect: DialectName, table: str) -> tuple[str, str]:
    """The resolved version, and the SELECT that scores `table` with it."""
    version, model = store.cache.load(resolve_models(store, [ref])[0])
    return version, select_statement(model, dialect, table)


def resolve_models(store: Store, refs: Iterable[str]) -> list[str]:
    """The versions that `refs` name at this moment, which must differ."""
    with store.database.read() as connection:
        versions = [str(resolve(connection, ref)) for ref in refs]
    if repeated := next((version for version in versions if versions.count(version) > 1), None):
        raise InvalidInput("repeated_model", f"Two of the references lead to {repeated}. Give each model once.")
    return versions


def compare_models(store: Store, refs: Iterable[str]) -> Comparison:
    return compare_nested(dict(store.cache.load(version) for version in resolve_models(store, refs)))


def write_sample(store: Store, request: SampleRequest, path: Path, compute: Compute) -> None:
    """Write /sample's answer to `path`, since a short request can ask for gigabytes."""
    model = dict([export_model(store, request.model)])
    compute(Task.of("sample", Payload(path), store.limits, request.model_dump(), model))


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
