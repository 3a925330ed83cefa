"""Bearer keys: making, listing, revoking and recognising them."""

import secrets
from datetime import datetime
from enum import StrEnum
from hashlib import sha256
from typing import NamedTuple

from pydantic import SecretStr
from sqlalchemy import Connection

from oddsmith.errors import NotFound
from oddsmith.operations.naming import check_name, is_id, new_id
from oddsmith.schemas import Answer
from oddsmith.storage import changes, keys
from oddsmith.storage.database import Database


class Scope(StrEnum):
    """What a key may do. Each scope includes those before it."""

    PREDICT = "predict"
    TRAIN = "train"
    ADMIN = "admin"


class Key(Answer):
    id: str
    name: str | None
    scope: Scope
    created_at: datetime
    revoked_at: datetime | None


class Caller(NamedTuple):
    key_id: str
    scopes: frozenset[Scope]


def create_key(database: Database, scope: Scope, name: str | None = None) -> tuple[str, str]:
    """A new key's id, and its secret, which cannot be shown again."""
    id, secret = new_id(), f"odd_{secrets.token_urlsafe(32)}"
    with database.write() as connection:
        changes.announce(connection)
        keys.add(connection, id, _digest(secret.encode()), scope.value, None if name is None else check_name(name))
    return id, secret


def list_keys(database: Database) -> list[Key]:
    with database.read() as connection:
        return [Key.model_validate(row, from_attributes=True) for row in keys.read(connection)]


def has_valid_key(database: Database) -> bool:
    return any(key.revoked_at is None for key in list_keys(database))


def revoke_key(database: Database, id: str) -> None:
    with database.write() as connection:
        changes.announce(connection)
        if not (is_id(id) and keys.revoke(connection, id)):
            raise NotFound("key_not_found", "No key has that id. `oddsmith keys list` shows the ids.")


class KeyRing:
    """The valid keys, in memory."""

    def __init__(self, environment_key: SecretStr | None) -> None:
        self._from_environment: dict[str, Caller] = {}
        if environment_key is not None:
            digest = _digest(environment_key.get_secret_value().encode())
            self._from_environment[digest] = _caller("environment", Scope.ADMIN)
        self._callers = self._from_environment
        self.in_use = bool(self._callers)
        """Whether a key has ever been made, even if none is valid now."""

    def recognise(self, secret: bytes) -> Caller | None:
        return self._callers.get(_digest(secret))

    def refresh(self, connection: Connection) -> None:
        rows = keys.read(connection)
        valid = {row.digest: _caller(row.id, Scope(row.scope)) for row in rows if row.revoked_at is None}
        self._callers = valid | self._from_environment
        # Restoring a backup from before the first key must not open a running server.
        self.in_use = self.in_use or bool(rows)


def _caller(key_id: str, scope: Scope) -> Caller:
    scopes = list(Scope)
    return Caller(key_id, frozenset(scopes[: scopes.index(scope) + 1]))


def _digest(secret: bytes) -> str:
    # Stored keys are 256 random bits, so a slow hash would add nothing.
    return sha256(secret).hexdigest()
