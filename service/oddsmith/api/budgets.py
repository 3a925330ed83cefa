"""How much scoring the server does itself. More than that goes to a child process.

A body's size says little about this: a short row can have a long answer.
"""

from collections.abc import Iterable
from typing import NamedTuple, Self

from oddsmith.limits import Limits
from oddsmith.modeling.model import Model
from oddsmith.modeling.prediction import PredictOptions
from oddsmith.schemas import label_text

MEGABYTE = 1024**2
FIELD_BYTES = 80
"""About the most that a figure or a note adds to a row's answer, beside the name in it."""
MAX_OTHER_COLUMNS = 500
"""Each column of a table takes time and memory, however few rows it has."""
MAX_LEVELS = 20_000
"""So does each level of a model, in any table. Only clean records are looked up in what is prepared for them."""
MAX_ARRAY_BYTES = 8 * MEGABYTE
"""A single row may be multiplied by all of a model's arrays, so past this none is scored on the event loop."""


class Cost(NamedTuple):
    cells: int
    """Numbers that the scorer works on."""
    answer_bytes: int

    @classmethod
    def of_row(cls, model: Model) -> Self:
        classes = [label_text(label) for label in model.summary.classes]
        inputs = [feature.name for feature in model.inputs]
        cells = model.scorer.cells_per_row + len(inputs) + len(classes)
        return cls(cells, 2 * _field_bytes(classes) + _field_bytes(inputs))

    def under(self, options: PredictOptions, model: Model) -> Self:
        """A row's work with what the options add to it."""
        classes = len(model.summary.classes)
        cells = self.cells + (classes * (classes + len(model.inputs)) if options.include else 0)
        answer_bytes = self.answer_bytes * (2 if options.include else 1) + _field_bytes(options.keep)
        return type(self)(cells, answer_bytes)


ON_EVENT_LOOP = Cost(cells=150_000, answer_bytes=8 * MEGABYTE)
"""Up to this much, a thread would cost more than the scoring."""
IN_THREAD = Cost(cells=1_000_000, answer_bytes=24 * MEGABYTE)


def limits_within(budget: Cost, row: Cost, model: Model, limits: Limits) -> Limits:
    """The server's `limits`, lowered to the tables that fit the budget."""
    levels = sum(len(feature.levels) for feature in model.inputs)
    caps = {
        "max_rows": min(budget.cells // row.cells, budget.answer_bytes // row.answer_bytes),
        "max_cells": budget.cells,
        "max_columns": len(model.inputs) + MAX_OTHER_COLUMNS if levels <= MAX_LEVELS else 0,
        "max_expanded_bytes": 2 * MEGABYTE,
    }
    return limits.model_copy(update={name: min(cap, getattr(limits, name)) for name, cap in caps.items()})


def _field_bytes(names: Iterable[str]) -> int:
    return sum(FIELD_BYTES + len(name.encode(errors="replace")) for name in names)
