"""The sufficient statistics of Gaussian classes over a design's columns, in one sweep."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from oddsmith.stats.arrays import Flags, Floats, Indices, Integers
from oddsmith.stats.design import Block, Category, Design

FLAT = 1e-24
"""A variance this far below its column's own is rounding."""
CANCELLED = 1e-12
"""So is a difference of sums that is this small beside them."""
SAFE = 1e-6
"""A shortcut is trusted only where more than this share of a sum outlasts a subtraction."""


@dataclass(frozen=True)
class ClassMoments:
    """Weighted sums about one of each class's own rows, so that a small variance far from 0 keeps its digits.

    A group is the classes that share a covariance: all of them, or each alone.
    """

    anchors: Floats
    """Classes by columns."""
    counts: Floats
    sums: Floats
    squares: Floats
    """Groups by columns by columns."""

    def __add__(self, other: "ClassMoments") -> "ClassMoments":
        return ClassMoments(
            self.anchors, self.counts + other.counts, self.sums + other.sums, self.squares + other.squares
        )

    def __sub__(self, other: "ClassMoments") -> "ClassMoments":
        return ClassMoments(
            self.anchors, self.counts - other.counts, self.sums - other.sums, self.squares - other.squares
        )

    @property
    def pooled(self) -> bool:
        return len(self.squares) == 1

    @property
    def group_counts(self) -> Floats:
        return self.counts.sum(keepdims=True) if self.pooled else self.counts

    @cached_property
    def means(self) -> Floats:
        return self.anchors + self.sums / self.counts[:, None]

    @cached_property
    def covariances(self) -> Floats:
        """Each group's maximum-likelihood covariance."""
        drift = self.sums / np.sqrt(self.counts)[:, None]
        explained = drift.T @ drift if self.pooled else drift[:, :, None] * drift[:, None, :]
        return (self.squares - explained) / self.group_counts[:, None, None]

    @property
    def variances(self) -> Floats:
        return self.covariances.diagonal(axis1=1, axis2=2)

    @property
    def pooled_variances(self) -> Floats:
        return self.group_counts @ self.variances / self.counts.sum()

    @property
    def flat(self) -> Flags:
        """Groups by columns: where a column is constant within the group's classes."""
        squares = self.squares.diagonal(axis1=1, axis2=2) / self.group_counts[:, None]
        return self.variances <= FLAT + CANCELLED * squares

    def select(self, keep: Flags) -> "ClassMoments":
        if keep.all():
            return self
        squares = self.squares[:, keep][:, :, keep]
        return replace(self, anchors=self.anchors[:, keep], sums=self.sums[:, keep], squares=squares)


def typical_rows(labels: Integers, weights: Floats | None, classes: int) -> Indices:
    """One row of each class, and the heaviest, since a row that hardly counts may lie anywhere."""
    if weights is not None:
        heaviest = np.zeros(classes + 1)
        np.maximum.at(heaviest, labels, weights)
        labels = np.where(weights == heaviest[labels], labels, -1)
    rows = np.zeros(classes + 1, np.intp)
    rows[labels] = np.arange(len(labels))
    return rows[:classes]


def class_anchors(design: Design, labels: Integers, classes: int) -> Floats:
    """Classes by the columns after the intercept. Indicators that are kept as codes are anchored at 0."""
    rows, anchors = typical_rows(labels, design.weights, classes), np.zeros((classes, design.width - 1))
    cells = np.array([column[rows] for column in design.dense], np.float64).reshape(-1, classes).T
    anchors[:, : len(design.dense)] = (cells - design.center) * (1 / design.scale)
    return anchors


def memberships_of(block: Block, labels: Integers, classes: int) -> Floats:
    """Classes by the block's rows: each row's weight under its own class."""
    return block.weigh((labels == np.arange(classes)[:, None]).astype(np.float64))


def class_moments(design: Design, labels: Integers, anchors: Floats, *, pooled: bool) -> ClassMoments:
    classes, width = anchors.shape
    from_intercept = np.hstack([np.zeros((classes, 1)), anchors]).T

    def together(block: Block) -> tuple[Floats, Floats]:
        own = labels[block.rows]
        offsets = from_intercept[: len(block.dense)].take(own, axis=1, mode="clip")
        anchored = _with_dense(block, np.subtract(block.dense, offsets, out=offsets))
        sums = anchored.transposed(memberships_of(block, own, classes))
        return sums, anchored.packed_grams(block.weigh(np.ones((1, block.size))))

    def apart(block: Block) -> tuple[Floats, Floats]:
        own = labels[block.rows]
        order, sizes = own.astype(np.int16).argsort(kind="stable"), np.bincount(own, minlength=classes)
        ends = sizes.cumsum()
        matrix = (block.matrix() if design.categories else block.dense).take(order, axis=1, mode="clip")
        roots = None if design.weights is None else np.sqrt(design.weights[block.rows][order])
        grams = np.zeros((classes, width + 1, width + 1))
        for label in np.flatnonzero(sizes):
            span = slice(ends[label] - sizes[label], ends[label])
            rows = matrix[:, span]
            rows -= from_intercept[:, label, None]
            if roots is not None:
                rows *= roots[span]
            np.matmul(rows, rows.T, out=grams[label])
        return grams[:, 0].copy(), grams

    sums, grams = design.sweep(together, classes) if pooled else design.sweep(apart, 1 + width // 4)
    return ClassMoments(anchors, sums[:, 0], sums[:, 1:], (design.unpack(grams) if pooled else grams)[:, 1:, 1:])


def _with_dense(block: Block, dense: Floats) -> Block:
    categories = [Category(codes[block.rows], width) for codes, width in block.design.categories]
    design = replace(block.design, categories=categories, rows=block.size, weights=None, resident=dense)
    return design.block(slice(0, block.size))
