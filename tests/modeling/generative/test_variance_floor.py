"""A column that is constant in a class, or nearly, must not give a certain answer."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits

import oddsmith
from tests.modeling.mixed import probabilities, warning

both = pytest.mark.parametrize("kind", ["naive_bayes", "qda"])
VARIED = [0, 0, 0, 1, 1, 2] * 10


def table_of(*classes):
    labels = np.repeat(np.arange(len(classes)), list(map(len, classes)))
    return pl.DataFrame({"x": np.concatenate(classes).astype(float), "y": labels})


def variances(model):
    found = model.summary.parameters
    if found.kind == "qda":
        return [matrix[0][0] for matrix in found.covariances.values()]
    return list(found.columns[0].variances.values())


@both
@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
@pytest.mark.parametrize(
    "narrow",
    [[0] * 60, [0] * 59 + [0.001], [0] * 59 + [1], [0] * 50 + [0.1, -0.1] * 5, [0.3], [0.3, 0.31]],
    ids=["constant", "near stray", "far stray", "some strays", "one row", "two rows"],
)
def test_a_nearly_constant_class_gets_half_the_pooled_variance(kind, narrow, unit):
    model = oddsmith.train(table_of(VARIED, narrow).with_columns(pl.col("x") * unit), target="y", estimator=kind)
    assert_allclose(variances(model), np.var(VARIED) * unit**2 * np.array([1, 0.5]))
    assert warning(model, "variance_floor").columns == ["x"]


@both
def test_a_column_constant_in_every_class_gets_half_its_overall_variance(kind):
    table = table_of([3] * 30, [7] * 30)
    model = oddsmith.train(table, target="y", estimator=kind)
    assert_allclose(variances(model), [2, 2])
    assert probabilities(model, table)[0, 0] == pytest.approx(1 / (1 + np.exp(-4)))


@both
def test_nearly_constant_classes_share_the_widest_of_their_variances(kind):
    strayed = [0] * 29 + [5]
    model = oddsmith.train(table_of([0] * 30, [0] * 30, strayed), target="y", estimator=kind)
    assert_allclose(variances(model), np.var(strayed))


@both
@pytest.mark.parametrize("narrow", [np.linspace(0, 0.01, 60), [0] * 45 + [0.1] * 15], ids=["narrow", "often tied"])
def test_a_class_that_is_only_narrow_keeps_its_variance(kind, narrow):
    model = oddsmith.train(table_of(VARIED, narrow), target="y", estimator=kind)
    assert_allclose(variances(model), [np.var(VARIED), np.var(narrow)])
    assert warning(model, "variance_floor") is None


@both
@pytest.mark.parametrize(("weight_kind", "floored"), [("frequency", True), ("sampling", False)])
def test_only_frequencies_count_as_tied_cases(kind, weight_kind, floored):
    table = table_of(VARIED, [0, 0.1, 0.2, 0.3]).with_columns(w=np.array([1] * 60 + [50, 1, 1, 1]))
    model = oddsmith.train(table, target="y", estimator=kind, weights="w", weight_kind=weight_kind)
    assert (warning(model, "variance_floor") is not None) == floored


@both
def test_unlabeled_rows_decide_which_classes_are_nearly_constant(kind):
    spread = np.linspace(18, 22, 80)
    table = table_of([0, 0.2, -0.2] + [0] * 77, spread)
    known = pl.int_range(160).is_in([0, 1, 2, 120])
    model = oddsmith.train(table.with_columns(y=pl.when(known).then("y")), target="y", estimator=kind, unlabeled="use")
    assert_allclose(variances(model), spread.var() * np.array([0.5, 1]), rtol=0.01)


@both
def test_the_log_loss_is_near_that_of_logistic_regression(kind):
    random = np.random.default_rng(0)
    table = table_of(VARIED, [0] * 59 + [1]).with_columns(z=random.normal(np.arange(120) >= 60))
    results = oddsmith.cross_validate(table, target="y", estimator=["logistic", kind]).results
    losses = {result.estimator.kind: result.pooled["log_loss"] for result in results}
    assert losses[kind] < losses["logistic"] + 0.06


@pytest.mark.parametrize(("kind", "loss", "accuracy"), [("naive_bayes", 1.2, 0.9), ("qda", 0.15, 0.98)])
def test_pixels_that_are_blank_in_a_class_cost_little(kind, loss, accuracy):
    pixels, digits = load_digits(return_X_y=True)
    report = oddsmith.cross_validate(pl.DataFrame(pixels).with_columns(y=digits), target="y", estimator=kind)
    assert report.results[0].pooled["log_loss"] < loss
    assert report.results[0].pooled["accuracy"] > accuracy
