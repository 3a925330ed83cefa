"""Clean JSON records straight to `Rows`. Whatever is not plainly clean is left to the tables layer."""

from collections.abc import Callable, Sequence
from datetime import date
from itertools import starmap
from math import nan
from operator import attrgetter
from struct import Struct as Packing
from struct import error as PackingError
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import astuple

from oddsmith.limits import Limits
from oddsmith.stats.arrays import Floats
from oddsmith.tables import MISSING, Feature, Rows, level_codes, marked_values
from oddsmith.tables.absence import MANY_RECORDS, is_misspelling
from oddsmith.tables.columns import Codes
from oddsmith.tables.formats.json_tables import count_keys
from oddsmith.tables.types.missing import blanked

EPOCH = date(1970, 1, 1).toordinal()
MAX_CELLS = 4_000_000
MAX_OTHER_KEYS = 200
PLAIN_OPTIONS = ("decision", "unknown", "bad_rows")
"""The options that need no table, and add little work."""
NESTING = 4
"""The depth of the deepest request that is read here, one with a cost matrix."""


class RecordRequest(NamedTuple):
    model: str
    options: dict[str, Any]
    """Not yet validated."""
    rows: Rows


class _FlatRecords(msgspec.Struct):
    data: list[dict[str, str | float | bool | None]]


class RecordReader:
    """Decodes `{"model": ..., "data": [records]}` in one pass, through a struct made for one model's inputs."""

    def __init__(self, inputs: Sequence[Feature], limits: Limits) -> None:
        fields = {f"cell{position}": feature for position, feature in enumerate(inputs)}
        numbers = [field for field, feature in fields.items() if feature.type != "category"]
        categories = [field for field, feature in fields.items() if feature.type == "category"]
        self._names = {feature.name for feature in inputs}
        self._optional = [feature.name for feature in inputs if feature.missing]
        self._markers = [(at, marked) for at, field in enumerate(numbers) if (marked := marked_values(fields[field]))]
        self._numbers = _getter(numbers) if categories else astuple
        self._categories = _getter(categories)
        self._codes = [{None: MISSING, **dict(zip(*level_codes(fields[field]), strict=True))} for field in categories]
        self._width = len(numbers)
        self._pack = Packing(f"{len(numbers)}d").pack
        self._max_rows = min(limits.max_rows, min(limits.max_cells, MAX_CELLS) // max(len(inputs), 1))
        if len(inputs) > limits.max_columns or limits.max_nesting < NESTING:
            self._max_rows = 0
        try:
            self._exact, self._loose = _decoder(fields, exact=True), _decoder(fields, exact=False)
        except ValueError:  # msgspec takes no key that needs escaping
            self._max_rows = 0

    def read(self, body: bytes) -> RecordRequest | None:
        # Even `{},` takes memory for every input, so records are counted before they are made.
        if len(body) > 3 * self._max_rows and body.count(b"{") > self._max_rows:
            return None
        try:
            request, record_keys = self._decode(body)
            model, records, *given = astuple(request)
            options, option_keys = _options(given) if any(given) else ({}, 0)
            if _repeats_a_key(body, model, 2 + option_keys + record_keys):
                return None
            return RecordRequest(model, options, Rows(self._number_matrix(records), self._code_matrix(records)))
        except (ValueError, KeyError, RecursionError):
            return None

    def _decode(self, body: bytes) -> tuple[Any, int]:
        """The request, and the number of keys in its records."""
        try:
            request = self._exact(body)
            return request, len(request.data) * len(self._names)
        except msgspec.ValidationError:
            request, records = self._loose(body), msgspec.json.decode(body, type=_FlatRecords).data
            if self._optional and not self._may_omit(records):
                raise
            return request, sum(map(len, records))

    def _may_omit(self, records: list[dict[str, Any]]) -> bool:
        """Whether the keys that these records leave out are plainly gaps: not misspelt, nor lacking throughout."""
        keys = set().union(*records)
        unknown = keys - self._names
        omitted = [name for name in self._optional if not all(name in record for record in records)]
        if len(records) >= MANY_RECORDS and not keys.issuperset(omitted):
            return False
        return len(unknown) <= MAX_OTHER_KEYS and not any(
            is_misspelling(key, name) for key in unknown for name in omitted
        )

    def _number_matrix(self, records: list[Any]) -> Floats:
        try:
            packed = b"".join(starmap(self._pack, map(self._numbers, records)))
        except PackingError:
            packed = b"".join(self._pack(*map(_as_number, self._numbers(record))) for record in records)
        numbers: Floats = np.ndarray((len(records), self._width), np.float64, packed)
        if self._markers:
            numbers = numbers.copy()
        for column, markers in self._markers:
            numbers[:, column] = blanked(numbers[:, column], markers)
        return numbers

    def _code_matrix(self, records: list[Any]) -> Codes:
        if not self._codes:
            return np.empty((len(records), 0), np.int32)
        codes = [code for cells in map(self._categories, records) for code in map(dict.__getitem__, self._codes, cells)]
        return np.array(codes, np.int32).reshape(len(records), len(self._codes))


def _options(given: list[msgspec.Raw]) -> tuple[dict[str, Any], int]:
    """The options, and the number of keys that they take up."""
    options = {name: msgspec.json.decode(raw) for name, raw in zip(PLAIN_OPTIONS, given, strict=True) if raw}
    return options, count_keys(msgspec.json.encode(options))


def _repeats_a_key(body: bytes, model: str, keys: int) -> bool:
    """msgspec keeps the last of two equal keys without a word. Most bodies have no colon inside a text."""
    colons = body.count(b":") if len(body) < 4096 else np.count_nonzero(np.frombuffer(body, np.uint8) == ord(":"))
    return colons != keys + model.count(":") and count_keys(body) != keys


def _decoder(fields: dict[str, Feature], *, exact: bool) -> Callable[[bytes], Any]:
    """Unless `exact`, a record may have other keys, and lack those that training had gaps in."""
    cells = [
        (field, _cell_type(feature) | None, None if feature.missing and not exact else msgspec.NODEFAULT)
        for field, feature in fields.items()
    ]
    keys = {field: feature.name for field, feature in fields.items()}
    record = msgspec.defstruct("Record", cells, rename=keys, kw_only=True, forbid_unknown_fields=exact, gc=False)
    options = [(name, msgspec.Raw, msgspec.Raw()) for name in PLAIN_OPTIONS]
    members = [("model", str), ("data", list[record]), *options]  # type: ignore[valid-type]
    return msgspec.json.Decoder(msgspec.defstruct("Request", members, forbid_unknown_fields=True)).decode  # type: ignore[arg-type]


def _cell_type(feature: Feature) -> Any:
    """A cell of another type than the levels' is some other spelling of one, or none."""
    if feature.type == "category":
        return type(level_codes(feature)[0][0])
    if feature.type == "number":
        return float
    # Under a format of its own, what looks like an ISO date may mean another day.
    return type(None) if feature.spelling.format else date


def _as_number(cell: float | date | None) -> float:
    return nan if cell is None else cell.toordinal() - EPOCH if isinstance(cell, date) else cell


def _getter(fields: list[str]) -> Callable[[Any], tuple[Any, ...]]:
    """Unlike `attrgetter`, a tuple for any number of fields."""
    return attrgetter(*fields) if len(fields) > 1 else lambda record: tuple([getattr(record, f) for f in fields])
