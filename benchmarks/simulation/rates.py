"""What happens over many draws of one condition."""

from typing import NamedTuple

import numpy as np

import oddsmith
from benchmarks.simulation.conditions import ROWS, SIGNAL

FRESH_TABLES = 25
"""So many times the training rows are drawn anew, to find a model's true log loss."""


class Rates(NamedTuple):
    rejected: float
    """How often the coefficient of `null` has p < 0.05."""
    column_rejected: float
    """The same for its likelihood-ratio test."""
    covered: float
    """How often the 95% interval of `signal` holds the truth."""


def error_rates(condition, draws, seed=0):
    """A reader takes a figure from the summary, and from `complete_rows` where the summary withholds it."""
    outcomes = []
    for draw in range(draws):
        table = condition.draw(np.random.default_rng([seed, draw]), ROWS)
        summary = oddsmith.train(
            table, target="y", include=["likelihood_ratio"] * _has_likelihood(condition), **condition.options
        ).summary
        fits = [summary, summary.complete_rows]
        null = _first(fits, "coefficients", "term", "null", "p_value")
        signal = _first(fits, "coefficients", "term", "signal", "ci_low")
        column = _first(fits, "column_tests", "column", "null", "lr_p_value")
        column_rejected = np.nan if column is None else column.lr_p_value < 0.05
        outcomes.append((null.p_value < 0.05, column_rejected, signal.ci_low < SIGNAL < signal.ci_high))
    return Rates(*np.mean(outcomes, axis=0).tolist())


def _has_likelihood(condition):
    return "estimator" not in condition.options


def _first(fits, table, key, name, figure):
    rows = (row for fit in fits if fit for row in getattr(fit, table) or [])
    return next((row for row in rows if getattr(row, key) == name and getattr(row, figure) is not None), None)


def cv_gap(condition, draws, seed=1):
    """The mean of /cv's log loss less that of the refitted model on fresh rows, and its standard error."""
    gaps = []
    for draw in range(draws):
        random = np.random.default_rng([seed, draw])
        report = oddsmith.cross_validate(condition.draw(random, ROWS), target="y", refit=True, **condition.options)
        fresh = oddsmith.evaluate(report.refitted, condition.draw(random, FRESH_TABLES * ROWS))
        gaps.append(report.results[0].mean["log_loss"] - fresh.metrics["log_loss"])
    return float(np.mean(gaps)), float(np.std(gaps, ddof=1) / np.sqrt(draws))
