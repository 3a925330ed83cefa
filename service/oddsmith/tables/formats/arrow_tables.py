"""What Polars alone would lose of an Arrow table: a declared order, a zone such as +09:30, and pandas' own types."""

import json
import string
from contextlib import suppress
from typing import TYPE_CHECKING, cast

import numpy as np
import polars as pl

from oddsmith.tables.table import POLARS_FAILURES, Cells

if TYPE_CHECKING:
    import pyarrow as pa

_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_WEEKDAYS = ["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"]
_NUMPY_UNITS = {"H": "h", "min": "m", "T": "m", "S": "s"}
"""Where pandas has, or had, another name for one."""
_INTERVALS = {"right": "({}, {}]", "left": "[{}, {})", "both": "[{}, {}]", "neither": "({}, {})"}


def needs_pyarrow(schema: "pa.Schema") -> bool:
    return bool(_declared_categories(schema)) or any(map(_has_offset, schema.types))


def arrow_cells(table: "pa.Table") -> list[Cells]:
    declared = _declared_categories(table.schema)
    columns = zip(table.schema, table.columns, strict=True)
    return [column_cells(field, column, is_declared=field.name in declared) for field, column in columns]


def column_cells(field: "pa.Field", column: "pa.ChunkedArray", *, is_declared: bool = False) -> Cells:
    import pyarrow as pa

    if _has_offset(field.type):
        column = column.cast(pa.timestamp(field.type.unit, "UTC"))
        field = field.with_type(column.type)
    series = cast(pl.DataFrame, pl.from_arrow(pa.table([column], pa.schema([field.with_name("cells")])))).to_series()
    if not is_declared or isinstance(series.dtype, pl.BaseExtension):
        return _series_cells(series)
    if not isinstance(field.type, pa.DictionaryType):
        return declared_cells(series, series.unique().sort())  # Parquet keeps the order only of text.
    levels = pa.chunked_array([chunk.dictionary for chunk in column.chunks], field.type.value_type)
    return declared_cells(series, pl.Series(levels))


def declared_cells(series: pl.Series, levels: pl.Series) -> Cells:
    """A categorical as an Enum, which holds its order. Integers and booleans become text that has no type.

    One of measurements or dates stays as it is.
    """
    if levels.dtype.is_float() and (levels == levels.cast(pl.Int64, strict=False)).fill_null(False).all():
        series = series.cast(pl.Int64)
        levels = levels.cast(pl.Int64)
    if not (levels.dtype.is_integer() or levels.dtype in (pl.String, pl.Boolean)):
        return Cells(series)
    order = pl.Enum(levels.cast(pl.String).drop_nulls().unique(maintain_order=True))
    return Cells(series.cast(pl.String).cast(order), typed=levels.dtype == pl.String)


def frame_cells(frame: pl.DataFrame) -> list[Cells]:
    return list(map(_series_cells, frame.get_columns()))


def _series_cells(series: pl.Series) -> Cells:
    """The column as it is, but for pandas' periods and intervals, which Arrow holds as extension types."""
    dtype = series.dtype
    if not isinstance(dtype, pl.BaseExtension) or dtype.ext_name() not in ("pandas.period", "pandas.interval"):
        return Cells(series)
    storage = series.alias("").ext.storage()
    # What cannot be converted stays of a type that nothing reads, which is an error only if the column is used.
    with suppress(*POLARS_FAILURES, ArithmeticError, LookupError, TypeError, ValueError):
        parameters = json.loads(dtype.ext_metadata() or "")
        if dtype.ext_name() == "pandas.period":
            return Cells(_period_starts(storage, parameters["freq"]))
        return Cells(_interval_levels(storage, parameters["closed"]))
    return Cells(series)


def _declared_categories(schema: "pa.Schema") -> set[str]:
    """The categoricals whose order someone chose. Other dictionaries list their values as they happened to come."""
    import pyarrow as pa

    metadata = schema.metadata or {}
    dictionaries = (schema.field(at) for at, dtype in enumerate(schema.types) if isinstance(dtype, pa.DictionaryType))
    declared = {field.name for field in dictionaries if field.type.ordered and not _is_from_polars(field)}
    if b'"categorical"' in metadata.get(b"pandas", b""):
        described = schema.pandas_metadata["columns"]
        declared |= {each.get("field_name") for each in described if each["pandas_type"] == "categorical"}
    return declared


def _is_from_polars(field: "pa.Field") -> bool:
    """Polars keeps an Enum's order in the field's metadata, where it finds it again."""
    return any(key.startswith(b"_PL_") for key in field.metadata or ())


def _has_offset(dtype: "pa.DataType") -> bool:
    return (getattr(dtype, "tz", None) or "").startswith(("+", "-"))


def _interval_levels(intervals: pl.Series, closed: str) -> pl.Series:
    ends = intervals.struct.unnest().with_columns(text=pl.format(_INTERVALS[closed], "left", "right"))
    return ends["text"].cast(pl.Enum(ends.drop_nulls().unique().sort("left", "right")["text"]))


def _period_starts(ordinals: pl.Series, frequency: str) -> pl.Series:
    """pandas counts periods from the one that holds 1970-01-01. An anchor names a period's last month or day."""
    unit, _, anchor = frequency.lstrip(string.digits).partition("-")
    counts = ordinals.fill_null(0).to_numpy()
    if unit in ("Y", "A", "Q"):
        months_early = 11 - _MONTHS.index(anchor or "DEC")
        starts = (counts * (3 if unit == "Q" else 12) - months_early).astype("datetime64[M]")
    elif unit == "W":
        # Of the weeks that end on a Sunday, number 1 starts on 1969-12-29.
        days_late = (_WEEKDAYS.index(anchor or "SUN") + 1) % 7
        starts = ((counts - 1) * 7 - 3 + days_late).astype("datetime64[D]")
    elif unit == "B":
        starts = np.busday_offset(np.array(0, "datetime64[D]"), counts)
    else:
        starts = counts.astype(f"datetime64[{_NUMPY_UNITS.get(unit, unit)}]")
    return pl.Series(np.asarray(starts, "datetime64[us]")).set(ordinals.is_null(), None)
