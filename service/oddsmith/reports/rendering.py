"""Templates to whole pages, under a policy that lets a browser run nothing but the page's own style and script."""

import re
from base64 import b64encode
from datetime import datetime
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from oddsmith.display.blocks import Grid
from oddsmith.display.wording import inert, number

STYLE, SCRIPT = "style.css", "forms.js"
_BACKTICKED = re.compile(r"`([^`]+)`")


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


@cache
def content_policy() -> str:
    style, script = (b64encode(sha256(_asset(name).encode()).digest()).decode() for name in (STYLE, SCRIPT))
    return (
        f"default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; img-src data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'"
    )


def moment(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"


def elided(text: str, most: int = 44) -> str:
    """Cut in the middle, since the terms of one column differ only at their ends."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def with_code(message: str) -> Markup:
    """A message, with the options that it has in backticks set as code."""
    return Markup(_BACKTICKED.sub(r"<code>\1</code>", str(escape(inert(message)))))


def breadth(grid: Grid) -> int:
    """About how many characters wide a table is, once its headings and longer texts wrap."""
    widths = (max(0, *map(len, column.heading.split()), *map(len, column.cells)) for column in grid.columns)
    return sum(min(width, 30) + 3 for width in widths)


def _as_shown(value: Any) -> Any:
    """Escaping leaves control characters, and those that reverse a line, as they are."""
    return inert(value) if type(value) is str else value


@cache
def _asset(name: str) -> Markup:
    return Markup((files("oddsmith.reports") / "templates" / name).read_text("utf-8"))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("oddsmith.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=_as_shown,
    )
    environment.globals.update(policy=content_policy(), style=_asset(STYLE), script=_asset(SCRIPT))
    environment.filters.update(moment=moment, elided=elided, breadth=breadth, with_code=with_code, number=number)
    return environment
