"""Regressions through `oddsmith.train`, from a frame to a summary with standard errors."""

import tracemalloc
from dataclasses import replace

import numpy as np
import polars as pl
import statsmodels.formula.api as smf
from glum import GeneralizedLinearRegressorCV
from sklearn.linear_model import LogisticRegressionCV

import oddsmith
from benchmarks.harness import Contender, race
from benchmarks.peers import COMPARED_ROWS, glum, ours, scikit_learn, statsmodels
from benchmarks.synthetic import correlated, frame, labels


def logistic():
    matrix = correlated(1_000_000, 50)
    y = labels(matrix)
    table = frame(matrix, y)
    peers = glum(matrix, y, errors="model") | scikit_learn(matrix, y, solvers=["newton-cholesky"])
    outcome = race("Logistic, 1,000,000 × 50", ours(table), peers, 5)
    tracemalloc.start()
    oddsmith.train(table, target="y")
    extra = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return replace(outcome, note=f"{extra / 1e6:.0f} MB allocated beside a {table.estimated_size() / 1e6:.0f} MB table")


def other_links():
    matrix = correlated(1_000_000, 50)
    y = labels(matrix)
    for kind, peers in {
        "probit": statsmodels(matrix, y, "probit"),
        "cloglog": glum(matrix, y, errors="model", link="cloglog") | statsmodels(matrix, y, "cloglog", tol=1e-10),
    }.items():
        yield race(f"{kind.title()}, 1,000,000 × 50", ours(frame(matrix, y), estimator=kind), peers, 5, 1e-5)


def wide():
    matrix = correlated(100_000, 500)
    y = labels(matrix)
    peers = scikit_learn(matrix, y) | glum(matrix, y)
    return race("Logistic, 100,000 × 500", ours(frame(matrix, y)), peers, 4, note="the peer gives no standard errors")


def categories():
    random, matrix = np.random.default_rng(2), correlated(1_000_000, 10)
    codes = {f"c{levels}": random.integers(0, levels, len(matrix)) for levels in (5, 20, 50, 200, 500)}
    y = labels(matrix, shift=sum(random.normal(0, 0.3, each.max() + 1)[each] for each in codes.values()))
    table = frame(matrix, y, **codes).with_columns(pl.col(*codes).cast(pl.String).cast(pl.Categorical))
    peers = glum(table.drop("y").to_pandas(), y, gradient_tol=1e-8)
    return race("Logistic, 1,000,000 rows, 10 numbers and 5 categories with 775 levels", ours(table), peers, 4)


def small():
    matrix = correlated(1000, 10)
    table = frame(matrix, labels(matrix)).to_pandas()
    formula = "y ~ " + " + ".join(table.columns[:-1])
    peer = Contender(lambda: smf.logit(formula, table).fit(disp=0), lambda fit: fit.predict(table))
    return race("Logistic, 1,000 × 10, from a pandas frame", ours(table), {"statsmodels formula": peer}, 2)


def softmax():
    matrix = correlated(200_000, 50)
    y = labels(matrix, classes=10)
    return race("Softmax, 200,000 × 50, 10 classes", ours(frame(matrix, y)), scikit_learn(matrix, y), 6)


def lasso_path():
    for rows, columns in ((50_000, 100), (1000, 50)):
        yield _lasso_path(correlated(rows, columns))


def _lasso_path(matrix):
    """The peers get Oddsmith's strengths. Their folds differ, so the chosen models agree only roughly."""
    matrix = (matrix - matrix.mean(axis=0)) / matrix.std(axis=0)
    y = labels(matrix[:, :10])
    contender = ours(frame(matrix, y), estimator={"kind": "logistic", "penalty": {"kind": "l1", "strength": "cv"}})
    strengths = np.array(contender.run().summary.tuning.strengths)
    by_glum = {"family": "binomial", "l1_ratio": 1, "alphas": strengths / len(y), "cv": 5}
    by_scikit_learn = {"Cs": 1 / strengths, "l1_ratios": [1], "cv": 5, "scoring": "neg_log_loss", "solver": "liblinear"}
    peers = {
        "glum": Contender(
            lambda: GeneralizedLinearRegressorCV(**by_glum).fit(matrix, y),
            lambda fit: fit.predict(matrix[:COMPARED_ROWS]),
        ),
        "scikit-learn liblinear": Contender(
            lambda: LogisticRegressionCV(**by_scikit_learn, intercept_scaling=100).fit(matrix, y),
            lambda fit: fit.predict_proba(matrix[:COMPARED_ROWS])[:, 1],
        ),
    }
    work = f"Lasso path with 5 folds, {len(y):,} × {matrix.shape[1]}"
    return race(work, contender, peers, 3, 0.15, note="the same strengths, other folds")


CASES = [logistic, other_links, wide, categories, small, softmax, lasso_path]
