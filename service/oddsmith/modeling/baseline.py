"""What a model remembers of its training table: enough to measure drift and to know the table again, and no rows."""

from hashlib import sha256
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from oddsmith.modeling.examples import Examples, is_missing
from oddsmith.modeling.stored import Stored, require
from oddsmith.schemas import Label, Notice, label_text
from oddsmith.stats.arrays import Floats, Integers, class_totals, spread, take_optional
from oddsmith.stats.digests import digest_columns
from oddsmith.stats.drift import bin_sizes, decile_bins
from oddsmith.stats.leakage import names_classes, splits_classes
from oddsmith.stats.threads import take_rows
from oddsmith.tables import recode, reordered
from oddsmith.tables.columns import MISSING, UNSEEN, Columns, Feature, Values
from oddsmith.tables.types.missing import NA

SAMPLE_ROWS = 10_000
LEVEL_BINS = 20
GAP = 1.2345678901234567e-300
"""What a missing number is digested as, since NaN has many spellings."""


class ColumnBaseline(Stored):
    name: str
    reading: str
    """The column's type, pooling, order and markers. Digests of different readings cannot be compared."""
    digest: str
    edges: list[float]
    """For a number, the upper end of each bin but the last."""
    levels: list[int]
    """For a category, the codes with a bin of their own. All others share the next."""
    shares: list[Annotated[float, Field(ge=0, le=1)]]
    """Of each bin, then of the missing cells."""

    def bin_sizes(self, values: Values, weights: Floats | None) -> Floats:
        """The weight of other rows in each of the bins."""
        if values.dtype.kind == "f":
            return bin_sizes(values, self.edges, weights)
        return _level_sizes(_count_levels(values, weights, max(self.levels, default=0) + 1), self.levels)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        require(len(self.shares) == len(self.edges) + len(self.levels) + 2 <= LEVEL_BINS + 2, "bad bins")
        rising = self.edges == sorted(set(self.edges)) and self.levels == sorted(set(self.levels))
        require(rising and any(self.shares), "bad bins")
        return self


class Baseline(Stored):
    rows: int
    """The rows with a label."""
    labels: str
    weights: str | None
    columns: list[ColumnBaseline]

    def check(self, features: list[Feature]) -> None:
        require([each.name for each in self.columns] == [each.name for each in features], "bad baseline")
        for column, feature in zip(self.columns, features, strict=True):
            require(not (column.edges and feature.levels), "a category has bin edges")
            require(all(0 <= code < len(feature.levels) for code in column.levels), "a bin is not a level")

    def same_rows(self, other: "Baseline") -> bool:
        """Whether the labels, the weights and the columns that both have agree."""
        theirs = {(column.name, column.reading): column.digest for column in other.columns}
        return (self.labels, self.weights) == (other.labels, other.weights) and all(
            theirs.get((column.name, column.reading), column.digest) == column.digest for column in self.columns
        )

    def recognises(self, columns: Columns, labels: Integers, classes: list[Label]) -> bool:
        """Whether these are the training rows, with or without those that `missing: drop` left out."""
        if columns.rows > self.rows and columns.values:
            complete = np.ones(columns.rows, bool)
            for values in columns.values:
                complete &= ~is_missing(values)
            if np.count_nonzero(complete) == self.rows:
                columns, labels = columns.take(np.flatnonzero(complete)), labels[complete]
        labels, classes = _sorted_classes(labels, classes)
        if _digest_labels(labels, classes) != self.labels:
            return False
        # One column is enough to tell most other tables apart.
        known = [column.digest for column in self.columns]
        parts = (slice(1), slice(1, len(known)))
        return all(_digests([_filled(each) for each in columns.values[part]], labels) == known[part] for part in parts)


def learn_baseline(examples: Examples, features: list[Feature]) -> tuple[Baseline, list[Notice]]:
    """The baseline of the features that a model reads, and a warning if one of them gives the target away."""
    columns, labels, weights = recode(examples.columns, features), examples.labels, examples.weights
    if labels.min() == MISSING:
        labelled = np.flatnonzero(labels != MISSING)
        columns, labels, weights = columns.take(labelled), labels[labelled], take_optional(weights, labelled)
    labels, classes = _sorted_classes(labels, examples.classes)
    gapped = {feature.name for feature in examples.columns.features if feature.missing}
    cells = [
        _filled(values) if each.name in gapped else values
        for each, values in zip(features, columns.values, strict=True)
    ]
    digests = _digests(cells, labels)
    labels_digest = _digest_labels(labels, classes)
    weights_digest = None if weights is None or (weights == 1).all() else _digests([weights], labels)[0]

    rows = columns.rows
    if rows > SAMPLE_ROWS:
        sample = spread(rows, SAMPLE_ROWS)
        columns = Columns(columns.features, take_rows(columns.values, sample), len(sample))
        labels, weights = labels[sample], take_optional(weights, sample)
    binned = [_bin_column(*each, weights) for each in zip(features, digests, columns.values, strict=True)]
    baseline = Baseline(rows=rows, labels=labels_digest, weights=weights_digest, columns=binned)
    return baseline, _leakage(columns, binned, labels, examples.recipe.target)


def _sorted_classes(labels: Integers, classes: list[Label]) -> tuple[Integers, list[Label]]:
    """The same rows are the same in whatever order their classes are declared."""
    ordered = sorted(classes, key=lambda label: (isinstance(label, str), label))
    return reordered(labels, classes, ordered), ordered


def _filled(values: Values) -> Values:
    return np.where(gaps, GAP, values) if values.dtype.kind == "f" and (gaps := np.isnan(values)).any() else values


def _digests(columns: list[Values], labels: Integers) -> list[str]:
    return [f"{digest:016x}" for digest in digest_columns(columns, labels)]


def _digest_labels(labels: Integers, classes: list[Label]) -> str:
    counts = zip(map(label_text, classes), map(int, class_totals(labels, None, len(classes))), strict=True)
    return sha256(repr(list(counts)).encode()).hexdigest()[:16]


def _bin_column(feature: Feature, digest: str, values: Values, weights: Floats | None) -> ColumnBaseline:
    edges: list[float] = []
    levels: list[int] = []
    if feature.type == "category":
        counts = _count_levels(values, weights, len(feature.levels))
        levels = sorted(np.argsort(-counts[:UNSEEN], kind="stable")[:LEVEL_BINS].tolist())
        sizes = _level_sizes(counts, levels).tolist()
    else:
        ordered = np.sort(values)
        weights = None if weights is None else weights[values.argsort()]
        seen = int(ordered.searchsorted(np.nan))
        edges, sizes = decile_bins(ordered[:seen], None if weights is None else weights[:seen])
        sizes.append(len(values) - seen if weights is None else weights[seen:].sum())
    total = sum(sizes)
    shares = [size / total for size in sizes]
    return ColumnBaseline(
        name=feature.name, reading=_reading(feature), digest=digest, edges=edges, levels=levels, shares=shares
    )


def _reading(feature: Feature) -> str:
    reading = f"{feature.type}/{len(feature.pooled)}"
    own = feature.levels[: len(feature.levels) - bool(feature.pooled)]
    markers = [marker for marker in feature.missing_values if marker != NA]
    if own == sorted(own) and not markers:
        return reading
    return f"{reading}/{sha256(repr((own, markers)).encode()).hexdigest()[:8]}"


def _count_levels(codes: Values, weights: Floats | None, levels: int) -> Floats:
    """Indexed by code, so that UNSEEN and MISSING come last."""
    return np.roll(np.bincount(codes - UNSEEN, weights, levels - UNSEEN).astype(np.float64), UNSEEN)


def _level_sizes(counts: Floats, levels: list[int]) -> Floats:
    return np.array([*counts[levels], np.delete(counts, [*levels, MISSING]).sum(), counts[MISSING]])


def _leakage(columns: Columns, binned: list[ColumnBaseline], labels: Integers, target: str) -> list[Notice]:
    numbers = [at for at, feature in enumerate(columns.features) if feature.type != "category"]
    matrix = np.array([columns.values[at] for at in numbers]).reshape(len(numbers), columns.rows)
    leaking = {numbers[at] for at in np.flatnonzero(splits_classes(matrix, labels))}
    for at, (values, column) in enumerate(zip(columns.values, binned, strict=True)):
        # Categories, numeric codes and the pattern of missing cells can give the target away in any order.
        if values.dtype.kind != "f":
            codes = values.astype(np.intp) + 1
        elif column.shares[-1] or len(column.edges) < 9:
            codes = np.searchsorted([*column.edges, np.inf], values)
        else:
            continue
        if names_classes(codes, labels):
            leaking.add(at)
    return [
        Notice(
            code="leakage",
            message=f"'{name}' alone nearly determines '{target}'. If it is known only after the outcome, "
            "the model will fail on new rows: leave it out with `exclude`.",
            columns=[name],
        )
        for name in (columns.features[at].name for at in sorted(leaking))
    ]
