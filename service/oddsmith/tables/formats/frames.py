"""Tables that are already in memory: frames, columns and records."""

import contextlib
import datetime
import decimal
import enum
import uuid
from collections.abc import Mapping, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl

from oddsmith.errors import InvalidInput, Place, TooLarge
from oddsmith.limits import Limits
from oddsmith.schemas import label_text
from oddsmith.tables.formats.arrow_tables import arrow_cells, column_cells, declared_cells, frame_cells
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.table import Cells, Table, assemble, check_size, fold, quote
from oddsmith.tables.types.numerals import unmistakable
from oddsmith.tables.types.times import time_text

_ABSENT = object()
_FEW_CELLS = 5_000_000
_SPARSEST = 100
"""Cells in a table for each value that its records hold."""
_PANDAS_SCALARS = ("NAType", "NaTType", "Interval", "Period")
_SINGLE_VALUES = (
    str,
    bytes,
    int,
    float,
    datetime.date,
    datetime.time,
    datetime.timedelta,
    decimal.Decimal,
    uuid.UUID,
    enum.Enum,
)
_DTYPES: dict[frozenset[type], type[pl.DataType]] = {
    frozenset(): pl.String,
    frozenset({str}): pl.String,
    frozenset({bytes}): pl.Binary,
    frozenset({bool}): pl.Boolean,
    frozenset({int}): pl.Int64,
    frozenset({float}): pl.Float64,
    frozenset({int, float}): pl.Float64,
}


def from_polars(frame: pl.DataFrame, options: ReadOptions, limits: Limits) -> Table:
    return assemble(frame.columns, frame_cells(frame), frame.height, options, limits)


def from_arrow(table: Any, options: ReadOptions, limits: Limits) -> Table:
    """A pyarrow table or record batch."""
    import pyarrow as pa

    return assemble(table.column_names, arrow_cells(pa.table(table)), len(table), options, limits)


def from_pandas(frame: Any, options: ReadOptions, limits: Limits) -> Table:
    check_size(len(frame), len(frame.columns), limits)
    columns = [_cells(column) for _, column in frame.items()]
    return assemble([str(name) for name in frame.columns.tolist()], columns, len(frame), options, limits)


def from_mapping(mapping: Mapping[Any, Any], options: ReadOptions, limits: Limits) -> Table:
    """Columns by name, or pandas' split form."""
    names, rows = mapping.get("columns"), mapping.get("data")
    split = mapping.keys() <= {"columns", "data", "index"} and isinstance(names, list) and isinstance(rows, list)
    if split and (not rows or isinstance(rows[0], list | tuple) or len(rows) != len(mapping["columns"])):
        return _from_rows(mapping["columns"], mapping["data"], options, limits)
    return _from_columns(mapping, options, limits)


def _from_columns(columns: Mapping[Any, Any], options: ReadOptions, limits: Limits) -> Table:
    names = [str(name) for name in columns]
    for name, column in zip(names, columns.values(), strict=True):
        if (
            isinstance(column, str | bytes | Mapping)
            or not hasattr(column, "__len__")
            or getattr(column, "ndim", 1) != 1
        ):
            detail = f"Column {quote(name)} is not a list. Give a list for each column, or a list of records: [{{…}}]."
            raise InvalidInput("invalid_table", detail, [Place(column=name[:200])])
    lengths = [len(column) for column in columns.values()]
    rows = lengths[0] if lengths else 0
    for name, length in zip(names, lengths, strict=True):
        if length != rows:
            detail = (
                f"Column {quote(name)} has {length} cells, but {quote(names[0])} has {rows}. Make them equally long."
            )
            raise InvalidInput("ragged_rows", detail, [Place(column=name[:200])])
    check_size(rows, len(names), limits)
    return assemble(names, [_cells(column) for column in columns.values()], rows, options, limits)


def _from_rows(names: Sequence[Any], rows: Sequence[Any], options: ReadOptions, limits: Limits) -> Table:
    check_size(len(rows), len(names), limits)
    ragged = [
        number for number, row in enumerate(rows, 1) if not isinstance(row, list | tuple) or len(row) != len(names)
    ]
    if ragged:
        detail = f"Row {ragged[0]} is not a list of {len(names)} cells. Give one cell for each of `columns`."
        raise InvalidInput("ragged_rows", detail, (Place(row=number) for number in ragged))
    columns = [python_cells(list(map(itemgetter(position), rows))) for position in range(len(names))]
    return assemble([str(name) for name in names], columns, len(rows), options, limits)


def from_records(records: Sequence[Any], options: ReadOptions, limits: Limits) -> Table:
    check_size(len(records), 0, limits)
    if not all(issubclass(kind, Mapping) for kind in set(map(type, records))):
        strays = [number for number, record in enumerate(records, 1) if not isinstance(record, Mapping)]
        detail = f'Row {strays[0]} is not a record. Give each row as an object, such as {{"age": 30}}.'
        raise InvalidInput("invalid_table", detail, (Place(row=number) for number in strays))
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    check_size(len(records), len(keys), limits)
    if len(records) * len(keys) > max(_FEW_CELLS, _SPARSEST * sum(map(len, records))):
        detail = f"The records have {len(keys):,} different keys, and few in common. Give each record the same keys."
        raise TooLarge("table_too_large", detail)
    spellings = _spellings(records, keys)
    columns = [_record_cells(records, keys) for keys in spellings]
    table = assemble([str(keys[0]) for keys in spellings], columns, len(records), options, limits)
    table.of_records = True
    return table


def _spellings(records: Sequence[Mapping[Any, Any]], keys: list[Any]) -> list[list[Any]]:
    """The keys of each column: `age` and `Age` are one column unless some record has both."""
    groups: dict[str, list[Any]] = {}
    for key in keys:
        groups.setdefault(fold(str(key)), []).append(key)
    columns = []
    for group in groups.values():
        apart = len(group) > 1 and any(len(record.keys() & group) > 1 for record in records)
        columns += [[key] for key in group] if apart else [group]
    return columns


def _record_cells(records: Sequence[Mapping[Any, Any]], keys: list[Any]) -> Cells:
    with contextlib.suppress(KeyError):
        return python_cells(list(map(itemgetter(keys[0]), records)))
    values = [_ABSENT] * len(records)
    for key in keys:
        values = [record.get(key, value) for record, value in zip(records, values, strict=True)]
    absent = np.array([value is _ABSENT for value in values])
    cells = python_cells([None if value is _ABSENT else value for value in values])
    return cells._replace(absent=absent if absent.any() else None)


def _cells(column: Any) -> Cells:
    if isinstance(column, pl.Series):
        return Cells(column)
    if hasattr(column, "iloc"):
        return _pandas_cells(column)
    if isinstance(column, np.ndarray) and column.dtype.kind in "fiub" and not np.ma.isMaskedArray(column):
        native = np.float64 if column.dtype.itemsize > 8 else column.dtype.newbyteorder("=")
        return Cells(pl.Series(column.astype(native, copy=False)))
    if isinstance(column, np.ndarray):
        return python_cells((column.astype("datetime64[us]") if column.dtype.kind == "M" else column).tolist())
    return python_cells(column.to_pylist() if hasattr(column, "to_pylist") else list(column))


def _pandas_cells(column: Any) -> Cells:
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiub":
        return _cells(column.to_numpy())
    if dtype.name.startswith("interval"):
        return _categorical_cells(column.astype("category"))
    if dtype.name == "category":
        return _categorical_cells(column)
    if dtype.name.startswith("period"):
        return _pandas_cells(column.dt.start_time)
    if dtype.kind in "Mm" and not hasattr(dtype, "pyarrow_dtype"):
        return Cells(pl.Series(column.to_numpy(f"{dtype.kind}8[us]")))
    if getattr(dtype, "storage", None) == "pyarrow":
        import pyarrow as pa

        with contextlib.suppress(Exception):
            cells = column.array.__arrow_array__()
            return column_cells(pa.field("", cells.type), cells, is_declared=getattr(cells.type, "ordered", False))
    return python_cells(column.to_numpy(object, na_value=None).tolist())


def _categorical_cells(column: Any) -> Cells:
    categories = column.dtype.categories
    are_intervals = categories.dtype.name.startswith("interval")
    levels = python_cells(list(map(str, categories))) if are_intervals else _cells(categories.to_series())
    codes = pl.Series(column.array.codes).cast(pl.Int64).replace(-1, None)
    declared = declared_cells(levels.series, levels.series)
    return Cells(declared.series.gather(codes), typed=levels.typed and declared.typed)


def python_cells(values: list[Any]) -> Cells:
    """A column of Python values, as text when they are not all of one kind."""
    kinds = frozenset(map(type, values)) - {type(None)}
    if kinds in _DTYPES:
        with contextlib.suppress(OverflowError, TypeError, ValueError, pl.exceptions.PolarsError):
            return Cells(pl.Series(values, dtype=_DTYPES[kinds]))
    if any(issubclass(kind, np.generic) or kind.__name__ in _PANDAS_SCALARS for kind in kinds):
        return python_cells(list(map(built_in, values)))
    if kinds == {str, float} and all(value != value for value in values if type(value) is float):
        return python_cells([None if value != value else value for value in values])
    nested = np.array([value is not None and not isinstance(value, _SINGLE_VALUES) for value in values])
    texts = [None if is_nested else _text(value) for value, is_nested in zip(values, nested, strict=True)]
    return Cells(pl.Series(texts, dtype=pl.String), typed=False, nested=nested if nested.any() else None)


def built_in(value: Any) -> Any:
    """NumPy's and pandas' scalars as Python's. An interval is its text, and a period its first moment."""
    match type(value).__name__:
        case "NAType" | "NaTType":
            return None
        case "Interval":
            return str(value)
        case "Period":
            return value.start_time.to_pydatetime() if hasattr(value, "start_time") else str(value)
    if not isinstance(value, np.generic):
        return value
    if isinstance(value, np.floating):
        return float(value)
    in_microseconds = value.dtype.kind in "Mm"
    return (value.astype(f"{value.dtype.kind}8[us]") if in_microseconds else value).item()


def _text(value: Any) -> str | None:
    if value is None or value != value:
        return None
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        return str(int(value))
    if isinstance(value, float):
        return unmistakable(repr(value))
    if isinstance(value, datetime.timedelta):
        return time_text(value.total_seconds(), with_days=True)
    return label_text(value).encode(errors="replace").decode()
