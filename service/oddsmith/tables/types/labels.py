"""Cells as labels: the classes of a target, and the levels of a category."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
import polars as pl

from oddsmith.errors import InvalidInput
from oddsmith.schemas import Label, label_text
from oddsmith.tables.columns import MISSING, UNSEEN, Codes, Mask
from oddsmith.tables.options import ColumnOptions
from oddsmith.tables.table import Table, quote, tidy
from oddsmith.tables.types.cells import (
    MISSING_MARKERS,
    Fault,
    distinct,
    is_dictionary,
    nested_faults,
    refuse_faults,
    scalars,
    setting,
)

ZERO_PADDED = re.compile(r"0[0-9]+")

_BOOLEANS = {"false": False, "true": True}
_WHOLE = re.compile(r"([+-]?[0-9]{1,300})(?:,0{1,2}|\.0*)?")
_FRACTIONAL = re.compile(r"[+-]?(?:[0-9]*\.[0-9]+|[0-9]+,(?![0-9]{3}$)[0-9]+|[0-9]+(?=[eE]))(?:[eE][+-]?[0-9]+)?")
_SMALL_RANGE = 1024
Meanings = list[Label | None]
"""The label of each distinct cell, or None for missing."""


class Encoded(NamedTuple):
    """A column as its distinct cells, and each row's position among them."""

    cells: list[Label]
    positions: Codes

    def coded(self, codes: Sequence[int]) -> Codes:
        """Each row's code, given each distinct cell's."""
        return np.array([*codes, MISSING], np.int32).take(self.positions)

    def rows_where(self, flags: Sequence[bool]) -> Mask:
        return np.array([*flags, False]).take(self.positions)

    def counts(self) -> list[int]:
        return np.bincount(self.positions + 1, minlength=len(self.cells) + 1)[1:].tolist()


def encode(series: pl.Series) -> Encoded:
    dtype = series.dtype
    if (dtype.is_numeric() or isinstance(dtype, pl.Boolean)) and (encoded := _encode_small_integers(series)):
        return encoded
    if isinstance(dtype, pl.Datetime):
        series = series.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
    cells, positions = distinct(series if is_dictionary(series) else series.cast(pl.String))
    if dtype.is_integer():
        return Encoded(cells.cast(dtype).to_list(), positions)
    if dtype.is_float():
        return Encoded([_simplest(value) for value in cells.cast(pl.Float64).to_list()], positions)
    if isinstance(dtype, pl.Boolean):
        return Encoded([cell == "true" for cell in cells], positions)
    return Encoded(cells.to_list(), positions)


def _encode_small_integers(series: pl.Series) -> Encoded | None:
    """Most targets are a few small integers, which need no hashing."""
    boolean = isinstance(series.dtype, pl.Boolean)
    if series.has_nulls() or not len(series) or isinstance(series.dtype, pl.Int128 | pl.UInt128):
        return None
    values = series.to_numpy()
    if not -_SMALL_RANGE < float(values.min()) <= float(values.max()) < _SMALL_RANGE:
        return None
    offsets = values.astype(np.intp)
    if values.dtype.kind == "f" and not np.array_equal(offsets, values):
        return None
    low = offsets.min()
    offsets -= low
    present = np.bincount(offsets) > 0
    cells = (np.flatnonzero(present) + low).astype(bool if boolean else int).tolist()
    return Encoded(cells, (np.cumsum(present, dtype=np.int32) - 1).take(offsets))


def _simplest(number: float) -> int | float:
    return int(number) if number.is_integer() and abs(number) < 2**63 else number


def number_in(text: str) -> int | float | None:
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    if _FRACTIONAL.fullmatch(text) and math.isfinite(number := float(text.replace(",", "."))):
        return _simplest(number)
    return None


def _loosely(text: str) -> str:
    """What is left of a label without its letter case, the width of its letters and a final period."""
    return (text if text.isascii() else unicodedata.normalize("NFKC", text)).casefold().removesuffix(".")


def read_labels(table: Table, name: str, options: ColumnOptions | None = None) -> tuple[list[Label], Codes]:
    """Any column as its sorted labels, and each row's code."""
    name = table.find(name)
    return settle_labels(table, name, read_cells(table, name), options)


def read_cells(table: Table, name: str) -> Encoded:
    cells = scalars(table, name, as_written=True)
    refuse_faults(table, name, nested_faults(cells))
    return encode(cells.series)


def settle_labels(
    table: Table, name: str, encoded: Encoded, options: ColumnOptions | None
) -> tuple[list[Label], Codes]:
    if encoded.cells and isinstance(encoded.cells[0], str):
        meanings = _text_meanings(table, name, encoded, options)
    else:
        meanings = [None if cell != cell else cell for cell in encoded.cells]
    if math.inf in meanings or -math.inf in meanings:
        rows = encoded.rows_where([cell in (math.inf, -math.inf) for cell in meanings])
        refuse_faults(table, name, (Fault(rows, "is infinite", "Give a finite number, or leave the cell empty."),))
    labels = sorted({label for label in meanings if label is not None})
    codes = {label: code for code, label in enumerate(labels)}
    return labels, encoded.coded([MISSING if label is None else codes[label] for label in meanings])


def _text_meanings(table: Table, name: str, encoded: Encoded, options: ColumnOptions | None) -> Meanings:
    texts = [tidy(str(cell)) for cell in encoded.cells]
    values = _as_values(texts)
    if values is None:
        return [text or None for text in _one_spelling(table, name, texts, encoded, options)]
    if not table.columns[name].typed:
        return values
    # Text that was sent as text stays text, in the shortest spelling of each value.
    shortest = dict(sorted(zip(values, texts, strict=True), key=lambda pair: (len(pair[1]), pair[1]), reverse=True))
    return [None if value is None else shortest[value] for value in values]


def _as_values(texts: list[str]) -> Meanings | None:
    """The booleans or numbers that text stands for, unless that would merge labels such as 07 and 7."""
    given = [text for text in texts if text.lower() not in MISSING_MARKERS]
    if given and all(text.lower() in _BOOLEANS for text in given):
        return [_BOOLEANS.get(text.lower()) for text in texts]
    if not given or any(number_in(text) is None or ZERO_PADDED.fullmatch(text) for text in given):
        return None
    fractions = {text: number for text in given if isinstance(number := number_in(text), float)}
    return [number_in(text) for text in texts] if len(set(fractions.values())) == len(fractions) else None


def _one_spelling(
    table: Table, name: str, texts: list[str], encoded: Encoded, options: ColumnOptions | None
) -> list[str]:
    """Each text in the commonest of its spellings, if the user has said that spellings are to be merged."""
    letter_case = options.letter_case if options else None
    spellings = set(texts) - {""}
    if letter_case == "keep" or len(set(map(_loosely, spellings))) == len(spellings):
        return texts
    uses: Counter[str] = Counter()
    for text, count in zip(texts, encoded.counts(), strict=True):
        uses[text] += count
    commonest: dict[str, str] = {}
    for text in sorted(spellings, key=lambda text: (-uses[text], text)):
        usual = commonest.setdefault(_loosely(text), text)
        if usual != text and letter_case is None:
            difference = "letter case" if usual.casefold() == text.casefold() else "how they are typed"
            merge = setting(name, '"letter_case": "merge"')
            raise InvalidInput(
                "ambiguous_levels",
                f"Column {quote(name)} has both {quote(usual)} and {quote(text)}, which differ only in {difference}. "
                f'Set {merge} to make them one level, or "keep" to keep them apart.',
                table.places(name, np.flatnonzero(encoded.rows_where([each == text for each in texts]))),
            )
    return [text and commonest[_loosely(text)] for text in texts]


class LabelIndex:
    """Finds the known label that a cell means: the same one, else the only one that it could be a spelling of."""

    def __init__(self, labels: Sequence[Label]) -> None:
        self._labels = labels
        self._is_text = not labels or isinstance(labels[0], str)
        texts = cast("Sequence[str]", labels) if self._is_text else map(label_text, labels)
        self._exact = dict(zip(texts, range(len(labels)), strict=True))

    def code(self, cell: Label) -> int:
        """The label's position, MISSING or UNSEEN."""
        if cell != cell:
            return MISSING
        text = tidy(label_text(_simplest(cell) if isinstance(cell, float) else cell))
        if text in self._exact:
            return self._exact[text]
        if not text:
            return MISSING
        if _loosely(text) in self._loose:
            return self._loose[_loosely(text)]
        if text.lower() in MISSING_MARKERS and self._all_values:
            return MISSING
        number = number_in(text)
        # Among text labels 07 is not 7, nor is 1.10 1.1; but 1.0 is 1, and the number 7 may be a shortened 007.
        as_written = self._is_text and isinstance(cell, str) and (isinstance(number, float) or text.isdigit())
        if number is None or as_written:
            return UNSEEN
        return self._exact.get(str(number), self._loose.get(number, UNSEEN))

    @cached_property
    def _all_values(self) -> bool:
        return not self._is_text or _as_values(list(self._exact)) is not None

    @cached_property
    def _loose(self) -> dict[Label | None, int]:
        loose: dict[Label | None, int] = {}
        for text, code in self._exact.items():
            label = self._labels[code]
            for key in (_loosely(text), number_in(label) if isinstance(label, str) else label):
                loose[key] = UNSEEN if key in loose else code
        return loose
