"""Any request, in any of its forms, as options and a table that is not yet parsed."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from python_multipart.multipart import parse_options_header
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import Message, Receive, Scope

from oddsmith.api.fields import Field, decode_text, merge_options, options_from, parse_query
from oddsmith.api.long_bodies import read_fields, split_body
from oddsmith.api.receiving import receive_into
from oddsmith.api.services import Services
from oddsmith.api.sinks import Form, Spool
from oddsmith.api.turns import Turns
from oddsmith.errors import InvalidInput, TooLarge
from oddsmith.limits import MAX_OPTION_BYTES, Limits
from oddsmith.operations.tasks import Function, Outcome, Task
from oddsmith.schemas import Options
from oddsmith.tables import Payload, format_of, split_json

SPLIT_INLINE_BYTES = 64 * 1024
SHORT_OPTION_BYTES = 16 * 1024

URLENCODED = "application/x-www-form-urlencoded"
# What clients send when nobody has told them the type.
UNDECLARED = ("", URLENCODED, "text/plain", "application/octet-stream")

Parts = tuple[dict[str, Any], Payload | None]
Schema = TypeVar("Schema", bound=Options)


@asynccontextmanager
async def read_request(
    services: Services,
    scope: Scope,
    receive: Receive,
    schema: type[Options],
    received: Iterable[Message] = (),
    *,
    max_bytes: int | None = None,
    whole_json: bool = False,
    turns: Turns | None = None,
) -> AsyncIterator[Parts]:
    """The options, not yet validated, and the table if one was sent. A large one is a file until the block ends.

    With `whole_json`, a JSON body is the payload itself, and holds no options. A large one is split in a turn of
    `turns`, which by default are those of heavy work.
    """
    headers = Headers(scope=scope)
    query = options_from(parse_query(scope["query_string"]), schema)
    media_type, parameters = _media_type(headers.get("content-type"))
    async with spooling(services) as spool:
        form = Form(parameters.get(b"boundary", b""), spool) if media_type == "multipart/form-data" else None
        await receive_into(form or spool, headers, receive, services.settings, received, max_bytes)
        parser = _Parser(turns or services.turns, receive, spool, services.store.limits, schema, query)
        options: dict[str, Any] = {}
        table = None
        if form:
            options = await parser.form_options(form)
            table = _payload(spool, form.table_type, form.table_filename)
        elif not whole_json and _is_json_request(media_type, spool.head):
            options, table = await parser.split_json()
        elif media_type == URLENCODED and (written := _urlencoded_fields(spool)) is not None:
            options = options_from(written, schema)
        else:
            table = _payload(spool, None if media_type in UNDECLARED[:2] else headers.get("content-type"))
        yield merge_options(query, options), table


async def read_options(services: Services, request: Request, schema: type[Schema]) -> Schema:
    """The options of a request that takes no table."""
    reading = read_request(services, request.scope, request.receive, schema, max_bytes=MAX_OPTION_BYTES)
    async with reading as (options, table):
        if table is not None:
            raise InvalidInput("invalid_option", "This request takes no table. Send its options as a JSON object.")
        return schema.parse(options)


@asynccontextmanager
async def spooling(services: Services) -> AsyncIterator[Spool]:
    spool = Spool(services.store.scratch.workspace())
    try:
        yield spool
    finally:
        if spool.workspace.is_used:  # deleting a gigabyte takes a while, and the answer need not wait for it
            asyncio.get_running_loop().run_in_executor(None, spool.discard)


def _media_type(content_type: str | bytes | None) -> tuple[str, dict[bytes, bytes]]:
    media_type, parameters = parse_options_header(content_type)
    return media_type.decode("latin-1").lower(), parameters


def _payload(spool: Spool, content_type: str | bytes | None, filename: str | None = None) -> Payload | None:
    # A browser sends an empty part, with no file name, when no file was chosen.
    if not spool.size and not filename:
        return None
    media_type, parameters = _media_type(content_type)
    charset = parameters.get(b"charset", b"").decode("latin-1")
    return Payload(spool.content, format_of(media_type or None, filename), charset or None)


def _is_json_request(media_type: str, head: bytes) -> bool:
    """Whether the body is an object of options, rather than a bare table such as a list of records."""
    start = head.removeprefix(b"\xef\xbb\xbf").lstrip()[:1]
    if media_type == "application/json" or media_type.endswith("+json"):
        return start not in (b"[", b"")
    return media_type in UNDECLARED and start == b"{" and not re.search(rb"\}[ \r]*\n\{", head)


def _urlencoded_fields(spool: Spool) -> list[Field] | None:
    """The fields of a real form. None for a table, which curl sends under the same type unless told another."""
    if spool.size > len(spool.head) or not spool.head.isascii() or re.search(rb"[\r\n\0]|^\s*\[", spool.head):
        return None
    if spool.size and not re.match(rb"\w+=", spool.head):
        detail = "The body is one line. `curl -d` strips line ends: use `--data-binary @FILE`, or `-F data=@FILE`."
        raise InvalidInput("no_table", detail)
    return parse_query(spool.head)


@dataclass(slots=True)
class _Parser:
    """Parsing holds the GIL, so it is done on the event loop, in a thread or in a child, by the size of the text."""

    turns: Turns
    receive: Receive
    spool: Spool
    limits: Limits
    schema: type[Options]
    query: dict[str, Any]

    async def form_options(self, form: Form) -> dict[str, Any]:
        fields = [(name, decode_text(text)) for name, text in form.fields]
        if sum(len(name) + len(text) for name, text in fields) <= SHORT_OPTION_BYTES:
            return options_from(fields, self.schema)
        return json.loads((await self._in_child(read_fields, fields=fields)).value)

    async def split_json(self) -> Parts:
        content = self.spool.content
        if isinstance(content, bytes):
            splitting = partial(split_json, content, self.limits, SHORT_OPTION_BYTES)
            with suppress(TooLarge):
                return splitting() if len(content) <= SPLIT_INLINE_BYTES else await run_in_threadpool(splitting)
        outcome = await self._in_child(split_body, Payload(content, "json"))
        table = outcome.body.content
        return json.loads(outcome.value), Payload(table, "json") if table else None

    async def _in_child(self, function: Function, body: Payload | None = None, **given: Any) -> Outcome:
        given |= {"schema": f"{self.schema.__module__}:{self.schema.__name__}", "query": json.dumps(self.query)}
        task = Task.of(function, self.spool.workspace, self.limits, given, body)
        return await self.turns.run("intake", self.receive, lambda compute: compute(task))
