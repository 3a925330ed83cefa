"""Input past a limit is refused, and from its metadata where it is small until it is read."""

import gzip
import io

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter

from oddsmith.limits import Limits
from oddsmith.tables import Payload, read_table, split_json
from tests.tables.support import SOURCES, refusal, to_arrow, to_parquet, to_xlsx

COLUMNS = {"a": list(range(10)), "b": list(range(10)), "c": list(range(10))}
MEGABYTE = Limits(max_expanded_bytes=10**6)


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_rows_columns_and_cells(source):
    table, exact = source(COLUMNS), {"max_rows": 10, "max_columns": 3, "max_cells": 30}
    assert read_table(table, limits=Limits(**exact)).rows == 10
    for setting, count in exact.items():
        error = refusal(read_table, table, limits=Limits(**{setting: count - 1}))
        assert (error.status, setting in error.detail) == (413, True)


@pytest.mark.parametrize(
    "write",
    [
        lambda table: to_parquet(table, compression="zstd", use_dictionary=False),
        lambda table: to_arrow(table, compression="zstd"),
        lambda table: to_arrow(table, pa.ipc.new_file, compression="lz4"),
        lambda table: pl.from_arrow(table).write_ipc(None, compression="zstd").getvalue(),
    ],
)
@pytest.mark.parametrize("cells", [np.zeros(200_000), ["x" * 2_000_000], [[0] * 200_000]], ids=["rows", "text", "list"])
def test_a_small_file_that_expands_is_never_parsed(write, cells, monkeypatch):
    content = write(pa.table({"a": cells}))
    for reader in ("read_parquet", "read_ipc_stream", "scan_ipc"):
        monkeypatch.setattr(pl, reader, lambda *_, **__: pytest.fail("parsed"))
    assert len(content) < 50_000
    assert refusal(read_table, Payload(content), limits=MEGABYTE).status == 413


def test_a_long_string_that_many_cells_share():
    cells = ["x" * 30_000] * 100
    table = pa.table({"a": pa.array(cells).dictionary_encode()})
    plain = to_parquet(pa.table({"a": cells}))
    for content in (to_arrow(table), to_parquet(table), plain, to_xlsx(data=[[cell] for cell in cells])):
        assert refusal(read_table, Payload(content), limits=MEGABYTE).status == 413


def test_gzip():
    assert refusal(read_table, Payload(gzip.compress(b"0\n" * 10**6)), limits=MEGABYTE).status == 413


def test_a_sheet_with_one_cell_in_its_far_corner():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "x")
        sheet.write("XFD1048576", 1)
    assert refusal(read_table, Payload(file.getvalue())).status == 413


def test_records_with_no_key_in_common():
    assert refusal(read_table, [{f"k{number}": 1} for number in range(5000)]).status == 413


def test_blank_lines_under_a_wide_header_are_not_padded():
    header = ",".join(f"c{number}" for number in range(500))
    content = f"{header}\n{header}\n".encode() + b"\n" * 50_000
    assert read_table(Payload(content), limits=Limits(max_cells=1000)).rows == 1


@pytest.mark.parametrize("depth", [17, 100_000])
def test_nesting(depth):
    nested = b"[" * depth + b"]" * depth
    assert refusal(read_table, Payload(nested)).code == "nested_too_deep"
    assert refusal(split_json, b'{"features": ' + nested + b"}", Limits()).code == "nested_too_deep"


def test_brackets_in_text_are_not_nesting():
    assert read_table(Payload(b'[{"a": "\\\\", "b": "\\"' + b"[" * 50 + b'"}]')).rows == 1
