"""Write examples/loans.csv, a synthetic table of 1,000 loans."""

from pathlib import Path

import numpy as np
import polars as pl

ROWS = 1000
REGION_EFFECTS = {"east": 0.0, "north": -0.3, "south": 0.6, "west": 0.1}


def loans() -> pl.DataFrame:
    random = np.random.default_rng(11)
    student = random.random(ROWS) < 0.3
    age = np.where(student, random.integers(18, 30, ROWS), random.integers(22, 70, ROWS))
    income = np.round(random.lognormal(np.where(student, 9.9, 10.6), 0.3), -2)
    balance = np.round(random.gamma(4, 230, ROWS) + 150 * student, 2)
    region = random.choice(list(REGION_EFFECTS), ROWS)
    log_odds = -3.6 + 0.0031 * balance - 0.015 * age - 1e-5 * income - 0.7 * student
    log_odds += [REGION_EFFECTS[name] for name in region]
    return pl.DataFrame(
        {
            "id": np.arange(1001, 1001 + ROWS),
            "age": age,
            "income": income.astype(int),
            "balance": balance,
            "student": np.where(student, "Yes", "No"),
            "region": region,
            "default": np.where(random.logistic(size=ROWS) < log_odds, "Yes", "No"),
        }
    )


if __name__ == "__main__":
    loans().write_csv(Path(__file__).parents[1] / "examples" / "loans.csv")
