"""Training, evaluating and cross-validating."""

from typing import Any

from fastapi import APIRouter, Request, Response

from oddsmith.api import examples
from oddsmith.api.openapi import Json, table_body
from oddsmith.api.services import ServicesDep
from oddsmith.api.work import MAX_KEY_LENGTH, answer_request
from oddsmith.operations.schemas import REQUESTS, Job, Kind, StoredCrossValidation, StoredEvaluation, StoredModel

router = APIRouter(tags=["Modeling"])

HEADERS = [
    {
        "name": "Prefer",
        "in": "header",
        "description": "`respond-async` answers at once with a job.",
        "schema": {"type": "string"},
    },
    {
        "name": "Idempotency-Key",
        "in": "header",
        "description": "A retry with the same key gets the first answer, and nothing is stored twice.",
        "schema": {"type": "string", "maxLength": MAX_KEY_LENGTH},
    },
]


def _described(kind: Kind, answer: type, **example: Any) -> Json:
    extra = table_body(REQUESTS[kind], example)
    return {
        "status_code": 201,
        "response_model": answer,
        "responses": {202: {"model": Job, "description": "A job was made. `Location` is where to follow it."}},
        "openapi_extra": extra | {"parameters": extra["parameters"] + HEADERS},
    }


@router.post("/train", **_described("train", StoredModel, target=examples.TARGET, name=examples.MODEL))
async def train(request: Request, services: ServicesDep) -> Response:
    """Fit a classifier to a table, and store it as the next version of `name`."""
    return await answer_request(services, request, "train")


@router.post("/evaluate", **_described("evaluate", StoredEvaluation, model=examples.MODEL))
async def evaluate(request: Request, services: ServicesDep) -> Response:
    """Report how well stored models, or `scores` made elsewhere, predict a labelled table."""
    return await answer_request(services, request, "evaluate")


@router.post(
    "/cv",
    **_described(
        "cv",
        StoredCrossValidation,
        target=examples.TARGET,
        estimator=["lda", "naive_bayes"],
        folds=3,
        refit=True,
        name=examples.GENERATIVE_MODEL,
    ),
)
async def cross_validate(request: Request, services: ServicesDep) -> Response:
    """Compare estimators on rows that they were not fitted to. With `refit`, store the best."""
    return await answer_request(services, request, "cv")
