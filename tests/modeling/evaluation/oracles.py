"""Synthetic tables, and figures by brute force."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import oddsmith
from oddsmith.errors import InvalidInput


def scored_table(rows=300, seed=0, ties=False, weighted=False):
    random = np.random.default_rng(seed)
    signal = random.normal(-0.5, 1.5, rows)
    p, q = expit(0.7 * signal + 0.2), expit(signal + random.normal(size=rows))
    if ties:
        p, q = (each.round(1).clip(0.1, 0.9) for each in (p, q))
    weights = random.integers(0, 5, rows) if weighted else np.ones(rows, int)
    y = (random.random(rows) < expit(signal)).astype(int)
    return pl.DataFrame({"y": y, "p": p, "q": q, "w": weights, "part": random.choice(list("abc"), rows)})


def feature_table(rows=300, seed=0, classes=2):
    random = np.random.default_rng(seed)
    x, z, level = random.normal(size=rows), random.normal(size=rows), random.integers(0, 3, rows)
    scores = np.outer(x + 0.5 * level - 0.5, np.arange(classes)) + np.outer(z, np.arange(classes) % 2)
    y = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    return pl.DataFrame({"x": x, "z": z, "level": np.array(list("abc"))[level], "y": y})


def repeated(table, weights="w"):
    return table[np.repeat(np.arange(len(table)), table[weights].to_numpy())].drop(weights)


def report_on(table, **options):
    return oddsmith.evaluate(None, table, **{"target": "y", "scores": "p"} | options)


def delong(y, *scores):
    """The AUCs and their covariance, from every pair of a positive and a negative."""
    wins = np.array([(np.sign(each[y][:, None] - each[~y]) + 1) / 2 for each in scores])
    covariance = np.cov(wins.mean(axis=2)) / y.sum() + np.cov(wins.mean(axis=1)) / (~y).sum()
    return wins.mean(axis=(1, 2)), np.atleast_2d(covariance)


def leaves(value, path=""):
    """A nested answer as one mapping."""
    if not isinstance(value, dict | list | tuple):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {name: leaf for key, item in items for name, leaf in leaves(item, f"{path}/{key}").items()}


def assert_same(first, second, ignoring=(), tolerance=1e-9):
    first, second = (
        {path: leaf for path, leaf in leaves(each.model_dump()).items() if not set(path.split("/")) & set(ignoring)}
        for each in (first, second)
    )
    near = {path: pytest.approx(leaf, tolerance, tolerance) for path, leaf in second.items() if isinstance(leaf, float)}
    assert first == second | near


def messages(answer, code):
    return " ".join(warning.message for warning in answer.warnings if warning.code == code)


def refusal(call, *arguments, **options):
    with pytest.raises(InvalidInput) as caught:
        call(*arguments, **options)
    return caught.value
