"""What a report is made of: the tables that terminals show too, and the blocks that only a page can show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

from oddsmith.display import wording
from oddsmith.display.blocks import Facts, Grid
from oddsmith.modeling.evaluation.answers import Confusion
from oddsmith.reports.forests import Forest
from oddsmith.reports.lines import LinePlot
from oddsmith.schemas import Label, RowCounts

SHADES = 5
MAX_CONFUSION_CELLS = 1200
"""In all the further matrices of a report, one for each segment or estimator."""


class Tile(NamedTuple):
    """A headline figure."""

    name: str
    value: str
    remark: str = ""


class Shaded(NamedTuple):
    figure: str
    share: str
    shade: int
    """From 0, for an all but empty cell, to SHADES."""


@dataclass(frozen=True)
class ConfusionMatrix:
    title: str
    note: str
    classes: list[str]
    rows: list[list[Shaded]]

    @classmethod
    def of(cls, confusion: Confusion, title: str = "Confusion matrix", remark: str = "") -> "ConfusionMatrix":
        rows = [_shaded(row) for row in confusion.actual_by_predicted]
        note = f"Rows are actual classes and columns predicted ones. Shades show each cell's share of its row. {remark}"
        return cls(title, note, list(map(wording.label, confusion.classes)), rows)


def _shaded(counts: Sequence[float]) -> list[Shaded]:
    total = sum(counts) or 1
    return [
        Shaded(wording.number(count), f"{count / total:.1%}" if count else "", round(sqrt(count / total) * SHADES))
        for count in counts
    ]


Block = Grid | Facts | ConfusionMatrix | Forest | LinePlot


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]

    @classmethod
    def of(cls, title: str, *blocks: Block | None) -> "Section":
        """Without the blocks that do not apply."""
        return cls(title, [block for block in blocks if block])


@dataclass(frozen=True)
class Report:
    subject: str
    """What kind of thing the report is about."""
    title: str
    lead: str
    tiles: Sequence[Tile]
    sections: Iterable[Section]


def aim(target: str, positive: Label | None, rows: RowCounts) -> str:
    """The sentence that opens a report."""
    outcome = f"“{target}”" if positive is None else f"whether “{target}” is “{wording.label(positive)}”"
    return f"Predicting {outcome}, on {wording.counted(rows.used, 'row')}."
