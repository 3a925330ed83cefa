"""From an infer request's bytes to its answer's, in the server or in a child process."""

import re
import secrets
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import msgspec
from pydantic import ValidationError

from oddsmith.api.inference_schemas import Datatype, InferenceRequest, RequestOutput
from oddsmith.api.tensors import as_columns, as_rows, datatype_of, label_array, read_tensors, to_bytes
from oddsmith.errors import InvalidInput, suggest
from oddsmith.limits import Limits
from oddsmith.modeling.fitting import BLOCK_CELLS
from oddsmith.modeling.model import Model
from oddsmith.modeling.prediction import Predictions, PredictOptions, Predictor, Tally
from oddsmith.operations.tasks import Outcome, Task
from oddsmith.progress import Progress
from oddsmith.schemas import describe_faults
from oddsmith.tables import Values, read_table
from oddsmith.tables.table import check_size, quote

DEFAULT_OPTIONS = PredictOptions()


class Inferred(NamedTuple):
    """What goes beside an answer's body."""

    tally: Tally
    json_length: int | None
    """Where binary tensors follow the JSON."""
    warnings: list[dict[str, Any]]


class Outputs(NamedTuple):
    """What all of a model's answers have in common."""

    types: dict[str, tuple[Datatype, list[int]]]
    labels: Values

    @classmethod
    def of(cls, model: Model) -> "Outputs":
        return cls(output_types(model), label_array(model.summary.classes))


def infer_in_child(task: Task, _progress: Progress) -> Outcome:
    [(version, model)] = task.load_models().items()
    limits = Limits(**task.limits)
    message, binary = split_tensors(task.content.read(), task.options["json_length"])
    request = parse_request(message, limits)
    body, inferred = infer_request(
        version, model, Outputs.of(model), partial(Predictor, model), request, binary, limits
    )
    return Outcome(body=task.workspace.keep(body), value=inferred)


def split_tensors(body: bytes, json_length: str | None) -> tuple[bytes, memoryview]:
    """The request's JSON, and the binary tensors after it."""
    if json_length is None:
        return body, memoryview(b"")
    if not re.fullmatch(r"[0-9]{1,18}", json_length) or (end := int(json_length)) > len(body):
        raise InvalidInput("invalid_header", "Inference-Header-Content-Length must count the bytes of the body's JSON.")
    return body[:end], memoryview(body)[end:]


def infer_request(
    version: str,
    model: Model,
    offered: Outputs,
    predictor_for: Callable[[PredictOptions], Predictor],
    request: InferenceRequest,
    binary: memoryview,
    limits: Limits,
) -> tuple[bytes, Inferred]:
    options = PredictOptions(unknown=request.parameters.unknown) if request.parameters else DEFAULT_OPTIONS
    tensors = read_tensors(request.inputs, binary, limits)
    predictor = predictor_for(options)
    rows = as_rows(tensors, model.inputs)
    is_one_block = rows and len(rows.numbers) * model.scorer.cells_per_row <= BLOCK_CELLS
    predictions = predictor.predict_rows(rows) if rows and is_one_block else None
    if predictions is None:
        predictions = predictor.predict_table(model, read_table(as_columns(tensors, model.inputs), options, limits))
    return _answer(version, offered, request, predictions)


def parse_request(message: bytes, limits: Limits) -> InferenceRequest:
    if len(message) > limits.max_cells:
        check_size(0, 0, limits, cells=message.count(b","))
    try:
        return InferenceRequest.model_validate(msgspec.json.decode(message))
    except ValidationError as error:
        raise InvalidInput("invalid_tensor", f"This is not an inference request. {describe_faults(error)[0]}") from None
    except (ValueError, RecursionError):
        detail = "The body is not valid JSON. Send null for a missing number, and no NaN or Infinity."
        raise InvalidInput("invalid_json", detail) from None


def _answer(
    version: str, offered: Outputs, request: InferenceRequest, predictions: Predictions
) -> tuple[bytes, Inferred]:
    figures, types = predictions.figures, offered.types
    labels = offered.labels[figures["label"]]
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
    name, _, number = version.partition(":")
    id = secrets.token_hex(16) if request.id is None else request.id
    answer: dict[str, Any] = {"model_name": name, "model_version": number, "id": id, "outputs": outputs}
    tally = predictions.tally
    if tally.imputed_cells or tally.unseen_levels:
        answer["parameters"] = {"imputed_cells": tally.imputed_cells, "unseen_levels": tally.unseen_levels}
    if beyond := sum(len(rows) for remark, rows in predictions.remarks.items() if remark.cause == "beyond_dates"):
        answer.setdefault("parameters", {})["dates_beyond_training"] = beyond
    head = msgspec.json.encode(answer)
    warnings = [warning.model_dump() for warning in predictions.warnings]
    return b"".join([head, *binary]), Inferred(tally, len(head) if binary else None, warnings)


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
