import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from oddsmith.stats.calibration import calibration_line


def steps(rows, intercept, slope, scale=1.0):
    random = np.random.default_rng(0)
    log_odds = np.sort(random.normal(size=rows))[::-1]
    hits = (random.random(rows) < expit(intercept + slope * log_odds)).astype(float)
    return log_odds * scale, hits, 1 - hits


@pytest.mark.parametrize("rows", [200, 20_000])
@pytest.mark.parametrize(("intercept", "slope", "scale"), [(0, 1, 1), (-4, 2, 1), (1, -1, 300), (0, 1, 1e-6)])
def test_line_equals_statsmodels(rows, intercept, slope, scale):
    log_odds, positives, negatives = steps(rows, intercept, slope, scale)
    expected = sm.Logit(positives, sm.add_constant(log_odds / scale)).fit(disp=0).params / [1, scale]
    assert calibration_line(log_odds, positives, negatives) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("extreme", [1e3, 1e30, 1e200, np.inf])
def test_a_certainty_that_came_true_changes_nothing(extreme):
    parts = steps(200, 0, 0.5)
    extended = (np.append(first, rest) for first, rest in zip((extreme, 1, 0), parts, strict=True))
    assert calibration_line(*extended) == pytest.approx(calibration_line(*parts))


@pytest.mark.parametrize(
    ("log_odds", "positives", "negatives"),
    [
        ([2, 1, 0], [1, 1, 0], [0, 1, 1]),
        ([1], [3], [2]),
        ([np.inf, 1, 0], [0, 1, 1], [1, 1, 1]),
        ([1, 0], [1, 1], [0, 0]),
    ],
)
def test_no_line_exists(log_odds, positives, negatives):
    assert np.isnan(calibration_line(*(np.array(each, float) for each in (log_odds, positives, negatives)))).all()
