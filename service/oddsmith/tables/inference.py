"""Training's look at a table: each column's type, and the columns that cannot be features."""

import re
from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.schemas import Label
from oddsmith.tables.cells import MISSING_MARKERS, Reading, distinct, nested_faults, refuse_faults, scalars, trimmed
from oddsmith.tables.columns import MISSING, Columns, ColumnType, Dropped, Feature, Values
from oddsmith.tables.dates import looks_like_date, parse_dates
from oddsmith.tables.labels import ZERO_PADDED, Encoded, read_labels, settle_labels
from oddsmith.tables.numbers import is_currency, looks_like_number, parse_numbers
from oddsmith.tables.options import ColumnOptions
from oddsmith.tables.table import Table

_NO_OPTIONS = ColumnOptions()
_SAMPLE = 64
_FEW_LEVELS = 12
_NEARLY_ALL = 0.9
_ROW_INDEX_NAME = re.compile(r"|Unnamed: \d+|\.\.\.\d+|__index_level_\d+__")
_ID_NAME = re.compile(
    r"(?i:(?:.*[\W_])?(?:id|uuid|guid|identifier|key)|id[\W_].*|index|idx|level_0|#|no\.?|nr\.?"
    r"|(?:row|record|serial|case|customer|client|user|account|order|patient|loan|employee|invoice|member|sr|sl)"
    r"[\W_]*(?:id|no\.?|nr|num|number)|row|rownames?|obs)|.*[a-z0-9](?:Id|ID)"
)


def read_numbers(table: Table, name: str) -> NDArray[np.float64]:
    """A column that must hold numbers, with NaN for missing."""
    name = table.find(name)
    reading = parse_numbers(table, name)
    refuse_faults(table, name, reading.faults)
    return reading.values


def read_column(table: Table, name: str, options: ColumnOptions | None = None) -> tuple[Feature, Values]:
    column = _infer(table, table.find(name), options or _NO_OPTIONS, keep=True)
    assert not isinstance(column, Dropped)
    return column


def infer_features(
    table: Table, names: list[str], overrides: Mapping[str, ColumnOptions], *, chosen: bool
) -> tuple[Columns, list[Dropped]]:
    """Type these columns. If the user has `chosen` them, identifiers and free text stay."""
    features, values, dropped = [], [], []
    for name in map(table.find, names):
        options = overrides.get(name, _NO_OPTIONS)
        column = _infer(table, name, options, keep=chosen or options.type is not None)
        if isinstance(column, Dropped):
            dropped.append(column)
        elif uninformative := _uninformative(*column):
            dropped.append(uninformative)
        else:
            features.append(column[0])
            values.append(column[1])
    return Columns(features, values, table.rows), dropped


def _infer(table: Table, name: str, options: ColumnOptions, *, keep: bool) -> tuple[Feature, Values] | Dropped:
    cells = scalars(table, name)
    refuse_faults(table, name, nested_faults(cells))
    dtype = cells.series.dtype
    kind = options.type or ("date" if options.format or dtype.is_temporal() else None)
    if kind == "category" or (kind is None and isinstance(dtype, pl.Boolean)):
        return _category(name, *read_labels(table, name, options))
    if kind == "date":
        return _measure(table, name, "date", parse_dates(table, name, format=options.format))
    if kind == "number" or dtype.is_numeric():
        numbers = parse_numbers(table, name, decimal=options.decimal)
    else:
        numbers = _numbers_in_text(table, name, cells.series, options)
        if numbers is None:
            return _infer_text(table, name, cells.series, options, keep=keep)
    if not keep and _is_numbering(name, numbers):
        return Dropped(name=name, reason="identifier", detail="It numbers the rows. Name it in `features` to keep it.")
    return _measure(table, name, "number", numbers)


def _measure(table: Table, name: str, kind: ColumnType, reading: Reading) -> tuple[Feature, Values]:
    refuse_faults(table, name, reading.faults)
    return Feature(
        name=name, type=kind, levels=[], pooled=[], missing=reading.missing, spelling=reading.spelling
    ), reading.values


def _category(name: str, levels: list[Label], codes: Values) -> tuple[Feature, Values]:
    return Feature(name=name, type="category", levels=levels, missing=int(np.count_nonzero(codes == MISSING))), codes


def _sample(text: pl.Series) -> list[str]:
    """Filled cells from all over the column."""

    def filled(series: pl.Series) -> list[str]:
        spread = series.gather_every(len(series) // _SAMPLE) if len(series) > 16 * _SAMPLE else series
        cells = spread.to_list()[:: max(1, len(spread) // _SAMPLE)]
        return [cell for cell in cells if cell and cell.strip().lower() not in MISSING_MARKERS]

    cells = filled(text)
    return cells if 2 * len(cells) >= min(_SAMPLE, len(text)) else filled(trimmed(text).drop_nulls())


def _numbers_in_text(table: Table, name: str, text: pl.Series, options: ColumnOptions) -> Reading | None:
    """The column as numbers, faults and all, unless it is better taken as labels or dates."""
    sample = set(_sample(text))
    if sample and not any(map(looks_like_number, sample)):
        return None
    if sample and 2 * sum(map(looks_like_date, sample)) > len(sample):
        return None
    numbers = parse_numbers(table, name, decimal=options.decimal)
    values = numbers.values
    whole = not (values != np.floor(values))[~np.isnan(values)].any()
    declared = isinstance(table.columns[name].series.dtype, pl.Categorical | pl.Enum)
    if whole and sample and (declared or text.str.contains(rf"^\s*{ZERO_PADDED.pattern}\s*$").any()):
        return None
    unit = numbers.spelling.unit
    faults = [fault.rows for fault in numbers.faults if not fault.ambiguous]
    if not faults and (unit is None or is_currency(unit)):
        return numbers
    unreadable = np.logical_or.reduce(faults) if faults else np.zeros(len(values), bool)
    readable = ~np.isnan(values) & ~unreadable
    good, bad = np.count_nonzero(readable), np.count_nonzero(unreadable)
    few_numbers = len(np.unique(values[readable])) <= _FEW_LEVELS
    if whole and few_numbers:
        # Levels such as 1st, 2nd, 3rd, or 0, 1, 2, 3+.
        labels = (unit and unit != "%" and not is_currency(unit)) or good <= bad or (bad >= 5 and bad > 0.05 * good)
        return None if labels else numbers
    kinds_of_bad = text.filter(unreadable).n_unique()
    # Codes such as ticket numbers, many of which have letters.
    codes = kinds_of_bad > _FEW_LEVELS and bad > (0.2 if whole else 3) * good
    return None if codes or (few_numbers and good <= bad) else numbers


def _infer_text(
    table: Table, name: str, text: pl.Series, options: ColumnOptions, *, keep: bool
) -> tuple[Feature, Values] | Dropped:
    sample = _sample(text)
    if 2 * sum(map(looks_like_date, sample)) > len(sample):
        dates = parse_dates(table, name)
        if 2 * np.count_nonzero(~np.isnan(dates.values)) > table.rows - dates.missing:
            return _measure(table, name, "date", dates)
    cells, positions = distinct(text)
    if not keep and (dropped := _unique_text(name, len(cells), len(text) - text.null_count(), sample)):
        return dropped
    return _category(name, *settle_labels(table, name, Encoded(cells.to_list(), positions), options))


def _unique_text(name: str, kinds: int, filled: int, sample: list[str]) -> Dropped | None:
    if kinds < 3 or 2 * kinds <= filled or not sample:
        return None
    remedy = "Name it in `features` to keep it."
    if filled >= 8 and sum(len(cell.split()) for cell in sample) >= 4 * len(sample):
        return Dropped(name=name, reason="free_text", detail=f"It holds free text. {remedy}")
    if kinds >= _NEARLY_ALL * filled and (filled >= 8 or _ID_NAME.fullmatch(name) or _ROW_INDEX_NAME.fullmatch(name)):
        return Dropped(name=name, reason="identifier", detail=f"Nearly every row has its own value. {remedy}")
    return None


def _is_numbering(name: str, numbers: Reading) -> bool:
    row_index = _ROW_INDEX_NAME.fullmatch(name)
    if numbers.faults or not (row_index or _ID_NAME.fullmatch(name)):
        return False
    values = numbers.values[~np.isnan(numbers.values)] if numbers.missing else numbers.values
    if len(values) < 2 or not np.array_equal(values, np.floor(values)):
        return False
    # Integers too long for a float may differ in digits that it has lost.
    return bool(row_index or np.diff(np.sort(values)).all() or np.abs(values).max() > 2**53)


def _uninformative(feature: Feature, values: Values) -> Dropped | None:
    if feature.missing == len(values):
        return Dropped(name=feature.name, reason="empty", detail="Every cell is empty.")
    if feature.missing:
        return None
    if feature.type == "category":
        constant = len(feature.levels) == 1
    else:
        constant = values[0] == values[-1] and not (values[:_SAMPLE] != values[0]).any() and (values == values[0]).all()
    return Dropped(name=feature.name, reason="constant", detail="Every row has the same value.") if constant else None
