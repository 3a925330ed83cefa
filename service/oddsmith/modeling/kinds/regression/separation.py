"""Separation in a table's own words: the columns that separate on their own, and what to tell the user."""

from typing import NamedTuple

import numpy as np

from oddsmith.errors import InvalidInput, Place
from oddsmith.modeling.examples import Examples
from oddsmith.modeling.terms import Terms
from oddsmith.schemas import Notice, listed
from oddsmith.stats.arrays import Flags, Integers
from oddsmith.stats.separation import ruled_out_by_columns, ruled_out_by_level


class Cause(NamedTuple):
    """Why the likelihood has no maximum."""

    clause: str
    columns: list[str]


def plain_separation(examples: Examples, terms: Terms, labels: Integers) -> tuple[list[str], Flags | None]:
    """The columns that separate on their own, and the classes by rows that they rule out, if there are any."""
    classes = len(examples.classes)
    ruled_out: Flags | None = None
    separating = np.zeros(terms.design.width, bool)
    for column, more in ruled_out_by_columns(terms.design, labels, classes):
        separating[column] = True
        ruled_out = more if ruled_out is None else ruled_out | more
    names = set(terms.features_of(separating))

    categories = [at for at, feature in enumerate(terms.features) if feature.levels]
    present = set(terms.present_features()) if categories else set()
    for at in present.intersection(categories):
        by_level = ruled_out_by_level(examples.columns.values[at], labels, classes)
        if by_level is not None:
            names.add(terms.features[at].name)
            ruled_out = by_level if ruled_out is None else ruled_out | by_level
    return [feature.name for feature in terms.features if feature.name in names], ruled_out


def separated_by(columns: list[str]) -> Cause:
    return Cause(f"The classes are separated by {listed(columns)}: some rows can be predicted without error", columns)


def refusal(cause: Cause) -> InvalidInput:
    return InvalidInput(
        "separation",
        f"{cause.clause}, so maximum likelihood has no finite estimate. "
        "Use the penalty `auto`, `firth` or `l2`, pool rare levels with `min_count`, or leave columns out.",
        (Place(column=name) for name in cause.columns),
    )


def held_whole(cause: Cause) -> Notice:
    message = (
        f"{cause.clause}, so maximum likelihood has no finite estimate. "
        "A weak normal prior holds every slope, so none has a standard error or a p-value."
    )
    return Notice(code="separation", message=message, columns=cause.columns)


def held_in_part(cause: Cause, terms: Terms, separated: Flags) -> Notice:
    """`separated` marks the parameters that run away."""
    by_equation = separated.reshape(-1, terms.design.width)
    if by_equation[:, 1:].all():
        return held_whole(cause)
    columns = np.logical_or.reduce(by_equation)
    held = terms.term_names(columns)
    features = terms.features_of(columns)
    message = (
        f"{separated_by(features).clause}, so there is no finite estimate for {listed(held)}. A weak normal prior "
        "holds the terms that are marked `separated`. The others have their maximum-likelihood estimates."
    )
    return Notice(code="separation", message=message, columns=features)
