"""The warnings of an estimator's folds: each kind once, with the number of folds that raised it."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from oddsmith.schemas import Notice, listed


class FoldWarnings:
    def __init__(self) -> None:
        self._first: dict[str, list[Notice]] = {}
        """By code: all that the first fold to raise it said."""
        self._columns: dict[str, dict[str, None]] = defaultdict(dict)
        self._folds: Counter[str] = Counter()

    def add(self, notices: Sequence[Notice], folds: int) -> None:
        """So many folds raised each of these."""
        if not folds:
            return
        for code in dict.fromkeys(notice.code for notice in notices):
            alike = [notice for notice in notices if notice.code == code]
            self._first.setdefault(code, alike)
            self._columns[code] |= dict.fromkeys(name for notice in alike for name in notice.columns)
            self._folds[code] += folds

    def notices(self, title: str, folds: int) -> list[Notice]:
        return [self._summary(code, title, folds) for code in self._first]

    def _summary(self, code: str, title: str, folds: int) -> Notice:
        first = self._first[code]
        words = " ".join(notice.message for notice in first)
        message = f"{title}, in {self._folds[code]:,} of {folds:,} folds: {words}"
        named = {name for notice in first for name in notice.columns}
        if others := [name for name in self._columns[code] if name not in named]:
            message += f" Other folds say so of {listed(others)}."
        return Notice(code=code, message=message, columns=list(self._columns[code]))
