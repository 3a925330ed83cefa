from itertools import combinations

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.api as sm
from pytest import approx
from statsmodels.stats.outliers_influence import variance_inflation_factor

import oddsmith
from oddsmith.errors import InvalidInput
from tests.modeling.regression.tables import by_term, glm, mixed, one_hot, probabilities, renamed, warned


def test_interactions_references_and_logs_match_statsmodels():
    table = mixed(4000)
    model = oddsmith.train(
        table,
        target="y",
        columns={"few": {"reference": "q"}, "b": {"transform": "log"}},
        interactions=[["few", "a"], ["a", "b"], ["few", "many"]],
    )
    coded = table.assign(few=pd.Categorical(table.few, ["q", "p", "r"]))
    oracle = glm("y ~ few * a + a * np.log(b) + few * many", coded)
    for field, figures in (("estimate", oracle.params), ("std_error", oracle.bse)):
        assert by_term(model, field) == approx(renamed(figures.rename(lambda name: name.replace("np.", ""))), rel=1e-6)
    assert probabilities(model, table) == approx(oracle.fittedvalues.to_numpy())


def test_spline_is_natural_with_knots_at_quantiles():
    table, fresh = mixed(), pd.DataFrame({"a": [-100.0, 20, 50, 77, 300]})
    model = oddsmith.train(table, target="y", features=["a"], columns={"a": {"transform": "spline", "df": 4}})
    low, *inner, high = np.quantile(table.a, np.linspace(0, 1, 5)).tolist()
    oracle = glm(f"y ~ 0 + cr(a, knots={inner}, lower_bound={low}, upper_bound={high})", table)
    assert model.predict(fresh)["log_odds"].to_numpy() == approx(oracle.predict(fresh, which="linear").to_numpy())
    at_knots = model.predict({"a": [low, *inner, high]})["log_odds"].to_numpy()
    assert list(by_term(model).values())[1:] == approx(at_knots[1:] - at_knots[0])


@pytest.mark.parametrize("classes", [2, 3])
def test_robust_and_cluster_errors_match_statsmodels(classes):
    table = mixed(900, classes=classes)
    design, firms = sm.add_constant(one_hot(table)), np.arange(900) % 37
    oracle = sm.MNLogit(table.y, design).fit(disp=0, tol=1e-12)
    scores, bread = oracle.model.score_obs(oracle.params.to_numpy().ravel("F")), np.asarray(oracle.cov_params())
    summed = pd.DataFrame(scores).groupby(firms).sum().to_numpy() * np.sqrt(37 / 36)
    robust = oddsmith.train(table, target="y", standard_errors="robust")
    clustered = oddsmith.train(table.assign(firm=firms), target="y", cluster="firm")
    for model, meat in ((robust, scores), (clustered, summed)):
        errors = [row.std_error for row in model.summary.coefficients]
        assert errors == approx(np.linalg.norm(meat @ bread, axis=0), rel=1e-6)


def test_robust_errors_count_weights_as_rows():
    table = mixed().assign(w=np.arange(600) % 3)
    model = oddsmith.train(table, target="y", weights="w", standard_errors="robust")
    oracle = glm("y ~ a + b + few + many", table.loc[table.index.repeat(table.w)], cov_type="HC0")
    assert by_term(model, "std_error") == approx(renamed(oracle.bse))


def test_column_tests_inflation_and_covariance_match_statsmodels():
    table, names = mixed(), ["a", "b", "few", "many"]
    summary = oddsmith.train(table, target="y", include=["likelihood_ratio", "vif", "covariance"]).summary
    full = glm("y ~ a + b + few + many", table)
    wald = full.wald_test_terms(scalar=True).table
    for test, name in zip(summary.column_tests, names, strict=True):
        reduced = glm(f"y ~ a + b + few + many - {name}", table)
        assert (test.column, test.df) == (name, full.df_model - reduced.df_model)
        assert (test.lr_statistic, test.wald_p_value) == approx((2 * (full.llf - reduced.llf), wald.pvalue[name]))
    design = sm.add_constant(one_hot(table)).to_numpy()
    assert [each.vif for each in summary.vif[:2]] == approx([variance_inflation_factor(design, at) for at in (1, 2)])
    order = [list(renamed(full.params)).index(term) for term in summary.covariance.terms]
    assert np.array(summary.covariance.matrix) == approx(full.cov_params().to_numpy()[np.ix_(order, order)], rel=1e-5)


@pytest.mark.parametrize("kind", ["logistic", "probit", "cloglog"])
def test_marginal_effects_follow_interactions_and_transforms(kind):
    table = mixed(1500)
    columns = {"a": {"transform": "spline", "df": 2}, "b": {"transform": "log"}}
    options = {"columns": columns, "interactions": [["b", "few"], ["a", "b"]], "include": ["marginal_effects"]}
    model = oddsmith.train(table, target="y", estimator=kind, **options)
    low, middle, high = np.quantile(table.a, [0, 0.5, 1]).tolist()
    spline = f"cr(a, knots=[{middle}], lower_bound={low}, upper_bound={high}, constraints='center')"
    design = patsy.dmatrix(f"({spline} + few) * np.log(b) + many", table)
    oracle = sm.GLM(table.y.to_numpy(), np.asarray(design), glm("y ~ 1", table, kind).family).fit(tol=1e-14)
    contrasts = {
        "a": ({"a": table.a + 1e-4}, {"a": table.a - 1e-4}, 2e-4),
        "b": ({"b": table.b + 1e-5}, {"b": table.b - 1e-5}, 2e-5),
        "few[r]": ({"few": "r"}, {"few": "p"}, 1),
        "many[u]": ({"many": "u"}, {"many": "p"}, 1),
    }
    found = {row.term: (row.estimate, row.std_error) for row in model.summary.marginal_effects}
    link = oracle.family.link
    for name, (after, before, step) in contrasts.items():
        up, down = (np.asarray(patsy.dmatrix(design.design_info, table.assign(**each))) for each in (after, before))
        effect = (link.inverse(up @ oracle.params) - link.inverse(down @ oracle.params)).mean() / step
        gradient = link.inverse_deriv(up @ oracle.params) @ up - link.inverse_deriv(down @ oracle.params) @ down
        error = np.sqrt(gradient @ oracle.cov_params() @ gradient) / step / len(table)
        assert found[name] == approx((effect, error), rel=1e-4)


def test_softmax_marginal_effects_match_statsmodels():
    table = mixed(classes=3)[["a", "b", "y"]]
    rows = oddsmith.train(table, target="y", include=["marginal_effects"]).summary.marginal_effects
    oracle = sm.MNLogit(table.y, sm.add_constant(table[["a", "b"]])).fit(disp=0).get_margeff()
    assert [row.estimate for row in rows] == approx(oracle.margeff.T.ravel())
    assert [row.std_error for row in rows] == approx(oracle.margeff_se.T.ravel(), rel=1e-5)


@pytest.mark.parametrize("direction", ["backward", "forward", "both", "all"])
@pytest.mark.parametrize(("criterion", "cost"), [("aic", 2), ("kic", 3), ("bic", np.log(600))])
def test_selection_finds_the_best_subset(direction, criterion, cost):
    table = mixed(seed=3).assign(noise=np.random.default_rng(9).normal(size=600))
    names = [name for name in table if name != "y"]

    def value(subset):
        design = sm.add_constant(one_hot(table[[*subset, "y"]])) if subset else np.ones(600)
        fit = sm.Logit(table.y, design).fit(disp=0)
        return -2 * fit.llf + cost * len(fit.params)

    model = oddsmith.train(table, target="y", select={"criterion": criterion, "direction": direction})
    selection = model.summary.selection
    assert [step.value for step in selection.path] == approx([value(step.columns) for step in selection.path])
    if criterion == "aic":
        assert selection.selected == list(min((s for n in range(6) for s in combinations(names, n)), key=value))
    assert getattr(model.summary.fit, criterion) == approx(min(step.value for step in selection.path))
    assert [feature.name for feature in model.summary.features] == selection.selected
    assert {each.name for each in model.summary.dropped} == set(names) - set(selection.selected)
    assert "selection" in warned(model)


def test_selection_keeps_the_parts_of_an_interaction_and_what_it_is_told_to():
    random = np.random.default_rng(0)
    a, b, c, d = random.normal(size=(4, 900))
    table = {"a": a, "b": b, "c": c, "d": d, "twin": 2 * a, "y": random.logistic(size=900) < 2 * a * b}
    options = {"interactions": [["a", "b"], ["a", "c"]], "select": {"criterion": "bic", "keep": ["d"]}}
    assert oddsmith.train(table, target="y", **options).summary.selection.selected == ["a", "b", "d", "a:b"]


def test_nested_models_are_tested_and_others_refused():
    table = mixed()
    small, large, other = (oddsmith.train(table, target="y", features=f) for f in (["a"], ["a", "few"], ["b", "many"]))
    (test,) = oddsmith.compare({"large": large, "small": small}).tests
    statistic = 2 * (glm("y ~ a + few", table).llf - glm("y ~ a", table).llf)
    assert (test.smaller, test.df, test.lr_statistic) == ("small", 2, approx(statistic))
    rivals = {
        "terms left out": other,
        "different rows": oddsmith.train(table[1:], target="y"),
        "kinds": oddsmith.train(table, target="y", estimator="probit"),
        "maximum likelihood": oddsmith.train(table, target="y", estimator="bayesian_logistic"),
    }
    for reason, rival in rivals.items():
        with pytest.raises(InvalidInput, match=reason):
            oddsmith.compare([small, rival])


def test_an_outlier_on_the_right_side_changes_no_likelihood_ratio():
    table = mixed()[["a", "b", "y"]]
    side = int(glm("y ~ a", table).params["a"] > 0)
    tables = [table, pd.concat([table, pd.DataFrame({"a": [1e11], "b": [1.0], "y": [side]})])]
    plain, extreme = (oddsmith.train(each, target="y", include="likelihood_ratio").summary for each in tables)
    assert extreme.column_tests[1].lr_statistic == approx(plain.column_tests[1].lr_statistic)
