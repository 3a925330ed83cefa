"""The Open Inference Protocol (v2) over REST, with the binary tensor extension."""

import json
import secrets
from functools import partial
from importlib.metadata import version as installed_version
from typing import Annotated, Any, NamedTuple

import msgspec
from fastapi import APIRouter, Path
from pydantic import ValidationError
from starlette.types import Receive, Scope, Send

from oddsmith.api import examples
from oddsmith.api.bodies import read_body
from oddsmith.api.gateway import FastRoute
from oddsmith.api.inference_schemas import (
    Datatype,
    InferenceRequest,
    InferenceResponse,
    Live,
    ModelMetadata,
    ModelReady,
    RequestOutput,
    ServerMetadata,
    ServerReady,
    TensorMetadata,
)
from oddsmith.api.openapi import FILE, json_body
from oddsmith.api.routes.parameters import Ref, example
from oddsmith.api.scoring import JSON, Scoring, Served, send_answer
from oddsmith.api.services import ServicesDep
from oddsmith.api.tensors import as_columns, as_rows, datatype_of, label_array, read_tensors, to_bytes
from oddsmith.errors import BadRequest, InvalidInput, suggest
from oddsmith.limits import Limits
from oddsmith.modeling.model import Model
from oddsmith.modeling.prediction import Predictions, PredictOptions
from oddsmith.schemas import describe_faults
from oddsmith.tables import Feature, level_codes, read_table
from oddsmith.tables.table import check_size, quote

MODEL_PATH = "/v2/models/{ref}"
VERSION_PATH = MODEL_PATH + "/versions/{version}"
JSON_LENGTH = b"inference-header-content-length"
BINARY = "application/octet-stream"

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
    """The database answers, so any stored model can be loaded."""
    services.store.check_ready()
    return ServerReady()


@router.get(MODEL_PATH)
def v2_model_metadata(ref: Ref, services: ServicesDep) -> ModelMetadata:
    """The model's inputs, in the order that one matrix must have them, and its outputs."""
    resolved, model = services.store.cache.load(ref)
    name, _, version = resolved.partition(":")
    inputs = [TensorMetadata(name=each.name, datatype=_input_datatype(each), shape=[-1]) for each in model.inputs]
    outputs = [
        TensorMetadata(name=name, datatype=datatype, shape=[-1, *width])
        for name, (datatype, width) in _output_types(model).items()
    ]
    classes = json.dumps(model.summary.classes, ensure_ascii=False)
    return ModelMetadata(name=name, versions=[version], inputs=inputs, outputs=outputs, parameters={"classes": classes})


@router.get(VERSION_PATH)
def v2_version_metadata(ref: Ref, version: Version, services: ServicesDep) -> ModelMetadata:
    """The same for one version."""
    return v2_model_metadata(_reference(ref, version), services)


@router.get(MODEL_PATH + "/ready")
def v2_model_ready(ref: Ref, services: ServicesDep) -> ModelReady:
    """The model exists, and is now in memory."""
    return ModelReady(name=services.store.cache.load(ref)[0].partition(":")[0])


@router.get(VERSION_PATH + "/ready")
def v2_version_ready(ref: Ref, version: Version, services: ServicesDep) -> ModelReady:
    """The same for one version."""
    return v2_model_ready(_reference(ref, version), services)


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
    return [FastRoute("POST", path + "/infer", partial(_handle, scoring)) for path in (MODEL_PATH, VERSION_PATH)]


class Inferred(NamedTuple):
    predictions: Predictions
    head: bytes
    """The JSON."""
    binary: list[bytes]


async def _handle(scoring: Scoring, scope: Scope, receive: Receive, send: Send) -> None:
    headers, limits = dict(scope["headers"]), scoring.services.store.limits
    try:
        with scoring.place(headers):
            small = scoring.is_small(headers)
            body = await (scoring.receive_small(receive) if small else read_body(scoring.services, scope, receive))
            served = await scoring.load(_reference(**scope["path_params"]))
            message, binary = _split(body, headers.get(JSON_LENGTH))
            request = _parse(message, limits) if small else None
            if request and all(given.shape[0] <= served.ready.small.max_rows for given in request.inputs):
                inferred = _infer(served, request, binary, limits)
            else:
                inferred = await scoring.in_thread(
                    lambda: _infer(served, request or _parse(message, limits), binary, limits), large=not small
                )
    except InvalidInput as error:  # the protocol's clients know bad input as 400
        raise BadRequest(error.code, error.detail, error.places) from None
    scoring.count(served.version, inferred.predictions)
    if inferred.binary:
        content = b"".join([inferred.head, *inferred.binary])
        await send_answer(send, content, BINARY.encode(), (JSON_LENGTH, b"%d" % len(inferred.head)))
    else:
        await send_answer(send, inferred.head, JSON)


def _reference(ref: str, version: str | None = None) -> str:
    return ref if version is None else f"{ref}{':' if version.isdigit() else '@'}{version}"


def _split(body: bytes, json_length: bytes | None) -> tuple[bytes, memoryview]:
    if json_length is not None and not (
        json_length.isdigit() and len(json_length) < 20 and int(json_length) <= len(body)
    ):
        raise InvalidInput("invalid_header", "Inference-Header-Content-Length must count the bytes of the body's JSON.")
    end = len(body) if json_length is None else int(json_length)
    return body[:end], memoryview(body)[end:]


def _parse(message: bytes, limits: Limits) -> InferenceRequest:
    if len(message) > limits.max_cells:
        check_size(0, 0, limits, cells=message.count(b","))
    try:
        return InferenceRequest.model_validate(msgspec.json.decode(message))
    except ValidationError as error:
        raise InvalidInput("invalid_tensor", f"This is not an inference request. {describe_faults(error)[0]}") from None
    except (ValueError, RecursionError):
        detail = "The body is not valid JSON. Send null for a missing number, and no NaN or Infinity."
        raise InvalidInput("invalid_json", detail) from None


def _infer(served: Served, request: InferenceRequest, binary: memoryview, limits: Limits) -> Inferred:
    model = served.model
    options = PredictOptions(unknown=request.parameters.unknown) if request.parameters else None
    predictor = served.predictor(options) if options else served.ready.predictor
    tensors = read_tensors(request.inputs, binary, limits)
    rows = as_rows(tensors, model.inputs)
    predictions = predictor.predict_rows(rows) if rows and len(rows.numbers) <= served.ready.small.max_rows else None
    if predictions is None:
        table = read_table(as_columns(tensors, model.inputs), options or PredictOptions(), limits)
        predictions = predictor.predict_table(model, table)
    return _answer(served, request, predictions)


def _answer(served: Served, request: InferenceRequest, predictions: Predictions) -> Inferred:
    figures, types = predictions.figures, _output_types(served.model)
    labels = label_array(served.model.summary.classes)[figures["label"]]
    arrays = {**figures, "predict": labels, "predict_proba": figures["probabilities"]}
    outputs, binary = [], []
    for name, as_bytes in _wanted(request, list(types)).items():
        values, datatype = arrays[name], types[name][0]
        output: dict[str, Any] = {"name": name, "datatype": datatype, "shape": values.shape}
        if as_bytes:
            binary.append(to_bytes(datatype, values))
            output["parameters"] = {"binary_data_size": len(binary[-1])}
        else:
            output["data"] = values.ravel().tolist()
        if datatype == "BYTES":  # which MLServer's codecs need, to decode it as text
            output.setdefault("parameters", {})["content_type"] = "str"
        outputs.append(output)
    name, _, version = served.version.partition(":")
    id = secrets.token_hex(16) if request.id is None else request.id
    answer: dict[str, Any] = {"model_name": name, "model_version": version, "id": id, "outputs": outputs}
    if predictions.remarks:
        answer["parameters"] = {
            "imputed_cells": predictions.count("missing"),
            "unseen_levels": predictions.count("unseen"),
        }
    return Inferred(predictions, msgspec.json.encode(answer), binary)


def _wanted(request: InferenceRequest, offered: list[str]) -> dict[str, bool]:
    """The outputs to give, and whether each is binary."""
    all_binary = bool(request.parameters and request.parameters.binary_data_output)
    wanted = {}
    for output in request.outputs or [RequestOutput(name=name) for name in offered]:
        if output.name not in offered:
            hint = suggest(output.name, offered) or " Ask for `predict` or `predict_proba`."
            raise InvalidInput("invalid_option", f"The model has no output {quote(output.name)}.{hint}")
        own = output.parameters.binary_data if output.parameters else None
        wanted[output.name] = all_binary if own is None else own
    # A tensor has no null, so labels never go without the flags that say which of them were rejected.
    if "predict" in wanted and "rejected" in offered:
        wanted.setdefault("rejected", wanted["predict"])
    return wanted


def _output_types(model: Model) -> dict[str, tuple[Datatype, list[int]]]:
    """Each output's datatype, and its shape after the rows."""
    classes, decision = model.summary.classes, model.summary.decision
    types: dict[str, tuple[Datatype, list[int]]] = {
        "predict": (datatype_of(classes), []),
        "predict_proba": ("FP64", [len(classes)]),
    }
    if decision and (decision.reject_cost is not None or decision.min_confidence is not None):
        types["rejected"] = ("BOOL", [])
    return types


def _input_datatype(feature: Feature) -> Datatype:
    if feature.type == "category":
        return datatype_of(level_codes(feature)[0])
    return "FP64" if feature.type == "number" else "BYTES"
