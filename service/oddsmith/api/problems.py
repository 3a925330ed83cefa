"""Errors as HTTP answers."""

import json
from urllib.parse import quote

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response
from starlette.routing import Match
from starlette.types import Scope

from oddsmith.api.proxies import public_path, route_path
from oddsmith.errors import Busy, InvalidInput, NotFound, OddsmithError, Place, Unauthorized, Unavailable
from oddsmith.operations.schemas import Problem

PROBLEM_JSON = "application/problem+json"
RETRY_SECONDS = 2


class MethodNotAllowed(OddsmithError):
    status = 405


def speaks_inference_protocol(path: str) -> bool:
    return path == "/v2" or path.startswith("/v2/")


def problem_response(error: OddsmithError, scope: Scope) -> Response:
    """The answer for `error`. The error is left in the scope, for the log."""
    scope["oddsmith.problem"] = error
    if speaks_inference_protocol(route_path(scope)):
        body, media_type = {"error": error.detail}, "application/json"
    else:
        body, media_type = Problem.of(error).model_dump(), PROBLEM_JSON
    # Unlike Pydantic's, this encoder can write a lone surrogate that a message quotes.
    return Response(json.dumps(body), error.status, _headers(error, scope), media_type)


def _headers(error: OddsmithError, scope: Scope) -> dict[str, str]:
    if isinstance(error, Busy | Unavailable):
        return {"Retry-After": str(RETRY_SECONDS)}
    if isinstance(error, Unauthorized):
        # A browser cannot send a bearer key, but asks its user for a password.
        from_browser = "text/html" in Headers(scope=scope).get("accept", "")
        return {"WWW-Authenticate": f'{"Basic" if from_browser else "Bearer"} realm="Oddsmith"'}
    # Or the rest of a slow upload would keep its connection for as long as it liked.
    return {"Connection": "close"} if error.code == "upload_stalled" else {}


def answer_with_problems(app: FastAPI) -> None:
    app.exception_handler(Exception)(_leave_to_gateway)
    app.exception_handler(RequestValidationError)(_on_bad_parameter)
    app.exception_handler(HTTPException)(_on_no_route)


async def _leave_to_gateway(_request: Request, error: Exception) -> Response:
    """Without this, Starlette answers in plain text before the gateway sees the error."""
    raise error


async def _on_bad_parameter(request: Request, error: RequestValidationError) -> Response:
    places = [Place(pointer=f"/{fault['loc'][-1]}", detail=f"{fault['msg']}.") for fault in error.errors()]
    detail = " ".join(f"{place['pointer']}: {place['detail']}" for place in places)
    return problem_response(InvalidInput("invalid_option", detail, places), request.scope)


async def _on_no_route(request: Request, error: HTTPException) -> Response:
    if error.status_code != MethodNotAllowed.status:
        if redirect := _without_last_slash(request):
            return redirect
        absent = NotFound("route_not_found", "There is nothing at this path. /docs lists the routes.")
        return problem_response(absent, request.scope)
    allowed = ", ".join(method for method in ("GET", "POST", "PUT", "DELETE") if _is_routed(request, method=method))
    response = problem_response(MethodNotAllowed("method_not_allowed", f"This path takes {allowed}."), request.scope)
    response.headers["Allow"] = allowed
    return response


def _without_last_slash(request: Request) -> Response | None:
    """Starlette's own redirect names the scheme and host that it sees, which behind a proxy are not the client's."""
    path = route_path(request.scope)
    location = public_path(request.scope, path.rstrip("/"))
    if not path.endswith("/") or not _is_routed(request, path=location):
        return None
    query = request.scope["query_string"].decode("latin-1")
    return RedirectResponse(quote(location, safe="/:@") + (f"?{query}" if query else ""))


def _is_routed(request: Request, **changes: str) -> bool:
    scope = {**request.scope, **changes}
    return any(route.matches(scope)[0] == Match.FULL for route in request.app.routes)
