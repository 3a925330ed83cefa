"""The pieces of SQL that all dialects write alike."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from math import isfinite

from oddsmith.errors import InvalidInput

LINE = "\n      "
GROUP = 32
"""Operands in one run of additions or one call. SQLite limits both an expression's depth and a call's arguments."""
MAX_COLUMNS = 1600
"""In one SELECT. Postgres takes 1,664 and SQLite 2,000."""


def not_exportable(reason: str) -> InvalidInput:
    return InvalidInput(
        "not_exportable", f"{reason} Export it with `format=json`, and score that with `oddsmith.load`."
    )


def number(value: float) -> str:
    """A literal that is never an integer, whose division would truncate."""
    if not isfinite(value):
        raise not_exportable("This model has a parameter that is too large to write in SQL.")
    short = repr(float(value))
    # SQLite may misround the shortest spelling of a double that needs nearly all its digits.
    text = short if float(f"{value:.15g}") == value else f"{value:.16e}"
    return f"({text})" if text.startswith("-") else text


def identifier(name: str) -> str:
    if not name or "\0" in name:
        raise not_exportable("SQL cannot name a table or column with an empty name or a NUL character.")
    return '"' + name.replace('"', '""') + '"'


def in_groups(operands: list[str], combine: Callable[[list[str]], str]) -> str:
    while len(operands) > 1:
        groups = (operands[start : start + GROUP] for start in range(0, len(operands), GROUP))
        operands = [combine(group) if len(group) > 1 else group[0] for group in groups]
    return operands[0]


def total(addends: Iterable[str], gap: str = " ") -> str:
    return in_groups(list(addends) or ["0.0"], lambda group: "(" + f"{gap}+ ".join(group) + ")")


def weighted_sum(weights: Iterable[float], values: Iterable[str]) -> str:
    return total(f"{number(weight)} * {value}" for weight, value in zip(weights, values, strict=True) if weight)


def case(branches: Iterable[tuple[object, object]], otherwise: object = "NULL", of: str = "", gap: str = " ") -> str:
    """The result of the first branch that is true, or that equals `of`."""
    whens = gap.join(f"WHEN {when} THEN {then}" for when, then in branches)
    return " ".join(filter(None, ["CASE", of, whens, f"ELSE {otherwise} END"])) if whens else str(otherwise)


@dataclass(frozen=True)
class Steps:
    """A chain of one-row SELECTs, each of which names values for the next, so that none is worked out twice."""

    selects: tuple[str, ...]

    @classmethod
    def first(cls, columns: Mapping[str, str], where: str) -> "Steps":
        return cls((_select(columns, f"WHERE {where}"),))

    def then(self, columns: Mapping[str, str], *, keep: bool = False) -> "Steps":
        """With `keep`, the earlier names stay."""
        return Steps((*self.selects, _select(columns, f"FROM step{len(self.selects)}", keep=keep)))

    def value(self, expression: str) -> str:
        named = ",\n  ".join(f"step{at} AS ({select})" for at, select in enumerate(self.selects, 1))
        return f"(WITH\n  {named}\n  SELECT {expression} FROM step{len(self.selects)})"


def _select(columns: Mapping[str, str], clause: str, *, keep: bool = False) -> str:
    if len(columns) > MAX_COLUMNS:
        raise not_exportable(f"This model needs {len(columns):,} columns in one SELECT, and {MAX_COLUMNS:,} fit.")
    named = ["*"] * keep + [f"{expression} AS {name}" for name, expression in columns.items()]
    # OFFSET keeps the planners from copying each expression into every place that uses its name.
    return "SELECT\n    " + ",\n    ".join(named or ["1"]) + f"\n    {clause} LIMIT 1 OFFSET 0"
