"""Errors as HTTP answers."""

import json

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.routing import Match
from starlette.types import Scope

from oddsmith.errors import Busy, InvalidInput, NotFound, OddsmithError, Place, Unauthorized, Unavailable
from oddsmith.operations.schemas import Problem

PROBLEM_JSON = "application/problem+json"
RETRY_SECONDS = 2


class MethodNotAllowed(OddsmithError):
    status = 405


def speaks_inference_protocol(path: str) -> bool:
    return path == "/v2" or path.startswith("/v2/")


def problem_response(error: OddsmithError, scope: Scope) -> Response:
    """The answer for `error`. Its code is left in the scope, for the log."""
    scope["oddsmith.code"] = error.code
    if speaks_inference_protocol(scope["path"]):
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
    return {}


def answer_with_problems(app: FastAPI) -> None:
    app.exception_handler(OddsmithError)(_on_error)
    app.exception_handler(RequestValidationError)(_on_bad_parameter)
    app.exception_handler(HTTPException)(_on_no_route)


async def _on_error(request: Request, error: OddsmithError) -> Response:
    return problem_response(error, request.scope)


async def _on_bad_parameter(request: Request, error: RequestValidationError) -> Response:
    places = [Place(pointer=f"/{fault['loc'][-1]}", detail=f"{fault['msg']}.") for fault in error.errors()]
    detail = " ".join(f"{place['pointer']}: {place['detail']}" for place in places)
    return problem_response(InvalidInput("invalid_option", detail, places), request.scope)


async def _on_no_route(request: Request, error: HTTPException) -> Response:
    if error.status_code != MethodNotAllowed.status:
        absent = NotFound("route_not_found", "There is nothing at this path. /docs lists the routes.")
        return problem_response(absent, request.scope)
    allowed = ", ".join(method for method in ("GET", "POST", "PUT", "DELETE") if _is_routed(request, method))
    response = problem_response(MethodNotAllowed("method_not_allowed", f"This path takes {allowed}."), request.scope)
    response.headers["Allow"] = allowed
    return response


def _is_routed(request: Request, method: str) -> bool:
    scope = {**request.scope, "method": method}
    return any(route.matches(scope)[0] == Match.FULL for route in request.app.routes)
