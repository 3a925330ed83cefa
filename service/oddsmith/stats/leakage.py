"""Whether one column alone nearly determines the labels."""

import numpy as np

from oddsmith.stats.arrays import Flags, Floats, Integers

LEAST_CLASS_ROWS = 8
TAIL = 0.02
EXPLAINED = 0.9


def splits_classes(numbers: Floats, labels: Integers) -> Flags:
    """For each row of `numbers`, whether each class, but for its tails, keeps to a range of its own. NaN is last."""
    ranges = []
    for label in np.flatnonzero(np.bincount(labels) >= LEAST_CLASS_ROWS):
        ordered = numbers.compress(labels == label, axis=1)
        ordered.sort(axis=1)
        tail = int(TAIL * ordered.shape[1])
        ranges.append((ordered[:, tail], ordered[:, -1 - tail]))
    if len(ranges) < 2:
        return np.zeros(len(numbers), bool)
    ends = np.sort(np.array(ranges), axis=0)
    return np.logical_and.reduce(ends[:-1, 1] < ends[1:, 0])


def names_classes(codes: Integers, labels: Integers) -> bool:
    """Whether two rows with one code hardly ever differ in class. A code seen once explains nothing."""
    sizes = np.bincount(labels)
    if np.count_nonzero(sizes >= LEAST_CLASS_ROWS) < 2:
        return False
    counts = np.bincount(codes * len(sizes) + labels, minlength=(codes.max() + 1) * len(sizes)).reshape(-1, len(sizes))
    rows = counts.sum(axis=1)
    by_chance = 1 - sizes @ (sizes - 1) / (len(labels) * (len(labels) - 1))
    differing = np.where(rows > 1, 1 - np.vecdot(counts, counts - 1) / np.maximum(rows * (rows - 1), 1), by_chance)
    return bool((rows * differing).sum() <= (1 - EXPLAINED) * by_chance * len(labels))
