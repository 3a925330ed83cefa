"""Stata, SPSS and SAS files, with their value labels. A code that the file declares missing is missing."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from oddsmith.errors import InvalidInput, OddsmithError
from oddsmith.limits import Limits
from oddsmith.schemas import Label
from oddsmith.tables.formats.frames import python_cells
from oddsmith.tables.formats.payload import Payload, opened, size_of
from oddsmith.tables.formats.statistical_dates import (
    SAS_CALENDAR,
    SPSS_CALENDAR,
    STATA_CALENDAR,
    Calendar,
    as_displayed,
)
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.table import Cells, Table, assemble, check_expanded, check_size
from oddsmith.tables.types.text import simplest

_BYTES_A_CELL = 32
"""pyreadstat gives each cell as a Python object."""


class StatisticalFormat(NamedTuple):
    name: str
    reader: str
    """pyreadstat's function."""
    calendar: Calendar
    takes_encoding: bool = True
    record_bytes: int = 1
    """A whole file is a multiple of this long."""

    def read(self, payload: Payload, options: ReadOptions, limits: Limits) -> Table:
        if size_of(payload.content) % self.record_bytes:
            raise InvalidInput("unreadable_table", f"The {self.name} file is cut short. Send it again.")
        _, described = self._load(payload, options, metadataonly=True)
        width = max(described.number_columns, 1)
        row_bytes = sum(_BYTES_A_CELL + size for size in described.variable_storage_width.values()) or 1

        def check(rows: int) -> None:
            check_size(rows, width, limits)
            check_expanded(rows * row_bytes, limits)

        # Some files do not state their rows, so reading stops one past the most that would do.
        check(described.number_rows or 0)
        most = min(limits.max_rows, limits.max_cells // width, limits.max_expanded_bytes // row_bytes)
        values, described = self._load(payload, options, row_limit=min(most + 1, 2**31 - 1))
        rows = len(next(iter(values.values()), ()))
        check(rows)
        labels = described.variable_value_labels | self._catalog_labels(payload, described)
        columns = []
        for name, cells in values.items():
            with self._damage_refused():
                series = as_displayed(
                    python_cells(cells).series, described.original_variable_types[name], self.calendar
                )
            columns.append(Cells(series, value_labels=_value_labels(labels.get(name, {}))))
        return assemble([name or "" for name in values], columns, rows, options, limits)

    def _load(self, payload: Payload, options: ReadOptions, **keywords: Any) -> tuple[dict[str, list[Any]], Any]:
        import pyreadstat

        if options.encoding and self.takes_encoding:
            keywords["encoding"] = options.encoding
        # pyreadstat knows only some of the formats of dates, and wraps a duration at 24 hours.
        with self._damage_refused(), opened(payload.content) as file:
            read = getattr(pyreadstat, self.reader)
            return read(file, output_format="dict", disable_datetime_conversion=True, **keywords)

    def _catalog_labels(self, payload: Payload, described: Any) -> dict[str, dict[Any, str]]:
        """SAS keeps value labels in a file of their own, by the name of each column's format."""
        import pyreadstat

        if payload.catalog is None:
            return {}
        with self._damage_refused():
            formats = pyreadstat.read_sas7bcat(io.BytesIO(payload.catalog), output_format="dict")[1].value_labels
        return {name: formats[format] for name, format in described.variable_to_label.items() if format in formats}

    @contextmanager
    def _damage_refused(self) -> Iterator[None]:
        try:
            yield
        except (OddsmithError, MemoryError):
            raise
        except Exception as error:  # pyreadstat's own errors, and whatever converting a cell raises
            if isinstance(error, UnicodeError) or any(word in str(error) for word in ("encoding", "character set")):
                detail = f"The {self.name} file's text cannot be decoded. Set `encoding`, such as to cp1252."
                raise InvalidInput("invalid_encoding", detail) from None
            detail = f"The {self.name} file cannot be read ({str(error)[:200].rstrip('.')}). Save it again, or as CSV."
            raise InvalidInput("unreadable_table", detail) from None


def _value_labels(labels: dict[Any, str]) -> dict[Label, str]:
    return {simplest(code) if isinstance(code, float) else code: label for code, label in labels.items() if label}


STATA = StatisticalFormat("Stata", "read_dta", STATA_CALENDAR)
SPSS = StatisticalFormat("SPSS", "read_sav", SPSS_CALENDAR)
SPSS_PORTABLE = StatisticalFormat("SPSS portable", "read_por", SPSS_CALENDAR, takes_encoding=False)
SAS = StatisticalFormat("SAS", "read_sas7bdat", SAS_CALENDAR)
SAS_TRANSPORT = StatisticalFormat("SAS transport", "read_xport", SAS_CALENDAR, record_bytes=80)
