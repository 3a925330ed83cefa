"""Gaps, separation, sampling weights and clusters together, through a server on each database."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2

import oddsmith
from benchmarks.reliability import synthetic
from benchmarks.reliability.synthetic import post_table, problem, train

DESIGN = {"weights": "weight", "cluster": "village"}


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    """Synthetic. x0 has gaps, and every row of the level `rare` is of the class 1."""
    random = np.random.default_rng(1)
    table = synthetic.frame(rows=600).with_row_index("row")
    is_rare = (pl.col("y") == 1) & (pl.col("row") < 30)
    table = table.with_columns(
        x0=pl.when(pl.col("row") % 4 > 0).then("x0"),
        kind=pl.when(is_rare).then(pl.lit("rare")).otherwise(pl.Series(random.choice(["a", "b"], 600))),
        weight=random.uniform(50, 500, 600),
        village=pl.col("row") % 61,
    )
    path = tmp_path_factory.mktemp("survey") / "survey.csv"
    table.drop("row").write_csv(path)
    return path


def test_the_stored_summary_has_the_librarys_inference(client, name, survey):
    answered = train(client, name, survey.read_bytes(), **DESIGN)
    stored = client.get(f"/models/{name}").json()
    assert stored == answered
    assert (stored["weight_kind"], stored["complete_rows"]["rows"]) == ("sampling", 450)
    assert {"imputation", "separation"} <= {warning["code"] for warning in stored["warnings"]}

    expected = oddsmith.train(survey, target="y", **DESIGN).summary.complete_rows.coefficients
    terms = stored["complete_rows"]["coefficients"]
    assert [term.get("separated", False) for term in terms] == [False] * 5 + [True]
    assert [term["p_value"] for term in terms] == pytest.approx([term.p_value for term in expected])
    assert client.get(f"/models/{name}/report").status_code == 200


def test_reports_keep_their_clusters_and_weight_kind(client, name, survey):
    train(client, name, survey.read_bytes(), **DESIGN)
    evaluation = post_table(client, "/evaluate", survey.read_bytes(), model=name, **DESIGN).json()
    validation = post_table(client, "/cv", survey.read_bytes(), target="y", folds=3, **DESIGN).json()
    assert (evaluation["cluster"], validation["scheme"]["cluster"]) == ("village", "village")
    for report in (evaluation, validation):
        assert report["weight_kind"] == "sampling"
        assert client.get(f"/evaluations/{report['id']}").json() == report
        assert client.get(f"/evaluations/{report['id']}/report").status_code == 200


def test_stored_clustered_models_are_compared_by_walds_test(client, name, survey):
    train(client, name, survey.read_bytes(), features="x1", **DESIGN)
    larger = train(client, name, survey.read_bytes(), features=["x1", "x2"], **DESIGN)
    [test] = client.post("/compare", json={"models": [f"{name}:1", f"{name}:2"]}).json()["tests"]
    assert test["lr_p_value"] is None
    assert test["wald_p_value"] == pytest.approx(chi2.sf(larger["coefficients"][-1]["z"] ** 2, 1))


def test_its_file_imports_unless_a_coefficient_is_edited(client, name, survey):
    trained = train(client, name, survey.read_bytes(), **DESIGN)
    file = client.get(f"/models/{name}/export").json()
    imported = client.post("/models/import", json=file, params={"name": name}).json()
    assert imported["complete_rows"] == trained["complete_rows"]
    file["summary"]["coefficients"][2]["estimate"] += 0.5
    assert problem(client.post("/models/import", json=file, params={"name": name})) == (422, "invalid_model")
