"""What /cv and the tuning of a penalty share: how examples are dealt into folds, and what to say of it."""

import numpy as np
import polars as pl
from numpy.random import Generator

from oddsmith.modeling.examples import Examples
from oddsmith.modeling.weights import MAX_PATTERNS_PER_ROW, Hashes, count_cells, hash_rows
from oddsmith.schemas import Notice
from oddsmith.stats.arrays import Indices, Integers, take_optional
from oddsmith.stats.averages import sums_by
from oddsmith.stats.folds import UNTESTED, count_distinct, cut_periods, deal_groups
from oddsmith.tables.columns import MISSING

MAX_ROWS_PER_CELL = 10
DEAL_COPIES = "If the weights count separate cases, set `weight_kind` to `frequency`, which deals them one by one."


def folds_by_group(
    examples: Examples, groups: Integers, labels: Integers, folds: int | float, random: Generator
) -> Indices:
    """Each row's fold. Rows without a label go with their group, so that no fold learns from a group that it tests."""
    labelled = labels != MISSING
    present, codes = np.unique(groups[labelled], return_inverse=True)
    counts = take_optional(examples.frequencies, labelled)
    dealt = np.full(groups.max() + 1, UNTESTED)
    dealt[present] = deal_groups(codes, labels[labelled], counts, folds, random)
    return dealt[groups]


def number_periods(examples: Examples) -> Indices:
    """Each row's position among the distinct times."""
    assert examples.times is not None
    return np.unique(examples.times, return_inverse=True)[1]


def folds_in_time(examples: Examples, periods: Indices, folds: int | float) -> Indices:
    """Each row's fold, which is to be trained on the earlier ones."""
    return cut_periods(sums_by(periods, examples.frequencies), folds)[periods]


def keeps_counts_whole(examples: Examples) -> bool:
    """Whether folds part no row although it may be several cases, only because nobody said that it is."""
    if examples.recipe.weight_kind is not None or examples.frequencies is None:
        return False
    by_row = examples.fold_groups is None and examples.times is None and examples.given_folds is None
    return by_row and examples.frequencies.max() > 1


def remedy_for_counts(examples: Examples) -> str:
    """A sentence to add to an error that too few rows have caused."""
    return f" Each weighted row stays whole. {DEAL_COPIES}" if keeps_counts_whole(examples) else ""


def count_patterns(examples: Examples, folds: int | float) -> Indices | None:
    """In a table of counts that folds keep whole, each row's combination of features, if there are enough to deal.

    A fold that took all of one class's cases from a combination, and left the others', would learn the opposite.
    """
    if not _is_whole_table_of_counts(examples):
        return None
    _, patterns = np.unique(_pattern_hashes(examples), return_inverse=True)
    by_class = (patterns[examples.labels == label] for label in range(len(examples.classes)))
    return patterns if min(map(count_distinct, by_class)) >= max(folds, 1 / folds) else None


def whole_count_warnings(examples: Examples, effect: str) -> list[Notice]:
    if not _is_whole_table_of_counts(examples):
        return []
    name = str(examples.recipe.weights)
    message = f"Each row stayed in one fold with all its weight in '{name}'. In a table of counts, {effect}."
    return [Notice(code="counts_kept_whole", message=f"{message} {DEAL_COPIES}", columns=[name])]


def _is_whole_table_of_counts(examples: Examples) -> bool:
    """Many combinations have several classes, and the rows are no survey's, which repeat each cell many times."""
    if not keeps_counts_whole(examples):
        return False
    patterns, cells = count_cells(_pattern_hashes(examples), examples.labels)
    return patterns <= MAX_PATTERNS_PER_ROW * cells and len(examples.labels) <= MAX_ROWS_PER_CELL * cells


def _pattern_hashes(examples: Examples) -> Hashes:
    return hash_rows([pl.Series(values) for values in examples.columns.values], len(examples.labels))


def split_cluster_warnings(examples: Examples, folds: Integers, cause: str) -> list[Notice]:
    """For folds that the clusters had no say in."""
    clusters = examples.clusters
    if clusters is None:
        return []
    fold_of_cluster = np.empty(clusters.max() + 1, np.intp)
    fold_of_cluster[clusters] = folds
    parted = count_distinct(clusters[folds != fold_of_cluster[clusters]])
    if not parted:
        return []
    name = str(examples.recipe.cluster)
    message = (
        f"{cause}, so {parted:,} of the {count_distinct(clusters):,} clusters in '{name}' have rows in more than one "
        "fold. That suits new rows of the same clusters, and is optimistic for new clusters."
    )
    return [Notice(code="clusters_split", message=message, columns=[name])]


def tuning_warnings(examples: Examples, folds: int) -> list[Notice]:
    """For a model whose penalty was tuned on so many folds."""
    if examples.times is None:
        return whole_count_warnings(examples, "that can make the tuned penalty far too strong")
    dealt = folds_in_time(examples, number_periods(examples), folds)
    return split_cluster_warnings(examples, dealt, "The penalty was tuned forward in `time`")
