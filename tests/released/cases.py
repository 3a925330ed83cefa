"""The synthetic tables and the options of the pinned models."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np

FIRST_DAY = date(2022, 1, 1)


def synthetic_rows(count, seed):
    """Records of plain values, with a target of each type."""
    random = np.random.default_rng(seed)
    return [_row(random, position) for position in range(count)]


def _row(random, position):
    def in_turn(*levels):
        # Even a few rows then have every level.
        return levels[position % len(levels)]

    x, size, wear = random.normal(size=3).tolist()
    days = int(random.integers(730))
    row = {
        "x": round(x, 2),
        "amount": round(2500 * 1.8**size, 2),
        "wear": round(20 + 4 * wear, 1),
        "noise": round(random.normal(), 2),
        "visits": int(random.integers(3)),
        "colour": in_turn("red", "green", "blue"),
        "member": bool(random.random() < 0.4),
        "day": str(FIRST_DAY + timedelta(days)),
        "gappy": None if position % 7 == 1 else round(random.normal(5), 2),
        "shade": in_turn("dark", "light", None, "dark", "light"),
        "brand": f"rare {position % 36}" if position % 12 == 2 else str(random.choice(["acme", "bolt"])),
        "cover": in_turn("NA", "None", "basic", "full"),
        "town": in_turn("New Town", "Old Town", "Harbour", "Saint Léger"),
        "slot": in_turn("08:30", "12:00", "17:45", "23:15"),
        "age": 999 if position % 8 == 3 else int(random.integers(18, 80)),
        "copies": int(random.integers(1, 4)),
        "exposure": round(random.uniform(-0.5, 0.5), 2),
        "branch": f"branch {position % 11}",
    }
    signal = x + 0.5 * size + 0.4 * wear + days / 730 + 0.6 * (row["colour"] == "red") - 0.8
    score = signal + random.logistic()
    band = int(np.digitize(score, [-0.8, 0.8]))
    return row | {
        "late": "Yes" if score > 0 else "No",
        "lapsed": int(score > 0),
        "churned": score > 0,
        "grade": ["low", "middle", "top"][band],
        "claims": [0, 1, 5][band],
        "split": "Yes" if row["x"] > 0 else "No",
        "partly": None if position % 5 == 0 else ("Yes" if score > 0 else "No"),
    }


@dataclass
class Case:
    columns: list[str]
    options: dict = field(default_factory=dict)
    target: str = "late"
    spellings: dict[str, Callable] = field(default_factory=dict)
    """By column, how the training file and the scoring rows write a plain value."""
    extra_cells: list[dict] = field(default_factory=list)
    """Each makes one more scoring row, from the first."""

    def training_rows(self):
        helpers = [self.options[option] for option in ("weights", "cluster") if option in self.options]
        return _select(synthetic_rows(180, seed=1), [*self.columns, *helpers, self.target])

    def scoring_rows(self):
        rows = _select(synthetic_rows(8, seed=2), self.columns)
        return rows + [rows[0] | cells for cells in self.extra_cells]

    def written(self, rows):
        return [row | {name: spell(row[name]) for name, spell in self.spellings.items()} for row in rows]


def _select(rows, names):
    return [{name: row[name] for name in names} for row in rows]


def with_decimal_comma(number, pattern=".2f"):
    return format(number, pattern).translate(str.maketrans(",.", ".,"))


def _dated(pattern):
    return lambda day: date.fromisoformat(day).strftime(pattern)


def _penalised(kind, **penalty):
    return {"estimator": {"kind": "logistic", "penalty": {"kind": kind, **penalty}}}


PLAIN = ["x", "amount", "colour"]
GAPPY = ["x", "gappy", "shade", "member"]
UNKNOWN = [{"x": None}, {"colour": "mauve"}]
FAR_DAYS = [{"day": "2015-06-30"}, {"day": "2024-03-01"}, {"day": "2035-12-31"}]
CURVES = {"x": {"transform": "spline", "df": 3}, "amount": {"transform": "log"}}
INFERENCE = ["likelihood_ratio", "marginal_effects", "vif", "covariance"]

KINDS_AND_OPTIONS = {
    "logistic": Case(PLAIN, {"include": INFERENCE}, extra_cells=UNKNOWN),
    "logistic_gaps": Case(GAPPY, target="churned"),
    "logistic_gaps_dropped": Case(GAPPY, {"missing": "drop", "positive": "No"}),
    "logistic_clusters": Case(PLAIN, {"cluster": "branch", "columns": {"colour": {"reference": "red"}}}),
    "logistic_curves": Case(
        PLAIN,
        {"columns": CURVES, "interactions": [["x", "colour"]]},
        extra_cells=[{"x": -6.0}, {"x": 6.0}, *UNKNOWN],
    ),
    "logistic_selected": Case([*PLAIN, "noise", "visits"], {"select": "bic"}),
    "logistic_pooled": Case(["x", "brand"], {"min_count": 10}, extra_cells=[{"brand": "unheard of"}]),
    "logistic_separated": Case(["x", "colour"], target="split"),
    "logistic_firth": Case(PLAIN, _penalised("firth") | {"decision": {"threshold": 0.3}}),
    "logistic_l1": Case([*PLAIN, "noise"], _penalised("l1", strength="cv")),
    "logistic_l2": Case(PLAIN, _penalised("l2", strength=4) | {"decision": {"population_prior": 0.1}}),
    "logistic_elastic_net": Case(PLAIN, _penalised("elastic_net", strength=3, l1_ratio=0.4)),
    "logistic_costs": Case(PLAIN, {"decision": {"costs": {"Yes": {"No": 3}}, "reject_cost": 0.5}}),
    "probit_weights": Case(PLAIN, {"estimator": "probit", "weights": "copies", "standard_errors": "robust"}),
    "cloglog_offset": Case([*PLAIN, "exposure"], {"estimator": "cloglog", "offset": "exposure"}, target="lapsed"),
    "bayesian_logistic": Case(PLAIN, {"estimator": {"kind": "bayesian_logistic", "prior": {"sd": 1.5}}}),
    "softmax": Case(PLAIN, {"decision": {"min_confidence": 0.5}}, target="grade", extra_cells=UNKNOWN),
    "softmax_squared_loss": Case(
        ["x", "gappy"],
        {"estimator": {"kind": "softmax", "penalty": {"kind": "normal", "sd": 1}}, "decision": {"loss": "squared"}},
        target="claims",
    ),
    "lda": Case(PLAIN, {"estimator": {"kind": "lda", "priors": [0.8, 0.2]}, "columns": CURVES}, extra_cells=UNKNOWN),
    "lda_classes": Case(GAPPY, {"estimator": "lda", "weights": "copies"}, target="grade"),
    "qda": Case(["x", "wear", "member"], {"estimator": "qda", "unlabeled": "use"}, target="partly"),
    "qda_classes": Case(PLAIN, {"estimator": {"kind": "qda", "shrinkage": 0.2}}, target="grade", extra_cells=UNKNOWN),
    "naive_bayes": Case([*GAPPY, "colour"], {"estimator": "naive_bayes"}, extra_cells=UNKNOWN),
    "naive_bayes_classes": Case(
        ["x", "brand", "day"],
        {"estimator": {"kind": "naive_bayes", "smoothing": 0.5}, "min_count": 10},
        target="grade",
        extra_cells=FAR_DAYS,
    ),
    "counting": Case(["colour", "shade"], {"estimator": "counting"}, extra_cells=[{"colour": "mauve"}]),
    "counting_classes": Case(["visits", "member"], {"estimator": "counting"}, target="grade"),
    "intercept_only": Case(["noise"], {"select": "bic"}),
}

# A later version may read these cells in another way when it trains, but not for a model that is already made.
READINGS = {
    "levels_na_and_none": Case(["x", "cover"], extra_cells=[{"cover": None}]),
    "level_with_no_break_space": Case(["x", "town"], spellings={"town": lambda town: town.replace(" ", "\u00a0")}),
    "decimal_commas": Case(["x", "wear"], spellings={"x": with_decimal_comma, "wear": with_decimal_comma}),
    "thousands_commas": Case(["x", "amount"], spellings={"amount": "{:,.2f}".format}),
    "thousands_points": Case(["x", "amount"], spellings={"amount": lambda amount: with_decimal_comma(amount, ",.2f")}),
    "currency": Case(["x", "amount"], spellings={"amount": "${:,.2f}".format}),
    "unit": Case(["x", "wear"], spellings={"wear": "{} kg".format}),
    "percent_points": Case(["x", "wear"], {"percent": "points"}, spellings={"wear": "{}%".format}),
    "percent_fraction": Case(["x", "noise"], {"percent": "fraction"}, spellings={"noise": "{:.0%}".format}),
    "dates_day_first": Case(["x", "day"], spellings={"day": _dated("%d/%m/%Y")}, extra_cells=[{"day": "2023-02-01"}]),
    "dates_with_format": Case(
        ["x", "day"], {"columns": {"day": {"format": "%Y%m%d"}}}, spellings={"day": _dated("%Y%m%d")}
    ),
    "dates_beyond_training": Case(["x", "day"], extra_cells=FAR_DAYS),
    "time_of_day_as_category": Case(["x", "slot"]),
    "number_with_code_999": Case(["x", "age"]),
}

CASES = KINDS_AND_OPTIONS | READINGS
