"""JSON requests and tables."""

from typing import Any

import msgspec

from oddsmith.errors import InvalidInput
from oddsmith.limits import Limits
from oddsmith.tables.frames import from_columns, from_records, from_rows
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.payload import Payload, all_bytes
from oddsmith.tables.table import Table


def split_json(body: bytes, limits: Limits) -> tuple[dict[str, Any], Payload | None]:
    try:
        members = msgspec.json.decode(body, type=dict[str, msgspec.Raw])
        data = members.pop("data", None)
        return {k: msgspec.json.decode(v) for k, v in members.items()}, None if data is None else Payload(
            bytes(data), "json"
        )
    except msgspec.DecodeError as error:
        raise InvalidInput("invalid_json", str(error)) from None


def read_json(payload: Payload, options: ReadOptions, limits: Limits) -> Table:
    data = msgspec.json.decode(all_bytes(payload.content))
    if isinstance(data, list):
        return from_records(data, options, limits)
    if {"columns", "data"} <= data.keys():
        return from_rows(data["columns"], data["data"], options, limits)
    return from_columns(data, options, limits)
