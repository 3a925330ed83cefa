"""Numbers that are likely to be codes for a missing value, such as 999 or -99."""

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np

from oddsmith.schemas import Label, Notice
from oddsmith.tables.columns import Extent, Feature, Values
from oddsmith.tables.table import Table, quote, quote_all
from oddsmith.tables.types.text import SAMPLE, simplest

_LARGE_CODE = re.compile(r"[789]|9+[6-9](?:\.9+)?|99+0+|77+|88+|66+6|9\.9+")
_NEGATIVE_CODE = re.compile(r"-(?:[1-9]|9+[6-9](?:\.9+)?|77+|88+|66+|9\.9+)")
_MOST_CODES = 4
"""Surveys tell apart refused, not known, not asked and the like."""
_FEW_VALUES = 10
_MANY_VALUES = 20


def code_warnings(table: Table, columns: Iterable[tuple[Feature, Values, tuple[float, ...]]]) -> list[Notice]:
    """From each column and its likely codes. Columns that have the same codes share a warning."""
    notices = []
    coded: dict[tuple[float, ...], list[str]] = {}
    for feature, values, codes in columns:
        if feature.type == "number" and (notice := _partly_labelled(table, feature.name, values)):
            notices.append(notice)
        elif codes:
            coded.setdefault(codes, []).append(feature.name)
    for codes, names in coded.items():
        message = (
            f"In {quote_all(names)}, {list(codes)} lies apart from the other values, as a code would. "
            "If it means missing, list it in `missing_values`, for the table or in `columns`."
        )
        notices.append(Notice(code="likely_missing_code", message=message, columns=names))
    return notices


def class_code_warnings(table: Table, target: Feature, classes: Sequence[Label]) -> list[Notice]:
    """A code among numeric labels would be a class."""
    if len(classes) < 3 or isinstance(classes[0], str):
        return []
    values = np.array(classes, float)
    return code_warnings(table, [(target, values, likely_codes(values, (values.min(), values.max())))])


def _partly_labelled(table: Table, name: str, values: Values) -> Notice | None:
    value_labels = table.columns[name].value_labels
    if not value_labels:
        return None
    present = (code for code in reversed(list(value_labels)) if not isinstance(code, str) and (values == code).any())
    if (code := next(present, None)) is None:
        return None
    message = (
        f"{quote(name)} is read as numbers, though some have labels, such as {code} for {quote(value_labels[code])}. "
        "List any that mean missing in `missing_values`."
    )
    return Notice(code="partly_labelled", message=message, columns=[name])


def likely_codes(values: Values, extent: Extent) -> tuple[float, ...]:
    """The values at either end that are written as codes are, and lie apart from all the others."""
    least, greatest = extent
    if not (_is_code(least, _NEGATIVE_CODE) or _may_end_in_codes(values, greatest)):
        return ()
    ordered = np.unique(values)
    distinct = ordered[~np.isnan(ordered)].tolist()
    lows = _leading_codes(distinct, _NEGATIVE_CODE)
    highs = _leading_codes(distinct[::-1], _LARGE_CODE)
    # Codes at one end must not hide those at the other, nor a true 99 the 999 above it.
    counts = sorted(np.ndindex(lows + 1, highs + 1), key=sum, reverse=True)
    for low, high in counts:
        lower, upper = distinct[:low], distinct[len(distinct) - high :]
        others = distinct[low : len(distinct) - high]
        if len(others) > 1 and _lie_below(lower, others) and _lie_above(upper, others):
            return tuple(map(simplest, lower + upper))
    return ()


def _may_end_in_codes(values: Values, greatest: float) -> bool:
    """Many columns end at 9 or 99. Their first cells mostly show that this is within reach, which saves a sort."""
    if not _is_code(greatest, _LARGE_CODE):
        return False
    plain = [value for value in set(values[:SAMPLE].tolist()) if value == value and not _is_code(value, _LARGE_CODE)]
    return not plain or greatest - max(plain) > max(plain) - min(plain)


def _is_code(value: float, pattern: re.Pattern[str]) -> bool:
    """To seven digits, which is what a float32 keeps of 999.9."""
    return pattern.fullmatch(f"{value:.7g}" if value % 1 else f"{value:.0f}") is not None


def _leading_codes(distinct: list[float], pattern: re.Pattern[str]) -> int:
    first = distinct[:_MOST_CODES]
    return next((at for at, value in enumerate(first) if not _is_code(value, pattern)), len(first))


def _reach(others: list[float]) -> float:
    """How far from these values one more could well lie: their spread, and twice that if they are few."""
    return (others[-1] - others[0]) * (1 if len(others) >= _FEW_VALUES else 2)


def _lie_above(codes: list[float], others: list[float]) -> bool:
    if not codes:
        return True
    is_price = codes[0] % 1 and math.isclose(codes[0] % 1, others[-1] % 1)  # 9.99, 19.99, 99.99
    return not is_price and codes[0] - others[-1] > _reach(others)


def _lie_below(codes: list[float], others: list[float]) -> bool:
    """Far below the others, or negative where nothing else is."""
    if not codes or others[0] - codes[-1] > _reach(others):
        return True
    if others[0] < 0:
        return False
    # A scale may run from -5 to 5, but a long one that starts at -1 is a count with a code.
    if len(others) > _MANY_VALUES:
        return codes == [-1] or others[0] - codes[-1] > 1
    return codes[-1] <= -7 and codes[0] != -others[-1]
