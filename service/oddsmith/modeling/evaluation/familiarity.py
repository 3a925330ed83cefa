"""How a table stands to a model's training rows: the very same, drifted, or with levels or gaps that are new."""

import numpy as np

from oddsmith.modeling.evaluation.answers import Drift
from oddsmith.modeling.evaluation.candidates import Candidate
from oddsmith.modeling.evaluation.scored import Scored
from oddsmith.modeling.evaluation.truth import Truth
from oddsmith.modeling.examples import is_missing
from oddsmith.schemas import Notice, listed
from oddsmith.stats.averages import dot
from oddsmith.stats.drift import stability_index
from oddsmith.stats.threads import in_threads
from oddsmith.tables import beyond_span
from oddsmith.tables.columns import UNSEEN, Columns

LARGE_SHIFT = 0.25
LEAST_ROWS = 300
"""On fewer rows, chance alone can give a large index."""
THREADED_ROWS = 50_000
DECISIVE_ODDS = 100
"""Labels drawn under the prior favour other shares by this much in at most one table of as many."""
LEAST_PRIOR_SHIFT = 0.1
"""In log-odds. A prior that is nearer than this to training's shares corrects next to nothing."""


def measure_drift(candidate: Candidate, truth: Truth, notices: list[Notice]) -> list[Drift] | None:
    """Over all the rows sent, since those that have a label yet may not be typical."""
    model, inputs = candidate.model, candidate.inputs
    if model is None or inputs is None:
        return None

    def index(at: int) -> Drift:
        column = model.baseline.columns[at]
        sizes = column.bin_sizes(inputs.values[at], truth.weighting.weights)
        return Drift(column=column.name, psi=stability_index(np.array(column.shares), sizes))

    positions = range(len(model.baseline.columns))
    drift = in_threads(index, positions) if inputs.rows > THREADED_ROWS else list(map(index, positions))
    shifted = [each.column for each in drift if each.psi > LARGE_SHIFT]
    rows = int(np.count_nonzero(~truth.weightless))
    if shifted and min(rows, model.baseline.rows) >= LEAST_ROWS:
        message = f"The values of {listed(shifted)} are far from those in training (PSI above {LARGE_SHIFT})."
        notices.append(Notice(code="drift", message=message, columns=shifted))
    return drift


def familiarity_notices(candidate: Candidate, truth: Truth) -> list[Notice]:
    model, inputs, scored = candidate.model, candidate.inputs, candidate.scored
    if model is None or inputs is None:
        return []
    features = Columns(model.summary.features, inputs.values[: len(model.summary.features)], inputs.rows)
    labelled = features if truth.used is None else features.take(truth.used)
    if truth.weightless.any():
        features = features.take(np.flatnonzero(~truth.weightless))
    notices = _sample_share_notices(candidate.name, scored)
    if model.baseline.recognises(labelled, scored.labels, scored.classes):
        message = (
            f"This is the table that '{candidate.name}' was trained on, so its figures are optimistic. "
            "Use rows that it has not seen, or cross-validation."
        )
        notices.append(Notice(code="training_data", message=message))
    pairs = list(zip(features.features, features.values, strict=True))
    if new := [feature.name for feature, values in pairs if feature.levels and values.min() == UNSEEN]:
        message = (
            f"'{candidate.name}' did not see some levels of {listed(new)} in training, and scores them as average."
        )
        notices.append(Notice(code="unseen_levels", message=message, columns=new))
    if gapped := [feature.name for feature, values in pairs if not feature.missing and is_missing(values).any()]:
        message = f"'{candidate.name}' saw no empty cells in {listed(gapped)} in training, and scores them as average."
        notices.append(Notice(code="missing_values", message=message, columns=gapped))
    if beyond := [
        feature.name for feature, values in pairs if feature.span and beyond_span(values, feature.span).any()
    ]:
        message = f"'{candidate.name}' scores dates of {listed(beyond)} beyond those of training as the nearest one."
        notices.append(Notice(code="dates_beyond_training", message=message, columns=beyond))
    return notices


def _sample_share_notices(name: str, scored: Scored) -> list[Notice]:
    """Where the labels are far likelier under the class shares of training than under `population_prior`."""
    shift = scored.rule.shift
    if shift is None or np.ptp(shift) < LEAST_PRIOR_SHIFT:
        return []
    cases = scored.total
    if scored.sampling and scored.weights is not None:
        cases = scored.total**2 / dot(scored.weights, scored.weights)
    log_likelihood_ratio = -cases * dot(scored.class_weights / scored.total, shift)
    if log_likelihood_ratio < np.log(DECISIVE_ODDS):
        return []
    message = (
        f"'{name}' corrects its probabilities to a `population_prior`, but the class shares of this table are nearer "
        "those of its training rows. The figures take the table as the population, so log loss, calibration, "
        "precision and costs mislead. Evaluate a sample of the population, or give sampling `weights` that restore it."
    )
    return [Notice(code="sample_shares", message=message)]
