"""The actual labels of a table, and which of its rows an evaluation counts."""

from dataclasses import dataclass

import numpy as np

from oddsmith.errors import InvalidInput, Place, invalid_option
from oddsmith.modeling.examples import check_weights
from oddsmith.schemas import Label, RowCounts
from oddsmith.stats.arrays import Flags, Floats, Indices, Integers
from oddsmith.tables import Feature, Table, read_features, read_numbers
from oddsmith.tables.columns import MISSING
from oddsmith.tables.table import fold


@dataclass(frozen=True)
class Truth:
    target: str
    classes: list[Label]
    labels: Indices
    """Of the rows that count, as are `weights`."""
    weights: Floats | None
    weights_column: str | None
    used: Indices | None
    """Where those rows are in the table; None when all count."""
    weightless: Flags
    """For each row of the table, as is `unlabeled`."""
    unlabeled: Flags

    def table_rows(self, marked: Flags) -> Indices:
        return np.flatnonzero(marked) if self.used is None else self.used[marked]

    def count_rows(self, table_rows: Indices | slice = slice(None)) -> RowCounts:
        weightless, unlabeled = self.weightless[table_rows], self.unlabeled[table_rows]
        zero_weight, without_target = int(np.count_nonzero(weightless)), int(np.count_nonzero(unlabeled))
        used = len(weightless) - zero_weight - without_target
        return RowCounts(given=len(weightless), used=used, zero_weight=zero_weight, without_target=without_target)


def read_truth(
    table: Table,
    target: str,
    classes: list[Label],
    labels: Integers,
    weights_column: str | None,
    trained_weights: Feature | None = None,
) -> Truth:
    """`trained_weights` is how a model read its own column of weights."""
    name = None if weights_column is None else table.find(weights_column)
    if name == target:
        raise invalid_option("weights", f"'{target}' is the target, so it cannot also be the weights.")
    weights = None if name is None else _read_weights(table, name, trained_weights)
    weightless = np.zeros(table.rows, bool) if weights is None else weights == 0
    unlabeled = (labels == MISSING) & ~weightless
    left_out = weightless | unlabeled
    if left_out.all():
        raise InvalidInput(
            "no_rows",
            f"No row has both a label in '{target}' and a weight above 0, so there is nothing to evaluate.",
            [Place(column=target)],
        )
    labels = labels.astype(np.intp)
    if not left_out.any():
        return Truth(target, classes, labels, weights, name, None, weightless, unlabeled)
    used = np.flatnonzero(~left_out)
    return Truth(
        target, classes, labels[used], None if weights is None else weights[used], name, used, weightless, unlabeled
    )


def _read_weights(table: Table, name: str, trained: Feature | None) -> Floats:
    if trained and fold(trained.name) == fold(name):
        columns, _ = read_features(table, [trained.model_copy(update={"name": name})])
        [weights] = columns.values
    else:
        _, weights = read_numbers(table, name)
    check_weights(table, name, weights)
    return weights
