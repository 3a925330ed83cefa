import numpy as np
import polars as pl
import pytest
from scipy.special import softmax
from sklearn import metrics as sk

import oddsmith
from tests.modeling.evaluation.oracles import assert_same, delong, feature_table, messages, refusal, repeated

COLUMNS = {label: f"p{label}" for label in range(4)}


def class_scores(rows=240, seed=0):
    """With ties and weights."""
    random = np.random.default_rng(seed)
    scores = random.integers(0, 3, (rows, 4)) + np.arange(4) / 10
    columns = dict(zip(COLUMNS.values(), softmax(scores, axis=1).T, strict=True))
    y = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    return pl.DataFrame(columns | {"y": y, "w": random.integers(0, 4, rows)})


def test_figures_equal_scikit_learn():
    table = class_scores()
    report = oddsmith.evaluate(None, table, target="y", scores=COLUMNS, weights="w", beta=2)
    y, p = repeated(table)["y"].to_numpy(), repeated(table).drop("y").to_numpy()
    chosen, marks = p.argmax(axis=1), np.eye(4)[y]
    oracles = {
        "precision": lambda average: sk.precision_score(y, chosen, average=average),
        "recall": lambda average: sk.recall_score(y, chosen, average=average),
        "f1": lambda average: sk.f1_score(y, chosen, average=average),
        "f_beta": lambda average: sk.fbeta_score(y, chosen, beta=2, average=average),
        "roc_auc": lambda average: sk.roc_auc_score(marks, p, average=average),
        "average_precision": lambda average: sk.average_precision_score(marks, p, average=average),
    }
    assert report.confusion.actual_by_predicted == sk.confusion_matrix(y, chosen).tolist()
    assert report.metrics == pytest.approx(
        {
            **{f"{how}_{name}": oracle(how) for name, oracle in oracles.items() for how in ("macro", "weighted")},
            "accuracy": sk.accuracy_score(y, chosen),
            "balanced_accuracy": sk.balanced_accuracy_score(y, chosen),
            "mcc": sk.matthews_corrcoef(y, chosen),
            "roc_auc": sk.roc_auc_score(y, p, multi_class="ovr"),
            "log_loss": sk.log_loss(y, p),
            "log_loss_total": sk.log_loss(y, p, normalize=False),
            "brier": sk.brier_score_loss(y, p),
        }
    )
    for name, oracle in oracles.items():
        assert [each.metrics[name] for each in report.per_class] == pytest.approx(oracle(None))
    assert [each.support for each in report.per_class] == np.bincount(y).tolist()
    for label, each in enumerate(report.per_class):
        alone = oddsmith.evaluate(None, table, target="y", scores=COLUMNS[label], positive=label, weights="w")
        assert_same(each.curves, alone.curves)
        assert each.intervals["roc_auc"] == pytest.approx(alone.intervals["roc_auc"])
        assert each.metrics["specificity"] == pytest.approx((chosen != label)[y != label].mean())


def test_a_class_without_rows_is_left_out_of_the_averages():
    table = feature_table(classes=3)
    model, test = oddsmith.train(table, target="y"), table.filter(pl.col("y") != 1)
    report = oddsmith.evaluate(model, test)
    first, absent, last = (each.metrics["roc_auc"] for each in report.per_class)
    assert (absent, report.metrics["macro_roc_auc"]) == (None, pytest.approx((first + last) / 2))
    assert "class '1'" in messages(report, "undefined_metric")


def test_ranks_hold_where_probabilities_round_to_one():
    model = oddsmith.train(feature_table(classes=3), target="y", features=["x"])
    report = oddsmith.evaluate(model, {"x": [200.0, 300, 400, 500], "y": [1, 0, 2, 2]})
    assert report.per_class[2].metrics["roc_auc"] == 1


def test_paired_test_of_macro_auc_is_near_a_bootstrap():
    table = feature_table(200, classes=3)
    models = [oddsmith.train(table, target="y", features=names) for names in (["x", "z"], ["x"])]
    test = oddsmith.evaluate(models, table).comparison.tests[0]
    y, random = table["y"].to_numpy(), np.random.default_rng(0)
    scores = [model.predict(table).select("^probability_.*$").to_numpy() for model in models]

    def difference(rows):
        return np.mean([[1, -1] @ delong(y[rows] == k, *(p[rows, k] for p in scores))[0] for k in range(3)])

    by_class = [np.flatnonzero(y == label) for label in range(3)]
    draws = [difference(np.concatenate([random.choice(rows, len(rows)) for rows in by_class])) for _ in range(400)]
    assert test.difference == pytest.approx(difference(np.arange(200)))
    assert test.std_error == pytest.approx(np.std(draws), rel=0.1)


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_mean_cost_under_a_loss(loss):
    table = class_scores()
    y, p = table["y"].to_numpy(), table.select(COLUMNS.values()).to_numpy()
    costs = (p @ np.arange(4) - y) ** 2 if loss == "squared" else abs((p.cumsum(axis=1) < 0.5).sum(axis=1) - y)
    report = oddsmith.evaluate(None, table, target="y", scores=COLUMNS, decision={"loss": loss})
    assert report.metrics["mean_cost"] == pytest.approx(costs.mean())


def test_class_columns_must_be_complete_and_sum_to_one():
    table = class_scores()
    assert refusal(oddsmith.evaluate, None, table, target="y", scores={0: "p0"}).code == "invalid_option"
    assert refusal(oddsmith.evaluate, None, table, target="y", scores=COLUMNS | {0: "p1"}).code == "invalid_scores"
