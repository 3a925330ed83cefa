"""A parsed table: named columns whose cells have not yet been given a type."""

import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.errors import InvalidInput, Place, TooLarge, suggest
from oddsmith.limits import Limits
from oddsmith.schemas import Label, Notice
from oddsmith.tables.columns import Mask
from oddsmith.tables.options import ReadOptions

POLARS_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
_JOINED_AT_ONCE = 6
_LISTED_COLUMNS = 20
_ASCII_BLANKS = string.whitespace + "\0"
INVISIBLE = str.maketrans("\u00a0\u202f", "  ", "\ufeff\u200b")


class Cells(NamedTuple):
    """One column as its source gave it."""

    series: pl.Series
    typed: bool = True
    """Whether the source has types, so that its text `"1"` is not its number 1."""
    absent: Mask | None = None
    """Records that lack the key."""
    nested: Mask | None = None
    """Cells that hold a list or an object."""
    unsaved: Mask | None = None
    """Formulas whose value the workbook does not hold."""
    as_written: Callable[[], pl.Series] | None = None
    """Gives the text of a column that is held as numbers."""
    from_text: bool = False
    """Whether those numbers were parsed from that text, with the point as their decimal mark."""
    value_labels: Mapping[Label, str] = {}
    """What the codes of a Stata, SPSS or SAS file stand for."""

    def written(self) -> pl.Series:
        return self.as_written() if self.as_written else self.series

    def as_sent(self) -> pl.Series:
        """Untyped text becomes numbers or booleans only where those would be written the same: 7, but not 007."""
        text = self.written()
        if self.typed or not isinstance(text.dtype, pl.String):
            return text
        bare = text.str.strip_suffix(".0")
        integers, floats = text.cast(pl.Int64, strict=False), text.cast(pl.Float64, strict=False)
        for values, source in ((integers, text), (floats.set(~floats.is_finite(), None), bare), (text == "true", text)):
            if values.cast(pl.String).str.strip_suffix(".0").equals(source):
                return values
        return text


@dataclass(eq=False)
class Table:
    columns: dict[str, Cells]
    rows: int
    options: ReadOptions
    limits: Limits
    warnings: list[Notice] = field(default_factory=list)
    origins: NDArray[np.intp] | None = None
    """Each row's position below the source's header, once some rows have been left out."""
    hint: Callable[[str], str] = lambda _name: ""
    """Given a name that no column has: where else the source has it, or what to try."""
    of_records: bool = False
    """Whether each row names its own columns."""
    decimal_commas: bool | None = None
    """Whether any column plainly has decimal commas; None until a reader has needed to know."""

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    def has(self, name: str) -> bool:
        return name in self.columns or fold(name) in self._by_folded

    def find(self, name: str) -> str:
        """The column with this name, else the only one that equals it once trimmed and case-folded."""
        if name in self.columns:
            return name
        matches = self._by_folded.get(fold(name), [])
        if len(matches) == 1:
            return matches[0]
        if tidy(name) in matches:
            return tidy(name)
        if not self.columns:
            raise empty_table()
        places = [Place(column=name[:200])]
        if matches:
            detail = f"{quote(name)} could mean the columns {quote_all(matches)}. Spell it exactly as the table does."
            raise InvalidInput("ambiguous_column", detail, places)
        detail = f"The table has no column {quote(name)}.{suggest(name, self.columns)} {self.describe_lack(name)}"
        raise InvalidInput("unknown_column", detail, places)

    def describe_lack(self, name: str) -> str:
        """For the error of a column that is not found: the columns that were, and what to try."""
        found = f"Its columns are {quote_all(self.names, _LISTED_COLUMNS)}." if self.columns else ""
        return f"{found} {self.hint(name)}".strip()

    def warn(self, notice: Notice) -> None:
        if notice not in self.warnings:
            self.warnings.append(notice)

    def places(self, column: str, rows: Iterable[int]) -> Iterator[Place]:
        return (Place(row=self.row_number(row), column=column) for row in rows)

    def row_number(self, row: int) -> int:
        """A row as its sender counts it: from 1, below the header."""
        return int(row if self.origins is None else self.origins[row]) + 1

    def passthrough(self, names: Iterable[str]) -> pl.DataFrame:
        """These columns as they were sent, under the names asked for."""
        return pl.DataFrame({name: self.columns[self.find(name)].as_sent() for name in names})

    def join_chunks(self, names: Iterable[str]) -> None:
        """Make these columns of floats contiguous: a few at a time, so that Polars copies on every core, and so
        that memory never holds both the chunks and a full copy."""
        series = ((name, self.columns[name].series) for name in names)
        chunked = [name for name, each in series if each.n_chunks() > 1 and isinstance(each.dtype, pl.Float64)]
        for start in range(0, len(chunked), _JOINED_AT_ONCE):
            batch = chunked[start : start + _JOINED_AT_ONCE]
            frame = pl.DataFrame({str(at): self.columns[name].series for at, name in enumerate(batch)})
            for name, joined in zip(batch, frame.rechunk().get_columns(), strict=True):
                self.columns[name] = self.columns[name]._replace(series=joined)

    @cached_property
    def _by_folded(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for name in self.columns:
            groups.setdefault(fold(name), []).append(name)
        return groups


def assemble(names: Sequence[str], columns: Sequence[Cells], rows: int, options: ReadOptions, limits: Limits) -> Table:
    """The table that every reader ends with: within the limits, and with tidy, distinct names."""
    check_size(rows, len(names), limits)
    # Polars takes a series named * or ^…$ for a pattern, even in the series' own methods.
    columns = [
        each._replace(series=each.series.alias("")) if each.series.name[:1] in ("*", "^") else each for each in columns
    ]
    named = dict(zip(map(tidy, names), columns, strict=True))
    if len(named) < len(names) or "" in named:
        named = _name_apart(names, columns)
    return Table(named, rows, options, limits)


def _name_apart(names: Sequence[str], columns: Sequence[Cells]) -> dict[str, Cells]:
    uses = Counter(map(tidy, names))
    named: dict[str, Cells] = {}
    for position, (given, cells) in enumerate(zip(names, columns, strict=True)):
        name = tidy(given)
        if not name and cells.series.null_count() == len(cells.series) and uses[""] < len(names):
            continue
        if not name and name in named:
            name = f"Unnamed: {position}"
        elif name and uses[name] > 1:
            name = given
        if name in named:
            raise repeated_name(name)
        named[name] = cells
    return named


def empty_table() -> InvalidInput:
    return InvalidInput("empty_table", "The table is empty. Send the columns' names, and at least one row.")


def repeated_name(name: str) -> InvalidInput:
    remedy = "Rename or remove one, or set `header_row` to 0 if there is no header."
    detail = f"The table has more than one column named {quote(name)}. {remedy}"
    return InvalidInput("duplicate_column", detail, [Place(column=name[:200])])


def check_size(rows: int, columns: int, limits: Limits, *, cells: int = 0) -> None:
    for count, what, limit in (
        (rows, "rows", limits.max_rows),
        (columns, "columns", limits.max_columns),
        (max(rows * columns, cells), "cells", limits.max_cells),
    ):
        if count > limit:
            detail = f"The table has more than {limit:,} {what}. Send fewer, or raise the setting max_{what}."
            raise TooLarge("table_too_large", detail)


def check_expanded(size: float, limits: Limits) -> None:
    if size > limits.max_expanded_bytes:
        raise TooLarge(
            "table_too_large",
            f"The table expands to more than {limits.max_expanded_bytes:,} bytes. "
            "Send less, or raise the setting max_expanded_bytes.",
        )


def tidy(text: str) -> str:
    """Text without the differences that nobody sees: outer spaces, no-break spaces, and how accents are composed."""
    if text.isascii():
        return text.strip(_ASCII_BLANKS)
    visible = text.encode(errors="replace").decode().translate(INVISIBLE)
    return unicodedata.normalize("NFC", visible.strip().strip(_ASCII_BLANKS))


def fold(text: str) -> str:
    return tidy(text).casefold()


def quote(value: object) -> str:
    """One name or cell for a message, cut short so that no message echoes a table."""
    text = str(value).encode(errors="replace").decode()
    return f"'{text[:60]}…'" if len(text) > 60 else f"'{text}'"


def quote_all(values: Sequence[object], most: int = 5) -> str:
    return ", ".join(map(quote, values[:most])) + (f" and {len(values) - most} more" if len(values) > most else "")
