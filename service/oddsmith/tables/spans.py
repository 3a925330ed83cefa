"""Dates beyond those of training, which are scored as the nearest one: a trend in time need not go on."""

from collections.abc import Sequence

from oddsmith.tables.columns import Extent, Feature, Mask, Rows, Values


def beyond_span(days: Values, span: Extent) -> Mask:
    first, last = span
    return (days < first) | (days > last)


class DateSpans:
    """The features that have a span, by their column in `Rows.numbers`."""

    def __init__(self, features: Sequence[Feature]) -> None:
        numbers = [feature for feature in features if feature.type != "category"]
        self._spanned = [(at, feature.name, feature.span) for at, feature in enumerate(numbers) if feature.span]

    def clamp(self, rows: Rows) -> tuple[Rows, dict[str, Mask]]:
        """The rows with each date inside its span, and by column those that had to be moved."""
        moved: dict[str, Mask] = {}
        for at, name, span in self._spanned:
            beyond = beyond_span(rows.numbers[:, at], span)
            if not beyond.any():
                continue
            if not moved:
                rows = Rows(rows.numbers.copy(), rows.codes)
            rows.numbers[:, at] = rows.numbers[:, at].clip(*span)
            moved[name] = beyond
        return rows, moved
