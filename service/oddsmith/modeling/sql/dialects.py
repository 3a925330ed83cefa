"""What SQLite and Postgres write differently."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

from oddsmith.modeling.sql.syntax import case, in_groups, not_exportable, number
from oddsmith.schemas import Label
from oddsmith.tables.table import INVISIBLE

DialectName = Literal["sqlite", "postgres"]

ASCII_SPACES = " \t\n\r"
OTHER_SPACES = "\v\f\x85\u1680\u2028\u2029\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
LEAST_EXPONENT = -600
"""Postgres raises where exp, or a product of its result, underflows."""


class Dialect(ABC):
    """A reading of a column is NULL where the cell is, and where the cell cannot be read that way."""

    greatest_function: ClassVar[str]
    least_function: ClassVar[str]
    character_function: ClassVar[str]

    @abstractmethod
    def exact_number(self, column: str) -> str:
        """For comparing with a level, which may be an integer that no double holds."""

    @abstractmethod
    def days(self, column: str) -> str:
        """Since 1970, from a date, a timestamp or ISO 8601 text. A time with no zone is in UTC."""

    @abstractmethod
    def real(self, column: str) -> str: ...

    @abstractmethod
    def seconds(self, column: str) -> str:
        """From a time of day or a duration, such as 08:30 or 36:15:00."""

    @abstractmethod
    def composed(self, text: str) -> str:
        """With its accents composed, where the database can do that."""

    def text(self, column: str) -> str:
        return f"trim(CAST({column} AS TEXT), {self._characters(ASCII_SPACES)})"

    def tidy_text(self, column: str) -> str:
        """Without the differences that nobody sees, as /predict reads a level."""
        text = f"CAST({column} AS TEXT)"
        for code, replacement in INVISIBLE.items():
            text = f"replace({text}, {self._characters(chr(code))}, '{chr(replacement) if replacement else ''}')"
        return self.composed(f"trim({text}, {self._characters(ASCII_SPACES + OTHER_SPACES)})")

    def _characters(self, text: str) -> str:
        """By their numbers, which no editor or client changes."""
        return " || ".join(f"{self.character_function}({ord(character)})" for character in text)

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
    greatest_function, least_function, character_function = "max", "min", "char"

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

    def seconds(self, column: str) -> str:
        text = self.text(column)
        hours = f"substr({text}, 1, instr({text}, ':') - 1)"
        rest = f"substr({text}, instr({text}, ':') + 1)"
        has_hours = f"{hours} GLOB '[0-9]*' AND {hours} NOT GLOB '*[^0-9]*'"
        has_seconds = f"{rest} GLOB '[0-5][0-9]:[0-5][0-9]*' AND substr({rest}, 4) = CAST(substr({rest}, 4) AS REAL)"
        is_time = f"{has_hours} AND ({rest} GLOB '[0-5][0-9]' OR {has_seconds})"
        return case([(is_time, f"{hours} * 3600.0 + substr({rest}, 1, 2) * 60.0 + CAST(substr({rest}, 4) AS REAL)")])

    def composed(self, text: str) -> str:
        return text


class Postgres(Dialect):
    greatest_function, least_function, character_function = "greatest", "least", "chr"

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

    def seconds(self, column: str) -> str:
        text = self.text(column)
        is_time = f"{text} ~ '^([0-9]+ days? )?[0-9]+:[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?$'"
        return case([(is_time, self.double(f"extract(epoch FROM CAST({text} AS INTERVAL))"))])

    def composed(self, text: str) -> str:
        return f"normalize({text}, NFC)"

    def string(self, text: str) -> str:
        # An E string means the same whatever standard_conforming_strings says.
        return "E" + super().string(text.replace("\\", "\\\\")) if "\\" in text else super().string(text)


DIALECTS: dict[DialectName, type[Dialect]] = {"sqlite": Sqlite, "postgres": Postgres}
