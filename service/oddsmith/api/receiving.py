"""Taking in a request's body, within the limits, without holding up the event loop."""

import asyncio
from collections.abc import AsyncIterator, Iterable

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from oddsmith.api.sinks import Gunzip, Sink
from oddsmith.errors import BadRequest, TooLarge, UnsupportedMedia
from oddsmith.settings import Settings

BATCH_BYTES = 1024**2


async def receive_into(
    sink: Sink,
    headers: Headers,
    receive: Receive,
    settings: Settings,
    received: Iterable[Message] = (),
    max_bytes: int | None = None,
) -> None:
    """Write the whole body to `sink`, starting with the messages already `received`. `max_bytes` lowers the limits."""
    limit = min(max_bytes or settings.max_body_bytes, settings.max_body_bytes)
    if int(headers.get("content-length", 0)) > limit:
        raise _too_large(limit, settings)
    if compressed := _is_gzip(headers):
        sink = Gunzip(sink, max_bytes or settings.max_expanded_bytes)
    writing: asyncio.Future[None] | None = None
    try:
        # One batch is written in a thread while the next arrives.
        async for batch, last in _batches(list(received), receive, limit, settings):
            if writing:
                await asyncio.shield(writing)
            elif last and not compressed:
                return _write(sink, batch, last)
            writing = asyncio.get_running_loop().run_in_executor(None, _write, sink, batch, last)
        if writing:
            await asyncio.shield(writing)
    finally:
        if writing:  # the caller deletes the file next, so nothing may still be about to make it
            await asyncio.gather(writing, return_exceptions=True)
    return None


def _write(sink: Sink, batch: list[bytes], last: bool) -> None:
    sink.write(b"".join(batch))
    if last:
        sink.finish()


async def _batches(
    received: list[Message], receive: Receive, limit: int, settings: Settings
) -> AsyncIterator[tuple[list[bytes], bool]]:
    """Runs of chunks, each with whether it is the last."""
    batch: list[bytes] = []
    size = batched = 0
    while True:
        message = received.pop(0) if received else await next_message(receive, settings.max_silence_seconds)
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        batch.append(message.get("body", b""))
        size += len(batch[-1])
        if size > limit:
            raise _too_large(limit, settings)
        if not message.get("more_body"):
            yield batch, True
            return
        if size - batched >= BATCH_BYTES:
            yield batch, False
            batch, batched = [], size


async def next_message(receive: Receive, seconds: float) -> Message:
    try:
        async with asyncio.timeout(seconds):
            return await receive()
    except TimeoutError:
        raise BadRequest(
            "upload_stalled", f"No more of the body came for {seconds:g} seconds. Send it again."
        ) from None


def _is_gzip(headers: Headers) -> bool:
    encoding = headers.get("content-encoding", "identity").strip().lower()
    if encoding not in ("identity", "gzip", "x-gzip"):
        raise UnsupportedMedia("unsupported_encoding", "Send the body uncompressed, or with Content-Encoding: gzip.")
    return encoding != "identity"


def _too_large(limit: int, settings: Settings) -> TooLarge:
    advice = "Send less, compress it, or raise ODDSMITH_MAX_BODY_BYTES." if limit == settings.max_body_bytes else ""
    return TooLarge("body_too_large", f"The body is over the limit of {limit:,} bytes. {advice or 'Send less.'}")
