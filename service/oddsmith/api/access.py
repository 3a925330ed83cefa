"""Who may ask for what."""

import binascii
from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from starlette.concurrency import run_in_threadpool

from oddsmith.errors import Forbidden, Unauthorized
from oddsmith.operations.keys import Caller, Scope
from oddsmith.operations.store import Store
from oddsmith.settings import is_loopback

STATIC_PATH = "/docs/assets"
PROBE_PATHS = {"/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready"}
PUBLIC_PATHS = {*PROBE_PATHS, "/docs", "/openapi.json"}
MAX_REMEMBERED_HOSTS = 64


def scope_needed(method: str, path: str) -> Scope | None:
    """None where no key is needed. A route that is not named here needs `train`, or `admin` to replace or delete."""
    if path in ("/predict", "/metrics", "/v2"):
        return Scope.PREDICT
    if method in ("GET", "HEAD") and (path in PUBLIC_PATHS or path.startswith(f"{STATIC_PATH}/")):
        return None
    match method, path.split("/")[1:]:
        case (_, ["v2", *_]) | ("GET", ["models", _, "schema"]):
            return Scope.PREDICT
        case ("GET" | "HEAD" | "POST", _) | ("DELETE", ["jobs", _]):
            return Scope.TRAIN
    return Scope.ADMIN


def require_scope(request: Mapping[str, Any], needed: Scope, action: str) -> None:
    """For what a request asks beyond its route. `request` is its ASGI scope."""
    caller = request.get("oddsmith.caller")
    if caller and needed not in caller.scopes:
        raise Forbidden("scope_missing", f"{action} needs a key with the scope '{needed}'.")


class Guard:
    def __init__(self, store: Store) -> None:
        settings = store.settings
        self._store = store
        self._on_loopback = is_loopback(settings.host)
        self._open_despite_keys = settings.open_on_loopback
        self._allowed_hosts = set(settings.allowed_hosts)
        self._good_hosts: set[bytes] = set()

    @property
    def needs_keys(self) -> bool:
        return not self._on_loopback or (self._store.keys.in_use and not self._open_despite_keys)

    def check_source(self, host: bytes, origin: bytes | None, path: str, scheme: str = "http") -> None:
        """Refuse what a web page of another site makes a browser send, whether directly or by rebinding its name."""
        # Probes come by address, and their answers tell nothing.
        if host not in self._good_hosts and path not in PROBE_PATHS:
            self._check_host(host)
        if origin is None:
            return
        origin_scheme, _, site = origin.partition(b"://")
        # Behind a proxy that rewrites Host, the page's own site is known only from the settings.
        is_own_site = bool(site) and (site.lower() == host.lower() or _name_of(site) in self._allowed_hosts)
        if not is_own_site or (scheme == "https" and origin_scheme != b"https"):
            detail = (
                "Pages from other sites may not call this server. If this is its own page behind a proxy, "
                "add the public name to ODDSMITH_ALLOWED_HOSTS."
            )
            raise Forbidden("foreign_origin", detail)

    async def identify(self, authorization: bytes | None, method: str, path: str) -> Caller | None:
        """The holder of the key, who may make this request; None on a public route."""
        needed = scope_needed(method, path)
        if needed is None:
            return None
        secret = _secret_in(authorization or b"")
        if not secret:
            detail = "This server needs a key. Send `Authorization: Bearer KEY`; in a browser, the key is the password."
            raise Unauthorized("key_missing", detail)
        caller = self._store.keys.recognise(secret) or await self._look_again(secret)
        if needed not in caller.scopes:
            raise Forbidden("scope_missing", f"This request needs a key with the scope '{needed}'.")
        return caller

    async def _look_again(self, secret: bytes) -> Caller:
        """The key may have been made a moment ago."""
        await run_in_threadpool(self._store.follow_if_possible)
        caller = self._store.keys.recognise(secret)
        if caller is None:
            raise Unauthorized("key_invalid", "The key is unknown or revoked. `oddsmith keys create` makes a new one.")
        return caller

    def _check_host(self, host: bytes) -> None:
        name = _name_of(host)
        restricted = self._on_loopback or self._allowed_hosts
        if restricted and not is_loopback(name) and name not in self._allowed_hosts:
            detail = (
                "The server does not answer to this Host. Use localhost, or add the name to ODDSMITH_ALLOWED_HOSTS."
            )
            raise Forbidden("foreign_host", detail)
        if len(self._good_hosts) < MAX_REMEMBERED_HOSTS:
            self._good_hosts.add(host)


def _name_of(authority: bytes) -> str:
    text = authority.decode("latin-1").lower()
    name, _, port = text.rpartition(":")
    return name if port.isdigit() else text


def _secret_in(authorization: bytes) -> bytes | None:
    scheme, _, credentials = authorization.partition(b" ")
    if scheme.lower() == b"basic":
        with suppress(binascii.Error):
            user, _, password = b64decode(credentials).partition(b":")
            return password or user
    return credentials.strip() if scheme.lower() == b"bearer" else None
