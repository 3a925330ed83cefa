"""The inference protocol's tensors, in JSON or in its binary extension, to a model's columns and back."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from math import prod
from typing import Any, NamedTuple

import numpy as np

from oddsmith.api.inference_schemas import Datatype, RequestInput
from oddsmith.errors import InvalidInput
from oddsmith.limits import Limits
from oddsmith.schemas import Label, label_text
from oddsmith.tables import Feature, Rows, Values
from oddsmith.tables.table import check_size, fold, quote, quote_all

Cells = list[Any] | Values

DTYPES: dict[Datatype, str] = {
    "BOOL": "?",
    "UINT8": "u1",
    "UINT16": "<u2",
    "UINT32": "<u4",
    "UINT64": "<u8",
    "INT8": "i1",
    "INT16": "<i2",
    "INT32": "<i4",
    "INT64": "<i8",
    "FP16": "<f2",
    "FP32": "<f4",
    "FP64": "<f8",
}
LENGTH = struct.Struct("<I")
"""What stands before each element of a binary BYTES tensor."""


class Tensor(NamedTuple):
    name: str
    shape: list[int]
    cells: Cells
    """Flat, row by row."""


def read_tensors(inputs: list[RequestInput], binary: memoryview, limits: Limits) -> list[Tensor]:
    """`binary` is what follows the JSON: the data of the tensors that have a `binary_data_size`, in order."""
    tensors = []
    for given in inputs:
        check_size(given.shape[0], max(len(inputs), *given.shape[1:], 1), limits)
        size = given.parameters.binary_data_size if given.parameters else None
        if size is None:
            cells = _from_json(given)
        else:
            cells, binary = _from_bytes(given, binary, size), binary[size:]
        if len(cells) != prod(given.shape):
            raise _invalid(given.name, f"has {len(cells):,} elements, but its shape needs {prod(given.shape):,}")
        tensors.append(Tensor(given.name, given.shape, cells))
    if binary:
        raise InvalidInput("invalid_tensor", "The body is longer than its JSON and each `binary_data_size` add up to.")
    return tensors


def as_columns(tensors: list[Tensor], inputs: list[Feature]) -> dict[str, Cells]:
    if _is_matrix(tensors, inputs):
        return {feature.name: tensors[0].cells[position :: len(inputs)] for position, feature in enumerate(inputs)}
    columns = {}
    for name, shape, cells in tensors:
        if shape[1:] not in ([], [1]):
            raise _invalid(name, "is one of several, so it is one column. Give it the shape [rows] or [rows, 1]")
        if name in columns:
            raise _invalid(name, "is given twice")
        columns[name] = cells
    return columns


def as_rows(tensors: list[Tensor], inputs: list[Feature]) -> Rows | None:
    """The short way, for a model of numbers alone with no codes, and tensors of finite or missing numbers."""
    if not inputs or any(feature.type != "number" or feature.missing_values for feature in inputs):
        return None
    if _is_matrix(tensors, inputs):
        parts = [tensors[0].cells]
    else:
        columns = as_columns(tensors, inputs)
        if len({len(cells) for cells in columns.values()}) != 1:
            return None
        parts = [columns.get(feature.name, []) for feature in inputs]
    arrays = [part for part in parts if isinstance(part, np.ndarray) and part.dtype == np.float64]
    if len(arrays) < len(parts):
        return None
    numbers = arrays[0].reshape(-1, len(inputs)) if len(arrays) == 1 else np.stack(arrays, axis=1)
    return None if np.isinf(numbers).any() else Rows(numbers, np.empty((len(numbers), 0), np.int32))


def datatype_of(labels: list[Label]) -> Datatype:
    if all(isinstance(label, bool) for label in labels):
        return "BOOL"
    if all(isinstance(label, int) and abs(label) < 2**63 for label in labels):
        return "INT64"
    return "BYTES" if any(isinstance(label, str) or float(label) != label for label in labels) else "FP64"


def label_array(labels: list[Label]) -> Values:
    datatype = datatype_of(labels)
    return (
        np.array(list(map(label_text, labels)), object) if datatype == "BYTES" else np.array(labels, DTYPES[datatype])
    )


def to_bytes(datatype: Datatype, values: Values) -> bytes:
    if datatype != "BYTES":
        return values.astype(DTYPES[datatype], copy=False).tobytes()
    texts = values.tolist()
    framed = {text: LENGTH.pack(len(text.encode())) + text.encode() for text in set(texts)}
    return b"".join(map(framed.__getitem__, texts))


def _is_matrix(tensors: list[Tensor], inputs: list[Feature]) -> bool:
    if len(tensors) != 1:
        return False
    name, shape, _ = tensors[0]
    if shape[1:] in ([], [1]) and fold(name) in {fold(feature.name) for feature in inputs}:
        return False
    if shape[-1] != len(inputs) and not len(shape) == len(inputs) == 1:
        needed = quote_all([feature.name for feature in inputs], 20)
        raise _invalid(name, f"is neither a column of the model, nor a matrix of its {len(inputs)} columns: {needed}")
    return True


def _from_json(given: RequestInput) -> Cells:
    cells = given.data
    if not isinstance(cells, list):
        raise _invalid(given.name, "needs a list as `data`, or a `binary_data_size`")
    if cells and isinstance(cells[0], list):
        width = given.shape[-1] if len(given.shape) == 2 else 1
        if not all(isinstance(row, list) and len(row) == width for row in cells):
            raise _invalid(given.name, f"is nested, so each of its rows must be a list of {width}")
        cells = list(chain.from_iterable(cells))
    if given.datatype.startswith("FP"):
        with suppress(struct.error):  # a null or a text is for the tables layer
            return np.frombuffer(struct.Struct(f"{len(cells)}d").pack(*cells))
    return cells


def _from_bytes(given: RequestInput, binary: memoryview, size: int) -> Cells:
    if size > len(binary):
        raise _invalid(
            given.name, "has a `binary_data_size` past the body's end. Check Inference-Header-Content-Length"
        )
    try:
        if given.datatype == "BYTES":
            return list(_texts(binary[:size]))
        # The copy aligns the numbers, which start wherever the JSON ends.
        values = np.frombuffer(binary[:size], DTYPES[given.datatype]).copy()
    except (ValueError, struct.error):
        kind = "UTF-8 texts, each after its length" if given.datatype == "BYTES" else given.datatype
        raise _invalid(given.name, f"has binary data that is not a run of {kind}") from None
    return values != 0 if given.datatype == "BOOL" else values


def _texts(binary: memoryview) -> Iterator[str]:
    end = 0
    while end < len(binary):
        start = end + LENGTH.size
        end = start + LENGTH.unpack_from(binary, end)[0]
        if end > len(binary):
            raise ValueError("a text is cut short")
        yield str(binary[start:end], "utf-8")


def _invalid(name: str, problem: str) -> InvalidInput:
    return InvalidInput("invalid_tensor", f"The input {quote(name)} {problem}.")
