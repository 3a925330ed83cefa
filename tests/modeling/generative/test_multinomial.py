import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB

import oddsmith
from oddsmith.errors import InvalidInput
from tests.modeling.generative.tables import word_counts, word_frame
from tests.modeling.mixed import probabilities, warning

Y = np.arange(300) % 3
COUNTS = word_counts(Y)
WORDS = word_frame(COUNTS).with_columns(y=Y)


def train(table, options=None, **estimator):
    return oddsmith.train(table, target="y", estimator={"kind": "naive_bayes", **estimator}, **(options or {}))


def distributions(model):
    return [column.distribution for column in model.summary.parameters.columns]


@pytest.mark.parametrize(
    ("estimator", "peer"),
    [
        ({}, MultinomialNB()),
        ({"smoothing": 0.1, "priors": [0.2, 0.3, 0.5]}, MultinomialNB(alpha=0.1, class_prior=[0.2, 0.3, 0.5])),
        ({"feature_prior": {"alpha": 4}}, MultinomialNB(alpha=3)),
        ({"feature_prior": {"alpha": 4, "beta": 9}}, MultinomialNB()),
    ],
)
def test_word_counts_are_multinomial_as_in_scikit_learn(estimator, peer):
    weights = 1 + np.arange(300) % 4
    model = train(WORDS.with_columns(n=weights), {"weights": "n"}, **estimator)
    peer.fit(COUNTS, Y, weights)
    assert_allclose(probabilities(model, WORDS), peer.predict_proba(COUNTS), atol=1e-12)
    shares = [list(column.probabilities.values()) for column in model.summary.parameters.columns]
    assert_allclose(np.log(shares).T, peer.feature_log_prob_)
    assert model.summary.estimator.distribution == "multinomial"
    assert model.summary.fit.parameters == 3 * 39 + (0 if "priors" in estimator else 2)


def test_other_columns_beside_the_counts_keep_their_own_distributions():
    random = np.random.default_rng(1)
    others = np.column_stack([random.poisson(12 + Y), (random.random(300) < 0.4) * random.integers(50, 900, 300)])
    table = WORDS.with_columns(length=others[:, 0], spent=others[:, 1])
    model = train(table)
    scores = MultinomialNB().fit(COUNTS, Y).predict_joint_log_proba(COUNTS)
    scores += GaussianNB(var_smoothing=0).fit(others, Y).predict_joint_log_proba(others)
    assert_allclose(probabilities(model, table), softmax(scores, axis=1), atol=1e-12)
    assert distributions(model) == ["multinomial"] * 40 + ["gaussian"] * 2
    assert "distribution (40 multinomial, 2 gaussian)" in str(model)
    assert "The 30 of 40 columns that differ most" in str(model)
    again = train(table, **model.summary.estimator.model_dump())
    assert again.summary.parameters == model.summary.parameters


@pytest.mark.parametrize(
    "matrix",
    [
        pytest.param(COUNTS.clip(max=1), id="only 0 and 1"),
        pytest.param(COUNTS[:, 5:20], id="few columns"),
        pytest.param(np.column_stack([COUNTS[:, 3:7], COUNTS.clip(max=1)]), id="flags and a few counts"),
        pytest.param(np.random.default_rng(0).integers(5, size=(300, 40)), id="ratings"),
        pytest.param(COUNTS * np.random.default_rng(0).integers(1, 9, (300, 40)), id="intensities"),
    ],
)
def test_other_tables_of_whole_numbers_are_not_multinomial(matrix):
    expected = ["bernoulli" if column.max() == 1 else "gaussian" for column in matrix.T]
    assert distributions(train(word_frame(matrix).with_columns(y=Y))) == expected


@pytest.mark.parametrize(
    ("distribution", "matrix", "peer"),
    [
        ("multinomial", COUNTS[:, :5] * [0.3, 0.5, 1.1, 1.7, 2.9], MultinomialNB()),
        ("bernoulli", COUNTS, BernoulliNB()),
        ("gaussian", COUNTS[:, :4].clip(max=1), GaussianNB(var_smoothing=0)),
    ],
)
def test_the_option_chooses_the_distribution(distribution, matrix, peer):
    table = word_frame(matrix).with_columns(y=Y)
    model = train(table, distribution=distribution)
    assert_allclose(probabilities(model, table), peer.fit(matrix, Y).predict_proba(matrix), atol=1e-12)


def test_columns_that_the_option_does_not_name_are_guessed():
    model = train(WORDS, distribution={"W0": "gaussian", "w1": "bernoulli", "typo": "gaussian"})
    assert distributions(model) == ["gaussian", "bernoulli"] + ["multinomial"] * 38
    assert warning(model, "option_ignored").columns == ["typo"]


@pytest.mark.parametrize(
    ("distribution", "code", "words"),
    [
        ("multinomial", "needs_counts", "'signed' has -2"),
        ({"share": "bernoulli"}, "needs_counts", "'share' has 0.25"),
        ({"share": "multinomial"}, "invalid_option", "'share' is the only one"),
        ({"town": "gaussian"}, "invalid_option", "'town' is a category"),
        ("poisson", "invalid_option", '"multinomial"'),
    ],
)
def test_a_distribution_that_does_not_suit_is_refused(distribution, code, words):
    table = {"signed": [1, 0, -2, 3], "share": [0, 1, 0.25, 1], "town": list("abba"), "y": [0, 0, 1, 1]}
    with pytest.raises(InvalidInput, match=words) as refusal:
        train(table, distribution=distribution)
    assert refusal.value.code == code
    assert code != "needs_counts" or refusal.value.places[0]["row"] == 3


def test_a_gap_or_a_negative_count_counts_nothing_and_a_huge_one_decides():
    gaps = np.random.default_rng(2).random(COUNTS.shape) < 0.1
    model = train(word_frame(np.where(gaps, np.nan, COUNTS)).with_columns(y=Y))
    peer = MultinomialNB().fit(COUNTS * ~gaps, Y)
    for filler in (np.nan, -3):
        found = probabilities(model, word_frame(np.where(gaps, filler, COUNTS)))
        assert_allclose(found, peer.predict_proba(COUNTS * ~gaps), atol=1e-12)
    huge = probabilities(model, WORDS[:1].with_columns(w9=1e308))[0]
    assert huge.tolist() == np.eye(3)[peer.feature_log_prob_[:, 9].argmax()].tolist()


def test_without_smoothing_an_impossible_row_gets_the_limit_of_small_smoothing():
    counts = np.array([[2, 0, 1], [1, 0, 0], [0, 3, 1], [0, 1, 2]])
    rows = np.array([[1, 1, 2], [2, 1, 0], [0, 0, 1]])
    model = train(word_frame(counts).with_columns(y=np.array([0, 0, 1, 1])), distribution="multinomial", smoothing=0)
    expected = MultinomialNB(alpha=1e-13).fit(counts, [0, 0, 1, 1]).predict_proba(rows)
    assert_allclose(probabilities(model, word_frame(rows)), expected, atol=1e-10)


def test_unlabeled_documents_reach_the_fixed_point_of_plain_em():
    known = np.arange(300) < 150
    memberships = np.eye(3)[Y] * known[:, None]
    for _ in range(200):
        totals = memberships.T @ COUNTS + 1
        scores = COUNTS @ np.log(totals / totals.sum(axis=1, keepdims=True)).T + np.log(memberships.sum(axis=0))
        memberships[~known] = softmax(scores, axis=1)[~known]
    model = train(WORDS.with_columns(y=pl.when(pl.Series(known)).then("y")), {"unlabeled": "use"})
    assert_allclose(probabilities(model, WORDS), softmax(scores, axis=1), atol=1e-7)


def test_samples_are_whole_counts_with_the_class_means():
    drawn = oddsmith.sample(train(WORDS, smoothing=0), rows=20_000, **{"class": 1}).drop("y").to_numpy()
    assert (drawn % 1 == 0).all()
    assert_allclose(drawn.mean(axis=0), COUNTS[Y == 1].mean(axis=0), atol=0.03)


def test_counts_that_add_up_to_the_class_are_no_words():
    y = np.arange(1000) % 2
    symptoms = word_frame(np.random.default_rng(0).binomial(3, np.where(y, 0.2, 0.08)[:, None], (1000, 21)))
    table = symptoms.with_columns(y=y)
    assert set(distributions(train(table))) == {"gaussian"}
    assert oddsmith.cross_validate(table, target="y", estimator="naive_bayes").results[0].mean["roc_auc"] > 0.95
