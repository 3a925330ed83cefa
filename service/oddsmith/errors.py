"""Every failure that Oddsmith reports to its callers."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice
from typing import ClassVar

from typing_extensions import TypedDict

MAX_PLACES = 20


class Place(TypedDict, total=False):
    """Where the fault is: a cell (`row` counts from 1), or a JSON pointer into the options."""

    row: int
    column: str
    pointer: str
    detail: str


class OddsmithError(Exception):
    """A stable `code` for programs, and a `detail` that tells people what is wrong and what to do."""

    status: ClassVar[int] = 500

    def __init__(self, code: str, detail: str, places: Iterable[Place] = ()) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.places = list(islice(places, MAX_PLACES))

    def __reduce__(self) -> tuple[type, tuple[str, str, list[Place]]]:
        """So that the error can be copied, and can leave a caller's own worker process."""
        return type(self), (self.code, self.detail, self.places)


class BadRequest(OddsmithError):
    status = 400


class Unauthorized(OddsmithError):
    status = 401


class Forbidden(OddsmithError):
    status = 403


class NotFound(OddsmithError):
    status = 404


class Conflict(OddsmithError):
    status = 409


class PreconditionFailed(OddsmithError):
    status = 412


class TooLarge(OddsmithError):
    status = 413


class UnsupportedMedia(OddsmithError):
    status = 415


class InvalidInput(OddsmithError):
    status = 422


class Busy(OddsmithError):
    status = 429


class Unavailable(OddsmithError):
    status = 503


class TableWarning(UserWarning):
    """What an answer's `warnings` would say, from a call that returns a bare frame or bytes."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


def invalid_option(path: str, detail: str) -> InvalidInput:
    """The error for a well-formed option, such as `estimator/solver`, that does not fit the table or the others."""
    return InvalidInput("invalid_option", detail, [Place(pointer=f"/{path}")])


def error_for(status: int, code: str, detail: str, places: Iterable[Place] = ()) -> OddsmithError:
    """The typed error for a problem that crossed a process or a network."""
    kind = next((kind for kind in OddsmithError.__subclasses__() if kind.status == status), OddsmithError)
    return kind(code, detail, places)


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, with a leading space; empty when none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name[:200].casefold(), by_folded, n=1)
    return f" Did you mean '{by_folded[nearest[0]]}'?" if nearest else ""
