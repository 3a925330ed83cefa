"""From references to stored versions."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection

from oddsmith.errors import NotFound, suggest
from oddsmith.operations.naming import Ref, Version
from oddsmith.storage import aliases, registry


class Identity(NamedTuple):
    version: Version
    id: str
    """Never reused, as a version is after a restore."""


def resolve(connection: Connection, text: str) -> Version:
    return identify(connection, text).version


def identify(connection: Connection, text: str) -> Identity:
    ref = Ref.parse(text)
    found = identify_all(connection, [ref])
    if ref not in found:
        raise NotFound("model_not_found", _explain_absence(connection, ref))
    return found[ref]


def identify_all(connection: Connection, refs: Collection[Ref]) -> dict[Ref, Identity]:
    """Each of `refs` that names a stored version, in three queries at most."""
    numbers = {ref: ref.version for ref in refs if ref.version is not None}
    if aliased := {ref.name for ref in refs if ref.alias}:
        numbers |= {Ref(row.name, alias=row.alias): row.version for row in aliases.of_names(connection, aliased)}
    if bare := {ref.name for ref in refs if ref == Ref(ref.name)}:
        numbers |= {Ref(name): version for name, version in registry.newest(connection, bare).items()}
    versions = {ref: Version(ref.name, numbers[ref]) for ref in refs if ref in numbers}
    ids = registry.ids_of(connection, set(versions.values()))
    return {ref: Identity(version, ids[version]) for ref, version in versions.items() if version in ids}


def _explain_absence(connection: Connection, ref: Ref) -> str:
    newest = registry.newest(connection, [ref.name]).get(ref.name)
    if newest is None:
        hint = suggest(ref.name, registry.recent_names(connection)) or " GET /models lists those that exist."
        return f"No model is named '{ref.name}'.{hint}"
    if ref.alias is None:
        return f"The model '{ref.name}' has no version {ref.version}. Its newest is {newest}."
    hint = suggest(ref.alias, (row.alias for row in aliases.of_names(connection, [ref.name])))
    hint = hint or f" PUT /models/{ref.name}/aliases/{ref.alias} makes it."
    return f"The model '{ref.name}' has no alias '{ref.alias}'.{hint}"
