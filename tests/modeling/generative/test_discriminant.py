import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import oddsmith
from oddsmith.errors import InvalidInput
from oddsmith.limits import Limits
from oddsmith.stats import design
from tests.modeling.mixed import probabilities, warning

both = pytest.mark.parametrize("kind", ["lda", "qda"])


def blobs(rows=300, columns=4, classes=3, seed=0):
    random = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    mixing = np.eye(columns) + random.normal(0, 0.3, (classes, columns, columns))
    return np.matvec(mixing[y], random.normal(size=(rows, columns))) + random.normal(size=(classes, columns))[y], y


def frame(matrix, y, **others):
    return pl.DataFrame({f"x{at}": column for at, column in enumerate(matrix.T)} | others | {"y": y})


def train(table, kind, **estimator):
    return oddsmith.train(table, target="y", estimator={"kind": kind, **estimator})


def by_formula(matrix, y, kind, shrinkage=0, priors=None):
    groups = [matrix[y == label] for label in np.unique(y)]
    own = np.array([np.cov(group.T, bias=True) for group in groups])
    shares = np.bincount(y) / len(y)
    pooled = np.tensordot(shares, own, 1)
    amounts = np.broadcast_to(shrinkage, len(groups))[:, None, None]
    covariances = (1 - amounts) * (pooled if kind == "lda" else own) + amounts * np.diag(np.diag(pooled))
    densities = [
        multivariate_normal.logpdf(matrix, g.mean(axis=0), c) for g, c in zip(groups, covariances, strict=True)
    ]
    return softmax(np.transpose(densities) + np.log(shares if priors is None else priors), axis=1), covariances


@both
@pytest.mark.parametrize("rows", [300, 70_001])
def test_probabilities_and_parameters_are_those_of_maximum_likelihood(kind, rows, monkeypatch):
    monkeypatch.setattr(design, "MAX_RESIDENT_CELLS", 10_000)
    matrix, y = blobs(rows)
    model = train(frame(matrix, y), kind)
    expected, covariances = by_formula(matrix, y, kind)
    assert_allclose(probabilities(model, frame(matrix, y)), expected, atol=1e-10)
    found = model.summary.parameters
    assert_allclose(found.means["1"], matrix[y == 1].mean(axis=0))
    assert_allclose(found.covariance if kind == "lda" else found.covariances["1"], covariances[1])
    assert (model.summary.estimator.shrinkage, model.summary.warnings) == (0, [])
    assert model.summary.fit.aic is model.summary.fit.log_likelihood is None


@both
def test_shrinkage_and_priors_follow_their_formulas(kind):
    matrix, y = blobs()
    model = train(frame(matrix, y), kind, shrinkage=0.4, priors={2: 0.7, 0: 0.1, 1: 0.2})
    expected, _ = by_formula(matrix, y, kind, 0.4, [0.1, 0.2, 0.7])
    assert_allclose(probabilities(model, frame(matrix, y)), expected, atol=1e-10)
    assert_allclose(model.class_prior, [0.1, 0.2, 0.7])


@pytest.mark.parametrize(("positive", "sign"), [(1, 1), (0, -1)])
def test_w_and_w0_are_scikit_learns_for_the_positive_class(positive, sign):
    matrix, y = blobs(301, classes=2)
    found = oddsmith.train(frame(matrix, y), target="y", estimator="lda", positive=positive).summary.parameters
    peer = LinearDiscriminantAnalysis(solver="lsqr").fit(matrix, y)
    assert_allclose(found.w[str(positive)], sign * peer.coef_[0])
    assert_allclose(found.w0[str(positive)], sign * peer.intercept_[0])


@both
@pytest.mark.parametrize("levels", [3, 9])
def test_categories_missing_cells_and_interactions_enter_as_terms(kind, levels):
    matrix, y = blobs(900, 2)
    random = np.random.default_rng(1)
    codes, gaps = random.integers(levels, size=900), random.random(900) < 0.2
    table = frame(matrix, y).select(
        pl.Series("g", np.array(list("abcdefghi"))[codes]), pl.all(), z=np.where(gaps, np.nan, matrix[::-1, 0])
    )
    model = oddsmith.train(table, target="y", estimator=kind, interactions=[["x0", "x1"]])
    filled = np.where(gaps, table["z"].drop_nans().mean(), table["z"])
    terms = np.column_stack([np.eye(levels)[codes][:, 1:], matrix, filled, gaps, matrix.prod(axis=1)])
    assert_allclose(probabilities(model, table), by_formula(terms, y, kind)[0], atol=1e-9)
    assert model.summary.parameters.terms[-3:] == ["z", "z[(missing)]", "x0:x1"]
    assert_allclose(model.summary.parameters.means["2"], terms[y == 2].mean(axis=0))


@both
def test_a_collinear_column_is_dropped_and_named(kind):
    matrix, y = blobs()
    table = frame(matrix, y, twice=2 * matrix[:, 0], mix=matrix[:, 1] - 0.1 * matrix[:, 2] + 7, tenth=[0.1] * len(y))
    model = train(table, kind)
    assert {each.name: each.reason for each in model.summary.dropped} == {
        "twice": "collinear",
        "mix": "collinear",
        "tenth": "constant",
    }
    assert [(notice.code, notice.columns) for notice in model.summary.warnings] == [("collinear", ["twice", "mix"])]
    assert_allclose(probabilities(model, frame(matrix, y)), by_formula(matrix, y, kind)[0], atol=1e-10)


@both
@pytest.mark.parametrize("unit", [1, 0.1, 1e100])
def test_a_column_constant_within_classes_gets_stated_shrinkage_and_decides(kind, unit):
    matrix, y = blobs(classes=2)
    table = frame(matrix, y, tell=(3.0 + y) * unit)
    model = train(table, kind)
    assert warning(model, "singular_covariance").columns == ["tell"]
    assert model.summary.estimator.shrinkage == pytest.approx(5 / (305 if kind == "lda" else 155))
    assert probabilities(model, table)[np.arange(300), y].min() > (0.999 if kind == "lda" else 0.95)
    with pytest.raises(InvalidInput, match="'tell'") as refusal:
        train(table, kind, shrinkage=0)
    assert refusal.value.code == "singular_covariance"


def test_qda_shrinks_only_a_singular_class_and_its_stated_estimator_gives_the_same_model():
    matrix, y = blobs()
    matrix[y == 1, 3] = matrix[y == 1, 0] - matrix[y == 1, 1]
    table = frame(matrix, y)
    model = train(table, "qda")
    assert model.summary.estimator.shrinkage == {"0": 0, "1": pytest.approx(4 / 104), "2": 0}
    assert "class '1'" in warning(model, "singular_covariance").message
    assert_allclose(probabilities(model, table), by_formula(matrix, y, "qda", [0, 4 / 104, 0])[0], atol=1e-10)
    again = train(table, **model.summary.estimator.model_dump())
    assert np.array_equal(probabilities(again, table), probabilities(model, table))


def test_rare_levels_that_a_class_lacks_do_not_tilt_qda_toward_it():
    random = np.random.default_rng(0)
    y, codes = random.random(3000) < 0.15, random.geometric(0.3, 3000)
    table = pl.DataFrame({"x": random.normal(1.5 * y), "c": "level " + pl.Series(codes).cast(str), "y": y})
    model = train(table, "qda")
    assert warning(model, "singular_covariance").columns == ["c"]
    assert (model.predict(table)["label"] == y).mean() > 0.8


@both
def test_more_columns_than_rows_keeps_every_column(kind):
    matrix, y = blobs(224, 60)
    model = train(frame(matrix[:24], y[:24]), kind)
    assert len(model.summary.features) == 60
    assert (probabilities(model, frame(matrix, y)).argmax(axis=1) == y).mean() > 0.7


@both
def test_a_class_of_one_row_is_fitted(kind):
    matrix, y = blobs(classes=2)
    y[0], matrix[0] = 2, 9
    assert probabilities(train(frame(matrix, y), kind), frame(matrix, y))[0].argmax() == 2


@both
def test_a_distant_class_costs_the_others_no_digits(kind):
    matrix, y = blobs()
    near = probabilities(train(frame(matrix + 100.0 * (y == 2)[:, None] * [1, 0, 0, 0], y), kind), frame(matrix, y))
    far = probabilities(train(frame(matrix + 1e7 * (y == 2)[:, None] * [1, 0, 0, 0], y), kind), frame(matrix, y))
    assert_allclose(far, near, atol=1e-7)


@pytest.mark.parametrize("priors", [[0.5, 0.5], [0.5, 0.4, 0.4], {"0": 0.5, "1": 0.5}, [0, 0.5, 0.5]])
def test_priors_must_cover_the_classes_and_sum_to_one(priors):
    with pytest.raises(InvalidInput) as refusal:
        train(frame(*blobs()), "lda", priors=priors)
    assert refusal.value.code == "invalid_option"


def test_qda_refuses_more_covariance_than_the_limit_allows():
    with pytest.raises(InvalidInput, match="use lda") as refusal:
        oddsmith.train(frame(*blobs()), target="y", estimator="qda", limits=Limits(max_design_width=10))
    assert refusal.value.code == "design_too_wide"


def test_a_joint_likelihood_is_never_ranked_against_a_conditional_one():
    table = frame(*blobs(classes=2))
    with pytest.raises(InvalidInput):
        oddsmith.compare([train(table.drop("x0"), "lda"), train(table, "logistic")])
