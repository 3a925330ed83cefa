"""Cells as the levels of a category, or the classes of a target."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from oddsmith.errors import InvalidInput, Place, suggest
from oddsmith.schemas import Label, label_text
from oddsmith.tables.columns import MISSING, UNSEEN, Codes
from oddsmith.tables.options import ColumnOptions
from oddsmith.tables.table import quote, quote_all, tidy
from oddsmith.tables.types.cells import Fault, RawColumn
from oddsmith.tables.types.labels import Encoded, LabelIndex, Meanings, as_values, encode, loosely
from oddsmith.tables.types.missing import NA, na_is_missing


class Levels(NamedTuple):
    labels: list[Label]
    codes: Codes
    missing_values: list[Label]
    """The user's, and `NA` where that is no level."""


def distinct_cells(column: RawColumn) -> Encoded:
    """The column's distinct cells, less those that mark a missing value."""
    series = column.scalars(as_written=True)
    if series.dtype.is_temporal():
        column.days(series)  # which refuses those that have no text
    encoded = encode(series)
    return encoded.without([cell in column.markers for cell in encoded.cells]) if column.markers else encoded


def infer_levels(
    column: RawColumn, options: ColumnOptions, encoded: Encoded | None = None, *, keep_na: bool = False
) -> Levels:
    """Read a column in training. Its levels are in their declared order, or else sorted."""
    column.refuse(*column.source_faults())
    encoded, declared = _with_value_labels(column, encoded or distinct_cells(column))
    if options.levels:
        return _stated_levels(column, encoded, options.levels)
    missing_values = column.missing_values
    if encoded.cells and isinstance(encoded.cells[0], str):
        texts = [tidy(str(cell)) for cell in encoded.cells]
        values = as_values(texts)
        if values is None and not keep_na and na_is_missing(texts):
            texts = ["" if text == NA else text for text in texts]
            missing_values = list(dict.fromkeys([*missing_values, NA]))
        meanings = _text_meanings(column, texts, values, encoded, options)
    else:
        meanings = [None if cell != cell else cell for cell in encoded.cells]
    if math.inf in meanings or -math.inf in meanings:
        rows = encoded.rows_where([cell in (math.inf, -math.inf) for cell in meanings])
        column.refuse(Fault(rows, "is infinite", "Give a finite number, or leave the cell empty."))
    labels = _in_order(sorted({label for label in meanings if label is not None}), declared)
    codes: dict[Label | None, int] = {label: code for code, label in enumerate(labels)}
    return Levels(labels, encoded.coded([codes.get(label, MISSING) for label in meanings]), missing_values)


def parse_levels(column: RawColumn, labels: Sequence[Label]) -> tuple[Encoded, list[int]]:
    """The column's distinct cells, and for each by itself its position among known labels, MISSING or UNSEEN."""
    encoded = distinct_cells(column)
    index = LabelIndex(labels)
    positions = [index.code(cell) for cell in encoded.cells]
    # Labels that are numbers were learned from the codes themselves.
    if (value_labels := column.cells.value_labels) and isinstance(labels[0], str):
        for at, cell in enumerate(encoded.cells):
            if cell in value_labels and (by_label := index.code(value_labels[cell])) != UNSEEN:
                positions[at] = by_label
    return encoded, positions


def is_fully_labelled(column: RawColumn) -> bool:
    """Whether the file has a value label for every code that the column holds."""
    value_labels = column.cells.value_labels
    return bool(value_labels) and all(cell in value_labels for cell in distinct_cells(column).cells)


def not_among(given: Label, labels: Sequence[Label]) -> str:
    texts = [label_text(label) for label in labels]
    return f"which is not one of {quote_all(texts)}.{suggest(label_text(given), texts) or ' Use one of those.'}"


def _with_value_labels(column: RawColumn, encoded: Encoded) -> tuple[Encoded, Sequence[Label]]:
    """The cells under any value labels, and the order that the source declares for them."""
    value_labels = column.cells.value_labels
    if value_labels and any(cell in value_labels for cell in encoded.cells):
        texts = {cell: value_labels.get(cell, label_text(cell)) for cell in encoded.cells}
        return encoded._replace(cells=list(texts.values())), [texts[cell] for cell in sorted(texts)]
    dtype = column.cells.series.dtype
    return encoded, dtype.categories.to_list() if isinstance(dtype, pl.Enum) else []


def _in_order(labels: list[Label], declared: Sequence[Label]) -> list[Label]:
    if not declared:
        return labels
    index = LabelIndex(labels)
    positions = [position for position in map(index.code, declared) if position >= 0]
    return [labels[position] for position in dict.fromkeys([*positions, *range(len(labels))])]


def _stated_levels(column: RawColumn, encoded: Encoded, stated: list[Label]) -> Levels:
    """The levels of the option `levels` that occur, in its order. Any other cell is refused."""
    labels = _typed_as_cells(column, encoded, stated)
    index = LabelIndex(labels)
    missing_values = column.missing_values
    positions = [index.code(cell) for cell in encoded.cells]
    if index.code(NA) == UNSEEN:
        missing_values = list(dict.fromkeys([*missing_values, NA]))
        positions = [MISSING if cell == NA else at for cell, at in zip(encoded.cells, positions, strict=True)]
    if UNSEEN in positions:
        stray = encoded.cells[positions.index(UNSEEN)]
        detail = (
            f"Column {quote(column.name)} has {quote(label_text(stray))}, which is not among its `levels`: "
            f"{quote_all(list(map(label_text, labels)))}. List it there, or in `missing_values`."
        )
        rows = np.flatnonzero(encoded.coded(positions) == UNSEEN)
        raise InvalidInput("unknown_label", detail, column.table.places(column.name, rows))
    present = {position: code for code, position in enumerate(sorted(set(positions) - {MISSING}))}
    codes = encoded.coded([present.get(position, MISSING) for position in positions])
    return Levels([labels[position] for position in present], codes, missing_values)


def _typed_as_cells(column: RawColumn, encoded: Encoded, stated: list[Label]) -> list[Label]:
    """Stated levels in the type that the column's own would have, however the option spells them."""
    texts = [tidy(label_text(level)) for level in stated]
    is_text = column.cells.typed and any(isinstance(cell, str) for cell in encoded.cells[:1])
    values = None if is_text else as_values(texts)
    labels: list[Label] = [label for label in values or () if label is not None]
    if len(labels) < len(texts):
        labels = [*texts]
    if len(set(labels)) < len(labels) or "" in labels:
        detail = f"The `levels` of column {quote(column.name)} must all differ, and none may be empty."
        raise InvalidInput("invalid_option", detail, [Place(pointer="/columns", column=column.name)])
    return labels


def _text_meanings(
    column: RawColumn, texts: list[str], values: Meanings | None, encoded: Encoded, options: ColumnOptions
) -> Meanings:
    """`values` are the numbers or booleans that the texts stand for, if all of them do."""
    if values is None:
        return [text or None for text in _one_spelling(column, texts, encoded, options)]
    if not column.cells.typed:
        return values
    # Text that was sent as text stays text, in the shortest spelling of each value.
    shortest = dict(sorted(zip(values, texts, strict=True), key=lambda pair: (len(pair[1]), pair[1]), reverse=True))
    return [None if value is None else shortest[value] for value in values]


def _one_spelling(column: RawColumn, texts: list[str], encoded: Encoded, options: ColumnOptions) -> list[str]:
    """Each text in the commonest of its spellings, if the user has said that spellings are to be merged."""
    letter_case = options.letter_case
    spellings = set(texts) - {""}
    if letter_case == "keep" or len(set(map(loosely, spellings))) == len(spellings):
        return texts
    uses: Counter[str] = Counter()
    for text, count in zip(texts, encoded.counts(), strict=True):
        uses[text] += count
    commonest: dict[str, str] = {}
    for text in sorted(spellings, key=lambda text: (-uses[text], text)):
        usual = commonest.setdefault(loosely(text), text)
        if usual != text and letter_case is None:
            difference = "letter case" if usual.casefold() == text.casefold() else "how they are typed"
            merge = column.setting('"letter_case": "merge"')
            raise InvalidInput(
                "ambiguous_levels",
                f"Column {quote(column.name)} has both {quote(usual)} and {quote(text)}, "
                f"which differ only in {difference}. "
                f'Set {merge} to make them one level, or "keep" to keep them apart.',
                column.table.places(column.name, np.flatnonzero(encoded.rows_where([each == text for each in texts]))),
            )
    return [text and commonest[loosely(text)] for text in texts]
