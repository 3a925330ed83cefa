"""Stored reports of /evaluate and /cv."""

from typing import Annotated

from fastapi import Query, Response

from oddsmith.api.responses import stored_response
from oddsmith.api.routes.parameters import Cursor, Id, Limit, strict_router
from oddsmith.api.services import ServicesDep
from oddsmith.operations import evaluations
from oddsmith.operations.paging import DEFAULT_LIMIT
from oddsmith.operations.schemas import EvaluationEntry, Page, StoredCrossValidation, StoredEvaluation

router = strict_router("Evaluations")


@router.get("/evaluations")
def list_evaluations(
    services: ServicesDep,
    model: Annotated[str | None, Query(description="Only those of this version, or of a bare name's versions.")] = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> Page[EvaluationEntry]:
    """Reports of /evaluate and /cv, newest first."""
    return evaluations.list_evaluations(services.store, model, limit, cursor)


@router.get("/evaluations/{id}", response_model=StoredEvaluation | StoredCrossValidation)
def get_evaluation(id: Id, services: ServicesDep) -> Response:
    """What /evaluate or /cv answered."""
    return stored_response(services.store.database, evaluations.get_evaluation(services.store, id))


@router.delete("/evaluations/{id}", status_code=204)
def delete_evaluation(id: Id, services: ServicesDep) -> None:
    """Delete the report."""
    evaluations.delete_evaluation(services.store, id)
