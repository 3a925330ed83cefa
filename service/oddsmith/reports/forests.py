"""Forest plots: a point and an interval for each of some names.

Matplotlib draws the marks, which stretch to any width. The page sets the names and the ticks beside them as text.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import log
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from oddsmith.display.wording import number
from oddsmith.reports.lines import COLORS
from oddsmith.reports.svg import MUTED, RULE, dots, marks_of, new_figure, segments
from oddsmith.stats.arrays import Floats

WIDTH, ROW_HEIGHT = 600, 30
STRONG, FAINT = COLORS[0], "#8b96a6"
PADDING = 0.06
VAGUE = 6
"""An interval so many times as wide as the median one may run off the axis."""
FARTHEST = 1e150
"""Beyond this, Matplotlib's arithmetic may overflow."""
RATIO_LADDERS = ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))
MAX_TICKS = 6


class Point(NamedTuple):
    label: str
    value: float
    low: float | None = None
    high: float | None = None
    text: str = ""
    """The figures, to stand beside the marks."""
    strong: bool = True
    cloud: Sequence[float] = ()
    """The values that `value` sums up."""


def interval_point(
    label: str, value: float, low: float | None, high: float | None, write: Callable[[float], str] = number
) -> Point:
    """A point that is faint where its interval includes 0."""
    if low is None or high is None:
        return Point(label, value, text=write(value), strong=value != 0)
    return Point(label, value, low, high, f"{write(value)} ({write(low)} to {write(high)})", not low <= 0 <= high)


class Tick(NamedTuple):
    percent: float
    label: str


@dataclass(frozen=True)
class Forest:
    title: str
    note: str
    points: Sequence[Point]
    marks: Markup
    ticks: list[Tick]

    @property
    def view_box(self) -> str:
        return f"0 0 {WIDTH} {ROW_HEIGHT * len(self.points)}"


def forest(
    title: str,
    note: str,
    points: Sequence[Point],
    *,
    reference: float | None = None,
    ratios: bool = False,
    scale: Sequence[Point] = (),
) -> Forest | None:
    """`reference` is the value that means no effect. With `ratios`, the values are logarithms and the ticks are not.

    Plots that are given the points of them all as `scale` share an axis.
    """
    if not points:
        return None
    low, high = _limits(scale or points, reference)
    ticks = _ratio_ticks(low, high) if ratios else {at: f"{at:.6g}" for at in _round_values(low, high)}
    with new_figure(WIDTH, ROW_HEIGHT * len(points)) as figure:
        axes = figure.add_axes((0, 0, 1, 1), xlim=(low, high), ylim=(len(points) - 0.5, -0.5))
        axes.set_axis_off()
        _rules(axes, list(ticks), RULE)
        _rules(axes, [] if reference is None else [reference], MUTED)
        for color, strong in ((FAINT, False), (STRONG, True)):
            _marks(axes, {row: point for row, point in enumerate(points) if point.strong == strong}, color)
        marks = marks_of(figure)
    placed = [Tick(round(100 * (at - low) / (high - low), 2), label) for at, label in ticks.items()]
    return Forest(title, note, points, marks, placed)


def _rules(axes: Axes, places: list[float], color: str) -> None:
    segments(axes, [places, places], [[end] * len(places) for end in axes.get_ylim()], color, 1)


def _marks(axes: Axes, points: dict[int, Point], color: str) -> None:
    rows = list(points)
    figures = np.array([(point.value, point.low, point.high) for point in points.values()], float).reshape(-1, 3)
    values, *ends = figures.T.clip(*axes.get_xlim())
    cloud = np.array([(value, row) for row, point in points.items() for value in point.cloud]).reshape(-1, 2)
    # Each dot is drawn a little off its row, so that they hide neither the interval nor each other.
    dots(axes, cloud[:, 0], cloud[:, 1] + np.resize([0.2, -0.2, 0.3, -0.3], len(cloud)), color, 4, alpha=0.45)
    segments(axes, np.array(ends), [rows, rows], color, 2)
    dots(axes, np.where(values == figures[:, 0], values, np.nan), rows, color, 9)  # none for a value off the axis


def _limits(points: Sequence[Point], reference: float | None) -> tuple[float, float]:
    """Wide enough for every point, but for one of no clear effect whose interval would dwarf the rest."""
    widths = np.array([np.ptp(_extent([point], None)) for point in points])
    vague = (widths > VAGUE * np.median(widths)) & [not point.strong and reference is not None for point in points]
    least, most = _extent([point for point, is_vague in zip(points, vague, strict=True) if not is_vague], reference)
    low, high = np.clip(_extent(points, reference), 2 * least - most, 2 * most - least)
    margin = PADDING * (high - low) if high - low > 1e-9 * abs(high) + 1 / FARTHEST else abs(high) / 10 or 1
    return float(low - margin), float(high + margin)


def _extent(points: Sequence[Point], reference: float | None) -> Floats:
    marked = (value for point in points for value in (point.value, point.low, point.high, *point.cloud, reference))
    values = [value for value in marked if value is not None]
    return np.clip([min(values), max(values)], -FARTHEST, FARTHEST)


def _round_values(low: float, high: float, *, whole: bool = False) -> list[float]:
    candidates = MaxNLocator(MAX_TICKS - 1, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high)
    return [float(value) + 0.0 for value in candidates if low <= value <= high]


def _ratio_ticks(low: float, high: float) -> dict[float, str]:
    """Round ratios, by their logarithms."""
    if high - low > MAX_TICKS * log(10):
        powers = _round_values(low / log(10), high / log(10), whole=True)
        return {power * log(10): f"{10**power:g}" if abs(power) < 300 else f"10^{power:g}" for power in powers}
    ratios = _round_values(*np.exp([low, high]))
    if high - low > 1:
        rungs = ([step * 10.0**power for power in range(-6, 7) for step in ladder] for ladder in RATIO_LADDERS)
        inside = ([ratio for ratio in ladder if low <= log(ratio) <= high] for ladder in rungs)
        ratios = min(inside, key=lambda ladder: abs(len(ladder) - MAX_TICKS + 1.4))
    return {log(ratio): f"{ratio:.10g}" for ratio in ratios}
