"""Heavy requests: each is computed in a child process while its client waits, or becomes a job."""

import re
from functools import partial

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from oddsmith.api.bodies import read_request
from oddsmith.api.proxies import public_path
from oddsmith.api.responses import stored_response
from oddsmith.api.services import Services
from oddsmith.api.turns import Lane
from oddsmith.errors import InvalidInput
from oddsmith.operations.idempotency import Reply
from oddsmith.operations.jobs import submit_job
from oddsmith.operations.schemas import REQUESTS, Kind
from oddsmith.operations.work import Work, perform
from oddsmith.tables import Payload

JOB_KINDS = ("train", "evaluate", "cv")
MAX_KEY_LENGTH = 255


async def answer_request(services: Services, request: Request, kind: Kind) -> Response:
    reply = await run_request(services, request, kind)
    headers = {"Location": public_path(request.scope, reply.location)}
    if reply.status == 202:
        headers["Preference-Applied"] = "respond-async"
    if reply.replayed:
        headers["Idempotent-Replayed"] = "true"
    return stored_response(services.store.database, reply.body, reply.status, headers)


async def run_request(services: Services, request: Request, kind: Kind) -> Reply:
    key = _idempotency_key(request)
    services.turns.check_room()
    reading = read_request(services, request.scope, request.receive, REQUESTS[kind], whole_json=kind == "import")
    async with reading as (options, table):
        work = Work(kind, options, table, key)
        if kind in JOB_KINDS and _prefers_job(request):
            async with services.turns.turn("intake"):
                return await run_in_threadpool(submit_job, services.store, work)
        work.check()  # a faulty request should not have to queue for its refusal
        return await services.turns.run(lane_for(table), request.receive, partial(perform, services.store, work))


def lane_for(table: Payload | None) -> Lane:
    return "small" if table is not None and isinstance(table.content, bytes) else "large"


def _prefers_job(request: Request) -> bool:
    return "respond-async" in re.split(r"[\s,;]+", ",".join(request.headers.getlist("prefer")).lower())


def _idempotency_key(request: Request) -> str | None:
    """The header's value, made private to the caller."""
    key = request.headers.get("idempotency-key")
    if not key:
        return None
    if len(key) > MAX_KEY_LENGTH:
        raise InvalidInput("invalid_header", f"Idempotency-Key has more than {MAX_KEY_LENGTH} characters. Use a UUID.")
    caller = request.scope.get("oddsmith.caller")
    return f"{caller.key_id if caller else ''} {key}"
