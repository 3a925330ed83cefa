"""The one way in: any source of a table to a Table."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from oddsmith.limits import Limits
from oddsmith.tables.frames import from_columns, from_pandas, from_polars, from_records
from oddsmith.tables.json_tables import read_json
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.payload import Payload, format_of
from oddsmith.tables.table import Cells, Table, assemble

TableSource = Any
_O, _L = ReadOptions(), Limits()


def read_table(source: TableSource, options: ReadOptions = _O, limits: Limits = _L) -> Table:
    if isinstance(source, Table):
        return source
    if isinstance(source, str | Path):
        source = Payload(Path(source), format_of(None, str(source)))
    if isinstance(source, Payload):
        if source.format == "json":
            return read_json(source, options, limits)
        binary: Any = {"parquet": pl.read_parquet, "arrow": pl.read_ipc_stream, "arrow_file": pl.read_ipc}
        if source.format in binary:
            return from_polars(binary[source.format](source.content), options, limits)
        frame = pl.read_csv(source.content, infer_schema=False)
        return assemble(frame.columns, [Cells(s, typed=False) for s in frame], frame.height, options, limits)
    if isinstance(source, pl.DataFrame):
        return from_polars(source, options, limits)
    if isinstance(source, Mapping):
        return from_columns(source, options, limits)
    if isinstance(source, Sequence):
        return from_records(source, options, limits)
    return from_pandas(source, options, limits)
