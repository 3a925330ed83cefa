"""What there is to say about some of the rows: a note, or a reason not to score them."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from oddsmith.errors import InvalidInput, Place
from oddsmith.stats.arrays import Flags, Floats, Indices, Integers
from oddsmith.tables import Table
from oddsmith.tables.columns import MISSING, UNSEEN, Feature

UNKNOWN = frozenset({"missing", "unseen", "unseen_row"})
"""The causes that the option `unknown` governs. A row with any other but `beyond_dates` has no answer."""

HUGE = 1e30

FINDINGS = {
    "missing": "'{}' is missing",
    "unseen": "'{}' has a level that training did not see",
    "unseen_row": "Training saw no row with these values",
    "beyond_dates": "'{}' is beyond the dates of training",
    "no_logarithm": "'{}' is 0 or less, and the model takes its logarithm",
    "overflow": "'{}' is too large to compute with",
    "impossible": "These values have probability 0 in every class",
}


class Remark(NamedTuple):
    cause: Literal["missing", "unseen", "unseen_row", "beyond_dates", "no_logarithm", "overflow", "impossible"]
    column: str | None = None
    learned: bool = False
    """Training had missing cells in this column too."""

    @property
    def finding(self) -> str:
        return FINDINGS[self.cause].format(self.column)

    @property
    def note(self) -> str:
        if self.cause == "unseen_row":
            return f"{self.finding}; scored by the class prior."
        if self.cause == "beyond_dates":
            return f"{self.finding}; scored as the nearest of them."
        treatment = "missing cells were in training" if self.learned else "the training average"
        return f"{self.finding}; scored as {treatment}."


Remarks = dict[Remark, Indices]
"""The rows, from 0 and in order, that each remark is true of."""


def remark_on_numbers(features: list[Feature], numbers: Floats) -> Remarks:
    gaps = np.isnan(numbers)
    if not np.count_nonzero(gaps):
        return {}
    return {_missing(feature): rows for feature, rows in _flagged(features, gaps)}


def remark_on_codes(features: list[Feature], codes: Integers) -> Remarks:
    if not features or not np.count_nonzero(codes < 0):
        return {}
    missing = {_missing(feature): found for feature, found in _flagged(features, codes == MISSING)}
    return missing | {Remark("unseen", each.name): found for each, found in _flagged(features, codes == UNSEEN)}


def remark_on_logarithm(feature: Feature, values: Floats) -> Remarks:
    rows = np.flatnonzero(values <= 0)
    return {Remark("no_logarithm", feature.name): rows} if len(rows) else {}


def remark_on_failures(features: list[Feature], numbers: Floats, scores: Floats) -> Remarks:
    """Blame each row with NaN among its `scores` on its largest number, if that is large enough to overflow."""
    failed = np.asarray(np.isnan(scores).any(axis=1))
    sizes = np.nan_to_num(np.abs(numbers))
    blamed = failed[:, None] & (sizes > HUGE) & (sizes == sizes.max(axis=1, keepdims=True, initial=0))
    remarks = {Remark("overflow", feature.name): rows for feature, rows in _flagged(features, blamed)}
    if (blameless := failed & ~blamed.any(axis=1)).any():
        remarks[Remark("impossible")] = np.flatnonzero(blameless)
    return remarks


def join_remarks(blocks: Iterable[tuple[int, Remarks]]) -> Remarks:
    """From each block's first row and its own remarks."""
    parts: dict[Remark, list[Indices]] = {}
    for start, remarks in blocks:
        for remark, rows in remarks.items():
            parts.setdefault(remark, []).append(rows + start)
    return {remark: np.concatenate(rows) for remark, rows in parts.items()}


def refusal(table: Table, remark: Remark, rows: Indices) -> InvalidInput:
    column = remark.column
    places = table.places(column, rows) if column else (Place(row=table.row_number(row)) for row in rows)
    found = f"{remark.finding}, in {len(rows):,} of {table.rows:,} rows."
    if remark.cause in UNKNOWN:
        return InvalidInput("unknown_values", f"{found} Correct them, or score them with `unknown: average`.", places)
    advice = "Correct those rows, or score the others with /predict's `bad_rows: skip`."
    if remark.cause == "no_logarithm":
        return InvalidInput("log_of_nonpositive", f"{found} {advice}", places)
    return InvalidInput("out_of_range", f"{found} {advice}", places)


def _missing(feature: Feature) -> Remark:
    return Remark("missing", feature.name, feature.missing > 0)


def _flagged(features: list[Feature], flags: Flags) -> Iterator[tuple[Feature, Indices]]:
    for column in np.flatnonzero(flags.any(axis=0)):
        yield features[column], np.flatnonzero(flags[:, column])
