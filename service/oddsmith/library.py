"""The service's work with no server: tables and keyword options in, the service's own answers out."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import polars as pl

from oddsmith.errors import InvalidInput
from oddsmith.limits import Limits
from oddsmith.modeling import comparison, evaluation, sampling, training, validation
from oddsmith.modeling.model import Model
from oddsmith.modeling.options import TrainOptions
from oddsmith.tables import TableSource, read_table

Models = Model | Sequence[Model] | Mapping[str, Model]


def train(table: TableSource, *, limits: Limits | None = None, **options: Any) -> Model:
    """Fit a model, under the options of /train."""
    parsed = TrainOptions.parse(options)
    return training.train(read_table(table, parsed, limits or Limits()), parsed)


def evaluate(
    model: Models | TableSource | None,
    table: TableSource | None = None,
    *,
    limits: Limits | None = None,
    **options: Any,
) -> evaluation.Evaluation:
    """Evaluate one model or several, or given a table alone its column `scores`, under the options of /evaluate."""
    if table is None and "scores" not in options:
        raise InvalidInput("no_table", "Give a model and a labelled table, or a table with `target` and `scores`.")
    models, source = cast("tuple[Models | None, TableSource]", (None, model) if table is None else (model, table))
    parsed = evaluation.EvaluateOptions.parse(options)
    return evaluation.evaluate(_named(models), read_table(source, parsed, limits or Limits()), parsed)


def cross_validate(table: TableSource, *, limits: Limits | None = None, **options: Any) -> validation.CrossValidation:
    """Cross-validate, under the options of /cv."""
    parsed = validation.CvOptions.parse(options)
    return validation.cross_validate(read_table(table, parsed, limits or Limits()), parsed)[0]


def compare(models: Models) -> comparison.Comparison:
    """Likelihood-ratio tests and criteria for nested regressions."""
    return comparison.compare_nested(_named(models))


def sample(model: Model, *, limits: Limits | None = None, **options: Any) -> pl.DataFrame:
    """Draw synthetic rows from a generative model, under the options of /sample."""
    return sampling.sample(model, sampling.SampleOptions.parse(options), limits or Limits())


def load(path: str | Path) -> Model:
    """Read a model file, as `Model.save` and the service's export write it."""
    return Model.from_json(Path(path).read_bytes())


def _named(models: Models | None) -> Mapping[str, Model]:
    if isinstance(models, Mapping):
        return models
    listed = [models] if isinstance(models, Model) else models or []
    return {f"model {number}": model for number, model in enumerate(listed, 1)}
