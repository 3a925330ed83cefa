"""A column that a model needs, and that a table or some of its records lack."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher
from functools import lru_cache

import numpy as np

from oddsmith.errors import InvalidInput, Place, suggest
from oddsmith.tables.columns import Feature, Mask
from oddsmith.tables.table import Table, fold, quote
from oddsmith.tables.types.cells import Fault

MANY_RECORDS = 8
"""This many records without a key are a table without the column, and not rows that each have a gap."""

_NEARLY_EQUAL = 0.7
_LONGEST_NAME = 100


def locate(table: Table, name: str, features: Collection[str]) -> str | None:
    """The feature's column. One that bears another feature's exact name cannot stand in for it."""
    if name in table.columns:
        return name
    match = table.find(name) if table.has(name) else None
    return None if match in features else match


def is_misspelling(key: str, name: str) -> bool:
    """Whether an unknown key is nearly a column's name. `pay_2` is another column than `pay_1`."""
    return _are_alike(key[:_LONGEST_NAME], name[:_LONGEST_NAME])


@lru_cache(maxsize=4096)
def _are_alike(key: str, name: str) -> bool:
    key, name = (re.sub(r"[\W_]", "", fold(each)) for each in (key, name))
    key_digits, name_digits = (re.findall(r"\d+", each) for each in (key, name))
    if key_digits and name_digits and key_digits != name_digits:
        return False
    return sorted(key) == sorted(name) or SequenceMatcher(None, key, name).ratio() >= _NEARLY_EQUAL


def absent_faults(
    table: Table, feature: Feature, found: str | None, known: Collection[str], *, skip_bad_rows: bool
) -> tuple[Fault, ...]:
    """Refuse a table that lacks the feature. Under `skip_bad_rows`, give the records that may not lack it instead.

    `found` is the feature's column, and `known` the names that cannot be a misspelling of it.
    """
    absent = np.ones(table.rows, bool) if found is None else table.columns[found].absent
    if absent is None or (table.of_records and not table.rows):
        return ()
    unknown = [name for name in table.columns if name not in known and name != found]
    if found is None and not (table.of_records and table.rows < MANY_RECORDS):
        raise _missing_column(table, feature.name, absent, unknown, whole=True)
    if feature.missing:
        unknown = [name for name in unknown if is_misspelling(name, feature.name)]
        absent = absent & _have_any(table, unknown)
    if not absent.any():
        return ()
    if not skip_bad_rows:
        raise _missing_column(table, feature.name, absent, unknown, whole=bool(absent.all()))
    return (Fault(absent, "is absent", "Send it under that name, with null if it is unknown."),)


def _have_any(table: Table, keys: list[str]) -> Mask:
    """The records that have one of these keys."""
    have = np.zeros(table.rows, bool)
    for key in keys:
        absent = table.columns[key].absent
        have |= True if absent is None else ~absent
    return have


def _missing_column(table: Table, name: str, absent: Mask, unknown: list[str], *, whole: bool) -> InvalidInput:
    rows = np.flatnonzero(absent)
    nearest = [key for key in unknown if is_misspelling(key, name)] or unknown
    advice = suggest(name, nearest) or " Send it, empty or null if unknown."
    if whole:
        detail = f"The table has no column {quote(name)}, which the model needs.{advice} {table.describe_lack(name)}"
    else:
        detail = f"Row {table.row_number(rows[0])} has no column {quote(name)}, which the model needs.{advice}"
    places = table.places(name, rows) if table.of_records else [Place(column=name)]
    return InvalidInput("missing_column", detail.rstrip(), places)
