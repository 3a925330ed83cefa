"""Several models on the same rows, with paired tests."""

from dataclasses import dataclass
from itertools import combinations
from math import erfc, nan, sqrt

import numpy as np

from oddsmith.modeling.evaluation.answers import ComparedModel, ModelComparison, PairedTest, shown
from oddsmith.modeling.evaluation.candidates import Candidate
from oddsmith.modeling.evaluation.measures import Measures
from oddsmith.modeling.evaluation.truth import Truth
from oddsmith.schemas import Notice
from oddsmith.stats.arrays import Z_95, Floats
from oddsmith.stats.averages import variance_of_mean
from oddsmith.stats.ranking import delong_variance


@dataclass(frozen=True)
class Entrant:
    """What a comparison needs of a candidate."""

    name: str
    measures: Measures
    influences: Floats
    """Each row's on `roc_auc`, which for more than two classes is a mean of AUCs."""
    losses: Floats

    @classmethod
    def of(cls, candidate: Candidate, measures: Measures) -> "Entrant":
        scored = candidate.scored
        present = scored.class_weights > 0
        labels = [label for label in scored.ranked_classes if present[label] and present.sum() > 1]
        influences = np.full(len(scored.labels), 0.0 if labels else nan)
        for label in labels:
            influences += scored.rank(label).influences(scored.labels == label) / len(labels)
        return cls(candidate.name, measures, influences, scored.row_figures["log_loss"])


def compare(entrants: list[Entrant], truth: Truth, notices: list[Notice]) -> ModelComparison:
    tests = []
    for first, second in combinations(entrants, 2):
        with np.errstate(invalid="ignore"):
            losses = np.nan_to_num(first.losses - second.losses, nan=np.inf, posinf=np.inf, neginf=np.inf)
        variances = {
            "roc_auc": delong_variance(first.influences - second.influences, truth.labels, truth.weights),
            "log_loss": variance_of_mean(losses, truth.weights, frequencies=True),
        }
        tests += [_test(first, second, metric, sqrt(variance)) for metric, variance in variances.items()]
    if any(test.p_value is None for test in tests):
        message = (
            "Some paired tests are undefined: the figure itself is, a class has fewer than two rows, "
            "or the difference is the same in every row."
        )
        notices.append(Notice(code="undefined_metric", message=message))
    models = [ComparedModel(model=each.name, **each.measures.figures()) for each in entrants]
    return ModelComparison(models=models, tests=tests)


def _test(first: Entrant, second: Entrant, metric: str, error: float) -> PairedTest:
    difference = first.measures.metrics[metric] - second.measures.metrics[metric]
    # Models that agree in every row give no evidence of a difference.
    z = difference / error if error else nan if difference else 0.0
    figures = {
        "difference": difference,
        "std_error": error,
        "z": z,
        "p_value": erfc(abs(z) / sqrt(2)),
        "ci_low": difference - Z_95 * error,
        "ci_high": difference + Z_95 * error,
    }
    return PairedTest(model=first.name, against=second.name, metric=metric, **shown(figures))
