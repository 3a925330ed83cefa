"""A description as HTML, in a notebook's own table style."""

from collections.abc import Iterable
from html import escape

from oddsmith.display.blocks import Block, Document, Facts, Grid
from oddsmith.display.wording import inert

# Notebooks typeset whatever stands between two dollar signs, unless it is inside an element of these classes.
_PLAIN = "tex2jax_ignore mathjax_ignore"


def to_html(document: Document) -> str:
    blocks = "".join(_element("h4", block.title) + _block(block) for block in document.blocks)
    return f'<div class="{_PLAIN}">{_element("h3", document.title)}{blocks}</div>'


def _block(block: Block) -> str:
    if isinstance(block, Grid):
        numeric = [column.numeric for column in block.columns]
        head = _row("th", (column.heading for column in block.columns), numeric)
        body = "".join(_row("td", row, numeric) for row in block.rows)
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>{_element('p', block.note)}"
    if isinstance(block, Facts):
        return f"<table>{''.join(_row('td', pair, [False, False]) for pair in block.pairs)}</table>"
    return f"<ul>{''.join(_element('li', message) for message in block.messages)}</ul>"


def _row(tag: str, cells: Iterable[str], numeric: list[bool]) -> str:
    sides = ("right" if is_numeric else "left" for is_numeric in numeric)
    parts = (f'<{tag} style="text-align:{side}">{_text(cell)}</{tag}>' for cell, side in zip(cells, sides, strict=True))
    return f"<tr>{''.join(parts)}</tr>"


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{_text(text)}</{tag}>" if text else ""


def _text(text: str) -> str:
    return escape(inert(text))
