"""Templates to whole pages, under a policy that lets a browser run nothing but the page's own style and script."""

from base64 import b64encode
from datetime import datetime
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from oddsmith.display.wording import inert, number

STYLE, SCRIPT = "style.css", "forms.js"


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
    environment.filters.update(moment=moment, elided=elided, number=number)
    return environment
