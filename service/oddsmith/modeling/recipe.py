"""What to learn from a table: the options that /train and /cv share, whatever the estimator."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from oddsmith.modeling.decisions import Decision
from oddsmith.schemas import Label, Options
from oddsmith.tables import ColumnOptions, ReadOptions, Table

Criterion = Literal["aic", "kic", "bic"]
WeightKind = Literal["frequency", "sampling"]
Extra = Literal["likelihood_ratio", "marginal_effects", "vif", "covariance"]

ROLES = ("target", "weights", "offset", "cluster", "groups", "time")
KIND_WITHOUT_WEIGHTS = "`weight_kind` says how to read `weights`. Name that column, or leave `weight_kind` out."


class ColumnRecipe(ColumnOptions):
    """How one column is read and how it enters the model."""

    reference: Label | None = None
    """The level that the others are compared with. By default, the first."""
    transform: Literal["log", "spline"] | None = None
    """`log` is the natural logarithm; `spline` is a natural cubic spline with knots at quantiles."""
    df: int = Field(4, ge=2, le=20)
    """The number of terms in a spline."""


class Select(Options):
    """Choose columns by an information criterion."""

    criterion: Criterion = "aic"
    direction: Literal["backward", "forward", "both", "all"] = "both"
    """`both` starts from every column, and may take one back. `all` tries every subset of at most 12."""
    keep: list[str] = []
    """Columns that stay whatever the criterion says."""


def _as_select(given: Any) -> Any:
    return {"criterion": given} if isinstance(given, str) else given


class Recipe(ReadOptions):
    target: str
    """The label column."""
    features: list[str] | None = None
    """By default every other column, less identifiers, free text, and constant or empty columns."""
    exclude: list[str] = []
    """Columns to leave out of the features."""
    positive: Label | None = None
    """The class whose probability is reported. With two classes, by default the last."""
    weights: str | None = None
    """A column that says how much each row counts."""
    weight_kind: WeightKind | None = None
    """`frequency` weights count cases, as if each row were repeated. With `sampling` weights a row is one case, and
    their scale changes nothing. By default whole numbers are frequencies, and any others are sampling weights."""
    offset: str | None = None
    """A column that is added to a binary regression's linear predictor as it is."""
    missing: Literal["impute", "drop", "refuse"] = "impute"
    """`impute` gives a number its training mean and an indicator, and a category a level of its own."""
    unlabeled: Literal["drop", "use"] = "drop"
    """`use` lets a generative model learn, by EM, from rows whose target is empty."""
    min_count: int = Field(1, ge=1, le=10**12)
    """Levels seen fewer times than this are pooled as `(other)`."""
    columns: dict[str, ColumnRecipe] = {}
    """By column name: its type, reference level or transform."""
    interactions: list[Annotated[list[str], Field(min_length=2, max_length=4)]] = []
    """Columns to multiply, such as `[["age", "sex"]]`."""
    select: Annotated[Select | None, BeforeValidator(_as_select, Select | Criterion | None)] = None
    """A criterion, or an object that also gives the direction."""
    decision: Decision | None = None
    """How probabilities become labels. It is stored with the model."""
    standard_errors: Literal["model", "robust"] = "model"
    """`robust` is the sandwich estimate (HC0)."""
    cluster: str | None = None
    """A column that groups dependent rows. Standard errors allow for them, and they stay in one fold."""
    groups: str | None = None
    """A column whose rows with one value stay in one fold, of /cv or of a penalty's tuning."""
    time: str | None = None
    """A column of dates or numbers. Each fold, of /cv or of a penalty's tuning, learns from the rows before it."""
    include: list[Extra] = []
    """More inference for a regression."""

    @field_validator("weight_kind")
    @classmethod
    def _has_weights(cls, kind: WeightKind | None, info: ValidationInfo) -> WeightKind | None:
        if kind is not None and info.data.get("weights") is None:
            raise ValueError(KIND_WITHOUT_WEIGHTS)
        return kind

    @field_validator("time")
    @classmethod
    def _has_no_groups(cls, time: str | None, info: ValidationInfo) -> str | None:
        if time is not None and info.data.get("groups") is not None:
            raise ValueError("`time` does not go with `groups`. Leave one of them out")
        return time

    @property
    def roles(self) -> dict[str, str]:
        """By option, the columns that have another job than that of a feature."""
        names = {role: getattr(self, role) for role in ROLES}
        return {role: name for role, name in names.items() if name is not None}

    def named_as_in(self, table: Table) -> Self:
        """The same recipe, with each column spelt as the table spells it."""

        def find_all(names: list[str]) -> list[str]:
            return list(dict.fromkeys(map(table.find, names)))

        return self.model_copy(
            update={
                **{role: table.find(name) for role, name in self.roles.items()},
                "features": self.features and find_all(self.features),
                "exclude": find_all(self.exclude),
                "columns": {table.find(name): column for name, column in self.columns.items()},
                "interactions": [find_all(names) for names in self.interactions],
                "select": self.select and self.select.model_copy(update={"keep": find_all(self.select.keep)}),
            }
        )
