"""Training's look at a table: each column's type, and the columns that cannot be features."""

import re
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from oddsmith.schemas import Label, Notice
from oddsmith.tables.columns import MISSING, Codes, Columns, ColumnType, Dropped, Extent, Feature, Mask, Values
from oddsmith.tables.identifiers import FEW_LEVELS, has_id_name, is_id_number, is_row_counter, numbering, unique_text
from oddsmith.tables.options import ColumnOptions
from oddsmith.tables.sentinels import code_warnings, likely_codes
from oddsmith.tables.table import Table
from oddsmith.tables.types.categories import distinct_cells, infer_levels, is_fully_labelled
from oddsmith.tables.types.cells import Fault, RawColumn, Reading
from oddsmith.tables.types.dates import infer_dates, looks_like_date
from oddsmith.tables.types.labels import ZERO_PADDED, Encoded
from oddsmith.tables.types.missing import MISSING_MARKERS, trimmed
from oddsmith.tables.types.numbers import infer_numbers
from oddsmith.tables.types.numerals import looks_like_number
from oddsmith.tables.types.text import SAMPLE, is_dictionary, mask, spread
from oddsmith.tables.types.times import looks_like_time

_LABEL_SUFFIX = re.compile("st|nd|rd|th|[A-Z]")
_MASKED_DIGITS = re.compile("xx+|XX+")
_NO_OPTIONS = ColumnOptions()
_THREADED_ROWS = 200_000


class Column(NamedTuple):
    feature: Feature
    values: Values
    likely_codes: tuple[float, ...] = ()
    """Numbers that may mean missing."""
    extent: Extent | None = None


class Inferred(NamedTuple):
    columns: Columns
    dropped: list[Dropped]
    warnings: list[Notice]
    extents: dict[str, Extent]
    """The least and the greatest value of each number."""


@dataclass(frozen=True)
class Screening:
    """What bears on whether a column is left out as an identifier or as free text."""

    weights: Values | None = None
    has_rivals: bool = True
    """Whether there are other candidates. A model's only column is no row counter."""


def read_column(table: Table, name: str, options: ColumnOptions | None = None) -> tuple[Feature, Values]:
    """A column in whichever type it has."""
    column = _infer(table, name, options or _NO_OPTIONS, None)
    assert not isinstance(column, Dropped)
    return column.feature, column.values


def read_numbers(table: Table, name: str, options: ColumnOptions | None = None) -> tuple[Feature, Values]:
    """A column that must hold numbers, with NaN for missing."""
    options = options or _NO_OPTIONS
    column = RawColumn(table, name, options.missing_values)
    numbers = _measure(column, "number", infer_numbers(column, options.decimal))
    return numbers.feature, numbers.values


def read_labels(
    table: Table, name: str, options: ColumnOptions | None = None, *, keep_na: bool = False
) -> tuple[list[Label], Codes]:
    """Any column as its labels, and each row's code."""
    options = options or _NO_OPTIONS
    levels = infer_levels(RawColumn(table, name, options.missing_values), options, keep_na=keep_na)
    return levels.labels, levels.codes


def infer_features(
    table: Table,
    names: list[str],
    overrides: Mapping[str, ColumnOptions],
    *,
    chosen: Collection[str] = (),
    weights: Values | None = None,
) -> Inferred:
    """Type these columns. Those that the user has `chosen` stay even if they are identifiers or free text."""
    names = [table.find(name) for name in names]
    table.join_chunks(names)
    screening = Screening(weights, has_rivals=len(names) > 1)

    def infer(name: str) -> Column | Dropped:
        options = overrides.get(name, _NO_OPTIONS)
        stays = name in chosen or options.type or options.levels
        return infer_feature(table, name, options, None if stays else screening)

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        columns = list((pool.map if table.rows >= _THREADED_ROWS else map)(infer, names))
    kept = [column for column in columns if not isinstance(column, Dropped)]
    dropped = [column for column in columns if isinstance(column, Dropped)]
    features = Columns([each.feature for each in kept], [each.values for each in kept], table.rows)
    warnings = code_warnings(table, [each[:3] for each in kept])
    return Inferred(features, dropped, warnings, {each.feature.name: each.extent for each in kept if each.extent})


def infer_feature(table: Table, name: str, options: ColumnOptions, screening: Screening | None) -> Column | Dropped:
    """One column, or why it is no feature. With no `screening`, that can only be for having one value or none."""
    column = _infer(table, name, options, screening)
    return column if isinstance(column, Dropped) else _uninformative(column.feature, column.values) or column


def _infer(table: Table, name: str, options: ColumnOptions, screening: Screening | None) -> Column | Dropped:
    column = RawColumn(table, name, options.missing_values)
    series = column.scalars()
    column.refuse(*column.source_faults())
    kind = _stated_type(options) or _declared_type(column, series.dtype)
    if kind == "number":
        return _number(column, infer_numbers(column, options.decimal), screening)
    if kind == "category":
        return _category(column, options, distinct_cells(column), None)
    if kind == "date":
        return _measure(column, "date", infer_dates(column, options.format))
    if is_dictionary(series) and _lists_labels(encoded := distinct_cells(column)):
        return _category(column, options, encoded, screening)
    return _infer_text(column, column.markers.blank_text(series.cast(pl.String)), options, screening)


def _stated_type(options: ColumnOptions) -> ColumnType | None:
    if options.levels:
        return "category"
    return options.type or ("date" if options.format else None)


def _declared_type(column: RawColumn, dtype: pl.DataType) -> ColumnType | None:
    if isinstance(dtype, pl.Boolean) or is_fully_labelled(column):
        return "category"
    if dtype.is_numeric():
        return "number"
    return "date" if dtype.is_temporal() else None


def _number(column: RawColumn, numbers: Reading, screening: Screening | None) -> Column | Dropped:
    if screening and not numbers.faults and not numbers.spelling.clock and _names_rows(column, numbers, screening):
        return numbering(column.name)
    measured = _measure(column, "number", numbers)
    codes = likely_codes(numbers.values, numbers.extent) if numbers.extent and not numbers.spelling.clock else ()
    return measured._replace(likely_codes=codes) if codes else measured


def _names_rows(column: RawColumn, numbers: Reading, screening: Screening) -> bool:
    if is_id_number(column.name, numbers.values, screening.weights):
        return True
    comes_first = column.name == next(iter(column.table.columns))
    return screening.has_rivals and is_row_counter(
        column.name, numbers.values, screening.weights, comes_first=comes_first
    )


def _measure(column: RawColumn, kind: ColumnType, reading: Reading) -> Column:
    column.refuse(*reading.faults)
    feature = Feature(
        name=column.name,
        type=kind,
        missing=reading.missing,
        missing_values=column.missing_values,
        spelling=reading.spelling,
    )
    return Column(feature, reading.values, extent=reading.extent)


def _category(
    column: RawColumn, options: ColumnOptions, encoded: Encoded, screening: Screening | None
) -> Column | Dropped:
    if screening and (dropped := unique_text(column.name, encoded, screening.weights)):
        return dropped
    labels, codes, missing_values = infer_levels(column, options, encoded)
    missing = int(np.count_nonzero(codes == MISSING))
    feature = Feature(name=column.name, type="category", levels=labels, missing=missing, missing_values=missing_values)
    return Column(feature, codes)


def _infer_text(
    column: RawColumn, text: pl.Series, options: ColumnOptions, screening: Screening | None
) -> Column | Dropped:
    """A sample only tells which readings are worth trying; the whole column decides."""
    sample = _sample(text)
    date_like = set(filter(looks_like_date, set(sample)))
    if date_like and 2 * sum(cell in date_like for cell in sample) > len(sample):
        dates = infer_dates(column)
        if 2 * np.count_nonzero(~np.isnan(dates.values)) > len(text) - dates.missing:
            return _measure(column, "date", dates)
    if numbers := _numbers_in_text(column, text, sample, options):
        return _number(column, numbers, screening)
    return _category(column, options, distinct_cells(column), screening)


def _sample(text: pl.Series) -> list[str]:
    """Filled cells from all over the column."""
    cells = spread(text)
    filled = {cell for cell in set(cells) if cell and cell.strip().lower() not in MISSING_MARKERS}
    sample = [cell for cell in cells if cell in filled]
    return sample if 2 * len(sample) >= len(cells) else spread(trimmed(text).drop_nulls())


def _numbers_in_text(column: RawColumn, text: pl.Series, sample: list[str], options: ColumnOptions) -> Reading | None:
    """The column as numbers, faults and all, unless it is better taken as labels."""
    if sample and not any(looks_like_number(cell) or looks_like_time(cell) for cell in set(sample)):
        return None
    numbers = infer_numbers(column, options.decimal)
    if _MASKED_DIGITS.fullmatch(numbers.spelling.unit or ""):  # A postcode such as 941xx.
        return None
    whole = not (np.floor(numbers.values) < numbers.values).any()
    if whole and sample and (padded := text.str.contains(rf"^\s*{ZERO_PADDED.pattern}\s*$")).any():
        if not has_id_name(column.name):
            _refuse_stray_padding(column, trimmed(text).drop_nulls(), mask(padded))
        return None
    if not numbers.faults and not numbers.spelling.unit:
        return numbers
    return None if _are_labels(text, numbers, whole=whole) else numbers


def _refuse_stray_padding(column: RawColumn, text: pl.Series, padded: Mask) -> None:
    """Codes have one width, or are often padded. A rare 012 among many integers of any width may be a slip."""
    rare = 10 * np.count_nonzero(padded) < len(text) and text.str.len_bytes().n_unique() > 1
    if rare and text.n_unique() > FEW_LEVELS and text.str.contains("^-?[0-9]+$").all():
        remedy = "Set " + column.setting('"type": "number"') + ', or "category" if the values are codes.'
        column.refuse(Fault(padded, "has a leading zero, as a code would", remedy, True))


def _are_labels(text: pl.Series, numbers: Reading, *, whole: bool) -> bool:
    """Tell labels that happen to have digits from numbers with some unreadable cells."""
    unreadable = np.zeros(len(text), bool)
    for fault in numbers.faults:
        unreadable |= fault.rows & (not fault.ambiguous)
    readable = numbers.values[~np.isnan(numbers.values) & ~unreadable]
    others = text.filter(unreadable)
    good, bad, kinds = len(readable), len(others), others.n_unique()
    if len(np.unique(readable)) <= FEW_LEVELS:
        lettered = _LABEL_SUFFIX.fullmatch(numbers.spelling.unit or "") is not None  # 1st, 2nd; 4G, 5G
        habitual = bad >= max(5, 3 * kinds, 0.05 * good)  # 0, 1, 2, 3+
        return good <= bad or (whole and (lettered or habitual))
    # Codes such as ticket numbers, of which many have letters, and in many patterns.
    patterns = others.str.replace_all("[0-9]", "").n_unique()
    return kinds > FEW_LEVELS and (bad > 3 * good or (whole and patterns > FEW_LEVELS and bad > 0.2 * good))


def _lists_labels(dictionary: Encoded) -> bool:
    """A categorical column is taken at its word, even for whole numbers, unless it holds measurements or dates."""
    texts = [text for text in map(str, dictionary.cells[:SAMPLE]) if text.lower() not in MISSING_MARKERS]
    return not any(
        looks_like_date(text) or looks_like_time(text) or (looks_like_number(text) and not text.lstrip("-").isdigit())
        for text in texts
    )


def _uninformative(feature: Feature, values: Values) -> Dropped | None:
    if feature.missing == len(values):
        return Dropped(name=feature.name, reason="empty", detail="Every cell is empty.")
    if feature.missing:
        return None
    if feature.type == "category":
        constant = len(feature.levels) == 1
    else:
        constant = values[0] == values[-1] and not (values[:SAMPLE] != values[0]).any() and (values == values[0]).all()
    return Dropped(name=feature.name, reason="constant", detail="Every row has the same value.") if constant else None
