"""The application: every route, behind one gateway."""

from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.routing import Route

from oddsmith.api import examples, forms, inference, pages, predict
from oddsmith.api.access import PUBLIC_PATHS, STATIC_PATH
from oddsmith.api.gateway import Gateway
from oddsmith.api.openapi import Json, complete
from oddsmith.api.problems import answer_with_problems
from oddsmith.api.proxies import Proxy
from oddsmith.api.routes import aliases, datasets, evaluations, fitting, health, jobs, models
from oddsmith.api.scoring import Scoring
from oddsmith.api.services import Services
from oddsmith.settings import Settings

DESCRIPTION = (
    "Probabilistic classification: train, predict, evaluate and cross-validate. "
    "The examples use synthetic data, and build on each other from the top of this page down."
)

# In the order that the explorer shows them.
ROUTERS = [
    fitting.router,
    predict.router,
    models.router,
    aliases.router,
    evaluations.router,
    pages.router,
    forms.router,
    datasets.router,
    jobs.router,
    inference.router,
    health.router,
]


def create_app(settings: Settings, metrics_folder: Path | None = None) -> Gateway:
    services = Services(settings, metrics_folder)
    scoring = Scoring(services)
    fast_routes = [*predict.fast_routes(scoring), *inference.fast_routes(scoring)]
    return Gateway(_create_api(services, scoring), services, fast_routes, _proxy(settings))


def _proxy(settings: Settings) -> Proxy | None:
    if not settings.root_path and not settings.trusted_proxies:
        return None
    paths = [route.path for router in ROUTERS for route in router.routes if isinstance(route, Route)]
    return Proxy(settings, {path.split("/")[1] for path in (*paths, *PUBLIC_PATHS)})


def _create_api(services: Services, scoring: Scoring) -> FastAPI:
    api = FastAPIOffline(
        title="Oddsmith",
        version=version("oddsmith"),
        description=DESCRIPTION,
        redoc_url=None,
        redirect_slashes=False,
        static_url=STATIC_PATH,
        swagger_ui_parameters={"defaultModelsExpandDepth": 0, "tryItOutEnabled": True, "validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
        lifespan=lambda _api: services.running(),
    )
    api.state.services = services
    api.state.scoring = scoring
    answer_with_problems(api)
    for router in ROUTERS:
        api.include_router(router)
    api.openapi = lambda: _describe(api)  # type: ignore[method-assign]
    return api


def _describe(api: FastAPI) -> Json:
    document = complete(api)
    importing = document["paths"][models.IMPORT_PATH]["post"]["requestBody"]["content"]["application/json"]
    importing["example"] = importing.get("example") or examples.model_file()
    return document
