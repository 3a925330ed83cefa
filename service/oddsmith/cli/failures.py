"""Errors in the command line's own terms, and their exit codes."""

import re
import sys

from oddsmith.errors import OddsmithError, Place

FAILED, MISUSED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141
NOT_FOUND, NOT_ALLOWED, TRY_AGAIN = 3, 4, 5
SHOWN_PLACES = 5

_BY_STATUS = {404: NOT_FOUND, 401: NOT_ALLOWED, 403: NOT_ALLOWED} | dict.fromkeys((429, 502, 503, 504), TRY_AGAIN)
_MISUSES = ("invalid_option", "invalid_url", "invalid_name", "invalid_reference")
_COMMANDS_FOR_ROUTES = {
    r"PUT /models/(\S+)/aliases/(\S+)": r"`oddsmith models promote \1 \2`",
    r"GET /models/(\S+)/aliases": r"`oddsmith models list \1`",
    r"GET /(models|evaluations|datasets|jobs)\b": r"`oddsmith \1`",
    r"(?<=with )/cv or /evaluate": "`oddsmith cv` or `oddsmith evaluate`",
}


def report(error: OddsmithError) -> int:
    """Print the error, and give its exit code."""
    from oddsmith.display.wording import inert

    detail = error.detail
    for route, command in _COMMANDS_FOR_ROUTES.items():
        detail = re.sub(route, command, detail)
    cells = [_cell(place) for place in error.places if "row" in place]
    lines = [f"Error ({error.code}): {detail}", *(f"  {cell}" for cell in cells[:SHOWN_PLACES] if len(cells) > 1)]
    if len(cells) > SHOWN_PLACES:
        lines.append("  and more")
    for line in (*lines, *getattr(error, "__notes__", ())):
        print(inert(line), file=sys.stderr)
    return MISUSED if error.code in _MISUSES else _BY_STATUS.get(error.status, FAILED)


def _cell(place: Place) -> str:
    column = f", column '{place['column']}'" if "column" in place else ""
    return f"row {place['row']:,}{column}" + (f": {place['detail']}" if "detail" in place else "")
