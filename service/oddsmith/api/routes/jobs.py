"""Jobs, which `Prefer: respond-async` makes."""

from fastapi import Response

from oddsmith.api.responses import JSON_TYPE, stored_response
from oddsmith.api.routes.parameters import Cursor, Id, Limit, strict_router
from oddsmith.api.services import ServicesDep
from oddsmith.operations import jobs
from oddsmith.operations.paging import DEFAULT_LIMIT
from oddsmith.operations.schemas import Job, JobEntry, JobStatus, Page

router = strict_router("Jobs")


@router.get("/jobs")
def list_jobs(
    services: ServicesDep, status: JobStatus | None = None, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> Page[JobEntry]:
    """Jobs, newest first, without their results."""
    return jobs.list_jobs(services.store, status, limit, cursor)


@router.post("/jobs/{id}/cancel", response_model=Job)
def cancel_job(id: Id, services: ServicesDep) -> Response:
    """Stop a job that is queued or running. It stores nothing, and its rows are deleted."""
    return Response(jobs.cancel_job(services.store, id), media_type=JSON_TYPE)


@router.get("/jobs/{id}", response_model=Job)
def get_job(id: Id, services: ServicesDep) -> Response:
    """The job's status and progress, and then its result or error."""
    return stored_response(services.store.database, jobs.get_job(services.store, id))


@router.delete("/jobs/{id}", status_code=204)
def delete_job(id: Id, services: ServicesDep) -> None:
    """Cancel a job that is unfinished, or forget one that has ended. What it stored stays."""
    jobs.delete_job(services.store, id)
