from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import integrate, optimize, special, stats
from sklearn.linear_model import LogisticRegression

import oddsmith
from oddsmith.errors import InvalidInput
from tests.modeling.regression.tables import LINKS, D, by_term, mixed, one_hot, probabilities


def train(table, kind="logistic", weights=None, **estimator):
    return oddsmith.train(table, target="y", weights=weights, estimator={"kind": kind, **estimator})


def noise(rows, columns, seed=0):
    """Only the first three columns matter."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, columns))).add_prefix("x")
    return table.assign(y=(random.logistic(size=rows) < 2 * table.x0 - 1.5 * table.x1 + table.x2) * 1)


@pytest.mark.parametrize("table", [mixed(), noise(40, 300)], ids=["tall", "wide"])
@pytest.mark.parametrize(("kind", "ratio"), [("l2", 0), ("l1", 1), ("elastic_net", 0.5)])
def test_shrinkage_matches_scikit_learn(kind, ratio, table):
    model, design = train(table, penalty={"kind": kind, "strength": 6}), one_hot(table)
    oracle = LogisticRegression(C=1 / 6, l1_ratio=ratio, solver="saga", tol=1e-10, max_iter=100_000, random_state=0)
    oracle.fit((design - design.mean()) / design.std(ddof=0), table.y)
    slopes = np.array(list(by_term(model).values())[1:])
    assert slopes * design.std(ddof=0).to_numpy() == approx(oracle.coef_[0], abs=1e-6)
    assert list(slopes == 0) == list(oracle.coef_[0] == 0)
    assert {*by_term(model, "p_value").values(), *by_term(model, "std_error").values(), model.summary.fit.aic} == {None}
    own = np.where(table.y, probabilities(model, table), 1 - probabilities(model, table))
    assert model.summary.fit.log_likelihood == approx(np.log(own).sum(), rel=1e-10)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.integers(0, 2**32 - 1), st.sampled_from(list(LINKS)), st.sampled_from([0.1, 1, 4]))
def test_lasso_on_rare_events_meets_its_optimality_conditions(seed, kind, strength):
    random = np.random.default_rng(seed)
    matrix = (random.random((40, 4)) < 0.15) * 1.0
    matrix[:4] = np.eye(4)
    y = (random.logistic(size=40) < matrix @ [4, 3, 0, -2] - 2.5) * 1
    y[:2] = 0, 1
    table = pd.DataFrame(matrix).add_prefix("x").assign(y=y)
    intercept, *slopes = by_term(train(table, kind, penalty={"kind": "l1", "strength": strength})).values()
    link, slopes = LINKS[kind](), np.array(slopes)
    eta = intercept + matrix @ slopes
    p = link.inverse(eta).clip(1e-14, 1 - 1e-14)
    score = (y - p) * link.inverse_deriv(eta) / (p * (1 - p)) @ matrix / matrix.std(axis=0)
    assert score[slopes != 0] == approx(strength * np.sign(slopes[slopes != 0]), abs=1e-5)
    assert (np.abs(score) <= strength + 1e-5).all()


def test_a_lasso_that_overshoots_and_turns_back_goes_on_to_its_optimum():
    cells = [("a", 1)] * 3 + [("b", 0)] * 6 + [("b", 1)] + [("c", 0)] * 4 + [("d", 0)] * 14 + [("d", 1)] * 2
    table = pd.DataFrame(cells, columns=["level", "y"])
    model, design = train(table, penalty={"kind": "l1", "strength": 1}), one_hot(table)
    score = (table.y - probabilities(model, table)) @ design / design.std(ddof=0)
    assert score.to_numpy() == approx([-1, -1, -1])


@pytest.mark.parametrize(("kind", "ratio"), [("l2", 0), ("l1", 1)])
def test_softmax_shrinkage_matches_scikit_learn(kind, ratio):
    table = mixed(classes=4)
    design = one_hot(table)
    design = (design - design.mean()) / design.std(ddof=0)
    oracle = LogisticRegression(C=1 / 5, l1_ratio=ratio, solver="saga", tol=1e-10, max_iter=10_000).fit(design, table.y)
    fitted = train(table, "softmax", penalty={"kind": kind, "strength": 5}).predict(table)
    assert fitted.select("^probability_.*$").to_numpy() == approx(oracle.predict_proba(design), abs=1e-6)


@pytest.mark.parametrize("table", [mixed(classes=4), noise(45, 250).assign(y=np.arange(45) % 3)], ids=["tall", "wide"])
@pytest.mark.parametrize("penalty", ["l1", "l2", "normal"])
def test_renaming_a_class_changes_nothing(penalty, table):
    renamed = table.assign(y=table.y.replace(0, 9))
    include = ["interval"] * (penalty == "normal")
    models = [train(each, "softmax", penalty=penalty) for each in (table, renamed)]
    before, after = (model.predict(table, include=include) for model in models)
    for column in ["probability", "probability_1", "interval_low"][: 2 + len(include)]:
        assert after[column].to_numpy() == approx(before[column].to_numpy(), abs=1e-6)
    assert models[1].summary.fit.log_evidence == approx(models[0].summary.fit.log_evidence)


def test_a_softmax_of_two_classes_has_the_logistic_posterior():
    softmax, logistic = (train(mixed(), kind, penalty="normal") for kind in ("softmax", "logistic"))
    assert by_term(softmax, "std_error") == approx(by_term(logistic, "std_error"))
    assert softmax.summary.fit.log_evidence == approx(logistic.summary.fit.log_evidence)


@pytest.mark.parametrize("difference", [0, 1e-12, 1e-11, 1e-10, 1e-9])
def test_lasso_takes_duplicated_columns(difference):
    table = mixed()
    twin = table.a * (1 + difference * np.random.default_rng(1).normal(size=len(table)))
    single, double = (train(each, penalty={"kind": "l1", "strength": 2}) for each in (table, table.assign(c=twin)))
    assert probabilities(double, table.assign(c=twin)) == approx(probabilities(single, table))


@pytest.mark.parametrize("kind", ["l1", "l2", "elastic_net"])
def test_tuning_finds_a_strength_that_generalises(kind):
    table, fresh = noise(200, 60), noise(5000, 60, seed=1)
    tuned = train(table, penalty={"kind": kind, "strength": "cv"})
    tuning, strength = tuned.summary.tuning, tuned.summary.estimator.penalty.strength
    assert strength == tuning.strength == tuning.strengths[np.argmin(tuning.log_loss)]
    weaker, same, stronger = (train(table, penalty={"kind": kind, "strength": strength * by}) for by in (0.1, 1, 10))
    assert by_term(same) == approx(by_term(tuned))
    loss = [oddsmith.evaluate(model, fresh).metrics["log_loss"] for model in (weaker, tuned, stronger)]
    assert np.argmin(loss) == 1


def test_tuning_ignores_row_order_and_counts_weights_as_rows():
    table = mixed(200).assign(w=np.arange(200) % 4)
    repeated = table.loc[table.index.repeat(table.w)].drop(columns="w").sample(frac=1, random_state=0)
    weighted = oddsmith.train(
        table, target="y", weights="w", weight_kind="frequency", estimator={"kind": "logistic", "penalty": "l1"}
    )
    plain = train(repeated, penalty="l1")
    assert weighted.summary.tuning.log_loss == approx(plain.summary.tuning.log_loss, rel=1e-4)
    assert by_term(weighted) == approx(by_term(plain))


@pytest.mark.parametrize("seed", [109, 1033, 2481])
def test_firth_does_not_take_slow_progress_for_convergence(seed):
    """On these tables each round gains under a tenth of what is left."""
    random = np.random.default_rng(seed)
    rows = random.choice([6, 10, 20, 50, 150])
    columns = random.integers(1, min(6, rows - 2))
    matrix = random.standard_t(random.choice([1, 3, 30]), (rows, columns))
    y = (matrix @ random.normal(0, random.choice([1, 10]), columns) + random.logistic(size=rows) > 0) * 1
    design = np.column_stack([np.ones(rows), matrix])

    def adjusted_score(beta):
        eta = design @ beta
        pulls = [np.exp(stats.norm.logpdf(eta) - special.log_ndtr(side * eta)) for side in (1, -1)]
        weights = pulls[0] * pulls[1]
        leverages = weights * np.vecdot(design @ np.linalg.inv(design.T * weights @ design), design)
        return design.T @ (np.where(y, pulls[0], -pulls[1]) - leverages * eta / 2)

    model = train(pd.DataFrame(matrix).add_prefix("x").assign(y=y), "probit", penalty="firth")
    found = list(by_term(model).values())
    assert found == approx(optimize.root(adjusted_score, found, tol=1e-14).x, rel=1e-7, abs=1e-8)


def test_firth_adds_a_half_to_each_cell_of_a_two_by_two_table():
    model = train({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [7, 3, 0, 5]}, weights="n", penalty="firth")
    assert by_term(model) == approx({"(intercept)": np.log(3.5 / 7.5), "x": np.log(5.5 / 0.5 * 7.5 / 3.5)})


@pytest.mark.parametrize("kind", LINKS)
def test_firth_solves_the_adjusted_score(kind):
    table = mixed(60)
    model, design = train(table, kind, penalty="firth"), np.column_stack([np.ones(60), one_hot(table)])
    link, eta = LINKS[kind](), design @ list(by_term(model).values())
    p, gain = link.inverse(eta), link.inverse_deriv(eta)
    weights = gain**2 / (p * (1 - p))
    covariance = np.linalg.inv(design.T @ (weights[:, None] * design))
    leverage = weights * np.einsum("ij,jk,ik->i", design, covariance, design)
    bend = (link.inverse_deriv(eta + 1e-5) - link.inverse_deriv(eta - 1e-5)) / 2e-5
    assert design.T @ (weights * (table.y - p) / gain + leverage * bend / (2 * gain)) == approx(0, abs=1e-5)
    assert list(by_term(model, "std_error").values()) == approx(np.sqrt(covariance.diagonal()))


@pytest.mark.parametrize("solver", ["gradient", "sgd"])
@pytest.mark.parametrize("kind", ["logistic", "cloglog", "softmax"])
@pytest.mark.parametrize("penalty", ["auto", {"kind": "elastic_net", "strength": 4}])
def test_first_order_solvers_reach_newtons_optimum(solver, kind, penalty):
    table = mixed(400, classes=3 if kind == "softmax" else 2)
    table["twin"] = table.a * 1e6 + np.random.default_rng(0).normal(0, 1e4, 400)
    model = train(table, kind, solver=solver, penalty=penalty, trace=True)
    assert probabilities(model, table) == approx(probabilities(train(table, kind, penalty=penalty), table), abs=1e-5)
    assert len(model.summary.trace) == model.summary.fit.iterations + 1
    assert all(later <= earlier * (1 + 1e-11) for earlier, later in pairwise(model.summary.trace))


def test_sgd_is_seeded():
    first, again, other = (train(mixed(), solver="sgd", seed=seed, trace=True).summary.trace for seed in (1, 1, 2))
    assert first == again != other


def test_laplace_posterior_is_near_the_exact_one():
    table = mixed(300)[["a", "y"]]
    model = train(table, "bayesian_logistic", prior={"sd": 0.5})
    z = ((table.a - table.a.mean()) / table.a.std(ddof=0)).to_numpy()
    grid = np.linspace(-2, 2, 161)
    eta = grid[:, None, None] + grid[:, None] * z
    log_joint = special.log_expit(eta * (2 * table.y.to_numpy() - 1)).sum(axis=2) + stats.norm.logpdf(grid, 0, 0.5)
    assert model.summary.fit.log_evidence == approx(special.logsumexp(log_joint) + 2 * np.log(0.025), abs=0.02)
    slope = special.softmax(log_joint).sum(axis=0)
    deviation = np.sqrt(slope @ (grid - slope @ grid) ** 2)
    assert by_term(model, "std_error")["a"] * table.a.std(ddof=0) == approx(deviation, rel=0.02)


@pytest.mark.parametrize("x", [-40, 0, 3.5, 7, 300])
def test_bayesian_probabilities_average_over_the_posterior(x):
    model, row = train(D, "bayesian_logistic"), np.array([1, x])
    mean, deviation = row @ list(by_term(model).values()), np.sqrt(row @ model.summary.covariance.matrix @ row)
    average = integrate.quad(
        lambda z: special.expit(mean + deviation * z) * stats.norm.pdf(z),
        -10,
        10,
        points=[-mean / deviation],
        limit=200,
    )
    assert probabilities(model, {"x": [x]})[0] == approx(average[0], abs=1e-8)


@pytest.mark.parametrize(
    "options",
    [
        {"estimator": {"kind": "softmax", "penalty": "firth"}},
        {"estimator": {"kind": "logistic", "penalty": "firth", "solver": "sgd"}},
        {"estimator": {"kind": "logistic", "penalty": "ridge"}},
        {"estimator": {"kind": "logistic", "penalty": {"kind": "l2", "strength": -1}}},
        {"estimator": {"kind": "logistic", "penalty": "l2"}, "standard_errors": "robust"},
    ],
)
def test_options_that_do_not_go_together_are_refused(options):
    with pytest.raises(InvalidInput) as caught:
        oddsmith.train(D, target="y", **options)
    assert caught.value.code == "invalid_option"


def test_a_wide_posterior_is_the_one_in_all_the_columns():
    table = noise(30, 220)
    model, columns = train(table, "bayesian_logistic"), one_hot(table)
    design = np.column_stack([np.ones(30), columns])
    precision = np.append(0, (columns.std(ddof=0) / 2.5) ** 2)
    beta = np.array(list(by_term(model).values()))
    p = special.expit(design @ beta)
    assert design.T @ (table.y - p) == approx(precision * beta, abs=1e-8)
    covariance = np.linalg.inv(design.T @ ((p * (1 - p))[:, None] * design) + np.diag(precision))
    assert list(by_term(model, "std_error").values()) == approx(np.sqrt(covariance.diagonal()))
    row = np.append(1, np.full(220, 0.1))
    low = model.predict({name: [0.1] for name in columns}, include=["interval"])["interval_low"][0]
    assert special.logit(low) == approx(row @ beta - stats.norm.ppf(0.975) * np.sqrt(row @ covariance @ row))


@pytest.mark.parametrize("kind", ["l1", "l2"])
def test_tuning_works_with_more_columns_than_rows(kind):
    tuning = train(noise(80, 250), penalty=kind).summary.tuning
    assert min(tuning.log_loss) < tuning.log_loss[0]
