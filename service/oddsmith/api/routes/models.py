"""Stored models, and what can be made from them without a table."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, BinaryIO, Literal

from fastapi import Path, Query, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.responses import StreamingResponse

from oddsmith.api import examples
from oddsmith.api.bodies import read_options
from oddsmith.api.openapi import FILE, json_body
from oddsmith.api.routes.parameters import REF_HELP, Cursor, Limit, Ref, example, json_text, strict_router
from oddsmith.api.services import ServicesDep
from oddsmith.api.work import answer_request, while_wanted
from oddsmith.modeling.comparison import Comparison
from oddsmith.modeling.sql import DialectName
from oddsmith.operations import models
from oddsmith.operations.paging import DEFAULT_LIMIT
from oddsmith.operations.schemas import CompareRequest, ModelEntry, Page, Sample, SampleRequest, StoredModel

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


@router.post("/compare", openapi_extra=json_body(CompareRequest, {"models": [examples.SMALLER_MODEL, examples.MODEL]}))
async def compare_models(request: Request, services: ServicesDep) -> Comparison:
    """Test nested regressions against each other by their likelihood ratio, and give their criteria."""
    options = await read_options(services, request, CompareRequest)
    return await run_in_threadpool(models.compare_models, services.store, options.models)


@router.post(
    "/sample",
    response_model=Sample,
    openapi_extra=json_body(SampleRequest, {"model": examples.GENERATIVE_MODEL, "rows": 3}),
)
async def sample_rows(request: Request, services: ServicesDep) -> Response:
    """Draw synthetic rows from a generative model."""
    options = await read_options(services, request, SampleRequest)
    with services.turns.place(), services.store.scratch.file() as path:
        writing = partial(models.write_sample, services.store, options, path)
        await while_wanted(services, request, writing, small=options.rows <= SMALL_SAMPLE_ROWS)
        length = {"Content-Length": str(path.stat().st_size)}
        return StreamingResponse(_blocks(path.open("rb")), headers=length, media_type="application/json")


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    """The open file's bytes, which stay readable after its name is deleted."""
    with file:
        yield from iter(partial(file.read, 1024**2), b"")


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
    return json_text(models.get_model_json(services.store, ref))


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
def export_model(
    ref: Ref,
    services: ServicesDep,
    format: Literal["json", "sql"] = "json",
    dialect: Annotated[DialectName, Query(description="For `sql`.")] = "postgres",
    table: Annotated[str, Query(min_length=1, max_length=200, description="For `sql`: the table to score.")] = "data",
) -> Response:
    """The portable model file, or a SELECT that adds `probability` and `label` to each row of a table."""
    if format == "sql":
        version, statement = models.export_sql(services.store, ref, dialect, table)
        return Response(statement, headers={"Oddsmith-Model": version}, media_type="text/plain")
    version, document = models.export_model(services.store, ref)
    disposition = f'attachment; filename="{version.replace(":", "-")}.json"'
    return json_text(document, **{"Oddsmith-Model": version, "Content-Disposition": disposition})
