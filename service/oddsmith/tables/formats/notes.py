"""Notes below a table: sources, footnotes and sums in words."""

import re
from collections.abc import Sequence

from oddsmith.schemas import Notice
from oddsmith.tables.table import quote

Row = Sequence[str]

LAST_ROWS = 200
"""How many of a file's last rows can be notes."""

_OPENER = re.compile(
    r"(?i)(?:(?:data )?sources?|(?:foot)?notes?|n\.?b\.?|quelle|fuente|legend|(?:suggested )?citation) ?:"
    r"|(?:sources?|(?:foot)?notes)$|[*†‡©]+ ?\w+ \w|[(\[]?[0-9a-z][)\]] \w+ \w+ \w|\([0-9]+ rows?\b|---+$"
)
_WORD = re.compile(r"[^\W\d_]{2}")


def find_notes(last: Sequence[Row], sample: Sequence[Row], width: int) -> int | None:
    """Where among a table's `last` rows its notes begin. `sample` are its first rows, and `width` its columns."""
    if width < 2:
        return None
    start = len(last)
    while start and could_be_note(last[start - 1], width):
        start -= 1
    cases = [row for row in sample if not could_be_note(row, width)]
    if not start or not cases:
        return None
    for position in range(start, len(last)):
        if any(last[position]) and _opens_notes(last[position], cases, after_gap=not any(last[position - 1])):
            while not any(last[position - 1]):
                position -= 1
            return position
    return None


def notes_warning(notes: Sequence[Row]) -> Notice:
    first = next(cell for row in notes for cell in row if cell)
    message = f"The lines below the table, from {quote(first)} on, are taken as notes, and left out."
    return Notice(code="notes_skipped", message=message)


def could_be_note(row: Row, width: int) -> bool:
    filled = [cell for cell in row if cell]
    if len(filled) <= 1:
        return True
    # A CSV splits a sentence at its commas, and a sheet may have a heading beside its text.
    is_ragged = len(row) != width and _WORD.search(filled[0]) is not None
    return is_ragged or (_OPENER.match(filled[0]) is not None and len(filled) < width)


def _opens_notes(row: Row, cases: Sequence[Row], *, after_gap: bool) -> bool:
    """A case may have only its first cell filled, or be cut short, but it then looks like the cells above it."""
    position, text = next((position, cell) for position, cell in enumerate(row) if cell)
    above = [case[position] for case in cases if position < len(case)]
    if text in above:
        return False
    if _OPENER.match(text):
        return True
    is_alone = sum(map(bool, row)) == 1
    if not _WORD.search(text) or not (after_gap or is_alone):
        return False
    words = len(text.split())
    # In a CSV, a line of one field after an empty line is no row of the table, however short.
    if after_gap and len(row) == 1:
        return words > 1 or not any(map(_WORD.search, above))
    most_words = max((len(cell.split()) for cell in above), default=0)
    return words > most_words + (1 if after_gap else 2)
