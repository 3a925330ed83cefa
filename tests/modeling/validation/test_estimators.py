import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

import oddsmith
from oddsmith.modeling.validation import CvOptions, cross_validate, listing
from oddsmith.tables import read_table
from tests.modeling.evaluation.oracles import feature_table, messages, refusal

ROWS = 120
PART = np.arange(ROWS) % 3
TABLE = feature_table(ROWS)
GAPPY = TABLE.with_columns(z=pl.when(pl.int_range(ROWS) % 7 > 0).then("z"))
TUNED = {"kind": "logistic", "penalty": {"kind": "l1", "strength": "cv"}}
LEARNED = {
    "imputation": {},
    "splines": {"columns": {"z": {"transform": "spline"}}},
    "selection": {"select": {"criterion": "aic", "direction": "forward"}},
    "tuning": {"estimator": TUNED},
}


def validate(table=TABLE, **options):
    table = table.with_columns(part=PART)
    return oddsmith.cross_validate(table, target="y", fold_column="part", out_of_fold=True, **options)


def by_separate_trainings(table, **options):
    table = table.with_columns(part=PART)
    parts = []
    for part in range(3):
        model = oddsmith.train(table.filter(part != PART), target="y", groups="part", **options)
        parts.append(model.predict(table.filter(part == PART)).with_columns(row=np.flatnonzero(part == PART)))
    return pl.concat([part.select("row", "label", "probability") for part in parts]).sort("row")


@pytest.mark.parametrize(
    "options",
    [
        *LEARNED.values(),
        *({"estimator": kind} for kind in ("probit", "softmax", "bayesian_logistic", "lda", "qda", "naive_bayes")),
        {"estimator": "counting", "features": ["level"]},
        {"estimator": "cloglog", "positive": 0, "offset": "x"},
        {"min_count": 26, "interactions": [["x", "level"]]},
        {"decision": {"population_prior": 0.1, "threshold": 0.1}},
        {"decision": {"population_prior": 0.1}, "estimator": {"kind": "lda", "priors": {"0": 0.3, "1": 0.7}}},
        {"decision": {"min_confidence": 0.7}},
    ],
    ids=str,
)
def test_folds_equal_separate_trainings(options):
    listed, expected = validate(GAPPY, **options).results[0].out_of_fold, by_separate_trainings(GAPPY, **options)
    assert listed.probability == pytest.approx(expected["probability"].to_list(), abs=1e-7)
    assert listed.label == expected["label"].to_list()


@pytest.mark.parametrize("estimator", ["logistic", "probit", "softmax", "lda", "qda", "naive_bayes"])
def test_equal_rows_stay_tied_within_a_fold(estimator):
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.integers(0, 3, (1003, 5)) * 0.7).with_columns(y=random.integers(0, 2, 1003))
    result = oddsmith.cross_validate(table, target="y", estimator=estimator, folds=7, out_of_fold=True).results[0]
    listed = pl.DataFrame(result.out_of_fold.model_dump(include={"fold", "actual", "probability"}))
    for fold, rows in zip(result.folds, listed.sort("fold").partition_by("fold"), strict=True):
        assert fold.metrics["roc_auc"] == pytest.approx(sk.roc_auc_score(rows["actual"], rows["probability"].round(11)))


@pytest.mark.parametrize("learned", LEARNED)
def test_nothing_leaks_on_pure_noise(learned):
    random = np.random.default_rng(3)
    noise = pl.DataFrame(random.normal(size=(ROWS, 14))).with_columns(GAPPY["z"], y=random.integers(0, 2, ROWS))
    report = validate(noise, **LEARNED[learned])
    assert report.results[0].mean["log_loss"] > 0.68
    assert report.results[0].mean["roc_auc"] < 0.6

    # A row's prediction owes nothing to the labels of its fold, nor to the values of the other rows in it.
    in_fold, others = pl.lit(pl.Series(PART == 0)), pl.int_range(ROWS) > 30
    altered = noise.with_columns(
        y=pl.when(in_fold).then(pl.col("column_0") > 0).otherwise("y").cast(int),
        z=pl.when(in_fold & others).then(pl.col("z") * 9 + 5).otherwise("z"),
    )
    before, after = (
        each.results[0].out_of_fold.probability for each in (report, validate(altered, **LEARNED[learned]))
    )
    assert after[:31:3] == pytest.approx(before[:31:3], abs=1e-7)


def test_estimators_share_folds_and_the_best_is_refitted():
    estimators = [{"kind": "logistic", "penalty": {"kind": "l2", "strength": 1e4}}, "logistic"]
    report = validate(estimator=estimators, refit=True)
    losses = np.array([[fold.metrics["log_loss"] for fold in result.folds] for result in report.results])
    (difference,), gaps = report.differences, losses[0] - losses[1]
    assert (report.best, difference.estimator, difference.against) == (1, 0, 1)
    assert difference.mean["log_loss"] == pytest.approx(gaps.mean())
    assert difference.std_error["log_loss"] == pytest.approx(gaps.std(ddof=1) / np.sqrt(3))
    assert report.refitted.to_json() == oddsmith.train(TABLE, target="y").to_json()
    assert validate().refitted is None


def test_an_infinite_loss_is_null_and_never_best():
    table = TABLE.with_columns(
        level=pl.when((pl.col("y") == 1) | (pl.int_range(ROWS) < 2)).then("level").otherwise(pl.lit("d"))
    )
    table = table.with_columns(
        y=pl.when(pl.int_range(ROWS) == 0).then(0).when(pl.int_range(ROWS) == 1).then(1).otherwise("y")
    )
    report = validate(table, features=["level"], estimator=[{"kind": "counting", "smoothing": 0}, "counting"])
    assert (report.best, report.results[0].mean["log_loss"], report.differences[0].mean["log_loss"]) == (1, None, None)
    assert "infinite" in messages(report, "undefined_metric")


def test_an_estimator_runs_without_options_that_only_others_take():
    options = {"interactions": [["x", "z"]], "select": {"criterion": "bic"}, "standard_errors": "robust"}
    report = validate(estimator=["logistic", "naive_bayes"], refit=True, **options)
    assert report.results[0] == validate(**options).results[0]
    assert report.results[1] == validate(estimator="naive_bayes").results[0]
    assert "Estimator 2 (naive_bayes) ran without" in messages(report, "option_ignored")
    assert refusal(validate, estimator="naive_bayes", **options).code == "invalid_option"
    assert refusal(validate, estimator=["logistic", "lda"], offset="z").detail.startswith("Estimator 2 (lda): ")


def test_a_level_in_one_fold_only_even_as_the_reference():
    table = TABLE.with_columns(level=pl.when(pl.int_range(ROWS) % 12 == 0).then(pl.lit("rare")).otherwise("level"))
    listed = validate(table, columns={"level": {"reference": "rare"}}).results[0].out_of_fold
    assert listed.probability == pytest.approx(by_separate_trainings(table)["probability"].to_list(), abs=1e-7)
    assert refusal(validate, table, columns={"level": {"reference": "nowhere"}}).code == "unknown_label"


def test_warnings_in_folds_are_told_once_and_errors_name_the_fold():
    table = TABLE.with_columns(
        x=pl.when(pl.int_range(ROWS) == 0).then(1 - pl.col("y")).otherwise("y") * 9 + pl.col("x")
    )
    report = validate(table, features=["x"])
    (separation,) = [each for each in report.warnings if each.code == "separation"]
    assert (separation.columns, "in 1 of 3 folds" in separation.message) == (["x"], True)
    assert messages(report, "leakage")
    error = refusal(validate, table, features=["x"], estimator={"kind": "logistic", "penalty": "none"})
    assert (error.code, "in fold 1" in error.detail) == ("separation", True)


def test_a_regression_is_compared_with_a_model_that_also_learns_from_unlabeled_rows():
    table = TABLE.with_columns(y=pl.when(pl.int_range(ROWS) >= 20).then("y"))
    blunt = {"kind": "lda", "priors": [0.999, 0.001]}
    report = validate(table, estimator=["logistic", blunt], unlabeled="use", refit=True)
    assert report.results[0].pooled == pytest.approx(validate(table).results[0].pooled)
    assert report.results[1] == validate(table, estimator=blunt, unlabeled="use").results[0]
    assert "`unlabeled`" in messages(report, "option_ignored")
    alone = validate(table, refit=True).refitted.summary
    assert (report.refitted.summary.rows, report.refitted.summary.coefficients) == (alone.rows, alone.coefficients)


def test_unlabeled_rows_are_learned_from_and_never_tested():
    table = TABLE.with_columns(y=pl.when(pl.int_range(ROWS) >= 20).then("y"))
    options = {"estimator": "lda", "unlabeled": "use"}
    listed = validate(table, **options).results[0].out_of_fold
    assert listed.row == list(range(21, ROWS + 1))
    assert listed.probability == pytest.approx(by_separate_trainings(table, **options)["probability"].to_list()[20:])
    for folds in (4, "loo"):
        result = oddsmith.cross_validate(table[:50], target="y", folds=folds, **options).results[0]
        assert sum(fold.rows for fold in result.folds) == 30


def test_many_classes():
    table = feature_table(ROWS, classes=3)
    result = validate(table).results[0]
    probabilities = np.array(list(result.out_of_fold.probabilities.values())).T
    assert result.estimator.kind == "softmax"
    assert result.pooled["log_loss"] == pytest.approx(sk.log_loss(table["y"], probabilities))
    assert result.pooled["roc_auc"] == pytest.approx(sk.roc_auc_score(table["y"], probabilities, multi_class="ovr"))


def test_the_list_of_predictions_is_bounded(monkeypatch):
    monkeypatch.setattr(listing, "MAX_LISTED_PROBABILITIES", 2 * ROWS - 1)
    assert refusal(validate).places == [{"pointer": "/out_of_fold"}]


def test_progress_rises():
    shares = []
    options = CvOptions.parse({"target": "y", "folds": 3, "estimator": ["lda", "bayesian_logistic"]})
    cross_validate(read_table(TABLE), options, shares.append)
    assert (shares == sorted(shares), len(set(shares)), 0 < shares[0] < shares[-1] <= 1) == (True, 4, True)
