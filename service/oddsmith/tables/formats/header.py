"""The names of the columns of a CSV or a sheet: below any title, in several rows, or absent."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from oddsmith.errors import InvalidInput, Place
from oddsmith.schemas import Notice
from oddsmith.tables.formats.rows import Row, row_with
from oddsmith.tables.formats.surveys import qualtrics_names, qualtrics_rows, surveymonkey_names
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.table import empty_table, quote_all
from oddsmith.tables.types.dates import looks_like_date
from oddsmith.tables.types.missing import MISSING_MARKERS
from oddsmith.tables.types.numerals import looks_like_number
from oddsmith.tables.types.text import number_in
from oddsmith.tables.types.times import looks_like_time

TOP_ROWS = 60
"""How many rows, from any stated header on, are enough to tell a file's layout."""

_WEIGHED_COLUMNS = 200
_YEARS = range(1800, 2101)
_NO_HEADER = "If the file has no header, set `header_row` to 0: its columns are then column_1, column_2 and so on."


@dataclass(frozen=True)
class Header:
    names: list[str]
    end: int
    """How many rows stand above the first case."""
    top: Sequence[Row]
    """The file's first rows, with their cells trimmed."""
    warnings: Sequence[Notice] = ()

    def hint(self, name: str) -> str:
        """What to try when no column has this name."""
        if self.end and _looks_like_data(self.names, self.top[self.end :]):
            return f"Those look like data. {_NO_HEADER}"
        if row := row_with(self.top, name):
            return f"Row {row} of the file has that name. If it is the header, set `header_row` to {row}."
        return ""


def top_rows(options: ReadOptions) -> int:
    return TOP_ROWS + (options.header_row or 0)


def read_header(top: Sequence[Row], options: ReadOptions) -> Header:
    """The header among a file's top rows."""
    if not any(map(any, top)):
        raise empty_table()
    if options.header_row == 0:
        return _numbered_columns(top)
    if options.header_row in (None, 1) and (joined := surveymonkey_names(top)):
        message = "The first two rows are taken as SurveyMonkey's questions and choices, and joined into names."
        return Header(joined, 2, top, [Notice(code="header_rows_skipped", message=message)])
    position = _find_header(top, options)
    names = list(top[position])
    below = top[position + 1 :]
    if options.header_row is None and not options.names_are_known and _looks_like_data(names, below):
        detail = (
            f"Row {position + 1} looks like data, not like the names of columns: {quote_all(names, 10)}. "
            f"{_NO_HEADER} If those are the names, set it to {position + 1}."
        )
        raise InvalidInput("no_header", detail, [Place(pointer="/header_row")])
    warnings = []
    if options.header_row is None and any(map(any, top[:position])):
        message = (
            f"Row {position + 1} is taken as the header, and the text above it as a title. If not, set `header_row`."
        )
        warnings.append(Notice(code="title_skipped", message=message))
    if extra := qualtrics_rows(names, below):
        names = qualtrics_names(names, below[0])
        message = f"Qualtrics' question texts or import ids, down to row {position + 1 + extra}, are left out."
        warnings.append(Notice(code="header_rows_skipped", message=message))
    return Header(names, position + 1 + extra, top, warnings)


def _numbered_columns(top: Sequence[Row]) -> Header:
    [(width, _)] = Counter(len(row) for row in top if any(row)).most_common(1)
    names = [f"column_{number}" for number in range(1, width + 1)]
    first = next(position for position, row in enumerate(top) if any(row) and (len(row) > 1 or width == 1))
    if not any(map(any, top[:first])):
        return Header(names, first, top)
    message = f"The text above row {first + 1} is taken as a title, and left out."
    return Header(names, first, top, [Notice(code="title_skipped", message=message)])


def _find_header(rows: Sequence[Row], options: ReadOptions) -> int:
    """The position of the row of names among a file's top rows."""
    filled = [{position for position, cell in enumerate(row) if cell.strip()} for row in rows]
    if options.header_row is not None:
        if not any(filled[options.header_row - 1 : options.header_row]):
            raise InvalidInput("invalid_option", f"Row {options.header_row} is empty. Correct `header_row`.")
        return options.header_row - 1
    counts = sorted(len(cells) for cells in filled if cells)
    if below_details := _header_below_gap(rows, filled):
        return below_details
    width = counts[len(counts) * 3 // 4]
    first = min(min(cells) for cells in filled if cells)
    # A saved row index has no name, so a blank first cell does not count against a row.
    spans = [len(cells | {first}) if cells else 0 for cells in filled]
    wide = next(position for position, span in enumerate(spans) if 2 * span > width)
    full = next(position for position, span in enumerate(spans) if span >= width)
    return full if full != wide and _could_be_names(rows[full], rows[full + 1 :]) else wide


def _header_below_gap(rows: Sequence[Row], filled: list[set[int]]) -> int | None:
    """Export details can be as wide as a narrow table, but an empty row parts them from names over numbers."""
    first = next((position for position, row in enumerate(rows) if any(map(looks_like_number, row))), 0)
    parted = first > 2 and not filled[first - 2] and any(filled[: first - 2])
    if parted and len(filled[first - 1]) >= len(filled[first]) and _could_be_names(rows[first - 1], rows[first:]):
        return first - 1
    return None


def _could_be_names(row: Row, below: Sequence[Row]) -> bool:
    recurs = any(cell.strip() and cell == other for later in below for cell, other in zip(row, later, strict=False))
    return bool(below) and not recurs and not any(map(looks_like_number, row))


def _looks_like_data(names: Row, below: Sequence[Row]) -> bool:
    """Whether a supposed header has figures over the figures, and over the labels one of those labels."""
    # Files that were joined end to end repeat their header.
    rows = [row[:_WEIGHED_COLUMNS] for row in below if any(row) and row != names]
    figures: dict[int, bool] = {}
    recurring = strangers = 0
    for position, (name, cells) in enumerate(zip(names, zip_longest(*rows, fillvalue=""), strict=False)):
        filled = [cell for cell in cells if cell.lower() not in MISSING_MARKERS]
        if name.lower() in MISSING_MARKERS or not filled:
            continue
        [(kind, _)] = Counter(map(_kind_of_figure, filled[:9])).most_common(1)
        if kind and _kind_of_figure(name) != kind:
            return False
        if kind:
            figures[position] = name in filled
        elif name in filled:
            recurring += len(set(filled)) > 1  # A tick box's only value is its own name.
        else:
            strangers += 2 * len(set(filled)) <= len(filled)
    if not figures:
        return 2 * recurring > min(len(names), _WEIGHED_COLUMNS)
    if not recurring and _is_series([names[position] for position in figures]):
        return not strangers and all(figures.values())
    return len(figures) + recurring > strangers


def _kind_of_figure(cell: str) -> str | None:
    if looks_like_date(cell):
        return "date"
    if looks_like_time(cell):
        return "time"
    # Names such as `2nd` and `5yr` begin with a digit too.
    return "number" if looks_like_number(cell) and (not cell[-1].isalpha() or " " in cell) else None


def _is_series(names: list[str]) -> bool:
    """Columns may be named by their positions, by years or by wavelengths."""
    numbers = [number for number in map(number_in, names) if number is not None]
    if len(numbers) < max(2, len(names)):
        return False
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    are_years = all(number in _YEARS for number in numbers)
    return steps == {1} or ((are_years or len(numbers) > 5) and (min(steps) > 0 or max(steps) < 0))
