"""Files as they are published: with no header or with several, and with notes below."""

import math

import pytest
from pytest import approx

import oddsmith
from oddsmith.tables import Payload, read_table
from tests.tables.support import D_FIT, D, EachRow, codes_of, estimates, read, refusal, rows_of, text

HEADERLESS = "".join(f"{x},{y}\n" for x, y in reversed(rows_of(D)))
ANSWERS = [("Basic", "No")] * 3 + [("Basic", "Yes"), ("Plus", "No")] + [("Plus", "Yes")] * 3
TABLE = "name,x,y\nAnn Lee,1.5,0\nBo,2.5,1\nCy,3.5,0\n"


@pytest.mark.parametrize(
    "content",
    [
        HEADERLESS,
        "1,2,yes\n5,7,no\n3,9,yes\n",
        "5.1,3.5,setosa\n4.9,3.0,setosa\n7.0,3.2,versicolor\n",
        "young,no\nyoung,yes\nold,no\nold,yes\n",
        "2024-01-31,Ann,?\n2024-02-01,Bo,3\n",
        "A11 6 A34 1\nA12 48 A32 2\nA14 12 A34 1 \n",
    ],
)
def test_a_first_row_of_data_is_refused_until_the_option_says_what_it_is(content):
    error = refusal(text, content)
    assert (error.code, "`header_row` to 0" in error.detail) == ("no_header", True)
    lines = content.count("\n")
    assert (text(content, header_row=0).rows, text(content, header_row=1).rows) == (lines, lines - 1)


@pytest.mark.parametrize(
    "content",
    [
        "0,1,2\n0.5,0.25,1\n1.5,0.75,0\n",
        "country,2019,2020\nPeru,3,4\nChad,5,6\n",
        "id,400.5,12\n1,0.5,0.25\n2,0.75,0.5\n",
        "0,1,y\n1,0,a\n0,1,b\n1,1,a\n0,0,b\n",
        "country,2010,2015\nPeru,3,4\nChad,5,6\n",
        "customer,2024-01,2024-02\nAnn,3.5,4\nBo,5,6.5\n",
        "1st,2nd\n3,4\n5,6\n",
        "Tea,Coffee\nTea,\n,Coffee\nTea,Coffee\n",
        "g,y\na,x\nb,y\n",
    ],
)
def test_odd_names_are_still_names(content):
    assert text(content).names == content.partition("\n")[0].split(",")


def test_a_file_with_no_header_trains_and_scores():
    table = Payload(HEADERLESS.encode("utf-8-sig"))
    model = oddsmith.train(table, target="column_2", header_row=0)
    assert (estimates(model), len(model.predict(table, header_row=0))) == (approx(D_FIT), 8)
    error = refusal(model.predict, table)
    assert (error.code, "`header_row` to 0" in error.detail) == ("missing_column", True)


def test_an_unknown_column_lists_those_found_and_the_row_that_has_the_name():
    detail = refusal(text("Export,Q3\nage,class\nold,a\nnew,b\n").find, "class").detail
    assert ("'Export', 'Q3'" in detail, "set `header_row` to 2" in detail) == (True, True)


@pytest.mark.parametrize(
    ("header", "lead", "feature", "target"),
    [
        ('Q1,Q2\nWhich plan?,Renew?\n"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\n', "", "Q1", "Q2"),
        ('Q1,Q2\n"Which' + "\n; line" * 500 + "\",Renew?\n{'ImportId': 'a'},{'ImportId': 'b'}\n", "", "Q1", "Q2"),
        ("Q1,Q1\nPlan,Renew\n{'ImportId': 'a'},{'ImportId': 'b'}\n", "", "Q1 - Plan", "Q1 - Renew"),
        ("V1,Q1,Q2\nResponseID,Which plan?,Renew?\n", "R_{},", "Q1", "Q2"),
        ("ResponseId,Q1,Q2\nResponse ID,Which plan?,Renew?\n", "R_{},", "Q1", "Q2"),
        ("RespondentID,Plan?,Renew?\n,Response,Response\n", "700{},", "Plan?", "Renew?"),
        ("Plan?,Renew?\nResponse,Response\n", "", "Plan?", "Renew?"),
    ],
    ids=range(7),
)
def test_the_extra_header_rows_of_a_survey(header, lead, feature, target):
    rows = "".join(f"{lead.format(number)}{plan},{renews}\n" for number, (plan, renews) in enumerate(ANSWERS))
    table = Payload((header + rows).encode())
    model = oddsmith.train(table, target=target)
    summary = model.summary
    assert (summary.classes, summary.features[0].name, codes_of(summary)) == (
        ["No", "Yes"],
        feature,
        ["header_rows_skipped"],
    )
    assert estimates(model)[1] == approx(math.log(9))
    assert read_table(table, EachRow()).rows == len(ANSWERS)


def test_surveymonkeys_choices_are_joined_to_their_question():
    table = text("Respondent ID,Uses?,,,,Plan\n,Tea,Milk,Rum,Other,Response\n1,Tea,,Rum,,Basic\n2,,Milk,,x,Plus\n")
    assert table.names == ["Respondent ID", "Uses? - Tea", "Uses? - Milk", "Uses? - Rum", "Uses? - Other", "Plan"]


def test_a_response_to_treatment_is_a_case():
    assert text("dose,outcome\n,Response\n2,None\n3,Response\n").rows == 3


@pytest.mark.parametrize(
    "notes",
    [
        "\n\nSum lent under scheme 1: 126000\nSum lent under scheme 2: 0\n",
        "Source: Census Bureau, 2020, table 3, part 2\n",
        ",,\nFigures for the last year are provisional,,\n* Rounded to one place,,\n",
        '"---"\n"Dataset: Causes of death"\n"Query date: Jan 4, 2024"\n',
        "(3 rows)\n",
        "\nSource: ONS, table 3, 2020\n",
    ],
)
def test_notes_below_the_table_are_left_out(notes):
    for table in (text(TABLE + notes), read_table(Payload((TABLE + notes).encode()), EachRow())):
        assert (read(table, chosen=True), codes_of(table)) == (read(text(TABLE), chosen=True), ["notes_skipped"])


def test_notes_below_a_large_file(tmp_path):
    path = tmp_path / "large.csv"
    path.write_text("x,y\n" + "1.5,0\n2.5,1\n" * 20_000 + "\nTotal amount funded: 12\n")
    assert read_table(path).rows == 40_000


@pytest.mark.parametrize(
    "last",
    [
        "Di Ma,,\n",
        "Isle of Man East,,\n",
        '"Note: x\n\nSource: that, was",3,1\n',
        "A long name of many more words than most,,\nBo,,\n",
        ",,\nDi Ma,,\n",
        'Di,4.5,"first line\n\nthen some more words here"\n',
    ],
)
def test_a_last_case_is_not_a_note(last):
    assert "notes_skipped" not in codes_of(text(TABLE + last))


@pytest.mark.parametrize("last", ["Di Ma\n", "Di,4.5\n", "\nDi,4.5\n", "\nSecond batch follows here\nBo,1\n"])
def test_a_row_that_is_cut_short_is_still_an_error(last):
    assert refusal(text, TABLE + last).code == "ragged_rows"
