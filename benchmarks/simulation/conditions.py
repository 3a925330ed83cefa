"""Synthetic tables in which `null` has no effect, `signal` a known one, and `z` confounds `null`."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from scipy.special import expit

ROWS = 800
SIGNAL = 0.5
CLUSTER_SIZE = 8

Draw = Callable[[np.random.Generator, int], pl.DataFrame]


@dataclass(frozen=True)
class Condition:
    name: str
    draw: Draw
    options: dict = field(default_factory=dict)
    has_tests: bool = True


def table(
    random,
    rows,
    *,
    gaps=0.0,
    confounding=1.0,
    weights=None,
    cluster_size=None,
    offset=False,
    rare_level=False,
    noise_columns=0,
):
    """Under clusters and under sampling, the truth is still the logistic model of the whole population."""
    z = random.normal(size=rows)
    columns = {"z": z, "null": confounding * z + random.normal(size=rows), "signal": random.normal(size=rows)}
    latent = random.logistic(size=rows)
    if cluster_size:
        cluster = np.arange(rows) // cluster_size
        # The rows of a cluster share much of their columns, and half of them share their luck.
        for name in ("null", "signal"):
            columns[name] = columns[name] + random.normal(size=rows)[cluster]
        latent = np.where(random.random(rows) < 0.5, random.logistic(size=rows)[cluster], latent)
        columns["cluster"] = cluster
    score = -0.5 + SIGNAL * columns["signal"] + z
    if offset:
        columns["exposure"] = random.normal(0, 0.5, rows) + 0.3 * columns["null"]
        score += columns["exposure"]
    y = score > latent
    if rare_level:
        site = random.choice(["north", "south"], rows).astype(object)
        is_rare = np.arange(rows) % ROWS < 3
        site[is_rare] = "rare"
        y |= is_rare
        columns["site"] = site.astype(str)
    if gaps:
        columns["z"] = np.where(random.random(rows) < gaps, np.nan, z)
    columns |= {f"noise{at}": random.normal(size=rows) for at in range(noise_columns)}
    drawn = pl.DataFrame(columns | {"y": y.astype(int)})
    return _weighted(drawn, weights, random)


def _weighted(drawn, kind, random):
    if kind == "sampling":
        # Events with a high `null` are sampled most, so an unweighted fit would find an effect.
        chance = 0.25 + 0.7 * expit(2 * drawn["null"].to_numpy() * drawn["y"].to_numpy() - 1)
        return drawn.with_columns(w=1000 / chance).filter(random.random(len(drawn)) < chance)
    if kind == "frequency":
        return drawn.group_by(drawn.columns, maintain_order=True).len("w")
    return drawn


def counts(random, rows):
    """A table of counts: each column has three values."""
    z = random.integers(-1, 2, rows)
    null = np.clip(z + random.integers(-1, 2, rows), -1, 1)
    signal = random.integers(-1, 2, rows)
    y = -0.5 + SIGNAL * signal + z > random.logistic(size=rows)
    return _weighted(pl.DataFrame({"z": z, "null": null, "signal": signal, "y": y.astype(int)}), "frequency", random)


def condition(name, options=None, *, has_tests=True, scale=1, **how):
    options = dict(options or {})
    if how.get("weights"):
        options["weights"] = "w"
    if how.get("cluster_size"):
        options["cluster"] = "cluster"
    if how.get("offset"):
        options["offset"] = "exposure"
    return Condition(name, lambda random, rows: table(random, rows * scale, **how), options, has_tests)


def penalty(kind):
    return {"estimator": {"kind": "logistic", "penalty": kind}}


CONDITIONS = [
    condition("Plain"),
    condition("Gaps in 25% of a strong confounder", gaps=0.25),
    condition("Gaps in 25% of a weak confounder", gaps=0.25, confounding=0.3),
    condition("Gaps in 70% of a weak confounder", gaps=0.7, confounding=0.3),
    condition("Gaps in 10% of a weak confounder", gaps=0.1, confounding=0.3),
    condition("Gaps in 2% of a strong confounder", gaps=0.02),
    Condition("Frequency weights", counts, {"weights": "w", "weight_kind": "frequency"}),
    condition("Sampling weights", weights="sampling", scale=2),
    condition("100 clusters", cluster_size=CLUSTER_SIZE),
    condition("20 clusters", cluster_size=40),
    condition("An offset", offset=True),
    condition("A separated level", rare_level=True),
    condition("Firth's penalty, with a separated level", penalty("firth"), rare_level=True),
    condition(
        "Gaps, sampling weights, 200 clusters, an offset and a separated level",
        gaps=0.25,
        weights="sampling",
        cluster_size=CLUSTER_SIZE,
        offset=True,
        rare_level=True,
        scale=2,
    ),
    condition(
        "A tuned ridge, with 100 clusters and 10 columns of noise",
        penalty("l2"),
        has_tests=False,
        cluster_size=CLUSTER_SIZE,
        noise_columns=10,
    ),
]
