"""POST /predict, as a plain ASGI handler, and the schema of the records that it takes."""

import asyncio
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, NamedTuple

from fastapi import APIRouter
from starlette.types import Message, Receive, Scope, Send

from oddsmith.api import examples
from oddsmith.api.access import require_scope
from oddsmith.api.bodies import read_request
from oddsmith.api.gateway import FastRoute
from oddsmith.api.openapi import FILE, table_body
from oddsmith.api.receiving import receive_small
from oddsmith.api.responses import Body
from oddsmith.api.routes.parameters import Ref
from oddsmith.api.scoring import JSON, Header, Scoring, Served, ServedDep, send_answer, warning_headers
from oddsmith.api.work import lane_for
from oddsmith.errors import TooLarge
from oddsmith.limits import Limits
from oddsmith.modeling.prediction import PredictionList, Predictions, PredictOptions, Tally, input_schema
from oddsmith.operations import computations, keys
from oddsmith.operations.datasets import check_one_source, open_table
from oddsmith.operations.schemas import PredictRequest
from oddsmith.operations.store import Store
from oddsmith.operations.tasks import Compute, Task
from oddsmith.tables import MEDIA_TYPES, Format, Payload, format_of, read_table
from oddsmith.tables.formats.reading import is_arrow_table, may_expand

MODEL_MEMBER = re.compile(rb'"model"\s*:\s*"([\w.:@-]+)"')
"""A guess at the model, which says how to decode the body. Decoding then proves it."""
JSON_TYPES = frozenset({JSON, JSON + b"; charset=utf-8", JSON + b";charset=utf-8", JSON + b"; charset=UTF-8"})
QUALITY = re.compile(r";\s*q=([01](?:\.[0-9]*)?)")
TABLE_ANSWERS = [media_type for format, media_type in MEDIA_TYPES.items() if format not in ("json", "xlsx")]

router = APIRouter(tags=["Predict"])


@router.post(
    "/predict",
    response_model=PredictionList,
    responses={200: {"content": {media_type: {"schema": FILE} for media_type in TABLE_ANSWERS}}},
    openapi_extra=table_body(PredictRequest, {"model": examples.MODEL}, examples.NEW_ROWS),
)
def predict() -> None:
    """Give each row a label and its probabilities. `Accept` can ask for them as a table."""
    # This only describes the route: the gateway calls `fast_routes` ahead of FastAPI.


@router.get("/models/{ref}/schema")
def get_input_schema(ref: Ref, served: ServedDep) -> dict[str, Any]:
    """The JSON Schema of one record for /predict."""
    return {"model": served.version, **input_schema(served.model, served.version)}


def fast_routes(scoring: Scoring) -> list[FastRoute]:
    return [FastRoute("POST", "/predict", partial(_handle, scoring))]


class Answered(NamedTuple):
    version: str
    tally: Tally
    body: Body
    warnings: list[dict[str, Any]]

    @classmethod
    def of(cls, predictions: Predictions, version: str, format: Format) -> "Answered":
        warnings = [warning.model_dump() for warning in predictions.warnings]
        return cls(version, predictions.tally, predictions.to_bytes(version, format), warnings)

    @property
    def headers(self) -> list[Header]:
        return [(b"oddsmith-model", self.version.encode()), *warning_headers(self.warnings)]


async def _handle(scoring: Scoring, scope: Scope, receive: Receive, send: Send) -> None:
    headers = dict(scope["headers"])
    format = _accepted_format(headers.get(b"accept", JSON))
    received: list[Message] = []
    answered = None
    if scoring.is_small(headers) and headers.get(b"content-type") in JSON_TYPES and not scope["query_string"]:
        body = await receive_small(receive, scoring.services.settings)
        answered = await _predict_records(scoring, body, format)
        received = [{"type": "http.request", "body": body}]
    if answered is None:
        answered = await predict_request(scoring, scope, receive, format, received)
    scoring.count(answered.version, answered.tally)
    await send_answer(scope, receive, send, answered.body, _content_type(format), *answered.headers)


async def _predict_records(scoring: Scoring, body: bytes, format: Format) -> Answered | None:
    """The answer to a few clean records for a cached model. The tables layer takes, or explains, anything else."""
    guess = MODEL_MEMBER.search(body)
    ref = guess[1].decode() if guess else ""
    served = scoring.lookup(ref)
    request = served and served.ready.records.read(body)
    if not served or not request or request.model != ref or len(request.rows.numbers) > served.ready.small.max_rows:
        return None
    predictor = served.predictor(PredictOptions.parse(request.options)) if request.options else served.ready.predictor
    if served.ready.needs_thread:
        predictions = await asyncio.to_thread(predictor.predict_rows, request.rows)
    else:
        predictions = await scoring.batches.predict(predictor, request.rows)
    return Answered.of(predictions, served.version, format) if predictions else None


async def predict_request(
    scoring: Scoring, scope: Scope, receive: Receive, format: Format, received: Iterable[Message] = ()
) -> Answered:
    """Score any table: on the event loop, in a thread or in a child process, by the size of the work."""
    services = scoring.services
    if not scoring.is_small(dict(scope["headers"])):
        scoring.turns.check_room()
    reading = read_request(services, scope, receive, PredictRequest, received, turns=scoring.turns)
    async with reading as (given, payload):
        options = PredictRequest.parse(given)
        if options.dataset is not None:
            require_scope(scope, keys.Scope.TRAIN, "Naming a dataset")  # `keep` gives its cells away
        check_one_source(given, payload)
        served = await scoring.load(options.model)
        lane = lane_for(payload)
        if payload and lane == "small" and (answered := await _answer_here(scoring, served, payload, options, format)):
            return answered
        in_child = partial(_answer_in_child, services.store, served, given, payload, format)
        return await scoring.turns.run(lane, receive, in_child)


async def _answer_here(
    scoring: Scoring, served: Served, payload: Payload, options: PredictOptions, format: Format
) -> Answered | None:
    """None unless the work is sure to be small."""
    is_arrow = is_arrow_table(payload)
    # A kept column of Arrow may be nested, where its size is not checked. An interval reads a whole covariance.
    if (is_arrow and options.keep) or (served.file.arrays and options.include) or may_expand(payload):
        return None

    def answer(limits: Limits) -> Answered:
        predictions = served.predictor(options).predict_table(served.model, read_table(payload, options, limits))
        return Answered.of(predictions, served.version, format)

    # Arrow states its size before it is read, and a small one takes less time than a thread's turn.
    if is_arrow and not options.include and not served.ready.needs_thread:
        with suppress(TooLarge):
            return answer(served.ready.small)
    return await scoring.in_thread(served, options, answer)


def _answer_in_child(
    store: Store, served: Served, given: dict[str, Any], sent: Payload | None, format: Format, compute: Compute
) -> Answered:
    with store.scratch.workspace() as workspace:
        request, table = open_table(store, given, sent, workspace)
        options = {"request": request, "format": format}
        task = Task.of(computations.predict, workspace, store.limits, options, table, {served.version: served.file})
        outcome = compute(task)
        tally, warnings = outcome.value
        return Answered(served.version, Tally(*tally), outcome.body.detach(), warnings)


@lru_cache(maxsize=64)
def _accepted_format(accept: bytes) -> Format:
    """The known format that the client likes best; JSON if it names none."""
    ranked: list[tuple[float, Format]] = []
    for choice in accept.decode("latin-1").lower().split(","):
        quality = float(stated[1]) if (stated := QUALITY.search(choice)) else 1
        if (format := format_of(choice)) and quality:
            ranked.append((quality, format))
    return max(ranked, key=lambda choice: choice[0])[1] if ranked else "json"


@lru_cache
def _content_type(format: Format) -> bytes:
    media_type = MEDIA_TYPES[format]
    return (f"{media_type}; charset=utf-8" if media_type.startswith("text/") else media_type).encode()
