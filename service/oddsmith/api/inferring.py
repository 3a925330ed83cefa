"""The inference protocol's infer request, as a plain ASGI handler."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from oddsmith.api.bodies import spooling
from oddsmith.api.inference_answers import (
    DEFAULT_OPTIONS,
    Inferred,
    infer_in_child,
    infer_request,
    parse_request,
    split_tensors,
)
from oddsmith.api.receiving import receive_into, receive_small
from oddsmith.api.responses import Body
from oddsmith.api.scoring import JSON, Scoring, Served, reference, send_answer, warning_headers
from oddsmith.errors import BadRequest, InvalidInput, TooLarge
from oddsmith.operations.tasks import Compute, Task
from oddsmith.tables import Payload
from oddsmith.tables.formats.json_tables import has_many_containers
from oddsmith.tables.formats.payload import Content

JSON_LENGTH = b"inference-header-content-length"
BINARY = "application/octet-stream"


async def infer(scoring: Scoring, scope: Scope, receive: Receive, send: Send) -> None:
    services = scoring.services
    headers = dict(scope["headers"])
    stated = headers.get(JSON_LENGTH)
    json_length = None if stated is None else stated.decode("latin-1")
    ref = reference(**scope["path_params"])
    try:
        if scoring.is_small(headers):
            content = await receive_small(receive, services.settings)
            served = await scoring.load(ref)
            body, inferred = await _answer(scoring, receive, served, content, json_length)
        else:
            scoring.turns.check_room()
            async with spooling(services) as spool:
                await receive_into(spool, Headers(scope=scope), receive, services.settings)
                served = await scoring.load(ref)
                body, inferred = await _answer(scoring, receive, served, spool.content, json_length)
    except InvalidInput as error:  # the protocol's clients know bad input as 400
        raise BadRequest(error.code, error.detail, error.places) from None
    scoring.count(served.version, inferred.tally)
    warnings = warning_headers(inferred.warnings)
    if inferred.json_length is None:
        await send_answer(scope, receive, send, body, JSON, *warnings)
    else:
        length = (JSON_LENGTH, b"%d" % inferred.json_length)
        await send_answer(scope, receive, send, body, BINARY.encode(), length, *warnings)


async def _answer(
    scoring: Scoring, receive: Receive, served: Served, content: Content, json_length: str | None
) -> tuple[Body, Inferred]:
    """Score on the event loop, in a thread or in a child process, by the size of the work."""
    in_child = partial(_in_child, scoring, served, content, json_length)
    if isinstance(content, Path):
        return await scoring.turns.run("large", receive, in_child)
    message, binary = split_tensors(content, json_length)
    if has_many_containers(message):
        return await scoring.turns.run("small", receive, in_child)
    request = parse_request(message, scoring.services.store.limits)
    score = partial(
        infer_request, served.version, served.model, served.ready.outputs, served.predictor, request, binary
    )
    if not served.ready.needs_thread:
        with suppress(TooLarge):
            return score(served.ready.small)
    if answer := await scoring.in_thread(served, DEFAULT_OPTIONS, score):
        return answer
    return await scoring.turns.run("small", receive, in_child)


def _in_child(
    scoring: Scoring, served: Served, content: Content, json_length: str | None, compute: Compute
) -> tuple[Body, Inferred]:
    store = scoring.services.store
    options = {"json_length": json_length}
    models = {served.version: served.file}
    with store.scratch.workspace() as workspace:
        outcome = compute(Task.of(infer_in_child, workspace, store.limits, options, Payload(content), models))
        return outcome.body.detach(), msgspec.convert(outcome.value, Inferred)
