"""What the tests of tables share: the formats, written by other libraries, and a plain view of what was read."""

import csv
import datetime
import io
import json
import math

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from oddsmith.errors import OddsmithError
from oddsmith.tables import ColumnOptions, Payload, ReadOptions, infer_features, read_table

D = {"x": [0, 1, 2, 3, 4, 5, 6, 7], "y": [0, 0, 1, 0, 1, 0, 1, 1]}
D_FIT = [-2.0792953, 0.5940844]
"""R's glm(y ~ x, binomial)."""


class EachRow(ReadOptions):
    answers_each_row = True
    names_are_known = True


def estimates(model):
    return [coefficient.estimate for coefficient in model.summary.coefficients]


def codes_of(answer):
    return [warning.code for warning in answer.warnings]


def text(content, **options):
    return read_table(Payload(content.encode()), ReadOptions(**options))


def decoded(columns):
    """Each column as a list of labels or numbers, with None for missing."""
    return {
        feature.name: [
            {-1: None, -2: "(unseen)"}[code] if code < 0 else feature.levels[code] for code in values.tolist()
        ]
        if feature.type == "category"
        else [None if math.isnan(value) else value for value in values.tolist()]
        for feature, values in zip(columns.features, columns.values, strict=True)
    }


def infer(table, chosen=False, **overrides):
    options = {name: ColumnOptions(**given) for name, given in overrides.items()}
    return infer_features(table, table.names, options, chosen=table.names if chosen else ())[:2]


def read(table, **overrides):
    return decoded(infer(table, **overrides)[0])


def one_column(cells, **options):
    """A CSV whose column `x` has these cells, beside another."""
    return read_table(Payload(to_csv({"x": cells, "k": [1] * len(cells)})), ReadOptions(**options))


def refusal(work, *arguments, **keywords):
    with pytest.raises(OddsmithError) as caught:
        work(*arguments, **keywords)
    return caught.value


def days(year, month, day):
    return float((datetime.date(year, month, day) - datetime.date(1970, 1, 1)).days)


def rows_of(columns):
    return [list(row) for row in zip(*columns.values(), strict=True)]


def records_of(columns):
    return [dict(zip(columns, row, strict=True)) for row in rows_of(columns)]


def to_csv(columns, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows([list(columns), *rows_of(columns)])
    return file.getvalue().encode()


def to_json(value):
    return json.dumps(value, default=str).encode()


def to_arrow(table, new=pa.ipc.new_stream, **options):
    file = io.BytesIO()
    with new(file, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=max(7, len(table) // 4))
    return file.getvalue()


def to_parquet(table, **options):
    file = io.BytesIO()
    pq.write_table(table, file, **options)
    return file.getvalue()


def to_xlsx(**sheets):
    file = io.BytesIO()
    options = {"default_date_format": "yyyy-mm-dd", "strings_to_formulas": False, "in_memory": True}
    with xlsxwriter.Workbook(file, options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return file.getvalue()


def _dictionaries(columns):
    arrays = {name: pa.array(cells) for name, cells in columns.items()}
    return pa.table(
        {name: each.dictionary_encode() if each.type == "string" else each for name, each in arrays.items()}
    )


FILES = {
    "csv": to_csv,
    "tsv": lambda columns: to_csv(columns, delimiter="\t", lineterminator="\n"),
    "quoted": lambda columns: to_csv(columns, delimiter=";", quoting=csv.QUOTE_ALL),
    "records": lambda columns: to_json(records_of(columns)),
    "columns": to_json,
    "split": lambda columns: to_json({"columns": list(columns), "data": rows_of(columns)}),
    "ndjson": lambda columns: b"\n".join(map(to_json, records_of(columns))),
    "parquet": lambda columns: to_parquet(pa.table(columns), row_group_size=9),
    "arrow": lambda columns: to_arrow(pa.table(columns)),
    "arrow_dictionaries": lambda columns: to_arrow(_dictionaries(columns), compression="zstd"),
    "arrow_file": lambda columns: to_arrow(pa.table(columns), pa.ipc.new_file, compression="lz4"),
    "xlsx": lambda columns: to_xlsx(data=[list(columns), *rows_of(columns)]),
}
SOURCES = {
    **{name: lambda columns, write=write: Payload(write(columns)) for name, write in FILES.items()},
    "dict": dict,
    "list": records_of,
    "polars": pl.DataFrame,
    "pandas": pd.DataFrame,
    "pandas_nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas_arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
}
