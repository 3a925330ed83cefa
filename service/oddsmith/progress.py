"""How long work tells whoever waits for it how far it has come."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called with the share of the work that is done, from 0 to 1."""


def unwatched(share: float) -> None:
    """The progress of work that nobody waits for."""
