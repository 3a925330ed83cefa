"""A date beyond those of training is scored as the nearest one."""

import datetime

import numpy as np
import pytest
from pytest import approx

import oddsmith
from tests.tables.support import D, codes_of, refusal

TABLE = {"day": [f"2024-03-0{x + 1}" for x in D["x"]], "y": D["y"]}


@pytest.mark.parametrize("estimator", ["logistic", "lda", "qda", "naive_bayes"])
def test_with_a_note(estimator):
    model = oddsmith.Model.from_json(oddsmith.train(TABLE, target="y", estimator=estimator).to_json())
    beyond = model.predict({"day": ["1999-01-01", "2024-06-01", "2024-03-04"]}, unknown="refuse")
    nearest = model.predict({"day": ["2024-03-01", "2024-03-08", "2024-03-04"]})
    assert beyond.drop("notes").equals(nearest.drop("notes"))
    assert beyond["notes"].str.contains("'day' is beyond").to_list() == [True, True, None]
    assert nearest["notes"].is_null().all()


def test_on_the_short_way_too(server, name):
    server.client.post("/train", json={"target": "y", "name": name, "data": TABLE})
    for _ in range(2):
        [row] = server.client.post("/predict", json={"model": name, "data": [{"day": "2024-06-01"}]}).json()[
            "predictions"
        ]
        assert (row["log_odds"], len(row["notes"])) == (approx(-2.0792953 + 7 * 0.5940844), 1)


def test_an_evaluation_warns_of_it():
    report = oddsmith.evaluate(oddsmith.train(TABLE, target="y"), {"day": ["2025-01-01"] * 2, "y": [0, 1]})
    probability = 1 / (1 + np.exp(2.0792953 - 7 * 0.5940844))
    assert report.metrics["log_loss"] == approx(-np.log(probability * (1 - probability)) / 2)
    assert "dates_beyond_training" in codes_of(report)


@pytest.mark.parametrize("estimator", ["logistic", "lda", "naive_bayes"])
def test_each_fold_has_its_own_span(estimator):
    random = np.random.default_rng(1)
    days = [datetime.date(2024, 1, 1) + datetime.timedelta(int(day)) for day in [*random.integers(0, 90, 59), 900]]
    table = {"day": days, "y": [0, 1] * 30, "fold": [0, 0, 1, 1, 2, 2] * 10}
    report = oddsmith.cross_validate(table, target="y", estimator=estimator, fold_column="fold", out_of_fold=True)
    training = table | {"w": [int(fold != 2) for fold in table["fold"]]}
    model = oddsmith.train(training, target="y", estimator=estimator, features=["day"], weights="w")
    listed = report.results[0].out_of_fold
    assert listed.probability[listed.row.index(60)] == approx(model.predict({"day": days[-1:]})["probability"][0])


def test_a_file_with_a_span_that_ends_before_it_starts_is_refused():
    file = oddsmith.train(TABLE, target="y").to_json().replace('"span":[19783.0,', '"span":[29783.0,')
    assert refusal(oddsmith.Model.from_json, file).code == "invalid_model"
