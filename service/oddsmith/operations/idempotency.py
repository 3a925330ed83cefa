"""Doing a request once, however often it is sent."""

import hashlib
import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

from sqlalchemy import Connection

from oddsmith.errors import InvalidInput
from oddsmith.storage import documents, replies
from oddsmith.storage.database import lock
from oddsmith.storage.documents import Document
from oddsmith.tables import Payload
from oddsmith.tables.formats.payload import opened


class Reply(NamedTuple):
    """What a request made: where it is, and its JSON."""

    status: int
    location: str
    body: Document
    replayed: bool = False


class Ticket(NamedTuple):
    """A caller's idempotency key, and a digest of what was asked with it."""

    key: str
    fingerprint: str

    @classmethod
    def issue(cls, key: str, kind: str, options: Mapping[str, Any], table: Payload | None) -> Self:
        # The table and options are hashed rather than the body, since a form's boundary changes with each try.
        digest = hashlib.sha256(json.dumps([kind, options], sort_keys=True).encode())
        if table is not None:
            with opened(table.content) as content:
                while block := content.read(1024**2):
                    digest.update(block)
        return cls(hashlib.sha256(key.encode()).hexdigest(), digest.hexdigest())


def first_reply(connection: Connection, ticket: Ticket) -> Reply | None:
    row = replies.find(connection, ticket.key)
    if row is None:
        return None
    if row.fingerprint != ticket.fingerprint:
        detail = "This Idempotency-Key was used for a request with other options or another table. Use a new key."
        raise InvalidInput("idempotency_key_reused", detail)
    return Reply(row.status, row.location, documents.find(connection, row.key, "body", row.body), replayed=True)


def once(connection: Connection, ticket: Ticket | None, write: Callable[[], Reply]) -> Reply:
    """Call `write` and remember its reply in the same transaction, unless a twin request got there first."""
    if ticket is None:
        return write()
    lock(connection, ticket.key)
    if earlier := first_reply(connection, ticket):
        return earlier
    reply = write()
    replies.add(connection, *ticket, reply.status, reply.location, reply.body)
    return reply
