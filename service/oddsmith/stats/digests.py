"""Checksums of labelled columns that no order of the rows changes. They recognise a table, and guard no secret."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddsmith.stats.arrays import Integers
from oddsmith.stats.threads import in_threads, thread_count

Words = NDArray[np.uint64]

BLOCK_ROWS = 32_768
ODD = np.uint64(0x9E3779B97F4A7C15)


def digest_columns(columns: list[NDArray[Any]], labels: Integers) -> list[int]:
    """For each column, the sum over rows of a hash of the cell times a key for the row's label, modulo 2⁶⁴.

    A NaN counts by its bits, so callers replace it first.
    """
    rows = len(labels)
    keys = _scramble(np.arange(1, int(labels.max(initial=0)) + 3, dtype=np.uint64)) | np.uint64(1)
    if rows <= BLOCK_ROWS:
        row_keys, step = keys[labels], BLOCK_ROWS * 8 // max(rows, 1)
        groups = (np.array(columns[at : at + step], np.float64) + 0.0 for at in range(0, len(columns), step))
        return [digest for cells in groups for digest in np.vecdot(_scramble(cells.view(np.uint64)), row_keys).tolist()]

    # Among this many rows changes do not cancel by chance, so the cells need no scrambling.
    def run(thread: int) -> Words:
        sums, buffer = np.zeros(len(columns), np.uint64), np.empty(BLOCK_ROWS)
        for start in range(thread * BLOCK_ROWS, rows, thread_count() * BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            row_keys = keys.take(labels[block])
            sums += np.array([_digest_block(column[block], row_keys, buffer) for column in columns], np.uint64)
        return sums

    return np.sum(in_threads(run, range(thread_count())), axis=0).tolist()


def _digest_block(cells: NDArray[Any], keys: Words, buffer: NDArray[np.float64]) -> np.uint64:
    words = np.add(cells, 0.0, out=buffer[: len(cells)]).view(np.uint64)  # adding 0 turns -0 into 0
    words >>= np.uint64(20)  # room for the signs and exponents to add up
    return np.einsum("i,i", words, keys)


def _scramble(words: Words) -> Words:
    for _ in range(2):
        words ^= words >> np.uint64(32)
        words *= ODD
    words ^= words >> np.uint64(29)
    return words
