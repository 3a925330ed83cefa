"""Labels, which are the classes of a target and the levels of a category, and the cells that spell them."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import NamedTuple, cast

import numpy as np
import polars as pl

from oddsmith.schemas import Label, label_text
from oddsmith.tables.columns import MISSING, UNSEEN, Codes, Mask
from oddsmith.tables.table import tidy
from oddsmith.tables.types.missing import MISSING_MARKERS
from oddsmith.tables.types.numerals import unmistakable
from oddsmith.tables.types.text import as_text, distinct, is_dictionary, number_in, simplest

ZERO_PADDED = re.compile(r"0[0-9]+")

_BOOLEANS = {"false": False, "true": True}
_INTERVAL = re.compile(r"[(\[][-0-9.einf]+, [-0-9.einf]+[)\]]")
_ZERO_DECIMAL = re.compile(r"\.0\b")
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

    def without(self, flags: Sequence[bool]) -> "Encoded":
        """With these of the distinct cells made missing."""
        if not any(flags):
            return self
        kept = ~np.array(flags)
        renumbered = np.where(kept, np.cumsum(kept) - 1, MISSING)
        return Encoded(list(compress(self.cells, kept)), self.coded(renumbered.tolist()))

    def counts(self) -> list[int]:
        return np.bincount(self.positions + 1, minlength=len(self.cells) + 1)[1:].tolist()


def encode(series: pl.Series) -> Encoded:
    dtype = series.dtype
    if (dtype.is_numeric() or isinstance(dtype, pl.Boolean)) and (encoded := _encode_small_integers(series)):
        return encoded
    cells, positions = distinct(series if is_dictionary(series) else as_text(series))
    if dtype.is_integer():
        return Encoded(cells.cast(dtype).to_list(), positions)
    if dtype.is_float():
        return Encoded([simplest(value) for value in cells.cast(pl.Float64).to_list()], positions)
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


def loosely(text: str) -> str:
    """What is left of a label without its letter case, the width of its letters and a final period."""
    if text[:1] in "([" and _INTERVAL.fullmatch(text):
        return _ZERO_DECIMAL.sub("", text)  # Beside a gap, pandas writes (0, 9] as (0.0, 9.0].
    return (text if text.isascii() else unicodedata.normalize("NFKC", text)).casefold().removesuffix(".")


def as_values(texts: list[str]) -> Meanings | None:
    """The booleans or numbers that text stands for, unless that would merge labels such as 07 and 7."""
    given = [text for text in texts if text.lower() not in MISSING_MARKERS]
    if given and all(text.lower() in _BOOLEANS for text in given):
        return [_BOOLEANS.get(text.lower()) for text in texts]
    if not given or any(number_in(text) is None or ZERO_PADDED.fullmatch(text) for text in given):
        return None
    fractions = {text: number for text in given if isinstance(number := number_in(text), float)}
    return [number_in(text) for text in texts] if len(set(fractions.values())) == len(fractions) else None


def _is_own_label(text: str, number: float) -> bool:
    """Among text labels 07 is not 7, nor is 1.10 1.1. But 1.0 is 1, and 7 may be what a spreadsheet left of 007."""
    if isinstance(number, float):
        return text not in (str(number), unmistakable(str(number)))
    return ZERO_PADDED.fullmatch(text) is not None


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
        text = tidy(label_text(simplest(cell) if isinstance(cell, float) else cell))
        if text in self._exact:
            return self._exact[text]
        if not text:
            return MISSING
        if loosely(text) in self._loose:
            return self._loose[loosely(text)]
        if text.lower() in MISSING_MARKERS and self.all_values:
            return MISSING
        number = number_in(text)
        if number is None or (self._is_text and _is_own_label(text, number)):
            return UNSEEN
        return self._exact.get(str(number), self._loose.get(number, UNSEEN))

    @cached_property
    def all_values(self) -> bool:
        """Whether the labels are numbers or booleans, among which a word such as `null` is missing."""
        return not self._is_text or as_values(list(self._exact)) is not None

    @cached_property
    def _loose(self) -> dict[Label | None, int]:
        loose: dict[Label | None, int] = {}
        for text, code in self._exact.items():
            label = self._labels[code]
            for key in (loosely(text), number_in(label) if isinstance(label, str) else label):
                loose[key] = UNSEEN if key in loose else code
        return loose
