"""Aliases: names for versions, which move atomically and remember where they have been."""

from collections.abc import Callable

from oddsmith.errors import NotFound, PreconditionFailed
from oddsmith.operations.naming import check_name
from oddsmith.operations.paging import DEFAULT_LIMIT, page_of, window
from oddsmith.operations.resolving import resolve
from oddsmith.operations.schemas import Alias, AliasMove, Page
from oddsmith.operations.store import Store
from oddsmith.storage import aliases
from oddsmith.storage.paging import Row

Precondition = Callable[[int | None], bool]
"""Whether a move may go ahead, given the version that the alias has now, if any."""


def _always(_current: int | None) -> bool:
    return True


def list_aliases(store: Store, name: str) -> Page[Alias]:
    with store.database.read() as connection:
        resolve(connection, check_name(name))
        return Page(items=[_describe(row) for row in aliases.of_names(connection, [name])], next=None)


def get_alias(store: Store, name: str, alias: str) -> Alias:
    with store.database.read() as connection:
        return _describe(_found(aliases.find(connection, check_name(name), check_name(alias)), name, alias))


def set_alias(store: Store, name: str, alias: str, version: int, allowed: Precondition = _always) -> Alias:
    with store.change() as connection:
        current = _checked_version(aliases.find(connection, check_name(name), check_name(alias)), allowed)
        resolve(connection, f"{name}:{version}")
        if current != version:
            aliases.move(connection, name, alias, current, version)
        return _describe(_found(aliases.find(connection, name, alias), name, alias))


def delete_alias(store: Store, name: str, alias: str, allowed: Precondition = _always) -> None:
    with store.change() as connection:
        row = _found(aliases.find(connection, check_name(name), check_name(alias)), name, alias)
        aliases.move(connection, name, alias, _checked_version(row, allowed), None)


def alias_history(
    store: Store, name: str, alias: str, limit: int = DEFAULT_LIMIT, cursor: str | None = None
) -> Page[AliasMove]:
    """The alias's moves, newest first. They stay after the alias is deleted."""
    with store.database.read() as connection:
        moves = aliases.history(connection, check_name(name), check_name(alias), window(limit, cursor))
    if not moves.rows and not cursor:
        _found(None, name, alias)
    return page_of(moves, lambda row: AliasMove(version=row.version, previous=row.previous, moved_at=row.created_at))


def _found(row: Row | None, name: str, alias: str) -> Row:
    if row is None:
        detail = f"The model '{name}' has no alias '{alias}'. GET /models/{name}/aliases lists those that it has."
        raise NotFound("alias_not_found", detail)
    return row


def _checked_version(row: Row | None, allowed: Precondition) -> int | None:
    current = None if row is None else row.version
    if not allowed(current):
        state = "does not exist" if current is None else f"is at version {current}"
        raise PreconditionFailed("alias_moved", f"The alias {state}, which is not what you expected. Read it again.")
    return current


def _describe(row: Row) -> Alias:
    return Alias(model=f"{row.name}:{row.version}", **row._asdict())
