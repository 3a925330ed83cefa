import asyncio

import numpy as np
import pytest

import oddsmith
from oddsmith.api.batching import Batches
from oddsmith.modeling.prediction import PredictOptions, Predictor
from oddsmith.tables import Rows


@pytest.fixture(scope="module")
def predictors():
    random = np.random.default_rng(0)
    table = {"x": random.lognormal(size=60), "y": random.integers(0, 3, 60)}
    models = [oddsmith.train(table, target="y", columns={"x": {"transform": each}}) for each in (None, "log")]
    return [Predictor(model, PredictOptions()) for model in models]


def rows_of(*cells):
    return Rows(np.array(cells, float).reshape(-1, 1), np.empty((len(cells), 0), np.int32))


def together(requests, cancel=None):
    async def run():
        batches = Batches()
        tasks = [asyncio.create_task(batches.predict(*request)) for request in requests]
        if cancel is not None:
            await asyncio.sleep(0)
            tasks[cancel].cancel()
        return await asyncio.wait_for(asyncio.gather(*tasks, return_exceptions=True), 10)

    return asyncio.run(run())


def as_json(answers):
    return [answer and answer.to_json("m:1") for answer in answers]


@pytest.mark.parametrize("neighbour", [(), (4,), (np.nan,), (-1,), range(1, 100)])
def test_each_request_gets_the_answer_that_it_would_alone(predictors, neighbour):
    requests = [(each, rows_of(*cells)) for cells in [(1,), neighbour, (2, 3), (5,)] for each in predictors]
    assert as_json(together(requests)) == as_json(predictor.predict_rows(rows) for predictor, rows in requests)


def test_a_cancelled_request_leaves_the_others_their_answers(predictors):
    cancelled, answered = together([(predictors[0], rows_of(1)), (predictors[0], rows_of(2))], cancel=0)
    assert isinstance(cancelled, asyncio.CancelledError)
    assert as_json([answered]) == as_json([predictors[0].predict_rows(rows_of(2))])


def test_a_failure_reaches_its_own_batch_alone(predictors):
    failed, answered = together([(predictors[0], Rows(np.ones((1, 3)), None)), (predictors[1], rows_of(2))])
    assert isinstance(failed, ValueError)
    assert answered.rows == 1
