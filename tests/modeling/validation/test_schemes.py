from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

import oddsmith
from oddsmith.limits import Limits
from oddsmith.modeling.validation import CrossValidation, planning
from tests.modeling.evaluation.oracles import assert_same, feature_table, messages, refusal, repeated

ROWS = 90
TABLE = feature_table(ROWS)
WEIGHTED = TABLE.with_columns(w=np.arange(ROWS) % 4)


def validate(table=TABLE, **options):
    return oddsmith.cross_validate(table, **{"target": "y", "out_of_fold": True} | options)


def folds_of(report):
    """The rows of each fold, from 0, and their probabilities."""
    listed = report.results[0].out_of_fold
    rows, folds, probabilities = np.array(listed.row) - 1, np.array(listed.fold), np.array(listed.probability)
    return [(rows[folds == fold], probabilities[folds == fold]) for fold in np.unique(folds)]


def assert_refits(report, weights=None, trains=None):
    """Each fold's probabilities are scikit-learn's, from the other rows or from those that `trains` gives."""
    x, y = TABLE.drop("y").to_dummies("level", drop_first=True).to_numpy(), TABLE["y"].to_numpy()
    weights = np.ones(ROWS) if weights is None else weights
    for rows, probabilities in folds_of(report)[:12]:
        train = np.setdiff1d(np.arange(ROWS), rows) if trains is None else trains(rows)
        peer = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(x[train], y[train], weights[train])
        assert probabilities == pytest.approx(peer.predict_proba(x[rows])[:, 1], abs=1e-7)


def test_default_is_ten_seeded_stratified_folds():
    report = validate()
    folds = [rows for rows, _ in folds_of(report)]
    assert sorted(np.concatenate(folds)) == list(range(ROWS))
    assert [fold.rows for fold in report.results[0].folds] == [9] * 10
    assert np.ptp([TABLE["y"][rows].sum() for rows in folds]) <= 1
    assert_refits(report)
    assert report == validate(seed=0) == CrossValidation.model_validate_json(report.model_dump_json())
    assert report.results != validate(seed=1).results


def test_means_errors_and_pooled_figures():
    report, y = validate(folds=4), TABLE["y"].to_numpy()
    result, folds = report.results[0], folds_of(report)
    sizes, (rows, pooled) = [len(rows) for rows, _ in folds], map(np.concatenate, zip(*folds, strict=True))
    oracles = {"log_loss": sk.log_loss, "roc_auc": sk.roc_auc_score, "f1": lambda y, p: sk.f1_score(y, p >= 0.5)}
    for name, oracle in oracles.items():
        values = np.array([oracle(y[rows], p) for rows, p in folds])
        mean = np.average(values, weights=sizes)
        assert [fold.metrics[name] for fold in result.folds] == pytest.approx(values)
        assert (result.mean[name], result.pooled[name]) == pytest.approx((mean, oracle(y[rows], pooled)))
        assert result.std_error[name] == pytest.approx(np.sqrt(np.average((values - mean) ** 2, weights=sizes) / 3))


def test_repeats_deal_again_without_shrinking_the_error():
    report = validate(folds=3, repeats=4)
    result = report.results[0]
    losses = np.array([fold.metrics["log_loss"] for fold in result.folds]).reshape(4, 3)
    assert [fold.repeat for fold in result.folds] == sorted([0, 1, 2, 3] * 3)
    assert len({tuple(rows) for rows, _ in folds_of(report)}) == 12
    assert result.mean["log_loss"] == pytest.approx(losses.mean())
    assert result.std_error["log_loss"] == pytest.approx(np.sqrt(losses.var(axis=1, ddof=1).mean() / 3))
    assert_refits(report)


def test_holdout_takes_its_errors_from_the_rows():
    report = validate(holdout=0.2)
    ((rows, p),) = folds_of(report)
    losses = -np.log(np.where(TABLE["y"][rows], p, 1 - p))
    assert (len(rows), report.scheme.method) == (18, "holdout")
    assert report.results[0].std_error["log_loss"] == pytest.approx(losses.std(ddof=1) / np.sqrt(18))
    assert_refits(report)


def test_holdout_of_groups_takes_its_errors_from_the_groups():
    report = validate(TABLE.with_columns(g=np.arange(ROWS) // 3), holdout=0.2, groups="g")
    ((rows, p),) = folds_of(report)
    losses = -np.log(np.where(TABLE["y"][rows], p, 1 - p)).reshape(6, 3).mean(axis=1)
    assert report.results[0].std_error["log_loss"] == pytest.approx(losses.std(ddof=1) / np.sqrt(6))


def test_leave_one_out():
    report = validate(folds="loo")
    result = report.results[0]
    losses = -np.log(np.where(TABLE["y"], result.out_of_fold.probability, result.out_of_fold.probabilities["0"]))
    assert [fold.metrics["log_loss"] for fold in result.folds] == pytest.approx(losses)
    assert result.std_error["log_loss"] == pytest.approx(losses.std(ddof=1) / np.sqrt(ROWS))
    assert [warning.code for warning in report.warnings] == ["loo_auc_bias"]
    assert_refits(report)


def test_leave_one_out_without_signal_has_auc_zero_and_says_why():
    report = validate(features=[], folds="loo")
    assert report.results[0].pooled["roc_auc"] == 0
    assert "biased down" in messages(report, "loo_auc_bias")


def test_thousands_of_folds_are_not_listed():
    report = validate(feature_table(2001), folds="loo", out_of_fold=False)
    assert (report.results[0].folds, report.scheme.folds) == ([], 2001)
    assert messages(report, "folds_left_out")


@pytest.mark.parametrize(("options", "count"), [({"folds": 4}, 4), ({"folds": "loo"}, 13), ({"holdout": 0.3}, 1)])
def test_groups_stay_whole_and_are_no_feature(options, count):
    groups = np.arange(ROWS) % 13
    report = validate(TABLE.with_columns(g=groups), groups="G", **options)
    assert report.scheme.folds == count
    for rows, _ in folds_of(report):
        assert np.isin(groups, groups[rows]).sum() == len(rows)
    assert_refits(report)


@pytest.mark.parametrize("options", [{"folds": 2}, {"holdout": 0.3}])
def test_time_trains_on_the_past_alone(options):
    days = np.arange(ROWS) * 7 % 15
    dates = [str(date(2024, 12, 25) + timedelta(int(day))) for day in days]
    report = validate(TABLE.with_columns(day=pl.Series(dates)), time="day", **options)
    tested = np.concatenate([rows for rows, _ in folds_of(report)])
    assert sorted(tested) == np.flatnonzero(days >= days[tested].min()).tolist()
    assert_refits(report, trains=lambda rows: np.flatnonzero(days < days[rows].min()))


def test_fold_column():
    report = validate(TABLE.with_columns(part=pl.Series(list("cab") * 30)), fold_column="part")
    assert [fold.value for fold in report.results[0].folds] == ["a", "b", "c"]
    assert [rows[0] for rows, _ in folds_of(report)] == [1, 2, 0]
    assert_refits(report)


@pytest.mark.parametrize(
    "options",
    [
        {"folds": 5, "repeats": 2},
        {"folds": "loo"},
        {"holdout": 0.25},
        {"folds": 3, "time": "z"},
        {"folds": 3, "groups": "level"},
    ],
    ids=str,
)
def test_declared_frequencies_equal_repeated_rows(options):
    options |= {"estimator": ["logistic", "naive_bayes"], "out_of_fold": False}
    ignored = {"rows", "folds"} if options.get("folds") == "loo" else {"given", "used", "zero_weight"}
    weighted = validate(WEIGHTED, weights="w", weight_kind="frequency", **options)
    assert_same(weighted, validate(repeated(WEIGHTED), **options), ignored | {"weights", "weight_kind"}, 1e-7)


def test_huge_counts_are_dealt_without_listing_them():
    table = TABLE.with_columns(w=planning.MAX_LISTED_COPIES)
    result = validate(table, weights="w", weight_kind="frequency", folds=4).results[0]
    assert sum(fold.rows for fold in result.folds) == ROWS * planning.MAX_LISTED_COPIES
    in_sample = oddsmith.evaluate(oddsmith.train(TABLE, target="y"), TABLE).metrics["log_loss"]
    assert result.mean["log_loss"] == pytest.approx(in_sample, abs=1e-6)


@pytest.mark.parametrize("folds", [3, "loo"])
def test_rows_with_fractional_weights_stay_whole(folds):
    weights = np.arange(ROWS) % 4 + 0.5
    report = validate(TABLE.with_columns(w=weights), weights="w", folds=folds)
    listed = report.results[0].out_of_fold
    assert (listed.row, listed.weight) == (list(range(1, ROWS + 1)), pytest.approx(weights / weights.mean()))
    expected = sk.log_loss(TABLE["y"], listed.probability, sample_weight=weights)
    assert report.results[0].mean["log_loss"] == pytest.approx(expected)
    assert_refits(report, weights)


def test_a_class_with_fewer_rows_than_folds():
    table = TABLE.with_columns(y=pl.when(pl.int_range(ROWS) < 3).then(7).otherwise("y"))
    report = validate(table, estimator="lda")
    assert report.classes == report.results[0].confusion.classes == [0, 1, 7]
    assert "class '7'" in messages(report, "undefined_metric")
    for folds in (10, "loo"):
        error = refusal(validate, table[2:], folds=folds)
        assert (error.code, "'7'" in error.detail) == ("class_missing_from_fold", True)


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ({"folds": 91}, "too_many_folds", "there are 90"),
        ({"groups": "level"}, "too_many_folds", "10 folds need as many groups, and there are 3"),
        ({"holdout": 0.001}, "too_many_folds", "one side empty"),
        ({"holdout": 0.999}, "too_many_folds", "one side empty"),
        ({"fold_column": "same"}, "too_many_folds", "'same'"),
        ({"time": "same", "folds": 2}, "too_many_folds", "'same'"),
        ({"folds": "loo", "limits": Limits(max_folds=50)}, "too_many_folds", "max_folds"),
        ({"repeats": 6, "limits": Limits(max_folds=50)}, "too_many_folds", "max_folds"),
        ({"repeats": 100, "limits": Limits(max_cells=10_000)}, "too_many_folds", "max_cells"),
        ({"fold_column": "copy"}, "class_missing_from_fold", "class '0'"),
        ({"time": "copy", "holdout": 0.5}, "class_missing_from_fold", "class '1'"),
        ({"groups": "gappy"}, "missing_values", "'gappy'"),
        ({"time": "level"}, "invalid_option", "dates or numbers"),
        ({"groups": "y", "folds": 2}, "class_missing_from_fold", "class '0'"),
        ({"folds": 1}, "invalid_option", "from 2 up"),
        ({"folds": 5, "holdout": 0.2}, "invalid_option", "does not go with"),
        ({"folds": "loo", "repeats": 2}, "invalid_option", "does not go with"),
        ({"time": "x", "groups": "level"}, "invalid_option", "does not go with"),
        ({"estimator": []}, "invalid_option", "estimator"),
    ],
    ids=str,
)
def test_a_request_that_cannot_work_says_why(options, code, words):
    table = TABLE.with_columns(same=1, copy="y", gappy=pl.when(pl.col("x") > 0).then("level"))
    error = refusal(validate, table, features=["x"], **options)
    assert (error.code, words in error.detail) == (code, True), error.detail
