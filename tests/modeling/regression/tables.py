"""Synthetic tables for the regression tests, and ways to read a summary."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf

D = {"x": np.arange(8.0), "y": [0, 0, 1, 0, 1, 0, 1, 1]}
LINKS = {"logistic": sm.families.links.Logit, "probit": sm.families.links.Probit, "cloglog": sm.families.links.CLogLog}


def mixed(rows=600, seed=0, classes=2):
    """Two numbers, a category of few levels, one of many, and the target y."""
    random = np.random.default_rng(seed)
    few, many = random.integers(0, 3, rows), random.integers(0, 9, rows)
    a, b = random.normal(50, 10, rows), random.lognormal(0, 0.5, rows)
    signals = np.column_stack([(a - 50) / 10, np.log(b), few == 1, many / 9])
    scores = signals @ random.normal(0, 0.6, (4, classes)) + random.gumbel(size=(rows, classes))
    levels = np.array(list("pqrstuvwx"))
    return pd.DataFrame({"a": a, "b": b, "few": levels[few], "many": levels[many], "y": scores.argmax(axis=1)})


def glm(formula, table, kind="logistic", **fit):
    """statsmodels' fit. Its IRLS, like R's, reports the expected information."""
    family = sm.families.Binomial(LINKS[kind]())
    return smf.glm(formula, table, family=family).fit(**{"tol": 1e-13, "tol_criterion": "params", "maxiter": 300} | fit)


def by_term(model, field="estimate"):
    return {row.term: getattr(row, field) for row in model.summary.coefficients}


def renamed(series):
    """A statsmodels result, keyed by Oddsmith's names for the terms."""
    return {name.replace("[T.", "[").replace("Intercept", "(intercept)"): value for name, value in series.items()}


def probabilities(model, table, **options):
    return model.predict(table, **options)["probability"].to_numpy()


def warned(model):
    return {warning.code: warning.columns for warning in model.summary.warnings}


def one_hot(table):
    return pd.get_dummies(table.drop(columns="y"), drop_first=True, dtype=float)
