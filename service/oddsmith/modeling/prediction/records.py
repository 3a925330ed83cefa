"""Clean JSON records straight to `Rows`. Whatever is not plainly clean is left to the tables layer."""

from collections.abc import Callable, Sequence
from datetime import date
from itertools import starmap
from math import nan
from operator import attrgetter
from struct import Struct as Packing
from struct import error as PackingError
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import astuple

from oddsmith.limits import Limits
from oddsmith.modeling.prediction.schemas import PredictOptions
from oddsmith.tables import MISSING, Feature, Rows, level_codes

EPOCH = date(1970, 1, 1).toordinal()
MAX_CELLS = 4_000_000
NESTING = 4
"""The depth of the deepest request that is read here, one with a cost matrix."""
NO_OPTION = msgspec.Raw()
PLAIN_OPTIONS = ("decision", "unknown", "bad_rows")
"""The options that need no table, and add little work."""


class RecordReader:
    """Decodes `{"model": ..., "data": [records]}` in one pass, through a struct made for one model's inputs."""

    def __init__(self, inputs: Sequence[Feature], limits: Limits) -> None:
        keys = {f"cell{position}": feature.name for position, feature in enumerate(inputs)}
        by_key = dict(zip(keys, inputs, strict=True))
        numbers = [key for key, feature in by_key.items() if feature.type != "category"]
        categories = [key for key in keys if key not in numbers]
        self._numbers = _getter(numbers) if categories else astuple
        self._categories = _getter(categories)
        self._codes = [_codes_by_level(by_key[key]) for key in categories]
        self._width = len(numbers)
        self._max_rows = min(limits.max_rows, min(limits.max_cells, MAX_CELLS) // max(len(inputs), 1))
        if len(inputs) > limits.max_columns or limits.max_nesting < NESTING:
            self._max_rows = 0
        self._pack = Packing(f"{len(numbers)}d").pack
        # A column may be absent only from a record with no other keys, since one of those may be its name misspelt.
        try:
            self._exact, self._with_extras = (_decoder(by_key, keys, exact=exact) for exact in (True, False))
        except ValueError:  # msgspec takes no key that needs escaping
            self._max_rows = 0

    def read(self, body: bytes) -> tuple[Any, Rows] | None:
        """The request, with its options still as JSON, and its rows."""
        # Even `{},` takes memory for every input, so records are counted before they are made.
        if len(body) > 3 * self._max_rows and body.count(b"{") > self._max_rows:
            return None
        try:
            request = self._decode(body)
            return request, Rows(self._number_matrix(request.data), self._code_matrix(request.data))
        except (ValueError, KeyError, RecursionError):
            return None

    def _decode(self, body: bytes) -> Any:
        try:
            return self._exact(body)
        except msgspec.ValidationError:
            request = self._with_extras(body)
            body.decode()
            # The extra keys were skipped unread, so any nesting among them is for the tables layer to measure.
            if body.count(b"[") + body.count(b"{") > len(request.data) + 2 + _brackets_in_options(request):
                raise
            return request

    def _number_matrix(self, records: list[Any]) -> Any:
        try:
            packed = b"".join(starmap(self._pack, map(self._numbers, records)))
        except PackingError:
            packed = b"".join(self._pack(*map(_as_number, self._numbers(record))) for record in records)
        return np.ndarray((len(records), self._width), np.float64, packed)

    def _code_matrix(self, records: list[Any]) -> Any:
        if not self._codes:
            return np.empty((len(records), 0), np.int32)
        codes = [code for cells in map(self._categories, records) for code in map(dict.__getitem__, self._codes, cells)]
        return np.array(codes, np.int32).reshape(len(records), len(self._codes))


def options_of(request: Any) -> PredictOptions | None:
    """None if it gives none."""
    raws = astuple(request)[2:]
    if not any(raws):
        return None
    given = zip(PLAIN_OPTIONS, raws, strict=True)
    return PredictOptions.parse({name: msgspec.json.decode(raw) for name, raw in given if raw})


def _brackets_in_options(request: Any) -> int:
    options = b"".join(astuple(request)[2:])
    return options.count(b"[") + options.count(b"{")


def _decoder(by_key: dict[str, Feature], keys: dict[str, str], *, exact: bool) -> Callable[[bytes], Any]:
    fields = [
        (key, _cell_type(feature) | None, None if exact and feature.missing else msgspec.NODEFAULT)
        for key, feature in by_key.items()
    ]
    record: Any = msgspec.defstruct("Record", fields, rename=keys, kw_only=True, forbid_unknown_fields=exact, gc=False)
    options = [(name, msgspec.Raw, NO_OPTION) for name in PLAIN_OPTIONS]
    request = msgspec.defstruct(
        "Request", [("model", str), ("data", list[record]), *options], forbid_unknown_fields=True
    )
    return msgspec.json.Decoder(request).decode


def _cell_type(feature: Feature) -> Any:
    """A cell of another type than the levels' is some other spelling of one, or none."""
    if feature.type == "category":
        return type(level_codes(feature)[0][0])
    return date if feature.type == "date" else float


def _codes_by_level(feature: Feature) -> dict[Any, int]:
    return {None: MISSING, **dict(zip(*level_codes(feature), strict=True))}


def _as_number(cell: float | date | None) -> float:
    return nan if cell is None else cell.toordinal() - EPOCH if isinstance(cell, date) else cell


def _getter(keys: list[str]) -> Callable[[Any], tuple[Any, ...]]:
    """Unlike `attrgetter`, a tuple for any number of keys."""
    return attrgetter(*keys) if len(keys) > 1 else lambda record: tuple([getattr(record, key) for key in keys])
