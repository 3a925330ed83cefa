"""Several models on the same rows, with paired tests."""

from dataclasses import dataclass
from itertools import combinations
from math import nan, sqrt

import numpy as np

from oddsmith.modeling.evaluation.answers import ComparedModel, ModelComparison, PairedTest, shown
from oddsmith.modeling.evaluation.candidates import Candidate
from oddsmith.modeling.evaluation.measures import Measures
from oddsmith.modeling.evaluation.scored import Scored
from oddsmith.schemas import Notice
from oddsmith.stats.arrays import Floats
from oddsmith.stats.averages import variance_of_mean
from oddsmith.stats.inference import critical_value, two_sided_p_value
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


def compare(entrants: list[Entrant], scored: Scored, notices: list[Notice]) -> ModelComparison:
    """`scored` is any entrant's, for the rows' labels, weights and clusters."""
    tests = []
    for first, second in combinations(entrants, 2):
        with np.errstate(invalid="ignore"):
            losses = np.nan_to_num(first.losses - second.losses, nan=np.inf, posinf=np.inf, neginf=np.inf)
        tests.append(_test(first, second, "roc_auc", *_auc_variance(first.influences - second.influences, scored)))
        tests.append(_test(first, second, "log_loss", *_loss_variance(losses, scored)))
    if any(test.p_value is None for test in tests):
        message = (
            "Some paired tests are undefined: the figure itself is, a class has fewer than two rows or clusters, "
            "or the difference is the same in every row."
        )
        notices.append(Notice(code="undefined_metric", message=message))
    models = [ComparedModel(model=each.name, **each.measures.figures()) for each in entrants]
    return ModelComparison(models=models, tests=tests)


def _auc_variance(influences: Floats, scored: Scored) -> tuple[float, int | None]:
    """With its degrees of freedom."""
    if scored.units is None:
        return delong_variance(influences, scored.labels, scored.weights), None
    return scored.units.auc_variance(influences, scored.labels)


def _loss_variance(losses: Floats, scored: Scored) -> tuple[float, int | None]:
    """With its degrees of freedom."""
    units = scored.units
    if units is None:
        return variance_of_mean(losses, scored.weights, frequencies=True), None
    return units.variance_of_mean(losses), units.degrees_of_freedom(units.count)


def _test(first: Entrant, second: Entrant, metric: str, variance: float, df: int | None) -> PairedTest:
    error = sqrt(variance)
    margin = critical_value(df) * error
    difference = first.measures.metrics[metric] - second.measures.metrics[metric]
    # Models that agree in every row give no evidence of a difference.
    z = difference / error if error else nan if difference else 0.0
    figures = {
        "difference": difference,
        "std_error": error,
        "z": z,
        "p_value": float(two_sided_p_value(z, df)),
        "ci_low": difference - margin,
        "ci_high": difference + margin,
    }
    return PairedTest(model=first.name, against=second.name, metric=metric, df=df, **shown(figures))
