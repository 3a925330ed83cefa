import json

import numpy as np
import polars as pl
from hypothesis import given, reject, settings
from hypothesis import strategies as st

import oddsmith
from oddsmith.errors import InvalidInput

SCHEMES = [
    {"folds": 2},
    {"folds": 3, "repeats": 2},
    {"folds": "loo"},
    {"holdout": 0.3, "repeats": 2},
    {"groups": "g", "folds": 2},
    {"groups": "g", "folds": "loo"},
    {"groups": "g", "holdout": 0.3},
    {"time": "g", "folds": 2},
    {"time": "g", "holdout": 0.1},
    {"fold_column": "g"},
    {"cluster": "g", "folds": 2},
    {"cluster": "g", "folds": "loo", "weight_kind": "frequency"},
    {"folds": 3, "weight_kind": "frequency"},
    {"holdout": 0.3, "weight_kind": "sampling"},
]
ESTIMATORS = [
    {"estimator": ["softmax", "lda"]},
    {"estimator": ["qda", {"kind": "naive_bayes", "smoothing": 0}], "unlabeled": "use"},
    {"estimator": [{"kind": "counting", "smoothing": 0}, "softmax"], "features": ["level"]},
    {"estimator": {"kind": "softmax", "penalty": "l2"}},
]
DECISIONS = [None, {"min_confidence": 0.8}, {"loss": "squared", "reject_cost": 0.2}, {"population_prior": 0.1}]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 10**6),
    weights=st.sampled_from([[1], [0, 1, 3], [0.5, 2], [1, 1e7]]),
    scheme=st.sampled_from(SCHEMES),
    estimators=st.sampled_from(ESTIMATORS),
    decision=st.sampled_from(DECISIONS),
)
def test_a_tiny_table_gets_a_finite_answer_or_a_refusal(seed, weights, scheme, estimators, decision):
    random = np.random.default_rng(seed)
    rows = random.integers(3, 25)
    cells = {"x": [None, 0, 1, 2.5], "level": [None, "a", "b", "c"], "g": range(6), "w": list(map(float, weights))}
    cells["y"] = [None, 0, 0, 1, 1, 2, 2][: random.choice([5, 7])]
    columns = {name: [values[at] for at in random.integers(len(values), size=rows)] for name, values in cells.items()}
    options = {"target": "y", "weights": "w", "decision": decision, "out_of_fold": True} | scheme | estimators
    try:
        report = oddsmith.cross_validate(pl.DataFrame(columns, strict=False), **options)
    except InvalidInput:
        reject()
    json.dumps(report.model_dump(), allow_nan=False)
    explained = any(warning.code == "undefined_metric" for warning in report.warnings)
    for figures in (part for each in (*report.results, *report.differences) for part in (each.mean, each.std_error)):
        assert explained or None not in figures.values()
