"""Later tables, read with what training stored; and the levels of one fit."""

import numpy as np
import pytest

from oddsmith.tables import POOLED, Feature, read_features, read_table, recode, settle_levels
from tests.tables.support import days, decoded, infer, one_column, refusal, text

FEATURES = [
    Feature(name="x", type="number"),
    Feature(name="sex", type="category", levels=["Female", "Male"]),
    Feature(name="gappy", type="number", missing=3),
]


def replay(table, features=FEATURES, **keywords):
    return decoded(read_features(table, features, **keywords)[0])


def trained_on(cells, **options):
    """Through JSON, as a stored model is."""
    feature = infer(one_column(cells, **options), chosen=True)[0].features[0]
    return [Feature.model_validate_json(feature.model_dump_json())]


def test_columns_are_found_by_name_and_extra_ones_are_never_read():
    table = text("junk,GAPPY, Sex ,x\n12O5,1,Male,2\n1,,Female,3\n")
    assert replay(table) == {"x": [2, 3], "sex": ["Male", "Female"], "gappy": [1, None]}


@pytest.mark.parametrize(
    ("levels", "cells", "read"),
    [
        (["Female", "Male"], ["MALE", " male", "Other", "", "NA"], ["Male", "Male", "(unseen)", None, "(unseen)"]),
        (["Aa", "aa"], ["aa", "AA"], ["aa", "(unseen)"]),
        (["007", "07", "7"], ["07", "7", "0007", 7, 7.0], ["07", "7", "(unseen)", "7", "7"]),
        (["1.1", "1.10"], ["1.10", "1.1", "1.100"], ["1.10", "1.1", "(unseen)"]),
        ([2, 10], ["10", "2.0", 2.0, "NA", 3], [10, 2, 2, None, "(unseen)"]),
        ([False, True], ["TRUE", False, 1, "maybe"], [True, False, True, "(unseen)"]),
    ],
)
def test_levels(levels, cells, read):
    features = [Feature(name="x", type="category", levels=levels)]
    assert replay(read_table({"x": cells}), features)["x"] == read
    assert [replay(read_table([{"x": cell}]), features)["x"][0] for cell in cells] == read
    assert replay(one_column(cells), features)["x"] == read


def test_a_number_finds_the_one_code_that_it_may_have_been():
    assert replay(read_table([{"x": 2134}]), trained_on(["02134", "10001"])) == {"x": ["02134"]}


@pytest.mark.parametrize(
    ("training", "options", "cells", "values"),
    [
        (["1", "2"], {}, ["1,5", "2.5", "$3", 4], [1.5, 2.5, 3, 4]),
        (["1,234.5", "2"], {}, ["1,234", "1.234"], [1234, 1.234]),
        (["1,5", "2"], {}, ["1,234", "7"], [1.234, 7]),
        (["1,5", "2"], {}, [1.234, "0.5"], [1.234, 0.5]),
        (["1", "2"], {}, ["1.234", "1.234,5"], [1.234, 1234.5]),
        (["1", "2"], {"decimal": "."}, ["1,234", "7"], [1234, 7]),
        (["08:00", "09:30"], {}, ["1:30 PM", 60, "1 day, 0:00:01"], [48_600, 60, 86_401]),
        (["1.234,5", "2"], {}, ["1.234", "1,234"], [1234, 1.234]),
        (["1.234,5", "2"], {}, [1.234, "7"], [1.234, 7]),
        (["5 kg", "6 kg"], {}, ["7 kg", "8", 9], [7, 8, 9]),
        (["5%", "6%"], {"percent": "fraction"}, ["50%", 0.25], [0.5, 0.25]),
        (["13/01/2024", "14/01/2024"], {}, ["01/02/2024", "2024-01-02"], [days(2024, 2, 1), days(2024, 1, 2)]),
    ],
)
def test_a_row_reads_the_same_alone_as_among_others(training, options, cells, values):
    features = trained_on(training, **options)
    assert replay(read_table({"x": cells}), features)["x"] == values
    assert [replay(read_table([{"x": cell}]), features)["x"][0] for cell in cells] == values


def test_a_cell_is_refused_when_training_and_its_column_disagree_on_it():
    table = read_table({"x": ["1,234", "2,000.5"]})
    assert refusal(replay, table, trained_on(["1,5", "2"])).code == "ambiguous_cell"


@pytest.mark.parametrize(
    ("training", "cell"),
    [
        *[(["1", "2"], cell) for cell in ("abc", "1,234", "5%", "5 kg", "inf", float("inf"), True, [1], {"a": 1})],
        (["1,5", "2"], "1.234"),
        (["1,234.5", "2"], "2,5"),
        (["12000", "800"], "12.500"),
        (["1", "2"], "08:30"),
        (["2024-01-13", "2024-01-14"], "31/01/24"),
        (["5 kg", "6 kg"], "5 lb"),
        (["$5", "$6"], "€5"),
        (["a", "b"], ["a"]),
        (["13/01/2024", "14/01/2024"], "01/13/2024"),
        (["2024-01-13", "2024-01-14"], "01/02/2024"),
        (["2024-01-13", "2024-01-14"], 5),
    ],
)
def test_a_bad_cell_is_refused_or_skipped(training, cell):
    features, table = trained_on(training), read_table([{"x": training[0]}, {"x": cell}])
    assert refusal(replay, table, features).places == [{"row": 2, "column": "x"}]
    columns, errors = read_features(table, features, skip_bad_rows=True)
    assert (list(errors), "'x'" in errors[1]) == ([1], True)
    assert [value is None for value in decoded(columns)["x"]] == [False, True]


def test_a_key_may_be_absent_only_where_training_had_gaps():
    assert replay(read_table([{"x": None, "sex": None}])) == {"x": [None], "sex": [None], "gappy": [None]}
    table = read_table([{"x": 1, "sex": "Male"}, {"sex": "Male", "gappy": 1}])
    error = refusal(replay, table)
    assert (error.code, error.places) == ("missing_column", [{"row": 2, "column": "x"}])
    assert list(read_features(table, FEATURES, skip_bad_rows=True)[1]) == [1]
    assert list(read_features(read_table([{}]), FEATURES, skip_bad_rows=True)[1]) == [0]


def test_a_misspelt_column_gets_the_nearest_name():
    assert "Did you mean 'sexe'?" in refusal(replay, text("x,sexe\n1,Male\n"), skip_bad_rows=True).detail


def test_a_file_with_none_of_the_columns_is_not_scored_as_all_missing():
    assert refusal(replay, text("a,b\n1,2\n"), FEATURES[2:]).code == "missing_column"


def test_one_column_does_not_serve_two_features():
    features = [Feature(name="dose", type="number"), Feature(name="Dose", type="number")]
    assert refusal(replay, read_table([{"dose": 1}]), features).code == "missing_column"


@pytest.mark.parametrize("table", [read_table([]), text("x,sex,gappy\n")])
def test_no_rows_give_empty_columns(table):
    assert replay(table) == {"x": [], "sex": [], "gappy": []}


class TestLevelsOfAFit:
    WHOLE = infer(read_table({"g": ["a", "a", "b", "c", None, "d"], "x": [1, 2, 3, 4, None, 6]}))[0]

    def test_a_fold_knows_only_its_own_rows(self):
        fold = settle_levels(self.WHOLE.take(np.array([0, 3])), None, 1)
        assert [(feature.levels, feature.missing) for feature in fold.features] == [(["a", "c"], 0), ([], 0)]
        assert decoded(recode(self.WHOLE, fold.features))["g"] == ["a", "a", "(unseen)", "c", None, "(unseen)"]

    def test_rare_levels_are_pooled_by_weight(self):
        settled = settle_levels(self.WHOLE, np.array([1.0, 1, 1, 5, 1, 0]), 2)
        assert (settled.features[0].levels, settled.features[0].pooled) == (["a", "c", POOLED], ["b"])
        assert decoded(settled)["g"] == ["a", "a", POOLED, "c", None, "(unseen)"]
        later = read_table({"g": ["B", POOLED, "d", "c"]})
        assert replay(later, settled.features[:1])["g"] == [POOLED, POOLED, "(unseen)", "c"]

    def test_a_block_is_row_major(self):
        numbers, codes = self.WHOLE.block(2, 4)
        assert (numbers.tolist(), codes.tolist(), numbers.flags.c_contiguous) == ([[3], [4]], [[1], [2]], True)
