"""Line plots. The legend is left to the page, so that no user's text passes through Matplotlib."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from oddsmith.reports.svg import MUTED, dots, marks_of, new_figure

WIDTH, HEIGHT = 340, 280
MARGINS = {"right": 1 - 14 / WIDTH, "bottom": 42 / HEIGHT, "top": 1 - 10 / HEIGHT}
LABEL_WIDTH, DIGIT_WIDTH = 24, 7.7
COLORS = ("#1f6fb2", "#d9730d", "#1b8a6b", "#c23b55", "#7a55b8", "#8a6a3b", "#d668b0", "#3d4756", "#9aa61c", "#31b0d0")

Values = Sequence[float | None]


class Line(NamedTuple):
    label: str
    x: Values
    y: Values
    dotted: bool = False
    """Whether each point is marked."""


class Axis(NamedTuple):
    label: str
    limits: tuple[float, float] | None = None
    """By default, those of the lines."""
    log: bool = False
    whole: bool = False
    """Whether it counts something."""


class Key(NamedTuple):
    label: str
    color: str
    shape: Literal["solid", "dashed", "dot"] = "solid"


@dataclass(frozen=True)
class LinePlot:
    title: str
    note: str
    marks: Markup
    legend: list[Key]

    view_box = f"0 0 {WIDTH} {HEIGHT}"


def line_plot(
    title: str,
    note: str,
    x: Axis,
    y: Axis,
    lines: Sequence[Line],
    *,
    guide: Line | None = None,
    spot: Line | None = None,
) -> LinePlot:
    """At most as many `lines` as there are colours. `guide` is what to compare them with, and `spot` a chosen point."""
    legend = [Key(line.label, color) for line, color in zip(lines, COLORS, strict=False)]
    with new_figure(WIDTH, HEIGHT) as figure:
        axes = figure.add_subplot(xscale="log" if x.log else "linear")
        floor = y.limits[0] if y.limits else -np.inf
        if guide:
            axes.plot(*_above(guide, floor), color=MUTED, linewidth=1, dashes=(4, 4), clip_on=False)
            legend.append(Key(guide.label, MUTED, "dashed"))
        for line, key in zip(lines, legend, strict=False):
            axes.plot(*_above(line, floor), color=key.color, linewidth=2 if len(lines) < 4 else 1.4, clip_on=False)
            if line.dotted or len(line.x) == 1:
                dots(axes, *_above(line, floor), key.color, size=6 if len(lines) < 4 else 4)
        if spot:
            dots(axes, *_above(spot, floor), "#ffffff", size=12)
            dots(axes, *_above(spot, floor), COLORS[1], size=8)
            legend.append(Key(spot.label, COLORS[1], "dot"))
        _label(axes, x, y)
        digits = max(4, *(len(tick.get_text()) for tick in axes.get_yticklabels()))
        figure.subplots_adjust(left=(LABEL_WIDTH + DIGIT_WIDTH * digits) / WIDTH, **MARGINS)
        return LinePlot(title, note, marks_of(figure), [key for key in legend if key.label])


def _above(line: Line, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """The points, with a gap for a null. A line that falls out of the plot ends at its floor."""
    x, y = np.array(line.x, float), np.array(line.y, float)
    below = y < floor
    return x, np.where(below & np.roll(below, 1) & np.roll(below, -1), np.nan, np.maximum(y, floor))


def _label(axes: Axes, x: Axis, y: Axis) -> None:
    axes.set(xlabel=x.label, ylabel=y.label)
    axes.spines[:].set_zorder(0)
    for wanted, axis, set_limits in ((x, axes.xaxis, axes.set_xlim), (y, axes.yaxis, axes.set_ylim)):
        if wanted.limits:
            set_limits(wanted.limits)
        linear = MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], integer=wanted.whole)
        axis.set_major_locator(LogLocator(numticks=6) if wanted.log else linear)
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter("{x:,.10g}")
