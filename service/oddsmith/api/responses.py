"""Answers that may be too large to hold in memory."""

import os
from collections.abc import Iterator, Mapping
from functools import partial
from typing import BinaryIO

from starlette.responses import Response, StreamingResponse

from oddsmith.operations.documents import Text
from oddsmith.storage.database import Database
from oddsmith.storage.documents import Document

BLOCK_BYTES = 1024**2
JSON_TYPE = "application/json"

Body = bytes | BinaryIO


def body_response(body: Body, media_type: str, headers: Mapping[str, str] = {}) -> Response:
    """A file is closed once it has been sent."""
    if isinstance(body, bytes):
        return Response(body, headers=headers, media_type=media_type)
    length = {"Content-Length": str(os.fstat(body.fileno()).st_size)}
    return StreamingResponse(_blocks(body), headers={**headers, **length}, media_type=media_type)


def stored_response(
    database: Database, stored: Document | Text, status: int = 200, headers: Mapping[str, str] = {}
) -> Response:
    text = stored if isinstance(stored, Text) else Text.of(stored)
    if text.overflow is None:
        return Response(text.read(database), status, headers, JSON_TYPE)
    return StreamingResponse(text.blocks(database), status, {**headers, "Content-Length": str(text.size)}, JSON_TYPE)


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        yield from iter(partial(file.read, BLOCK_BYTES), b"")
