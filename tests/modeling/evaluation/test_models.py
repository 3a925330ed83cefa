import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

import oddsmith
from oddsmith.modeling.evaluation import Evaluation
from tests.modeling.evaluation.oracles import assert_same, feature_table, messages, refusal, repeated, report_on

TABLE = feature_table()
NEW = feature_table(seed=1)


@pytest.fixture(scope="module")
def model():
    return oddsmith.train(TABLE, target="y")


@pytest.mark.parametrize("decision", [None, {"threshold": 0.3}, {"population_prior": 0.1}, {"min_confidence": 0.7}])
def test_report_is_of_the_models_own_predictions(decision):
    model = oddsmith.train(TABLE, target="y", decision=decision)
    predicted = model.predict(NEW).with_columns(NEW["y"])
    report, labelled = oddsmith.evaluate(model, NEW), predicted.drop_nulls("label")
    assert report.confusion.actual_by_predicted == sk.confusion_matrix(labelled["y"], labelled["label"]).tolist()
    assert report.metrics["log_loss"] == pytest.approx(sk.log_loss(NEW["y"], predicted["probability"]))
    assert_same(report.curves, report_on(predicted, scores="probability").curves)
    assert Evaluation.model_validate_json(report.model_dump_json()) == report


def test_rows_are_ranked_on_log_odds():
    model = oddsmith.train(TABLE, target="y", features=["x"])
    intercept, slope = (row.estimate for row in model.summary.coefficients)
    report = oddsmith.evaluate(model, {"x": (np.array([40, 50]) - intercept) / slope, "y": [0, 1]})
    assert (report.metrics["roc_auc"], report.metrics["log_loss_total"]) == (1, pytest.approx(40))
    best = report.thresholds.best.youden_j
    assert (best.threshold, best.tp, best.fp) == (1, 1, 1)  # no threshold can part the two


def test_labels_match_in_any_spelling_or_are_named(model):
    assert_same(oddsmith.evaluate(model, NEW.with_columns(pl.col("y").cast(str))), oddsmith.evaluate(model, NEW))
    error = refusal(oddsmith.evaluate, model, NEW.with_columns(y=pl.lit("yes")))
    assert (error.code, "'yes'" in error.detail) == ("unknown_label", True)


def test_target_may_have_another_name(model):
    report = oddsmith.evaluate(model, NEW.rename({"y": "outcome"}), target="outcome")
    assert (report.target, report.metrics) == ("outcome", oddsmith.evaluate(model, NEW).metrics)


def test_weights_default_to_the_models_column():
    weights = pl.Series("w", np.arange(300) % 4)
    model, table = oddsmith.train(TABLE.with_columns(weights), target="y", weights="w"), NEW.with_columns(weights)
    weighted, plain = oddsmith.evaluate(model, table), oddsmith.evaluate(model, repeated(table))
    assert (weighted.weights, plain.weights) == ("w", None)
    assert_same(weighted, plain, ignoring={"rows", "weights", "weight_kind", "warnings"})


def test_drift_is_psi_over_training_deciles(model):
    shifted = feature_table(600, seed=2).with_columns(
        x=pl.col("x") + 1, level=pl.Series(["a"] * 300 + ["b"] * 200 + ["new"] * 40 + [None] * 60)
    )
    report = oddsmith.evaluate(model, shifted)

    def psi(expected, actual):
        expected, actual = np.maximum(expected, 1e-4), np.maximum(actual, 1e-4)
        return ((actual - expected) * np.log(actual / expected)).sum()

    edges = [-np.inf, *np.quantile(TABLE["x"], np.arange(1, 10) / 10, method="midpoint"), np.inf]
    levels = [(TABLE["level"] == level).mean() for level in "abc"]
    drift = {each.column: each.psi for each in report.drift}
    assert drift["x"] == pytest.approx(psi([0.1] * 10, np.histogram(shifted["x"], edges)[0] / 600))
    assert drift["level"] == pytest.approx(psi([*levels, 0, 0], np.array([300, 200, 0, 40, 60]) / 600))
    assert {each.code: each.columns for each in report.warnings} == {
        "drift": ["x", "level"],
        "unseen_levels": ["level"],
        "missing_values": ["level"],
    }


def test_models_are_compared_on_the_same_rows(model):
    models = {"full": model, "lda": oddsmith.train(TABLE, target="y", estimator="lda", features=["x"], positive=0)}
    report = oddsmith.evaluate(models, NEW)
    assert report.model == "full"
    for entry in report.comparison.models:
        assert entry.metrics == oddsmith.evaluate(models[entry.model], NEW).metrics
    scores = {name: each.predict(NEW)["probability_1"] for name, each in models.items()}
    by_scores = report_on(NEW.with_columns(**scores), scores=list(scores))
    for ours, theirs in zip(report.comparison.tests, by_scores.comparison.tests, strict=True):
        assert_same(ours, theirs)


def test_an_impossible_class_makes_the_loss_null():
    estimator = {"kind": "counting", "smoothing": 0}
    model = oddsmith.train({"x": list("aabbcc"), "y": [0, 0, 1, 1, 0, 1]}, target="y", estimator=estimator)
    report = oddsmith.evaluate(model, {"x": list("aabc"), "y": [0, 1, 1, 0]})
    assert (report.metrics["log_loss"], report.metrics["roc_auc"]) == (None, 0.625)
    assert "infinite" in messages(report, "undefined_metric")


def test_refusals(model):
    other = oddsmith.train(TABLE, target="level")
    assert refusal(oddsmith.evaluate, [model, other], NEW).code == "different_targets"
    assert refusal(oddsmith.evaluate, model, NEW, scores="x").code == "invalid_option"
    assert refusal(oddsmith.evaluate, model, NEW, positive=0).code == "invalid_option"
    assert refusal(oddsmith.evaluate, model, NEW.drop("y")).code == "unknown_column"
    assert refusal(oddsmith.evaluate, model, NEW.clear()).code in ("no_rows", "empty_table")


def test_drift_and_its_warnings_count_rows_without_a_label(model):
    later = NEW.with_columns(x=pl.col("x") + 3, level=pl.lit("new"), z=None, y=None)
    sent = pl.concat([NEW[:50], later], how="vertical_relaxed")
    report = oddsmith.evaluate(model, sent)
    assert report.drift == oddsmith.evaluate(model, sent.with_columns(pl.col("y").fill_null(0))).drift
    assert [each.code for each in report.warnings] == ["drift", "unseen_levels", "missing_values"]

    weightless = oddsmith.evaluate(model, sent.with_columns(w=pl.col("y").is_not_null().cast(int)), weights="w")
    assert (weightless.drift, weightless.warnings) == (oddsmith.evaluate(model, NEW[:50]).drift, [])


def test_a_table_with_trainings_shares_is_no_sample_of_the_population():
    model = oddsmith.train(TABLE, target="y", decision={"population_prior": 0.1})
    assert messages(oddsmith.evaluate(model, NEW), "sample_shares")
    population = pl.concat([NEW.filter(y=0), NEW.filter(y=1)[:18]])
    assert not messages(oddsmith.evaluate(model, population), "sample_shares")
    restored = NEW.with_columns(w=pl.when(y=1).then(0.1).otherwise(0.9))
    assert not messages(oddsmith.evaluate(model, restored, weights="w"), "sample_shares")
