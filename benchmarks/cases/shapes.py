"""Awkward tables and the less common features, where the aim is never to be slower than a peer."""

import numpy as np
import polars as pl
import statsmodels.api as sm
from scipy import sparse, special

from benchmarks.harness import Contender, race
from benchmarks.peers import COMPARED_ROWS, glum, ours, scikit_learn, statsmodels
from benchmarks.synthetic import correlated, frame, labels

ROWS, COLUMNS = 300_000, 30
SIZE = f"{ROWS:,} × {COLUMNS}"
WEAK_PRIOR = 2.5**2


def _standardized(matrix):
    return (matrix - matrix.mean(axis=0)) / matrix.std(axis=0)


def _plain(work, matrix, y, weights=None):
    table = frame(matrix, y) if weights is None else frame(matrix, y, w=weights)
    peers = glum(matrix, y, weights) | scikit_learn(matrix, y, weights, ["newton-cholesky"])
    return race(f"{work}, {SIZE}", ours(table, weights=None if weights is None else "w"), peers, tolerance=1e-5)


def layouts():
    matrix = correlated(ROWS, COLUMNS, seed=5)
    y = labels(matrix)
    yield _plain("Rows sorted by the label", matrix[np.argsort(y)], np.sort(y))
    yield _plain("One positive in 1,000", matrix, labels(matrix, shift=-7.8))
    yield _plain("Long-tailed weights", matrix, y, np.random.default_rng(0).pareto(2, ROWS))
    yield _plain("Long-tailed columns", np.exp(2 * matrix), y)
    close = correlated(ROWS, COLUMNS, correlation=0.9999)
    yield _plain("Unscaled, nearly collinear columns", close * np.geomspace(1e-2, 1e4, COLUMNS) + 100, labels(close))


def missing_cells():
    matrix = correlated(ROWS, COLUMNS)
    y, gaps = labels(matrix), np.random.default_rng(3).random(matrix.shape) < 0.05
    holed = np.where(gaps, np.nan, matrix)
    filled = np.hstack([np.where(gaps, np.nanmean(holed, axis=0), matrix), gaps])
    peers = glum(filled, y) | scikit_learn(filled, y, solvers=["newton-cholesky"])
    return race(f"5% of cells missing, {SIZE}", ours(frame(holed, y)), peers, note="the peer gets them imputed")


def rare_levels():
    random, matrix = np.random.default_rng(4), _standardized(correlated(200_000, 10))
    codes = np.unique(random.zipf(1.3, len(matrix)) % 4000, return_inverse=True)[1]
    y = labels(matrix, shift=random.normal(0, 0.5, 4000)[codes])
    # The rows of levels with one class go last. They are separated, so the peer is given only the others.
    positives = np.bincount(codes, y)
    overlaps = ((positives > 0) & (positives < np.bincount(codes)))[codes]
    order = np.argsort(~overlaps, kind="stable")
    matrix, y, codes = matrix[order], y[order], codes[order]
    table = frame(matrix, y, c=codes).with_columns(
        pl.format("c{}", pl.col("c").cast(pl.String).str.zfill(4)).alias("c")
    )
    rows = np.count_nonzero(overlaps)
    levels = np.unique(codes[:rows], return_inverse=True)[1]
    indicators = sparse.csr_array((np.ones(rows), (np.arange(rows), levels)))[:, 1:]
    design = sparse.hstack([matrix[:rows], indicators], "csr")
    peers = scikit_learn(design, y[:rows], solvers=["newton-cg", "newton-cholesky"])
    work = "200,000 rows with 4,000 levels, most of them rare"
    return race(work, ours(table), peers, tolerance=1e-3, note="the peer is told which rows are separated")


def separation():
    matrix = _standardized(correlated(ROWS, COLUMNS))
    y = (matrix[:, :3].sum(axis=1) > 0) * 1
    peers = scikit_learn(matrix, y, solvers=["newton-cholesky"], C=WEAK_PRIOR, tol=1e-8)
    return race(f"Complete separation, {SIZE}", ours(frame(matrix, y)), peers, tolerance=1e-4, note="the peer is told")


def many_classes():
    matrix = correlated(50_000, 20)
    y = labels(matrix, classes=50)
    return race("Softmax, 50,000 × 20, 50 classes", ours(frame(matrix, y)), scikit_learn(matrix, y), tolerance=1e-5)


def more_columns_than_rows():
    matrix = _standardized(correlated(300, 5000))
    y = labels(matrix[:, :10])
    table = frame(matrix, y)
    ridge = scikit_learn(matrix, y, solvers=["lbfgs", "newton-cg"], C=WEAK_PRIOR)
    yield race("300 × 5,000, weak prior", ours(table), ridge, tolerance=1e-4)
    lasso = {"kind": "logistic", "penalty": {"kind": "l1", "strength": 10}}
    peers = scikit_learn(matrix, y, solvers=["liblinear"], C=0.1, l1_ratio=1, intercept_scaling=1000, tol=1e-6)
    yield race("300 × 5,000, lasso", ours(table, estimator=lasso), peers, tolerance=1e-3)


def stepwise():
    matrix = correlated(10_000, 20)
    y = labels(matrix[:, :6])
    design = sm.add_constant(matrix)

    def backward():
        columns = list(range(design.shape[1]))
        best = sm.Logit(y, design).fit(disp=0)
        while True:
            fits = [
                sm.Logit(y, design[:, np.delete(columns, at)]).fit(np.delete(best.params, at), disp=0)
                for at in range(1, len(columns))
            ]
            at = int(np.argmin([fit.aic for fit in fits]))
            if fits[at].aic >= best.aic:
                return best.predict()[:COMPARED_ROWS]
            best = fits[at]
            del columns[at + 1]

    contender = ours(frame(matrix, y), select={"criterion": "aic", "direction": "backward"})
    return race("Backward selection, 10,000 × 20", contender, {"statsmodels in a loop": Contender(backward)})


def firth():
    matrix = correlated(100_000, 20)
    y, design = labels(matrix), sm.add_constant(matrix)

    def modified_scoring():
        beta, step = np.zeros(design.shape[1]), np.inf
        while np.abs(step).max() > 1e-9:
            p = special.expit(design @ beta)
            weighted = design * (p * (1 - p))[:, None]
            covariance = np.linalg.inv(design.T @ weighted)
            leverage = np.vecdot(design @ covariance, weighted)
            beta += (step := covariance @ (design.T @ (y - p + leverage * (0.5 - p))))
        return special.expit(design[:COMPARED_ROWS] @ beta)

    contender = ours(frame(matrix, y), estimator={"kind": "logistic", "penalty": "firth"})
    return race("Firth, 100,000 × 20", contender, {"Firth's iteration in NumPy": Contender(modified_scoring)})


def inference():
    matrix = correlated(ROWS, COLUMNS)
    y, firms = labels(matrix), np.random.default_rng(6).integers(0, 5000, ROWS)
    peers = statsmodels(matrix, y, cov_type="HC0") | glum(matrix, y, errors="robust")
    yield race(f"Robust errors, {SIZE}", ours(frame(matrix, y), standard_errors="robust"), peers)
    peers = statsmodels(matrix, y, cov_type="cluster", cov_kwds={"groups": firms})
    yield race(f"Cluster errors, {SIZE}", ours(frame(matrix, y, firm=firms), cluster="firm"), peers)
    few, design = matrix[:50_000], sm.add_constant(matrix[:50_000])
    peer = Contender(lambda: sm.Logit(y[:50_000], design).fit(disp=0).get_margeff(), lambda effects: effects.margeff)
    contender = Contender(
        ours(frame(few, y[:50_000]), include=["marginal_effects"]).run,
        lambda model: [row.estimate for row in model.summary.marginal_effects],
    )
    yield race(f"Marginal effects, 50,000 × {COLUMNS}", contender, {"statsmodels": peer})


def first_order():
    matrix = correlated(100_000, 20)
    y = labels(matrix)
    for solver, rival in (("gradient", "lbfgs"), ("sgd", "sag")):
        contender = ours(frame(matrix, y), estimator={"kind": "logistic", "solver": solver})
        yield race(
            f"Solver `{solver}`, 100,000 × 20", contender, scikit_learn(matrix, y, None, [rival], tol=1e-6), 1, 1e-4
        )


CASES = [
    layouts,
    missing_cells,
    rare_levels,
    separation,
    many_classes,
    more_columns_than_rows,
    stepwise,
    firth,
    inference,
    first_order,
]
