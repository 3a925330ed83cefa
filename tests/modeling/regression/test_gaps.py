"""An imputed fit scores, and the complete rows say which of its tests hold."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import oddsmith
from oddsmith.reports.documents import report_html
from tests.modeling.regression.tables import by_term, glm, mixed, warned


def confounded(missing, rows=3000):
    random = np.random.default_rng(0)
    z = random.normal(size=rows)
    y = z > random.logistic(size=rows)
    x = z + random.normal(size=rows)
    return pd.DataFrame({"x": x, "z": np.where(random.random(rows) < missing, np.nan, z), "y": y * 1})


def test_a_confounded_effect_loses_its_tests_to_the_complete_rows():
    table = confounded(0.25)
    model = oddsmith.train(table, target="y", include=["likelihood_ratio", "marginal_effects"])
    summary, oracle = model.summary, glm("y ~ x + z", table.dropna())
    x = summary.coefficients[1]
    assert x.estimate > 3 * x.std_error
    assert {x.z, x.p_value, x.ci_low, x.ci_high} == {None}
    assert {summary.column_tests[0].lr_p_value, summary.column_tests[0].wald_p_value} == {None}
    assert summary.marginal_effects[0].p_value is None
    assert [row.p_value for row in summary.complete_rows.coefficients] == approx(oracle.pvalues.tolist())
    assert summary.complete_rows.column_tests[0].lr_p_value > 0.05 < summary.complete_rows.marginal_effects[0].p_value
    assert warned(model)["imputation"] == ["z"]


def test_a_few_gaps_cost_only_their_indicator_its_test():
    p_values = by_term(oddsmith.train(confounded(0.003), target="y"), "p_value")
    assert [term for term, p in p_values.items() if p is None] == ["z[(missing)]"]


def test_a_credible_interval_is_withheld_too():
    summary = oddsmith.train(confounded(0.25), target="y", estimator="bayesian_logistic").summary
    assert summary.coefficients[1].ci_low is None
    assert summary.complete_rows.coefficients[1].ci_low < 0 < summary.complete_rows.coefficients[1].ci_high


def test_reports_lead_with_the_complete_rows():
    model = oddsmith.train(confounded(0.25), target="y")
    for text in (str(model), report_html(model.summary)):
        assert text.index("Coefficients, on the") < text.index("Coefficients for scoring")


@pytest.mark.parametrize("options", [{}, {"interactions": [["a", "few"]]}, {"estimator": "softmax"}])
def test_the_complete_rows_are_those_of_dropping_even_without_the_reference_level(options):
    table = mixed()
    table.loc[table.many == "p", "a"] = np.nan
    table.loc[:20, "few"] = None
    complete = oddsmith.train(table, target="y", **options).summary.complete_rows
    dropped = oddsmith.train(table, target="y", missing="drop", **options).summary
    assert [row.model_dump() for row in complete.coefficients] == [
        approx(row.model_dump()) for row in dropped.coefficients
    ]


def test_a_spline_keeps_its_knots_in_the_complete_rows():
    summary = oddsmith.train(confounded(0.25), target="y", columns={"x": {"transform": "spline"}}).summary
    assert [row.term for row in summary.complete_rows.coefficients] == [row.term for row in summary.coefficients[:-1]]


def test_with_no_complete_row_every_test_is_withheld():
    table = mixed()
    table.loc[:299, "a"] = np.nan
    table.loc[300:, "b"] = np.nan
    model = oddsmith.train(table, target="y")
    assert model.summary.complete_rows is None
    assert set(by_term(model, "p_value").values()) == {None}
    assert warned(model)["imputation"] == ["a", "b"]


def test_a_tick_box_and_a_column_that_is_left_out_impute_nothing():
    table = mixed()
    table = table.assign(
        ticked=np.where(table.index % 3, "x", None), noise=np.where(table.index % 2, table.index % 7, np.nan)
    )
    model = oddsmith.train(table, target="y", select={"criterion": "bic", "keep": ["ticked"]})
    assert model.summary.complete_rows is None
    assert None not in by_term(model, "p_value").values()


def test_compare_tests_only_what_the_gaps_cannot_bias():
    table = confounded(0.25)
    x, z, both = (oddsmith.train(table, target="y", features=names) for names in (["x"], ["z"], ["x", "z"]))
    assert oddsmith.compare([x, both]).tests[0].lr_p_value < 1e-9
    biased = oddsmith.compare([z, both])
    assert biased.tests[0].lr_p_value is None
    assert [warning.code for warning in biased.warnings] == ["inference_unavailable"]


def test_the_warning_names_what_the_complete_rows_lack():
    table = mixed().assign(flag=np.arange(600) % 2)
    table.loc[(table.few == "p") | (table.flag == 1), "a"] = np.nan
    [warning] = (each for each in oddsmith.train(table, target="y").summary.warnings if each.code == "imputation")
    assert "lack 'p' in 'few', so its reference there is 'q'" in warning.message
    assert "no estimate for 'few[q]', 'flag'" in warning.message


def test_agreement_by_far_fewer_rows_keeps_no_test():
    half = confounded(0, rows=500)
    table = pd.concat([half.assign(noise=half.index % 3), half.assign(noise=np.nan)])
    summary = oddsmith.train(table, target="y").summary
    imputed, complete = summary.coefficients[1], summary.complete_rows.coefficients[1]
    assert imputed.estimate == approx(complete.estimate, abs=imputed.std_error / 10)
    assert imputed.p_value is None
