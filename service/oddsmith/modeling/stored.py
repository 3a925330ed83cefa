"""How fitted parameters are written as JSON, and read back to the same bits."""

from base64 import b64decode, b64encode
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    ValidationInfo,
    WithJsonSchema,
)

from oddsmith.stats.arrays import Floats

MIN_MAPPED_BYTES = 8 * 1024**2
"""A smaller file of arrays is read, since each mapped one keeps a descriptor open."""


class Stored(BaseModel):
    """Part of a model file. Its validators are all that stands between an imported file and scoring."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


def require(condition: bool | np.bool_, what: str) -> None:
    """For validators: refuse a model file whose parts do not fit together."""
    if not condition:
        raise ValueError(what)


class SideArrays:
    """A model's arrays in a file of doubles, so that its JSON has only their places. It is a temporary form.

    Pydantic is given one as its `context`. Without that, a place in place of an array is refused.
    """

    def __init__(self, numbers: Floats) -> None:
        self._numbers = numbers

    @classmethod
    def open(cls, path: Path) -> "SideArrays":
        """A mapped array takes memory only where it is used, and most predictions never use the covariance."""
        is_large = path.stat().st_size >= MIN_MAPPED_BYTES
        return cls(np.asarray(np.memmap(path, np.float64, "r")) if is_large else np.fromfile(path))

    def take(self, place: dict[str, Any]) -> Floats:
        return self._numbers[place["start"] : place["stop"]].reshape(place["shape"])


class SideArrayWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._written = 0

    def put(self, array: Floats) -> dict[str, Any]:
        start = self._written
        self._file.write(array.astype(np.float64, copy=False).ravel().data)
        self._written += array.size
        return {"start": start, "stop": self._written, "shape": array.shape}


def _finite(given: Any) -> Floats:
    array = np.asarray(given)
    require(array.dtype.kind in "fiu" and np.isfinite(array).all(), "expected an array of finite numbers")
    return np.ascontiguousarray(array, np.float64)


def _from_lists(given: Any, info: ValidationInfo) -> Floats:
    return info.context.take(given) if isinstance(info.context, SideArrays) else _finite(given)


def _to_lists(array: Floats, info: SerializationInfo) -> Any:
    return info.context.put(array) if isinstance(info.context, SideArrayWriter) else array.tolist()


def _unpack(given: Any, info: ValidationInfo) -> Floats:
    if isinstance(info.context, SideArrays):
        return info.context.take(given)
    if isinstance(given, np.ndarray):
        return _finite(given)
    match given:
        case {"shape": [int(rows), int(columns)], "float64": str(packed)} if min(rows, columns) >= 0:
            return _finite(np.frombuffer(b64decode(packed, validate=True), "<f8").reshape(rows, columns))
    raise ValueError("expected a matrix with `shape` and `float64`")


def _pack(matrix: Floats, info: SerializationInfo) -> dict[str, Any]:
    if isinstance(info.context, SideArrayWriter):
        return info.context.put(matrix)
    return {"shape": matrix.shape, "float64": b64encode(matrix.astype("<f8").tobytes()).decode()}


Array = Annotated[Floats, PlainValidator(_from_lists), PlainSerializer(_to_lists), WithJsonSchema({"type": "array"})]
"""Finite numbers, written as nested lists."""

PackedMatrix = Annotated[Floats, PlainValidator(_unpack), PlainSerializer(_pack), WithJsonSchema({"type": "object"})]
"""A matrix that can be large, written as little-endian doubles in Base64."""
