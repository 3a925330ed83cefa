"""What Polars alone would lose of an Arrow table: a declared order, a zone such as +09:30, and pandas' own types."""

import json
import re
from itertools import chain
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import polars as pl

if TYPE_CHECKING:
    import pyarrow as pa

_EXTENSION_NAME = b"ARROW:extension:name"
_EXTENSION_METADATA = b"ARROW:extension:metadata"
_PERIOD = re.compile(r"[0-9]*(?P<unit>[A-Za-z]+)(?:-(?P<anchor>[A-Z]{3}))?")
_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_WEEKDAYS = ["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"]
_NUMPY_UNITS = {"M": "M", "D": "D", "h": "h", "H": "h", "min": "m", "T": "m", "s": "s", "S": "s", "ms": "ms"}
_INTERVALS = {"right": "({}, {}]", "left": "[{}, {})", "both": "[{}, {}]", "neither": "({}, {})"}


def needs_converting(schema: "pa.Schema") -> bool:
    if _declared_categories(schema) or any(map(_has_offset, schema.types)):
        return True
    return b"pandas." in schema.serialize().to_pybytes() and any(map(_pandas_type, schema))


def to_polars(table: "pa.Table") -> list[pl.Series]:
    declared = _declared_categories(table.schema)
    columns = zip(table.schema, table.columns, strict=True)
    return [to_series(field, column, is_declared=field.name in declared) for field, column in columns]


def to_series(field: "pa.Field", column: "pa.ChunkedArray", *, is_declared: bool = False) -> pl.Series:
    import pyarrow as pa

    if _has_offset(field.type):
        column = column.cast(pa.timestamp(field.type.unit, "UTC"))
        field = field.with_type(column.type)
    if pandas_type := _pandas_type(field):
        return _from_pandas_type(*pandas_type, column)
    series = cast(pl.DataFrame, pl.from_arrow(pa.table([column], pa.schema([field.with_name("cells")])))).to_series()
    if is_declared and isinstance(series.dtype, pl.Categorical):
        levels = dict.fromkeys(chain.from_iterable(chunk.dictionary.to_pylist() for chunk in column.chunks))
        return series.cast(pl.Enum([level for level in levels if level is not None]))
    return series


def _declared_categories(schema: "pa.Schema") -> set[str]:
    """The dictionaries whose order someone chose. Others list their values as they happened to come."""
    import pyarrow as pa

    metadata = schema.metadata or {}
    from_factors = b"pandas" in metadata or b"r" in metadata
    fields = (schema.field(at) for at, dtype in enumerate(schema.types) if isinstance(dtype, pa.DictionaryType))
    return {field.name for field in fields if (field.type.ordered or from_factors) and not _is_from_polars(field)}


def _is_from_polars(field: "pa.Field") -> bool:
    """Polars keeps an Enum's order in the field's metadata, where it finds it again."""
    return any(key.startswith(b"_PL_") for key in field.metadata or ())


def _has_offset(dtype: "pa.DataType") -> bool:
    return (getattr(dtype, "tz", None) or "").startswith(("+", "-"))


def _pandas_type(field: "pa.Field") -> tuple[str, dict[str, Any]] | None:
    """The name and parameters of pandas' period or interval type, whether or not pandas has registered it."""
    dtype = getattr(field.type, "value_type", field.type) if hasattr(field.type, "ordered") else field.type
    metadata = field.metadata or {}
    name = getattr(dtype, "extension_name", None) or metadata.get(_EXTENSION_NAME, b"").decode()
    if name not in ("pandas.period", "pandas.interval"):
        return None
    return name, json.loads(metadata.get(_EXTENSION_METADATA) or dtype.__arrow_ext_serialize__())


def _from_pandas_type(name: str, parameters: dict[str, Any], column: "pa.ChunkedArray") -> pl.Series:
    cells = column.combine_chunks()
    values = getattr(cells, "dictionary", cells)
    series = pl.Series(getattr(values, "storage", values))
    if values is not cells:
        series = series.gather(pl.Series(cells.indices))
    if name == "pandas.period":
        return _period_starts(series, parameters["freq"])
    text = pl.format(_INTERVALS[parameters["closed"]], "left", "right")
    ends = series.struct.unnest().with_columns(text=text)
    return ends["text"].cast(pl.Enum(ends.drop_nulls().unique().sort("left", "right")["text"]))


def _period_starts(ordinals: pl.Series, frequency: str) -> pl.Series:
    """pandas counts periods from the one that holds 1970-01-01. An anchor names a period's last month or day."""
    parts = _PERIOD.fullmatch(frequency)
    counts = ordinals.fill_null(0).to_numpy()
    unit = parts["unit"] if parts else ""
    if parts and unit in ("Y", "A", "Q"):
        months_early = 11 - _MONTHS.index(parts["anchor"] or "DEC")
        starts = (counts * (3 if unit == "Q" else 12) - months_early).astype("datetime64[M]")
    elif parts and unit == "W":
        starts = (counts * 7 - 9 + (_WEEKDAYS.index(parts["anchor"] or "SUN") + 1) % 7 - 1).astype("datetime64[D]")
    elif unit in _NUMPY_UNITS:
        starts = counts.astype(f"datetime64[{_NUMPY_UNITS[unit]}]")
    else:
        return ordinals.to_frame().to_struct()  # No type reads this, so its error names the column.
    return pl.Series(np.asarray(starts, "datetime64[us]")).set(ordinals.is_null(), None)
