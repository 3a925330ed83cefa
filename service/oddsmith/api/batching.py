"""Scoring together the short requests that arrive together.

A few rows take no longer to score than one, and a row's answer has the same bits in any company.
"""

import asyncio
from typing import NamedTuple

from oddsmith.modeling.prediction import Predictions, Predictor
from oddsmith.tables import Rows

MAX_BATCH_ROWS = 64


class _Batch(NamedTuple):
    requests: list[Rows]
    answers: list[asyncio.Future[Predictions | None]]


class Batches:
    """A request never waits for others to come: a batch is whatever one turn of the event loop has read."""

    def __init__(self) -> None:
        self._open: dict[Predictor, _Batch] = {}
        self._rows = 0

    async def predict(self, predictor: Predictor, rows: Rows) -> Predictions | None:
        """As `predictor.predict_rows`."""
        if self._rows + len(rows.numbers) > MAX_BATCH_ROWS:
            return predictor.predict_rows(rows)
        loop = asyncio.get_running_loop()
        if not self._open:
            loop.call_soon(self._score)
        batch = self._open.get(predictor) or self._open.setdefault(predictor, _Batch([], []))
        batch.requests.append(rows)
        batch.answers.append(answer := loop.create_future())
        self._rows += len(rows.numbers)
        return await answer

    def _score(self) -> None:
        batches, self._open, self._rows = self._open, {}, 0
        for predictor, (requests, answers) in batches.items():
            try:
                for answer, predictions in zip(answers, predictor.predict_each(requests), strict=True):
                    if not answer.done():
                        answer.set_result(predictions)
            except Exception as error:
                for answer in answers:
                    if not answer.done():
                        answer.set_exception(error)
