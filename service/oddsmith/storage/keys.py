"""Digests of bearer keys. A revoked key's row stays, so that revoking the last one does not open the server."""

from collections.abc import Sequence

import sqlalchemy as sa

from oddsmith.storage.paging import Row
from oddsmith.storage.schema import keys, now


def add(connection: sa.Connection, id: str, digest: str, scope: str, name: str | None) -> None:
    connection.execute(sa.insert(keys).values(id=id, digest=digest, scope=scope, name=name))


def read(connection: sa.Connection) -> Sequence[Row]:
    return connection.execute(sa.select(keys).order_by(keys.c.serial)).all()


def revoke(connection: sa.Connection, id: str) -> bool:
    revoked_at = sa.func.coalesce(keys.c.revoked_at, sa.literal(now(), keys.c.revoked_at.type))
    return connection.execute(sa.update(keys).filter_by(id=id).values(revoked_at=revoked_at)).rowcount > 0
