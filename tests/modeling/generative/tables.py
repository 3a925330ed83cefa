"""Seeded tables of word counts."""

import numpy as np
import polars as pl


def word_counts(labels, words=40, seed=0):
    """Rows by words: a few are common, and the rarest are only ever 0 or 1. None is always 0."""
    labels = np.unique(labels, return_inverse=True)[1]
    tastes = np.random.default_rng(0).uniform(0.6, 1.4, (labels.max() + 1, words))
    rates = tastes * 1.5 / np.arange(1, words + 1)
    counts = np.random.default_rng(seed).poisson(rates[labels])
    counts[:, -8:] = counts[:, -8:] > 0
    counts[np.arange(words) % len(labels), np.arange(words)] = 1
    return counts


def word_frame(counts):
    return pl.DataFrame(counts, schema=[f"w{at}" for at in range(counts.shape[1])], orient="row")
