"""LDA, QDA and naive Bayes through `oddsmith.train` and `Model.predict`, on a frame that both sides are given."""

from functools import partial

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import BernoulliNB, GaussianNB

import oddsmith
from benchmarks.harness import Contender, race
from benchmarks.synthetic import correlated, frame, labels

SHAPES = [(1_000_000, 50, 2), (200_000, 50, 10), (1000, 10, 2)]
COMPARED_ROWS = 1000


def _races(title, kind, peers, shapes=SHAPES, prepare=lambda matrix: matrix):
    for rows, columns, classes in shapes:
        matrix = correlated(rows, columns)
        y = labels(matrix, classes)
        yield from _train_and_predict(
            f"{title}, {rows:,} × {columns}, {classes} classes", frame(prepare(matrix), y), kind, peers
        )


def _train_and_predict(work, table, kind, peers):
    features, y = table.drop("y"), table["y"].to_numpy()
    first = features[:COMPARED_ROWS]

    def probabilities(predictions):
        return predictions[:COMPARED_ROWS].select("^probability_.*$")

    ours = Contender(
        partial(oddsmith.train, table, target="y", estimator=kind), lambda model: probabilities(model.predict(first))
    )
    fits = {
        name: Contender(partial(peer.fit, features, y), lambda fit: fit.predict_proba(first))
        for name, peer in peers.items()
    }
    yield race(f"{work}: train", ours, fits, 2)

    ours = Contender(partial(ours.run().predict, features), probabilities)
    scoring = {
        name: Contender(partial(peer.predict_proba, features), lambda found: found[:COMPARED_ROWS])
        for name, peer in peers.items()
    }
    yield race(f"{work}: predict", ours, scoring, 2)


def lda():
    peers = {f"scikit-learn {each}": LinearDiscriminantAnalysis(solver=each) for each in ("lsqr", "eigen")}
    return _races("LDA", "lda", peers)


def qda():
    peers = {f"scikit-learn {each}": QuadraticDiscriminantAnalysis(solver=each) for each in ("eigen",)}
    return _races("QDA", "qda", peers)


def gaussian_naive_bayes():
    return _races("Gaussian naive Bayes", "naive_bayes", {"scikit-learn": GaussianNB(var_smoothing=0)})


def bernoulli_naive_bayes():
    peers = {"scikit-learn": BernoulliNB(binarize=None)}
    return _races("Bernoulli naive Bayes", "naive_bayes", peers, SHAPES[:1], lambda matrix: np.sign(matrix).clip(0))


CASES = [lda, qda, gaussian_naive_bayes, bernoulli_naive_bayes]
