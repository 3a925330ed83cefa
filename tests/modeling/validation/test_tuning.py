"""The folds on which a penalty's strength is chosen."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, TimeSeriesSplit

import oddsmith
from oddsmith.modeling.examples import prepare
from oddsmith.modeling.kinds.regression.tuning import tuning_folds
from oddsmith.modeling.options import TrainOptions
from oddsmith.tables import read_table
from tests.modeling.evaluation.oracles import feature_table, messages, refusal

ROW = np.arange(90)
TABLE = feature_table(90).drop("level")
RIDGE = {"kind": "logistic", "penalty": "l2"}


def train(table, **options):
    return oddsmith.train(table, target="y", estimator=RIDGE, **options).summary


def folds_of(table, **options):
    """Folds by sides by rows."""
    examples = prepare(read_table(table), TrainOptions.parse({"target": "y"} | options)).examples
    return np.array(tuning_folds(examples.rescaled(), 5, seed=0))


@pytest.mark.parametrize(
    ("option", "values", "splits"),
    [
        ("groups", ROW % 4, LeaveOneGroupOut().split(ROW, groups=ROW % 4)),
        ("cluster", ROW % 3, LeaveOneGroupOut().split(ROW, groups=ROW % 3)),
        ("time", ROW, TimeSeriesSplit(5).split(ROW)),
    ],
    ids=["groups", "cluster", "time"],
)
def test_the_path_is_scikit_learns_on_the_same_folds(option, values, splits):
    summary = train(TABLE.with_columns(g=values), **{option: "g"})
    x = TABLE.drop("y").to_numpy()
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    y = TABLE["y"].to_numpy()
    actual, predicted = [], []
    for training, testing in splits:
        strength = summary.tuning.strength * len(training) / 90
        peer = LogisticRegression(C=1 / strength, tol=1e-10).fit(x[training], y[training])
        actual.append(y[testing])
        predicted.append(peer.predict_proba(x[testing])[:, 1])
    expected = sk.log_loss(np.concatenate(actual), np.concatenate(predicted))
    assert min(summary.tuning.log_loss) == pytest.approx(expected, rel=1e-4)
    assert (summary.tuning.folds, [each.name for each in summary.features]) == (len(actual), ["x", "z"])


@pytest.mark.parametrize("option", ["groups", "cluster", "weights"])
def test_copies_of_noise_get_a_strong_penalty_in_every_fold_and_in_the_refit(option):
    noise = pl.DataFrame(np.random.default_rng(1).normal(size=(60, 15))).with_columns(y=ROW[:60] % 2)
    table = noise.with_columns(g=5) if option == "weights" else pl.concat([noise.with_row_index("g")] * 5)
    report = oddsmith.cross_validate(table, target="y", estimator=RIDGE, folds=4, refit=True, **{option: "g"})
    assert report.results[0].mean["log_loss"] < 0.75
    assert report.refitted.summary.tuning == train(table, **{option: "g"}).tuning
    assert report.refitted.summary.tuning.strength > 10 * train(pl.concat([noise] * 5)).tuning.strength


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 10**6),
    options=st.sampled_from(
        [
            {},
            {"weights": "w"},
            {"weights": "w", "weight_kind": "frequency"},
            {"weights": "w", "weight_kind": "sampling"},
            {"groups": "g", "weights": "w", "weight_kind": "sampling"},
            {"cluster": "g"},
            {"time": "g"},
        ]
    ),
)
def test_folds_owe_nothing_to_order_names_units_or_scale(seed, options):
    random = np.random.default_rng(seed)
    table = pl.DataFrame(
        {
            "x": pl.Series(random.choice([np.nan, 0, 1, 2.5], 48), nan_to_null=True),
            "level": random.choice(list("abc"), 48),
            "y": ROW[:48] % 3,
            "g": random.integers(0, 9, 48),
            "w": random.integers(1, 5, 48),
        }
    )
    options = options | {"features": ["x", "level"]}
    order = random.permutation(48)
    changed = table[order].with_columns(pl.col("y").replace_strict({0: "z", 1: "a", 2: "m"}), x=pl.col("x") * 1e6 + 3)
    if options.get("weight_kind") == "sampling":
        changed = changed.with_columns(pl.col("w") * 0.37)
    after = folds_of(changed, **options | {"features": ["level", "x"]})[..., order.argsort()]

    # Equal rows may change places, so the folds are compared by what they hold.
    kinds = table.select("x", "level", "y").hash_rows().rank("dense").to_numpy()
    holds = kinds[:, None] == np.unique(kinds)
    assert after @ holds == pytest.approx(folds_of(table, **options) @ holds)


def test_a_weighted_row_is_parted_only_as_declared_frequencies():
    table = TABLE.with_columns(w=ROW % 7 + 1)
    whole = folds_of(table, weights="w")
    assert not (whole[:, 0] * whole[:, 1]).any()
    assert whole[:, 1].sum(axis=0).tolist() == table["w"].to_list()
    parted = folds_of(table, weights="w", weight_kind="frequency")
    assert np.ptp(parted[:, 1], axis=0).max() == 1
    assert parted[:, 1].sum(axis=0).tolist() == table["w"].to_list()


def test_a_fold_column_groups_the_tuning_where_it_can():
    def validate(parts):
        table = TABLE.with_columns(part=ROW % parts)
        options = {"target": "y", "estimator": RIDGE, "fold_column": "part", "refit": True, "out_of_fold": True}
        return table, oddsmith.cross_validate(table, **options)

    table, report = validate(4)
    assert report.refitted.summary.tuning == train(table, groups="part").tuning
    table, report = validate(2)
    alone = oddsmith.train(TABLE[1::2], target="y", estimator=RIDGE).predict(TABLE[::2])
    assert report.results[0].out_of_fold.probability[::2] == pytest.approx(alone["probability"].to_list())


def test_early_folds_that_lack_a_class_are_left_out():
    table = TABLE.with_columns(t=ROW, y=pl.when(pl.int_range(90) < 31).then(0).otherwise("y"))
    assert train(table, time="t").tuning.folds == 3


def test_tuning_warns_of_what_its_folds_could_not_do():
    assert messages(train(TABLE.with_columns(t=ROW, c=ROW % 9), time="t", cluster="c"), "clusters_split")
    counts = {"x": list("aabbccdd"), "y": [0, 1] * 4, "n": [70, 30, 20, 50, 40, 45, 15, 60]}
    assert "`weight_kind`" in messages(train(counts, weights="n"), "counts_kept_whole")


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ({"groups": "same"}, "class_too_small", "too few groups"),
        ({"cluster": "copy"}, "class_too_small", "too few groups"),
        ({"time": "same"}, "too_many_folds", "one time in 'same'"),
        ({"time": "copy"}, "class_too_small", "class '1' has rows only at the last times"),
        ({"time": "gappy"}, "missing_values", "'gappy'"),
        ({"time": "same", "groups": "copy"}, "invalid_option", "does not go with"),
    ],
    ids=str,
)
def test_tuning_that_cannot_work_says_why(options, code, words):
    table = TABLE.with_columns(same=1, copy="y", gappy=pl.when(pl.col("x") > 0).then("z"))
    error = refusal(train, table, features=["x"], **options)
    assert (error.code, words in error.detail) == (code, True), error.detail
