"""The options that settle how a table is read."""

from typing import ClassVar, Literal

from oddsmith.schemas import Options, omitted
from oddsmith.tables.columns import ColumnType, DateOrder, DecimalMark, Percent


class ReadOptions(Options):
    """Needed only where a file does not settle these itself."""

    answers_each_row: ClassVar[bool] = False
    """Whether the caller lines answers up with rows, so that a row of empty or odd cells must keep its place."""

    encoding: str | None = omitted(max_length=40)
    """The text's encoding, such as `cp1252` or `utf-16`. By default the declared charset, else UTF-8."""
    sheet: str | int | None = omitted()
    """The workbook's sheet: its name, or its position from 1. By default the first visible one that holds a table."""
    delimiter: str | None = omitted(pattern=r"^[\t !#-/:-@\[-`{-~]$")
    """The character between a CSV's fields. By default a comma, semicolon, tab, bar or space, whichever fits."""
    header_row: int | None = omitted(ge=1, le=1000)
    """The row of a CSV or sheet that holds the names, from 1. By default the first below any title."""
    decimal: DecimalMark | None = omitted()
    """The decimal mark of numbers written as text. By default each column settles its own."""
    percent: Percent | None = omitted()
    """Whether `5%` is read as 5 (`points`) or 0.05 (`fraction`)."""
    date_order: DateOrder | None = omitted()
    """The order of day, month and year in dates such as `01/02/2024`."""


class ColumnOptions(Options):
    """How one column is read."""

    type: ColumnType | None = omitted()
    """By default inferred from the whole column."""
    format: str | None = omitted(min_length=2, max_length=100)
    """The `strftime` pattern of a column of dates, such as `%d/%m/%Y`."""
    decimal: DecimalMark | None = omitted()
    """This column's decimal mark."""
    letter_case: Literal["merge", "keep"] | None = omitted()
    """Whether levels that differ only in letter case are one level or several."""
