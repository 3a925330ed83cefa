"""What SQLite and Postgres write differently."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

from oddsmith.modeling.sql.syntax import case, in_groups, not_exportable, number
from oddsmith.schemas import Label

DialectName = Literal["sqlite", "postgres"]

LEAST_EXPONENT = -600
"""Postgres raises where exp, or a product of its result, underflows."""


class Dialect(ABC):
    """A reading of a column is NULL where the cell is, and where the cell cannot be read that way."""

    greatest_function: ClassVar[str]
    least_function: ClassVar[str]
    spaces: ClassVar[str]

    @abstractmethod
    def exact_number(self, column: str) -> str:
        """For comparing with a level, which may be an integer that no double holds."""

    @abstractmethod
    def days(self, column: str) -> str:
        """Since 1970, from a date, a timestamp or ISO 8601 text. A time with no zone is in UTC."""

    @abstractmethod
    def real(self, column: str) -> str: ...

    def text(self, column: str) -> str:
        return f"trim(CAST({column} AS TEXT), {self.spaces})"

    def double(self, value: str) -> str:
        return f"CAST({value} AS DOUBLE PRECISION)"

    def string(self, text: str) -> str:
        if "\0" in text:
            raise not_exportable("A level or class of this model has a NUL character, which SQL text cannot hold.")
        return "'" + text.replace("'", "''") + "'"

    def literal(self, label: Label) -> str:
        if isinstance(label, str):
            return self.string(label)
        return self.double(number(label)) if isinstance(label, float) else str(label).upper()

    def greatest(self, *values: str) -> str:
        return in_groups(list(values), lambda group: f"{self.greatest_function}({', '.join(group)})")

    def least(self, *values: str) -> str:
        return in_groups(list(values), lambda group: f"{self.least_function}({', '.join(group)})")

    def exp(self, exponent: str) -> str:
        """Of an exponent that is not large."""
        return f"exp({self.greatest(exponent, number(LEAST_EXPONENT))})"


class Sqlite(Dialect):
    greatest_function, least_function, spaces = "max", "min", "char(32, 9, 10, 13)"

    def real(self, column: str) -> str:
        return self.double(self.exact_number(column))

    def exact_number(self, column: str) -> str:
        # CAST alone would read '' and 'abc' as 0. The comparison converts only text that is a number whole.
        numeric = f"CAST({column} AS NUMERIC)"
        return case([(f"{numeric} = {column} AND {numeric} BETWEEN -1e308 AND 1e308", numeric)])

    def days(self, column: str) -> str:
        text = self.text(column)
        seconds = f"strftime('%s', {text}) + (strftime('%f', {text}) - strftime('%S', {text}))"
        return case([(f"{text} GLOB '[0-9][0-9][0-9][0-9]-*'", f"({seconds}) / 86400.0")])


class Postgres(Dialect):
    greatest_function, least_function, spaces = "greatest", "least", r"E' \t\n\r'"

    def real(self, column: str) -> str:
        # NaN compares above every number.
        return case([(f"abs({self.double(column)}) < 'Infinity'", self.double(column))])

    def exact_number(self, column: str) -> str:
        text = self.text(column)
        return case([(f"{text} ~ '^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?$'", f"CAST({text} AS NUMERIC)")])

    def days(self, column: str) -> str:
        # JSON spells a date in ISO 8601, whatever the session's DateStyle.
        text = self.text(f"to_jsonb({column}) #>> ARRAY[]::TEXT[]")
        seconds = case(
            [
                (f"{text} !~ '^[0-9][0-9][0-9][0-9]-'", "NULL"),
                (f"{text} ~ ':.*[Z+-]'", f"extract(epoch FROM CAST({text} AS TIMESTAMPTZ))"),
            ],
            f"extract(epoch FROM CAST({text} AS TIMESTAMP))",
        )
        return f"{self.double(seconds)} / 86400.0"

    def string(self, text: str) -> str:
        # An E string means the same whatever standard_conforming_strings says.
        return "E" + super().string(text.replace("\\", "\\\\")) if "\\" in text else super().string(text)


DIALECTS: dict[DialectName, type[Dialect]] = {"sqlite": Sqlite, "postgres": Postgres}
