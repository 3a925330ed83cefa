"""Notes below a table: sources, footnotes and sums in words."""

import re
from collections.abc import Sequence
from itertools import chain

from oddsmith.schemas import Notice
from oddsmith.tables.formats.rows import Row
from oddsmith.tables.table import quote

LAST_ROWS = 200
"""How many of a file's last rows can be notes."""

_HEADING = re.compile(
    r"(?i)(?:(?:data )?sources?|(?:foot)?notes?|n\.?b\.?|quelle|fuente|legend|(?:suggested )?citation) ?:"
    r"|(?:sources?|(?:foot)?notes)$|\([0-9]+ rows?\b|---+$"
)
_FOOTNOTE = re.compile(r"(?i)[*†‡©]+ ?\w+ \w|[(\[]?[0-9a-z][)\]] \w+ \w+ \w")
_WORD = re.compile(r"[^\W\d_]{2}")


def find_notes(last: Sequence[Row], sample: Sequence[Row], width: int) -> int | None:
    """Where among a table's `last` rows its notes begin. `sample` are its first rows, and `width` its columns."""
    start = len(last)
    while start and could_be_note(last[start - 1], width):
        start -= 1
    cases = [row for row in chain(sample, last[:start]) if not could_be_note(row, width)]
    if width < 2 or not start or not cases:
        return None
    known = {cell for case in cases for cell in enumerate(case)}
    # A case may have only one cell filled, or be cut short, and then nothing above it is a note.
    start = max((at + 1 for at in range(start, len(last)) if _first_cell(last[at]) in known), default=start)
    for position in range(start, len(last)):
        after_gap = not any(last[position - 1])
        if any(last[position]) and _opens_notes(last[position], cases, width, after_gap=after_gap):
            while not any(last[position - 1]):
                position -= 1
            return position
    return None


def notes_warning(notes: Sequence[Row]) -> Notice:
    lines = [cell for _, cell in filter(None, map(_first_cell, notes))]
    message = f"The lines from {quote(lines[0])} on are taken as notes below the table, and left out: {len(lines)}."
    return Notice(code="notes_skipped", message=message)


def could_be_note(row: Row, width: int) -> bool:
    filled = [cell for cell in row if cell]
    if len(filled) <= 1:
        return True
    # A CSV splits a sentence at its commas, and a sheet may have a heading beside its text.
    is_ragged = len(row) != width and _WORD.search(filled[0]) is not None
    return is_ragged or _HEADING.match(filled[0]) is not None


def _first_cell(row: Row) -> tuple[int, str] | None:
    return next(((position, cell) for position, cell in enumerate(row) if cell), None)


def _opens_notes(row: Row, cases: Sequence[Row], width: int, *, after_gap: bool) -> bool:
    """Whether the row is a heading, a footnote, or more of a sentence than the cells above it are."""
    position, text = _first_cell(row) or (0, "")
    above = [case[position] for case in cases if position < len(case)]
    filled = sum(map(bool, row))
    if _HEADING.match(text):
        return after_gap or filled == 1 or len(row) != width
    if not _WORD.search(text) or not (after_gap or filled == 1):
        return False
    if _FOOTNOTE.match(text) and not any(map(_FOOTNOTE.match, above)):
        return True
    words = len(text.split())
    under_words = any(map(_WORD.search, above))
    # In a CSV, a line of one field after an empty line is no row of the table, however short.
    if after_gap and len(row) == 1:
        return words > 1 or not under_words
    most_words = max((len(cell.split()) for cell in above), default=0)
    return words > most_words + (1 if after_gap or not under_words else 4)
