"""What every kind of model promises, under each of its penalties and solvers."""

import json
import random
from base64 import b64decode, b64encode
from contextlib import suppress
from functools import cache
from typing import NamedTuple, get_args

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import oddsmith
from oddsmith.errors import InvalidInput
from oddsmith.limits import Limits
from oddsmith.modeling import fitting
from oddsmith.modeling.examples import prepare
from oddsmith.modeling.kinds import AnyEstimator
from oddsmith.modeling.model import Model
from oddsmith.modeling.options import TrainOptions
from oddsmith.modeling.sql import select_statement
from oddsmith.operations.computations import prepare_for_serving
from oddsmith.operations.scratch import Blob, Workspace
from oddsmith.operations.tasks import ModelFile, Task, compute
from oddsmith.tables import read_table
from tests.modeling.generative.tables import word_counts, word_frame
from tests.modeling.mixed import mixed_table, probabilities

KINDS = {spec.model_fields["kind"].default: spec for spec in get_args(get_args(AnyEstimator)[0])}
TAMPERINGS = 40


class Case(NamedTuple):
    name: str
    estimator: dict
    options: dict
    tolerance: float
    classes: int

    def table(self, **how):
        table = mixed_table(classes=self.classes, **how)
        if "words" in self.name:
            table = table.hstack(word_frame(word_counts(table["y"], 26, how.get("seed", 0))))
            table = table.with_columns(box=pl.when(pl.col("size") > 1).then(pl.lit("ticked")))
        return table.drop("x", "size", "day") if self.estimator["kind"] == "counting" else table

    def train(self, table, **options):
        return oddsmith.train(table, target="y", estimator=self.estimator, **self.options, **options)


def case(kind, name="", options=None, tolerance=1e-8, **estimator):
    classes = 3 if "many_classes" in KINDS[kind].supports else 2
    return Case(f"{kind}-{name}".rstrip("-"), {"kind": kind, **estimator}, options or {}, tolerance, classes)


DERIVED = {"columns": {"size": {"transform": "log"}}, "interactions": [["x", "member"]]}
SPLINE = {"columns": {"x": {"transform": "spline", "df": 3}}}
PLAIN = [case(kind) for kind in KINDS]
CASES = [
    *PLAIN,
    *(case(kind, "derived", DERIVED) for kind, spec in KINDS.items() if "terms" in spec.supports),
    *(case(kind, "spline", SPLINE) for kind in ("logistic", "lda", "qda")),
    *(
        case(kind, penalty, tolerance=1e-6, penalty={"kind": penalty, "strength": 3})
        for kind in ("logistic", "cloglog", "softmax")
        for penalty in ("l1", "l2", "elastic_net")
    ),
    *(case("logistic", f"{penalty}-cv", tolerance=1e-6, penalty=penalty) for penalty in ("l1", "l2")),
    *(case(kind, "firth", tolerance=1e-7, penalty="firth") for kind in ("logistic", "probit")),
    *(case(kind, "gradient", tolerance=2e-5, solver="gradient") for kind in ("logistic", "softmax")),
    *(case(kind, "sgd", tolerance=2e-2, solver="sgd") for kind in ("logistic", "softmax")),
    *(case(kind, "shrunk", shrinkage=0.3, priors=[0.2, 0.3, 0.5]) for kind in ("lda", "qda")),
    *(case(kind, "unsmoothed", smoothing=0) for kind in ("naive_bayes", "counting")),
    case("naive_bayes", "words"),
    case(
        "naive_bayes",
        "priors",
        feature_prior={"kind": "beta", "alpha": 3, "beta": 1.5},
        class_prior={"kind": "dirichlet", "alpha": [2, 9, 30]},
    ),
]
UNLABELED = [case(kind, "em", {"unlabeled": "use"}) for kind, spec in KINDS.items() if "unlabeled" in spec.supports]
UNLABELED.append(case("naive_bayes", "words-em", {"unlabeled": "use"}))
BY_NAME = {each.name: each for each in CASES + UNLABELED}


def over(cases):
    return pytest.mark.parametrize("case", cases, ids=[each.name for each in cases])


@cache
def trained(name):
    """A table, its model, new rows with nulls and unseen levels in every column, and their probabilities."""
    case = BY_NAME[name]
    table = case.table()
    if case in UNLABELED:
        table = table.with_columns(pl.when(pl.int_range(pl.len()) % 3 > 0).then("y").alias("y"))
    new = case.table(rows=24, seed=1).drop("y")
    row = pl.int_range(pl.len())
    new = new.with_columns(pl.when(row != at).then(name).alias(name) for at, name in enumerate(new.columns))
    new = new.with_columns(colour=pl.when(row == 7).then(pl.lit("mauve")).otherwise("colour"))
    model = case.train(table)
    return table, model, new, probabilities(model, new)


@over(CASES + UNLABELED)
def test_probabilities_sum_to_one(case):
    *_, found = trained(case.name)
    assert found.shape == (24, case.classes)
    assert found.min() >= 0
    assert found.std(axis=0).min() > 0.01
    assert_allclose(found.sum(axis=1), 1, atol=1e-12)


@over(CASES + UNLABELED)
def test_weights_equal_repeated_rows(case):
    table, _, new, _ = trained(case.name)
    weights = np.random.default_rng(2).integers(0, 4, len(table))
    weighted = case.train(table.with_columns(w=weights), weights="w", weight_kind="frequency")
    repeated = case.train(table[np.repeat(np.arange(len(table)), weights)])
    assert_allclose(probabilities(weighted, new), probabilities(repeated, new), atol=case.tolerance)
    assert_allclose(weighted.class_prior, repeated.class_prior, atol=1e-8)


@over([*PLAIN, *UNLABELED, BY_NAME["naive_bayes-priors"]])
def test_the_scale_of_sampling_weights_does_not_matter(case):
    table, _, new, unweighted = trained(case.name)
    weights = np.random.default_rng(2).uniform(0.2, 3, len(table))
    small, large = (case.train(table.with_columns(w=weights * scale), weights="w") for scale in (1e-4, 1e6))
    assert_allclose(probabilities(small, new), probabilities(large, new), atol=case.tolerance)
    assert np.abs(probabilities(small, new) - unweighted).max() > 0.01


@over(PLAIN)
def test_small_weights_pool_no_level(case):
    table, model, *_ = trained(case.name)
    assert case.train(table.with_columns(w=1 / len(table)), weights="w").summary.features == model.summary.features


@over(CASES + UNLABELED)
def test_the_order_of_rows_and_columns_does_not_matter(case):
    table, _, new, expected = trained(case.name)
    model = case.train(table.sort("y", "colour").select(reversed(table.columns)))
    assert_allclose(probabilities(model, new), expected, atol=case.tolerance)


@over([each for each in CASES + UNLABELED if each.estimator["kind"] != "counting"])
def test_units_do_not_matter(case):
    table, _, new, expected = trained(case.name)
    seconds = pl.col("day").cast(pl.Int32) / 64 + 1.7e9
    for units in (
        [pl.col("x") * 1e100, pl.col("size") * 1e-12, seconds],
        [pl.col("x") * -1e-200, pl.col("size") * 1e200],
    ):
        model = case.train(table.with_columns(units))
        assert_allclose(probabilities(model, new.with_columns(units)), expected, atol=max(case.tolerance, 1e-7))
        assert "Infinity" not in model.to_json()


@over(CASES + UNLABELED)
def test_a_stored_model_predicts_the_same_bits(case):
    _, model, new, expected = trained(case.name)
    loaded = Model.from_json(model.to_json())
    assert np.array_equal(probabilities(loaded, new), expected)
    assert loaded.to_json() == model.to_json()


@over(CASES)
def test_a_row_scores_the_same_bits_alone_as_among_others(case):
    _, model, new, expected = trained(case.name)
    for row in (0, 3, 7, 12, 23):
        assert np.array_equal(probabilities(model, new[row])[0], expected[row])
    assert np.array_equal(probabilities(model, new[np.arange(1001) % 24])[:24], expected)
    assert probabilities(model, new[:0]).shape == (0, case.classes)


@over(CASES)
def test_contributions_sum_to_the_log_odds_and_average_zero_or_are_refused(case):
    table, model, new, _ = trained(case.name)
    if case.estimator["kind"] not in ("logistic", "softmax", "lda", "naive_bayes"):
        with pytest.raises(InvalidInput) as refusal:
            model.predict(new, include=["contributions"])
        assert refusal.value.code == "not_additive"
        return
    model = case.train(table, positive="class 1")
    found = model.predict(pl.concat([table.drop("y"), new]), include=["contributions"], against="class 0")
    shares = found.select("^contribution_.*$").to_numpy()
    log_odds = np.log(found["probability_class 1"] / found["probability_class 0"])
    assert_allclose(found["baseline"] + shares.sum(axis=1), log_odds, atol=1e-10)
    assert_allclose(shares[: len(table)].mean(axis=0), 0, atol=1e-10)


@over(PLAIN)
def test_a_model_of_no_features_gives_the_class_shares(case):
    table = case.table().select("y")
    shares = table["y"].value_counts(normalize=True).sort("y")["proportion"]
    smoothed = case.estimator["kind"] in ("counting", "bayesian_logistic")
    model = Model.from_json(case.train(table).to_json())
    assert_allclose(probabilities(model, table[:1])[0], shares, atol=0.01 if smoothed else 1e-9)


@over(CASES)
@pytest.mark.parametrize("scheme", ["weighted folds", "leave one out"])
@pytest.mark.parametrize("weight_kind", ["frequency", "sampling"])
def test_a_shortcut_to_out_of_fold_answers_equals_refitting(case, scheme, weight_kind):
    table = case.table(rows=400).with_columns(w=np.random.default_rng(3).choice([0.5, 1, 3], 400))
    # Row 0's level is in no other row, which a kind's shortcut may decline. The complete rows are ordinary.
    table[0, "colour"] = "mauve" if case.estimator["kind"] != "qda" else "red"
    options = TrainOptions.parse(
        {"target": "y", "estimator": case.estimator, "weights": "w", "weight_kind": weight_kind, **case.options}
    )
    for rows in (table, table[1:].drop_nulls()):
        examples = prepare(read_table(rows), options).examples
        folds = np.arange(len(rows)) % (4 if scheme == "weighted folds" else len(rows))
        if (held := fitting.hold_out(options.estimator, examples, folds)) is None:
            assert rows is table or case not in PLAIN or case.estimator["kind"] == "bayesian_logistic"
            continue
        # Besides row 0's, the folds that hold the first and the last date are left to a refit.
        assert np.count_nonzero(~held.done) <= max(3, len(held.done) // 4)
        for fold in np.flatnonzero(held.done)[:3]:
            fitted = fitting.fit(options.estimator, examples.take(np.flatnonzero(folds != fold)))
            refitted = fitting.score_examples(fitted, examples.take(np.flatnonzero(folds == fold)))
            assert_allclose(np.exp(held.log_probabilities[folds == fold]), np.exp(refitted), atol=case.tolerance)


def awkward_table(name):
    """60 rows, of which some folds' own fits would differ from the whole table's in what they guess or warn of."""
    random = np.random.default_rng(0)
    row = np.arange(60)
    y = row % 2
    x = random.normal(y)
    words = word_counts(y, 24)
    words[:, -1] = row == 5  # dropped as constant without that row
    repeats = np.zeros((60, 5), int)
    repeats[row[:50], row[:50] % 5] = 1
    repeats[row[:5], row[:5]] = 2  # without any of these rows, too few columns go above 1
    columns = {
        "collinear": {"x": x, "twice": 2 * x, "z": random.normal(size=60)},
        "constant in a class": {"x": x, "late": (1 - y) * random.integers(3, size=60)},
        "nearly constant": {"x": x, "late": np.where(y, (row < 12) / 10, random.integers(3, size=60))},
        "almost nearly constant": {"x": x, "late": np.where(y, (row < 14) / 10, random.integers(3, size=60))},
        "sparse": {"a": random.integers(5, size=60), "b": random.integers(3, size=60)},
        "words": word_frame(words).to_dict(),
        "barely words": word_frame(np.hstack([repeats, words.clip(max=1)])).to_dict(),
    }[name]
    return pl.DataFrame(columns | {"y": y, "w": np.where(row % 7, 1, 2)})


@pytest.mark.parametrize("weight_kind", ["frequency", "sampling"])
@pytest.mark.parametrize(
    ("estimator", "name", "codes"),
    [
        ("lda", "collinear", ["collinear"]),
        ("qda", "collinear", ["collinear"]),
        ("qda", "almost nearly constant", []),
        ("naive_bayes", "constant in a class", ["variance_floor"]),
        ("naive_bayes", "nearly constant", None),
        ("naive_bayes", "almost nearly constant", []),
        ("naive_bayes", "words", []),
        ({"kind": "naive_bayes", "smoothing": 0, "distribution": "multinomial"}, "words", []),
        ("naive_bayes", "barely words", []),
        ("counting", "sparse", ["sparse_table"]),
    ],
)
def test_a_generative_shortcut_guesses_and_warns_as_refitting_does(estimator, name, codes, weight_kind):
    options = TrainOptions.parse({"target": "y", "estimator": estimator, "weights": "w", "weight_kind": weight_kind})
    examples = prepare(read_table(awkward_table(name)), options).examples
    folds = np.arange(60) % 20
    held = fitting.hold_out(options.estimator, examples, folds)
    assert codes is None or [notice.code for notice in held.warnings] == codes
    assert held.done.sum() >= 3
    for fold in np.flatnonzero(held.done):
        fitted = fitting.fit(options.estimator, examples.take(np.flatnonzero(folds != fold)))
        assert list(held.warnings) == fitted.warnings
        refitted = fitting.score_examples(fitted, examples.take(np.flatnonzero(folds == fold)))
        assert_allclose(np.exp(held.log_probabilities[folds == fold]), np.exp(refitted), atol=1e-10)


def places(node):
    """Every container in a JSON document, with each of its keys."""
    for key in node if isinstance(node, dict) else range(min(len(node), 3)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def tamper(document, chance):
    part = chance.choice(["scorer"] * 5 + ["baseline", "summary", "everything"])
    node, key = chance.choice(list(places(document.get(part, document))))
    value = node[key]
    if key == "float64" and value:
        numbers = np.frombuffer(b64decode(value), "<f8").copy()
        numbers[chance.randrange(len(numbers))] = chance.choice([0, -1, 0.5, 1e308, 5e-324, np.nan, 99])
        node[key] = b64encode(numbers.tobytes()).decode()
    elif isinstance(value, list) and value and chance.random() < 0.7:
        node[key] = chance.choice([value[:-1], value + value[-1:], value[::-1], [value], value[0]])
    elif isinstance(value, bool):
        node[key] = not value
    elif isinstance(value, int | float) and chance.random() < 0.8:
        node[key] = chance.choice([0, -1, value + 1, 1e308, -1e308, 5e-324, 10**30])
    elif chance.random() < 0.2:
        del node[key]
    else:
        node[key] = chance.choice([None, [], {}, "", "number", "category", "date", 0, [[]], [0]])


def use(model, new):
    """Everything that can be asked of a model either works or is refused."""
    with suppress(InvalidInput):
        found = probabilities(model, new)
        assert found.min() >= 0
        assert_allclose(found.sum(axis=1), 1, atol=1e-9)
    for include in ("interval", "contributions"):
        with suppress(InvalidInput):
            model.predict(new, include=[include])
    with suppress(InvalidInput):
        assert oddsmith.evaluate(model, new.with_columns(y=pl.lit("class 1"))).rows.given == len(new)
    with suppress(InvalidInput):
        assert len(oddsmith.sample(model, rows=5)) == 5
    with suppress(InvalidInput):
        assert select_statement(model, "sqlite", "rows").startswith("SELECT")


@over(CASES)
def test_a_model_prepared_for_serving_scores_to_the_bit(case, tmp_path):
    _, model, new, _ = trained(case.name)
    files = {"m:1": ModelFile(Blob(model.to_json().encode()))}
    outcome = compute(Task.of(prepare_for_serving, Workspace(tmp_path), Limits(), models=files))
    assert ModelFile(outcome.body, outcome.value).load().predict(new).equals(model.predict(new))
    with pytest.raises(InvalidInput):
        Model.from_json(outcome.body.read())


@over([*PLAIN, *(BY_NAME[name] for name in ("logistic-derived", "lda-spline", "qda-derived", "naive_bayes-words"))])
def test_a_tampered_model_file_is_refused_or_scores_soundly(case):
    _, model, new, _ = trained(case.name)
    text, codes = model.to_json(), []
    for seed in range(TAMPERINGS):
        document = json.loads(text)
        tamper(document, random.Random(seed))
        try:
            loaded = Model.from_json(json.dumps(document))
        except InvalidInput as refusal:
            codes.append(refusal.code)
        else:
            use(loaded, new)
    assert set(codes) == {"invalid_model"}
