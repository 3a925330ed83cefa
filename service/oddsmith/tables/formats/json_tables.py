"""JSON requests, and tables in JSON or NDJSON."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from oddsmith.errors import InvalidInput, Place, TooLarge, invalid_option
from oddsmith.limits import MAX_OPTION_BYTES, Limits
from oddsmith.tables.formats.frames import from_mapping, from_records
from oddsmith.tables.formats.payload import Payload, all_bytes, as_utf8, wrong_encoding
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.table import Table, check_size, empty_table, repeated_name

_FEW_CONTAINERS = 20_000
_MEMBERS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ANYTHING = msgspec.json.Decoder()
_STRING_OR_CONSTANT = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|(NaN|Infinity)', re.DOTALL)
_NOT_STRUCTURE = bytes(byte for byte in range(256) if byte not in b'"[]{}:')
_DEPTH_STEPS = np.zeros(256, np.int8)
_DEPTH_STEPS[list(b"[{")], _DEPTH_STEPS[list(b"]}")] = 1, -1


def has_many_containers(text: bytes) -> bool:
    """Whether JSON may have so many arrays and objects that decoding it would stall other threads."""
    if len(text) <= 2 * _FEW_CONTAINERS:
        return False
    # The two opening brackets differ in this one bit.
    is_opening = (np.frombuffer(text, np.uint8) | 0x20) == ord("{")
    return int(np.count_nonzero(is_opening)) > _FEW_CONTAINERS


def split_json(
    body: bytes, limits: Limits, max_option_bytes: int = MAX_OPTION_BYTES
) -> tuple[dict[str, Any], Payload | None]:
    """A request's options, and its `data` still unparsed."""
    body = body.removeprefix(codecs.BOM_UTF8)
    members = _decode(_MEMBERS.decode, body, limits)
    if any(name != "data" and b"null" in bytes(member) for name, member in members.items()) and b"NaN" in body:
        _refuse_nan_options(body, members, limits)
    data = bytes(members.pop("data", b"null"))
    if sum(len(name) + len(member) for name, member in members.items()) > max_option_bytes:
        detail = f"The options are over {max_option_bytes:,} bytes. A table goes in `data`."
        raise TooLarge("options_too_large", detail)
    options = {}
    for name, member in members.items():
        text = bytes(member)
        _check_structure(_structure(text), limits, depth=1)
        options[name] = _decode(_ANYTHING.decode, text, limits)
    return options, None if data == b"null" else Payload(data, "json")


def _refuse_nan_options(body: bytes, members: dict[str, msgspec.Raw], limits: Limits) -> None:
    """NaN was read as null, which in an option means its default. An option that changes with NaN as 0 had one."""
    with_zeros = _STRING_OR_CONSTANT.sub(lambda match: b"0" if match[1] else match[0], body)
    for name, member in _decode(_MEMBERS.decode, with_zeros, limits).items():
        if name != "data" and member != members[name]:
            raise invalid_option(name[:100], f"`{name[:100]}` has NaN in it. Give a finite number, or leave it out.")


def read_json(payload: Payload, options: ReadOptions, limits: Limits) -> Table:
    text = all_bytes(as_utf8(payload, options)).removeprefix(codecs.BOM_UTF8)
    structure = _structure(text)
    _check_structure(structure, limits)
    if len(text) > limits.max_cells:
        check_size(0, 0, limits, cells=text.count(b",") - limits.max_columns)
    documents = _decode(_ANYTHING.decode_lines, text, limits)
    data = (
        documents[0]
        if len(documents) == 1 and (payload.format != "ndjson" or isinstance(documents[0], list))
        else documents
    )
    if not documents and payload.format != "ndjson":
        raise empty_table()
    objects = data if isinstance(data, list) else [data]
    if structure.count(b":") > sum(len(each) for each in objects if isinstance(each, dict)):
        _refuse_repeated_keys(text)
    if isinstance(data, dict) and _wraps_table(data):
        data = data["data"]
    if isinstance(data, list):
        return from_records(data, options, limits)
    if isinstance(data, dict):
        return from_mapping(data, options, limits)
    detail = 'A table in JSON is records, [{"a": 1}], or columns, {"a": [1]}. Send one of those.'
    raise InvalidInput("invalid_table", detail, [Place(pointer="/data")])


def _wraps_table(document: dict[str, Any]) -> bool:
    """Whether this is a saved request or answer, with the table under `data`."""
    data = document.get("data")
    return isinstance(data, dict) or (isinstance(data, list) and bool(data) and isinstance(data[0], dict))


def _decode(decode: Callable[[bytes], Any], text: bytes, limits: Limits) -> Any:
    try:
        return decode(text)
    except RecursionError:
        raise _too_deep(limits) from None
    except UnicodeDecodeError:
        raise wrong_encoding(None) from None
    except msgspec.DecodeError as error:
        problem = str(error).partition(" - at ")[0][:200]
    if b"\0" in text[:4] or "utf-8" in problem.lower():
        raise wrong_encoding(None)
    if b"NaN" in text or b"Infinity" in text:
        standard = _STRING_OR_CONSTANT.sub(_standard_constant, text)
        if standard != text:
            return _decode(decode, standard, limits)
    if problem.startswith("Expected `object`"):
        raise InvalidInput(
            "invalid_json", 'The body must be an object. Put the table under "data", beside the options.'
        )
    raise InvalidInput("invalid_json", f"The JSON cannot be read ({problem}). Correct it and send it again.")


def _standard_constant(match: re.Match[bytes]) -> bytes:
    """Python writes a missing number as NaN, which JSON lacks."""
    if match[1] == b"Infinity":
        raise InvalidInput("invalid_json", "JSON has no Infinity. Send a finite number, or null for a missing one.")
    return b"null" if match[1] else match[0]


def count_keys(text: bytes) -> int:
    """Keys as written, which exceed the keys decoded where an object repeats one."""
    return _structure(text).count(b":")


def _structure(text: bytes) -> bytes:
    """The brackets and colons that stand outside strings."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = text.translate(None, _NOT_STRUCTURE).replace(b'""', b"")
    if b'"' not in marks:
        return marks
    codes = np.frombuffer(marks, np.uint8)
    quotes = codes == ord('"')
    return codes[~(np.logical_xor.accumulate(quotes) | quotes)].tobytes()


def _check_structure(structure: bytes, limits: Limits, depth: int = 0) -> None:
    brackets = structure.translate(None, b":")
    if depth + len(brackets) <= limits.max_nesting:
        return
    steps = _DEPTH_STEPS[np.frombuffer(brackets, np.uint8)]
    # A sum that overflows has passed any limit before it does.
    depths = np.cumsum(steps, dtype=np.int16)
    if depth + int(depths.max()) > limits.max_nesting:
        raise _too_deep(limits)
    if len(brackets) > limits.max_rows:
        siblings = max(np.count_nonzero((depths == level) & (steps > 0)) for level in (1, 2, 3))
        check_size(int(siblings) - limits.max_columns, 0, limits)


def _too_deep(limits: Limits) -> InvalidInput:
    detail = f"The JSON is nested over {limits.max_nesting} deep. Flatten it, or raise the setting max_nesting."
    return InvalidInput("nested_too_deep", detail)


def _refuse_repeated_keys(text: bytes) -> None:
    """msgspec keeps the last of two equal keys without a word, so look again with a parser that shows both."""

    def check(pairs: list[tuple[str, Any]]) -> None:
        if len(dict(pairs)) < len(pairs):
            raise repeated_name(Counter(key for key, _ in pairs).most_common(1)[0][0])

    decoder, document, end = json.JSONDecoder(object_pairs_hook=check, parse_int=len), text.decode(), 0
    while start := re.compile(r"\S").search(document, end):
        _, end = decoder.raw_decode(document, start.start())
