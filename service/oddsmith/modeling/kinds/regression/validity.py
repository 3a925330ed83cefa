"""Which terms' tests and intervals would mislead, and are withheld."""

from dataclasses import dataclass

import numpy as np

from oddsmith.modeling.encodings import CategoryEncoding
from oddsmith.modeling.kinds.regression.coefficients import CoefficientTable
from oddsmith.modeling.kinds.regression.estimated import Estimated
from oddsmith.modeling.kinds.regression.weak_prior import two_values
from oddsmith.stats.arrays import Flags, Integers
from oddsmith.stats.sandwich import rest_on_one_cluster

AGREEMENT = 0.25
"""In standard errors of the imputed fit."""
LARGEST_ERROR_RATIO = 1.1
"""Fewer complete rows can land near a biased estimate by luck, so they must be about as precise."""


@dataclass(frozen=True)
class Validity:
    """Its arrays are equations by the columns of the terms' design."""

    on_few_clusters: Flags
    """The terms that rest mostly on one or two clusters, whose variance the sandwich cannot see."""
    unconfirmed: Flags
    """The terms of an imputed fit that the complete rows do not bear out."""
    imputed: Flags
    """The terms that have imputed cells or mark them."""

    @classmethod
    def of(cls, table: CoefficientTable, complete: CoefficientTable | None = None) -> "Validity":
        estimated, terms = table.estimated, table.estimated.terms
        shape = table.estimates.shape
        gapped = set(estimated.imputed_features)
        imputed = np.zeros(shape, bool)
        unconfirmed = np.zeros(shape, bool)
        if gapped:
            columns = terms.columns_of(effect for effect in terms.blueprint.effects if gapped.intersection(effect))
            imputed = np.broadcast_to(columns, shape)
            unconfirmed = np.ones(shape, bool) if complete is None else ~_agreeing(table, complete)
        on_few_clusters = np.zeros(shape, bool)
        if estimated.standard_errors == "cluster" and np.isfinite(table.errors).any():
            on_few_clusters |= _compare_lone_levels(estimated) | _lean_on_one_cluster(table)
        return cls(on_few_clusters, unconfirmed, imputed)

    @property
    def withheld(self) -> Flags:
        return self.on_few_clusters | self.unconfirmed

    def is_biased_by_gaps(self, tested: Flags) -> bool:
        """For a joint test of these parameters. It is sound if the model without them imputes nothing."""
        return bool(self.unconfirmed.ravel()[tested].any() and self.imputed.ravel()[~tested].any())


def _agreeing(table: CoefficientTable, complete: CoefficientTable) -> Flags:
    theirs = {name: column for column, name in enumerate(complete.names)}
    shared = [column for column, name in enumerate(table.names) if name in theirs]
    matching = [theirs[table.names[column]] for column in shared]
    errors = table.errors[:, shared]
    close = np.abs(table.estimates[:, shared] - complete.estimates[:, matching]) <= AGREEMENT * errors
    close &= complete.errors[:, matching] <= LARGEST_ERROR_RATIO * errors
    agreeing = np.zeros(table.estimates.shape, bool)
    agreeing[:, shared] = np.where(complete.separated[:, matching], table.separated[:, shared], close)
    return agreeing


def _lean_on_one_cluster(table: CoefficientTable) -> Flags:
    """Over the columns of the design."""
    estimated, design = table.estimated, table.estimated.terms.design
    assert estimated.examples.clusters is not None
    if not estimated.has_p_values:  # a prior keeps collinear terms, which have no information of their own
        return np.zeros(design.width, bool)
    combinations = np.eye(design.width)
    combinations[0] = table.origin
    return rest_on_one_cluster(design, combinations, estimated.examples.clusters)


def _compare_lone_levels(estimated: Estimated) -> Flags:
    """Over the columns of the design."""
    terms, clusters = estimated.terms, estimated.examples.clusters
    lone = np.zeros(len(terms.blueprint.means), bool)
    assert clusters is not None
    has_lone_reference = False
    for feature, encoding in enumerate(terms.blueprint.encodings):
        values = estimated.examples.columns.values[feature]
        span = terms.blueprint.effects[feature,]
        if isinstance(encoding, CategoryEncoding):
            by_level = _has_one_cluster(encoding.slots[values], clusters)
        elif ends := two_values(values):
            by_level = _has_one_cluster(np.where(np.isnan(values), 2, values == ends[1]), clusters)
        else:
            continue
        lone[span] = by_level[0] | np.resize(by_level[1:], span.stop - span.start)
        has_lone_reference |= bool(by_level[0] and span.start in terms.order)
    return np.append(has_lone_reference, lone[terms.order])


def _has_one_cluster(levels: Integers, clusters: Integers) -> Flags:
    """For each level, from 0."""
    some_cluster = np.zeros(levels.max() + 1, clusters.dtype)
    some_cluster[levels] = clusters
    return np.bincount(levels, clusters != some_cluster[levels]) == 0
