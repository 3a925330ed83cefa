"""Options that arrive as text, in a query string or a form, given the types that they would have in JSON."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any
from urllib.parse import parse_qsl

from oddsmith.errors import BadRequest, invalid_option
from oddsmith.schemas import Options

Field = tuple[str, str]


def decode_text(content: bytes | bytearray) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError:
        raise _not_utf8() from None


def parse_query(query: bytes) -> list[Field]:
    try:
        return parse_qsl(decode_text(query), errors="strict")
    except UnicodeDecodeError:
        raise _not_utf8() from None


def options_from(fields: Iterable[Field], schema: type[Options]) -> dict[str, Any]:
    """An empty field counts as absent, since forms send one for each box left blank."""
    texts = defaultdict(list)
    for name, text in fields:
        if text:
            texts[name].append(text)
    types = option_types(schema)
    # An unknown name is passed on, to be refused with the nearest known one.
    return {name: _value(name, given, types[name]) if name in types else given for name, given in texts.items()}


def merge_options(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    for name in first.keys() & second.keys():
        if second[name] not in (None, first[name]):
            raise invalid_option(name, f"`{name}` differs between the query string and the body. Give it once.")
    return second | first


@cache
def option_types(schema: type[Options]) -> dict[str, set[str]]:
    """The JSON types that each option can have."""
    document = schema.model_json_schema()
    return {name: set(_types(field, document.get("$defs", {}))) for name, field in document["properties"].items()}


def _types(field: dict[str, Any], definitions: dict[str, Any]) -> Iterator[str]:
    if "$ref" in field:
        field = definitions[field["$ref"].rpartition("/")[2]]
    if "type" in field:
        yield field["type"]
    for branch in field.get("anyOf") or field.get("oneOf") or ():
        yield from _types(branch, definitions)


def _value(name: str, texts: list[str], types: set[str]) -> Any:
    if len(texts) > 1 and "array" in types:
        return [_parse(name, text) if text.startswith(("{", '["')) else text for text in texts]
    if len(set(texts)) > 1:
        raise invalid_option(name, f"`{name}` is given more than once. Give it once.")
    value = _parse(name, texts[0]) if _may_be_json(texts[0], types) else texts[0]
    return [texts[0]] if types - {"null"} == {"array"} and not isinstance(value, list) else value


def _may_be_json(text: str, types: set[str]) -> bool:
    return "string" not in types or (text.lstrip().startswith(("[", "{")) and not types.isdisjoint({"array", "object"}))


def _parse(name: str, text: str) -> Any:
    """The text as JSON or, where it is not meant as JSON, as it is: a column may be named `[kg]`."""
    try:
        # NaN and infinity are read, for the option's own validation to refuse.
        value = json.loads(text)
        json.dumps(value, ensure_ascii=False).encode()  # refuses lone surrogates
    except (ValueError, RecursionError):
        if text.lstrip().startswith(("{", '["', "['", "[[", "[{")):
            raise invalid_option(name, f"`{name}` is not valid JSON. Put names and text in double quotes.") from None
        return text
    # By itself, the word may be a column's name.
    return text if isinstance(value, float) and not math.isfinite(value) else value


def _not_utf8() -> BadRequest:
    return BadRequest("invalid_text", "The query string or a form field is not UTF-8. Encode options as UTF-8.")
