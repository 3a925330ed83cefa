"""Stored models, and what can be made from them without a table."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import Path, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from oddsmith.api import examples
from oddsmith.api.bodies import read_options
from oddsmith.api.openapi import FILE, json_body
from oddsmith.api.responses import JSON_TYPE, Body, body_response, stored_response
from oddsmith.api.routes.parameters import REF_HELP, Cursor, Limit, Ref, example, strict_router
from oddsmith.api.services import Services, ServicesDep
from oddsmith.api.turns import Lane
from oddsmith.api.work import answer_request
from oddsmith.modeling.comparison import Comparison
from oddsmith.modeling.sql import DialectName
from oddsmith.operations import computations, models
from oddsmith.operations.paging import DEFAULT_LIMIT
from oddsmith.operations.schemas import CompareRequest, ModelEntry, Page, Sample, SampleRequest, StoredModel
from oddsmith.operations.tasks import Function

router = strict_router("Models")

SMALL_SAMPLE_ROWS = 10_000
IMPORT_PATH = "/models/import"
MODEL_FILE = {"type": "object", "description": "A model file, as `GET /models/{ref}/export` gives it."}


@router.post(
    IMPORT_PATH,
    status_code=201,
    response_model=StoredModel,
    openapi_extra={
        "requestBody": {
            "required": True,
            "content": {
                "application/json": {"schema": MODEL_FILE},
                "multipart/form-data": {
                    "schema": {"type": "object", "required": ["data"], "properties": {"data": FILE}}
                },
            },
        }
    },
)
async def import_model(
    request: Request,
    services: ServicesDep,
    name: Annotated[str | None, Query(openapi_examples=example(examples.SMALLER_MODEL))] = None,
) -> Response:
    """Check an exported model file, and store it as the next version of `name`."""
    return await answer_request(services, request, "import")


@router.post(
    "/compare",
    response_model=Comparison,
    openapi_extra=json_body(CompareRequest, {"models": [examples.SMALLER_MODEL, examples.MODEL]}),
)
async def compare_models(request: Request, services: ServicesDep) -> Response:
    """Test nested regressions against each other by their likelihood ratio, and give their criteria."""
    options = await read_options(services, request, CompareRequest)
    _, body = await _compute(services, request, computations.compare, options.models, {})
    return body_response(body, JSON_TYPE)


@router.post(
    "/sample",
    response_model=Sample,
    openapi_extra=json_body(SampleRequest, {"model": examples.GENERATIVE_MODEL, "rows": 3}),
)
async def sample_rows(request: Request, services: ServicesDep) -> Response:
    """Draw synthetic rows from a generative model."""
    options = await read_options(services, request, SampleRequest)
    lane: Lane = "small" if options.rows <= SMALL_SAMPLE_ROWS else "large"
    _, body = await _compute(services, request, computations.sample, [options.model], options.model_dump(), lane)
    return body_response(body, JSON_TYPE)


@router.get("/models")
def list_models(
    services: ServicesDep,
    name: Annotated[str | None, Query(description="Only the versions of this name.")] = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> Page[ModelEntry]:
    """All versions, newest first."""
    return models.list_models(services.store, name, limit, cursor)


@router.get("/models/{ref}", response_model=StoredModel)
def get_model(ref: Ref, services: ServicesDep) -> Response:
    """What /train answered, with the version's aliases as they are now."""
    return stored_response(services.store.database, models.get_model(services.store, ref))


@router.delete("/models/{ref}", status_code=204)
def delete_model(
    ref: Annotated[str, Path(description=REF_HELP, openapi_examples=example(examples.SMALLER_MODEL))],
    services: ServicesDep,
) -> None:
    """Delete one version, unless it has an alias. Its number is never used again, and its reports stay."""
    models.delete_model(services.store, ref)


@router.get(
    "/models/{ref}/export",
    responses={
        200: {"content": {"application/json": {"schema": MODEL_FILE}, "text/plain": {"schema": {"type": "string"}}}}
    },
)
async def export_model(
    ref: Ref,
    request: Request,
    services: ServicesDep,
    format: Literal["json", "sql"] = "json",
    dialect: Annotated[DialectName, Query(description="For `sql`.")] = "postgres",
    table: Annotated[str, Query(min_length=1, max_length=200, description="For `sql`: the table to score.")] = "data",
) -> Response:
    """The portable model file, or a SELECT that adds `probability` and `label` to each row of a table."""
    if format == "sql":
        options = {"dialect": dialect, "table": table}
        [version], statement = await _compute(services, request, computations.export_sql, [ref], options)
        return body_response(statement, "text/plain", {"Oddsmith-Model": version})
    version, document = await run_in_threadpool(models.export_model, services.store, ref)
    disposition = f'attachment; filename="{version.replace(":", "-")}.json"'
    headers = {"Oddsmith-Model": version, "Content-Disposition": disposition}
    return stored_response(services.store.database, document, headers=headers)


async def _compute(
    services: Services,
    request: Request,
    function: Function,
    refs: list[str],
    options: Mapping[str, Any],
    lane: Lane = "reading",
) -> tuple[list[str], Body]:
    operation = partial(models.compute_from_models, services.store, function, refs, options)
    return await services.turns.run(lane, request.receive, operation)
