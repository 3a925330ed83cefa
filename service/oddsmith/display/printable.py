"""The base of all that prints as tables."""

from typing import TYPE_CHECKING

from oddsmith.display.blocks import Document
from oddsmith.display.notebook import to_html

if TYPE_CHECKING:
    from oddsmith.display.terminal import Layout

MAX_ROWS = 100
"""Of each table, where an object is shown only because it was the last value in a cell or at a prompt."""


class Printable:
    """Put it first among a class's bases, ahead of Pydantic's own `repr`."""

    __slots__ = ()

    def describe(self) -> Document:
        """The tables that are shown for this object, as plain text."""
        raise NotImplementedError

    def __str__(self) -> str:
        return str(self.__rich__())

    def __repr__(self) -> str:
        return str(self.__rich__(MAX_ROWS))

    def __rich__(self, rows: int | None = None) -> "Layout":
        from oddsmith.display.terminal import Layout  # which loads Rich

        return Layout(self.describe().head(rows))

    def _repr_html_(self) -> str:
        return to_html(self.describe().head(MAX_ROWS))
