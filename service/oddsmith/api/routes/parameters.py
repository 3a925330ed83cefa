"""Parameters and answers that several routes share."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Request

from oddsmith.api import examples
from oddsmith.errors import InvalidInput, suggest
from oddsmith.operations.paging import MAX_LIMIT


def example(value: str) -> dict[str, Any]:
    """As `openapi_examples`, which the explorer fills in."""
    return {value: {"value": value}}


REF_HELP = "`NAME` for the newest version, `NAME:VERSION` or `NAME@ALIAS`."

Ref = Annotated[str, Path(description=REF_HELP, openapi_examples=example(examples.MODEL))]
Id = Annotated[str, Path(description="The `id` from the answer that made it, or from the list.")]
Limit = Annotated[int, Query(ge=1, le=MAX_LIMIT, description="The most items to give.")]
Cursor = Annotated[str | None, Query(description="The `next` of the page before.")]


async def _refuse_unknown_parameters(request: Request) -> None:
    """Or `DELETE /models/risk?version=1` would delete the newest version. Routes with a body check their own."""
    if request.method in ("GET", "DELETE"):
        known = [parameter.alias for parameter in request.scope["route"].dependant.query_params]
        for name in request.query_params.keys() - known:
            hint = suggest(name, known) or f" This request takes {', '.join(known) or 'none'}."
            raise InvalidInput("invalid_option", f"Unknown option '{name[:100]}'.{hint}")


def strict_router(tag: str) -> APIRouter:
    return APIRouter(tags=[tag], dependencies=[Depends(_refuse_unknown_parameters)])
