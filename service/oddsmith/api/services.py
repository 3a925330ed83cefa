"""The long-lived parts of one server process, which routes share."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request

from oddsmith.api.metrics import Metrics
from oddsmith.api.turns import Turns
from oddsmith.jobs.worker import running_jobs
from oddsmith.operations.children import ChildPool
from oddsmith.operations.periodic import every
from oddsmith.operations.store import FOLLOW_SECONDS, TIDY_SECONDS, Store
from oddsmith.settings import Settings


class Services:
    def __init__(self, settings: Settings, metrics_folder: Path | None = None) -> None:
        """Several workers of one server share a `metrics_folder`."""
        self.settings = settings
        self.children = ChildPool(settings.memory_bytes)
        self.store = Store(settings, partial(self.children.compute, seconds=settings.max_request_seconds))
        self.metrics = Metrics(lambda: self.store.checked_at, metrics_folder)
        self.turns = Turns(self.children, settings)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Keep the background work going while the server serves, and close everything after."""
        with ExitStack() as stack:
            stack.enter_context(self.store)
            stack.callback(asyncio.create_task(self.metrics.keep_flushing()).cancel)
            stack.enter_context(self.children).warm()
            stack.enter_context(every(FOLLOW_SECONDS, self.store.follow))
            stack.enter_context(every(TIDY_SECONDS, self.store.tidy))
            stack.enter_context(every(TIDY_SECONDS, self.children.trim))
            if self.settings.run_jobs:
                stack.enter_context(running_jobs(self.store, self.children))
            yield


async def _services_of(request: Request) -> Services:
    return request.app.state.services


ServicesDep = Annotated[Services, Depends(_services_of)]
