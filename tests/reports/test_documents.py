"""What reports say, read from their HTML."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from html import unescape
from math import exp, log

import matplotlib
import numpy as np
import pytest

from oddsmith.reports.documents import report_html
from oddsmith.reports.forests import WIDTH, Point, forest, interval_point
from tests.reports.answers import MAKERS, answer, html, on_loans


def text_of(name):
    body = html(name).partition("<body>")[2]
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", body)).split())


@pytest.mark.parametrize("name", MAKERS)
def test_a_report_is_self_contained_and_shows_no_raw_null(name):
    page = html(name)
    tags = re.findall(r"<[a-z][^>]*>", page)
    targets = [target for tag in tags for target in re.findall(r'(?:href|src)="([^"]*)"', tag)]
    assert all(target == "data:," or target.startswith("#") for target in targets)
    assert "url(" not in page
    assert "<script" not in page
    assert not re.search(r"\b(None|nan|inf|null)\b", text_of(name))


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("logistic", ["Odds ratios", "student[Yes]", "AIC", "KIC", "BIC", "Left out", "It numbers the rows"]),
        ("inference", ["link scale", "Selection by AIC", "Convergence", "Tests of each column", "Variance inflation"]),
        ("inference", ["Average change in the probability", "Covariance of the coefficients"]),
        ("subsets", ["best subset of each size"]),
        ("lasso", ["Tuning the penalty", "Chosen:"]),
        ("bayesian", ["Log evidence"]),
        ("lda", ["Class priors", "Class means", "Covariance within classes"]),
        ("qda", ["Covariance within No", "Covariance within Yes"]),
        ("naive_bayes", ["Numbers, given the class", "Probabilities of levels"]),
        ("counting", ["Probabilities of classes"]),
        ("softmax", ["Odds ratios: product category 9 against product category 0"]),
        ("wide", ["30 of 500 terms", "x499"]),
        ("evaluation", ["ROC", "Precision and recall", "Calibration", "Gains", "Net benefit", "Rates by threshold"]),
        ("evaluation", ["Confusion matrix", "This decision", "Population stability index", "95%:"]),
        ("decisions", ["Cost by threshold", "Coverage", "accepted rows", "By region", "region: south", "F2"]),
        ("comparison", ["full:1 against small:1, lda:1", "ROC AUC: differences", "Log loss: differences"]),
        ("classes", ["Each class against the rest", "Macro F1", "ROC", "Calibration"]),
        ("one_class", ["n/a see the warnings"]),
        ("cv", ["3 estimators compared", "Log loss, less that of", "Log loss in each fold", "The first 20 of 1,000"]),
        ("holdout", ["a holdout of 20%"]),
        ("leave_one_out", ["biased down", "pooled over the folds"]),
    ],
)
def test_a_report_shows_what_its_answer_holds(name, phrases):
    text = text_of(name)
    assert [phrase for phrase in phrases if phrase not in text] == []


@pytest.mark.parametrize("name", ["separated", "evaluation", "leave_one_out"])
def test_warnings_come_before_any_figure(name):
    page = html(name).partition("<body>")[2]
    assert page.count('class="notice"') == len(answer(name).warnings) > 0
    assert page.rindex('class="notice"') < page.index('class="tiles"') < page.index("<figure")


def test_a_number_in_small_units_is_plotted_for_a_round_step():
    income = next(row for row in answer("logistic").coefficients if row.term == "income")
    assert "income, per 10,000" in text_of("logistic")
    assert f"{exp(10_000 * income.estimate):.4f} ({exp(10_000 * income.ci_low):.4f} to" in text_of("logistic")


@pytest.mark.parametrize(("name", "step"), [("tiny_units", "1e-12"), ("huge_units", "1e+100")])
def test_units_do_not_change_the_plotted_odds_ratio(name, step):
    assert f"x, per {step} {exp(0.5940844):.3f}" in text_of(name)


def test_a_model_without_columns_has_a_report():
    page = report_html(on_loans(features=["age"], select={"criterion": "bic"}).summary)
    assert "(intercept)" in page
    assert 'class="forest"' not in page


@pytest.mark.parametrize("ratios", [(0.999, 1.002), (0.5, 2), (0.02, 30), (1e-9, 1e30), (1e-300, 1e300)])
def test_the_ticks_of_a_forest_plot_line_up_with_its_marks(ratios):
    plot = forest("", "", [Point("", log(ratio)) for ratio in ratios], reference=0, ratios=True)
    dots = re.findall(r'<path d="([^"]*)"[^>]*stroke-width="9"', plot.marks)[-1]
    places = [100 * float(x) / WIDTH for x in re.findall(r"M (\S+)", dots)]
    line = np.polyfit([log(float(tick.label)) for tick in plot.ticks], [tick.percent for tick in plot.ticks], 1)
    assert 2 <= len(plot.ticks) <= 7
    assert places == pytest.approx(np.polyval(line, np.log(ratios)), abs=0.05)


def test_one_vague_term_does_not_flatten_the_others():
    clear = [interval_point("", value, value - 0.2, value + 0.2) for value in (-0.5, 0.1, 0.8)]
    plot = forest("", "", [*clear, interval_point("", 50, -70, 170)], reference=0)
    assert all(abs(float(tick.label)) <= 3 for tick in plot.ticks)
    assert "".join(re.findall(r'<path d="([^"]*)"[^>]*stroke-width="9"', plot.marks)).count("M") == 3


@pytest.mark.parametrize("ratios", [False, True])
@pytest.mark.parametrize("value", [0, 5e-324, 1e-200, 0.5, -800, 1e12, 1.7e308])
def test_any_finite_value_can_be_plotted(value, ratios):
    plot = forest("", "", [Point("", value, -abs(value), abs(value))], reference=0, ratios=ratios)
    assert plot.ticks
    assert all(0 <= tick.percent <= 100 for tick in plot.ticks)


def test_threads_draw_the_same_page_whatever_matplotlibs_settings_and_leave_them_alone():
    expected = html("inference")
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}), ThreadPoolExecutor(4) as pool:
        pages = set(pool.map(report_html, [answer("inference")] * 4))
        assert matplotlib.rcParams["svg.fonttype"] == "path"
    assert pages == {expected}


def test_neither_the_server_nor_its_home_page_loads_matplotlib():
    code = "import sys, oddsmith.api.app, oddsmith.reports.home; print('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
