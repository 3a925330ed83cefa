"""What the home page's forms post to. Each does the work of an API route, and answers as a browser needs."""

from functools import partial

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool

from oddsmith.api.bodies import read_options, read_request
from oddsmith.api.pages import PageRoute, attachment
from oddsmith.api.predict import predict_table
from oddsmith.api.routes.parameters import json_text
from oddsmith.api.scoring import Scoring
from oddsmith.api.services import ServicesDep
from oddsmith.api.work import run_request, while_wanted
from oddsmith.errors import Forbidden
from oddsmith.operations.aliases import set_alias
from oddsmith.operations.idempotency import Reply
from oddsmith.operations.keys import Scope
from oddsmith.operations.schemas import AliasRequest, DatasetRequest, PredictRequest
from oddsmith.operations.work import Work, compute_work

SEE_OTHER = 303

router = APIRouter(prefix="/forms", route_class=PageRoute, include_in_schema=False)


class AliasForm(AliasRequest):
    name: str
    alias: str


@router.post("/train")
async def train_form(request: Request, services: ServicesDep) -> Response:
    return _to_report(await run_request(services, request, "train"))


@router.post("/cv")
async def cross_validate_form(request: Request, services: ServicesDep) -> Response:
    return _to_report(await run_request(services, request, "cv"))


@router.post("/evaluate")
async def evaluate_form(request: Request, services: ServicesDep) -> Response:
    return _to_report(await run_request(services, request, "evaluate"))


@router.post("/columns")
async def columns_form(request: Request, services: ServicesDep) -> Response:
    """The profile that /datasets would give, with nothing stored."""
    with services.turns.place():
        async with read_request(services, request.scope, request.receive, DatasetRequest) as (options, table):
            profiling = partial(compute_work, services.store, Work("dataset", options, table))
            small = table is not None and isinstance(table.content, bytes)
            outcome = await while_wanted(services, request, profiling, small=small)
    assert outcome.profile is not None
    return json_text(outcome.profile.answer)


@router.post("/predict")
async def predict_form(request: Request, services: ServicesDep) -> Response:
    scoring: Scoring = request.app.state.scoring
    with scoring.place(dict(request.scope["headers"])):
        async with read_request(services, request.scope, request.receive, PredictRequest) as (options, table):
            answered = await predict_table(scoring, options, table, "csv")
    scoring.count(answered.version, answered.tally)
    download = attachment(f"{answered.version.replace(':', '-')}-predictions.csv")
    response = Response(answered.content, headers=download, media_type="text/csv")
    response.raw_headers += answered.headers
    return response


@router.post("/alias")
async def alias_form(request: Request, services: ServicesDep) -> Response:
    # A form can only POST, for which the gateway asks less than for the PUT that this stands for.
    caller = request.scope.get("oddsmith.caller")
    if caller and Scope.ADMIN not in caller.scopes:
        raise Forbidden("scope_missing", f"Moving an alias needs a key with the scope '{Scope.ADMIN}'.")
    form = await read_options(services, request, AliasForm)
    moved = await run_in_threadpool(set_alias, services.store, form.name, form.alias.strip(), form.version)
    return RedirectResponse(f"/?name={moved.name}&version={moved.version}#models", SEE_OTHER)


def _to_report(reply: Reply) -> Response:
    is_job = reply.status == 202
    return RedirectResponse(reply.location if is_job else f"{reply.location}/report", SEE_OTHER)
