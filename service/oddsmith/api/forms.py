"""What the home page's forms post to. Each does the work of an API route, and answers as a browser needs."""

from functools import partial

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool

from oddsmith.api.access import require_scope
from oddsmith.api.bodies import read_options, read_request
from oddsmith.api.pages import PageRoute, attachment
from oddsmith.api.predict import predict_request
from oddsmith.api.proxies import public_path
from oddsmith.api.responses import JSON_TYPE, Body, body_response
from oddsmith.api.scoring import Scoring
from oddsmith.api.services import ServicesDep
from oddsmith.api.work import lane_for, run_request
from oddsmith.operations.aliases import set_alias
from oddsmith.operations.idempotency import Reply
from oddsmith.operations.keys import Scope
from oddsmith.operations.schemas import AliasRequest, DatasetRequest
from oddsmith.operations.store import Store
from oddsmith.operations.tasks import Compute
from oddsmith.operations.work import Work, compute_work

SEE_OTHER = 303

router = APIRouter(prefix="/forms", route_class=PageRoute, include_in_schema=False)


class AliasForm(AliasRequest):
    name: str
    alias: str


@router.post("/train")
async def train_form(request: Request, services: ServicesDep) -> Response:
    return _to_report(request, await run_request(services, request, "train"))


@router.post("/cv")
async def cross_validate_form(request: Request, services: ServicesDep) -> Response:
    return _to_report(request, await run_request(services, request, "cv"))


@router.post("/evaluate")
async def evaluate_form(request: Request, services: ServicesDep) -> Response:
    return _to_report(request, await run_request(services, request, "evaluate"))


@router.post("/columns")
async def columns_form(request: Request, services: ServicesDep) -> Response:
    """The profile that /datasets would give, with nothing stored."""
    services.turns.check_room()
    async with read_request(services, request.scope, request.receive, DatasetRequest) as (options, table):
        profiling = partial(_profile, services.store, Work("dataset", options, table))
        return body_response(await services.turns.run(lane_for(table), request.receive, profiling), JSON_TYPE)


@router.post("/predict")
async def predict_form(request: Request) -> Response:
    scoring: Scoring = request.app.state.scoring
    answered = await predict_request(scoring, request.scope, request.receive, "csv")
    scoring.count(answered.version, answered.tally)
    download = attachment(f"{answered.version.replace(':', '-')}-predictions.csv")
    response = body_response(answered.body, "text/csv", download)
    response.raw_headers += answered.headers
    return response


@router.post("/alias")
async def alias_form(request: Request, services: ServicesDep) -> Response:
    # A form can only POST, for which the gateway asks less than for the PUT that this stands for.
    require_scope(request.scope, Scope.ADMIN, "Moving an alias")
    form = await read_options(services, request, AliasForm)
    moved = await run_in_threadpool(set_alias, services.store, form.name, form.alias.strip(), form.version)
    return _see(request, f"/?name={moved.name}&version={moved.version}#models")


def _profile(store: Store, work: Work, compute: Compute) -> Body:
    with store.scratch.workspace() as workspace:
        profile = compute_work(store, work, compute, workspace).profile
        assert profile is not None
        return profile.answer.detach()


def _to_report(request: Request, reply: Reply) -> Response:
    is_job = reply.status == 202
    return _see(request, reply.location if is_job else f"{reply.location}/report")


def _see(request: Request, path: str) -> Response:
    return RedirectResponse(public_path(request.scope, path), SEE_OTHER)
