import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx

import oddsmith
from oddsmith.errors import InvalidInput
from oddsmith.limits import Limits
from tests.modeling.regression.tables import LINKS, D, by_term, glm, mixed, one_hot, probabilities, renamed, warned


@pytest.mark.parametrize(
    ("kind", "intercept", "slope", "error", "loss"),
    [
        ("logistic", -2.0792953, 0.5940844, 0.4322416, 4.2247905),
        ("probit", -1.3082413, 0.3737832, 0.2441104, 4.1881478),
        ("cloglog", -2.0020845, 0.4354121, 0.2856593, 4.1756477),
    ],
)
def test_small_table_has_the_known_fit(kind, intercept, slope, error, loss):
    model = oddsmith.train(D, target="y", estimator=kind)
    assert by_term(model) == approx({"(intercept)": intercept, "x": slope}, abs=2e-7)
    assert by_term(model, "std_error")["x"] == approx(error, abs=1e-7)
    assert model.summary.fit.log_likelihood == approx(-loss, abs=1e-7)
    assert model.summary.model_dump()["estimator"] == {"kind": kind, "penalty": "none"}
    assert by_term(model, "odds_ratio")["x"] == (approx(np.exp(slope)) if kind == "logistic" else None)


def test_criteria_count_the_intercept():
    fit = oddsmith.train(D, target="y").summary.fit
    assert (fit.aic, fit.kic, fit.bic, fit.lr_statistic) == approx((12.4496, 14.4496, 12.6085, 2.6408), abs=1e-4)
    assert fit.lr_p_value == approx(0.104, abs=1e-3)


@pytest.mark.parametrize("kind", LINKS)
def test_table_and_intervals_match_statsmodels(kind):
    table = mixed()
    model, oracle = oddsmith.train(table, target="y", estimator=kind), glm("y ~ a + b + few + many", table, kind)
    assert by_term(model) == approx(renamed(oracle.params), rel=1e-7)
    assert by_term(model, "std_error") == approx(renamed(oracle.bse), rel=1e-7)
    assert by_term(model, "p_value") == approx(renamed(oracle.pvalues), rel=1e-5)
    assert (model.summary.fit.aic, model.summary.fit.null_log_likelihood) == approx((oracle.aic, oracle.llnull))
    intervals = model.predict(table, include=["interval"]).select("interval_low", "interval_high").to_numpy()
    assert intervals == approx(oracle.get_prediction(table).conf_int(), abs=1e-7)


@pytest.mark.parametrize("kind", LINKS)
@pytest.mark.parametrize("layout", ["shuffled", "sorted", "rare_class", "rare_column", "weighted"])
def test_large_table_is_not_misled_by_its_sample(kind, layout):
    random = np.random.default_rng(3)
    table = pd.DataFrame(random.normal(size=(80_000, 8)), columns=list("abcdefgh"))
    table["flag"] = (np.arange(len(table)) % (4001 if layout == "rare_column" else 3) == 7 % 3) * 1.0
    shift = -6.5 if layout == "rare_class" else 0
    table["y"] = (random.logistic(size=len(table)) < table.a - 0.5 * table.b + shift) * 1
    table = table.sort_values("y") if layout == "sorted" else table
    weights = random.pareto(1.5, len(table)) if layout == "weighted" else np.ones(len(table))
    model = oddsmith.train(table.assign(w=weights), target="y", estimator=kind, weights="w", weight_kind="frequency")
    family, ours = sm.families.Binomial(LINKS[kind]()), list(by_term(model).values())
    oracle = sm.GLM(table.y, sm.add_constant(one_hot(table)), family, freq_weights=weights).fit(ours, maxiter=2)
    assert ours == approx(oracle.params.to_numpy(), rel=1e-7, abs=1e-8)
    assert list(by_term(model, "std_error").values()) == approx(oracle.bse.to_numpy(), rel=2e-7)


def test_many_levels_match_one_hot_columns():
    random = np.random.default_rng(4)
    table = mixed(6000).assign(city=[f"c{n:02}" for n in random.integers(0, 60, 6000)])
    model, oracle = oddsmith.train(table, target="y"), glm("y ~ a + b + few + many + city", table)
    assert by_term(model, "std_error") == approx(renamed(oracle.bse), rel=1e-7)
    low = model.predict(table[:50], include=["interval"])["interval_low"].to_numpy()
    assert low == approx(oracle.get_prediction(table[:50]).conf_int()[:, 0])


@pytest.mark.parametrize("classes", [3, 6])
def test_softmax_matches_statsmodels(classes):
    table = mixed(2500, classes=classes)
    model = oddsmith.train(table, target="y")
    oracle = sm.MNLogit(table.y, sm.add_constant(one_hot(table))).fit(disp=0, tol=1e-12)
    rows = model.summary.coefficients
    assert [row.estimate for row in rows] == approx(oracle.params.to_numpy().T.ravel(), rel=1e-6)
    assert [row.std_error for row in rows] == approx(oracle.bse.to_numpy().T.ravel(), rel=1e-6)
    assert (rows[0].class_, rows[-1].class_, model.summary.fit.bic) == (1, classes - 1, approx(oracle.bic))


@pytest.mark.parametrize("penalty", ["none", {"kind": "l1", "strength": 3}])
def test_two_class_softmax_is_logistic(penalty):
    table, include = mixed(), ["interval"] * (penalty == "none")
    fits = (
        oddsmith.train(table, target="y", estimator={"kind": k, "penalty": penalty}) for k in ("softmax", "logistic")
    )
    softmax, logistic = (fit.predict(table, include=include).drop("notes").to_numpy() for fit in fits)
    assert softmax == approx(logistic)


@pytest.mark.parametrize("x", [D["x"] * 1e100, D["x"] * 1e-12, D["x"] + 1.7e9, D["x"] * 1e300, D["x"] * 1e-300])
def test_units_do_not_matter(x):
    table = D | {"x": x}
    model, plain = oddsmith.train(table, target="y"), oddsmith.train(D, target="y")
    assert probabilities(model, table) == approx(probabilities(plain, D), abs=1e-9)
    assert by_term(model, "z")["x"] == approx(by_term(plain, "z")["x"])


@pytest.mark.parametrize(
    ("extra", "reason"), [(2 * D["x"], "collinear"), ([0.1] * 8, "constant"), (1.7e9 + D["x"] / 10, "collinear")]
)
def test_redundant_column_is_dropped_named_and_not_needed(extra, reason):
    model = oddsmith.train(D | {"extra": extra}, target="y")
    assert [(each.name, each.reason) for each in model.summary.dropped] == [("extra", reason)]
    assert model.summary.fit.aic == approx(12.4496, abs=1e-4)
    assert probabilities(model, D) == approx(probabilities(oddsmith.train(D, target="y"), D))


def test_the_later_of_a_category_and_its_sum_is_dropped():
    table = mixed()
    table.insert(4, "is_s_or_t", table.many.isin(["s", "t"]) * 1.0)
    assert [each.name for each in oddsmith.train(table, target="y").summary.dropped] == ["is_s_or_t"]
    model = oddsmith.train(table, target="y", features=["is_s_or_t", "many"])
    assert [each.name for each in model.summary.dropped] == ["many[t]"]
    assert probabilities(model, table) == approx(glm("y ~ many", table).predict(table).to_numpy())


def test_nearly_collinear_columns_keep_their_accuracy():
    random = np.random.default_rng(5)
    year = random.integers(1990, 2021, 800) * 1.0
    y = (random.logistic(size=800) < ((year - 2005) / 10) ** 2 - 1) * 1
    raw, centered = ({"t": t, "t2": t**2, "t3": t**3, "t4": t**4, "y": y} for t in (year, year - 2005))
    ill, well = oddsmith.train(raw, target="y"), oddsmith.train(centered, target="y")
    assert not ill.summary.dropped
    assert by_term(ill, "z")["t4"] == approx(by_term(well, "z")["t4"], abs=1e-6)
    assert probabilities(ill, raw) == approx(probabilities(well, centered), abs=1e-6)


@pytest.mark.parametrize("outlier", [1e4, 999_999_999, 3e10])
@pytest.mark.parametrize("kind", LINKS)
def test_an_outlier_on_the_right_side_changes_nothing(outlier, kind):
    model = oddsmith.train({"x": [*D["x"], outlier], "y": [*D["y"], 1]}, target="y", estimator=kind)
    plain = oddsmith.train(D, target="y", estimator=kind)
    assert "separation" not in warned(model)
    assert by_term(model)["x"] == approx(by_term(plain)["x"])
    assert by_term(model, "std_error")["x"] == approx(by_term(plain, "std_error")["x"])


def test_cloglog_depends_on_which_class_is_positive():
    table = {"x": np.arange(8), "y": [0, 0, 0, 1, 0, 1, 1, 0]}
    models = [oddsmith.train(table, target="y", estimator="cloglog", positive=label) for label in (1, "0")]
    assert [model.summary.fit.log_likelihood for model in models] == approx([-4.735, -4.459], abs=1e-3)


def test_weights_are_frequencies():
    model = oddsmith.train(D | {"w": [2, 1, 1, 1, 1, 1, 1, 0]}, target="y", weights="w")
    assert by_term(model) == approx({"(intercept)": -2.1799736, "x": 0.5751179}, abs=1e-7)
    assert (model.summary.rows.used, model.summary.rows.zero_weight) == (7, 1)


@pytest.mark.parametrize("kind", LINKS)
def test_offset_matches_statsmodels(kind):
    table = mixed()
    model = oddsmith.train(table, target="y", features=["a"], offset="b", estimator=kind)
    family = sm.families.Binomial(LINKS[kind]())
    oracle, null = (
        sm.GLM(table.y, design, family, offset=table.b).fit(tol=1e-14)
        for design in (sm.add_constant(table[["a"]]), np.ones(len(table)))
    )
    assert probabilities(model, table) == approx(oracle.fittedvalues.to_numpy(), abs=1e-6)
    assert model.summary.fit.null_log_likelihood == approx(null.llf)


def test_missing_cells_get_the_mean_and_an_indicator_or_a_level():
    table = mixed().drop(columns="many")
    table.loc[::7, "a"], table.loc[::9, "few"] = np.nan, None
    filled = table.assign(a=table.a.fillna(table.a.mean()), gap=table.a.isna() * 1.0, few=table.few.fillna("z"))
    model, oracle = oddsmith.train(table, target="y"), glm("y ~ a + gap + b + few", filled)
    assert probabilities(model, table) == approx(oracle.fittedvalues.to_numpy())
    terms = by_term(model)
    assert (terms["a[(missing)]"], terms["few[(missing)]"]) == approx(tuple(oracle.params[["gap", "few[T.z]"]]))
    dropping = oddsmith.train(table, target="y", missing="drop")
    assert by_term(dropping) == approx(renamed(glm("y ~ a + b + few", table.dropna()).params))


@pytest.mark.parametrize("interactions", [[], [["a", "many"], ["few", "many"]]])
def test_an_unseen_level_scores_as_the_average_of_the_levels(interactions):
    table = mixed(3000)
    model, shares = (
        oddsmith.train(table, target="y", interactions=interactions),
        table.many.value_counts(normalize=True),
    )
    rows = pd.DataFrame({"a": 61.0, "b": 1.0, "few": "q", "many": [*shares.index, "new"]})
    *known, unseen = model.predict(rows)["log_odds"]
    assert unseen == approx(np.dot(known, shares))


def test_no_features_gives_the_base_rate():
    model = oddsmith.train({"x": [1, 1, 1, 1], "y": [0, 1, 1, 1]}, target="y", features=[])
    assert probabilities(model, {"x": [5]}) == approx([0.75])


@pytest.mark.parametrize(
    ("change", "options", "code"),
    [
        ({"w": [1, 1, -1, 1, 1, 1, 1, 1]}, {"weights": "w"}, "invalid_weights"),
        ({"w": [1, 1, 0, 1, 0, 1, 0, 0]}, {"weights": "w"}, "one_class"),
        ({"x": [0, None, 2, 3, 4, 5, 6, 7]}, {"missing": "refuse"}, "missing_values"),
        ({"x": [-1.7e308, 1, 2, 3, 4, 5, 6, 1.7e308]}, {}, "out_of_range"),
        ({"x": [0, 1, 2, 3, 4, 5, 6, 1e30]}, {}, "out_of_range"),
        ({"y": [0, 1, 2, 0, 1, 2, 0, 1]}, {"estimator": "probit"}, "needs_two_classes"),
        ({}, {"columns": {"x": {"transform": "log"}}}, "log_of_nonpositive"),
        ({}, {"features": ["x", "y"]}, "invalid_option"),
        ({}, {"unlabeled": "use"}, "invalid_option"),
        ({}, {"estimator": {"kind": "logistic", "max_iterations": 1}}, "not_converged"),
        ({}, {"limits": Limits(max_design_width=1)}, "design_too_wide"),
    ],
)
def test_what_cannot_be_fitted_is_refused(change, options, code):
    with pytest.raises(InvalidInput) as caught:
        oddsmith.train(D | change, target="y", **options)
    assert caught.value.code == code
