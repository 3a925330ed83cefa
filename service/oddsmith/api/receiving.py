"""Taking in a request's body, within the limits, without holding up the event loop."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from oddsmith.api.sinks import Gunzip, Sink
from oddsmith.errors import BadRequest, TooLarge, UnsupportedMedia
from oddsmith.settings import Settings

BATCH_BYTES = 1024**2


class _Pace:
    """Holds an upload to its least rate. Waiting uses up an allowance of time, and each byte earns some of it back."""

    def __init__(self, settings: Settings) -> None:
        self._most = settings.max_silence_seconds
        self._rate = settings.min_upload_rate
        self._allowance = self._most

    async def next_message(self, receive: Receive) -> Message:
        started = time.monotonic()
        try:
            async with asyncio.timeout(self._allowance):
                message = await receive()
        except TimeoutError:
            raise self._stalled() from None
        earned = len(message.get("body", b"")) / self._rate
        self._allowance = min(self._allowance - (time.monotonic() - started) + earned, self._most)
        return message

    def _stalled(self) -> BadRequest:
        return BadRequest(
            "upload_stalled",
            f"The body stopped for {self._most:g} seconds, or fell that far behind {self._rate:,g} bytes a second. "
            "Send it again.",
        )


async def receive_small(receive: Receive, settings: Settings) -> bytes:
    """A body whose stated length is small."""
    chunks = []
    pace = None
    while True:
        message = None if pace else _arrived(receive)
        if message is None:
            pace = pace or _Pace(settings)
            message = await pace.next_message(receive)
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunks.append(message.get("body", b""))
        if not message.get("more_body"):
            return b"".join(chunks)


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
    pace = _Pace(settings)
    while True:
        message = received.pop(0) if received else await pace.next_message(receive)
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


def _arrived(receive: Receive) -> Message | None:
    """The next message if it is already here, which saves the timer that waiting for it needs."""
    waiting = receive().__await__()
    try:
        next(waiting)
    except StopIteration as done:
        return done.value
    waiting.close()
    return None


def _is_gzip(headers: Headers) -> bool:
    encoding = headers.get("content-encoding", "identity").strip().lower()
    if encoding not in ("identity", "gzip", "x-gzip"):
        raise UnsupportedMedia("unsupported_encoding", "Send the body uncompressed, or with Content-Encoding: gzip.")
    return encoding != "identity"


def _too_large(limit: int, settings: Settings) -> TooLarge:
    advice = "Send less, compress it, or raise ODDSMITH_MAX_BODY_BYTES." if limit == settings.max_body_bytes else ""
    return TooLarge("body_too_large", f"The body is over the limit of {limit:,} bytes. {advice or 'Send less.'}")
