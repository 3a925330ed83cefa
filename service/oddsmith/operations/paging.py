"""Cursors."""

import re
from collections.abc import Callable
from typing import TypeVar

from oddsmith.errors import InvalidInput
from oddsmith.operations.schemas import Page
from oddsmith.storage.paging import Row, Rows, Window

DEFAULT_LIMIT = 100
MAX_LIMIT = 1000

Item = TypeVar("Item")


def window(limit: int, cursor: str | None) -> Window:
    if cursor and not re.fullmatch(r"[0-9]{1,18}", cursor):
        raise InvalidInput("invalid_cursor", "The cursor is not one that a list gave. Pass a page's `next` unchanged.")
    return Window(limit, int(cursor) if cursor else None)


def page_of(found: Rows, describe: Callable[[Row], Item]) -> Page[Item]:
    cursor = None if found.next_start is None else str(found.next_start)
    return Page(items=[describe(row) for row in found.rows], next=cursor)
