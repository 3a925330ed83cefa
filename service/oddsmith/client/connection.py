"""Requests to one server: its address and key, retries, and failures as typed errors."""

import random
import re
import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from itertools import count
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, RootModel, ValidationError

from oddsmith.errors import InvalidInput, OddsmithError, Unavailable, error_for
from oddsmith.operations.schemas import Problem
from oddsmith.schemas import Notice

CONNECT_SECONDS = 10
SMALL_BYTES = 256 * 1024
FIRST_PAUSE_SECONDS = 0.25
MAX_PAUSE_SECONDS = 60
"""A server that asks for more patience than this has its refusal raised at once."""
LOOPBACK = ("localhost", "127.0.0.1", "::1")
BUSY = 429
PASSING_FAULTS = (BUSY, 502, 503, 504)
NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout)

Schema = TypeVar("Schema", bound=BaseModel)


class _Warnings(RootModel[list[Notice]]):
    pass


class Connection:
    def __init__(self, url: str, key: str | None, timeout: float | None, retries: int, http: Mapping[str, Any]) -> None:
        address = _address(url)
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        """Without any password, so that it can be shown."""
        self._retries = retries
        defaults: dict[str, Any] = {
            "timeout": httpx.Timeout(timeout, connect=min(timeout or CONNECT_SECONDS, CONNECT_SECONDS)),
            "trust_env": address.host not in LOOPBACK,  # a proxy's own localhost is never the one that is meant
        }
        if "verify" not in http:
            # Plain HTTP needs no certificates, and loading them is slow. SSL_CERT_FILE counts on localhost too.
            defaults["verify"] = address.scheme == "https" and _trusted_authorities(http.get("trust_env", True))
        self._http = httpx.Client(**(defaults | dict(http)))
        # Parsing an address takes a tenth of a one-row prediction.
        self._locate = lru_cache(lambda path: httpx.URL(str(address).rstrip("/") + path))
        self._http.headers.update(_authorization(key))

    def close(self) -> None:
        self._http.close()

    def send(self, method: str, path: str, *, repeatable: bool = True, **parts: Any) -> httpx.Response:
        """The successful answer. A request that is not `repeatable` is sent again only if it surely did nothing."""
        request = self._http.build_request(method, self._locate(path), **parts)
        if int(request.headers.get("content-length", 0)) <= SMALL_BYTES:
            request.read()  # so that a form is written at once, and not field by field
        for attempt in count():
            try:
                response = self._http.send(request)
            except httpx.RequestError as fault:
                error = self._no_answer(fault)
                dropped = repeatable and isinstance(fault, httpx.NetworkError | httpx.RemoteProtocolError)
                may_retry, pause = dropped or isinstance(fault, NEVER_SENT), _backoff(attempt)
            else:
                if response.is_success:
                    break
                error = self._refusal(response)
                may_retry = response.status_code in PASSING_FAULTS if repeatable else response.status_code == BUSY
                pause = max(_retry_after(response), _backoff(attempt))
            if not may_retry or attempt >= self._retries or pause > MAX_PAUSE_SECONDS:
                raise error
            time.sleep(pause)
        return response

    def ask(self, schema: type[Schema], method: str, path: str, **parts: Any) -> Schema:
        return self.read(schema, self.send(method, path, **parts).content)

    def fetch(self, method: str, path: str, **parts: Any) -> tuple[bytes, list[Notice]]:
        """What a model made, and any warnings, in a format with no schema to tell it from another server's page."""
        response = self.send(method, path, **parts)
        if "oddsmith-model" not in response.headers:
            raise self._stranger(500, "answered without naming a model")
        warnings = response.headers.get("oddsmith-warnings")
        return response.content, self.read(_Warnings, warnings.encode()).root if warnings else []

    def read(self, schema: type[Schema], content: bytes) -> Schema:
        try:
            return schema.model_validate_json(content)
        except ValidationError:
            raise self._stranger(500, "gave an answer that this client cannot read") from None

    def _stranger(self, status: int, what: str) -> OddsmithError:
        detail = f"{self.url} {what}. Check that it is the address of an Oddsmith server of this version."
        return error_for(status, "unexpected_answer", detail)

    def _refusal(self, response: httpx.Response) -> OddsmithError:
        with suppress(ValidationError):
            return error_of(Problem.model_validate_json(response.content))
        return self._stranger(response.status_code, f"answered {response.status_code} {response.reason_phrase}")

    def _no_answer(self, fault: httpx.RequestError) -> OddsmithError:
        if isinstance(fault, httpx.TimeoutException) and not isinstance(fault, NEVER_SENT):
            detail = f"{self.url} did not answer in time. Raise `timeout`, or submit long work as a job."
            return Unavailable("timed_out", detail)
        reason = re.sub(r"^\[Errno -?\d+\] ", "", str(fault)).rstrip(".") or type(fault).__name__
        advice = "Check the address, and that `oddsmith serve` is running there."
        if "CERTIFICATE_VERIFY_FAILED" in reason:
            advice = "If an authority of your own signed its certificate, name that one's PEM file in SSL_CERT_FILE."
        return Unavailable("server_unreachable", f"No answer from {self.url}: {reason}. {advice}")


def error_of(problem: Problem) -> OddsmithError:
    return error_for(problem.status, problem.code, problem.detail, problem.errors)


def _address(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, UnicodeError):
        address = httpx.URL(url.strip() if "://" in url else f"http://{url.strip()}").copy_with(fragment=None)
        if address.scheme in ("http", "https") and address.host and (address.port or 0) < 2**16 and not address.query:
            return address
    raise InvalidInput("invalid_url", "The server's address is not valid. Give one such as http://localhost:8000.")


def _trusted_authorities(trust_env: bool) -> ssl.SSLContext:
    try:
        return httpx.create_ssl_context(trust_env=trust_env)
    except OSError:
        raise InvalidInput("invalid_setting", "SSL_CERT_FILE must name a file of certificates in PEM.") from None


def _authorization(key: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {header_text(key, 'The key')}"} if key else {}


def header_text(text: str, what: str) -> str:
    """Checked here, since the HTTP library's own complaint would quote it."""
    if not re.fullmatch(r"[ -~]+", text.strip()):
        raise InvalidInput("invalid_header", f"{what} may have only ASCII letters, digits and punctuation.")
    return text.strip()


def _backoff(attempt: int) -> float:
    """Doubling, and spread out so that clients which failed together do not return together."""
    return min(FIRST_PAUSE_SECONDS * 2 ** min(attempt, 10), MAX_PAUSE_SECONDS) * random.uniform(0.5, 1)


def _retry_after(response: httpx.Response) -> float:
    header = response.headers.get("retry-after", "").strip()
    if header.isdecimal():
        return float(header)
    with suppress(ValueError, TypeError):
        return (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds()
    return 0
