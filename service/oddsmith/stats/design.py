"""The design matrix X, never formed whole: its products Xb, X'r and X'WX, over blocks of rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from oddsmith.stats.arrays import Flags, Floats, Indices, Integers
from oddsmith.stats.threads import in_threads, take_rows, thread_count

BLOCK_CELLS = 800_000
MIN_BLOCK_ROWS = 2048
MAX_BLOCK_ROWS = 32_768
PROBE_ROWS = 100
MAX_RESIDENT_CELLS = 12_000_000
MANY_WEIGHTINGS = 8
SHARED_PRODUCTS = 128
TAME_CENTER = 16
TAME_SCALE = 1e50


class Category(NamedTuple):
    """`width` indicator columns as codes: code k marks column k - 1, and code 0 marks none."""

    codes: Integers
    width: int


@dataclass(frozen=True)
class Design:
    """An intercept, then the `dense` columns less `center` over `scale`, then each category's indicators."""

    dense: list[NDArray[Any]]
    center: Floats
    scale: Floats
    categories: list[Category]
    rows: int
    weights: Floats | None
    resident: Floats | None = None
    """The intercept and the dense columns written out, which spares every sweep the gathering of them."""

    @classmethod
    def standardized(
        cls, dense: list[NDArray[Any]], categories: list[Category], rows: int, weights: Floats | None
    ) -> "Design":
        """A design whose dense columns have weighted mean 0 and population variance 1, or are all 0."""
        # Moments are taken about a typical value and in typical units, so that no square loses or overflows digits.
        probe = np.sort(_probe(dense, rows), axis=1)
        shift, unit = probe[:, probe.shape[1] // 2], probe[:, -1] - probe[:, 0]
        for flat in np.flatnonzero(unit == 0):
            unit[flat] = float(dense[flat].max()) - float(dense[flat].min()) or 1.0

        rough = cls(dense, shift, unit, categories, rows, weights)
        if rows * len(dense) <= MAX_RESIDENT_CELLS:
            rough = rough.in_memory()
        first, second = replace(rough, categories=[]).sweep(Block.moments)
        mean = first[1:] / first[0]
        deviation = np.sqrt(np.maximum(second[1:] / first[0] - mean**2, 0))
        deviation[deviation == 0] = 1
        center, scale = shift + unit * mean, unit * deviation
        if rough.resident is not None:
            rough.resident[1:] -= ((center - shift) / unit)[:, None]
            rough.resident[1:] *= 1 / deviation[:, None]
        return replace(rough, center=center, scale=scale)

    def in_memory(self) -> "Design":
        """The same design, `resident`."""
        if self.resident is not None:
            return self
        return replace(self, resident=self.by_row(lambda block: block.dense, 1 + len(self.dense)))

    def with_dense(self, dense: list[NDArray[Any]], center: Floats, scale: Floats) -> "Design":
        changed = replace(self, dense=dense, center=center, scale=scale, resident=None)
        return changed if self.resident is None else changed.in_memory()

    @cached_property
    def is_tame(self) -> bool:
        """Whether products can be taken of the columns as given, and centred and scaled after, at no real loss."""
        ordinary = (self.scale > 1 / TAME_SCALE) & (self.scale < TAME_SCALE)
        return bool((ordinary & (np.abs(self.center) <= TAME_CENTER * self.scale)).all())

    @cached_property
    def spans(self) -> list[slice]:
        """Where each category's columns are."""
        edges = accumulate((category.width for category in self.categories), initial=1 + len(self.dense))
        return [slice(start, stop) for start, stop in pairwise(edges)]

    @property
    def width(self) -> int:
        return self.spans[-1].stop if self.categories else 1 + len(self.dense)

    @property
    def diagonal_span(self) -> slice:
        """The widest category. No row has two of its levels, so its block of X'WX is diagonal."""
        return max(self.spans, key=lambda span: span.stop - span.start, default=slice(0, 0))

    @cached_property
    def total_weight(self) -> float:
        return float(self.rows if self.weights is None else self.weights.sum())

    @cached_property
    def means(self) -> Floats:
        """The weighted mean of each column of X."""
        counts = [np.bincount(codes, self.weights, width + 1)[1:] for codes, width in self.categories]
        return np.concatenate([[1], np.zeros(len(self.dense)), *(count / self.total_weight for count in counts)])

    @cached_property
    def deviations(self) -> Floats:
        """The population standard deviation of each column of X."""
        deviations = np.sqrt(self.means * np.maximum(1 - self.means, 0))
        deviations[1 : 1 + len(self.dense)] = 1
        return deviations

    @cached_property
    def probe(self) -> Floats:
        """The dense columns, as given, at the rows `probe_rows(self.rows)`."""
        return _probe(self.dense, self.rows)

    def take(self, rows: Indices, weights: Floats | None = None) -> "Design":
        """These rows in the same coordinates, under new `weights` if they are given."""
        if weights is None and self.weights is not None:
            weights = self.weights[rows]
        categories = [Category(codes[rows], width) for codes, width in self.categories]
        if self.resident is not None:
            resident, count = self.resident.take(rows, axis=1), len(self.dense)
            return Design(list(resident[1:]), np.zeros(count), np.ones(count), categories, len(rows), weights, resident)
        dense = take_rows(self.dense, rows)
        taken = Design(dense, self.center, self.scale, categories, len(rows), weights)
        return taken.in_memory() if len(rows) * len(dense) <= MAX_RESIDENT_CELLS else taken

    def select(self, keep: Flags) -> "Design":
        """The columns that `keep` marks, of which the intercept is always one."""
        dense = np.flatnonzero(keep[1 : 1 + len(self.dense)])
        categories = []
        for category, span in zip(self.categories, self.spans, strict=True):
            kept = keep[span]
            if kept.all():
                categories.append(category)
            elif kept.any():
                recoded = np.concatenate([[0], np.cumsum(kept) * kept]).astype(np.int32)
                categories.append(Category(recoded[category.codes], int(kept.sum())))
        columns = [self.dense[column] for column in dense]
        resident = None if self.resident is None else self.resident[np.append(0, 1 + dense)]
        return Design(columns, self.center[dense], self.scale[dense], categories, self.rows, self.weights, resident)

    def sweep(self, visit: Callable[["Block"], Sequence[Any]], outputs: int = 1) -> list[Any]:
        """The sums, over all blocks, of what `visit` returns. It works on `outputs` arrays as long as a block."""
        size = min(max(BLOCK_CELLS // (1 + len(self.dense) + 4 * outputs), MIN_BLOCK_ROWS), MAX_BLOCK_ROWS)
        size = min(size, max(64, BLOCK_CELLS // outputs))
        if self.rows <= size:
            return list(visit(self.block(slice(0, self.rows))))
        threads = thread_count()
        blocks = -(-self.rows // (size * threads)) * threads
        edges = [self.rows * block // blocks for block in range(blocks + 1)]

        def run(thread: int) -> list[Any]:
            buffer = np.empty((2, (1 + len(self.dense)) * (self.rows // blocks + 1)))
            share = range(thread * blocks // threads, (thread + 1) * blocks // threads)
            return _sums(visit(Block(self, slice(edges[at], edges[at + 1]), buffer)) for at in share)

        return _sums(in_threads(run, range(threads)))

    def block(self, rows: slice) -> "Block":
        return Block(self, rows, np.empty((2, (1 + len(self.dense)) * (rows.stop - rows.start))))

    def by_row(self, figures: Callable[["Block"], Floats], count: int, outputs: int = 1) -> Floats:
        """`count` figures by all rows, from those of each block. `outputs` is as in `sweep`."""
        found = np.empty((count, self.rows))

        def fill(block: Block) -> tuple[()]:
            found[:, block.rows] = figures(block)
            return ()

        self.sweep(fill, outputs)
        return found

    def linear(self, coefficients: Floats, *, tied: bool = False) -> Floats:
        """Xb over all rows, for each row b of `coefficients`."""
        count = len(coefficients)
        return self.by_row(lambda block: block.linear(coefficients, tied=tied), count, outputs=count)

    def gram(self) -> Floats:
        """X'WX under the rows' own weights. It is computed once, so callers do not write to it."""
        return self._gram

    def unpack(self, packed: Floats) -> Floats:
        """The matrices X'WX from `Block.packed_grams`."""
        count, dense = len(packed), 1 + len(self.dense)
        at = dense * dense
        if count < MANY_WEIGHTINGS:
            corner = packed[:, :at].reshape(count, dense, dense)
        else:
            at, places = dense * (dense + 1) // 2, np.zeros((dense, dense), np.intp)
            places[np.triu_indices(dense)] = np.arange(at)
            corner = packed.take(np.maximum(places, places.T), axis=1)
        if not self.categories:
            return corner
        grams = np.zeros((count, self.width, self.width))
        grams[:, :dense, :dense] = corner
        for rows, columns in [(slice(0, dense), slice(dense, self.width)), *combinations(self.spans, 2)]:
            part = grams[:, rows, columns]
            part[:] = packed[:, at : at + part[0].size].reshape(part.shape)
            grams[:, columns, rows] = part.mT
            at += part[0].size
        levels = np.arange(dense, self.width)
        grams[:, levels, levels] = grams[:, 0, dense:]
        return grams

    @cached_property
    def _gram(self) -> Floats:
        return self.unpack(self.sweep(lambda block: [block.packed_grams(block.weigh(np.ones((1, block.size))))])[0])[0]


def probe_rows(rows: int) -> slice:
    """A few rows from all over, for a first look that costs nothing."""
    return slice(None, None, max(1, rows // PROBE_ROWS) | 1)


def _probe(dense: list[NDArray[Any]], rows: int) -> Floats:
    chosen = probe_rows(rows)
    return np.array([column[chosen] for column in dense], np.float64).reshape(len(dense), len(range(rows)[chosen]))


def sum_by_code(categories: Sequence[tuple[Integers, int]], values: Floats) -> list[Floats]:
    """For each (codes, number of codes), the rows of `values` summed by code. Unlike bincount, this frees the GIL."""
    if not categories:
        return []
    edges = list(accumulate((size for _, size in categories), initial=0))
    marks = np.empty((len(values), len(categories)), np.int32)
    for (codes, _), start, column in zip(categories, edges, marks.T, strict=False):
        np.add(codes, start, out=column, casting="unsafe")
    starts = np.arange(0, marks.size + 1, len(categories), dtype=np.int32)
    indicators = csc_array((np.ones(marks.size), marks.ravel(), starts), (edges[-1], len(values)))
    return np.split(np.asarray(indicators @ values), edges[1:-1])


def _sums(each: Iterable[Sequence[Any]]) -> list[Any]:
    parts = iter(each)
    totals = list(next(parts))
    for part in parts:
        for position, value in enumerate(part):
            totals[position] += value
    return totals


class Block:
    """Consecutive rows of a design, held in cache. Every array here has the rows as its last axis."""

    def __init__(self, design: Design, rows: slice, buffer: Floats) -> None:
        self.design = design
        self.rows = rows
        self.size: int = rows.stop - rows.start
        self._count = 1 + len(design.dense)
        self._codes = [codes[rows].astype(np.intp) for codes, _ in design.categories]
        gathered, self._scratch = buffer[:, : self._count * self.size].reshape(2, self._count, self.size)
        # The dense columns as given, until something needs them standardised.
        self._raw: Floats | None = None
        if design.resident is None:
            np.concatenate([np.ones(self.size), *(column[rows] for column in design.dense)], out=gathered.ravel())
            self._raw = gathered

    @cached_property
    def dense(self) -> Floats:
        """The intercept and the standardised dense columns. Callers do not write to it."""
        if self.design.resident is not None:
            return self.design.resident[:, self.rows]
        dense, self._raw = self._raw, None
        assert dense is not None
        dense[1:] -= self.design.center[:, None]
        dense[1:] *= 1 / self.design.scale[:, None]
        return dense

    def weigh(self, values: Floats) -> Floats:
        weights = self.design.weights
        return values if weights is None else values * weights[self.rows]

    def linear(self, coefficients: Floats, *, tied: bool = False) -> Floats:
        """Xb for each row b of `coefficients`. `tied` is slower, and gives equal rows equal bits."""
        if tied:
            product = np.vecdot(coefficients[:, None, : self._count], self.dense.T)
        elif self._raw is None or not self.design.is_tame:
            product = coefficients[:, : self._count] @ self.dense
        else:
            slopes = coefficients[:, 1 : self._count] / self.design.scale
            product = np.column_stack([coefficients[:, 0] - slopes @ self.design.center, slopes]) @ self._raw
        for codes, span in zip(self._codes, self.design.spans, strict=True):
            effects = coefficients[:, span.start - 1 : span.stop].copy()
            effects[:, 0] = 0
            product += effects.take(codes, axis=1)
        return product

    def transposed(self, values: Floats) -> Floats:
        """X'v for each row v of `values`."""
        if self._raw is None or not self.design.is_tame:
            product = values @ self.dense.T
        else:
            product = values @ self._raw.T
            product[:, 1:] = (product[:, 1:] - product[:, :1] * self.design.center) / self.design.scale
        if not self._codes:
            return product
        levels = (
            [np.bincount(codes, row, category.width + 1)[1:] for row in values]
            for codes, category in zip(self._codes, self.design.categories, strict=True)
        )
        return np.hstack([product, *levels])

    def moments(self) -> tuple[Floats, Floats]:
        """The weighted sum of each dense column, and of its squares."""
        weights, columns = self.weigh(np.ones(self.size)), self._raw if self.design.is_tame else None
        if columns is None:
            return self.dense @ weights, np.vecdot(self.weigh(self.dense), self.dense)
        center, scale = np.append(0, self.design.center), np.append(1, self.design.scale)
        sums, squares = columns @ weights, np.vecdot(self.weigh(columns), columns)
        return (sums - center * sums[0]) / scale, (squares - center * (2 * sums - center * sums[0])) / scale**2

    def packed_grams(self, weights: Floats) -> Floats:
        """X'WX for each row of `weights`, none of which is negative. They are summed, then `Design.unpack`ed."""
        if len(weights) < MANY_WEIGHTINGS:
            weighted = (np.multiply(self.dense, root, out=self._scratch) for root in np.sqrt(weights))
            packed = np.array([(each @ each.T).ravel() for each in weighted])
        else:
            packed = np.hstack([weights @ products.T for products in self._products()])
        return np.hstack([packed, [self._count_levels(row) for row in weights]]) if self._codes else packed

    def _products(self) -> Iterator[Floats]:
        """Each product of two dense columns, a cacheful at a time, for many weightings to share."""
        products, filled = np.empty((SHARED_PRODUCTS + self._count, self.size)), 0
        for at, column in enumerate(self.dense):
            np.multiply(self.dense[at:], column, out=products[filled : (filled := filled + self._count - at)])
            if filled >= SHARED_PRODUCTS or at == self._count - 1:
                yield products[:filled]
                filled = 0

    def _count_levels(self, weights: Floats) -> Floats:
        sizes = [category.width + 1 for category in self.design.categories]
        categories = list(zip(self._codes, sizes, strict=True))
        weighted = np.multiply(self.dense.T, weights[:, None], out=self._scratch.reshape(self.size, -1))
        by_level = sum_by_code(categories, weighted)
        pairs = list(combinations(categories, 2))
        by_pair = sum_by_code([(a * columns + b, rows * columns) for (a, rows), (b, columns) in pairs], weights)
        tables = (sums.reshape(a[1], b[1])[1:, 1:] for sums, (a, b) in zip(by_pair, pairs, strict=True))
        return np.concatenate([np.vstack([sums[1:] for sums in by_level]).T, *tables], axis=None)

    def matrix(self) -> Floats:
        """These rows of X written out, one column to a row of the result."""
        indicators = (
            np.arange(1, category.width + 1)[:, None] == codes
            for codes, category in zip(self._codes, self.design.categories, strict=True)
        )
        return np.vstack([self.dense, *indicators])
