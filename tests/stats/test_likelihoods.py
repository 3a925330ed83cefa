import numpy as np
from pytest import approx
from scipy.special import log_softmax, softmax

from oddsmith.stats.likelihoods import SymmetricMultinomial

ETA, DIRECTION = np.random.default_rng(0).normal(size=(2, 4, 9))
STEP = 1e-4


def test_the_symmetric_softmax_has_scipys_probabilities():
    assert SymmetricMultinomial(4).log_probabilities(ETA.T) == approx(log_softmax(ETA.T, axis=1))


def test_its_response_has_the_derivatives_of_the_probabilities():
    def gain(eta):
        steps = STEP * np.eye(4)[:, :, None]
        return np.stack([softmax(eta + step, axis=0) - softmax(eta - step, axis=0) for step in steps], 1) / (2 * STEP)

    probabilities, first, second = SymmetricMultinomial(4).response(ETA, DIRECTION)
    assert probabilities == approx(softmax(ETA, axis=0))
    assert first == approx(gain(ETA), abs=1e-7)
    assert second == approx((gain(ETA + STEP * DIRECTION) - gain(ETA - STEP * DIRECTION)) / (2 * STEP), abs=1e-6)
