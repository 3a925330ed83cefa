"""Reports and cross-validation, beside scikit-learn."""

import warnings

import numpy as np
import polars as pl
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneOut, PredefinedSplit, cross_val_predict

import oddsmith
from benchmarks import synthetic
from benchmarks.harness import Contender, race

COMPARED = ("accuracy", "f1", "roc_auc", "average_precision", "log_loss", "brier")


def _scores(rows):
    random = np.random.default_rng(0)
    p = expit(random.normal(-1, 1.5, rows))
    return (random.random(rows) < p).astype(np.int64), p


def _separate_calls(y, p, weights=None):
    """Fewer figures than a report holds: no intervals, calibration line, gains or thresholds."""
    flagged, weighted = p >= 0.5, {"sample_weight": weights}
    metrics.confusion_matrix(y, flagged, **weighted)
    metrics.roc_curve(y, p, **weighted)
    metrics.precision_recall_curve(y, p, **weighted)
    calibration_curve(y, p, n_bins=10, strategy="quantile")
    return [
        metrics.accuracy_score(y, flagged, **weighted),
        metrics.precision_recall_fscore_support(y, flagged, average="binary", **weighted)[2],
        metrics.roc_auc_score(y, p, **weighted),
        metrics.average_precision_score(y, p, **weighted),
        metrics.log_loss(y, p, **weighted),
        metrics.brier_score_loss(y, p, **weighted),
    ]


def _report(table, names=COMPARED, **options):
    return Contender(
        lambda: oddsmith.evaluate(None, table, target="y", **options),
        lambda report: [report.metrics[name] for name in names],
    )


def report():
    y, p = _scores(1_000_000)
    peer = Contender(lambda: _separate_calls(y, p))
    ours = _report(pl.DataFrame({"y": y, "p": p}), scores="p")
    return race("A full report on 1,000,000 rows", ours, {"scikit-learn": peer}, target=5)


def report_with_ties_and_weights():
    y, p = _scores(1_000_000)
    p, weights = p.round(3).clip(0.001, 0.999), np.arange(len(y)) % 5 + 1.0
    peer = Contender(lambda: _separate_calls(y, p, weights))
    ours = _report(pl.DataFrame({"y": y, "p": p, "w": weights}), scores="p", weights="w")
    return race("The same report with ties and weights", ours, {"scikit-learn": peer})


def report_by_segment():
    y, p = _scores(200_000)
    segment = np.arange(len(y)) % 200
    table = pl.DataFrame({"y": y, "p": p, "segment": segment})
    ours = Contender(
        lambda: oddsmith.evaluate(None, table, target="y", scores="p", by="segment"),
        lambda report: [[each.metrics[name] for name in COMPARED] for each in report.segments],
    )
    peer = Contender(lambda: [_separate_calls(y[at::200], p[at::200]) for at in range(200)])
    return race("Reports on 200 segments of 200,000 rows", ours, {"scikit-learn": peer})


def report_on_many_classes():
    random = np.random.default_rng(0)
    scores = random.normal(size=(100_000, 50))
    y, p = (scores + random.gumbel(size=scores.shape)).argmax(axis=1), softmax(scores, axis=1)

    def separate_calls():
        metrics.confusion_matrix(y, p.argmax(axis=1))
        return [
            metrics.f1_score(y, p.argmax(axis=1), average="macro"),
            metrics.roc_auc_score(y, p, multi_class="ovr"),
            metrics.average_precision_score(y, p),
            metrics.log_loss(y, p),
        ]

    names = ("macro_f1", "macro_roc_auc", "macro_average_precision", "log_loss")
    ours = _report(synthetic.frame(p, y), names, scores={label: f"x{label}" for label in range(50)})
    return race("A report on 100,000 rows of 50 classes", ours, {"scikit-learn": Contender(separate_calls)})


def _cross_validation(work, matrix, y, splitter, target, table, **options):
    def peer(solver, jobs):
        def run():
            estimator = LogisticRegression(C=np.inf, solver=solver, tol=1e-8 if solver == "lbfgs" else 1e-6)
            with warnings.catch_warnings(action="ignore"):
                p = cross_val_predict(estimator, matrix, y, cv=splitter, n_jobs=jobs, method="predict_proba")[:, 1]
            return [metrics.log_loss(y, p), metrics.roc_auc_score(y, p)]

        return Contender(run)

    ours = Contender(
        lambda: oddsmith.cross_validate(table, target="y", **options),
        lambda report: [report.results[0].pooled[name] for name in ("log_loss", "roc_auc")],
    )
    peers = {
        f"scikit-learn ({solver}, n_jobs={jobs})": peer(solver, jobs)
        for solver in ("newton-cholesky", "lbfgs")
        for jobs in (1, -1)
    }
    return race(work, ours, peers, target, tolerance=1e-5)


def ten_folds():
    matrix = synthetic.correlated(200_000, 50)
    y = synthetic.labels(matrix)
    table = synthetic.frame(matrix, y)
    folds = oddsmith.cross_validate(table, target="y", out_of_fold=True).results[0].out_of_fold.fold
    return _cross_validation("Ten folds of 200,000 × 50", matrix, y, PredefinedSplit(folds), 5, table)


def leave_one_out():
    matrix = synthetic.correlated(2000, 20)
    y = synthetic.labels(matrix)
    table = synthetic.frame(matrix, y)
    return _cross_validation("Exact leave-one-out, 2,000 × 20", matrix, y, LeaveOneOut(), 20, table, folds="loo")


CASES = [report, report_with_ties_and_weights, report_by_segment, report_on_many_classes, ten_folds, leave_one_out]
