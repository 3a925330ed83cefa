"""Rows of trimmed text, from the top or the bottom of a CSV or a sheet."""

from collections.abc import Sequence
from itertools import zip_longest

from oddsmith.tables.table import fold

Row = Sequence[str]


def row_with(rows: Sequence[Row], name: str) -> int | None:
    """The number, from 1, of the first row that has this name in it."""
    return next((number for number, row in enumerate(rows, 1) if fold(name) in map(fold, row)), None)


def joined_names(upper: Row, lower: Row) -> list[str]:
    """From a header of two tiers, in which a heading also stands over the blank cells to its right."""
    names = []
    group = ""
    for heading, own in zip_longest(upper, lower, fillvalue=""):
        group = heading or group
        names.append(f"{group} - {own}".removeprefix(" - ") if own else heading)
    return names
