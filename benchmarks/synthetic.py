"""Seeded synthetic tables for the benchmarks."""

import numpy as np
import polars as pl


def correlated(rows: int, columns: int, seed: int = 0, correlation: float = 0.5) -> np.ndarray:
    """Standard normal columns, each correlated with its neighbour."""
    random = np.random.default_rng(seed)
    matrix = random.standard_normal((columns, rows))
    for column in range(1, columns):
        matrix[column] = correlation * matrix[column - 1] + np.sqrt(1 - correlation**2) * matrix[column]
    return np.ascontiguousarray(matrix.T)


def labels(matrix: np.ndarray, classes: int = 2, seed: int = 1, shift: np.ndarray | float = -0.5) -> np.ndarray:
    """Classes drawn from a softmax model of the columns; `shift` is added to the last class's score."""
    random = np.random.default_rng(seed)
    scores = matrix @ random.normal(0, 1 / np.sqrt(matrix.shape[1]), (matrix.shape[1], classes))
    scores[:, -1] += shift
    return (scores + random.gumbel(size=scores.shape)).argmax(axis=1)


def frame(matrix: np.ndarray, target: np.ndarray, **others: np.ndarray) -> pl.DataFrame:
    """Columns x0, x1, …, any others, and the target y."""
    columns = {f"x{at}": np.ascontiguousarray(column) for at, column in enumerate(matrix.T)}
    return pl.DataFrame(columns | others | {"y": target})
