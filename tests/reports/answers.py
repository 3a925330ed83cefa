"""Answers of every shape that a report has to show, from synthetic tables."""

from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

import oddsmith
from oddsmith.reports.documents import report_html

LOANS = Path(__file__).parents[2] / "examples" / "loans.csv"
MARKUP = "<img src=x onerror=alert(1)>"
ODD_NAMES = [MARKUP, "$\\frac{a}{$ & $x^2$", "年齢（歳）", "عمر", "{{ 7 * 7 }}", "household_income_before_tax_" * 5]
ODD_LEVELS = ["</svg><script>alert(1)</script>", "$5 to $10", "\"quoted\" 'level'", "a level with a long name " * 5]
COSTS = {"No": {"Yes": 1}, "Yes": {"No": 5}}


def odd_table(rows=300):
    random = np.random.default_rng(1)
    columns = {name: random.normal(size=rows) for name in ODD_NAMES}
    chosen = sum(columns.values()) + random.logistic(size=rows) > 0
    levels = random.choice(ODD_LEVELS, rows)
    return pl.DataFrame({**columns, "<b>kind</b>": levels, "<i>y</i>": np.where(chosen, ODD_LEVELS[0], "$no$")})


def many_classes(classes=10, columns=4, rows=1500):
    random = np.random.default_rng(2)
    x = random.normal(size=(rows, columns))
    chosen = (
        x @ random.normal(size=(columns, classes)) * 2 / columns**0.5 + random.gumbel(size=(rows, classes))
    ).argmax(1)
    labels = [f"product category {label}" if classes > 2 else str(label) for label in chosen]
    return pl.DataFrame({**{f"x{at}": x[:, at] for at in range(columns)}, "y": labels})


def on_loans(**options):
    return oddsmith.train(LOANS, target="default", **options)


def loans_cv(**options):
    return oddsmith.cross_validate(LOANS, target="default", **options)


def scores(labels, probabilities, **options):
    return oddsmith.evaluate(None, {"y": labels, "p": probabilities}, target="y", scores="p", **options)


@cache
def odd_model():
    return oddsmith.train(odd_table(), target="<i>y</i>", include=["marginal_effects", "vif", "covariance"])


@cache
def softmax_model():
    return oddsmith.train(many_classes(), target="y")


def in_units(factor):
    table = {"x": np.arange(8) * factor, "y": [0, 0, 1, 0, 1, 0, 1, 1]}
    return oddsmith.train(table, target="y", include=["marginal_effects"]).summary


MAKERS = {
    "logistic": lambda: on_loans().summary,
    "inference": lambda: (
        on_loans(
            estimator={"kind": "probit", "trace": True},
            select={"criterion": "aic"},
            include=["likelihood_ratio", "marginal_effects", "vif", "covariance"],
        ).summary
    ),
    "subsets": lambda: on_loans(select={"criterion": "bic", "direction": "all"}).summary,
    "lasso": lambda: on_loans(estimator={"kind": "logistic", "penalty": "l1"}).summary,
    "bayesian": lambda: on_loans(estimator="bayesian_logistic").summary,
    "lda": lambda: on_loans(estimator="lda").summary,
    "qda": lambda: on_loans(estimator="qda").summary,
    "naive_bayes": lambda: on_loans(estimator="naive_bayes").summary,
    "counting": lambda: on_loans(estimator="counting", features=["student", "region"]).summary,
    "separated": lambda: oddsmith.train({"x": [1, 2, 3, 4], "y": [0, 0, 1, 1]}, target="y").summary,
    "tiny_units": lambda: in_units(1e-12),
    "huge_units": lambda: in_units(1e100),
    "softmax": lambda: softmax_model().summary,
    "wide": lambda: oddsmith.train(many_classes(2, 500, 4000), target="y").summary,
    "odd_model": lambda: odd_model().summary,
    "odd_lda": lambda: oddsmith.train(odd_table(), target="<i>y</i>", estimator="lda").summary,
    "evaluation": lambda: oddsmith.evaluate(on_loans(), LOANS),
    "decisions": lambda: oddsmith.evaluate(
        on_loans(), LOANS, decision={"costs": COSTS, "reject_cost": 0.6}, by="region", beta=2, k=50
    ),
    "comparison": lambda: oddsmith.evaluate(
        {"full:1": on_loans(), "small:1": on_loans(features=["balance"]), "lda:1": on_loans(estimator="lda")}, LOANS
    ),
    "classes": lambda: oddsmith.evaluate(softmax_model(), many_classes()),
    "odd_evaluation": lambda: oddsmith.evaluate(odd_model(), odd_table(), by="<b>kind</b>"),
    "one_class": lambda: oddsmith.evaluate(on_loans(), pl.read_csv(LOANS).filter(default="No")),
    "certain": lambda: scores([0, 1, 1, 0], [0.0, 0.0, 0.0, 0.0]),
    "cv": lambda: loans_cv(estimator=["logistic", "lda", "naive_bayes"], out_of_fold=True),
    "holdout": lambda: loans_cv(estimator=["logistic", "lda"], holdout=0.2),
    "leave_one_out": lambda: loans_cv(estimator=["logistic", "lda"], folds="loo"),
    "odd_cv": lambda: oddsmith.cross_validate(odd_table(), target="<i>y</i>", fold_column="<b>kind</b>"),
    "classes_cv": lambda: oddsmith.cross_validate(many_classes(), target="y", estimator=["softmax", "qda"], folds=3),
}


@cache
def answer(name):
    return MAKERS[name]()


@cache
def html(name):
    return report_html(answer(name))
