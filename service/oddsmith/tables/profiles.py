"""What a table holds, column by column, for someone deciding what to train on."""

import numpy as np

from oddsmith.errors import InvalidInput
from oddsmith.schemas import Answer, Label, omitted
from oddsmith.tables.columns import ColumnType, Dropped, Feature, Values
from oddsmith.tables.inference import Screening, infer_feature, read_column
from oddsmith.tables.options import ColumnOptions
from oddsmith.tables.sentinels import code_warnings
from oddsmith.tables.table import Table
from oddsmith.tables.types.dates import date_text

MAX_LISTED_LEVELS = 50


class ColumnProfile(Answer):
    """One column, as training would read it with no options."""

    name: str
    type: ColumnType | None
    """Null for a column that has a `problem`."""
    missing: int
    distinct: int | None = omitted()
    """The number of a category's levels."""
    levels: list[Label] = omitted([])
    """A category's levels: the 50 commonest, in their order. Not given for identifiers and free text."""
    counts: list[int] = omitted([])
    """Rows at each of `levels`."""
    min: float | str | None = omitted()
    """The least number, or the first date."""
    max: float | str | None = omitted()
    """The greatest number, or the last date."""
    dropped: Dropped | None = omitted()
    """Why training would leave the column out by default."""
    problem: str | None = omitted()
    """Why the column cannot be read as it stands, and what settles that."""


def profile(table: Table) -> list[ColumnProfile]:
    return [_profile_column(table, name) for name in table.names]


def _profile_column(table: Table, name: str) -> ColumnProfile:
    try:
        # One of the other columns will be the target.
        column = infer_feature(table, name, ColumnOptions(), Screening(has_rivals=len(table.columns) > 2))
        if not isinstance(column, Dropped):
            for notice in code_warnings(table, [column[:3]]):
                table.warn(notice)
            return _describe(column.feature, column.values)
        # Spellings do not matter in a column that is left out.
        described = _describe(*read_column(table, name, ColumnOptions(letter_case="keep")))
    except InvalidInput as error:
        return ColumnProfile(
            name=name, type=None, missing=table.columns[name].series.null_count(), problem=error.detail
        )
    unlisted: dict[str, list[int]] = {} if column.reason == "constant" else {"levels": [], "counts": []}
    return described.model_copy(update={"dropped": column, **unlisted})


def _describe(feature: Feature, values: Values) -> ColumnProfile:
    bare = ColumnProfile(name=feature.name, type=feature.type, missing=feature.missing)
    if feature.missing == len(values):
        return bare
    if feature.type == "category":
        counts = np.bincount(values[values >= 0], minlength=len(feature.levels))
        listed = np.sort(np.argsort(-counts, kind="stable")[:MAX_LISTED_LEVELS])
        levels = [feature.levels[code] for code in listed]
        return bare.model_copy(update={"distinct": len(counts), "levels": levels, "counts": counts[listed].tolist()})
    show = date_text if feature.type == "date" else float
    return bare.model_copy(update={"min": show(np.nanmin(values)), "max": show(np.nanmax(values))})
