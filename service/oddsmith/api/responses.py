"""Answers that may be too large to hold in memory."""

import asyncio
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO

from starlette.requests import ClientDisconnect
from starlette.responses import Response, StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from oddsmith.operations.documents import Text
from oddsmith.storage.database import Database
from oddsmith.storage.documents import Document

BLOCK_BYTES = 1024**2
BLOCK_SECONDS = 600
"""A client that takes longer over one block has stopped reading."""
JSON_TYPE = "application/json"

Body = bytes | BinaryIO


class _Streamed(StreamingResponse):
    """Sent block by block. What it reads from is released however the sending ends."""

    def __init__(
        self, blocks: Iterator[bytes], size: int, media_type: str, file: BinaryIO | None = None, **others: Any
    ) -> None:
        super().__init__(blocks, media_type=media_type, **others)
        self.headers["Content-Length"] = str(size)
        self._unsent = size
        self._file = file

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_in_time(message: Message) -> None:
            async with asyncio.timeout(BLOCK_SECONDS):
                await send(message)
            self._unsent -= len(message.get("body", b""))

        try:
            with suppress(TimeoutError):
                await super().__call__(scope, receive, send_in_time)
        finally:
            if self._file:  # freeing a large deleted file takes a while
                asyncio.get_running_loop().run_in_executor(None, self._file.close)
        if self._unsent:
            raise ClientDisconnect


def body_response(body: Body, media_type: str, headers: Mapping[str, str] = {}) -> Response:
    if isinstance(body, bytes):
        return Response(body, headers=headers, media_type=media_type)
    blocks = iter(partial(body.read, BLOCK_BYTES), b"")
    return _Streamed(blocks, os.fstat(body.fileno()).st_size, media_type, body, headers=headers)


def stored_response(
    database: Database, stored: Document | Text, status: int = 200, headers: Mapping[str, str] = {}
) -> Response:
    text = stored if isinstance(stored, Text) else Text.of(stored)
    if text.overflow is None:
        return Response(text.read(database), status, headers, JSON_TYPE)
    return _Streamed(text.blocks(database), text.size, JSON_TYPE, status_code=status, headers=headers)
