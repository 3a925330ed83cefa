"""What every kind of model says about columns that it cannot use."""

from typing import Literal

from oddsmith.errors import InvalidInput, Place
from oddsmith.schemas import Notice, listed
from oddsmith.tables.columns import Dropped

Reason = Literal["constant", "collinear", "not_selected"]

DETAILS: dict[Reason, str] = {
    "constant": "It has one value in the rows that were used.",
    "collinear": "The terms before it determine it.",
    "not_selected": "The selection left it out.",
}


def dropped_for(reason: Reason, name: str) -> Dropped:
    return Dropped(name=name, reason=reason, detail=DETAILS[reason])


def collinear_warnings(dropped: list[Dropped]) -> list[Notice]:
    names = [each.name for each in dropped if each.reason == "collinear"]
    message = f"Earlier terms determine {listed(names)}, which the model leaves out."
    return [Notice(code="collinear", message=message, columns=names)] if names else []


def out_of_range(names: list[str]) -> InvalidInput:
    return InvalidInput(
        "out_of_range",
        f"The values of {listed(names)} are too large, too small or too far apart to compute with. "
        "Look for a placeholder such as 1e308, or change the units.",
        [Place(column=name) for name in names],
    )
