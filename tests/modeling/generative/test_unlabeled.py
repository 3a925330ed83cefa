import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import multivariate_normal

import oddsmith
from oddsmith.errors import InvalidInput
from oddsmith.stats import em
from tests.modeling.mixed import probabilities, warning

KINDS = ["lda", "qda", "naive_bayes"]


def partly_labelled(rows=400, labelled=40, gap=2.0):
    random = np.random.default_rng(0)
    y = (random.random(rows) < 0.35).astype(int)
    y[:2] = 0, 1
    matrix = random.normal(size=(rows, 2)) + gap * y[:, None] * [1, 0.5]
    known = np.arange(rows) < labelled
    return matrix, y, known, pl.DataFrame(matrix).with_columns(y=pl.when(pl.Series(known)).then(pl.Series(y)))


def train(table, kind):
    return oddsmith.train(table, target="y", estimator=kind, unlabeled="use")


def plain_em(log_joint, y, known):
    memberships = np.eye(2)[y] * known[:, None]
    for _ in range(5000):
        posterior = softmax(log_joint(memberships) + np.log(memberships.sum(axis=0)), axis=1)
        if np.abs(posterior - memberships)[~known].max() < 1e-11:
            return posterior
        memberships[~known] = posterior[~known]
    raise AssertionError("the oracle did not converge")


@pytest.mark.parametrize("kind", KINDS)
def test_gaussian_kinds_reach_the_fixed_point_of_plain_em(kind):
    matrix, y, known, table = partly_labelled()

    def log_joint(memberships):
        own = np.array([np.cov(matrix.T, aweights=weights, bias=True) for weights in memberships.T])
        pooled = np.average(own, axis=0, weights=memberships.sum(axis=0))
        covariances = {"lda": [pooled] * 2, "qda": own, "naive_bayes": own * np.eye(2)}[kind]
        means = memberships.T @ matrix / memberships.sum(axis=0)[:, None]
        return np.transpose(
            [multivariate_normal.logpdf(matrix, *each) for each in zip(means, covariances, strict=True)]
        )

    model = train(table, kind)
    assert_allclose(probabilities(model, table), plain_em(log_joint, y, known), atol=1e-7)
    assert model.summary.fit.iterations > 1
    assert (model.summary.rows.used, model.summary.rows.without_target) == (400, 360)


def test_bernoulli_naive_bayes_reaches_the_fixed_point_of_plain_em():
    _, y, known, table = partly_labelled()
    bits = (np.random.default_rng(1).random((400, 6)) < 0.25 + 0.5 * y[:, None]).astype(int)

    def log_joint(memberships):
        chance = (memberships.T @ bits + 1) / (memberships.sum(axis=0)[:, None] + 2)
        return bits @ np.log(chance).T + (1 - bits) @ np.log(1 - chance).T

    table = pl.DataFrame(bits).with_columns(table["y"])
    assert_allclose(probabilities(train(table, "naive_bayes"), table), plain_em(log_joint, y, known), atol=1e-7)


def test_counting_learns_only_its_priors_from_unlabeled_rows():
    table = pl.DataFrame({"a": list("ppqq" + "pppp" + "r"), "y": ["u", "u", "v", "v"] + [None] * 5})
    model = train(table, {"kind": "counting", "smoothing": 0})
    assert_allclose(probabilities(model, {"a": ["p", "r"]}), [[1, 0], [0.75, 0.25]])


@pytest.mark.parametrize("kind", KINDS)
def test_unlabeled_rows_are_left_out_and_counted_by_default(kind):
    *_, table = partly_labelled()
    model = oddsmith.train(table, target="y", estimator=kind)
    assert (model.summary.rows.used, model.summary.rows.without_target) == (40, 360)
    assert_allclose(probabilities(model, table), probabilities(train(table.drop_nulls(), kind), table))


@pytest.mark.parametrize("kind", KINDS)
def test_one_labelled_row_of_each_class_is_enough_to_find_clear_clusters(kind):
    _, y, _, table = partly_labelled(labelled=2, gap=6)
    model = train(table, kind)
    assert (probabilities(model, table).argmax(axis=1) == y).mean() > 0.98
    assert kind == "naive_bayes" or warning(model, "singular_covariance")


@pytest.mark.parametrize("kind", KINDS)
def test_em_converges_on_classes_that_overlap_heavily(kind):
    assert train(partly_labelled(3000, 20, gap=0.5)[-1], kind).summary.fit.converged


def test_naive_bayes_learns_a_column_that_only_unlabeled_rows_have():
    matrix, y, known, table = partly_labelled(gap=4)
    model = train(table.with_columns(column_1=np.where(known, np.nan, matrix[:, 1])), "naive_bayes")
    assert (probabilities(model, table).argmax(axis=1) == y).mean() > 0.9


def test_em_that_does_not_settle_is_an_error(monkeypatch):
    monkeypatch.setattr(em, "MAX_STEPS", 3)
    with pytest.raises(InvalidInput) as refusal:
        train(partly_labelled()[-1], "lda")
    assert refusal.value.code == "not_converged"


def fixed_point_of(step, start):
    def of_memberships(memberships):
        share = step(memberships[0])
        return np.array([share, 1 - share]), 0.0

    return em._fixed_point(of_memberships, np.array([start, 1 - start]), np.ones(len(start)))[0][0]


def test_em_does_not_take_slow_progress_for_convergence():
    # The first step is under 1e-10, with 9e-7 still to go.
    found = fixed_point_of(lambda share: 0.3 + 0.9999 * (share - 0.3), np.array([0.3 + 9e-7]))
    assert found == pytest.approx(0.3, abs=2e-9)


def test_em_does_not_stop_beside_a_fixed_point_that_it_is_leaving():
    found = fixed_point_of(lambda share: share + share * (0.6 - share), np.array([1e-12]))
    assert found == pytest.approx(0.6, abs=2e-9)
