"""Pages for people: the home page and the reports. What draws them is imported late, for a quick start."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool

from oddsmith.api.problems import problem_response
from oddsmith.api.proxies import public_path
from oddsmith.api.responses import body_response
from oddsmith.api.routes.parameters import Id, Ref
from oddsmith.api.services import Services, ServicesDep
from oddsmith.errors import OddsmithError
from oddsmith.operations.documents import Text
from oddsmith.operations.evaluations import get_evaluation, list_evaluations
from oddsmith.operations.failures import known_error
from oddsmith.operations.models import get_model, list_models
from oddsmith.operations.tasks import Compute, Function, Task
from oddsmith.reports.drawing import draw_model, draw_report
from oddsmith.storage.documents import Document
from oddsmith.tables import Payload

PAGE_LENGTH = 25

Download = Annotated[bool, Query(description="Answer with a file to keep or send, which has no links to this server.")]


class PageRoute(APIRoute):
    """A route whose errors are pages too, when a browser asks."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_readably(request: Request) -> Response:
            try:
                return await handle(request)
            except Exception as error:
                known = known_error(error)
                if known is None or "text/html" not in request.headers.get("accept", ""):
                    raise
                return await run_in_threadpool(_problem_page, known, request)

        return handle_readably


router = APIRouter(tags=["Reports"], route_class=PageRoute)


@router.get("/", include_in_schema=False)
def home(
    request: Request,
    services: ServicesDep,
    name: str = "",
    version: int | None = None,
    models: str = "",
    evaluations: str = "",
) -> Response:
    """`models` and `evaluations` are the cursors of the two lists."""
    from oddsmith.reports.home import home_html

    name = name.strip()
    found_models = list_models(services.store, name, PAGE_LENGTH, models)
    found_evaluations = list_evaluations(services.store, name, PAGE_LENGTH, evaluations)
    html = home_html(found_models, found_evaluations, name, version, _root(request))
    return HTMLResponse(html, headers=_page_headers())


@router.get("/models/{ref}/report", response_class=HTMLResponse)
async def model_report(ref: Ref, request: Request, services: ServicesDep, download: Download = False) -> Response:
    """The model as one self-contained HTML page."""
    answer = await run_in_threadpool(get_model, services.store, ref)
    return await _report(services, request, draw_model, answer, download)


@router.get("/evaluations/{id}/report", response_class=HTMLResponse)
async def evaluation_report(id: Id, request: Request, services: ServicesDep, download: Download = False) -> Response:
    """The evaluation or cross-validation as one self-contained HTML page."""
    answer = await run_in_threadpool(get_evaluation, services.store, id)
    return await _report(services, request, draw_report, answer, download)


def attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{filename}"'}


async def _report(services: Services, request: Request, draw: Function, answer: Document, download: bool) -> Response:
    store = services.store
    options = {"root": None if download else _root(request)}

    def respond(compute: Compute) -> Response:
        with store.scratch.workspace() as workspace:
            content = Text.of(answer).fetch(store.database, workspace)
            outcome = compute(Task.of(draw, workspace, store.limits, options, Payload(content)))
            headers = _page_headers() | (attachment(f"{outcome.value}.html") if download else {})
            return body_response(outcome.body.detach(), "text/html", headers)

    return await services.turns.run("reading", request.receive, respond)


def _problem_page(error: OddsmithError, request: Request) -> Response:
    from oddsmith.reports.home import problem_html

    response = problem_response(error, request.scope)
    kept = {name: value for name, value in response.headers.items() if not name.startswith("content-")}
    return HTMLResponse(problem_html(error, _root(request)), error.status, _page_headers() | kept)


def _root(request: Request) -> str:
    return public_path(request.scope, "")


def _page_headers() -> dict[str, str]:
    from oddsmith.reports.rendering import content_policy

    return {
        "Content-Security-Policy": f"{content_policy()}; frame-ancestors 'none'",
        "X-Content-Type-Options": "nosniff",
    }
