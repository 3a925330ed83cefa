"""Predictions as arrays, and their two forms: JSON records and a frame."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl
from msgspec import UNSET

from oddsmith.errors import invalid_option
from oddsmith.modeling.decisions import Decision
from oddsmith.modeling.model import Model
from oddsmith.modeling.prediction.remarks import Remarks
from oddsmith.modeling.prediction.schemas import Prediction
from oddsmith.schemas import Label, Notice, label_text
from oddsmith.tables import Format, Values, write_table

Figures = dict[str, Values]
"""By field of the answer, one entry or one row of entries for each row. Classes are given by position."""

CLASS_FIELDS = frozenset({"label", "contrast_class", "contrast_against"})
CONTRAST = ("class", "against", "log_odds")
COLUMN_PREFIXES = {"probabilities": "probability_", "interval": "interval_", "contributions": "contribution_"}
JSON_CHUNK_ROWS = 4096
"""Records are made and encoded this many at a time, which bounds their memory and lets other threads run."""


class Layout(NamedTuple):
    """What all the answers of one model under one decision have in common."""

    classes: list[Label]
    members: dict[str, tuple[str, ...]]
    """The keys of each field that is an object."""
    positive: Label | None
    decision: dict[str, Any]

    @classmethod
    def of(cls, model: Model, decision: Decision) -> "Layout":
        members = {
            "probabilities": tuple(map(label_text, model.summary.classes)),
            "interval": ("low", "high"),
            "contributions": tuple(feature.name for feature in model.inputs),
        }
        return cls(model.summary.classes, members, model.summary.positive, decision.model_dump())


class Tally(NamedTuple):
    rows: int
    """Those that were scored."""
    imputed_cells: int
    unseen_levels: int


@dataclass(slots=True)
class Predictions:
    layout: Layout
    figures: Figures
    remarks: Remarks
    """The notes."""
    errors: dict[int, str] | None = None
    """By row, from 0, under `bad_rows: skip`. Those rows' figures mean nothing."""
    kept: pl.DataFrame | None = None
    warnings: Sequence[Notice] = ()

    @property
    def rows(self) -> int:
        return len(self.figures["label"])

    @property
    def tally(self) -> Tally:
        imputed = unseen = 0
        for remark, rows in self.remarks.items():
            imputed += len(rows) * (remark.cause == "missing")
            unseen += len(rows) * (remark.cause == "unseen")
        return Tally(self.rows - len(self.errors or ()), imputed, unseen)

    def between(self, start: int, stop: int) -> Figures:
        return {name: values[start:stop] for name, values in self.figures.items()}

    def to_bytes(self, model: str, format: Format) -> bytes:
        """The answer of the version `model`."""
        try:
            return self.to_json(model) if format == "json" else write_table(self.frame(model), format)
        except (pl.exceptions.PanicException, pl.exceptions.PolarsError, ArithmeticError, TypeError, ValueError):
            if self.kept is None:
                raise
            detail = f"A column in `keep` has values that {format} cannot hold, such as a date out of range. Use Arrow."
            raise invalid_option("keep", detail) from None

    def to_json(self, model: str) -> bytes:
        """The `PredictionList`, for the version `model`. A figure that is not finite is null."""
        layout, rows = self.layout, self.rows
        predictions: Any
        if rows <= JSON_CHUNK_ROWS:
            predictions = self._records(self.figures, 0, rows)
        else:
            predictions = [self._encoded_chunk(start) for start in range(0, rows, JSON_CHUNK_ROWS)]
        answer = {"model": model, "positive": layout.positive, "decision": layout.decision, "predictions": predictions}
        if self.warnings:
            answer["warnings"] = [warning.model_dump() for warning in self.warnings]
        return msgspec.json.encode(answer)

    def frame(self, model: str | None = None) -> pl.DataFrame:
        """The same with its objects spread over columns, which depend on the options and never on the rows."""
        columns = list(self._figure_columns())
        if "rejected" in self.figures:
            columns[0] = columns[0].set(pl.Series(self.figures["rejected"]), None)
        columns.append(self._notes_column())
        if self.errors is not None:
            errors = pl.Series("error", list(map(self.errors.get, range(self.rows))), pl.String)
            columns = [*(column.set(errors.is_not_null(), None) for column in columns), errors]
        if model is not None:
            columns.append(_repeated("model", model, self.rows))
        return pl.DataFrame([*self._kept_columns(), *columns])

    def _encoded_chunk(self, start: int) -> msgspec.Raw:
        stop = min(start + JSON_CHUNK_ROWS, self.rows)
        records = self._records(self.between(start, stop), start, stop)
        return msgspec.Raw(msgspec.json.encode(records)[1:-1])

    def _records(self, figures: Figures, start: int, stop: int) -> list[Any]:
        classes, members = self.layout.classes, self.layout.members
        fields: dict[str, list[Any]] = {}
        for name, values in figures.items():
            if name in members:
                fields[name] = _objects(members[name], values.T.tolist()) or [{}] * len(values)
            elif name in CLASS_FIELDS:
                fields[name] = [classes[position] for position in values.tolist()]
            else:
                fields[name] = values.tolist()
        if "rejected" in fields:
            fields["label"] = [
                None if no else label for label, no in zip(fields["label"], fields["rejected"], strict=True)
            ]
        if "contrast_class" in fields:
            fields["contrast"] = _objects(CONTRAST, [fields.pop(f"contrast_{key}") for key in CONTRAST])
        if self.errors:
            errors = [self.errors.get(row, UNSET) for row in range(start, stop)]
            fields = {name: _blanked(cells, errors) for name, cells in fields.items()} | {"error": errors}
        if self.remarks:
            fields["notes"] = self._notes(start, stop)
        if self.kept is not None:
            fields = {column.name: column[start:stop].to_list() for column in self._kept_columns()} | fields
        return _objects(tuple(fields), fields.values())

    def _notes(self, start: int, stop: int) -> list[Any]:
        notes: list[list[str]] = [[] for _ in range(start, stop)]
        for remark, rows in sorted(self.remarks.items(), key=_by_note):
            note = remark.note
            for row in rows[slice(*rows.searchsorted([start, stop]))].tolist():
                notes[row - start].append(note)
        return [each or UNSET for each in notes]

    def _figure_columns(self) -> Iterator[pl.Series]:
        for name, values in self.figures.items():
            if name in CLASS_FIELDS:
                yield _class_series(name, self.layout.classes)[values.astype(np.uint32)]
            elif name in COLUMN_PREFIXES:
                for key, column in zip(self.layout.members[name], values.T, strict=True):
                    yield _finite_series(COLUMN_PREFIXES[name] + key, column)
            else:
                yield _finite_series(name, values)

    def _notes_column(self) -> pl.Series:
        if not self.remarks:
            return _repeated("notes", None, self.rows)
        noted = np.flatnonzero(np.bincount(np.concatenate(list(self.remarks.values()))))
        notes = []
        for remark, rows in sorted(self.remarks.items(), key=_by_note):
            flags = np.zeros(self.rows, bool)
            flags[rows] = True
            notes.append(pl.when(pl.Series(flags[noted])).then(pl.lit(remark.note)))
        texts = pl.select(pl.concat_str(notes, separator=" ", ignore_nulls=True)).to_series()
        return _repeated("notes", None, self.rows).scatter(noted, texts)

    def _kept_columns(self) -> Iterator[pl.Series]:
        if self.kept is None:
            return
        own = {"model", *Prediction.model_fields, *(f"contrast_{key}" for key in CONTRAST)}
        own |= {COLUMN_PREFIXES[name] + key for name, keys in self.layout.members.items() for key in keys}
        taken = own | set(self.kept.columns)
        for column in self.kept.get_columns():
            name = column.name
            while column.name in own and name in taken:
                name = f"kept_{name}"
            yield column.alias(name)


def _class_series(name: str, classes: list[Label]) -> pl.Series:
    """In the one type that holds them all, which for a number too long for Polars is text."""
    series = pl.Series(name, classes, strict=False)
    return series if series.to_list() == classes else pl.Series(name, list(map(label_text, classes)))


def _repeated(name: str, text: str | None, rows: int) -> pl.Series:
    return pl.Series(name, [text], pl.String).new_from_index(0, rows)


def _by_note(item: tuple[Any, Any]) -> str:
    """A row's notes have one order, whichever other rows have them too."""
    return item[0].note


def _blanked(cells: list[Any], errors: list[Any]) -> list[Any]:
    return [cell if error is UNSET else None for cell, error in zip(cells, errors, strict=True)]


def _finite_series(name: str, values: Values) -> pl.Series:
    infinite = np.isinf(values)
    values = np.where(infinite, np.nan, values) if np.count_nonzero(infinite) else np.ascontiguousarray(values)
    return pl.Series(name, values, nan_to_null=True)


def _objects(keys: tuple[str, ...], columns: Iterable[list[Any]]) -> list[Any]:
    """One JSON object for each row of the columns, without the cells that are UNSET."""
    return list(map(_object_type(keys), *columns)) if keys else []


@lru_cache(maxsize=1024)
def _object_type(keys: tuple[str, ...]) -> Callable[..., Any]:
    """A struct, which is made and encoded twice as fast as a dict, but takes no key that needs escaping."""
    names = {f"field{position}": key for position, key in enumerate(keys)}
    try:
        return msgspec.defstruct("Object", names, rename=names, gc=False)
    except ValueError:
        return lambda *cells: {key: cell for key, cell in zip(keys, cells, strict=True) if cell is not UNSET}
