"""The options that settle how a table is read."""

import re
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, model_validator

from oddsmith.schemas import Label, Options, omitted
from oddsmith.tables.columns import ColumnType, DateOrder, DecimalMark, Percent

MAX_MARKERS = 100
_LIST_IN_ONE_TEXT = re.compile(r"(?!-?[0-9]+,[0-9]{1,2}$).*\S,\S.*")


def _one_marker(marker: Label) -> Label:
    """A list that was typed as one text would match no cell, and nobody would know."""
    if isinstance(marker, str) and _LIST_IN_ONE_TEXT.fullmatch(marker[:200]):
        raise ValueError('Give each value by itself, as in [-99, "unknown"], or repeat the field')
    return marker


Marker = Annotated[Label, AfterValidator(_one_marker)]


class ReadOptions(Options):
    """Needed only where a file does not settle these itself."""

    answers_each_row: ClassVar[bool] = False
    """Whether the caller lines answers up with rows, so that a row of empty or odd cells must keep its place."""
    names_are_known: ClassVar[bool] = False
    """Whether the columns that are wanted are all named, so that finding them proves the header to be one."""

    encoding: str | None = omitted(max_length=40)
    """The text's encoding, such as `cp1252` or `utf-16`. By default the declared charset, else UTF-8."""
    sheet: str | int | None = omitted()
    """The workbook's sheet: its name, or its position from 1. By default the first visible one that holds a table."""
    delimiter: str | None = omitted(pattern=r"^[\t !#-/:-@\[-`{-~]$")
    """The character between a CSV's fields. By default a comma, semicolon, tab, bar or space, whichever fits."""
    header_row: int | None = omitted(ge=0, le=1000)
    """The row of a CSV or sheet that holds the names, from 1. By default the first below any title. With 0 there is
    no header, and the columns are `column_1`, `column_2` and so on."""
    decimal: DecimalMark | None = omitted()
    """The decimal mark of numbers written as text. By default each column settles its own."""
    percent: Percent | None = omitted()
    """Whether `5%` is read as 5 (`points`) or 0.05 (`fraction`)."""
    date_order: DateOrder | None = omitted()
    """The order of day, month and year in dates such as `01/02/2024`."""
    missing_values: list[Marker] = omitted([], max_length=MAX_MARKERS)
    """Further values that mean missing in any column, such as `[999, "unknown"]`."""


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
    levels: list[Label] | None = omitted(min_length=1)
    """All the levels or classes, in order. The first is the reference, and of two classes the last is positive."""
    missing_values: list[Marker] = omitted([], max_length=MAX_MARKERS)
    """Further values that mean missing in this column."""

    @model_validator(mode="after")
    def _levels_are_of_a_category(self) -> Self:
        if self.levels and (self.format or self.type not in (None, "category")):
            raise ValueError("Only a category has `levels`")
        return self
