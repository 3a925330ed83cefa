"""Columns that name the rows, or hold free text, and so teach a model nothing."""

import re
from dataclasses import dataclass

import numpy as np

from oddsmith.tables.columns import MISSING, Dropped, Mask, Values
from oddsmith.tables.types.labels import Encoded
from oddsmith.tables.types.text import SAMPLE

FEW_LEVELS = 12

_TO_KEEP = "Name it in `features` to keep it."
_MANY_LEVELS = 50
_ENOUGH_ROWS = 8
_LONG_RUN = 20
"""From this many rows on, a column that counts from 0 or 1 is no measurement."""
_VERY_LONG_RUN = 200
"""And from this many, one that counts from anywhere is no run of years or ages."""
_NEARLY_ALL = 0.9
_ROW_INDEX_NAME = re.compile(r"|Unnamed: \d+|\.\.\.\d+|__index_level_\d+__")
_ID_NAME = re.compile(
    rf"{_ROW_INDEX_NAME.pattern}|"
    r"(?i:(?:.*[\W_])?(?:id|uuid|guid|identifier|key)|id(?:[\W_].*|code|no|nr|num)|index|idx|level_0|#|no\.?|nr\.?"
    r"|(?:row|record|serial|case|customer|client|user|account|order|patient|loan|employee|invoice|member|sr|sl"
    r"|application|booking|card|claim|encounter|phone|policy|respondent|student|subject|ticket|transaction)"
    r"[\W_]*(?:id|no\.?|nb?r|num|number)|row|row[\W_]?names?|obs)|.*[a-z0-9](?:Id|ID)"
)


@dataclass(frozen=True)
class _Repeats:
    """How often a column's values repeat."""

    kinds: int
    rows: int
    """Those that have a value."""
    cases: float
    """What those rows stand for under frequency weights."""

    @classmethod
    def of(cls, name: str, kinds: int, filled: Mask, weights: Values | None) -> "_Repeats":
        rows = int(np.count_nonzero(filled))
        # One row for each person under survey weights is still one name for each row.
        names_rows = kinds >= _NEARLY_ALL * rows and (kinds > _MANY_LEVELS or has_id_name(name))
        if weights is None or names_rows:
            return cls(kinds, rows, rows)
        return cls(kinds, rows, float(np.maximum(weights[filled], 1).sum()))

    @property
    def seldom(self) -> bool:
        """Families share a ticket and customers come back, but a level for each case or so is no category."""
        return self.kinds > _MANY_LEVELS and 3 * self.kinds > 2 * self.cases


def has_id_name(name: str) -> bool:
    return _ID_NAME.fullmatch(name) is not None


def unique_text(name: str, encoded: Encoded, weights: Values | None) -> Dropped | None:
    """Why a column of text is left out, if it is."""
    if len(encoded.cells) < 3:
        return None
    filled = encoded.positions != MISSING
    repeats = _Repeats.of(name, len(encoded.cells), filled, weights)
    if 2 * repeats.kinds <= repeats.cases:
        return None
    sample = encoded.positions[filled][:: repeats.rows // SAMPLE + 1]
    words = np.mean([len(str(encoded.cells[position]).split()) for position in sample])
    enough = repeats.cases >= _ENOUGH_ROWS
    if enough and words >= 4:
        return Dropped(name=name, reason="free_text", detail=f"It holds free text. {_TO_KEEP}")
    nearly_all = repeats.kinds >= _NEARLY_ALL * repeats.cases and (enough or has_id_name(name))
    if nearly_all or repeats.seldom:
        return Dropped(name=name, reason="identifier", detail=f"Its values seldom or never repeat. {_TO_KEEP}")
    return None


def numbering(name: str) -> Dropped:
    return Dropped(name=name, reason="identifier", detail=f"It numbers the rows. {_TO_KEEP}")


def is_id_number(name: str, values: Values, weights: Values | None) -> bool:
    """Whether these are integers that seldom repeat, under a name such as `id`."""
    if not has_id_name(name):
        return False
    filled = ~np.isnan(values)
    values = values[filled]
    if len(values) < 2 or not np.array_equal(values, np.floor(values)):
        return False
    kinds = int(np.count_nonzero(np.diff(np.sort(values)))) + 1
    repeats = _Repeats.of(name, kinds, filled, weights)
    # A row index repeats in joined tables, and a very long id may differ only in digits that a float has lost.
    may_repeat = _ROW_INDEX_NAME.fullmatch(name) is not None and kinds > FEW_LEVELS
    return bool(kinds == repeats.cases or repeats.seldom or may_repeat or values.max() > 2**53)


def is_row_counter(name: str, values: Values, weights: Values | None, *, comes_first: bool) -> bool:
    """Whether the column goes up by 1 from each row to the next, for longer than a measurement would."""
    rows = len(values)
    start = _start_of_count(values[:_ENOUGH_ROWS]) if rows >= _ENOUGH_ROWS else None
    if start is None or _start_of_count(values) is None:
        return False
    if _Repeats.of(name, rows, np.ones(rows, bool), weights).cases > rows:
        return False
    if rows < _LONG_RUN:
        # A textbook's x is often 1, 2, 3 and so on.
        return comes_first and start == 1 and name != "x"
    return start in (0, 1) or rows >= _VERY_LONG_RUN


def _start_of_count(values: Values) -> float | None:
    """Where values that go up by 1 start. A few may be gaps, since a table's `missing_values` reach its counter too."""
    starts = {value - row for row, value in enumerate(values[:SAMPLE].tolist()) if value == value}
    if len(starts) != 1 or (start := starts.pop()) % 1:
        return None
    gaps = np.isnan(values)
    counts = (values == start + np.arange(len(values))) | gaps
    return start if counts.all() and 2 * np.count_nonzero(gaps) < len(values) else None
