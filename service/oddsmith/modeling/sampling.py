"""Synthetic rows from a generative model: a class, then its features."""

import numpy as np
import polars as pl
from pydantic import Field

from oddsmith.errors import invalid_option
from oddsmith.limits import Limits
from oddsmith.modeling.fitting import row_blocks
from oddsmith.modeling.model import Model
from oddsmith.schemas import Label, Options
from oddsmith.stats.arrays import Floats, Integers
from oddsmith.tables import Feature, find_label

MAX_SAMPLE_CELLS = 20_000_000
LARGEST = np.finfo(np.float64).max
FIRST_DAY, LAST_DAY = -354_285, 2_932_896
"""The years 1000 to 9999, which are written with four digits, in days since 1970."""


class SampleOptions(Options):
    rows: int = Field(10, ge=1)
    """How many rows to draw."""
    seed: int = Field(0, ge=0, lt=2**64)
    """The same seed gives the same rows."""
    class_: Label | None = Field(None, alias="class")
    """Draw rows of this class only. By default each row's class is drawn from the priors."""


def sample(model: Model, options: SampleOptions, limits: Limits) -> pl.DataFrame:
    """The model's features, then its target."""
    summary, random = model.summary, np.random.default_rng(options.seed)
    _check_size(options.rows, len(summary.features) + 1, limits)
    if options.class_ is None:
        labels = random.choice(len(summary.classes), options.rows, p=model.class_prior / model.class_prior.sum())
    else:
        labels = np.full(options.rows, find_label(options.class_, summary.classes, "class"))
    with np.errstate(all="ignore"):  # a number that overflows is brought back into range
        blocks = row_blocks(model.scorer, options.rows)
        drawn = [model.scorer.draw(labels[block.start : block.stop], random) for block in blocks]
    numbers, codes = (iter(np.concatenate(part).T) for part in zip(*drawn, strict=True))
    columns = {}
    for feature, baseline in zip(summary.features, model.baseline.columns, strict=True):
        if feature.type == "category":
            columns[feature.name] = _levels(feature, next(codes), random)
        elif feature.type == "date":
            # The edges of the training bins lie midway between two dates.
            whole = all((2 * edge).is_integer() for edge in baseline.edges)
            columns[feature.name] = _dates(next(numbers), feature.spelling.format, whole=whole)
        else:
            columns[feature.name] = pl.Series(next(numbers).clip(-LARGEST, LARGEST), nan_to_null=True)
    return pl.DataFrame(columns | {summary.target: _labels(summary.classes, labels)})


def _check_size(rows: int, columns: int, limits: Limits) -> None:
    most = min(limits.max_rows, min(limits.max_cells, MAX_SAMPLE_CELLS) // columns)
    if rows > most:
        detail = f"One sample from this model has at most {most:,} rows. Draw several, each with its own `seed`."
        raise invalid_option("rows", detail)


def _labels(labels: list[Label], codes: Integers) -> pl.Series:
    """MISSING, being -1, finds the null."""
    return pl.Series([*labels, None], strict=False).gather(codes)


def _levels(feature: Feature, codes: Integers, random: np.random.Generator) -> pl.Series:
    """The pool of rare levels gives one of its members, each as likely as the others."""
    if not feature.pooled:
        return _labels(feature.levels, codes)
    pool = len(feature.levels) - 1
    members = (codes == pool) * random.integers(len(feature.pooled), size=len(codes))
    return _labels(feature.levels[:pool] + feature.pooled, codes + members)


def _dates(days: Floats, pattern: str | None, *, whole: bool) -> pl.Series:
    """Text in the `format` of training, or else in ISO 8601, with a time of day only if training's dates had one."""
    seconds = pl.Series((days.round() if whole else days).clip(FIRST_DAY, LAST_DAY) * 86_400, nan_to_null=True)
    moments = (seconds.round().cast(pl.Int64) * 1000).cast(pl.Datetime("ms"))
    pattern = pattern or ("%Y-%m-%d" if whole else "%Y-%m-%dT%H:%M:%S")
    return moments.dt.replace_time_zone("UTC").dt.to_string(pattern)
