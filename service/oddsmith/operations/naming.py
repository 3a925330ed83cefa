"""Names, references and ids. Nothing that fails these patterns reaches the database."""

import re
import secrets
from typing import NamedTuple, Self

from oddsmith.errors import InvalidInput

NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}"
NAME_RULE = "up to 100 letters, digits, '.', '_' and '-', starting with a letter or digit"
MAX_VERSION = 999_999_999
_REF = rf"({NAME})(?::([0-9]{{1,9}})|@({NAME}))?"


class Ref(NamedTuple):
    """`risk:3`, `risk@production`, or `risk` for the newest version."""

    name: str
    version: int | None = None
    alias: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(_REF, text)
        if match is None:
            detail = f"A model is given as NAME, NAME:VERSION or NAME@ALIAS, where a name has {NAME_RULE}."
            raise InvalidInput("invalid_reference", detail)
        name, version, alias = match.groups()
        return cls(name, None if version is None else int(version), alias)


class Version(NamedTuple):
    """What a reference resolves to."""

    name: str
    version: int

    def __str__(self) -> str:
        return f"{self.name}:{self.version}"


def check_name(text: str) -> str:
    if not re.fullmatch(NAME, text):
        raise InvalidInput("invalid_name", f"A name or alias has {NAME_RULE}.")
    return text


def new_name() -> str:
    return f"model-{secrets.token_hex(4)}"


def new_id() -> str:
    return secrets.token_hex(12)


def is_id(text: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{24}", text) is not None
