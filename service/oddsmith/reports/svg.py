"""Matplotlib figures as SVG that can stand inside a page."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO
from threading import Lock
from typing import Any
from xml.etree import ElementTree

import numpy as np
from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

MUTED, RULE = "#5d6878", "#e3e7ed"
STYLE = {
    "svg.fonttype": "none",
    "path.simplify": False,
    "figure.frameon": False,
    "font.size": 12,
    "axes.edgecolor": RULE,
    "axes.facecolor": "none",
    "axes.grid": True,
    "axes.labelcolor": MUTED,
    "axes.labelpad": 6,
    "grid.color": RULE,
    "lines.solid_capstyle": "round",
    "xtick.bottom": False,
    "xtick.color": MUTED,
    "xtick.major.pad": 2,
    "ytick.left": False,
    "ytick.color": MUTED,
    "ytick.major.pad": 2,
}
POINTS_PER_INCH = 72
SURPLUS_DIGITS = re.compile(r"(?<=\.\d\d)\d+")

# Matplotlib's settings belong to the whole process, so threads take turns with them.
_settings = Lock()


@contextmanager
def new_figure(width: float, height: float) -> Iterator[Figure]:
    """A figure of that many points, in the reports' style whatever the user's matplotlibrc says."""
    with _settings, style.context(["default", STYLE]):
        yield Figure(figsize=(width / POINTS_PER_INCH, height / POINTS_PER_INCH))


def segments(axes: Axes, x: ArrayLike, y: ArrayLike, color: str, width: float, **looks: Any) -> None:
    """Separate strokes as one path. `x` and `y` have a row of starts and a row of ends."""
    xs, ys = (np.vstack([ends, np.full(np.shape(ends)[1], np.nan)]).T.ravel() for ends in (x, y))
    axes.plot(xs, ys, color=color, linewidth=width, clip_on=False, **looks)


def dots(axes: Axes, x: ArrayLike, y: ArrayLike, color: str, size: float, **looks: Any) -> None:
    """Strokes of no length with round ends. Unlike markers they need no ids, and stay round when stretched."""
    segments(axes, np.array([x, x]), np.array([y, y]), color, size, **looks)


def marks_of(figure: Figure) -> Markup:
    """The figure's lines and text, without ids, which would clash, or inline styles, which the page's policy bars."""
    drawn = StringIO()
    figure.savefig(drawn, format="svg")
    marks = ElementTree.fromstring(drawn.getvalue()).iterfind(".//{*}g/*[@style]")
    return Markup("".join(ElementTree.tostring(_plain(mark), encoding="unicode") for mark in marks))


def _plain(mark: ElementTree.Element) -> ElementTree.Element:
    declared = (declaration.split(": ") for declaration in mark.attrib["style"].split("; "))
    looks = {name: value for name, value in declared if not name.startswith("font")}
    places = {
        name: " ".join(SURPLUS_DIGITS.sub("", mark.attrib[name]).split())
        for name in ("d", "x", "y", "transform")
        if name in mark.attrib
    }
    plain = ElementTree.Element(mark.tag.rpartition("}")[2], places | looks)
    plain.text = mark.text
    return plain
