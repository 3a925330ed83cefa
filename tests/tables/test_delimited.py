"""CSVs as people save and type them."""

import pytest

from oddsmith.tables import Payload, ReadOptions, read_table
from tests.tables.support import EachRow, infer, read, refusal, text

CLEAN = "city,x,y\nZürich,1.5,No\nSão Paulo,-20,Yes\nZürich,300,Yes\nSão Paulo,,No\n"
COLUMNS = {"city": ["Zürich", "São Paulo"] * 2, "x": [1.5, -20, 300, None], "y": ["No", "Yes", "Yes", "No"]}
HEADER, *ROWS = LINES = CLEAN.splitlines()


def each_line(change):
    return "\n".join(map(change, LINES))


def indexed(header, row="{},{}", start=0):
    return "\n".join([header + HEADER, *(row.format(number, line) for number, line in enumerate(ROWS, start))])


SAME = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "R write.table with spaces": '"city" "x" "y"\n"1" "Zürich" 1.5 "No"\n"2" "São Paulo" -20 "Yes"\n'
    '"3" "Zürich" 300 "Yes"\n"4" "São Paulo" NA "No"\n',
    "aligned with spaces": 'city   x   y\nZürich  1.5  No\n"São Paulo" -20 Yes\n Zürich 300 Yes\n"São Paulo"  .  No\n',
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"'),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "cr crlf": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r", 2),
    "no last line end": CLEAN.strip(),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "spaces around quotes": each_line(lambda line: '"' + line.replace(",", '" , "') + '"'),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "a line of spaces": CLEAN.replace("Yes\n", "Yes\n  \n"),
    "empty rows": CLEAN.replace("Yes\n", "Yes\n,,\n\n , ,\n"),
    "empty columns": each_line(lambda line: f",{line},,"),
    "a last delimiter in rows": "\n".join([HEADER, *(row + "," for row in ROWS)]),
    "a last delimiter in the header": CLEAN.replace("y\n", "y,\n", 1),
    "title": "Loans, by city\n\n" + CLEAN,
    "padded title": "Loans,,\n,,\n" + CLEAN,
    "export details": "# Export\nDate:,2024-01-31\nBy:,Finance\n\n" + CLEAN,
    "title over semicolons": "Loans, 2024\n" + CLEAN.replace(",", ";").replace(".", ","),
    "group names": "Applicant,,Outcome\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "sep line after a mark": "\ufeffsep=:\r\n" + CLEAN.replace(",", ":"),
    "exponents": CLEAN.replace("300", "3E+02").replace("1.5", "15e-1"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308", 1),
    "no-break space": CLEAN.replace("o P", "o\u00a0P", 1),
    "pandas index": indexed(","),
    "pandas index read twice": indexed("Unnamed: 0,"),
    "R write.csv": indexed('"",', '"{}",{}', 1),
    "R write.table": indexed("", '"{}",{}', 1),
    "units": CLEAN.replace("y\n", "y\n,(kg),\n", 1),
    "totals": CLEAN + "Total,281.5,\n",
    "totals and mean": CLEAN + "\nGrand total:,281.50,\nAverage,93.83,\n",
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_same_columns_as_the_clean_file(content):
    assert read(text(content)) == COLUMNS


@pytest.mark.parametrize(
    ("form", "codes"),
    [
        ("semicolons", []),
        ("blank lines", []),
        ("title", ["title_skipped"]),
        ("units", ["units_row_skipped"]),
        ("totals", ["totals_row_skipped"]),
        ("empty rows", ["empty_rows_skipped"]),
    ],
)
def test_rows_left_out_are_told(form, codes):
    assert [warning.code for warning in text(SAME[form]).warnings] == codes


def test_totals_need_no_label_but_must_add_up():
    assert text("g,x,y\na,0,0\na,1,1\nb,2,0\na,4,1\n,7,2\n").rows == 4
    assert text("x,y\n0,0\n1,1\n2,0\n4,1\n7,2\n").rows == 4
    assert text("x,y\n0,0\n1,1\n2,0\n4,1\n7,1\n").rows == 5
    assert text("loss,x\nPartial,1\nNone,2\nTotal,9\n").rows == 3


def test_a_slip_in_the_first_row_is_not_taken_for_units():
    assert refusal(read, text("x,y\nabc,Maybe\n1.5,No\n2,Yes\n3,Yes\n")).places == [{"row": 1, "column": "x"}]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (",y\n0,a\n1,b\n", ["", "y"]),
        ("x,,y\nred,big,n\nred,small,y\n", ["x", "", "y"]),
        ("2019,2020,y\n1,2,a\n3,4,b\n", ["2019", "2020", "y"]),
        ("x^2,y\n1,2\n", ["x^2", "y"]),
        ('"two\nlines",y\n1,2\n', ["two\nlines", "y"]),
        ("size, cm;y\n1,5;a\n2,5;b\n", ["size, cm", "y"]),
        ("tags,y\na;b,1\nc;d,2\ne;f,2\n", ["tags", "y"]),
        ("[a],b\n1,2\n", ["[a]", "b"]),
        ("Exported by,Finance\nOn,2024-01-31\n\nx,y\n1,a\n2,b\n", ["x", "y"]),
        ("x,y\n\n(kg),\n1,a\n2,b\n", ["x", "y"]),
        ("date of birth\n1 Jan 1990\n2 Feb 1991\n", ["date of birth"]),
        ("weight in kg\n5 kg\n6 kg\n", ["weight in kg"]),
        ("name of city\nNew York\nSan Jose\n", ["name of city"]),
        ("n gpa y\n1 2.66 0\n2 2.89 1\n", ["n", "gpa", "y"]),
        ("a,b", ["a", "b"]),
    ],
)
def test_the_header_is_found(content, names):
    assert text(content).names == names


def test_a_file_with_no_header_is_told_so():
    for content in ("39,Private,No\n50,State,Yes\n", "0,0,No\n1,0,Yes\n"):
        assert "set `header_row` to 0" in refusal(text, content).detail


def test_one_column_may_have_decimal_commas():
    assert read(text("x\n1,5\n2\n3,25\n")) == {"x": [1.5, 2, 3.25]}


def test_options_settle_what_the_file_does_not():
    assert read(text("p q\na b\n1 2\n3 4\n", delimiter=" ", header_row=2)) == {"a": [1, 3], "b": [2, 4]}
    assert refusal(text, CLEAN, header_row=9).code == "invalid_option"


def test_a_quote_within_a_cell_is_text():
    assert read(text('size,y\n5" nail,a\n6" nail,b\n5" nail,b\n'))["size"] == ['5" nail', '6" nail', '5" nail']


@pytest.mark.parametrize(
    ("row", "code"),
    [
        ("Bern,No", "ragged_rows"),
        ("Bern,1,234,No", "ragged_rows"),
        ("Bern,1,234,", "ragged_rows"),
        ('"Bern,1,No', "unreadable_table"),
    ],
)
@pytest.mark.parametrize("before", [1, 500])
def test_a_broken_row_is_named(row, code, before):
    error = refusal(text, "\n".join([HEADER, *ROWS * before, row, *ROWS]))
    assert (error.code, error.places) == (code, [{"row": 4 * before + 1}])


def test_rows_keep_their_numbers_after_others_are_left_out():
    error = refusal(read, text("x,y\n(kg),\n1,a\n,\n2,b\n3.5,a\n12O5,b\n"))
    assert error.places == [{"row": 6, "column": "x"}]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_must_be_named(encoding):
    content = CLEAN.encode(encoding)
    error = refusal(read_table, Payload(content))
    assert (error.code, "`encoding`" in error.detail) == ("invalid_encoding", True)
    assert read(read_table(Payload(content, charset=encoding))) == COLUMNS
    assert read(read_table(Payload(content, charset="utf-8"), ReadOptions(encoding=encoding))) == COLUMNS


@pytest.mark.parametrize("encoding", ["klingon", "zlib", "unicode_escape", "\0"])
def test_an_unknown_encoding_is_refused(encoding):
    assert refusal(text, CLEAN, encoding=encoding).code == "invalid_encoding"


def test_a_wrong_byte_far_down_names_the_encoding():
    assert refusal(read_table, Payload(b"g,y\n" + b"a,1\n" * 20_000 + b"\xe9,0\n")).code == "invalid_encoding"


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("a,b\n1,2\n,\n3,4\n", 3),
        ("a,b\n1,2\n\n3,4\n\n", 2),
        ("a,b\n,\n", 1),
        ("a,b\n1,2\n,\n,\n,\n", 1),
        ("a\n1\n\n2\n", 3),
    ],
)
def test_empty_rows_keep_their_place_where_each_gets_an_answer(content, rows):
    assert read_table(Payload(content.encode()), EachRow()).rows == rows


class TestLongFiles:
    """Their numbers are parsed at once, on the word of the first rows; the last row must still count."""

    ROWS = 1500

    def table(self, last, usual="1,2,3,4,0.25"):
        return text("a,b,c,d,x\n" + f"{usual}\n" * self.ROWS + last + "\n")

    @pytest.mark.parametrize(
        ("last", "column", "value"),
        [
            ("1.5,2,3,4,0.5", "a", 1.5),
            ("007,2,3,4,0.5", "a", "007"),
            ('1,"07",3,4,0.5', "b", "07"),
            ("1,2,3,4,NA", "x", None),
            ('1,2,3,4,"1,234.5"', "x", 1234.5),
            ("9,2,3,4,0.5\n\n", "a", 9),
        ],
    )
    def test_the_last_row_is_read_as_it_would_be_at_the_top(self, last, column, value):
        assert read(self.table(last))[column][self.ROWS :] == [value]

    def test_an_unreadable_cell_is_found(self):
        assert refusal(read, self.table("1,2,3,4,12O5")).places == [{"row": self.ROWS + 1, "column": "x"}]

    def test_missing_markers_are_counted(self):
        assert infer(self.table("1,2,3,4,0.5", usual="1,2,3,4,NA\n1,2,3,4,0.25"))[0].features[0].missing == self.ROWS

    def test_labels_keep_their_spelling(self):
        table = self.table("1,2,3,4,0.250\n,,,,")
        assert infer(table, x={"type": "category"})[0].features[0].levels == ["0.25", "0.250"]
        assert table.passthrough(["x"])["x"][-1] == "0.250"
