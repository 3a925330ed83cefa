"""Checksums of labelled columns that no order of the rows changes. They recognise a table, and guard no secret."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddsmith.stats.arrays import Integers
from oddsmith.stats.threads import in_threads

Words = NDArray[np.uint64]

FEW_ROWS = 32_768
BLOCK_CELLS = 131_072
ODD = np.uint64(0x9E3779B97F4A7C15)


def digest_columns(columns: list[NDArray[Any]], labels: Integers) -> list[int]:
    """For each column, the sum over rows of a cell's bits times a key for the row's label, modulo 2⁶⁴.

    A NaN counts by its bits, so callers replace it first.
    """
    keys = _scramble(np.arange(1, int(labels.max(initial=0)) + 2, dtype=np.uint64)) | np.uint64(1)
    if len(labels) <= FEW_ROWS:
        return _scrambled_sums(columns, keys[labels])

    def block_sums(start: int) -> Words:
        block = slice(start, start + BLOCK_CELLS)
        return _plain_sums([column[block] for column in columns], keys.take(labels[block]))

    return np.sum(in_threads(block_sums, range(0, len(labels), BLOCK_CELLS)), axis=0).tolist()


def _scrambled_sums(columns: list[NDArray[Any]], keys: Words) -> list[int]:
    """Among few rows, changes such as 4 and 7 for 5 and 6 could cancel in a plain sum."""
    step, digests = BLOCK_CELLS // len(keys), []
    for start in range(0, len(columns), step):
        cells = np.array(columns[start : start + step], np.float64) + 0.0  # which turns -0 into 0
        digests += np.vecdot(_scramble(cells.view(np.uint64)), keys).tolist()
    return digests


def _plain_sums(columns: list[NDArray[Any]], keys: Words) -> Words:
    """Doubling drops the sign bit, which tells -0 from 0, and the count of negatives stands in for it."""
    sums, negatives = np.zeros((2, len(columns)), np.uint64)
    for at, column in enumerate(columns):
        sums[at] = np.einsum("i,i", column.astype(np.float64, copy=False).view(np.uint64), keys)
        negatives[at] = np.count_nonzero(column < 0)
    return 2 * sums + negatives * ODD


def _scramble(words: Words) -> Words:
    for _ in range(2):
        words ^= words >> np.uint64(32)
        words *= ODD
    words ^= words >> np.uint64(29)
    return words
