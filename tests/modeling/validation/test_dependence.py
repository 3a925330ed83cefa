"""Folds under clusters, weights and a population prior, and the warnings that they pass on."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

import oddsmith
from oddsmith.modeling.kinds import Logistic
from oddsmith.modeling.validation.fold_warnings import FoldWarnings
from oddsmith.schemas import Notice
from tests.modeling.evaluation.oracles import assert_same, feature_table, messages, refusal

ROW = np.arange(90)
TABLE = feature_table(90).with_columns(c=ROW % 15, w=ROW % 7 + 1)
COUNTS = {"x": list("aabbccdd"), "y": [0, 1] * 4, "n": [70, 30, 20, 50, 40, 45, 15, 60]}


def validate(table=TABLE, **options):
    defaults = {"target": "y", "features": ["x", "z"], "out_of_fold": True}
    return oddsmith.cross_validate(table, **defaults | options)


def predictions(report):
    listed = report.results[0].out_of_fold.model_dump(include={"row", "fold", "actual", "probability"})
    return TABLE[np.array(listed["row"]) - 1].hstack(pl.DataFrame(listed))


def losses(listed):
    return -np.log(np.where(listed["actual"], listed["probability"], 1 - listed["probability"]))


def survey_error(values, weights, units):
    totals = np.bincount(
        np.unique(units, return_inverse=True)[1], weights * (values - np.average(values, None, weights))
    )
    return np.sqrt(len(totals) * totals.var(ddof=1)) / weights.sum()


@pytest.mark.parametrize("options", [{"folds": 4, "repeats": 2}, {"folds": "loo"}, {"holdout": 0.3}], ids=str)
def test_clusters_are_dealt_as_groups_are_for_every_estimator(options):
    options |= {"estimator": ["logistic", "lda", "naive_bayes", {"kind": "probit", "penalty": "firth"}]}
    clustered = validate(cluster="c", **options)
    assert_same(clustered, validate(groups="c", **options), {"cluster", "groups"})
    assert "clustered by c" in str(clustered)
    assert not messages(clustered, "option_ignored")


def test_copies_of_noise_are_not_learned():
    random = np.random.default_rng(1)
    noise = pl.DataFrame(random.normal(size=(60, 15))).with_columns(y=ROW[:60] % 2)
    copies = pl.concat([noise.with_row_index("patient")] * 5)
    weighted = noise.with_columns(w=random.integers(1, 30, 60))

    def auc(table, **options):
        return oddsmith.cross_validate(table, target="y", **options).results[0].pooled["roc_auc"]

    assert max(auc(copies, cluster="patient"), auc(weighted, weights="w")) < 0.55
    assert min(auc(copies.drop("patient")), auc(weighted, weights="w", weight_kind="frequency")) > 0.68


@pytest.mark.parametrize("folds", [3, "loo"])
def test_groups_that_share_a_cluster_are_joined(folds):
    # Within each run of 18 rows, groups of six and clusters of nine overlap in a chain.
    table = TABLE.with_columns(g=ROW // 6, c=ROW // 9)
    listed = predictions(validate(table, groups="g", cluster="c", folds=folds))
    assert listed.group_by((pl.col("row") - 1) // 18).agg(pl.col("fold").n_unique())["fold"].to_list() == [1] * 5
    error = refusal(validate, TABLE.with_columns(g=ROW % 4), groups="g", cluster="c", folds=folds)
    assert (error.code, "share a cluster" in error.detail) == ("too_many_folds", True)


@pytest.mark.parametrize("options", [{"fold_column": "part"}, {"time": "part", "folds": 2}], ids=str)
def test_folds_that_part_clusters_say_so(options):
    table = TABLE.with_columns(part=ROW // 30)
    assert "15 of the 15 clusters" in messages(validate(table, cluster="c", **options), "clusters_split")
    assert not messages(validate(table.with_columns(c=ROW // 5), cluster="c", **options), "clusters_split")


def test_two_clusters_are_two_folds_and_the_refit_keeps_them():
    report = validate(TABLE.with_columns(c=ROW % 2), cluster="c", folds=2, refit=True)
    assert [fold.rows for fold in report.results[0].folds] == [45, 45]
    assert report.refitted.summary.cluster == "c"


@pytest.mark.parametrize("options", [{"folds": 4}, {"folds": "loo"}, {"holdout": 0.4}], ids=str)
@pytest.mark.parametrize("weight_kind", [None, "sampling"])
def test_a_weighted_row_is_one_unit(options, weight_kind):
    report = validate(weights="w", weight_kind=weight_kind, **options)
    listed = predictions(report)
    assert listed["row"].is_unique().all()
    units = listed["row" if "holdout" in options else "fold"]
    expected = survey_error(losses(listed), listed["w"].to_numpy(), units)
    assert report.results[0].std_error["log_loss"] == pytest.approx(expected)
    assert report.weight_kind == (weight_kind or "frequency")


@pytest.mark.parametrize("options", [{}, {"cluster": "c"}, {"time": "z", "folds": 2}], ids=str)
def test_the_scale_of_sampling_weights_changes_nothing(options):
    options |= {"weights": "w", "weight_kind": "sampling", "estimator": ["logistic", "qda", "naive_bayes"]}
    assert_same(validate(**options), validate(TABLE.with_columns(pl.col("w") / 7000), **options), tolerance=1e-7)


def test_smoothing_under_sampling_weights_is_each_folds_own():
    table = TABLE.with_columns(part=ROW % 2, w=ROW % 2 * 9 + 0.5)
    options = {"weights": "w", "estimator": "counting", "features": ["level"]}
    listed = validate(table, fold_column="part", **options).results[0].out_of_fold
    alone = oddsmith.train(table.filter(part=1), target="y", **options).predict(table.filter(part=0))
    assert listed.probability[::2] == pytest.approx(alone["probability"].to_list())


def test_a_table_of_counts_names_the_option_that_deals_its_cases():
    options = {"weights": "n", "features": ["x"]}
    assert "`weight_kind`" in messages(validate(COUNTS, folds=4, **options), "counts_kept_whole")
    assert "`weight_kind`" in refusal(validate, COUNTS, **options).detail
    assert "`weight_kind`" in refusal(validate, pl.DataFrame(COUNTS)[:3], folds=2, **options).detail
    assert validate(COUNTS, weight_kind="frequency", **options).warnings == []
    assert not messages(validate(weights="w"), "counts_kept_whole")


@pytest.mark.parametrize("options", [{"folds": 4}, {"folds": "loo"}, {"holdout": 0.4}, {"weights": "w"}], ids=str)
def test_held_out_rows_are_weighted_to_the_population_prior(options):
    report = validate(decision={"population_prior": 0.1, "threshold": 0.1}, **options)
    listed = predictions(report)
    y = listed["actual"].to_numpy()
    own = listed["w"].to_numpy() if "weights" in options else np.ones(len(y))
    weights = own * np.where(y, 0.1 / own[y == 1].sum(), 0.9 / own[y == 0].sum())
    result = report.results[0]
    assert report.weighted_to_prior
    assert result.mean["log_loss"] == pytest.approx(sk.log_loss(y, listed["probability"], sample_weight=weights))
    precision = sk.precision_score(y, listed["probability"] >= 0.1, sample_weight=weights)
    assert result.pooled["precision"] == pytest.approx(precision)
    units = listed["row" if "holdout" in options else "fold"]
    assert result.std_error["log_loss"] == pytest.approx(survey_error(losses(listed), weights, units))


@pytest.mark.parametrize("options", [{"folds": "loo"}, {"holdout": 0.4}], ids=str)
def test_a_prior_weighs_copies_as_it_does_repeated_rows(options):
    options |= {"decision": {"population_prior": 0.1}, "features": ["x"], "out_of_fold": False}
    table = TABLE[:20].with_columns(w=ROW[:20] % 3 + 1)
    weighted = validate(table, weights="w", weight_kind="frequency", **options).results[0]
    assert_same(weighted, validate(table[np.repeat(ROW[:20], table["w"])], **options).results[0], {"folds"}, 1e-7)


def test_the_shortcuts_warnings_count_the_folds_that_it_did(monkeypatch):
    hold_out = Logistic.hold_out

    def warning_in_all_but_one(self, examples, folds):
        held = hold_out(self, examples, folds)
        held.done[0] = False
        return held._replace(warnings=[Notice(code="odd", message="It is odd.", columns=["x"])])

    monkeypatch.setattr(Logistic, "hold_out", warning_in_all_but_one)
    assert messages(validate(folds=4, repeats=2), "odd") == "logistic, in 6 of 8 folds: It is odd."
    # Under leave-one-out of copies, the rows that are never tested are no fold.
    assert "in 89 of 90 folds" in messages(validate(folds="loo", weights="w", weight_kind="frequency"), "odd")


def test_no_warning_of_a_kind_hides_another():
    warnings = FoldWarnings()
    warnings.add([Notice(code="odd", message=f"'{name}' is odd.", columns=[name]) for name in "ab"], folds=1)
    warnings.add([Notice(code="odd", message="'c' is odd.", columns=["c"])], folds=2)
    warnings.add([Notice(code="unseen", message="No fold said this.")], folds=0)
    message = "lda, in 3 of 5 folds: 'a' is odd. 'b' is odd. Other folds say so of 'c'."
    assert warnings.notices("lda", 5) == [Notice(code="odd", message=message, columns=["a", "b", "c"])]


@pytest.mark.parametrize("repeated", [0, 1])
def test_a_table_of_counts_keeps_each_combination_together(repeated):
    dose = np.repeat(np.arange(12), 2)
    events = np.round(400 / (1 + np.exp(3 - 0.5 * dose)))
    counts = pl.DataFrame({"dose": dose, "y": [0, 1] * 12, "n": np.where([0, 1] * 12, events, 400 - events)})
    counts = pl.concat([counts, counts[:repeated]])
    report = oddsmith.cross_validate(counts, target="y", weights="n")
    dealt = oddsmith.cross_validate(counts, target="y", weights="n", weight_kind="frequency")
    assert report.results[0].pooled["log_loss"] == pytest.approx(dealt.results[0].pooled["log_loss"], abs=0.01)
    assert messages(report, "counts_kept_whole")
    ridge = oddsmith.train(counts, target="y", weights="n", estimator={"kind": "logistic", "penalty": "l2"})
    assert ridge.summary.coefficients[1].estimate == pytest.approx(0.5, abs=0.05)


def test_fewer_clusters_than_folds_are_a_fold_each():
    assert validate(TABLE.with_columns(site=ROW % 4), cluster="site", folds=5).scheme.folds == 4
