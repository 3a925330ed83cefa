"""A quick, seeded part of benchmarks/simulation. Its bounds are wide, and catch only a test that is plainly wrong."""

import pytest

from benchmarks.simulation.conditions import CONDITIONS
from benchmarks.simulation.rates import cv_gap, error_rates

BY_NAME = {condition.name: condition for condition in CONDITIONS}
COMBINED = next(name for name in BY_NAME if name.startswith("Gaps, sampling weights"))


@pytest.mark.parametrize("name", ["Gaps in 25% of a strong confounder", "Sampling weights", "100 clusters", COMBINED])
def test_a_true_null_is_seldom_rejected_and_intervals_cover(name):
    rates = error_rates(BY_NAME[name], draws=80)
    assert max(rates.rejected, rates.column_rejected) < 0.13
    assert rates.covered > 0.87


def test_cross_validation_foretells_the_loss_on_fresh_rows():
    gap, error = cv_gap(BY_NAME[COMBINED], draws=8)
    assert abs(gap) < 3 * error < 0.05
