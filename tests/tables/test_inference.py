"""Which type a column gets, and what its cells then mean."""

import pytest

from oddsmith.tables import profile, read_features, read_numbers, read_table
from tests.tables.support import days, infer, one_column, read, refusal, text

MEASURES = [str(1000 + 7 * number) for number in range(40)]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1"] * 200 + ["1.5"], [1] * 200 + [1.5]),
        (["1", "NA", "n/a", "NaN", "?", "#N/A", " ", "null", "2"], [1, *[None] * 7, 2]),
        (["+1", " 2 ", ".5", "3.", "1E3"], [1, 2, 0.5, 3, 1000]),
        (["1,234.5", "1,234", "12"], [1234.5, 1234, 12]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1.234,5", "1.234", "0,5"], [1234.5, 1234, 0.5]),
        (["1,5", "1,234", "1,5e2"], [1.5, 1.234, 150]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["1 234,5", "12\u00a0345", "1\u202f000"], [1234.5, 12345, 1000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["$1,200.50", "-$3", "$-4", "($5)", "$ (6)", "0"], [1200.5, -3, -4, -5, -6, 0]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["(12.5)", "3-", "−4", "１２"], [-12.5, -3, -4, 12]),
        (["5 kg", "6kg", "NA"], [5, 6, None]),
        (["5 mg/100ml", "6 mg/100ml"], [5, 6]),
        (["1", ".", "2"] * 6, [1, None, 2] * 6),
        (["01.5", "02"], [1.5, 2]),
    ],
)
def test_numbers(cells, values):
    assert read(one_column(cells))["x"] == values


@pytest.mark.parametrize(
    ("cells", "option", "value", "values"),
    [
        (["1,234", "12"], "decimal", ".", [1234, 12]),
        (["1,234", "12"], "decimal", ",", [1.234, 12]),
        (["1.234", "0,5"], "decimal", ",", [1234, 0.5]),
        (["5%", "12.5 %"], "percent", "points", [5, 12.5]),
        (["5%", "12.5 %"], "percent", "fraction", [0.05, 0.125]),
        (["01/02/2024", "03/04/2024"], "date_order", "dmy", [days(2024, 2, 1), days(2024, 4, 3)]),
        (["01/02/2024", "03/04/2024"], "date_order", "mdy", [days(2024, 1, 2), days(2024, 3, 4)]),
        (["24-01-15", "24-02-28"], "date_order", "ymd", [days(2024, 1, 15), days(2024, 2, 28)]),
    ],
)
def test_an_ambiguous_cell_names_the_option_that_settles_it(cells, option, value, values):
    error = refusal(read, one_column(cells))
    assert (error.code, error.places[0]) == ("ambiguous_cell", {"row": 1, "column": "x"})
    assert f"`{option}`" in error.detail
    assert read(one_column(cells, **{option: value}))["x"] == values


def test_a_point_is_not_taken_for_granted_in_a_file_with_decimal_commas():
    table = text("x;z\n1.234;0,5\n12.500;1,5\n")
    assert refusal(read, table).code == "ambiguous_cell"
    assert read(table, x={"decimal": ","}) == {"x": [1234, 12500], "z": [0.5, 1.5]}


@pytest.mark.parametrize("slip", ["12O5", "abc", "12a", "<5", "1.2.3", "inf", "1e999", "5%", "(5", "#DIV/0!", "1k"])
@pytest.mark.parametrize("cells", [MEASURES, ["0", "1"] * 20, ["1.5", "2", "3"]], ids=["many", "binary", "few"])
def test_an_unreadable_cell_never_makes_a_category(slip, cells):
    error = refusal(read, one_column([*cells, slip]))
    assert (error.code, error.places) == ("unreadable_cell", [{"row": len(cells) + 1, "column": "x"}])


@pytest.mark.parametrize(
    "cells",
    [
        MEASURES + ["unknown"] * 100,
        [f"{cell} kg" for cell in MEASURES] + [f"{cell} lb" for cell in MEASURES],
        ["$1", "$2", "€3"],
        ["1.5", "2.5", "3,5"],
    ],
)
def test_numbers_mixed_with_something_else_are_refused(cells):
    error = refusal(read, one_column(cells))
    assert (error.code, len(error.places) <= 20, len(error.detail) < 300) == ("unreadable_cell", True, True)


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["007", "07", "7"], ["007", "07", "7"]),
        (["NA", "None", "EU", ""], ["EU", "NA", "None"]),
        (["b", "B2", "a", "É"], ["B2", "a", "b", "É"]),
        (["TRUE", "false", "True", "NA"], [False, True]),
        (["1st", "2nd", "3rd", "Crew"], ["1st", "2nd", "3rd", "Crew"]),
        (["2009-10", "2010-11", "2011-12"], ["2009-10", "2010-11", "2011-12"]),
        ([f"{number}xx" for number in range(100, 120)], [f"{number}xx" for number in range(100, 120)]),
        (["4G", "5G"], ["4G", "5G"]),
        (["0", "1", "2", "3+"], ["0", "1", "2", "3+"]),
        (["1.2.3", "1.2.4"], ["1.2.3", "1.2.4"]),
        (["18-24", "25-34", "65+"], ["18-24", "25-34", "65+"]),
    ],
)
def test_categories(cells, levels):
    assert infer(one_column(cells * 6))[0].features[0].levels == levels


@pytest.mark.parametrize(
    ("cells", "levels"),
    [(["10", "2", "2.0", "NA"], [2, 10]), (["1.10", "1.1"], ["1.1", "1.10"]), (["2.5", "1"], [1, 2.5])],
)
def test_numbers_declared_a_category(cells, levels):
    assert repr(infer(one_column(cells), x={"type": "category"})[0].features[0].levels) == repr(levels)


def test_one_padded_cell_does_not_make_numbers_a_category():
    assert refusal(read, one_column([*MEASURES, "5", "012"])).places == [{"row": 42, "column": "x"}]
    assert read(one_column([*MEASURES, "0123"] * 2))["x"][-1] == "0123"


def test_padded_numbers_declared_numbers():
    assert read(one_column(["007", "12"]), x={"type": "number"})["x"] == [7, 12]


@pytest.mark.parametrize("other", ["male", "Male.", "Ｍale"])
def test_levels_that_may_be_one_need_a_choice(other):
    table = one_column(["Male", "F", other, "Male"])
    error = refusal(read, table)
    assert (error.code, error.places) == ("ambiguous_levels", [{"row": 3, "column": "x"}])
    assert all(word in error.detail for word in ("'Male'", f"'{other}'", "letter_case"))
    assert read(table, x={"letter_case": "merge"})["x"] == ["Male", "F", "Male", "Male"]
    assert read(table, x={"letter_case": "keep"})["x"] == ["Male", "F", other, "Male"]


@pytest.mark.parametrize(
    ("cell", "hours"),
    [
        *[(cell, 0) for cell in ("2024-01-31", "2024/1/31", "31/01/2024", "1/31/2024", "31.01.2024", "31-01-24")],
        *[(cell, 0) for cell in ("31 Jan 2024", "31-JAN-24", "January 31st, 2024", "Wed, 31 Jan 2024")],
        ("2024-01-31T06:00:00", 6),
        ("2024-01-31 06:00:00.000Z", 6),
        ("2024-01-31T11:30:00+05:30", 6),
        ("2024-01-31 05:30-00:30", 6),
        ("1/31/2024 6:00 PM", 18),
        ("1/31/2024 12:00 am", 0),
    ],
)
def test_dates(cell, hours):
    columns, _ = infer(one_column([cell, "NA", "2020-02-29"]))
    assert columns.features[0].type == "date"
    assert columns.values[0][[0, 2]].tolist() == [days(2024, 1, 31) + hours / 24, days(2020, 2, 29)]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-03", "1998-12"],
        ["2024/03", "1998/12"],
        ["3/2024", "12/1998"],
        ["03-2024", "12-1998"],
        ["Mar-2024", "DEC-1998"],
        ["March 2024", "Dec 1998"],
        ["Mar-24", "Dec-98"],
        ["01MAR2024", "01dec1998"],
    ],
)
def test_months_and_sas_dates(cells):
    columns, _ = infer(one_column(cells))
    assert columns.values[0].tolist() == [days(2024, 3, 1), days(1998, 12, 1)]
    later, _ = read_features(one_column([cells[0], "2024-03-05"]), columns.features)
    assert later.values[0].tolist() == [days(2024, 3, 1), days(2024, 3, 5)]


def test_a_doubtful_month_is_named():
    table = one_column(["Dec-11", "Jan-12"])
    assert '"format": "%b-%y"' in refusal(read, table).detail
    assert read(table, x={"format": "%b-%y"})["x"] == [days(2011, 12, 1), days(2012, 1, 1)]
    features = infer(one_column(["Dec-98", "Jan-12"]))[0].features
    assert refusal(read_features, one_column(["Jan-65"]), features).code == "ambiguous_cell"
    for cells in (["Dec-98", "Jan-12", "Jan-65"], ["2024-01-31", "2024-02-01", "2024-02"]):
        assert refusal(read, one_column(cells)).places == [{"row": 3, "column": "x"}]


def test_one_date_settles_the_order_of_the_rest():
    assert read(one_column(["01/02/2024", "13/02/2024"]))["x"][0] == days(2024, 2, 1)
    assert read(one_column(["01/02/2024", "02/13/2024"]))["x"][0] == days(2024, 1, 2)


@pytest.mark.parametrize(
    ("cells", "format", "first"),
    [(["01/02/2024", "03/04/2024"], "%m/%d/%Y", (2024, 1, 2)), (["20240131", "20240201"], "%Y%m%d", (2024, 1, 31))],
)
def test_format_states_the_pattern(cells, format, first):
    assert read(one_column(cells), x={"format": format})["x"][0] == days(*first)


@pytest.mark.parametrize(
    ("cell", "options", "code"),
    [
        ("30/02/2024", {}, "unreadable_cell"),
        ("02/14/2024", {}, "unreadable_cell"),
        ("soon", {}, "unreadable_cell"),
        ("14/02/55", {}, "ambiguous_cell"),
        ("14/02/24", {"format": "%d/%m/%Y"}, "unreadable_cell"),
    ],
)
def test_a_doubtful_date_is_named(cell, options, code):
    error = refusal(read, one_column(["13/02/2024", "14/02/2024", cell]), x=options)
    assert (error.code, error.places) == (code, [{"row": 3, "column": "x"}])


@pytest.mark.parametrize("format", ["%Q", "dd/mm/yyyy", "%H", "%%%"])
def test_a_format_that_is_no_pattern_is_refused(format):
    assert refusal(read, one_column(["01/02/2024", "02/02/2024"]), x={"format": format}).status == 422


class TestColumnsLeftOut:
    COLUMNS = {
        "x": list(range(12)),
        "paid": list(range(12)),
        "store_id": [1, 2] * 6,
        "id": list(range(12)),
        "PassengerId": [str(number) for number in range(12)],
        "": [float(number) for number in range(12)],
        "email": [f"u{number}@example.com" for number in range(12)],
        "padded": [f"{number:04}" for number in range(12)],
        "note": [f"called {number % 8} times about the loan" for number in range(12)],
        "same": [0.1] * 12,
        "word": ["a"] * 12,
        "flag": ["x", None] * 6,
        "nothing": [None] * 12,
        "markers": ["NA", ""] * 6,
    }

    def reasons(self, **keywords):
        return {each.name: each.reason for each in infer(read_table(self.COLUMNS), **keywords)[1]}

    def test_by_default(self):
        identifiers = dict.fromkeys(["id", "PassengerId", "", "email", "padded"], "identifier")
        useless = {"same": "constant", "word": "constant", "nothing": "empty", "markers": "empty"}
        assert self.reasons() == identifiers | {"note": "free_text"} | useless

    @pytest.mark.parametrize(("values", "left_out"), [(150, ["ticket", "patient_nbr"]), (110, [])])
    def test_an_identifier_may_repeat_a_little(self, values, left_out):
        numbers = [row % values for row in range(200)]
        table = read_table({"ticket": [f"PC {number}" for number in numbers], "patient_nbr": numbers, "x": numbers})
        assert [each.name for each in infer(table)[1]] == left_out

    def test_when_named(self):
        assert list(self.reasons(chosen=True)) == ["same", "word", "nothing", "markers"]

    def test_when_given_a_type(self):
        assert "id" not in self.reasons(id={"type": "number"})


def test_weights_and_scores_must_be_numbers():
    table = read_table({"w": ["1", 2.5], "g": ["a", "b"], "b": [True, False]})
    assert read_numbers(table, "W")[1].tolist() == [1, 2.5]
    assert refusal(read_numbers, table, "g").code == refusal(read_numbers, table, "b").code == "unreadable_cell"


def test_a_profile_describes_every_column_even_an_unreadable_one():
    table = text("id,x,g,day,bad\n1,1.5,b,2024-01-31,1\n2,,a,2023-05-01 10:30,2\n3,-2,b,,12O5\n")
    id_, x, g, day, bad = profile(table)
    assert (id_.type, id_.dropped.reason) == ("number", "identifier")
    assert x.model_dump() == {"name": "x", "type": "number", "missing": 1, "min": -2, "max": 1.5}
    assert (g.distinct, g.levels, g.counts) == (2, ["a", "b"], [1, 2])
    assert (day.min, day.max) == ("2023-05-01T10:30:00", "2024-01-31")
    assert (bad.type, "row 3" in bad.problem) == (None, True)
