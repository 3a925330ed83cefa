"""How fitted parameters are written as JSON, and read back to the same bits."""

from base64 import b64decode, b64encode
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, WithJsonSchema

from oddsmith.stats.arrays import Floats


class Stored(BaseModel):
    """Part of a model file. Its validators are all that stands between an imported file and scoring."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


def require(condition: bool | np.bool_, what: str) -> None:
    """For validators: refuse a model file whose parts do not fit together."""
    if not condition:
        raise ValueError(what)


def _finite(given: Any) -> Floats:
    array = np.asarray(given)
    require(array.dtype.kind in "fiu" and np.isfinite(array).all(), "expected an array of finite numbers")
    return np.ascontiguousarray(array, np.float64)


def _unpack(given: Any) -> Floats:
    if isinstance(given, np.ndarray):
        return _finite(given)
    match given:
        case {"shape": [int(rows), int(columns)], "float64": str(packed)} if min(rows, columns) >= 0:
            return _finite(np.frombuffer(b64decode(packed, validate=True), "<f8").reshape(rows, columns))
    raise ValueError("expected a matrix with `shape` and `float64`")


def _pack(matrix: Floats) -> dict[str, Any]:
    return {"shape": matrix.shape, "float64": b64encode(matrix.astype("<f8").tobytes()).decode()}


Array = Annotated[
    Floats, PlainValidator(_finite), PlainSerializer(lambda array: array.tolist()), WithJsonSchema({"type": "array"})
]
"""Finite numbers, written as nested lists."""

PackedMatrix = Annotated[Floats, PlainValidator(_unpack), PlainSerializer(_pack), WithJsonSchema({"type": "object"})]
"""A matrix that can be large, written as little-endian doubles in Base64."""
