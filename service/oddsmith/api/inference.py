"""The Open Inference Protocol (v2) over REST, with the binary tensor extension."""

import json
from functools import partial
from importlib.metadata import version as installed_version
from typing import Annotated, Any

from fastapi import APIRouter, Path

from oddsmith.api import examples
from oddsmith.api.gateway import FastRoute
from oddsmith.api.inference_schemas import (
    Datatype,
    InferenceRequest,
    InferenceResponse,
    Live,
    ModelMetadata,
    ModelReady,
    ServerMetadata,
    ServerReady,
    TensorMetadata,
)
from oddsmith.api.inferring import BINARY, infer
from oddsmith.api.openapi import FILE, json_body
from oddsmith.api.routes.parameters import Ref, example
from oddsmith.api.scoring import Scoring, ServedDep
from oddsmith.api.services import ServicesDep
from oddsmith.api.tensors import datatype_of
from oddsmith.tables import Feature, level_codes

MODEL_PATH = "/v2/models/{ref}"
VERSION_PATH = MODEL_PATH + "/versions/{version}"

Version = Annotated[str, Path(description="A version's number, or an alias.", openapi_examples=example("1"))]

router = APIRouter(tags=["Open Inference Protocol"])


@router.get("/v2")
async def v2_server_metadata() -> ServerMetadata:
    """The server's name, version and extensions."""
    return ServerMetadata(version=installed_version("oddsmith"))


@router.get("/v2/health/live")
async def v2_live() -> Live:
    """The process answers."""
    return Live()


@router.get("/v2/health/ready")
def v2_ready(services: ServicesDep) -> ServerReady:
    """As /health/ready."""
    services.store.check_ready()
    return ServerReady()


@router.get(MODEL_PATH)
def v2_model_metadata(ref: Ref, served: ServedDep) -> ModelMetadata:
    """The model's inputs, in the order that one matrix must have them, and its outputs."""
    model = served.model
    name, _, version = served.version.partition(":")
    inputs = [TensorMetadata(name=each.name, datatype=_input_datatype(each), shape=[-1]) for each in model.inputs]
    outputs = [
        TensorMetadata(name=name, datatype=datatype, shape=[-1, *width])
        for name, (datatype, width) in served.ready.outputs.types.items()
    ]
    classes = json.dumps(model.summary.classes, ensure_ascii=False)
    return ModelMetadata(name=name, versions=[version], inputs=inputs, outputs=outputs, parameters={"classes": classes})


@router.get(VERSION_PATH)
def v2_version_metadata(ref: Ref, version: Version, served: ServedDep) -> ModelMetadata:
    """The same for one version."""
    return v2_model_metadata(ref, served)


@router.get(MODEL_PATH + "/ready")
def v2_model_ready(ref: Ref, served: ServedDep) -> ModelReady:
    """The model exists, and is now in memory."""
    return ModelReady(name=served.version.partition(":")[0])


@router.get(VERSION_PATH + "/ready")
def v2_version_ready(ref: Ref, version: Version, served: ServedDep) -> ModelReady:
    """The same for one version."""
    return v2_model_ready(ref, served)


def _described() -> dict[str, Any]:
    inputs = [
        {"name": name, "shape": [1], "datatype": "BYTES" if isinstance(cell, str) else "FP64", "data": [cell]}
        for name, cell in examples.NEW_ROWS[0].items()
    ]
    return {
        "response_model": InferenceResponse,
        "responses": {200: {"content": {BINARY: {"schema": FILE}}}},
        "openapi_extra": json_body(InferenceRequest, {"inputs": inputs}),
    }


# These two only describe their routes: the gateway calls `fast_routes` ahead of FastAPI.
@router.post(MODEL_PATH + "/infer", **_described())
def v2_infer(ref: Ref) -> None:
    """Score one input for each column, or one matrix."""


@router.post(VERSION_PATH + "/infer", **_described())
def v2_version_infer(ref: Ref, version: Version) -> None:
    """The same with one version."""


def fast_routes(scoring: Scoring) -> list[FastRoute]:
    return [FastRoute("POST", path + "/infer", partial(infer, scoring)) for path in (MODEL_PATH, VERSION_PATH)]


def _input_datatype(feature: Feature) -> Datatype:
    if feature.type == "category":
        return datatype_of(level_codes(feature)[0])
    return "FP64" if feature.type == "number" else "BYTES"
