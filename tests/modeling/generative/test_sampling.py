import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import oddsmith
from oddsmith.errors import InvalidInput
from tests.modeling.mixed import mixed_table

every_kind = pytest.mark.parametrize("kind", ["lda", "qda", "naive_bayes", "counting"])


def train(kind, table=None, **options):
    table = mixed_table(1500, classes=3) if table is None else table
    return oddsmith.train(
        table.drop("x", "size", "day") if kind == "counting" else table, target="y", estimator=kind, **options
    )


def has_nothing_unknown(predictions):
    """A normal distribution also draws dates beyond those of training."""
    return not predictions["notes"].str.contains("missing|did not see").any()


@every_kind
def test_drawn_rows_are_valid_input_and_follow_each_class(kind):
    table = mixed_table(1500, classes=3)
    model = train(kind, table)
    drawn = oddsmith.sample(model, rows=40_000, seed=1)
    assert drawn.columns == [*(feature.name for feature in model.summary.features), "y"]
    assert set(drawn["flag"].drop_nulls()) == {0, 1}
    assert has_nothing_unknown(model.predict(drawn.drop_nulls()[:500].to_dicts(), unknown="refuse"))
    figures = [pl.col("flag", "member").mean(), (pl.col("colour") == "blue").mean(), pl.col("y").len()]
    figures += [] if kind == "counting" else [pl.col("size").mean()]
    found, expected = (
        each.group_by(label="y").agg(figures).sort("label").with_columns(pl.col("y") / len(each)).drop("label")
        for each in (drawn, table)
    )
    assert_allclose(found, expected, atol=0.03)


@pytest.mark.parametrize("kind", ["lda", "qda"])
def test_numbers_have_the_fitted_covariance(kind):
    table = mixed_table(missing=False).select("x", "y", near=3 * pl.col("x") + pl.col("size"))
    model = train(kind, table)
    drawn = oddsmith.sample(model, rows=100_000, **{"class": "class 1"})
    found = model.summary.parameters
    assert set(drawn["y"]) == {"class 1"}
    assert_allclose(
        np.cov(drawn.drop("y").to_numpy().T),
        found.covariance if kind == "lda" else found.covariances["class 1"],
        rtol=0.02,
    )


@pytest.mark.parametrize("kind", ["lda", "qda"])
def test_transforms_references_and_pooled_levels_are_undone(kind):
    table = mixed_table(1500).with_columns(code=np.random.default_rng(0).geometric(0.5, 1500))
    columns = {
        "size": {"transform": "log"},
        "day": {"transform": "spline"},
        "colour": {"reference": "green"},
        "code": {"type": "category"},
    }
    model = train(kind, table, columns=columns, interactions=[["x", "member"]], min_count=50)
    drawn = oddsmith.sample(model, rows=20_000)
    assert drawn["size"].log().std() == pytest.approx(table["size"].log().std(), rel=0.05)
    assert abs(drawn["day"].str.to_date().cast(int).mean() - table["day"].cast(int).mean()) < 10
    assert set(drawn["code"]) == set(table["code"])
    assert (drawn["colour"] == "blue").mean() == pytest.approx((table["colour"] == "blue").mean(), abs=0.02)
    assert has_nothing_unknown(model.predict(drawn.drop_nulls()))


def test_dates_keep_their_format_and_their_time_of_day():
    table = mixed_table().select(
        "y", swapped=pl.col("day").dt.to_string("%Y-%d-%m"), moment=pl.col("day").dt.combine(pl.time(7, 30))
    )
    model = train("naive_bayes", table, columns={"swapped": {"type": "date", "format": "%Y-%d-%m"}})
    drawn = oddsmith.sample(model, rows=200)
    assert drawn["swapped"].str.to_date("%Y-%d-%m").is_not_null().all()
    assert drawn["moment"].str.to_datetime().dt.hour().n_unique() > 12
    assert has_nothing_unknown(model.predict(drawn))


@every_kind
def test_a_seed_repeats_its_rows(kind):
    model = train(kind)
    first = oddsmith.sample(model, rows=30, seed=5)
    assert first.equals(oddsmith.sample(model, rows=30, seed=5))
    assert not first.equals(oddsmith.sample(model, rows=30, seed=6))


def test_classes_are_drawn_from_the_given_priors():
    drawn = oddsmith.sample(train({"kind": "lda", "priors": [0.8, 0.1, 0.1]}), rows=10_000)
    assert (drawn["y"] == "class 0").mean() == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize(
    ("kind", "options", "code"),
    [
        ("softmax", {}, "not_generative"),
        ("lda", {"class": "class 9"}, "unknown_label"),
        ("lda", {"rows": 10**9}, "invalid_option"),
        ("lda", {"rows": 0}, "invalid_option"),
    ],
)
def test_what_cannot_be_drawn_is_refused(kind, options, code):
    with pytest.raises(InvalidInput) as refusal:
        oddsmith.sample(train(kind), **options)
    assert refusal.value.code == code
