"""Classes, and finding columns and labels by name."""

import pytest

from oddsmith.limits import Limits
from oddsmith.tables import ColumnOptions, find_label, read_classes, read_table, read_target
from tests.tables.support import one_column, refusal, text


@pytest.mark.parametrize(
    ("table", "classes"),
    [
        (one_column(["10", "2.0", "NA", "2"]), [2, 10]),
        (one_column(["True", "FALSE", "", "false"]), [False, True]),
        (one_column(["b", " B2 ", "", "B2"]), ["B2", "b"]),
        (read_table({"x": [10.0, 2.0, float("nan"), 2.0]}), [2, 10]),
        (read_table({"x": [10**12, -5, None, -5]}), [-5, 10**12]),
        (read_table({"x": [True, False, None, False]}), [False, True]),
        (read_table({"x": ["1", "0", None, "0.0"]}), ["0", "1"]),
        (read_table({"x": ["1", 0, None, 0.0]}), [0, 1]),
    ],
)
def test_labels_keep_their_type_and_are_sorted(table, classes):
    found, codes, _ = read_target(table, "x")
    assert (repr(found), codes.tolist()) == (repr(classes), [1, 0, -1, 0])


@pytest.mark.parametrize(
    ("cells", "code"),
    [
        ([], "empty_table"),
        (["a", "a", ""], "one_class"),
        (["", ""], "one_class"),
        ([0.1 * number for number in range(30)], "continuous_target"),
        (list(range(30)), "continuous_target"),
        ([f"${number}" for number in range(30)], "continuous_target"),
        ([f"c{number}" for number in range(201)], "too_many_classes"),
        (["0", "1"] * 10 + ["l"], "unreadable_cell"),
        (["Yes", "No", "yes"], "ambiguous_levels"),
    ],
)
def test_a_target_that_cannot_be_classified_is_explained(cells, code):
    assert refusal(read_target, one_column(cells), "x").code == code


def test_a_repeated_header_is_not_a_class():
    assert refusal(read_target, text("g,y\na,No\ng,y\nb,Yes\n"), "y").places == [{"row": 2, "column": "y"}]
    assert read_target(text("g,y\na,x\nb,y\nb,z\n"), "y")[0] == ["x", "y", "z"]


def test_a_rare_missing_marker_is_not_taken_for_a_class():
    table = one_column(["No", "Yes"] * 10 + ["?"])
    error = refusal(read_target, table, "x")
    assert (error.code, error.places) == ("ambiguous_cell", [{"row": 21, "column": "x"}])
    assert read_target(table, "x", ColumnOptions(type="category"))[0] == ["?", "No", "Yes"]
    assert read_target(one_column(["EU", "NA", "Asia"] * 10), "x")[0] == ["Asia", "EU", "NA"]
    assert read_target(one_column(["Mild", "Severe"] * 10 + ["None"]), "x")[0] == ["Mild", "None", "Severe"]


def test_many_numbers_can_be_classes():
    assert len(read_target(read_table({"x": list(range(50)) * 5}), "x")[0]) == 50
    assert len(read_target(read_table({"x": range(30)}), "x", ColumnOptions(type="category"))[0]) == 30
    assert (
        refusal(read_target, read_table({"x": [1, 2, 3]}, limits=Limits(max_classes=2)), "x").code == "too_many_classes"
    )


def test_an_infinite_label_is_refused():
    assert refusal(read_target, read_table({"x": [0, float("inf")]}), "x").places == [{"row": 2, "column": "x"}]


@pytest.mark.parametrize("classes", [[0, 1], ["0", "1"], [False, True]])
@pytest.mark.parametrize("cells", [[1, 0, None], [1.0, 0.0, None], ["1", "0", ""], ["1.0", " 0", "NA"]])
def test_later_labels_match_in_any_type(classes, cells):
    assert read_classes(read_table({"y": cells}), "y", classes).tolist() == [1, 0, -1]


def test_an_unknown_label_is_named():
    error = refusal(read_classes, read_table({"y": ["1", "yes"]}), "y", [0, 1])
    assert (error.code, error.places, "'yes'" in error.detail) == ("unknown_label", [{"row": 2, "column": "y"}], True)


def test_an_option_finds_its_label():
    assert find_label("1", [0, 1], "positive") == find_label("TRUE", [False, True], "positive") == 1
    assert find_label(True, ["false", "true"], "positive") == find_label("yes", ["No", "Yes"], "positive") == 1
    assert "Did you mean 'Yes'?" in refusal(find_label, "Yess", ["No", "Yes"], "positive").detail


def test_names_match_exactly_else_once_trimmed_and_folded():
    table = read_table({" Âge ": [1], "dose": [1], "Dose": [1], "income": [1]})
    assert [table.find(name) for name in ("a\u0302GE", "Dose", "dose ")] == ["Âge", "Dose", "dose"]
    assert (table.has("INCOME"), table.has("incme")) == (True, False)
    assert refusal(table.find, "DOSE").code == "ambiguous_column"
    assert "Did you mean 'income'?" in refusal(table.find, "incme").detail
