"""The peers' regressions, each with its fastest settings that still reach the optimum."""

import warnings

import numpy as np
import polars as pl
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import LogisticRegression

import oddsmith
from benchmarks.harness import Contender

COMPARED_ROWS = 2000
LINKS = {"logistic": sm.families.links.Logit, "probit": sm.families.links.Probit, "cloglog": sm.families.links.CLogLog}

warnings.simplefilter("ignore")


def ours(table: pl.DataFrame, **options) -> Contender:
    """Every contender's answer is its probabilities of the last class on the first rows."""

    def answer(model):
        return model.predict(table[:COMPARED_ROWS])[f"probability_{model.summary.classes[-1]}"]

    return Contender(lambda: oddsmith.train(table, target="y", **options), answer)


def scikit_learn(matrix, y, weights=None, solvers=("newton-cholesky", "lbfgs"), **options) -> dict[str, Contender]:
    def contender(solver):
        tolerance, iterations = (1e-6, 100) if solver == "newton-cholesky" else (1e-8, 5000)
        settings = {"C": np.inf, "solver": solver, "tol": tolerance, "max_iter": iterations} | options
        return Contender(
            lambda: LogisticRegression(**settings).fit(matrix, y, weights),
            lambda fit: fit.predict_proba(matrix[:COMPARED_ROWS])[:, -1],
        )

    return {f"scikit-learn {solver}": contender(solver) for solver in solvers}


def glum(table, y, weights=None, errors: str | None = None, **options) -> dict[str, Contender]:
    """`errors` is None, `model` or `robust`."""

    def run():
        settings = {"family": "binomial", "alpha": 0, "gradient_tol": 1e-7, "drop_first": True} | options
        fit = GeneralizedLinearRegressor(**settings).fit(table, y, weights)
        if errors:
            fit.std_errors(table, y, sample_weight=weights, robust=errors == "robust", expected_information=True)
        return fit

    return {"glum": Contender(run, lambda fit: fit.predict(table[:COMPARED_ROWS]))}


def statsmodels(matrix, y, kind="logistic", **fit) -> dict[str, Contender]:
    design = sm.add_constant(matrix)

    def run():
        if kind == "cloglog":
            result = sm.GLM(y, design, sm.families.Binomial(LINKS[kind]())).fit(**fit)
        else:
            result = {"logistic": sm.Logit, "probit": sm.Probit}[kind](y, design, check_rank=False).fit(disp=0, **fit)
        return result, result.bse

    return {"statsmodels": Contender(run, lambda result: result[0].predict(design[:COMPARED_ROWS]))}
