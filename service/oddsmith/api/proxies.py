"""Requests that come through a reverse proxy."""

from collections.abc import Collection
from contextlib import suppress
from ipaddress import IPv6Address, ip_address

from starlette.types import Scope

from oddsmith.settings import Settings


class Proxy:
    def __init__(self, settings: Settings, first_segments: Collection[str]) -> None:
        """`first_segments` are those of the server's own paths."""
        self._root = settings.root_path
        self._trusted = settings.trusted_proxies
        # Under the prefix /models, the path /models/x could be meant either way, so the proxy must strip it.
        self._may_strip = bool(self._root) and self._root.split("/")[1] not in first_segments

    def adapt(self, scope: Scope, headers: dict[bytes, bytes]) -> None:
        """Give `scope` the prefix, as ASGI has it, and `headers` the host that the client asked for."""
        path = scope["path"]
        has_prefix = self._may_strip and f"{path}/".startswith(f"{self._root}/")
        scope["root_path"] = self._root
        scope["path"] = self._root + ((path.removeprefix(self._root) or "/") if has_prefix else path)
        if self._is_trusted(scope):
            if host := _first(headers.get(b"x-forwarded-host", b"")):
                headers[b"host"] = host
            if _first(headers.get(b"x-forwarded-proto", b"")).lower() == b"https":
                scope["scheme"] = "https"

    def _is_trusted(self, scope: Scope) -> bool:
        with suppress(ValueError, TypeError):  # a peer with no address
            peer = ip_address(scope["client"][0])
            # A server that listens on both families sees an IPv4 peer in this form.
            peer = (peer.ipv4_mapped if isinstance(peer, IPv6Address) else None) or peer
            return any(peer in network for network in self._trusted)
        return False


def route_path(scope: Scope) -> str:
    """The request's path without the prefix."""
    return scope["path"].removeprefix(scope.get("root_path", ""))


def public_path(scope: Scope, path: str) -> str:
    """A route's path as the client must ask for it. With no scheme or host, it is right behind any proxy."""
    return scope.get("root_path", "") + path


def _first(header: bytes) -> bytes:
    """Of the values that a chain of proxies has added, the client's own."""
    return header.partition(b",")[0].strip()
