"""Heavy requests: each is computed in a child process while its client waits, or becomes a job."""

import asyncio
import re
from collections.abc import Callable
from functools import partial
from threading import Event
from typing import TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from oddsmith.api.bodies import read_request
from oddsmith.api.services import Services
from oddsmith.errors import InvalidInput
from oddsmith.operations.idempotency import Reply
from oddsmith.operations.jobs import submit_job
from oddsmith.operations.schemas import REQUESTS, Kind
from oddsmith.operations.tasks import Compute
from oddsmith.operations.uploads import IN_MEMORY_BYTES
from oddsmith.operations.work import Work, perform
from oddsmith.tables.formats.payload import size_of

JOB_KINDS = ("train", "evaluate", "cv")
MAX_KEY_LENGTH = 255

Done = TypeVar("Done")


async def answer_request(services: Services, request: Request, kind: Kind) -> Response:
    reply = await run_request(services, request, kind)
    headers = {"Location": reply.location}
    if reply.status == 202:
        headers["Preference-Applied"] = "respond-async"
    if reply.replayed:
        headers["Idempotent-Replayed"] = "true"
    return Response(reply.body, reply.status, headers, "application/json")


async def run_request(services: Services, request: Request, kind: Kind) -> Reply:
    key = _idempotency_key(request)
    reading = read_request(services, request.scope, request.receive, REQUESTS[kind], whole_json=kind == "import")
    with services.turns.place():
        async with reading as (options, table):
            work = Work(kind, options, table, key)
            if kind in JOB_KINDS and _prefers_job(request):
                async with services.turns.intake:
                    return await run_in_threadpool(submit_job, services.store, work)
            work.check()  # a faulty request should not have to queue for its refusal
            small = table is not None and size_of(table.content) <= IN_MEMORY_BYTES
            return await while_wanted(services, request, partial(perform, services.store, work), small=small)


async def while_wanted(
    services: Services, request: Request, operation: Callable[[Compute], Done], *, small: bool
) -> Done:
    """Run `operation` in its turn, with a way to compute that stops at the time limit or when the client leaves."""
    unwanted = Event()

    def watch(_share: float) -> None:
        if unwanted.is_set():
            raise ClientDisconnect

    async def in_turn() -> Done:
        compute = partial(services.children.compute, seconds=services.settings.max_request_seconds, watch=watch)
        async with services.turns.turn(small=small):
            return await run_in_threadpool(operation, compute)

    running = asyncio.create_task(in_turn())
    # Once the body has been read, the only message left to come is that the client has gone.
    leaving = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([running, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not running.done():
            raise ClientDisconnect
        return running.result()
    finally:
        unwanted.set()
        running.cancel()
        leaving.cancel()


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
