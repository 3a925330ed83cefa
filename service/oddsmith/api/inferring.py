"""The inference protocol's infer request, as a plain ASGI handler."""

import re
import secrets
from typing import Any, NamedTuple

import msgspec
from pydantic import ValidationError
from starlette.types import Receive, Scope, Send

from oddsmith.api.bodies import read_body
from oddsmith.api.inference_schemas import (
    Datatype,
    InferenceRequest,
    RequestOutput,
)
from oddsmith.api.scoring import JSON, Header, Scoring, Served, send_answer, warning_headers
from oddsmith.api.tensors import as_columns, as_rows, datatype_of, label_array, read_tensors, to_bytes
from oddsmith.errors import BadRequest, InvalidInput, suggest
from oddsmith.limits import Limits
from oddsmith.modeling.model import Model
from oddsmith.modeling.prediction import Predictions, PredictOptions, Tally
from oddsmith.schemas import describe_faults
from oddsmith.tables import read_table
from oddsmith.tables.table import check_size, quote

JSON_LENGTH = b"inference-header-content-length"
BINARY = "application/octet-stream"


class Inferred(NamedTuple):
    tally: Tally
    head: bytes
    """The JSON."""
    binary: list[bytes]
    headers: list[Header]


async def infer(scoring: Scoring, scope: Scope, receive: Receive, send: Send) -> None:
    headers, limits = dict(scope["headers"]), scoring.services.store.limits
    try:
        with scoring.place(headers):
            small = scoring.is_small(headers)
            body = await (scoring.receive_small(receive) if small else read_body(scoring.services, scope, receive))
            served = await scoring.load(reference(**scope["path_params"]))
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
    scoring.count(served.version, inferred.tally)
    if inferred.binary:
        content = b"".join([inferred.head, *inferred.binary])
        await send_answer(send, content, BINARY.encode(), (JSON_LENGTH, b"%d" % len(inferred.head)), *inferred.headers)
    else:
        await send_answer(send, inferred.head, JSON, *inferred.headers)


def reference(ref: str, version: str | None = None) -> str:
    return ref if version is None else f"{ref}{':' if version.isdigit() else '@'}{version}"


def _split(body: bytes, json_length: bytes | None) -> tuple[bytes, memoryview]:
    if json_length is None:
        return body, memoryview(b"")
    if not re.fullmatch(rb"[0-9]{1,18}", json_length) or (end := int(json_length)) > len(body):
        raise InvalidInput("invalid_header", "Inference-Header-Content-Length must count the bytes of the body's JSON.")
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
    figures, types = predictions.figures, output_types(served.model)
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
    tally = predictions.tally
    if tally.imputed_cells or tally.unseen_levels:
        answer["parameters"] = {"imputed_cells": tally.imputed_cells, "unseen_levels": tally.unseen_levels}
    if beyond := sum(len(rows) for remark, rows in predictions.remarks.items() if remark.cause == "beyond_dates"):
        answer.setdefault("parameters", {})["dates_beyond_training"] = beyond
    return Inferred(tally, msgspec.json.encode(answer), binary, warning_headers(predictions.warnings))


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


def output_types(model: Model) -> dict[str, tuple[Datatype, list[int]]]:
    """Each output's datatype, and its shape after the rows."""
    classes, decision = model.summary.classes, model.summary.decision
    types: dict[str, tuple[Datatype, list[int]]] = {
        "predict": (datatype_of(classes), []),
        "predict_proba": ("FP64", [len(classes)]),
    }
    if decision and (decision.reject_cost is not None or decision.min_confidence is not None):
        types["rejected"] = ("BOOL", [])
    return types
