"""A description as lines of text. As in R, a table that is too wide goes on below, so that no figure is cut."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from shutil import get_terminal_size
from textwrap import wrap

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions
from rich.segment import Segment
from rich.style import Style

from oddsmith.display.blocks import Block, Column, Document, Facts, Grid
from oddsmith.display.wording import inert

GAP = "  "
UNKNOWN_WIDTH = 120
MIN_PROSE_WIDTH = 24

TITLE, HEADING, NOTE, WARNING = Style(bold=True), Style(underline=True), Style(dim=True), Style(color="yellow")
_WHOLE_PART = re.compile(r"[<\-\d,]*")

Line = tuple[str, Style | None]


@dataclass(frozen=True)
class Layout:
    """Rich prints it with styles, and `str` gives it without."""

    document: Document

    def __str__(self) -> str:
        return "\n".join(text for text, _ in self.lines(get_terminal_size((UNKNOWN_WIDTH, 0)).columns))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        for text, style in self.lines(options.max_width):
            yield Segment(text, style)
            yield Segment.line()

    def lines(self, width: int) -> Iterator[Line]:
        yield from _prose(self.document.title, width, TITLE)
        for position, block in enumerate(self.document.blocks):
            if position or (block.title and self.document.title):
                yield "", None
            yield from _prose(block.title, width, TITLE)
            yield from _block(block, width)


def _block(block: Block, width: int) -> Iterator[Line]:
    if isinstance(block, Grid):
        yield from _grid(block, width)
    elif isinstance(block, Facts):
        indent = max(len(name) for name, _ in block.pairs) + len(GAP)
        for name, value in block.pairs:
            yield from _prose(value, width, None, name.ljust(indent))
    else:
        for message in block.messages:
            yield from _prose(message, width, WARNING, "- ")


def _grid(grid: Grid, width: int) -> Iterator[Line]:
    columns = [_aligned(column) for column in grid.columns]
    # A last column of sentences wraps beside the others, where any other would move below them.
    prose = columns.pop() if len(columns) > grid.stub and _is_prose(grid.columns[-1]) else None
    bands = _bands(columns[: grid.stub], columns[grid.stub :], width)
    for band in bands:
        if band is not bands[0]:
            yield "", None
        for row, cells in enumerate(zip(*band, strict=True)):
            line, style = GAP.join(cells), None if row else HEADING
            if prose and band is bands[-1] and prose[row].strip():
                yield from _prose(prose[row].rstrip(), width, style, line + GAP)
            else:
                yield line.rstrip(), style
    yield from _prose(grid.note, width, NOTE)


def _is_prose(column: Column) -> bool:
    return not column.numeric and any(len(cell) > MIN_PROSE_WIDTH for cell in column.cells)


def _bands(stub: list[list[str]], columns: list[list[str]], width: int) -> list[list[list[str]]]:
    """Groups of columns that fit the width, each led by the stub."""
    bands = [list(stub)]
    for column in columns:
        fits = sum(cell_len(each[0]) + len(GAP) for each in bands[-1]) + cell_len(column[0]) <= width
        annotates = not column[0].strip()
        if not (fits or annotates) and len(bands[-1]) > len(stub):
            bands.append(list(stub))
        bands[-1].append(column)
    return bands


def _aligned(column: Column) -> list[str]:
    """The heading and the cells, all equally wide."""
    cells = _on_the_point(column.cells) if column.numeric else column.cells
    texts = [inert(text) for text in (column.heading, *cells)]
    width = max(map(cell_len, texts))
    pads = (" " * (width - cell_len(text)) for text in texts)
    return [pad + text if column.numeric else text + pad for text, pad in zip(texts, pads, strict=True)]


def _on_the_point(cells: list[str]) -> list[str]:
    """Figures padded on the right, so that their decimal points line up."""
    tails = [len(_WHOLE_PART.sub("", cell, count=1)) for cell in cells]
    longest = max(tails, default=0)
    return [cell + " " * (longest - tail) for cell, tail in zip(cells, tails, strict=True)]


def _prose(text: str, width: int, style: Style | None, lead: str = "") -> Iterator[Line]:
    """Wrapped text, which hangs beside `lead`."""
    indent = cell_len(lead)
    pieces = wrap(inert(text), max(width - indent, MIN_PROSE_WIDTH), break_long_words=False, break_on_hyphens=False)
    for position, piece in enumerate(pieces):
        yield (" " * indent if position else lead) + piece, style
