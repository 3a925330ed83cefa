"""The one layer around every route: guard, request id, problems, metrics and the log.

It is plain ASGI and is written for speed, since a whole prediction takes only some tens of microseconds.
"""

import asyncio
import logging
import re
import secrets
from collections.abc import Awaitable, Iterable
from itertools import count
from time import perf_counter
from typing import NamedTuple

from starlette.requests import ClientDisconnect
from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from oddsmith.api.access import Guard
from oddsmith.api.problems import problem_response
from oddsmith.api.proxies import Proxy, route_path
from oddsmith.api.services import Services
from oddsmith.errors import OddsmithError, Unavailable
from oddsmith.operations.failures import as_error

CLIENT_LEFT = 499
KNOWN_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
ROUTINE_ENDINGS = ("/predict", "/infer", "/live", "/ready", "/metrics")
REQUEST_ID = re.compile(rb"[\w.:=-]{1,128}")

log = logging.getLogger("oddsmith.requests")


class FastRoute(NamedTuple):
    """A handler that is called ahead of FastAPI's middleware and router."""

    method: str
    path: str
    handler: ASGIApp


class Gateway:
    def __init__(self, app: ASGIApp, services: Services, fast_routes: Iterable[FastRoute], proxy: Proxy | None) -> None:
        self.app = app
        self._proxy = proxy
        self._guard = Guard(services.store)
        self._metrics = services.metrics
        routes = list(fast_routes)
        self._fixed = {(route.method, route.path): route for route in routes if "{" not in route.path}
        self._templated = [(compile_path(route.path)[0], route) for route in routes if "{" in route.path]
        self._id_format = secrets.token_hex(6).encode() + b"-%x"
        self._serials = count(1)
        self._logs_routine = log.isEnabledFor(logging.DEBUG)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status = perf_counter(), 0
        headers = dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if request_id is None or not REQUEST_ID.fullmatch(request_id):
            request_id = self._id_format % next(self._serials)

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if status:
                return send(message)
            status = message["status"]
            return send({**message, "headers": [*message.get("headers", ()), (b"x-request-id", request_id)]})

        method, path = scope["method"], scope["path"]
        if self._proxy:
            self._proxy.adapt(scope, headers)
            path = route_path(scope)
        fast = self._fixed.get((method, path)) or self._match(scope, path)
        failure: BaseException | None = None
        try:
            self._guard.check_source(headers.get(b"host", b"localhost"), headers.get(b"origin"), path, scope["scheme"])
            if self._guard.needs_keys:
                scope["oddsmith.caller"] = await self._guard.identify(headers.get(b"authorization"), method, path)
            await (fast.handler if fast else self.app)(scope, receive, send_with_id)
        except ClientDisconnect:
            status = CLIENT_LEFT
        except asyncio.CancelledError:
            if not status:
                detail = "The server is shutting down, and could not finish this in time. Send it again."
                await problem_response(Unavailable("shutting_down", detail), scope)(scope, receive, send_with_id)
            raise
        except Exception as error:
            problem = as_error(error)
            # An answer that has begun can only be cut short.
            failure = error if status or problem.status == OddsmithError.status else None
            if not status:
                await problem_response(problem, scope)(scope, receive, send_with_id)

        route = fast.path if fast else getattr(scope.get("route"), "path", "other")
        seconds, status = perf_counter() - started, status or CLIENT_LEFT
        self._metrics.count_request(method if method in KNOWN_METHODS else "other", route, status, seconds)
        if status >= 400 or failure or self._logs_routine or not route.endswith(ROUTINE_ENDINGS):
            _log_request(scope, request_id, route, status, seconds, failure)
        return None

    def _match(self, scope: Scope, path: str) -> FastRoute | None:
        for pattern, route in self._templated:
            if route.method == scope["method"] and (match := pattern.match(path)):
                scope["path_params"] = match.groupdict()
                return route
        return None


def _log_request(
    scope: Scope, request_id: bytes, route: str, status: int, seconds: float, failure: BaseException | None
) -> None:
    """The route's template stands for the path, and a code for any message but a 503's: those hold no user's text."""
    caller = scope.get("oddsmith.caller")
    problem = scope.get("oddsmith.problem")
    fields = {
        "request_id": request_id.decode(),
        "method": scope["method"],
        "route": route,
        "status": status,
        "code": problem and problem.code,
        "detail": problem.detail if isinstance(problem, Unavailable) else None,
        "milliseconds": round(seconds * 1000, 2),
        "key_id": caller and caller.key_id,
    }
    known = {name: value for name, value in fields.items() if value is not None}
    log.log(
        logging.ERROR if status >= 500 or failure else logging.INFO,
        "Request",
        exc_info=failure,
        extra={"fields": known},
    )
