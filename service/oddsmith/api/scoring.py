"""What /predict and the inference protocol share: models made ready to score, and where the scoring runs."""

import asyncio
import json
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool
from starlette.types import Receive, Scope, Send

from oddsmith.api.batching import Batches
from oddsmith.api.budgets import IN_THREAD, MAX_ARRAY_BYTES, ON_EVENT_LOOP, Cost, limits_within
from oddsmith.api.inference_answers import Outputs
from oddsmith.api.responses import JSON_TYPE, Body, body_response
from oddsmith.api.services import Services
from oddsmith.api.turns import Turns
from oddsmith.errors import NotFound, TooLarge
from oddsmith.limits import Limits
from oddsmith.modeling.model import Model
from oddsmith.modeling.prediction import PredictOptions, Predictor, Tally
from oddsmith.modeling.prediction.records import RecordReader
from oddsmith.operations.scratch import IN_MEMORY_BYTES
from oddsmith.operations.tasks import ModelFile
from oddsmith.schemas import Notice
from oddsmith.tables import ReadOptions

Result = TypeVar("Result")
Header = tuple[bytes, bytes]

SCORING_OPTIONS = PredictOptions.model_fields.keys() - ReadOptions.model_fields.keys()
JSON = JSON_TYPE.encode()
MAX_HEADER_WARNINGS = 20
MAX_HEADER_BYTES = 3000
"""By default nginx takes 4 KB for all of an answer's headers."""


class Ready(NamedTuple):
    """What is worked out once for each model in the cache."""

    predictor: Predictor
    """Under the default options."""
    records: RecordReader
    outputs: Outputs
    row: Cost
    small: Limits
    """The tables that may be scored on the event loop, under the default options."""
    needs_thread: bool
    """Even for those."""

    @classmethod
    def of(cls, model: Model, file: ModelFile, limits: Limits) -> "Ready":
        row = Cost.of_row(model)
        small = limits_within(ON_EVENT_LOOP, row, model, limits)
        needs_thread = file.arrays is not None and Path(file.arrays).stat().st_size > MAX_ARRAY_BYTES
        predictor = Predictor(model, PredictOptions())
        return cls(predictor, RecordReader(model.inputs, limits), Outputs.of(model), row, small, needs_thread)


class Served(NamedTuple):
    version: str
    model: Model
    file: ModelFile
    ready: Ready

    def predictor(self, options: PredictOptions) -> Predictor:
        is_default = options.model_fields_set.isdisjoint(SCORING_OPTIONS)
        return self.ready.predictor if is_default else Predictor(self.model, options)


class Scoring:
    def __init__(self, services: Services) -> None:
        settings = services.settings
        self.services = services
        self.batches = Batches()
        self.turns = Turns(services.children, settings)
        """Of its own, so that a large prediction does not wait behind a long fit."""
        self._small_bytes = min(IN_MEMORY_BYTES, settings.max_body_bytes, settings.max_expanded_bytes)
        self._cache = services.store.cache
        self._ready: dict[int, Ready] = {}
        self._loads: dict[str, asyncio.Task[Served]] = {}

    def lookup(self, ref: str) -> Served | None:
        """The model, if it is in memory and ready. Never blocks."""
        found = self._cache.lookup(ref)
        ready = found and self._ready.get(id(found.model))
        return Served(*found, ready) if found and ready else None

    async def load(self, ref: str) -> Served:
        if served := self.lookup(ref):
            return served
        # Requests that miss together share one thread, or a slow load would take them all.
        if under_way := self._loads.get(ref):
            with suppress(NotFound):  # it may have been stored since that load began
                return await asyncio.shield(under_way)
        # Not in the threads that score: waiting for the database must not hold up cached models.
        loading = self._loads[ref] = asyncio.create_task(run_in_threadpool(self._load, ref))
        try:
            return await asyncio.shield(loading)
        finally:
            self._loads.pop(ref, None)

    def is_small(self, headers: dict[bytes, bytes]) -> bool:
        """Whether the body is known to be small before it is read."""
        length = headers.get(b"content-length")
        return length is not None and int(length) <= self._small_bytes and b"content-encoding" not in headers

    async def in_thread(
        self, served: Served, options: PredictOptions, score: Callable[[Limits], Result]
    ) -> Result | None:
        """Score under the limits of a thread. None if the table is past them, and so is for a child process."""
        row = served.ready.row.under(options, served.model)
        limits = limits_within(IN_THREAD, row, served.model, self.services.store.limits)
        try:
            return await asyncio.get_running_loop().run_in_executor(None, score, limits)
        except TooLarge:
            return None

    def count(self, version: str, tally: Tally) -> None:
        self.services.metrics.count_predictions(version, *tally)

    def _load(self, ref: str) -> Served:
        version, model, file = self._cache.load(ref)
        ready = self._ready.get(id(model))
        if ready is None:
            ready = self._ready[id(model)] = Ready.of(model, file, self.services.store.limits)
            weakref.finalize(model, self._ready.pop, id(model), None)
        return Served(version, model, file, ready)


def reference(ref: str, version: str | None = None) -> str:
    return ref if version is None else f"{ref}{':' if version.isdigit() else '@'}{version}"


def warning_headers(warnings: Sequence[Mapping[str, Any]]) -> list[Header]:
    """A table or a tensor has no place for warnings, so as many as fit go beside it, as JSON in ASCII."""
    if not warnings:
        return []
    listed = list(warnings[:MAX_HEADER_WARNINGS])
    while listed and len(json.dumps(listed)) > MAX_HEADER_BYTES:
        listed.pop()
    if len(listed) < len(warnings):
        message = f"There are {len(warnings) - len(listed):,} more warnings. An answer in JSON lists them all."
        listed.append(Notice(code="more_warnings", message=message).model_dump())
    return [(b"oddsmith-warnings", json.dumps(listed).encode())]


async def send_answer(
    scope: Scope, receive: Receive, send: Send, body: Body, media_type: bytes, *headers: Header
) -> None:
    if isinstance(body, bytes):
        head = [(b"content-type", media_type), (b"content-length", b"%d" % len(body)), *headers]
        await send({"type": "http.response.start", "status": 200, "headers": head})
        await send({"type": "http.response.body", "body": body})
        return
    response = body_response(body, media_type.decode())
    response.raw_headers += headers
    await response(scope, receive, send)


async def _served_by_path(request: Request) -> Served:
    return await request.app.state.scoring.load(reference(**request.path_params))


ServedDep = Annotated[Served, Depends(_served_by_path)]
"""The model that a route's `ref`, and any `version`, lead to."""
