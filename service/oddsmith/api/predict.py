"""POST /predict, as a plain ASGI handler, and the schema of the records that it takes."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from fastapi import APIRouter
from starlette.types import Message, Receive, Scope, Send

from oddsmith.api import examples
from oddsmith.api.bodies import read_request
from oddsmith.api.gateway import FastRoute
from oddsmith.api.openapi import FILE, table_body
from oddsmith.api.routes.parameters import Ref
from oddsmith.api.scoring import JSON, Header, Scoring, Served, send_answer, warning_headers
from oddsmith.api.services import Services, ServicesDep
from oddsmith.errors import TooLarge
from oddsmith.limits import Limits
from oddsmith.modeling.prediction import PredictionList, Predictions, PredictOptions, Tally, input_schema
from oddsmith.operations.datasets import check_one_source, open_table
from oddsmith.operations.schemas import PredictRequest
from oddsmith.operations.tasks import Task
from oddsmith.schemas import Notice
from oddsmith.tables import MEDIA_TYPES, Format, Payload, format_of, read_table
from oddsmith.tables.formats.payload import size_of

IN_PROCESS_BYTES = 8 * 1024**2
"""A larger table goes to a child process, where it cannot hold the GIL or take the server down for lack of memory."""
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
def get_input_schema(ref: Ref, services: ServicesDep) -> dict[str, Any]:
    """The JSON Schema of one record for /predict."""
    version, model = services.store.cache.load(ref)
    return {"model": version, **input_schema(model, version)}


def fast_routes(scoring: Scoring) -> list[FastRoute]:
    return [FastRoute("POST", "/predict", partial(_handle, scoring))]


class Answered(NamedTuple):
    version: str
    tally: Tally
    content: bytes
    warnings: Sequence[Notice]

    @classmethod
    def of(cls, predictions: Predictions, version: str, format: Format) -> "Answered":
        return cls(version, predictions.tally, predictions.to_bytes(version, format), predictions.warnings)

    @property
    def headers(self) -> list[Header]:
        return [(b"oddsmith-model", self.version.encode()), *warning_headers(self.warnings)]


async def _handle(scoring: Scoring, scope: Scope, receive: Receive, send: Send) -> None:
    headers = dict(scope["headers"])
    format = _accepted_format(headers.get(b"accept", JSON))
    received: list[Message] = []
    answered = None
    if scoring.is_small(headers) and headers.get(b"content-type") in JSON_TYPES and not scope["query_string"]:
        body = await scoring.receive_small(receive)
        answered = await _predict_records(scoring, body, format)
        received = [{"type": "http.request", "body": body}]
    if answered is None:
        with scoring.place(headers):
            async with read_request(scoring.services, scope, receive, PredictRequest, received) as (given, payload):
                answered = await predict_table(scoring, given, payload, format)
    scoring.count(answered.version, answered.tally)
    await send_answer(send, answered.content, _content_type(format), *answered.headers)


async def _predict_records(scoring: Scoring, body: bytes, format: Format) -> Answered | None:
    """The answer to a few clean records for a cached model. The tables layer takes, or explains, anything else."""
    guess = MODEL_MEMBER.search(body)
    ref = guess[1].decode() if guess else ""
    served = scoring.lookup(ref)
    request = served and served.ready.records.read(body)
    if not served or not request or request.model != ref or len(request.rows.numbers) > served.ready.small.max_rows:
        return None
    predictor = served.predictor(PredictOptions.parse(request.options)) if request.options else served.ready.predictor
    predictions = await scoring.batches.predict(predictor, request.rows)
    return Answered.of(predictions, served.version, format) if predictions else None


async def predict_table(scoring: Scoring, given: dict[str, Any], payload: Payload | None, format: Format) -> Answered:
    """Score any table: on the event loop, in a thread or in a child process, by its size."""
    options = PredictRequest.parse(given)
    check_one_source(given, payload)
    served = await scoring.load(options.model)
    large = payload is None or isinstance(payload.content, Path)
    # Arrow states its size before it is read, and a small one takes less time than a thread's turn.
    if payload and payload.format == "arrow" and not large and not options.include:
        with suppress(TooLarge):
            return _answer(served, payload, options, served.ready.small, format)
    work = partial(_open_and_answer, scoring.services, served, given, payload, format)
    return await scoring.in_thread(work, large=large)


def _open_and_answer(
    services: Services, served: Served, given: dict[str, Any], sent: Payload | None, format: Format
) -> Answered:
    limits = services.store.limits
    with open_table(services.store, given, sent) as (options, payload):
        if not isinstance(payload.content, Path) or size_of(payload.content) <= IN_PROCESS_BYTES:
            return _answer(served, payload, PredictRequest.parse(options), limits, format)
        models = {served.version: served.model.to_json()}
        task = Task.of("predict", payload, limits, {"options": options, "format": format}, models)
        outcome = services.children.compute(task, services.settings.max_request_seconds)
        tally, warnings = json.loads(outcome.value)
        notices = list(map(Notice.model_validate, warnings))
        return Answered(served.version, Tally(*tally), payload.content.read_bytes(), notices)


def _answer(served: Served, payload: Payload, options: PredictOptions, limits: Limits, format: Format) -> Answered:
    predictions = served.predictor(options).predict_table(served.model, read_table(payload, options, limits))
    return Answered.of(predictions, served.version, format)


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
