"""Training's look at a table: each column's type, and the columns that cannot be features."""

import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.schemas import Label
from oddsmith.tables.columns import MISSING, Columns, ColumnType, Dropped, Feature, Mask, Values
from oddsmith.tables.options import ColumnOptions
from oddsmith.tables.table import Table
from oddsmith.tables.types.cells import (
    MISSING_MARKERS,
    Fault,
    Reading,
    is_dictionary,
    mask,
    nested_faults,
    refuse_faults,
    scalars,
    setting,
    trimmed,
)
from oddsmith.tables.types.dates import looks_like_date, parse_dates
from oddsmith.tables.types.labels import ZERO_PADDED, Encoded, encode, read_labels, settle_labels
from oddsmith.tables.types.numbers import looks_like_number, parse_numbers

Column = tuple[Feature, Values]

_TO_KEEP = "Name it in `features` to keep it."
_LABEL_SUFFIX = re.compile("st|nd|rd|th|[A-Z]")
_MASKED_DIGITS = re.compile("xx+|XX+")
_NO_OPTIONS = ColumnOptions()
_THREADED_ROWS = 200_000
_SAMPLE = 64
_FEW_LEVELS = 12
_MANY_LEVELS = 50
_ENOUGH_ROWS = 8
_NEARLY_ALL = 0.9
_ROW_INDEX_NAME = re.compile(r"|Unnamed: \d+|\.\.\.\d+|__index_level_\d+__")
_ID_NAME = re.compile(
    rf"{_ROW_INDEX_NAME.pattern}|"
    r"(?i:(?:.*[\W_])?(?:id|uuid|guid|identifier|key)|id[\W_].*|index|idx|level_0|#|no\.?|nr\.?"
    r"|(?:row|record|serial|case|customer|client|user|account|order|patient|loan|employee|invoice|member|sr|sl"
    r"|application|booking|card|claim|encounter|phone|policy|respondent|student|subject|ticket|transaction)"
    r"[\W_]*(?:id|no\.?|nb?r|num|number)|row|rownames?|obs)|.*[a-z0-9](?:Id|ID)"
)


def read_numbers(table: Table, name: str) -> NDArray[np.float64]:
    """A column that must hold numbers, with NaN for missing."""
    name = table.find(name)
    reading = parse_numbers(table, name)
    refuse_faults(table, name, reading.faults)
    return reading.values


def read_column(table: Table, name: str, options: ColumnOptions | None = None) -> Column:
    column = _infer(table, table.find(name), options or _NO_OPTIONS, keep=True)
    assert not isinstance(column, Dropped)
    return column


def infer_features(
    table: Table, names: list[str], overrides: Mapping[str, ColumnOptions], *, chosen: bool
) -> tuple[Columns, list[Dropped]]:
    """Type these columns. If the user has `chosen` them, identifiers and free text stay."""
    features, values, dropped = [], [], []
    names = [table.find(name) for name in names]
    table.join_chunks(names)

    def infer(name: str) -> Column | Dropped:
        options = overrides.get(name, _NO_OPTIONS)
        return _infer(table, name, options, keep=chosen or options.type is not None)

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        columns = list((pool.map if table.rows >= _THREADED_ROWS else map)(infer, names))
    for column in columns:
        if isinstance(column, Dropped):
            dropped.append(column)
        elif uninformative := _uninformative(*column):
            dropped.append(uninformative)
        else:
            features.append(column[0])
            values.append(column[1])
    return Columns(features, values, table.rows), dropped


def _infer(table: Table, name: str, options: ColumnOptions, *, keep: bool) -> Column | Dropped:
    cells = scalars(table, name)
    refuse_faults(table, name, nested_faults(cells))
    dtype = cells.series.dtype
    kind = options.type or ("date" if options.format else _declared_type(dtype))
    if kind == "number":
        return _number(table, name, parse_numbers(table, name, decimal=options.decimal), keep=keep)
    if kind == "category":
        return _category(name, *read_labels(table, name, options))
    if kind == "date":
        return _measure(table, name, "date", parse_dates(table, name, format=options.format))
    if is_dictionary(cells.series) and _lists_labels(encoded := encode(cells.series)):
        return _text_category(table, name, encoded, options, keep=keep)
    return _infer_text(table, name, cells.series.cast(pl.String), options, keep=keep)


def _declared_type(dtype: pl.DataType) -> ColumnType | None:
    if dtype.is_numeric():
        return "number"
    if dtype.is_temporal():
        return "date"
    return "category" if isinstance(dtype, pl.Boolean) else None


def _number(table: Table, name: str, numbers: Reading, *, keep: bool) -> Column | Dropped:
    if not keep and _is_numbering(name, numbers):
        return Dropped(name=name, reason="identifier", detail=f"It numbers the rows. {_TO_KEEP}")
    return _measure(table, name, "number", numbers)


def _measure(table: Table, name: str, kind: ColumnType, reading: Reading) -> Column:
    refuse_faults(table, name, reading.faults)
    feature = Feature(name=name, type=kind, missing=reading.missing, spelling=reading.spelling)
    return feature, reading.values


def _category(name: str, levels: list[Label], codes: Values) -> Column:
    return Feature(name=name, type="category", levels=levels, missing=int(np.count_nonzero(codes == MISSING))), codes


def _sample(text: pl.Series) -> list[str]:
    """Filled cells from all over the column."""
    cells = _spread(text)
    filled = {cell for cell in set(cells) if cell and cell.strip().lower() not in MISSING_MARKERS}
    sample = [cell for cell in cells if cell in filled]
    return sample if 2 * len(sample) >= len(cells) else _spread(trimmed(text).drop_nulls())


def _spread(text: pl.Series) -> list[str]:
    step = len(text) // _SAMPLE | 1  # Odd, so that rows which alternate are both seen.
    return text.gather_every(step).to_list() if step > 32 else text.to_list()[::step]


def _numbers_in_text(
    table: Table, name: str, text: pl.Series, sample: list[str], options: ColumnOptions
) -> Reading | None:
    """The column as numbers, faults and all, unless it is better taken as labels."""
    if sample and not any(map(looks_like_number, set(sample))):
        return None
    numbers = parse_numbers(table, name, decimal=options.decimal)
    if _MASKED_DIGITS.fullmatch(numbers.spelling.unit or ""):  # A postcode such as 941xx.
        return None
    whole = not (np.floor(numbers.values) < numbers.values).any()
    if whole and sample and (padded := text.str.contains(rf"^\s*{ZERO_PADDED.pattern}\s*$")).any():
        if not _ID_NAME.fullmatch(name):
            _refuse_stray_padding(table, name, trimmed(text).drop_nulls(), mask(padded))
        return None
    if not numbers.faults and not numbers.spelling.unit:
        return numbers
    return None if _are_labels(text, numbers, whole=whole) else numbers


def _refuse_stray_padding(table: Table, name: str, text: pl.Series, padded: Mask) -> None:
    """Codes have one width, or are often padded. A rare 012 among many integers of any width may be a slip."""
    rare = 10 * np.count_nonzero(padded) < len(text) and text.str.len_bytes().n_unique() > 1
    if rare and text.n_unique() > _FEW_LEVELS and text.str.contains("^-?[0-9]+$").all():
        remedy = "Set " + setting(name, '"type": "number"') + ', or "category" if the values are codes.'
        refuse_faults(table, name, (Fault(padded, "has a leading zero, as a code would", remedy, True),))


def _are_labels(text: pl.Series, numbers: Reading, *, whole: bool) -> bool:
    """Tell labels that happen to have digits from numbers with some unreadable cells."""
    unreadable = np.zeros(len(text), bool)
    for fault in numbers.faults:
        unreadable |= fault.rows & (not fault.ambiguous)
    readable = numbers.values[~np.isnan(numbers.values) & ~unreadable]
    others = text.filter(unreadable)
    good, bad, kinds = len(readable), len(others), others.n_unique()
    if len(np.unique(readable)) <= _FEW_LEVELS:
        lettered = _LABEL_SUFFIX.fullmatch(numbers.spelling.unit or "") is not None  # 1st, 2nd; 4G, 5G
        habitual = bad >= max(5, 3 * kinds, 0.05 * good)  # 0, 1, 2, 3+
        return good <= bad or (whole and (lettered or habitual))
    # Codes such as ticket numbers, of which many have letters, and in many patterns.
    patterns = others.str.replace_all("[0-9]", "").n_unique()
    return kinds > _FEW_LEVELS and (bad > 3 * good or (whole and patterns > _FEW_LEVELS and bad > 0.2 * good))


def _infer_text(table: Table, name: str, text: pl.Series, options: ColumnOptions, *, keep: bool) -> Column | Dropped:
    """A sample only tells which readings are worth trying; the whole column decides."""
    sample = _sample(text)
    date_like = set(filter(looks_like_date, set(sample)))
    if date_like and 2 * sum(cell in date_like for cell in sample) > len(sample):
        dates = parse_dates(table, name)
        if 2 * np.count_nonzero(~np.isnan(dates.values)) > table.rows - dates.missing:
            return _measure(table, name, "date", dates)
    if numbers := _numbers_in_text(table, name, text, sample, options):
        return _number(table, name, numbers, keep=keep)
    return _text_category(table, name, encode(text), options, keep=keep)


def _lists_labels(dictionary: Encoded) -> bool:
    """A categorical column is taken at its word, even for whole numbers, unless it holds measurements or dates."""
    texts = [text for text in map(str, dictionary.cells[:_SAMPLE]) if text.lower() not in MISSING_MARKERS]
    return not any(
        looks_like_date(text) or (looks_like_number(text) and not text.lstrip("-").isdigit()) for text in texts
    )


def _text_category(
    table: Table, name: str, encoded: Encoded, options: ColumnOptions, *, keep: bool
) -> Column | Dropped:
    if not keep and (dropped := _unique_text(name, encoded)):
        return dropped
    return _category(name, *settle_labels(table, name, encoded, options))


def _unique_text(name: str, encoded: Encoded) -> Dropped | None:
    kinds, filled = len(encoded.cells), np.count_nonzero(encoded.positions != MISSING)
    if kinds < 3 or 2 * kinds <= filled:
        return None
    rows = encoded.positions[encoded.positions != MISSING][:: filled // _SAMPLE + 1]
    words = np.mean([len(str(encoded.cells[position]).split()) for position in rows])
    if filled >= _ENOUGH_ROWS and words >= 4:
        return Dropped(name=name, reason="free_text", detail=f"It holds free text. {_TO_KEEP}")
    nearly_all = kinds >= _NEARLY_ALL * filled and (filled >= _ENOUGH_ROWS or _ID_NAME.fullmatch(name))
    if nearly_all or _seldom_repeats(kinds, int(filled)):
        return Dropped(name=name, reason="identifier", detail=f"Its values seldom or never repeat. {_TO_KEEP}")
    return None


def _seldom_repeats(kinds: int, filled: int) -> bool:
    """Families share a ticket and customers come back, but a level for each row or so teaches a model nothing."""
    return kinds > _MANY_LEVELS and 3 * kinds > 2 * filled


def _is_numbering(name: str, numbers: Reading) -> bool:
    if numbers.faults or not _ID_NAME.fullmatch(name):
        return False
    values = numbers.values[~np.isnan(numbers.values)] if numbers.missing else numbers.values
    if len(values) < 2 or not np.array_equal(values, np.floor(values)):
        return False
    kinds = np.count_nonzero(np.diff(np.sort(values))) + 1
    # A row index repeats in joined tables, and a very long id may differ only in digits that a float has lost.
    may_repeat = _ROW_INDEX_NAME.fullmatch(name) is not None and kinds > _FEW_LEVELS
    return bool(kinds == len(values) or _seldom_repeats(int(kinds), len(values)) or may_repeat or values.max() > 2**53)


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
