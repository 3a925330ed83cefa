"""What probes and Prometheus ask for."""

import asyncio
from contextlib import suppress
from typing import Literal

from fastapi import APIRouter
from starlette.concurrency import run_in_threadpool
from starlette.responses import PlainTextResponse

from oddsmith.api.metrics import FLUSH_SECONDS
from oddsmith.api.services import ServicesDep
from oddsmith.errors import Unavailable
from oddsmith.operations.jobs import count_jobs
from oddsmith.schemas import Answer

router = APIRouter(tags=["Health"])


class Health(Answer):
    status: Literal["ok"] = "ok"


@router.head("/health/live", include_in_schema=False)
@router.get("/health/live")
async def live() -> Health:
    """The process answers, whatever the state of the database."""
    return Health()


@router.head("/health/ready", include_in_schema=False)
@router.get("/health/ready")
def ready(services: ServicesDep) -> Health:
    """The database answers, with the schema that this server needs, and the server has followed its changes."""
    services.store.check_ready()
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(services: ServicesDep) -> PlainTextResponse:
    """Prometheus metrics, summed over this server's workers."""
    if services.settings.workers > 1:
        await asyncio.sleep(2 * FLUSH_SECONDS)  # the other workers flush meanwhile
    jobs: dict[str, int] = {}
    with suppress(Unavailable):  # the rest matters most when the database is down
        jobs = await run_in_threadpool(count_jobs, services.store)
    text = await run_in_threadpool(services.metrics.render, services.metrics.snapshot(), jobs)
    return PlainTextResponse(text, media_type="text/plain; version=0.0.4")
