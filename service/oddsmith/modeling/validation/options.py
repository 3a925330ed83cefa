"""The options of /cv."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from oddsmith.modeling.kinds import EstimatorOption
from oddsmith.modeling.option_types import one_message
from oddsmith.modeling.recipe import Recipe

DEFAULT_FOLDS = 10
MAX_ESTIMATORS = 50

RIVALS = {
    "holdout": ("folds",),
    "fold_column": ("folds", "holdout", "repeats", "groups", "time"),
    "time": ("repeats",),
}


def _as_list(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


EstimatorList = Annotated[list[EstimatorOption], Field(min_length=1, max_length=MAX_ESTIMATORS)]
Estimators = Annotated[EstimatorList, BeforeValidator(_as_list, json_schema_input_type=EstimatorOption | EstimatorList)]
Folds = Annotated[
    Annotated[int, Field(ge=2, le=10**9)] | Literal["loo"], one_message('Give a whole number from 2 up, or "loo"')
]


class CvOptions(Recipe):
    estimator: Estimators | None = None
    """One estimator as in /train, or a list of them to run on the same folds."""
    folds: Folds = DEFAULT_FOLDS
    """A number of stratified folds, or `loo` to leave out each row (or each group or cluster) in turn."""
    holdout: float | None = Field(None, gt=0, lt=1)
    """In place of folds: the share of the rows to test on."""
    repeats: int = Field(1, ge=1, le=1000)
    """How many times the rows are dealt."""
    fold_column: str | None = None
    """A column that gives each row's fold."""
    seed: int = Field(0, ge=0, lt=2**63)
    refit: bool = False
    """Train the best estimator on all rows."""
    out_of_fold: bool = False
    """Include each row's out-of-fold prediction."""

    @model_validator(mode="after")
    def _one_scheme(self) -> Self:
        def given(name: str) -> bool:
            return bool(getattr(self, name) != type(self).model_fields[name].default)

        for name, rivals in RIVALS.items():
            if given(name) and (rival := next(filter(given, rivals), None)):
                raise ValueError(f"`{name}` does not go with `{rival}`. Leave one of them out")
        if self.folds == "loo" and (rival := next(filter(given, ("repeats", "time")), None)):
            raise ValueError(f"Leave-one-out does not go with `{rival}`. Give a number of `folds`")
        return self
