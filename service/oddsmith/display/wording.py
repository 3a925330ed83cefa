"""Figures, labels and options as people read them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from math import floor, log10
from typing import Any

from pydantic import BaseModel

from oddsmith.schemas import Label, label_text

UNDEFINED = "n/a"
STARS_LEGEND = "*** p < 0.001, ** p < 0.01, * p < 0.05, . p < 0.1"

_NAMED_COLUMNS = 4
_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_METRIC_NAMES = {
    "tp": "True positives",
    "fp": "False positives",
    "fn": "False negatives",
    "tn": "True negatives",
    "log_loss_total": "Total log loss",
    "brier": "Brier score",
    "youden_j": "Youden's J",
}
_METRIC_WORDS = {"roc": "ROC", "auc": "AUC", "mcc": "MCC", "ks": "KS", "f1": "F1", "gini": "Gini", "f-beta": "F-beta"}


def number(value: float | None) -> str:
    """A count in full, and any other figure to at least four significant digits."""
    if value is None:
        return UNDEFINED
    if isinstance(value, int):
        return f"{value:,}"
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e9:
        return f"{value:.3e}"
    return f"{value:,.2f}" if abs(value) >= 100 else f"{value:#.4g}"


def ratio(value: float | None) -> str:
    """With the digits that it takes to show how far from 1 it is, as for the odds of one more dollar."""
    if value is None or not 1e-10 < abs(value - 1) < 0.01:
        return number(value)
    return f"{value:.{1 - floor(log10(abs(value - 1)))}f}"


def p_value(value: float | None) -> str:
    if value is None:
        return UNDEFINED
    return "<2e-16" if value < 2e-16 else f"{value:.1e}" if value < 1e-3 else f"{value:.3f}"


def stars(p: float | None) -> str:
    return next((mark for level, mark in _STARS if p is not None and p < level), "")


def interval(ends: tuple[float, float] | None) -> str:
    return "" if ends is None else f"{number(ends[0])} to {number(ends[1])}"


def counted(count: float, noun: str) -> str:
    return f"{number(count)} {noun}{'' if count == 1 else 's'}"


def weights(column: str | None, kind: str | None) -> str | None:
    """An answer that an earlier release stored has no kind."""
    return f"{column}, as {kind} weights" if column and kind else column


def moment(time: datetime | None) -> str:
    """In the reader's time zone."""
    return "" if time is None else f"{time.astimezone():%Y-%m-%d %H:%M}"


def label(value: Label | None) -> str:
    return "(missing)" if value is None else label_text(value)


def labels(values: Iterable[Label | None], most: int = 12) -> str:
    texts = list(map(label, values))
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def metric_name(key: str) -> str:
    words = key.replace("f_beta", "f-beta").split("_")
    name = " ".join(_METRIC_WORDS.get(word, word) for word in words)
    return _METRIC_NAMES.get(key, name[:1].upper() + name[1:])


def options_text(options: Any) -> str:
    """An estimator or a decision on one line: `logistic (penalty l2 (strength 0.5))`."""
    if isinstance(options, BaseModel):
        return options_text(options.model_dump())
    if isinstance(options, list):
        return f"[{', '.join(map(options_text, options))}]"
    if not isinstance(options, Mapping):
        return f"{options:.4g}" if isinstance(options, float) else label_text(options)
    settings = ", ".join(_setting(name, value) for name, value in options.items() if _is_notable(name, value))
    if "kind" not in options:
        return settings
    return f"{options['kind']} ({settings})" if settings else str(options["kind"])


def _is_notable(name: str, value: Any) -> bool:
    return name != "kind" and value not in (None, "auto", "none")


def _setting(name: str, value: Any) -> str:
    if name == "distribution" and isinstance(value, Mapping) and len(value) > _NAMED_COLUMNS:
        tally = ", ".join(f"{count:,} {each}" for each, count in Counter(value.values()).most_common())
        return f"{name} ({tally})"
    bare = isinstance(value, Mapping) and "kind" not in value
    return f"{name} ({options_text(value)})" if bare else f"{name} {options_text(value)}"


def inert(text: str) -> str:
    """The text with whatever a terminal would obey, or that would reorder a line, spelt out as an escape."""
    return _ACTIVE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
