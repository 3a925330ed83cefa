"""Aliases. An alias's ETag is its version."""

from typing import Annotated

from fastapi import Header, Path, Request, Response
from starlette.concurrency import run_in_threadpool

from oddsmith.api import examples
from oddsmith.api.bodies import read_options
from oddsmith.api.openapi import json_body
from oddsmith.api.routes.parameters import Cursor, Limit, example, strict_router
from oddsmith.api.services import ServicesDep
from oddsmith.operations import aliases
from oddsmith.operations.paging import DEFAULT_LIMIT
from oddsmith.operations.schemas import Alias, AliasMove, AliasRequest, Page

router = strict_router("Aliases")

Name = Annotated[str, Path(openapi_examples=example(examples.MODEL))]
AliasName = Annotated[str, Path(openapi_examples=example(examples.ALIAS))]
IfMatch = Annotated[str | None, Header(description='Go ahead only if the alias is at this version, such as `"3"`.')]
IfNoneMatch = Annotated[str | None, Header(description="`*`: go ahead only if the alias does not exist.")]


@router.put("/models/{name}/aliases/{alias}", openapi_extra=json_body(AliasRequest, {"version": 1}))
async def set_alias(
    name: Name,
    alias: AliasName,
    request: Request,
    response: Response,
    services: ServicesDep,
    if_match: IfMatch = None,
    if_none_match: IfNoneMatch = None,
) -> Alias:
    """Point the alias at a version. Every worker and replica follows within a second."""
    version = (await read_options(services, request, AliasRequest)).version
    allowed = _precondition(if_match, if_none_match)
    return _tagged(await run_in_threadpool(aliases.set_alias, services.store, name, alias, version, allowed), response)


@router.get("/models/{name}/aliases/{alias}")
def get_alias(name: Name, alias: AliasName, response: Response, services: ServicesDep) -> Alias:
    """Where the alias points now."""
    return _tagged(aliases.get_alias(services.store, name, alias), response)


@router.delete("/models/{name}/aliases/{alias}", status_code=204)
def delete_alias(name: Name, alias: AliasName, services: ServicesDep, if_match: IfMatch = None) -> None:
    """Remove the alias. Its history stays."""
    aliases.delete_alias(services.store, name, alias, _precondition(if_match, None))


@router.get("/models/{name}/aliases/{alias}/history")
def alias_history(
    name: Name, alias: AliasName, services: ServicesDep, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> Page[AliasMove]:
    """The alias's moves, newest first. To roll back, point it at the first item's `previous`."""
    return aliases.alias_history(services.store, name, alias, limit, cursor)


@router.get("/models/{name}/aliases")
def list_aliases(name: Name, services: ServicesDep) -> Page[Alias]:
    """The aliases of all the name's versions."""
    return aliases.list_aliases(services.store, name)


def _tagged(alias: Alias, response: Response) -> Alias:
    response.headers["ETag"] = f'"{alias.version}"'
    return alias


def _precondition(if_match: str | None, if_none_match: str | None) -> aliases.Precondition:
    return lambda current: (
        (if_match is None or _matches(if_match, current)) and not _matches(if_none_match or "", current)
    )


def _matches(header: str, version: int | None) -> bool:
    # Shells eat the quotes, and proxies that compress make a tag weak.
    tags = {tag.strip().removeprefix("W/").strip('"') for tag in header.split(",")}
    return version is not None and not tags.isdisjoint({"*", str(version)})
