import numpy as np
import pytest
from pytest import approx

from oddsmith.stats.links import LINKS

ETA = np.linspace(-6, 3, 19)


@pytest.mark.parametrize(
    ("link", "eta", "label", "log_likelihood"),
    [("probit", -40, 1, -804.608), ("cloglog", 4, 0, -54.598), ("logit", 900, 0, -900), ("cloglog", -900, 1, -900)],
)
def test_far_tails_are_not_clipped(link, eta, label, log_likelihood):
    eta = np.array([float(eta)])
    assert LINKS[link].log_probabilities(eta)[label] == approx(log_likelihood, abs=1e-3)
    assert LINKS[link].terms(eta, np.array([label]), None).loss[0] == approx(-log_likelihood, abs=1e-3)


def test_cloglog_crosses_a_half_below_zero():
    assert LINKS["cloglog"].of(0.5) == approx(-0.3665, abs=1e-4)


@pytest.mark.parametrize("link", LINKS.values(), ids=list(LINKS))
@pytest.mark.parametrize("label", [0, 1])
def test_derivatives_match_differences(link, label):
    down, here, up = (link.terms(ETA + step, np.full(19, label), "observed") for step in (-1e-5, 0, 1e-5))
    assert here.slope == approx((up.loss - down.loss) / 2e-5, rel=1e-6, abs=1e-9)
    assert here.curvature == approx((up.slope - down.slope) / 2e-5, rel=1e-6, abs=1e-9)
    down, here, up = (link.density(ETA + step) for step in (-1e-5, 0, 1e-5))
    assert here.slope == approx((up.log - down.log) / 2e-5, abs=1e-7)
    assert here.curvature == approx((up.slope - down.slope) / 2e-5, abs=1e-7)
