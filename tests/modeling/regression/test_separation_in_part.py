"""What a separated fit keeps of maximum likelihood, and what the weak prior does with the rest."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.linalg import null_space
from scipy.optimize import linprog, minimize, minimize_scalar
from sklearn.datasets import load_iris

import oddsmith
from tests.modeling.regression.tables import LINKS, D, by_term, glm, mixed, probabilities, renamed, warned

TWO_BLANKS = {"x": [*D["x"], 3.5, 4.5], "port": [*"CSCSSCCS", None, None], "y": [*D["y"], 1, 1]}


def with_rare_level(level="z"):
    table = mixed()
    table.loc[table.index[table.y == 1][:3], "many"] = level
    return table


def test_two_blank_cells_cost_only_their_own_term():
    model = oddsmith.train(TWO_BLANKS, target="y")
    assert by_term(model)["x"] == approx(0.5943, abs=1e-4)
    assert by_term(model, "p_value")["x"] == approx(0.166, abs=1e-3)
    assert [term for term, held in by_term(model, "separated").items() if held] == ["port[(missing)]"]
    assert model.summary.fit.aic == approx(model.summary.complete_rows.fit.aic + 2)
    assert 0.5 < probabilities(model, TWO_BLANKS)[-1] < 0.99


@pytest.mark.parametrize("kind", LINKS)
@pytest.mark.parametrize("level", ["z", "a"])
def test_the_other_rows_get_the_maximum_likelihood_fit_without_the_separated_ones(kind, level):
    table = with_rare_level(level)
    others = table[table.many != level]
    model = oddsmith.train(table, target="y", estimator=kind)
    oracle = glm("y ~ a + b + few + many", others, kind)
    assert probabilities(model, others) == approx(oracle.predict().tolist(), abs=1e-7)
    assert model.summary.fit.aic == approx(oracle.aic + 2)
    errors = {term: error for term, error in by_term(model, "std_error").items() if error}
    # Where the separated level is the reference, every other level and the intercept run away from it.
    assert len(errors) == (4 if level == "a" else len(oracle.bse))
    assert errors == approx({term: renamed(oracle.bse)[term] for term in errors}, rel=1e-6)
    intervals = model.predict(others, include="interval")
    assert intervals["interval_low"].to_list() == approx(oracle.get_prediction().conf_int()[:, 0].tolist(), abs=1e-6)


def test_the_prior_draws_a_separated_level_towards_the_mean_of_the_levels():
    table = with_rare_level()
    model = oddsmith.train(table, target="y")
    oracle = glm("y ~ a + b + few + many", table[table.many != "z"])
    effects = [0, *oracle.params.filter(like="many")]
    at_reference = oracle.predict(table[table.many == "z"].assign(many="p"), which="linear")

    def loss(effect):
        levels = np.append(effects, effect)
        return np.logaddexp(0, -at_reference - effect).sum() + ((levels - levels.mean()) ** 2).sum() / 2.5**2

    assert by_term(model)["many[z]"] == approx(minimize_scalar(loss, tol=1e-10).x, abs=1e-6)


def test_under_complete_separation_the_prior_is_per_flag_and_per_standard_deviation():
    x = np.array([1.0, 2, 3, 4, 5, 6])
    flag = np.array([0, 1, 0, 0, 0, 1])
    y = (x > 3) * 1
    design = np.column_stack([np.ones(6), (x - x.mean()) / x.std(), flag])

    def loss(beta):
        return np.logaddexp(0, (1 - 2 * y) * (design @ beta)).sum() + beta[1:] @ beta[1:] / (2 * 2.5**2)

    mode = minimize(loss, np.zeros(3), jac="3-point", tol=1e-9).x
    model = oddsmith.train({"x": x, "flag": flag, "y": y}, target="y", features=["x", "flag"])
    assert list(by_term(model).values())[1:] == approx([mode[1] / x.std(), mode[2]], abs=1e-6)


def test_the_likelihood_ratio_test_survives_complete_separation():
    table = {"x": [0] * 10 + [1] * 10, "y": [0] * 10 + [1] * 10}
    summary = oddsmith.train(table, target="y", include="likelihood_ratio").summary
    assert (summary.fit.log_likelihood, summary.fit.aic) == (0, 4)
    assert summary.column_tests[0].lr_statistic == approx(40 * np.log(2))
    assert summary.column_tests[0].lr_p_value == summary.fit.lr_p_value == approx(1.398e-7, rel=1e-3)


def test_the_two_species_of_iris_that_overlap_get_their_own_logistic_fit():
    iris = load_iris(as_frame=True).frame.set_axis(["a", "b", "c", "d", "y"], axis=1)
    overlapping = iris[iris.y > 0]
    oracle = glm("y ~ a + b + c + d", overlapping.assign(y=overlapping.y - 1))
    model = oddsmith.train(iris, target="y", columns={"y": {"reference": 1}})
    assert model.summary.fit.log_likelihood == approx(oracle.llf)
    finite = [row for row in model.summary.coefficients if not row.separated]
    assert [row.class_ for row in finite] == [2] * 5
    assert [row.std_error for row in finite] == approx(oracle.bse.tolist(), rel=1e-5)


def test_hundreds_of_rare_words_are_held_at_once():
    random = np.random.default_rng(4)
    x = random.normal(size=1500)
    words = {f"word{at}": (random.random(1500) < 0.002) * random.integers(1, 3, 1500) for at in range(150)}
    table = pd.DataFrame(words | {"x": x, "y": (x > random.logistic(size=1500)) * 1})
    model = oddsmith.train(table, target="y")
    assert sum(by_term(model, "separated").values()) > 30
    assert abs(by_term(model)["x"] - 1) < 3 * by_term(model, "std_error")["x"] < 0.3
    assert "separation" in warned(model)


def small_table(seed, classes):
    random = np.random.default_rng(seed)
    rows = random.choice([15, 30, 80])
    table = pd.DataFrame(
        {
            "x": random.normal(size=rows),
            "flag": np.append([0, 1], random.random(rows - 2) < 0.2).astype(int),
            "level": random.choice(list("abcdefghi")[: random.integers(2, 10)], rows),
        }
    )
    scores = table[["x", "flag"]].to_numpy() @ random.normal(0, 2, (2, classes)) + random.gumbel(size=(rows, classes))
    return table.assign(y=np.append(np.arange(classes), scores.argmax(axis=1)[classes:]))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**32 - 1), st.sampled_from(["logistic", "softmax"]), st.booleans(), st.booleans())
def test_probabilities_do_not_depend_on_the_coding(seed, kind, interaction, gaps):
    table = small_table(seed, 3 if kind == "softmax" else 2).astype({"flag": object})
    if gaps and not interaction:
        table.loc[[2, 3], "flag"] = None
    options = {"target": "y", "estimator": kind, "positive": 1, "interactions": [["flag", "level"]] * interaction}
    wanted = probabilities(oddsmith.train(table, **options), table)
    for flag in ({0: False, 1: True}, {0: "off", 1: "active"}):
        recoded = table.assign(flag=table.flag.map(flag))
        references = {"level": {"reference": table.level.max()}, "y": {"reference": 2 if kind == "softmax" else None}}
        model = oddsmith.train(recoded, columns=references, **options)
        assert probabilities(model, recoded) == approx(wanted, abs=1e-6)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**32 - 1), st.sampled_from(list(LINKS)))
def test_a_term_is_separated_where_the_rows_that_overlap_leave_it_free(seed, kind):
    table = small_table(seed, 2)
    design = np.column_stack([np.ones(len(table)), pd.get_dummies(table.drop(columns="y"), drop_first=True)])
    margins = design.astype(float) * (2 * table.y.to_numpy()[:, None] - 1)
    # Maximise the number of rows with a margin of 1.
    rows, width = margins.shape
    bounds = [(None, None)] * width + [(0, 1)] * rows
    costs = np.append(np.zeros(width), -np.ones(rows))
    overlap = margins[
        linprog(costs, np.hstack([-margins, np.eye(rows)]), np.zeros(rows), bounds=bounds).x[width:] < 0.5
    ]
    free = null_space(np.vstack([overlap, np.zeros(width)]))

    model = oddsmith.train(table, target="y", estimator=kind)
    assume(not model.summary.dropped)
    assert list(by_term(model, "separated").values()) == (np.abs(free) > 1e-9).any(axis=1).tolist()


@pytest.mark.parametrize("seed", range(12))
def test_a_softmax_is_separated_by_a_flag_with_gaps_however_it_is_written(seed):
    random = np.random.default_rng(seed)
    y = random.integers(0, 3, 200)
    flag = np.where(random.random(200) < 0.3, None, (random.random(200) < 0.1) & (y != seed % 3))
    tables = [{"x": [None if cell is None else kind(cell) for cell in flag], "y": y} for kind in (int, bool)]
    numbers, words = (probabilities(oddsmith.train(table, target="y"), table) for table in tables)
    assert numbers == approx(words)


@pytest.mark.parametrize("flag", [(0, 1), (False, True)])
def test_a_flag_that_is_mostly_imputed_still_separates(flag):
    x = [flag[0]] * 16 + [flag[1]] * 2 + [None] * 21
    table = {"x": x, "y": [*"A" * 7, *"B" * 9, *"A" * 12, *"B" * 11]}
    model = oddsmith.train(table, target="y")
    assert model.summary.coefficients[1].separated
    assert probabilities(model, table)[16] == approx(0.180, abs=1e-3)


def test_with_more_terms_than_rows_an_empty_interaction_has_its_prior_under_any_coding():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(8, 9))).add_prefix("x")
    table = table.assign(flag=[1, 1, 0, 0, 0, 0, 0, 0], level=list("aaaabbcc"), y=[0, 1] * 4)
    tables = [table, table.assign(flag=np.where(table.flag, "active", "off"))]
    first, second = (
        probabilities(oddsmith.train(each, target="y", interactions=[["flag", "level"]]), each) for each in tables
    )
    assert first == approx(second)
