import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import norm
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB

import oddsmith
from oddsmith.errors import InvalidInput
from tests.modeling.mixed import mixed_table, probabilities

VOTES = pl.DataFrame({"a": [1, 1, 0, 0, 0, 0, 0], "b": list("ppppqrr"), "y": list("uuuvvvv")})


def train(table, **estimator):
    return oddsmith.train(table, target="y", estimator={"kind": "naive_bayes", **estimator})


@pytest.mark.parametrize("rows", [200, 70_001])
@pytest.mark.parametrize(
    "peer", [GaussianNB(var_smoothing=0), BernoulliNB(alpha=0.5), CategoricalNB(alpha=0.5)], ids=str
)
def test_each_distribution_agrees_with_scikit_learn(peer, rows):
    random = np.random.default_rng(0)
    y = random.integers(3, size=rows)
    matrix = random.normal(y[:, None] / 3, 1 + y[:, None] / 5, (rows, 4))
    if not isinstance(peer, GaussianNB):
        matrix = np.digitize(matrix, [0] if isinstance(peer, BernoulliNB) else [-1, 0, 1])
    table = pl.DataFrame(matrix).cast(str if isinstance(peer, CategoricalNB) else float).with_columns(y=y)
    columns = {name: {"type": "category"} for name in table.columns if isinstance(peer, CategoricalNB)}
    model = oddsmith.train(table, target="y", estimator={"kind": "naive_bayes", "smoothing": 0.5}, columns=columns)
    assert_allclose(probabilities(model, table), peer.fit(matrix, y).predict_proba(matrix), atol=1e-11)


def test_mixed_columns_skip_their_missing_cells():
    table = mixed_table(classes=3).drop("day")
    scores = np.zeros((len(table), 3))
    for label, (_, own) in enumerate(table.sort("y").group_by("y", maintain_order=True)):
        scores[:, label] = np.log(len(own))
        for name in ("x", "size"):
            scores[:, label] += np.nan_to_num(norm.logpdf(table[name], own[name].mean(), own[name].std(ddof=0)))
        for name, levels in (("flag", 2), ("colour", 3), ("member", 2)):
            seen = own[name].drop_nulls().to_list()
            chances = [1 if cell is None else (seen.count(cell) + 1) / (len(seen) + levels) for cell in table[name]]
            scores[:, label] += np.log(chances)
    model = train(table)
    assert_allclose(probabilities(model, table), softmax(scores, axis=1), atol=1e-12)
    found = [column.distribution for column in model.summary.parameters.columns]
    assert found == ["gaussian", "gaussian", "bernoulli", "categorical", "bernoulli"]


def test_an_unseen_level_is_skipped():
    found = probabilities(train(VOTES), {"a": [1, 1], "b": ["new", None]})
    assert_allclose(found, probabilities(train(VOTES.drop("b")), {"a": [1, 1]}))


def test_beta_and_dirichlet_priors_give_the_posterior_mode():
    beta = {"kind": "beta", "alpha": 4, "beta": 2}
    found = train(VOTES, feature_prior=beta, class_prior=beta).summary.parameters
    assert found.priors["v"] == pytest.approx((4 + 3) / (7 + 4))
    assert found.columns[0].probabilities["u"][1] == pytest.approx((2 + 3) / (3 + 4))
    assert found.columns[1].probabilities["u"] == pytest.approx([4 / 6, 1 / 6, 1 / 6])
    by_name = {"kind": "dirichlet", "alpha": {"v": 1, "u": 4}}
    found = train(VOTES, feature_prior={"kind": "dirichlet", "alpha": 3}, class_prior=by_name).summary.parameters
    assert found.priors["u"] == pytest.approx(6 / 10)
    assert found.columns[1].probabilities["u"] == pytest.approx([5 / 9, 2 / 9, 2 / 9])


def test_add_one_smoothing_is_beta_two_two_and_leaves_the_class_shares():
    model = train(VOTES.drop("b"))
    beta = train(VOTES.drop("b"), smoothing=0, feature_prior={"kind": "beta", "alpha": 2, "beta": 2})
    assert model.summary.parameters == beta.summary.parameters
    assert model.summary.parameters.priors == {"u": 3 / 7, "v": 4 / 7}


def test_without_smoothing_an_impossible_row_gets_the_limit_of_small_smoothing():
    rows = {"a": [1, 1, 0], "b": ["r", "p", "p"]}
    model = train(VOTES, smoothing=0)
    found = probabilities(model, rows)
    assert_allclose(found, probabilities(train(VOTES, smoothing=1e-12), rows), atol=1e-10)
    assert 0.1 < found[0, 0] < 0.9
    assert found[1].tolist() == [1, 0]
    assert model.predict(rows)["log_odds"][1] is None
    with pytest.raises(InvalidInput, match="smoothing"):
        model.predict(rows, include=["contributions"])


def test_a_timestamp_leaves_the_other_columns_their_say():
    table = mixed_table().select("x", "y")
    both = pl.concat([table.with_columns(time=1.7e9), table.with_columns(time=1.8e9)])
    assert_allclose(probabilities(train(both), both), probabilities(train(table), both), atol=1e-12)


@pytest.mark.parametrize("tick", ["yes", True, 1])
def test_a_tick_box_is_bernoulli_between_ticked_and_empty(tick):
    ticks = np.array([1, 1, 1, 0, 0, 0, 0, 1, 0])
    y = np.arange(9) // 4 > 0
    table = pl.DataFrame({"box": [tick if each else None for each in ticks], "y": y})
    model = train(table)
    peer = BernoulliNB().fit(ticks[:, None], y)
    assert_allclose(probabilities(model, table), peer.predict_proba(ticks[:, None]))
    assert model.summary.parameters.columns[0].levels == [None, tick]
    drawn = oddsmith.sample(model, rows=4000, **{"class": False})["box"]
    assert set(drawn) == {None, tick}
    assert drawn.null_count() / 4000 == pytest.approx(2 / 6, abs=0.03)


def test_an_outlier_in_one_class_does_not_floor_another():
    table = pl.DataFrame({"x": [1e9, 1, 2, 1, 2, 3], "y": [0, 0, 0, 1, 1, 1]})
    assert train(table).summary.parameters.columns[0].variances["1"] == pytest.approx(2 / 3)


def test_a_class_that_never_saw_a_column_takes_its_overall_distribution():
    table = pl.DataFrame(
        {"x": [None, None, 1.5, 2.5], "c": [None, None, "a", "b"], "k": [None, 5, 5, 5], "y": [0, 0, 1, 1]}
    )
    model = train(table, smoothing=0)
    assert_allclose(probabilities(model, table), 0.5)
    assert [each.name for each in model.summary.dropped] == ["k"]


def test_a_zero_one_column_reads_any_other_number_as_the_nearer():
    found = probabilities(train(VOTES.drop("b")), {"a": [0, 1, -3, 0.9]})
    assert np.array_equal(found[:2], found[2:])


def test_values_too_far_apart_are_refused_by_name():
    with pytest.raises(InvalidInput, match="'x'") as refusal:
        train(pl.DataFrame({"x": [1e308, -1e308, 1, 2], "y": [0, 0, 1, 1]}))
    assert refusal.value.code == "out_of_range"


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("estimator", ["naive_bayes", "counting", "lda", "qda"])
def test_leave_one_out_on_tiny_awkward_tables_equals_refitting(estimator, seed):
    random = np.random.default_rng(seed)
    table = pl.DataFrame(
        {
            "x": pl.Series(random.choice([0, 1, 2, np.nan], 10, p=[0.4, 0.35, 0.15, 0.1]), nan_to_null=True),
            "c": [["a", "b", "c", "d", None][at] for at in random.choice(5, 10, p=[0.5, 0.2, 0.1, 0.1, 0.1])],
            "y": np.arange(10) % 2,
        }
    )
    options = {"target": "y", "estimator": {"kind": estimator}, "features": ["x", "c"]}
    if estimator in ("naive_bayes", "counting"):
        options["estimator"]["smoothing"] = seed % 2
    report = oddsmith.cross_validate(table, folds="loo", **options)
    refitted = [
        probabilities(oddsmith.train(table[np.delete(np.arange(10), row)], **options), table[row])[0, 1]
        for row in range(10)
    ]
    assert report.results[0].pooled["brier"] == pytest.approx(np.mean((refitted - table["y"].to_numpy()) ** 2))
