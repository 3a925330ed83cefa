"""Which of a table's columns a recipe offers as features."""

from collections.abc import Collection
from itertools import chain

from oddsmith.errors import MAX_PLACES, InvalidInput, Place, invalid_option
from oddsmith.modeling.recipe import Recipe
from oddsmith.tables import Table
from oddsmith.tables.columns import Dropped
from oddsmith.tables.table import quote


def chosen_columns(recipe: Recipe) -> set[str]:
    """The columns that the recipe asks for by name."""
    shaped = (name for name, column in recipe.columns.items() if column.transform or column.reference is not None)
    kept = recipe.select.keep if recipe.select else []
    return {*(recipe.features or ()), *chain(*recipe.interactions), *shaped, *kept}


def no_features(dropped: list[Dropped]) -> InvalidInput:
    reasons = " ".join(f"{quote(each.name)} ({each.reason}): {each.detail}" for each in dropped[:MAX_PLACES])
    return InvalidInput(
        "no_features",
        f"Every column is left out, so there is nothing to predict from. {reasons} "
        "For a model of the intercept alone, set `features` to [].",
        (Place(column=each.name, detail=each.detail) for each in dropped),
    )


def feature_names(table: Table, recipe: Recipe, reserved: Collection[str]) -> list[str]:
    for role in ("weights", "offset"):
        if getattr(recipe, role) == recipe.target:
            detail = f"'{recipe.target}' is the target, so it cannot also be the {role}."
            raise invalid_option(role, detail)
    if recipe.features is None:
        taken = {*recipe.roles.values(), *reserved, *recipe.exclude}
        names = [name for name in table.names if name not in taken]
    else:
        names = [name for name in recipe.features if name not in recipe.exclude]
    for role in ("target", "offset"):
        if (name := getattr(recipe, role)) in names:
            detail = f"'{name}' is the {role}, so it cannot also be a feature. Take it out of `features`."
            raise invalid_option("features", detail)
    wanted = {"interactions": chain(*recipe.interactions), "select": recipe.select.keep if recipe.select else []}
    for option, mentioned in wanted.items():
        for name in set(mentioned) - set(names):
            detail = f"`{option}` names '{name}', which is not among the features. Add it to `features`."
            raise invalid_option(option, detail)
    return names
