"""Tables that are sent once and used by later requests."""

from fastapi import Request, Response

from oddsmith.api.openapi import table_body
from oddsmith.api.responses import stored_response
from oddsmith.api.routes.parameters import Cursor, Id, Limit, strict_router
from oddsmith.api.services import ServicesDep
from oddsmith.api.work import answer_request
from oddsmith.operations import datasets
from oddsmith.operations.paging import DEFAULT_LIMIT
from oddsmith.operations.schemas import Dataset, DatasetEntry, DatasetRequest, Page

router = strict_router("Datasets")


@router.post("/datasets", status_code=201, response_model=Dataset, openapi_extra=table_body(DatasetRequest, {}))
async def create_dataset(request: Request, services: ServicesDep) -> Response:
    """Store a table, and profile its columns. Other requests take its `id` as `dataset`."""
    return await answer_request(services, request, "dataset")


@router.get("/datasets")
def list_datasets(services: ServicesDep, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None) -> Page[DatasetEntry]:
    """Stored tables, newest first."""
    return datasets.list_datasets(services.store, limit, cursor)


@router.get("/datasets/{id}", response_model=Dataset)
def get_dataset(id: Id, services: ServicesDep) -> Response:
    """The table's profile."""
    return stored_response(services.store.database, datasets.get_dataset(services.store, id))


@router.delete("/datasets/{id}", status_code=204)
def delete_dataset(id: Id, services: ServicesDep) -> None:
    """Delete the table's rows, unless an unfinished job needs them. Models trained on it stay."""
    datasets.delete_dataset(services.store, id)
