"""Bounds on how much heavy work one process takes on, and running that work for as long as it is wanted."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from threading import Event
from typing import Literal, TypeVar, get_args

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from oddsmith.errors import Busy
from oddsmith.operations.children import ChildPool
from oddsmith.operations.tasks import Compute
from oddsmith.settings import Settings

Done = TypeVar("Done")
Lane = Literal["large", "small", "intake", "reading"]
"""Each has its own turns: for large tables, small ones, taking in bodies and jobs, and pages and exports."""


class Turns:
    """A request joins the queue only once its body has arrived, so slow uploads keep nobody out."""

    def __init__(self, children: ChildPool, settings: Settings) -> None:
        self._children = children
        self._seconds = settings.max_request_seconds
        self._free_places = settings.max_running_requests + settings.max_waiting_requests
        self._lanes = {lane: asyncio.Semaphore(settings.max_running_requests) for lane in get_args(Lane)}

    def check_room(self) -> None:
        """Call this before a large body is read too, so that a refusal is quick."""
        if not self._free_places:
            detail = "The server has all the work that it can take. Try again after the time in Retry-After."
            raise Busy("server_busy", detail)

    @asynccontextmanager
    async def turn(self, lane: Lane) -> AsyncIterator[None]:
        self.check_room()
        self._free_places -= 1
        try:
            async with self._lanes[lane]:
                yield
        finally:
            self._free_places += 1

    async def run(self, lane: Lane, receive: Receive, operation: Callable[[Compute], Done]) -> Done:
        """Run `operation` in its turn, with a way to compute that stops at the time limit or when the client leaves."""
        unwanted = Event()

        def watch(_share: float) -> None:
            if unwanted.is_set():
                raise ClientDisconnect

        async def in_turn() -> Done:
            compute = partial(self._children.compute, seconds=self._seconds, watch=watch)
            async with self.turn(lane):
                return await run_in_threadpool(operation, compute)

        running = asyncio.create_task(in_turn())
        leaving = asyncio.create_task(_until_client_leaves(receive))
        try:
            await asyncio.wait([running, leaving], return_when=asyncio.FIRST_COMPLETED)
            if not running.done():
                raise ClientDisconnect
            return running.result()
        finally:
            unwanted.set()
            running.cancel()
            leaving.cancel()


async def _until_client_leaves(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
