"""Reading a later table as training read its own."""

import numpy as np

from oddsmith.errors import InvalidInput, Place, suggest
from oddsmith.tables.columns import MISSING, POOLED, Columns, Feature, Values
from oddsmith.tables.levels import level_codes
from oddsmith.tables.table import Table, quote
from oddsmith.tables.types.cells import Fault, Reading, nested_faults, refuse_faults, scalars
from oddsmith.tables.types.dates import parse_dates
from oddsmith.tables.types.labels import LabelIndex, encode
from oddsmith.tables.types.numbers import parse_numbers


def read_features(
    table: Table, features: list[Feature], *, skip_bad_rows: bool = False
) -> tuple[Columns, dict[int, str]]:
    """The features' columns, and an error for each skipped row (from 0), whose bad cells are read as missing."""
    columns: list[Values] = []
    errors: dict[int, str] = {}
    taken = {feature.name for feature in features}
    if features and not table.of_records and not any(map(table.has, taken)):
        # Even if each may be absent, a table with none of them is the wrong table, or has been split wrongly.
        _refuse_absent(table, features[0].name, np.ones(table.rows, bool), taken, whole=True)
    for feature in features:
        name = _locate(table, feature.name, taken)
        absent = np.ones(table.rows, bool) if name is None else table.columns[name].absent
        values, faults = _all_missing(feature, table.rows) if name is None else _read(table, name, feature)
        if absent is not None and not feature.missing:
            if not (skip_bad_rows and table.of_records):
                _refuse_absent(table, feature.name, absent, taken, whole=name is None)
            faults += (Fault(absent, "is absent", "Send it, with null if it is unknown."),)
        if name is not None and not skip_bad_rows:
            refuse_faults(table, name, faults)
        for fault in faults:
            message = f"The cell in column {quote(feature.name)} {fault.problem}. {fault.remedy}"
            errors = dict.fromkeys(np.flatnonzero(fault.rows).tolist(), message) | errors
            values = np.where(fault.rows, _missing_value(feature), values)
        columns.append(values)
    return Columns(features, columns, table.rows), errors


def _locate(table: Table, name: str, taken: set[str]) -> str | None:
    """The feature's column. One that bears another feature's exact name cannot stand in for it."""
    if name in table.columns:
        return name
    match = table.find(name) if table.has(name) else None
    return None if match in taken else match


def _read(table: Table, name: str, feature: Feature) -> tuple[Values, tuple[Fault, ...]]:
    reading = _READERS[feature.type](table, name, feature)
    return reading.values, reading.faults


def _read_category(table: Table, name: str, feature: Feature) -> Reading:
    cells = scalars(table, name, as_written=True)
    labels, codes = level_codes(feature)
    encoded, index = encode(cells.series), LabelIndex(labels)
    positions = [index.code(cell) for cell in encoded.cells]
    known = [codes[position] if position >= 0 else position for position in positions]
    if feature.pooled and POOLED in encoded.cells:
        known[encoded.cells.index(POOLED)] = codes[-1]
    return Reading(encoded.coded(known), 0, nested_faults(cells))


_READERS = {
    "number": lambda table, name, feature: parse_numbers(table, name, feature.spelling),
    "date": lambda table, name, feature: parse_dates(table, name, feature.spelling),
    "category": _read_category,
}


def _missing_value(feature: Feature) -> np.generic:
    return np.int32(MISSING) if feature.type == "category" else np.float64(np.nan)


def _all_missing(feature: Feature, rows: int) -> tuple[Values, tuple[Fault, ...]]:
    return np.full(rows, _missing_value(feature)), ()


def _refuse_absent(table: Table, name: str, absent: Values, taken: set[str], *, whole: bool) -> None:
    if table.of_records and not table.rows:
        return
    hint = suggest(name, (other for other in table.columns if other not in taken))
    rows = np.flatnonzero(absent)
    where = "The table" if whole else f"Row {table.row_number(rows[0])}"
    raise InvalidInput(
        "missing_column",
        f"{where} has no column {quote(name)}, which the model needs.{hint or ' Send it, empty or null if unknown.'}",
        table.places(name, rows) if table.of_records else [Place(column=name)],
    )
