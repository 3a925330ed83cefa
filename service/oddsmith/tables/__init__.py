"""Bytes to typed columns."""

from oddsmith.tables.columns import MISSING, POOLED, UNSEEN, Columns, ColumnType, Dropped, Feature, Rows, Values
from oddsmith.tables.formats.json_tables import split_json
from oddsmith.tables.formats.payload import MEDIA_TYPES, Format, Payload, format_of, gunzip
from oddsmith.tables.formats.reading import TableSource, file_payload, read_table
from oddsmith.tables.formats.writing import write_table
from oddsmith.tables.inference import infer_features, read_column, read_labels, read_numbers
from oddsmith.tables.levels import level_codes, recode, reordered, settle_levels
from oddsmith.tables.options import ColumnOptions, ReadOptions
from oddsmith.tables.profiles import ColumnProfile, profile
from oddsmith.tables.replay import marked_values, read_features
from oddsmith.tables.spans import DateSpans, beyond_span
from oddsmith.tables.table import Table
from oddsmith.tables.targets import find_label, read_classes, read_target, with_reference
from oddsmith.tables.types.dates import date_text
from oddsmith.tables.types.labels import LabelIndex

__all__ = [
    "MEDIA_TYPES",
    "MISSING",
    "POOLED",
    "UNSEEN",
    "ColumnOptions",
    "ColumnProfile",
    "ColumnType",
    "Columns",
    "DateSpans",
    "Dropped",
    "Feature",
    "Format",
    "LabelIndex",
    "Payload",
    "ReadOptions",
    "Rows",
    "Table",
    "TableSource",
    "Values",
    "beyond_span",
    "date_text",
    "file_payload",
    "find_label",
    "format_of",
    "gunzip",
    "infer_features",
    "level_codes",
    "marked_values",
    "profile",
    "read_classes",
    "read_column",
    "read_features",
    "read_labels",
    "read_numbers",
    "read_table",
    "read_target",
    "recode",
    "reordered",
    "settle_levels",
    "split_json",
    "with_reference",
    "write_table",
]
