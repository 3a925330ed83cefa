"""Cells as labels: the classes of a target, and the levels of a category."""

import math
import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from oddsmith.errors import InvalidInput, Place, suggest
from oddsmith.schemas import Label, label_text
from oddsmith.tables.cells import MISSING_MARKERS, distinct, nested_faults, refuse_faults, scalars, setting
from oddsmith.tables.columns import MISSING, UNSEEN, Codes
from oddsmith.tables.options import ColumnOptions
from oddsmith.tables.table import Table, fold, quote, quote_all, tidy

_BOOLEANS = {"false": False, "true": True}
_WHOLE = re.compile(r"([+-]?[0-9]{1,300})(?:[.,]0{1,2}|\.0*)?")
_FRACTIONAL = re.compile(r"[+-]?(?:[0-9]*\.[0-9]+|[0-9]+,(?![0-9]{3}$)[0-9]+|[0-9]+(?=[eE]))(?:[eE][+-]?[0-9]+)?")
ZERO_PADDED = re.compile(r"0[0-9]+")
_SMALL_RANGE = 1024


class Encoded(NamedTuple):
    """A column as its distinct cells, and each row's position among them."""

    cells: list[Label]
    positions: Codes

    def coded(self, codes: Sequence[int]) -> Codes:
        """Each row's code, given each distinct cell's."""
        return np.array([*codes, MISSING], np.int32).take(self.positions)

    def counts(self) -> list[int]:
        return np.bincount(self.positions + 1, minlength=len(self.cells) + 1)[1:].tolist()


def encode(series: pl.Series) -> Encoded:
    dtype = series.dtype
    if dtype.is_integer() or isinstance(dtype, pl.Boolean | pl.Float64):
        encoded = _encode_small_integers(series)
        if encoded:
            return encoded
    if isinstance(dtype, pl.Datetime):
        series = series.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
    cells, positions = distinct(series.cast(pl.String))
    if dtype.is_integer():
        return Encoded(cells.cast(dtype).to_list(), positions)
    if dtype.is_float():
        return Encoded([_simplest(value) for value in cells.cast(pl.Float64).to_list()], positions)
    return Encoded(cells.to_list(), positions)


def _encode_small_integers(series: pl.Series) -> Encoded | None:
    """Most targets are a few small integers, which need no hashing."""
    boolean = isinstance(series.dtype, pl.Boolean)
    values = series.cast(pl.Float64).to_numpy() if series.has_nulls() or boolean else series.to_numpy()
    if series.has_nulls():
        values = np.where(np.isnan(values), np.nanmax(values, initial=-np.inf) + 1 if len(values) else 0, values)
    if not len(values):
        return Encoded([], np.empty(0, np.int32))
    low, high = values.min(), values.max()
    if not -_SMALL_RANGE < low <= high < _SMALL_RANGE:
        return None
    offsets = values.astype(np.intp)
    if values.dtype.kind == "f" and not np.array_equal(offsets, values):
        return None
    offsets -= int(low)
    present = np.flatnonzero(np.bincount(offsets))[: -1 if series.has_nulls() else None]
    positions = np.full(int(high) - int(low) + 1, MISSING, np.int32)
    positions[present] = np.arange(len(present))
    return Encoded((present + int(low)).astype(bool if boolean else int).tolist(), positions.take(offsets))


def _simplest(number: float) -> int | float:
    return int(number) if number.is_integer() and abs(number) < 2**63 else number


def _number(text: str) -> int | float | None:
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    if _FRACTIONAL.fullmatch(text) and math.isfinite(number := float(text.replace(",", "."))):
        return _simplest(number)
    return None


def read_labels(table: Table, name: str, options: ColumnOptions | None = None) -> tuple[list[Label], Codes]:
    """Any column as its sorted labels, and each row's code."""
    name = table.find(name)
    cells = scalars(table, name, as_written=True)
    refuse_faults(table, name, nested_faults(cells))
    return settle_labels(table, name, encode(cells.series), options)


def settle_labels(
    table: Table, name: str, encoded: Encoded, options: ColumnOptions | None
) -> tuple[list[Label], Codes]:
    meanings: list[Label | None]
    if encoded.cells and isinstance(encoded.cells[0], str):
        texts = [tidy(str(cell)) for cell in encoded.cells]
        keeps_text = table.columns[name].typed and table.columns[name].series.dtype != pl.Binary
        meanings = (not keeps_text and _typed_labels(texts)) or _text_labels(table, name, texts, encoded, options)
    else:
        meanings = [None if cell != cell else cell for cell in encoded.cells]
        if math.inf in meanings or -math.inf in meanings:
            rows = np.flatnonzero(encoded.coded([abs(cell) == math.inf for cell in encoded.cells]) == 1)  # type: ignore[arg-type]
            detail = f"Column {quote(name)} has an infinite value. Give a finite number, or leave the cell empty."
            raise InvalidInput("unreadable_cell", detail, table.places(name, rows))
    labels = sorted({label for label in meanings if label is not None})
    codes = {label: code for code, label in enumerate(labels)}
    return labels, encoded.coded([MISSING if label is None else codes[label] for label in meanings])


def _typed_labels(texts: list[str]) -> list[Label | None] | None:
    """The booleans or numbers that untyped text stands for, unless that would merge labels such as 07 and 7."""
    given = [text for text in texts if text.lower() not in MISSING_MARKERS]
    if given and all(text.lower() in _BOOLEANS for text in given):
        return [_BOOLEANS.get(text.lower()) for text in texts]
    if not given or any(_number(text) is None or ZERO_PADDED.fullmatch(text) for text in given):
        return None
    fractions = {text: number for text in given if isinstance(number := _number(text), float)}
    if len(set(fractions.values())) < len(fractions):
        return None
    return [_number(text) for text in texts]


def _text_labels(
    table: Table, name: str, texts: list[str], encoded: Encoded, options: ColumnOptions | None
) -> list[Label | None]:
    letter_case = options.letter_case if options else None
    spellings = set(texts)
    if letter_case == "keep" or len({text.casefold() for text in spellings}) == len(spellings):
        return [text or None for text in texts]
    uses = dict.fromkeys(spellings, 0)
    for text, count in zip(texts, encoded.counts(), strict=True):
        uses[text] += count
    commonest: dict[str, str] = {}
    for text in sorted(spellings, key=lambda text: (-uses[text], text)):
        usual = commonest.setdefault(text.casefold(), text)
        if usual != text and letter_case is None:
            rows = np.flatnonzero(encoded.coded([each == text for each in texts]) == 1)
            merge = setting(name, '"letter_case": "merge"')
            raise InvalidInput(
                "ambiguous_levels",
                f"Column {quote(name)} has both {quote(usual)} and {quote(text)}, which differ only in letter case. "
                f'Set {merge} to make them one level, or "keep" to keep them apart.',
                table.places(name, rows),
            )
    return [commonest[text.casefold()] or None for text in texts]


class LabelIndex:
    """Finds the known label that a cell means: the same one, else the only one that it could be a spelling of."""

    def __init__(self, labels: Sequence[Label]) -> None:
        self._labels = labels
        self._exact = {label_text(label): code for code, label in enumerate(labels)}

    def code(self, cell: Label) -> int:
        """The label's position, MISSING or UNSEEN."""
        text = label_text(_simplest(cell) if isinstance(cell, float) else cell)
        if cell != cell:
            return MISSING
        if text in self._exact:
            return self._exact[text]
        text = tidy(text)
        if not text or (not self._is_text and text.lower() in MISSING_MARKERS):
            return MISSING
        for key in (text, fold(text), self._value(cell, text)):
            code = self._exact.get(key) if key is text else self._loose.get(key)  # type: ignore[arg-type]
            if code is not None:
                return code
        return UNSEEN

    def _value(self, cell: Label, text: str) -> float | None:
        """The number to look for. Among text labels 07 is not 7, nor 1.10 1.1, though 1.0 is 1."""
        number = _number(text)
        if self._is_text and isinstance(cell, str) and (isinstance(number, float) or text.isdigit()):
            return None
        return number

    @cached_property
    def _is_text(self) -> bool:
        return not self._labels or isinstance(self._labels[0], str)

    @cached_property
    def _loose(self) -> dict[str | float | None, int]:
        loose: dict[str | float | None, int] = {}
        for text, code in self._exact.items():
            label = self._labels[code]
            for key in (text.casefold(), _number(label) if isinstance(label, str) else label):
                loose[key] = UNSEEN if key in loose else code
        loose.pop(None, None)
        return loose


def find_label(given: Label, labels: list[Label], option: str) -> int:
    """The position of the label that an option names."""
    code = LabelIndex(labels).code(given)
    if code < 0:
        detail = f"`{option}` names {quote(label_text(given))}, {_not_among(given, labels)}"
        raise InvalidInput("unknown_label", detail, [Place(pointer="/" + option.lstrip("/"))])
    return code


def read_classes(table: Table, name: str, classes: list[Label]) -> Codes:
    """Each row's position among known classes, or MISSING."""
    name = table.find(name)
    cells = scalars(table, name, as_written=True)
    refuse_faults(table, name, nested_faults(cells))
    encoded, index = encode(cells.series), LabelIndex(classes)
    known = [index.code(cell) for cell in encoded.cells]
    codes = encoded.coded(known)
    if UNSEEN in known:
        rows = np.flatnonzero(codes == UNSEEN)
        label = encoded.cells[encoded.positions[rows[0]]]
        detail = f"Column {quote(name)} has the label {quote(label_text(label))}, {_not_among(label, classes)}"
        raise InvalidInput("unknown_label", detail, table.places(name, rows))
    return codes


def _not_among(given: Label, labels: list[Label]) -> str:
    texts = [label_text(label) for label in labels]
    return f"which is not one of {quote_all(texts)}.{suggest(label_text(given), texts) or ' Use one of those.'}"


def read_target(table: Table, name: str, options: ColumnOptions | None = None) -> tuple[list[Label], Codes]:
    """The classes and each row's code, once it is clear that the column can be classified."""
    name = table.find(name)
    if not table.rows:
        raise InvalidInput("empty_table", "The table has no rows. Send at least one row of each class.")
    classes, codes = read_labels(table, name, options)
    subject, places = f"The target {quote(name)}", [Place(column=name)]
    if len(classes) < 2:
        has = f"has only one class, {quote(label_text(classes[0]))}" if classes else "is empty"
        raise InvalidInput("one_class", f"{subject} {has}. A classifier needs rows of at least two classes.", places)
    declared = options is not None and options.type == "category"
    if not declared and _looks_continuous(classes, table.rows, table.limits.max_classes):
        raise InvalidInput(
            "continuous_target",
            f"{subject} looks continuous: it has {len(classes):,} distinct numbers. Oddsmith predicts classes, so cut "
            "it into bands or choose another column. If each number is a class, set "
            + setting(name, '"type": "category"')
            + ".",
            places,
        )
    if len(classes) > table.limits.max_classes:
        raise InvalidInput(
            "too_many_classes",
            f"{subject} has {len(classes):,} classes, and the limit is {table.limits.max_classes:,}. "
            "Choose another column, merge classes, or raise the setting max_classes.",
            places,
        )
    return classes, codes


def _looks_continuous(classes: list[Label], rows: int, max_classes: int) -> bool:
    if isinstance(classes[0], str | bool) or len(classes) == 2:
        return False
    if any(isinstance(label, float) for label in classes):
        return len(classes) > min(10, rows / 2)
    return len(classes) > 20 and len(classes) > min(rows / 5, max(max_classes, 200))
