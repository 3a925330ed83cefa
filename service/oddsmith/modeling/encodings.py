"""How one column becomes terms: learned once from examples, and replayed on any rows."""

from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from oddsmith.errors import InvalidInput, Place
from oddsmith.modeling.examples import Examples
from oddsmith.modeling.recipe import ColumnRecipe
from oddsmith.modeling.stored import Stored, require
from oddsmith.schemas import label_text
from oddsmith.stats.arrays import Floats, Indices
from oddsmith.stats.splines import NaturalSpline, quantile_knots
from oddsmith.tables import find_label
from oddsmith.tables.columns import Feature, Values

MISSING_TERM = "(missing)"


class NumberEncoding(Stored):
    """A number, its logarithm or its spline, then an indicator if training saw it missing."""

    type: Literal["number"] = "number"
    log: bool = False
    knots: list[float] = Field(default_factory=list, max_length=100)
    indicator: bool = False

    @property
    def curves(self) -> int:
        """The terms that are functions of the number, and that enter interactions."""
        return max(1, len(self.knots) - 1)

    @property
    def width(self) -> int:
        return self.curves + self.indicator

    @property
    def plain(self) -> bool:
        return not (self.log or self.knots)

    @cached_property
    def spline(self) -> NaturalSpline:
        return NaturalSpline(np.array(self.knots))

    def names(self, feature: Feature) -> list[str]:
        curves = [f"spline({feature.name})[{knot:.13g}]" for knot in self.knots[1:]]
        curves = curves or [f"log({feature.name})" if self.log else feature.name]
        return curves + [f"{feature.name}[{MISSING_TERM}]"] * self.indicator

    def curve_values(self, values: Floats) -> Floats:
        """Rows by curves; NaN where the number is missing, or has no logarithm."""
        if self.knots:
            return self.spline(values)
        return (np.log(np.where(values > 0, values, np.nan)) if self.log else values)[:, None]

    def curve_slopes(self, values: Floats) -> Floats:
        """Rows by the curves' derivatives."""
        if self.knots:
            return self.spline.slopes(values)
        return (1 / values if self.log else np.ones(len(values)))[:, None]

    def terms(self, values: Floats, means: Floats) -> Floats:
        """Rows by terms. A missing number takes the training `means` of its curves."""
        curves = self.curve_values(values)
        gaps = np.isnan(curves[:, :1])
        filled = np.where(gaps, means[: self.curves], curves)
        return np.hstack([filled, gaps]) if self.indicator else filled

    @model_validator(mode="after")
    def _knots_rise(self) -> Self:
        require(len(self.knots) != 1 and (not self.knots or (np.diff(self.knots) > 0).all()), "knots must rise")
        return self


class CategoryEncoding(Stored):
    """An indicator for each level but the reference, then one for missing if training saw that."""

    type: Literal["category"] = "category"
    levels: int = Field(ge=1)
    reference: int = Field(0, ge=0)
    indicator: bool = False

    @property
    def width(self) -> int:
        return self.levels - 1 + self.indicator

    @property
    def curves(self) -> int:
        return self.width

    @cached_property
    def slots(self) -> Indices:
        """By code, UNSEEN and MISSING last: 0 for the reference, k for term k - 1, and `width + 1` for the average."""
        levels = np.arange(self.levels)
        slots = np.where(levels == self.reference, 0, levels + (levels < self.reference))
        return np.append(slots, [self.width + 1, self.width + 1 - self.indicator])

    def names(self, feature: Feature) -> list[str]:
        levels = [label_text(level) for code, level in enumerate(feature.levels) if code != self.reference]
        return [f"{feature.name}[{level}]" for level in levels + [MISSING_TERM] * self.indicator]

    def terms(self, values: Values, means: Floats) -> Floats:
        """Rows by terms. A cell with no term of its own takes the training `means`."""
        slots = self.slots[values][:, None]
        return np.where(slots > self.width, means, slots == np.arange(1, self.width + 1))

    @model_validator(mode="after")
    def _reference_is_a_level(self) -> Self:
        require(self.reference < self.levels, "the reference is not a level")
        return self


Encoding = Annotated[NumberEncoding | CategoryEncoding, Field(discriminator="type")]


def learn_encoding(feature: Feature, values: Values, examples: Examples) -> Encoding:
    recipe = examples.recipe.columns.get(feature.name)
    indicator = feature.missing > 0
    if recipe:
        _check_recipe(feature, recipe)
    if feature.type == "category":
        reference = 0 if recipe is None else _reference(feature, recipe)
        return CategoryEncoding(levels=len(feature.levels), reference=reference, indicator=indicator)
    if recipe is None or recipe.transform is None:
        return NumberEncoding(indicator=indicator)
    if recipe.transform == "spline":
        return NumberEncoding(knots=quantile_knots(values, examples.weights, recipe.df).tolist(), indicator=indicator)
    check_logarithm(feature.name, values, examples.table_rows)
    return NumberEncoding(log=True, indicator=indicator)


def check_logarithm(name: str, values: Floats, table_rows: Indices) -> None:
    if (outside := values <= 0).any():
        raise InvalidInput(
            "log_of_nonpositive",
            f"'{name}' has a log transform, but {outside.sum()} of its values are 0 or less.",
            (Place(row=int(row) + 1, column=name) for row in table_rows[outside]),
        )


def _reference(feature: Feature, recipe: ColumnRecipe) -> int:
    if recipe.reference is None:
        return 0
    known = find_label(recipe.reference, feature.levels + feature.pooled, "reference")
    return min(known, len(feature.levels) - 1)


def _check_recipe(feature: Feature, recipe: ColumnRecipe) -> None:
    if feature.type == "category" and recipe.transform:
        detail = f"'{feature.name}' is a category, and only numbers and dates take a transform."
    elif feature.type != "category" and recipe.reference is not None:
        detail = f"'{feature.name}' is a {feature.type}, so it has no reference level. Give it the type `category`."
    else:
        return
    raise InvalidInput("invalid_option", detail, [Place(pointer="/columns", column=feature.name)])
