"""Reading a later table as training read its own. A cell's value never depends on another cell."""

from collections.abc import Collection

import numpy as np

from oddsmith.tables.absence import absent_faults, locate
from oddsmith.tables.columns import MISSING, POOLED, Columns, Feature, Values
from oddsmith.tables.levels import level_codes
from oddsmith.tables.table import Table, quote
from oddsmith.tables.types.categories import parse_levels
from oddsmith.tables.types.cells import RawColumn, Reading
from oddsmith.tables.types.dates import marked_days, parse_dates
from oddsmith.tables.types.missing import Markers
from oddsmith.tables.types.numbers import parse_numbers


def read_features(
    table: Table, features: list[Feature], *, others: Collection[str] = (), skip_bad_rows: bool = False
) -> tuple[Columns, dict[int, str]]:
    """The features' columns, and an error for each skipped row (from 0), whose bad cells are read as missing.

    `others` are columns that are known to have another job, and so are no feature misspelt.
    """
    columns: list[Values] = []
    errors: dict[int, str] = {}
    names = {feature.name for feature in features}
    known = {*names, *others}
    for feature in features:
        name = locate(table, feature.name, names)
        faults = absent_faults(table, feature, name, known, skip_bad_rows=skip_bad_rows)
        if name is None:
            values = np.full(table.rows, _missing_value(feature))
        else:
            column = RawColumn(table, name, feature.missing_values)
            reading = _PARSERS[feature.type](column, feature)
            if not skip_bad_rows:
                column.refuse(*reading.faults)
            values = reading.values
            faults = reading.faults + faults
        for fault in faults:
            message = f"The cell in column {quote(feature.name)} {fault.problem}. {fault.remedy}"
            errors = dict.fromkeys(np.flatnonzero(fault.rows).tolist(), message) | errors
            values = np.where(fault.rows, _missing_value(feature), values)
        columns.append(values)
    return Columns(features, columns, table.rows), errors


def marked_values(feature: Feature) -> list[float]:
    """The values of a number or a date that its `missing_values` stand for."""
    if not feature.missing_values:
        return []
    markers = Markers.of(feature.missing_values)
    if feature.type == "date":
        return marked_days(markers, feature.spelling)
    return markers.values(clock=feature.spelling.clock)


def _parse_category(column: RawColumn, feature: Feature) -> Reading:
    labels, codes = level_codes(feature)
    encoded, positions = parse_levels(column, labels)
    known = [codes[position] if position >= 0 else position for position in positions]
    if feature.pooled and POOLED in encoded.cells:
        known[encoded.cells.index(POOLED)] = codes[-1]
    return Reading(encoded.coded(known), 0, column.source_faults())


_PARSERS = {
    "number": lambda column, feature: parse_numbers(column, feature.spelling),
    "date": lambda column, feature: parse_dates(column, feature.spelling),
    "category": _parse_category,
}


def _missing_value(feature: Feature) -> np.generic:
    return np.int32(MISSING) if feature.type == "category" else np.float64(np.nan)
