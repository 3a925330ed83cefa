"""Pages for people: the home page and the reports. They are drawn in threads, and import what draws them late."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool

from oddsmith.api.problems import problem_response
from oddsmith.api.routes.parameters import Id, Ref
from oddsmith.api.services import ServicesDep
from oddsmith.errors import OddsmithError
from oddsmith.operations.evaluations import get_evaluation, list_evaluations
from oddsmith.operations.models import get_model, list_models
from oddsmith.operations.schemas import StoredCrossValidation, StoredEvaluation, StoredModel

PAGE_LENGTH = 25

Download = Annotated[bool, Query(description="Answer with a file to keep or send, which has no links to this server.")]


class PageRoute(APIRoute):
    """A route whose errors are pages too, when a browser asks."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_readably(request: Request) -> Response:
            try:
                return await handle(request)
            except OddsmithError as error:
                if "text/html" not in request.headers.get("accept", ""):
                    raise
                return await run_in_threadpool(_problem_page, error, request)

        return handle_readably


router = APIRouter(tags=["Reports"], route_class=PageRoute)


@router.get("/", include_in_schema=False)
def home(
    services: ServicesDep, name: str = "", version: int | None = None, models: str = "", evaluations: str = ""
) -> Response:
    """`models` and `evaluations` are the cursors of the two lists."""
    from oddsmith.reports.home import home_html

    name = name.strip()
    found_models = list_models(services.store, name, PAGE_LENGTH, models)
    found_evaluations = list_evaluations(services.store, name, PAGE_LENGTH, evaluations)
    return _page(home_html(found_models, found_evaluations, name, version))


@router.get("/models/{ref}/report", response_class=HTMLResponse)
def model_report(ref: Ref, services: ServicesDep, download: Download = False) -> Response:
    """The model as one self-contained HTML page."""
    model = get_model(services.store, ref)
    return _report(model, f"{model.name}-{model.version}", download)


@router.get("/evaluations/{id}/report", response_class=HTMLResponse)
def evaluation_report(id: Id, services: ServicesDep, download: Download = False) -> Response:
    """The evaluation or cross-validation as one self-contained HTML page."""
    evaluation = get_evaluation(services.store, id)
    return _report(evaluation, f"{evaluation.kind}-{evaluation.id}", download)


def attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{filename}"'}


def _report(answer: StoredModel | StoredEvaluation | StoredCrossValidation, stem: str, download: bool) -> Response:
    from oddsmith.reports.documents import report_html

    response = _page(report_html(answer, served=not download))
    response.headers.update(attachment(f"{stem}.html") if download else {})
    return response


def _problem_page(error: OddsmithError, request: Request) -> Response:
    from oddsmith.reports.home import problem_html

    response = problem_response(error, request.scope)
    kept = {name: value for name, value in response.headers.items() if not name.startswith("content-")}
    page = _page(problem_html(error), error.status)
    page.headers.update(kept)
    return page


def _page(html: str, status: int = 200) -> Response:
    from oddsmith.reports.rendering import content_policy

    policy = f"{content_policy()}; frame-ancestors 'none'"
    return HTMLResponse(html, status, {"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff"})
