"""A seeded synthetic table with every type of column, for tests that run over many kinds."""

import numpy as np
import polars as pl


def mixed_table(rows=240, classes=2, seed=0, missing=True):
    """The numbers `x`, `size` (above 0) and `flag` (0 or 1), `colour`, `member`, the date `day`, and the class `y`."""
    random = np.random.default_rng(seed)
    label = random.integers(classes, size=rows)
    effect = label / (classes - 1)
    table = pl.DataFrame(
        {
            "x": random.normal(effect, 1 + effect / 3),
            "size": random.lognormal(-effect / 4, 0.5),
            "flag": (random.random(rows) < 0.35 + 0.2 * effect).astype(int),
            "colour": np.array(["blue", "green", "red"])[(random.random(rows) * (3 + effect / 2)).astype(int) % 3],
            "member": random.random(rows) < 0.6 - 0.2 * effect,
            "day": pl.Series(random.integers(19_000, 19_700, rows) + 40 * label).cast(pl.Date),
            "y": np.array([f"class {at}" for at in range(classes)])[label],
        }
    )
    gapped = ("x", "flag", "colour") if missing else ()
    return table.with_columns(pl.when(pl.Series(random.random(rows) > 0.15)).then(name).alias(name) for name in gapped)


def probabilities(model, table, **options):
    return model.predict(table, **options).select("^probability_.*$").to_numpy()


def warning(model, code):
    return next((notice for notice in model.summary.warnings if notice.code == code), None)
