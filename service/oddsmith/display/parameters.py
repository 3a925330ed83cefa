"""The parameters of a generative model."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from heapq import nlargest
from math import sqrt
from typing import TYPE_CHECKING, Any

from oddsmith.display import wording
from oddsmith.display.blocks import Column, Grid, figures, texts

if TYPE_CHECKING:
    from oddsmith.modeling.kinds.parameters import (
        AnyParameters,
        CountColumn,
        CountingParameters,
        LdaParameters,
        Matrix,
        NaiveBayesParameters,
        QdaParameters,
    )

SHOWN_COUNTS = 30


def parameter_grids(parameters: AnyParameters) -> Iterator[Grid]:
    priors = parameters.priors
    yield Grid.of("Class priors", texts("Class", priors), figures("Prior", priors.values()))
    yield from (grid for grid in _GRIDS[parameters.kind](parameters) if grid.columns[0].cells)


def _lda(lda: LdaParameters) -> Iterator[Grid]:
    spread = figures("Pooled sd", _deviations(lda.covariance)) if lda.covariance else None
    yield Grid.of("Class means", texts("Term", lda.terms), *_by_class(lda.means), spread)
    weights = {label: [lda.w0[label], *slopes] for label, slopes in lda.w.items()}
    yield Grid.of("Log-odds, as a linear function", texts("Term", ["(intercept)", *lda.terms]), *_by_class(weights))


def _qda(qda: QdaParameters) -> Iterator[Grid]:
    yield Grid.of("Class means", texts("Term", qda.terms), *_by_class(qda.means))
    if qda.covariances:
        deviations = {label: _deviations(matrix) for label, matrix in qda.covariances.items()}
        yield Grid.of("Standard deviations within classes", texts("Term", qda.terms), *_by_class(deviations))


def _naive_bayes(bayes: NaiveBayesParameters) -> Iterator[Grid]:
    gaussian = [column for column in bayes.columns if column.distribution == "gaussian"]
    discrete = [
        column for column in bayes.columns if column.distribution == "bernoulli" or column.distribution == "categorical"
    ]
    counted = [column for column in bayes.columns if column.distribution == "multinomial"]
    moments = {
        label: [figure for column in gaussian for figure in (column.means[label], _root(column.variances[label]))]
        for label in bayes.priors
    }
    yield Grid.of(
        "Numbers, given the class",
        texts("Column", (column.name for column in gaussian for _ in range(2))),
        texts("Figure", ["mean", "sd"] * len(gaussian)),
        *_by_class(moments),
        stub=2,
    )
    yield Grid.of(
        "Probabilities of levels, given the class",
        texts("Column", (column.name for column in discrete for _ in column.levels)),
        texts("Level", (wording.label(level) for column in discrete for level in column.levels)),
        *_by_class({label: [p for column in discrete for p in column.probabilities[label]] for label in bayes.priors}),
        stub=2,
    )
    yield _multinomial(counted, list(bayes.priors))


def _multinomial(columns: list[CountColumn], classes: list[str]) -> Grid:
    """A vocabulary is too long to read, so the columns whose shares differ most between classes stand for it."""
    shown = columns
    note = ""
    if len(columns) > SHOWN_COUNTS:
        shown = nlargest(SHOWN_COUNTS, columns, key=_contrast)
        note = f"The {len(shown)} of {len(columns):,} columns that differ most between classes."
    return Grid.of(
        "Multinomial shares of the counts, given the class",
        texts("Column", (column.name for column in shown)),
        *_by_class({label: [column.probabilities[label] for column in shown] for label in classes}),
        note=note,
    )


def _contrast(column: CountColumn) -> float:
    """On the scale of square roots, a count's noise is the same for rare and common columns."""
    shares = column.probabilities.values()
    return sqrt(abs(max(shares))) - sqrt(abs(min(shares)))


def _counting(counting: CountingParameters) -> Iterator[Grid]:
    cells, seen = counting.cells, counting.cells_seen
    totals = (sum(cell.counts.values(), 0.0) for cell in cells)
    yield Grid.of(
        "Probabilities of classes, given the levels",
        *(texts(name, (wording.label(cell.levels[at]) for cell in cells)) for at, name in enumerate(counting.columns)),
        figures("Rows", (int(total) if total.is_integer() else total for total in totals)),
        *_by_class({label: [cell.probabilities[label] for cell in cells] for label in counting.priors}),
        note=f"The {len(cells):,} commonest of {seen:,} combinations." if seen > len(cells) else "",
        stub=len(counting.columns),
    )


def _by_class(vectors: Mapping[str, Sequence[float | None]]) -> Iterator[Column | None]:
    return (figures(label, vector) for label, vector in vectors.items())


def _deviations(covariance: Matrix) -> list[float | None]:
    return [_root(row[at]) for at, row in enumerate(covariance)]


def _root(variance: float | None) -> float | None:
    return None if variance is None or variance < 0 else sqrt(variance)


_GRIDS: dict[str, Callable[[Any], Iterator[Grid]]] = {
    "lda": _lda,
    "qda": _qda,
    "naive_bayes": _naive_bayes,
    "counting": _counting,
}
