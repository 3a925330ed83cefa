"""How the rows of an evaluated table were sampled: their weights and their clusters."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from oddsmith.errors import invalid_option
from oddsmith.modeling.evaluation.options import EvaluateOptions
from oddsmith.modeling.model import Model
from oddsmith.modeling.recipe import KIND_WITHOUT_WEIGHTS, WeightKind
from oddsmith.modeling.weights import check_weights, guess_weight_kind, survey_warnings
from oddsmith.schemas import Notice
from oddsmith.stats.arrays import Floats, Integers
from oddsmith.tables import ColumnOptions, Feature, Table, read_features, read_labels, read_numbers
from oddsmith.tables.columns import MISSING
from oddsmith.tables.table import fold


@dataclass(frozen=True)
class Weighting:
    column: str | None = None
    kind: WeightKind | None = None
    weights: Floats | None = None
    """For each row of the table."""
    warnings: list[Notice] = field(default_factory=list)


@dataclass(frozen=True)
class Clustering:
    column: str | None = None
    clusters: Integers | None = None
    """For each row of the table. Those with an empty cell share the code MISSING."""

    def warnings(self, used_clusters: Integers | None) -> list[Notice]:
        if used_clusters is None or not (gaps := np.count_nonzero(used_clusters == MISSING)):
            return []
        message = f"'{self.column}' has {gaps:,} empty cells. Their rows count as one cluster in intervals and tests."
        return [Notice(code="missing_values", message=message, columns=[str(self.column)])]


def read_weighting(
    table: Table, target: str, labels: Integers, options: EvaluateOptions, models: Sequence[Model]
) -> Weighting:
    name = _column(table, options.weights, [model.summary.weights for model in models])
    if name is None:
        if options.weight_kind is not None:
            raise invalid_option("weight_kind", KIND_WITHOUT_WEIGHTS)
        return Weighting()
    if name == target:
        raise invalid_option("weights", f"'{target}' is the target, so it cannot also be the weights.")
    owner = next((model for model in models if fold(model.summary.weights or "") == fold(name)), None)
    weights = _read_weights(table, name, owner.roles.get("weights") if owner else None)
    if options.weight_kind is not None:
        return Weighting(name, options.weight_kind, weights)

    if owner and owner.summary.weight_kind:
        kind = owner.summary.weight_kind
        in_doubt = any(notice.code == "survey_weights" for notice in owner.summary.warnings)
    else:
        kind = guess_weight_kind(weights)
        in_doubt = kind == "frequency"
    return Weighting(name, kind, weights, survey_warnings(table, name, weights, target, labels) if in_doubt else [])


def read_clustering(table: Table, options: EvaluateOptions, models: Sequence[Model]) -> Clustering:
    name = _column(table, options.cluster, [model.summary.cluster for model in models])
    if name is None:
        return Clustering()
    _, clusters = read_labels(table, name, ColumnOptions(letter_case="keep"))
    return Clustering(name, clusters)


def _column(table: Table, given: str | None, trained: list[str | None]) -> str | None:
    """The one that was asked for, or else the first of the models' own that the table has."""
    name = given or next((name for name in trained if name and table.has(name)), None)
    return None if name is None else table.find(name)


def _read_weights(table: Table, name: str, trained: Feature | None) -> Floats:
    """`trained` is how a model read this column."""
    if trained:
        columns, _ = read_features(table, [trained.model_copy(update={"name": name})])
        [weights] = columns.values
    else:
        _, weights = read_numbers(table, name)
    check_weights(table, name, weights)
    return weights
