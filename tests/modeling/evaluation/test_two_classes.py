import json

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit
from scipy.stats import ks_2samp, norm
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from statsmodels.stats.proportion import proportion_confint

from tests.modeling.evaluation.oracles import (
    assert_same,
    delong,
    leaves,
    messages,
    refusal,
    repeated,
    report_on,
    scored_table,
)

COSTS = {"1": {"0": 5, "1": -1}, "0": {"1": 2}}


@pytest.fixture(params=[(False, False), (True, False), (False, True), (True, True)], ids=str)
def case(request):
    """A report, and the labels and scores of its rows, repeated by weight."""
    ties, weighted = request.param
    table = scored_table(ties=ties, weighted=weighted)
    rows = repeated(table)
    report = report_on(table, weights="w" if weighted else None, beta=2, k=37, decision={"threshold": 0.3})
    return report, rows["y"].to_numpy() == 1, rows["p"].to_numpy()


def expected_hits(y, p, k):
    """Among the top k, over every order of the ties."""
    cut = np.sort(p)[::-1][int(np.ceil(k - 1e-9)) - 1]
    return y[p > cut].sum() + (k - (p > cut).sum()) * y[p == cut].mean()


def test_metrics_equal_scikit_learn_and_statsmodels(case):
    report, y, p = case
    flagged = p >= 0.3
    tn, fp, fn, tp = sk.confusion_matrix(y, flagged).ravel()
    intercept, slope = sm.Logit(y, sm.add_constant(logit(p))).fit(disp=0).params
    assert report.confusion.actual_by_predicted == [[tn, fp], [fn, tp]]
    assert report.metrics == pytest.approx(
        {
            "tp": tp,
            "fp": fp,
            "fn": fn,
            "tn": tn,
            "accuracy": sk.accuracy_score(y, flagged),
            "sensitivity": sk.recall_score(y, flagged),
            "specificity": sk.recall_score(~y, ~flagged),
            "precision": sk.precision_score(y, flagged),
            "negative_predictive_value": sk.precision_score(~y, ~flagged),
            "false_positive_rate": flagged[~y].mean(),
            "false_negative_rate": 1 - flagged[y].mean(),
            "balanced_accuracy": sk.balanced_accuracy_score(y, flagged),
            "f1": sk.f1_score(y, flagged),
            "f_beta": sk.fbeta_score(y, flagged, beta=2),
            "mcc": sk.matthews_corrcoef(y, flagged),
            "roc_auc": sk.roc_auc_score(y, p),
            "gini": 2 * sk.roc_auc_score(y, p) - 1,
            "ks": ks_2samp(p[y], p[~y], method="asymp").statistic,
            "average_precision": sk.average_precision_score(y, p),
            "precision_at_k": expected_hits(y, p, 37) / 37,
            "log_loss": sk.log_loss(y, p),
            "log_loss_total": sk.log_loss(y, p, normalize=False),
            "brier": sk.brier_score_loss(y, p),
            "calibration_intercept": intercept,
            "calibration_slope": slope,
        },
        rel=1e-9,
    )
    assert report.warnings == []


def test_intervals_are_wilsons_and_delongs(case):
    report, y, p = case
    flagged = p >= 0.3
    shares = {
        "accuracy": flagged == y,
        "sensitivity": flagged[y],
        "specificity": ~flagged[~y],
        "precision": y[flagged],
        "negative_predictive_value": ~y[~flagged],
        "false_positive_rate": flagged[~y],
        "false_negative_rate": ~flagged[y],
    }
    expected = {name: proportion_confint(hits.sum(), len(hits), method="wilson") for name, hits in shares.items()}
    auc, covariance = delong(y, p)
    expected["roc_auc"] = norm.interval(0.95, auc[0], np.sqrt(covariance[0, 0]))
    assert leaves(report.intervals) == pytest.approx(leaves(expected), rel=1e-10)


def test_every_point_of_a_curve_is_exact(case):
    report, y, p = case
    roc, recall, benefit = report.curves.roc, report.curves.precision_recall, report.curves.net_benefit
    flags = [p >= (2 if threshold is None else threshold) for threshold in roc.threshold]
    assert roc.true_positive_rate == pytest.approx([each[y].mean() for each in flags])
    assert roc.false_positive_rate == pytest.approx([each[~y].mean() for each in flags])
    assert (roc.true_positive_rate[-1], roc.false_positive_rate[-1], len(flags) <= 200) == (1, 1, True)
    assert recall.precision == pytest.approx([y[p >= threshold].mean() for threshold in recall.threshold])
    assert recall.recall == pytest.approx([(p[y] >= threshold).mean() for threshold in recall.threshold])
    worth = [np.where(y, 1, -t / (1 - t)) for t in benefit.threshold]
    assert benefit.treat_all == pytest.approx([each.mean() for each in worth])
    assert benefit.net_benefit == pytest.approx(
        [(each * (p >= t)).mean() for each, t in zip(worth, benefit.threshold, strict=True)]
    )


def test_gains_share_out_tied_rows(case):
    report, y, p = case
    gain = np.array([expected_hits(y, p, len(y) * tenth / 10) for tenth in range(1, 11)]) / y.sum()
    assert report.curves.gains.gain == pytest.approx(gain)
    assert report.curves.gains.lift == pytest.approx(np.diff(gain, prepend=0) * 10)
    assert report.curves.gains.cumulative_lift == pytest.approx(gain * 10 / np.arange(1, 11))


def test_calibration_curve_equals_scikit_learn():
    table = scored_table()
    observed, predicted = calibration_curve(table["y"], table["p"], n_bins=10, strategy="quantile")
    curve = report_on(table).curves.calibration
    assert (curve.observed, curve.predicted) == (pytest.approx(observed), pytest.approx(predicted))


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("ties", [False, True])
def test_thresholds_match_a_search_of_them_all(ties, positive):
    table = scored_table(ties=ties, weighted=True).with_columns(p=pl.col("p") if positive else 1 - pl.col("p"))
    y, p = repeated(table)["y"].to_numpy() == positive, repeated(table)["p"].to_numpy()
    report = report_on(table, weights="w", beta=0.5, positive=positive, decision={"costs": COSTS})

    def figures(threshold):
        flagged = p >= threshold
        tp, actual, predicted = (flagged & y).sum(), y == positive, flagged == positive
        return {
            "tp": tp,
            "f_beta": 1.25 * tp / (flagged.sum() + 0.25 * y.sum()),
            "youden_j": flagged[y].mean() - flagged[~y].mean(),
            "mean_cost": np.where(actual, np.where(predicted, -1, 5), np.where(predicted, 2, 0)).mean(),
        }

    best, every = report.thresholds.best, [figures(threshold) for threshold in [*np.unique(p), 1]]
    for row in [*report.thresholds.table, best.f_beta, best.youden_j, best.cost]:
        assert row.model_dump(include=set(every[0])) == pytest.approx(figures(row.threshold))
    assert best.f_beta.f_beta == pytest.approx(max(each["f_beta"] for each in every))
    assert best.youden_j.youden_j == pytest.approx(max(each["youden_j"] for each in every))
    assert best.cost.mean_cost == pytest.approx(min(each["mean_cost"] for each in every))


def test_flagging_nobody_can_be_cheapest():
    best = report_on({"y": [1, 0, 1, 0], "p": [0.1, 0.2, 0.3, 0.4]}, decision={"costs": {0: {1: 100}}}).thresholds.best
    assert (best.cost.threshold, best.cost.tp, best.cost.fp, best.cost.mean_cost) == (1, 0, 0, 0.5)


@pytest.mark.parametrize("ties", [False, True])
def test_weights_equal_repeated_rows_in_any_order(ties):
    table = scored_table(ties=ties, weighted=True)
    options = {"scores": ["p", "q"], "k": 50, "by": "part", "decision": {"costs": COSTS, "reject_cost": 0.6}}
    shuffled = repeated(table).sample(fraction=1, shuffle=True, seed=1)
    assert_same(
        report_on(table, weights="w", **options),
        report_on(shuffled, **options),
        ignoring={"rows", "weights", "weight_kind"},
    )


def test_fractional_weights_equal_scikit_learn():
    table = scored_table(ties=True).with_columns(w=pl.col("q") * 3)
    y, p, w = (table[name].to_numpy() for name in "ypw")
    found = report_on(table, weights="w").metrics
    for name, oracle in {"roc_auc": sk.roc_auc_score, "average_precision": sk.average_precision_score}.items():
        assert found[name] == pytest.approx(oracle(y, p, sample_weight=w))
    assert found["mcc"] == pytest.approx(sk.matthews_corrcoef(y, p >= 0.5, sample_weight=w))
    assert found["tp"] == pytest.approx(w[(y == 1) & (p >= 0.5)].sum() / w.mean())


@pytest.mark.parametrize("ties", [False, True])
def test_paired_tests(ties):
    table = scored_table(ties=ties)
    y, p, q = table["y"].to_numpy() == 1, table["p"].to_numpy(), table["q"].to_numpy()
    auc_test, loss_test = report_on(table, scores=["p", "q"]).comparison.tests
    auc, covariance = delong(y, p, q)
    error = np.sqrt([1, -1] @ covariance @ [1, -1])
    assert (auc_test.model, auc_test.against, auc_test.metric) == ("p", "q", "roc_auc")
    assert (auc_test.difference, auc_test.std_error) == pytest.approx((auc[0] - auc[1], error))
    assert auc_test.p_value == pytest.approx(2 * norm.sf(abs(auc[0] - auc[1]) / error))
    gaps = np.log(np.where(y, q, 1 - q) / np.where(y, p, 1 - p))
    assert (loss_test.difference, loss_test.std_error) == pytest.approx((gaps.mean(), gaps.std(ddof=1) / 300**0.5))


def test_equal_scores_do_not_differ():
    tests = report_on(scored_table().with_columns(q="p"), scores=["p", "q"]).comparison.tests
    assert [(test.difference, test.p_value) for test in tests] == [(0, 1), (0, 1)]


@pytest.mark.parametrize("place", [0, 4, 9])
def test_all_scores_equal(place):
    found = report_on({"y": np.arange(10) == place, "p": [0.2] * 10}, k=3).metrics
    names = ("roc_auc", "average_precision", "precision_at_k", "ks")
    assert [found[name] for name in names] == pytest.approx([0.5, 0.1, 0.1, 0])


def test_scores_are_used_as_given():
    table = {"y": [0, 1, 0, 1], "p": [0.3, 0.1 + 0.2, 0.1, 0.35]}
    assert report_on(table).metrics["roc_auc"] == 1
    for threshold, flagged in [(0.1, 4), (0.3, 3), (0.35, 1)]:
        found = report_on(table, decision={"threshold": threshold}).metrics
        assert found["tp"] + found["fp"] == flagged


@pytest.mark.parametrize("rejection", [{"min_confidence": 0.7}, {"reject_cost": 0.3}])
def test_reject_option(rejection):
    table = scored_table()
    accepted = table.filter((pl.col("p") - 0.5).abs() >= 0.2)
    report, alone = report_on(table, decision=rejection), report_on(accepted)
    errors = alone.metrics["fp"] + alone.metrics["fn"]
    cost = (errors + 0.3 * (300 - len(accepted))) / 300 if "reject_cost" in rejection else errors / len(accepted)
    assert (report.metrics["coverage"], report.metrics["mean_cost"]) == pytest.approx((len(accepted) / 300, cost))
    assert (report.confusion, report.accepted.rows) == (alone.confusion, len(accepted))
    assert report.metrics["accuracy"] == pytest.approx(alone.metrics["accuracy"])
    assert report.metrics["roc_auc"] == report_on(table).metrics["roc_auc"]
    assert {name: report.accepted.metrics[name] for name in alone.metrics} == pytest.approx(alone.metrics)


def test_each_segment_is_the_report_of_its_rows():
    table = scored_table(weighted=True).with_columns(part=pl.col("part").replace("c", None))
    report = report_on(table, by="PART", weights="w")
    assert [segment.value for segment in report.segments] == ["a", "b", None]
    for segment in report.segments:
        alone = report_on(table.filter(pl.col("part").eq_missing(segment.value)), weights="w")
        assert (segment.rows, segment.confusion) == (alone.rows, alone.confusion)
        assert (segment.metrics, segment.curves.gains) == (pytest.approx(alone.metrics), alone.curves.gains)


def test_many_segments_lose_their_curves_and_share_warnings():
    report = report_on(scored_table().with_columns(part=np.arange(300) % 100), by="part")
    assert [segment.curves for segment in report.segments] == [None] * 100
    assert messages(report, "curves_left_out")
    assert len(report.warnings) < 15
    assert refusal(report_on, scored_table(1001), by="q").code == "too_many_segments"


@pytest.mark.parametrize(
    ("y", "p", "options", "name", "reason"),
    [
        ([0, 0, 0], [0.1, 0.6, 0.3], {}, "roc_auc", "needs rows of the class and of another"),
        (["No"] * 3, [0.1, 0.6, 0.3], {"positive": "Yes"}, "sensitivity", "is of the class"),
        (["Yes"] * 3, [0.1, 0.6, 0.3], {"positive": "Yes"}, "specificity", "is of another class"),
        ([0, 1, 0], [0.1, 0.2, 0.3], {}, "precision", "no row is predicted"),
        ([0, 1, 0], [0.1, 0.0, 0.3], {}, "log_loss", "probability 0"),
        ([0, 1, 0], [0.1, 0.9, 0.3], {}, "calibration_slope", "do not overlap"),
        ([0, 1, 0], [0.1, 0.9, 0.3], {"k": 4}, "precision_at_k", "fewer than `k`"),
        ([0, 1, 0], [0.1, 0.9, 0.3], {"decision": {"min_confidence": 1}}, "accuracy", "every row was rejected"),
    ],
)
def test_undefined_figures_are_null_with_a_reason(y, p, options, name, reason):
    report = report_on({"y": y, "p": p}, **options)
    assert report.metrics[name] is None
    assert any(f"`{name}`" in warning.message and reason in warning.message for warning in report.warnings)


PROBABILITIES = st.sampled_from([0, 5e-324, 1e-300, 0.3, 0.5, 1 - 1e-16, 1]) | st.floats(0, 1)
ROWS = st.tuples(st.integers(0, 1), PROBABILITIES, PROBABILITIES, st.sampled_from([1e-300, 0.1, 1, 3, 1e15]))


@settings(max_examples=120, derandomize=True, deadline=None)
@given(st.lists(ROWS, min_size=1, max_size=8), st.sampled_from([{}, {"costs": COSTS}, {"min_confidence": 0.8}]))
def test_any_scores_give_finite_figures_or_a_reason(rows, decision):
    table = dict(zip("ypqw", map(list, zip(*rows, strict=True)), strict=True))
    report = report_on(table, scores=["p", "q"], weights="w", k=2, decision=decision)
    json.dumps(report.model_dump(), allow_nan=False)
    assert all(f"`{name}`" in messages(report, "undefined_metric") for name, v in report.metrics.items() if v is None)


def test_positive_names_the_class_of_the_scores():
    table = scored_table()
    flipped = report_on(table.with_columns(p=1 - pl.col("p")), positive="0")
    assert flipped.metrics["sensitivity"] == report_on(table).metrics["specificity"]
    assert flipped.metrics["log_loss"] == pytest.approx(report_on(table).metrics["log_loss"])
    one_of_three = report_on(table, target="part", positive="b")
    assert one_of_three.confusion.classes == ["not b", "b"]
    assert one_of_three.metrics["roc_auc"] == pytest.approx(sk.roc_auc_score(table["part"] == "b", table["p"]))


def test_rows_without_a_label_or_weight_are_counted_and_need_no_score():
    report = report_on({"y": [0, 1, None, 1], "p": [0.2, 0.7, None, None], "w": [1, 2, 1, 0]}, weights="w")
    assert report.rows.model_dump() == {"given": 4, "used": 2, "without_target": 1, "zero_weight": 1}
    assert report.confusion.actual_by_predicted == [[1, 0], [0, 2]]


@pytest.mark.parametrize(
    ("changes", "options", "code", "row"),
    [
        ({"p": [0.1, 1.2, 0.3]}, {}, "invalid_scores", 2),
        ({"p": [0.1, 0.2, None], "y": [None, 0, 1]}, {}, "invalid_scores", 3),
        ({"w": [1, -1, 1]}, {"weights": "w"}, "invalid_weights", 2),
        ({"w": [0, 0, 0]}, {"weights": "w"}, "no_rows", None),
        ({"y": ["a", "b", "c"]}, {}, "needs_two_classes", None),
        ({"y": ["a", "a", "a"]}, {}, "one_class", None),
        ({}, {"positive": 2}, "unknown_label", None),
        ({}, {"scores": None}, "invalid_option", None),
        ({}, {"scores": "y"}, "invalid_option", None),
        ({}, {"target": None}, "invalid_option", None),
        ({}, {"by": "nope"}, "unknown_column", None),
        ({}, {"decision": {"population_prior": 0.1}}, "invalid_option", None),
    ],
)
def test_refusals(changes, options, code, row):
    error = refusal(report_on, {"y": [0, 1, 0], "p": [0.1, 0.2, 0.3]} | changes, **options)
    assert (error.code, error.places[0].get("row")) == (code, row)
