"""What a description is made of. All text in it is plain: whatever shows it must escape it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from oddsmith.display import wording
from oddsmith.schemas import Notice, RowCounts


@dataclass(frozen=True)
class Column:
    heading: str
    cells: list[str]
    numeric: bool = False


@dataclass(frozen=True)
class Grid:
    """A table. Its first `stub` columns say what each row is about."""

    title: str
    columns: list[Column]
    note: str = ""
    stub: int = 1

    @classmethod
    def of(cls, title: str, *columns: Column | None, note: str = "", stub: int = 1) -> "Grid":
        """Without the columns that have nothing to show."""
        return cls(title, [column for column in columns if column], note, stub)

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))

    def head(self, rows: int | None) -> "Grid":
        """The first rows, with a note of how many are left out."""
        total = len(self.columns[0].cells)
        if rows is None or total <= rows:
            return self
        columns = [replace(column, cells=column.cells[:rows]) for column in self.columns]
        return replace(self, columns=columns, note=f"The first {rows:,} of {total:,} rows. {self.note}".strip())


@dataclass(frozen=True)
class Facts:
    """Names and their values."""

    title: str
    pairs: list[tuple[str, str]]

    @classmethod
    def of(cls, title: str, pairs: dict[str, str | None]) -> "Facts":
        """Without the facts that do not apply."""
        return cls(title, [(name, value) for name, value in pairs.items() if value])


@dataclass(frozen=True)
class Warnings:
    messages: list[str]
    title: str = "Warnings"


Block = Grid | Facts | Warnings


@dataclass(frozen=True)
class Document:
    title: str
    blocks: list[Block]

    @classmethod
    def of(cls, title: str, *blocks: Block | None) -> "Document":
        return cls(title, [block for block in blocks if block])

    def head(self, rows: int | None) -> "Document":
        return replace(self, blocks=[block.head(rows) if isinstance(block, Grid) else block for block in self.blocks])


def texts(heading: str, cells: Iterable[str]) -> Column:
    return Column(heading, list(cells))


def remarks(heading: str, cells: Iterable[str | None]) -> Column | None:
    """A column of text, unless it is all empty."""
    column = texts(heading, (cell or "" for cell in cells))
    return column if any(column.cells) else None


def figures(heading: str, values: Iterable[Any], write: Callable[[Any], str] = wording.number) -> Column | None:
    """A column of numbers, unless none of them is defined."""
    listed = list(values)
    return Column(heading, list(map(write, listed)), True) if any(value is not None for value in listed) else None


def warnings(notices: Sequence[Notice]) -> Warnings | None:
    return Warnings([notice.message for notice in notices]) if notices else None


def rows_text(rows: RowCounts) -> str:
    if rows.used == rows.given and not rows.without_target:
        return wording.number(rows.used)
    causes = {"without a target": rows.without_target, "incomplete": rows.incomplete, "of weight 0": rows.zero_weight}
    why = ", ".join(f"{count:,} {cause}" for cause, count in causes.items() if count)
    return f"{rows.used:,} of {rows.given:,}" + (f" ({why})" if why else "")


def stored_name(answer: object, field: str) -> str | None:
    """The `model` or `id` that the service's answers have, and the library's have not."""
    return getattr(answer, field, None)
