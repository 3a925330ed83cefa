"""Row counters, identifiers under weights, and a table with nothing to learn from."""

import numpy as np
import pytest
from pytest import approx

import oddsmith
from tests.tables.support import D_FIT, D, estimates, refusal

RANDOM = np.random.default_rng(3)


def left_out(table, **options):
    rows = len(next(iter(table.values())))
    others = {"z": RANDOM.normal(size=rows), "y": [0, 1] * (rows // 2)}
    return [each.name for each in oddsmith.train(table | others, target="y", **options).summary.dropped]


@pytest.mark.parametrize(
    ("name", "values", "is_counter"),
    [
        ("Person", range(1, 9), True),
        ("X", range(20), True),
        ("x", range(1, 31), True),
        ("seq", range(892, 1310), True),
        ("x", range(1, 9), False),
        ("dose", range(8), False),
        ("year", range(1990, 2020), False),
        ("rank", RANDOM.permutation(30) + 1, False),
        ("step", range(0, 60, 2), False),
    ],
)
def test_a_row_counter_is_an_identifier_whatever_its_name(name, values, is_counter):
    assert left_out({name: list(values)}) == [name] * is_counter


def test_a_counter_that_passes_a_missing_code():
    assert left_out({"seq": list(range(1, 121))}, missing_values=[2, 99]) == ["seq"]


def test_the_fit_is_that_without_the_counter():
    assert estimates(oddsmith.train({"row.names": list(range(1, 9))} | D, target="y")) == approx(D_FIT)


def test_a_counter_stays_if_it_is_asked_for_or_alone():
    counter = {"week": list(range(1, 31))}
    for options in (
        {"features": ["week"]},
        {"interactions": [["week", "z"]]},
        {"columns": {"week": {"transform": "log"}}},
    ):
        assert left_out(counter, **options) == []
    assert oddsmith.train(counter | {"y": [0, 1] * 15}, target="y").summary.dropped == []


def test_a_table_of_counts_is_read_as_its_cases_would_be():
    sites = [f"Saint Mary Hospital {letter}" for letter in "AABBCCDEE"]
    counts = {"site": sites, "y": [1, 0, 1, 0, 1, 0, 0, 1, 0], "n": [4, 96, 9, 91, 2, 98, 50, 30, 70]}
    cases = {name: np.repeat(counts[name], counts["n"]).tolist() for name in ("site", "y")}
    assert refusal(oddsmith.train, counts, target="y", exclude=["n"]).places[0]["column"] == "site"
    weighted = oddsmith.train(counts, target="y", weights="n")
    assert estimates(weighted) == approx(estimates(oddsmith.train(cases, target="y")))


def test_survey_weights_do_not_make_a_category_of_names():
    people = {
        "id": RANDOM.permutation(60),
        "name": [f"p{row}" for row in range(60)],
        "seq": range(1, 61),
        "w": [900] * 60,
    }
    assert left_out(people, weights="w") == ["id", "name", "seq"]


@pytest.mark.parametrize("work", [oddsmith.train, oddsmith.cross_validate])
def test_when_every_column_is_left_out_each_ones_reason_is_given(work):
    table = {"note": [f"see you at lunch number {row}" for row in range(20)], "same": [1] * 20, "y": [0, 1] * 10}
    error = refusal(work, table, target="y")
    assert (error.code, [place["column"] for place in error.places]) == ("no_features", ["note", "same"])
    assert ("(free_text)" in error.detail, "(constant)" in error.detail) == (True, True)
    assert work(table, target="y", features=[]) is not None


def test_a_column_whose_levels_are_all_pooled():
    assert (
        refusal(oddsmith.train, {"g": list("abab"), "y": [0, 1, 1, 0]}, target="y", min_count=3).code == "no_features"
    )


def test_a_column_that_varies_only_in_rows_that_are_left_out():
    assert refusal(oddsmith.train, {"x": [1, 1, 1, 2], "y": [0, 1, 1, None]}, target="y").code == "no_features"
