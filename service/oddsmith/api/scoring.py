"""What /predict and the inference protocol share: models made ready to score, and where the scoring runs."""

import asyncio
import json
import weakref
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Send

from oddsmith.api.batching import Batches
from oddsmith.api.receiving import next_message
from oddsmith.api.services import Services
from oddsmith.api.turns import Turns
from oddsmith.limits import Limits
from oddsmith.modeling.model import Model
from oddsmith.modeling.prediction import PredictOptions, Predictor, Tally
from oddsmith.modeling.prediction.records import RecordReader
from oddsmith.schemas import Notice
from oddsmith.tables import ReadOptions

Result = TypeVar("Result")
Header = tuple[bytes, bytes]

SMALL_BYTES = 1024**2
"""A body up to this size is decoded on the event loop, and never queues."""
SMALL_CELLS = 150_000
"""Scoring that works on up to this many numbers runs on the event loop too, since a thread would cost more."""
SCORING_OPTIONS = PredictOptions.model_fields.keys() - ReadOptions.model_fields.keys()
JSON = b"application/json"
MAX_HEADER_WARNINGS = 20
MAX_HEADER_BYTES = 3000
"""By default nginx takes 4 KB for all of an answer's headers."""


class Ready(NamedTuple):
    """What is worked out once for each model in the cache."""

    predictor: Predictor
    """Under the default options."""
    records: RecordReader
    small: Limits
    """The tables that may be scored on the event loop."""

    @classmethod
    def of(cls, model: Model, limits: Limits) -> "Ready":
        cells = model.scorer.cells_per_row + len(model.inputs) + len(model.summary.classes)
        caps = {"max_rows": SMALL_CELLS // cells, "max_cells": SMALL_CELLS, "max_expanded_bytes": 2 * SMALL_BYTES}
        small = limits.model_copy(update={name: min(cap, getattr(limits, name)) for name, cap in caps.items()})
        return cls(Predictor(model, PredictOptions()), RecordReader(model.inputs, limits), small)


class Served(NamedTuple):
    version: str
    model: Model
    ready: Ready

    def predictor(self, options: PredictOptions) -> Predictor:
        is_default = options.model_fields_set.isdisjoint(SCORING_OPTIONS)
        return self.ready.predictor if is_default else Predictor(self.model, options)


class Scoring:
    def __init__(self, services: Services) -> None:
        settings = services.settings
        self.services = services
        self.batches = Batches()
        self._small_bytes = min(SMALL_BYTES, settings.max_body_bytes, settings.max_expanded_bytes)
        self._silence_seconds = settings.max_silence_seconds
        self._cache = services.store.cache
        self._ready: dict[int, Ready] = {}
        # Of its own, so that a large prediction does not wait behind a long fit.
        self._turns = Turns(settings.max_running_requests, settings.max_waiting_requests)

    def lookup(self, ref: str) -> Served | None:
        """The model, if it is in memory and ready. Never blocks."""
        found = self._cache.lookup(ref)
        ready = found and self._ready.get(id(found[1]))
        return Served(*found, ready) if found and ready else None

    async def load(self, ref: str) -> Served:
        # Not in the threads that score: waiting for the database must not hold up cached models.
        return self.lookup(ref) or await run_in_threadpool(self._load, ref)

    def is_small(self, headers: dict[bytes, bytes]) -> bool:
        """Whether the body is known to be small before it is read."""
        length = headers.get(b"content-length")
        return length is not None and int(length) <= self._small_bytes and b"content-encoding" not in headers

    def place(self, headers: dict[bytes, bytes]) -> AbstractContextManager[None]:
        return nullcontext() if self.is_small(headers) else self._turns.place()

    async def receive_small(self, receive: Receive) -> bytes:
        chunks = []
        while True:
            message = _arrived(receive) or await next_message(receive, self._silence_seconds)
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            chunks.append(message.get("body", b""))
            if not message.get("more_body"):
                return b"".join(chunks)

    async def in_thread(self, work: Callable[[], Result], *, large: bool) -> Result:
        async with self._turns.turn(small=False) if large else nullcontext():
            return await asyncio.get_running_loop().run_in_executor(None, work)

    def count(self, version: str, tally: Tally) -> None:
        self.services.metrics.count_predictions(version, *tally)

    def _load(self, ref: str) -> Served:
        version, model = self._cache.load(ref)
        ready = self._ready.get(id(model))
        if ready is None:
            ready = self._ready[id(model)] = Ready.of(model, self.services.store.limits)
            weakref.finalize(model, self._ready.pop, id(model), None)
        return Served(version, model, ready)


def _arrived(receive: Receive) -> Message | None:
    """The next message if it is already here, which saves the timer that waiting for it needs."""
    waiting = receive().__await__()
    try:
        next(waiting)
    except StopIteration as done:
        return done.value
    waiting.close()
    return None


def warning_headers(warnings: Sequence[Notice]) -> list[Header]:
    """A table or a tensor has no place for warnings, so as many as fit go beside it, as JSON in ASCII."""
    if not warnings:
        return []
    listed = [warning.model_dump() for warning in warnings[:MAX_HEADER_WARNINGS]]
    while listed and len(json.dumps(listed)) > MAX_HEADER_BYTES:
        listed.pop()
    if len(listed) < len(warnings):
        message = f"There are {len(warnings) - len(listed):,} more warnings. An answer in JSON lists them all."
        listed.append(Notice(code="more_warnings", message=message).model_dump())
    return [(b"oddsmith-warnings", json.dumps(listed).encode())]


async def send_answer(send: Send, body: bytes, media_type: bytes, *headers: Header) -> None:
    head = [(b"content-type", media_type), (b"content-length", b"%d" % len(body)), *headers]
    await send({"type": "http.response.start", "status": 200, "headers": head})
    await send({"type": "http.response.body", "body": body})
