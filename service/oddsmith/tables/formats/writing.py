"""A frame as the bytes of an answer."""

import io

import polars as pl

from oddsmith.errors import UnsupportedMedia, invalid_option
from oddsmith.tables.formats.payload import Format
from oddsmith.tables.table import POLARS_FAILURES

_FORMULA = r"^(?:[\t\r\n]|\s*[=+\-@＝＋－＠])"
_NUMBER = r"^[+-]?(?:[0-9]+[.,]?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?$"


def write_table(frame: pl.DataFrame, format: Format) -> bytes:
    file = io.BytesIO()
    try:
        _write(frame, format, file)
    except POLARS_FAILURES:
        detail = f"A kept column has a type that {format} cannot hold. Take it out of `keep`, or ask for Arrow."
        raise invalid_option("keep", detail) from None
    return file.getvalue()


def _write(frame: pl.DataFrame, format: Format, file: io.BytesIO) -> None:
    match format:
        case "csv" | "tsv":
            _write_delimited(frame, file, "\t" if format == "tsv" else ",")
        case "json":
            frame.write_json(file)
        case "ndjson":
            frame.write_ndjson(file)
        case "parquet":
            frame.write_parquet(file)
        # The oldest layout is the one that every Arrow library reads.
        case "arrow":
            frame.write_ipc_stream(file, compat_level=pl.CompatLevel.oldest())
        case "arrow_file":
            frame.write_ipc(file, compat_level=pl.CompatLevel.oldest())
        case _:
            raise UnsupportedMedia("unsupported_format", "Answers cannot be written as xlsx. Ask for CSV instead.")


def _write_delimited(frame: pl.DataFrame, file: io.BytesIO, delimiter: str) -> None:
    header = pl.DataFrame(
        {str(position): [name] for position, name in enumerate(_inert(pl.Series(frame.columns, dtype=pl.String)))}
    )
    body = pl.DataFrame({str(position): _flat(series.alias("")) for position, series in enumerate(frame.get_columns())})
    for part in (header, body):
        part.write_csv(file, include_header=False, separator=delimiter)


def _flat(series: pl.Series) -> pl.Series:
    dtype = series.dtype
    if dtype.is_numeric() or isinstance(dtype, pl.Boolean | pl.Date | pl.Datetime | pl.Time | pl.Null):
        return series
    if isinstance(dtype, pl.String | pl.Categorical | pl.Enum):
        return _inert(series.cast(pl.String))
    return _inert(pl.Series([None if cell is None else str(cell) for cell in series.to_list()], dtype=pl.String))


def _inert(text: pl.Series) -> pl.Series:
    """Text that a spreadsheet would run as a formula, behind the apostrophe that makes it show as text."""
    cell = pl.first()
    formula = cell.str.contains(_FORMULA) & ~cell.str.contains(_NUMBER)
    return text.to_frame("cell").select(pl.when(formula).then("'" + cell).otherwise(cell)).to_series()
