"""Stored answers are JSON text, which can run to megabytes, and is passed on without being parsed whole."""

from typing import Any

import msgspec


def with_fields(document: str, /, **fields: Any) -> str:
    """The JSON object `document`, led by `fields`, which replace any of the same names."""
    rest = msgspec.json.decode(document, type=dict[str, msgspec.Raw])
    return msgspec.json.encode(fields | {name: value for name, value in rest.items() if name not in fields}).decode()


def with_member(document: str, name: str, member: str) -> str:
    """The JSON object `document`, ending with the JSON text `member` under `name`."""
    members = msgspec.json.decode(document, type=dict[str, msgspec.Raw])
    return msgspec.json.encode(members | {name: msgspec.Raw(member)}).decode()
