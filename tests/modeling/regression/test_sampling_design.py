"""Clusters and sampling weights reach every test and criterion. tests/modeling/against_r has R's figures."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import oddsmith
from oddsmith.errors import InvalidInput
from tests.modeling.regression.tables import D, by_term, mixed, probabilities, warned

ESTIMATORS = [
    "logistic",
    "softmax",
    "bayesian_logistic",
    {"kind": "logistic", "penalty": "firth"},
    {"kind": "logistic", "penalty": {"kind": "l1", "strength": 3}},
]


def surveyed():
    return mixed().assign(w=np.random.default_rng(0).lognormal(size=600), site=np.arange(600) // 10)


def test_equal_survey_weights_give_the_robust_error():
    model = oddsmith.train(D | {"w": [1000.5] * 8}, target="y", weights="w")
    assert (model.summary.weight_kind, model.summary.fit.standard_errors) == ("sampling", "sampling")
    assert by_term(model, "std_error")["x"] == approx(0.328 * (8 / 7) ** 0.5, abs=1e-3)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_the_scale_of_sampling_weights_changes_nothing(estimator):
    table = surveyed().drop(columns="site")
    options = {"target": "y", "weights": "w", "estimator": estimator, "min_count": 65}
    small, large = (oddsmith.train(table.assign(w=table.w * scale), **options) for scale in (1e-4, 1e6))
    assert [row.model_dump() for row in small.summary.coefficients] == [
        approx(row.model_dump()) for row in large.summary.coefficients
    ]
    assert small.summary.fit.model_dump() == approx(large.summary.fit.model_dump())


@pytest.mark.parametrize("estimator", ESTIMATORS[2:4], ids=str)
def test_under_a_prior_equal_sampling_weights_are_no_weights(estimator):
    weighted = oddsmith.train(D | {"w": [0.1] * 8}, target="y", weights="w", estimator=estimator)
    assert by_term(weighted, "std_error") == approx(
        by_term(oddsmith.train(D, target="y", estimator=estimator), "std_error")
    )


@pytest.mark.parametrize("criterion", ["aic", "bic"])
def test_selection_is_not_swayed_by_large_weights_or_by_copies_in_a_cluster(criterion):
    random = np.random.default_rng(1)
    table = mixed().assign(**{f"noise{at}": random.normal(size=600) for at in range(4)}).drop(columns="many")
    plain = oddsmith.train(table, target="y", select=criterion)
    copies = pd.concat([table.assign(row=table.index)] * 6)
    clustered = oddsmith.train(copies, target="y", select=criterion, cluster="row")
    weighted = oddsmith.train(table.assign(w=5000.5), target="y", select=criterion, weights="w")
    assert len(plain.summary.selection.selected) < len(
        oddsmith.train(copies, target="y", exclude="row", select=criterion).summary.features
    )
    for model in (clustered, weighted):
        assert model.summary.selection.selected == plain.summary.selection.selected
        assert model.summary.selection.path[-1].value == approx(getattr(model.summary.fit, criterion))


def test_copies_in_a_cluster_add_no_precision_under_separation():
    table = mixed().assign(row=np.arange(600))
    table.loc[table.index[table.y == 1][:3], "few"] = "z"
    once, often = (oddsmith.train(pd.concat([table] * copies), target="y", cluster="row") for copies in (1, 5))
    assert by_term(often, "std_error") == approx(by_term(once, "std_error"))
    assert by_term(once, "std_error")["few[z]"] is None


def test_compare_gives_walds_test_in_place_of_the_likelihood_ratio():
    options = {"target": "y", "cluster": "site", "include": "likelihood_ratio"}
    small, large = (oddsmith.train(surveyed(), features=names, **options) for names in (["a"], ["a", "few"]))
    [test] = oddsmith.compare([small, large]).tests
    assert test.lr_p_value is None
    assert test.wald_p_value == approx(large.summary.column_tests[1].wald_p_value)
    with pytest.raises(InvalidInput, match="clusters or kinds of weights differ"):
        oddsmith.compare([oddsmith.train(surveyed(), target="y", features=["a"]), large])


def test_no_more_clusters_than_terms_leave_errors_and_no_tests():
    model = oddsmith.train(
        mixed().assign(site=np.arange(600) % 5), target="y", cluster="site", include="likelihood_ratio"
    )
    assert None not in by_term(model, "std_error").values()
    tests = [p for test in model.summary.column_tests for p in (test.lr_p_value, test.wald_p_value)]
    assert {*by_term(model, "p_value").values(), *tests, model.summary.fit.lr_p_value} == {None}
    assert "few_clusters" in warned(model)


@pytest.mark.parametrize("coding", [(0, 1), ("a", "b"), ("b", "a")])
def test_a_level_in_one_cluster_has_no_test(coding):
    table = surveyed()
    table = table.assign(treated=np.where(table.site == 3, *coding[::-1]))
    model = oddsmith.train(table, target="y", features=["a", "treated"], cluster="site")
    assert [p is None for p in by_term(model, "p_value").values()][1:] == [False, True]
    assert warned(model)["few_clusters"] == ["treated"]


def test_firth_withholds_errors_that_would_ignore_the_clusters():
    options = {"target": "y", "features": ["a", "b"], "estimator": ESTIMATORS[3]}
    model = oddsmith.train(surveyed(), cluster="site", **options)
    assert set(by_term(model, "std_error").values()) == {None}
    assert "inference_unavailable" in warned(model)
    assert probabilities(model, mixed()) == approx(probabilities(oddsmith.train(mixed(), **options), mixed()))


def test_a_term_that_rests_on_one_or_two_clusters_has_no_test():
    table = surveyed().assign(site=np.arange(600) // 12)
    dose = np.where(table.site == 7, table.a, 0)
    table = table.assign(dose=dose, pair=table.site < 2, left=table.site <= 20, right=table.site.between(20, 35))
    for options, term in [
        ({"features": ["b", "dose"]}, "dose"),
        ({"features": ["b", "pair"]}, "pair[true]"),
        ({"features": ["b", "left", "right"], "interactions": [["left", "right"]]}, "left[true]:right[true]"),
    ]:
        model = oddsmith.train(table, target="y", cluster="site", **options)
        assert [name for name, p in by_term(model, "p_value").items() if p is None] == [term]
        assert "few_clusters" in warned(model)


def test_complete_rows_in_too_few_clusters_say_so():
    table = surveyed().assign(site=np.arange(600) // 30)
    table.loc[table.site > 2, "a"] = np.nan
    summary = oddsmith.train(table, target="y", features=["a", "b"], cluster="site").summary
    assert any(each.message.startswith("In `complete_rows`: There are no more clusters") for each in summary.warnings)


def test_clusters_too_many_to_hold_at_once_give_the_same_errors(monkeypatch):
    table = surveyed().assign(site=np.arange(600) % 70)
    at_once = by_term(oddsmith.train(table, target="y", cluster="site", weights="w"), "std_error")
    monkeypatch.setattr("oddsmith.stats.sandwich.SCORE_CELLS", 400)
    assert by_term(oddsmith.train(table, target="y", cluster="site", weights="w"), "std_error") == approx(at_once)
