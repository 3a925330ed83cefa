import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.console import Console

import oddsmith
from oddsmith.display import wording
from oddsmith.display.blocks import Document, Grid, figures, texts
from oddsmith.display.terminal import Layout

LOANS = Path(__file__).parents[2] / "examples" / "loans.csv"
TABLE_D = {"x": list(range(8)), "y": [0, 0, 1, 0, 1, 0, 1, 1]}


def words(answer):
    return [line.split() for line in str(answer).splitlines()]


@pytest.fixture(autouse=True)
def wide(monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")


@pytest.mark.parametrize(
    ("value", "text"),
    [(None, "n/a"), (12345, "12,345"), (0.0, "0"), (0.5, "0.5000"), (1579.54, "1,579.54"), (-3.0331e-6, "-3.033e-06")],
)
def test_numbers(value, text):
    assert wording.number(value) == text


@settings(derandomize=True, max_examples=200)
@given(st.floats(-1e300, 1e300, allow_subnormal=False))
def test_a_number_keeps_four_digits(value):
    assert float(wording.number(value).replace(",", "")) == pytest.approx(value, rel=5.01e-4, abs=0)


def test_p_values_ratios_and_options():
    assert list(map(wording.p_value, (0.0, 3.3e-5, 0.104))) == ["<2e-16", "3.3e-05", "0.104"]
    assert list(map(wording.ratio, (1.000003033, 0.524, 1.0))) == ["1.0000030", "0.5240", "1.000"]
    estimator = {"kind": "probit", "penalty": {"kind": "l2", "strength": 0.5}, "shrinkage": 0}
    assert wording.options_text(estimator) == "probit (penalty l2 (strength 0.5), shrinkage 0)"


def test_a_regression_prints_rs_figures():
    model = oddsmith.train(TABLE_D, target="y")
    assert ["x", "0.5941", "0.4322", "1.37", "0.169", "-0.2531", "1.441", "1.811"] in words(model)
    assert ["AIC", "12.45"] in words(model)
    assert ["Likelihood", "ratio", "2.641", "(p", "=", "0.104)"] in words(model)
    assert str(model) == repr(model) == str(model.summary)
    assert ">0.5941</td>" in model._repr_html_()


@pytest.mark.parametrize(
    ("options", "titles"),
    [
        ({"estimator": "lda"}, ["Class means", "Log-odds, as a linear function"]),
        ({"estimator": "qda"}, ["Standard deviations within classes"]),
        ({"estimator": "naive_bayes"}, ["Numbers, given the class", "Probabilities of levels, given the class"]),
        ({"estimator": "naive_bayes", "features": ["age"]}, ["Numbers, given the class"]),
        ({"estimator": "counting", "features": ["student"]}, ["Probabilities of classes, given the levels"]),
        ({"estimator": "bayesian_logistic"}, ["Coefficients"]),
        ({"estimator": {"kind": "logistic", "penalty": "l1"}}, ["Coefficients"]),
        ({"target": "region", "include": ["covariance", "marginal_effects"]}, ["Average marginal effects"]),
        ({"select": {"criterion": "bic"}, "include": ["vif", "likelihood_ratio"]}, ["Selection by BIC", "Warnings"]),
    ],
)
def test_every_kind_prints_its_tables(options, titles):
    model = oddsmith.train(LOANS, **{"target": "default"} | options)
    assert set(titles) <= set(str(model).splitlines())
    assert all(f"<h4>{title}</h4>" in model._repr_html_() for title in titles)


def test_reports_print_their_figures():
    small, large = (oddsmith.train(LOANS, target="default", exclude=left) for left in (["region"], []))
    report = oddsmith.evaluate({"small": small, "large": large}, LOANS, by="student", decision={"min_confidence": 0.7})
    (tn, fp), (fn, tp) = report.confusion.actual_by_predicted
    assert ["No", str(tn), str(fp)] in words(report)
    assert ["Yes", str(fn), str(tp)] in words(report)
    assert ["Log", "loss", f"{report.metrics['log_loss']:.4f}"] in words(report)
    assert "small - large" in str(report)
    assert f"{oddsmith.compare([small, large]).tests[0].lr_statistic:.2f}" in str(oddsmith.compare([small, large]))
    assert "Each class against the rest" in str(oddsmith.evaluate(oddsmith.train(LOANS, target="region"), LOANS))


@pytest.mark.parametrize("scheme", [{"folds": 3}, {"holdout": 0.2}, {"folds": "loo"}, {"fold_column": "region"}])
def test_a_cross_validation_marks_its_best(scheme):
    report = oddsmith.cross_validate(LOANS, target="default", estimator=["lda", "logistic"], **scheme)
    best = report.results[report.best]
    assert [line[:2] for line in words(report) if line[-1:] == ["best"]] == [
        [best.estimator.kind, f"{best.mean['log_loss']:.4f}"]
    ]


def test_undefined_figures_are_marked():
    report = oddsmith.evaluate(None, {"y": [0, 0, 1], "p": [0.1, 0.2, 0.3]}, target="y", scores="p")
    assert ["Precision", "n/a"] in words(report)


def test_users_text_stays_text():
    name = "[bold red]<script>\x1b[2J\u202e$a$:smile:"
    model = oddsmith.train({name: TABLE_D["x"], "y": TABLE_D["y"], "c\x1b]0;t\x07": [1] * 8}, target="y")
    console = Console(file=io.StringIO(), force_terminal=True, width=200)
    console.print(model)
    for text in (str(model), console.file.getvalue()):
        assert "[bold red]<script>\\x1b[2J\\u202e$a$:smile:" in text
        assert not any(active in text for active in ("\x1b[2J", "\x1b]", "\x07", "\u202e"))
    assert "<script>" not in model._repr_html_()
    assert "&lt;script&gt;" in model._repr_html_()


def test_a_wide_table_goes_on_below_with_no_figure_cut():
    values = np.arange(1000.5, 1012).tolist()
    grid = Grid.of("", texts("Term", ["年齢", "age"]), *(figures(f"c{at}", [v, 0.5]) for at, v in enumerate(values)))
    lines = [text for text, _ in Layout(Document.of("", grid)).lines(40)]
    assert max(map(cell_len, lines)) <= 40
    rows = [line for line in lines if line.startswith("年齢")]
    assert [word for line in rows for word in line.split()[1:]] == list(map(wording.number, values))
    assert cell_len(lines[1][: lines[1].index(".")]) == lines[2].index(".")


def test_a_prompt_shows_the_top_of_a_long_table_and_print_all_of_it():
    levels = np.repeat(np.arange(150), 4)
    model = oddsmith.train({"c": [f"v{level:03}" for level in levels], "y": [0, 1] * 300}, target="y")
    assert "c[v149]" in str(model)
    for shown in (repr(model), model._repr_html_()):
        assert "c[v149]" not in shown
        assert "The first 100 of 150 rows." in shown
