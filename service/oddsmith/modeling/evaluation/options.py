"""The options of /evaluate."""

from typing import Annotated

from pydantic import Field

from oddsmith.modeling.decisions import Decision
from oddsmith.modeling.option_types import one_message
from oddsmith.modeling.recipe import WeightKind
from oddsmith.schemas import Label
from oddsmith.tables import ReadOptions

MAX_COMPARED = 20


ClassColumns = dict[Label, str]
ColumnList = Annotated[list[str], Field(min_length=1, max_length=MAX_COMPARED)]
Scores = Annotated[
    str | ColumnList | ClassColumns,
    one_message(f"Give a column, a list of at most {MAX_COMPARED} columns, or an object with a column for each class"),
]


class EvaluateOptions(ReadOptions):
    names_are_known = True

    target: str | None = None
    """The label column. By default, the model's."""
    scores: Scores | None = None
    """In place of a model: a column of the positive class's probabilities, a list of such columns to compare, or
    `{CLASS: column}` for every class."""
    positive: Label | None = None
    """The class whose probability `scores` holds. With two classes, by default the last."""
    decision: Decision | None = None
    """How probabilities become labels. By default, the model's."""
    weights: str | None = None
    """A column that says how much each row counts. By default the model's weight column, where the table has it."""
    weight_kind: WeightKind | None = None
    """`frequency` or `sampling`, as in /train. By default the model's for its own column, and otherwise guessed."""
    cluster: str | None = None
    """A column that groups dependent rows, for intervals and tests. By default the model's, where the table has it."""
    beta: float = Field(1, ge=1e-6, le=1e6)
    """How many times more sensitivity counts than precision in `f_beta`."""
    k: int | None = Field(None, ge=1, le=10**18)
    """The number of highest-scoring rows for `precision_at_k`."""
    by: str | None = None
    """A column with a report for each of its values."""
