"""The columns that say how rows depend on one another: their clusters, groups and times."""

import numpy as np
from scipy.sparse import coo_array

from oddsmith.errors import InvalidInput, Place
from oddsmith.modeling.recipe import Recipe
from oddsmith.stats.arrays import Floats, Integers
from oddsmith.tables import Table, read_column, read_labels


def read_codes(table: Table, name: str | None, recipe: Recipe) -> Integers | None:
    if name is None:
        return None
    _, codes = read_labels(table, name, recipe.columns.get(name))
    return codes


def read_times(table: Table, recipe: Recipe) -> Floats | None:
    name = recipe.time
    if name is None:
        return None
    feature, values = read_column(table, name, recipe.columns.get(name))
    if feature.type == "category":
        detail = f"`time` needs dates or numbers, and '{name}' is a category. Convert it, or give its date `format`."
        raise InvalidInput("invalid_option", detail, [Place(pointer="/time", column=name)])
    return values


def joined(first: Integers | None, second: Integers | None) -> Integers | None:
    """The finest grouping that parts no group of either. Where one lies within the other, that is the coarser."""
    if first is None:
        return second
    if second is None:
        return first
    from scipy.sparse.csgraph import connected_components  # slow to import, and rarely needed

    # Each group of either grouping is a node, and each row links its two groups.
    first_count = int(first.max()) + 1
    nodes = first_count + int(second.max()) + 1
    links = coo_array((np.ones(len(first)), (first, first_count + second.astype(np.intp))), (nodes, nodes))
    _, components = connected_components(links, directed=False)
    return components[first]
