"""Intervals and tests under sampling weights and clusters."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit, logit
from sklearn import metrics as sk
from statsmodels.stats.proportion import proportion_confint

import oddsmith
from tests.modeling.evaluation.oracles import assert_same, feature_table, messages, repeated, report_on, scored_table

ROW = np.arange(60)
TABLE = scored_table(60, ties=True).with_columns(w=1.5 + ROW % 7 * ROW % 5, g=ROW % 12)
# From R 4.2.2's survey, with svydesign(ids = ~1 or ~g, weights = ~w): the SE of svymean of being right, of being
# flagged in subset(design, y == 1), and of the difference in log loss; then degf of the design and of that subset.
SURVEY = {
    None: (0.0690697546686, 0.0971617798992, 0.0633811843410, np.inf, np.inf),
    "g": (0.0666497951740, 0.1000796329395, 0.0445170352629, 11, 10),
}


def wilson(share, error, df):
    size = share * (1 - share) / error**2
    return proportion_confint(share * size, size, 2 * stats.norm.sf(stats.t.isf(0.025, df)), "wilson")


def linearised_error(figure, weights, units):
    """From the figure's numerical derivative in each unit's weight."""
    steps = [1e-5 * weights * (units == unit) for unit in np.unique(units)]
    moves = np.array([figure(weights + step) - figure(weights - step) for step in steps]) / 2e-5
    return np.sqrt(len(moves) * moves.var(ddof=1))


def auc(y, p, weights):
    wins = (np.sign(p[y][:, None] - p[~y]) + 1) / 2
    return weights[y] @ wins @ weights[~y] / weights[y].sum() / weights[~y].sum()


@pytest.mark.parametrize("cluster", SURVEY)
def test_rates_and_the_paired_loss_agree_with_r(cluster):
    accuracy, sensitivity, loss, df, positives_df = SURVEY[cluster]
    report = report_on(TABLE, scores=["p", "q"], weights="w", cluster=cluster)
    assert report.intervals["accuracy"] == pytest.approx(wilson(0.6752873563218, accuracy, df))
    assert report.intervals["sensitivity"] == pytest.approx(wilson(0.8115942028986, sensitivity, positives_df))
    test = report.comparison.tests[1]
    assert test.std_error == pytest.approx(loss)
    assert test.p_value == pytest.approx(2 * stats.t.sf(abs(test.difference) / loss, df))
    assert test.ci_high == pytest.approx(test.difference + stats.t.isf(0.025, df) * loss)


@pytest.mark.parametrize("cluster", SURVEY)
def test_the_auc_and_its_paired_test_are_linearised(cluster):
    y, p, q, w = (TABLE[name].to_numpy() for name in "ypqw")
    y = y == 1
    units = TABLE["g"].to_numpy() if cluster else ROW
    report = report_on(TABLE, scores=["p", "q"], weights="w", cluster=cluster)
    error = linearised_error(lambda weights: logit(auc(y, p, weights)), w, units)
    margin = stats.t.isf(0.025, SURVEY[cluster][4]) * error
    assert report.intervals["roc_auc"] == pytest.approx(expit(logit(auc(y, p, w)) + np.array([-margin, margin])))
    paired = linearised_error(lambda weights: auc(y, p, weights) - auc(y, q, weights), w, units)
    assert report.comparison.tests[0].std_error == pytest.approx(paired)


def test_many_classes_under_a_reject_option():
    table = feature_table(150, classes=3).with_columns(w=np.arange(150) % 5 + 0.5, g=np.arange(150) // 10)
    models = [oddsmith.train(table, target="y", features=features) for features in (["x", "z"], ["x"])]
    report = oddsmith.evaluate(models, table, weights="w", cluster="g", decision={"min_confidence": 0.5})
    y, w, g = (table[name].to_numpy() for name in "ywg")
    first, second = (each.predict(table).select("^probability_.*$").to_numpy() for each in models)
    accepted = first.max(axis=1) >= 0.5
    flagged = accepted & (first.argmax(axis=1) == 2)

    def assert_share(interval, part, whole):
        error = linearised_error(lambda weights: weights[part].sum() / weights[whole].sum(), w, g)
        share = w[part].sum() / w[whole].sum()
        least = np.sqrt(share * (1 - share) / whole.sum())
        assert interval == pytest.approx(wilson(share, max(error, least), len(set(g[whole])) - 1))

    def gap(weights):
        return np.mean([auc(y == k, first[:, k], weights) - auc(y == k, second[:, k], weights) for k in range(3)])

    assert_share(report.intervals["coverage"], accepted, y >= 0)
    assert_share(report.per_class[2].intervals["precision"], flagged & (y == 2), flagged)
    assert report.comparison.tests[0].std_error == pytest.approx(linearised_error(gap, w, g))


@pytest.mark.parametrize("cluster", SURVEY)
@pytest.mark.parametrize("scale", [2.0**-30, 2000])
def test_the_scale_of_sampling_weights_changes_nothing(scale, cluster):
    options = {"scores": ["p", "q"], "weights": "w", "weight_kind": "sampling", "cluster": cluster}
    options |= {"k": 10, "by": "part", "decision": {"min_confidence": 0.65}}
    assert_same(report_on(TABLE, **options), report_on(TABLE.with_columns(pl.col("w") * scale), **options))


def test_k_is_its_share_of_a_segments_rows():
    table = {"y": [1, 0, 1, 0, 1, 0], "p": [0.9, 0.8, 0.7, 0.6, 0.5, 0.4], "w": [0.3, 0.1, 0.1, 0.3, 50, 50]}
    report = report_on(table | {"part": list("aaaabb")}, weights="w", k=2, by="part")
    assert report.segments[0].metrics["precision_at_k"] == pytest.approx(0.75)


def test_frequencies_in_clusters_equal_repeated_rows():
    table = scored_table(60, weighted=True).with_columns(g=ROW % 12)
    options = {"scores": ["p", "q"], "cluster": "g"}
    ignored = {"rows", "weights", "weight_kind"}
    assert_same(report_on(table, weights="w", **options), report_on(repeated(table), **options), ignored)


def test_copies_within_a_cluster_add_no_certainty():
    once = scored_table(60).with_columns(g=ROW)
    few, many = (report_on(pl.concat([once] * copies), scores=["p", "q"], cluster="g") for copies in (2, 9))
    assert_same(few.comparison, many.comparison, {"tp", "fp", "fn", "tn", "log_loss_total"})


def test_a_rate_with_no_mistake_counts_each_unit_once():
    table = {"y": [1, 1, 1, 0, 0], "p": [0.9, 0.8, 0.7, 0.6, 0.1], "w": [0.5, 0.5, 1, 1, 1]}
    kish = 2**2 / 1.5
    interval = report_on(table, weights="w").intervals["sensitivity"]
    assert interval == pytest.approx(proportion_confint(kish, kish, method="wilson"))


def test_one_cluster_withholds_every_interval_and_test():
    report = report_on(TABLE.with_columns(g=1), scores=["p", "q"], cluster="g")
    assert set(report.intervals.values()) == {test.p_value for test in report.comparison.tests} == {None}
    assert "all in one cluster" in messages(report, "undefined_metric")
    assert report.metrics["roc_auc"] == pytest.approx(sk.roc_auc_score(TABLE["y"], TABLE["p"]))


@pytest.mark.parametrize("estimator", ["logistic", "lda"])
def test_the_cluster_is_the_models_by_default(estimator):
    table = feature_table(120).with_columns(g=np.arange(120) // 6)
    model = oddsmith.train(table, target="y", cluster="g", estimator=estimator)
    report = oddsmith.evaluate(model, table)
    predicted = table.with_columns(p=model.predict(table)["probability"])
    assert (report.cluster, report.intervals) == ("g", report_on(predicted, cluster="g").intervals)
    assert oddsmith.evaluate(model, table.drop("g")).intervals == report_on(predicted).intervals != report.intervals

    gappy = oddsmith.evaluate(model, table.with_columns(pl.col("g").replace(0, None)))
    assert gappy.intervals["roc_auc"] == pytest.approx(report.intervals["roc_auc"])
    assert "6 empty cells" in messages(gappy, "missing_values")


ROWS = st.tuples(st.integers(0, 1), st.floats(0, 1), st.floats(0, 1), st.sampled_from([1e-300, 0.1, 3, 1e15]))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(ROWS, min_size=1, max_size=9), st.integers(1, 4), st.sampled_from([{}, {"min_confidence": 0.8}]))
def test_any_interval_holds_its_figure_or_has_a_reason(rows, clusters, decision):
    table = dict(zip("ypqw", map(list, zip(*rows, strict=True)), strict=True)) | {"g": ROW[: len(rows)] % clusters}
    report = report_on(table, scores=["p", "q"], weights="w", cluster="g", decision=decision)
    json.dumps(report.model_dump(), allow_nan=False)
    for name, interval in report.intervals.items():
        if interval is None:
            assert f"{name}`" in messages(report, "undefined_metric")
        else:
            assert interval[0] - 1e-9 <= report.metrics[name] <= interval[1] + 1e-9
