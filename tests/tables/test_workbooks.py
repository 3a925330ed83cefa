"""A workbook's cells mean what they show."""

import datetime
import io

import openpyxl
import pytest
import xlsxwriter
import xlwt
from pytest import approx

import oddsmith
from oddsmith.tables import Payload, ReadOptions, read_table
from tests.tables.support import D, codes_of, days, read, refusal, to_csv


def with_xlsxwriter(sheets, merged):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        for name, cells in sheets.items():
            sheet = book.add_worksheet(name)
            for top, left, bottom, right in merged:
                sheet.merge_range(top, left, bottom, right, None)
            for row, column, value, shown in cells:
                sheet.write(row, column, value, book.add_format({"num_format": shown}))
    return file.getvalue()


def with_openpyxl(sheets, merged):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for row, column, value, shown in cells:
            sheet.cell(row + 1, column + 1, value).number_format = shown
        for top, left, bottom, right in merged:
            sheet.merge_cells(None, top + 1, left + 1, bottom + 1, right + 1)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def with_xlwt(sheets, merged):
    book = xlwt.Workbook()
    for name, cells in sheets.items():
        sheet = book.add_sheet(name, cell_overwrite_ok=True)
        for top, left, bottom, right in merged:
            sheet.merge(top, bottom, left, right)
        for row, column, value, shown in cells:
            sheet.write(row, column, value, xlwt.easyxf(num_format_str=shown))
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def cells_of(rows, corner=(0, 0)):
    """A cell is a value, or a value and its number format."""
    return [
        (corner[0] + row, corner[1] + column, *(cell if isinstance(cell, tuple) else (cell, "General")))
        for row, cells in enumerate(rows)
        for column, cell in enumerate(cells)
        if cell is not None
    ]


@pytest.fixture(params=[with_xlsxwriter, with_openpyxl, with_xlwt])
def write(request):
    return request.param


@pytest.fixture
def sheet(write):
    def sheet(rows, merged=(), corner=(0, 0), **options):
        moved = [
            (top + corner[0], left + corner[1], low + corner[0], right + corner[1]) for top, left, low, right in merged
        ]
        return read_table(Payload(write({"data": cells_of(rows, corner)}, moved)), ReadOptions(**options))

    return sheet


def test_a_percentage_reads_as_its_csv_does(write):
    shares = [0.07, 0.2, 0.01234, 0.4, 0.5, 0.6, 0.7, 1.25]
    rows = [["x", "y"], *([(share, "0.0%"), label] for share, label in zip(shares, D["y"], strict=True))]
    workbook = Payload(write({"data": cells_of(rows)}, ()))
    csv = Payload(to_csv({"x": ["7%", "20%", "1.234%", "40%", "50%", "60%", "70%", "125%"], "y": D["y"]}))
    assert "`percent`" in refusal(oddsmith.train, workbook, target="y").detail
    for percent in ("points", "fraction"):
        model = oddsmith.train(csv, target="y", percent=percent)
        assert model.predict(workbook).equals(model.predict(csv))
        assert oddsmith.train(workbook, target="y", percent=percent).summary == model.summary


@pytest.mark.parametrize(
    ("shown", "values", "expected"),
    [
        ("h:mm", [0.25, 0.5], [21_600, 43_200]),
        ("h:mm:ss AM/PM", [0.75, 45_000.5], [64_800, 43_200]),
        ("[h]:mm:ss", [1.5, 0.25], [129_600, 21_600]),
        ("mm:ss", [90 / 86_400, 30 / 86_400], [90, 30]),
        ("yyyy-mm-dd hh:mm", [45_322.5, 45_323], [days(2024, 1, 31) + 0.5, days(2024, 2, 1)]),
        ("mmm-yy", [45_322, 45_323], [days(2024, 1, 31), days(2024, 2, 1)]),
        ('0.0"%"', [45, 50], [45, 50]),
        ('0 "hrs"', [8, 9], [8, 9]),
        ("[Red]0.00_);(0.00)", [0.1234567890123, 2], [0.1234567890123, 2]),
    ],
)
def test_number_formats(sheet, shown, values, expected):
    assert read(sheet([["x", "g"], *([(value, shown), "a"] for value in values)]))["x"] == approx(expected, rel=1e-14)


def test_a_time_too_large_for_any_clock_is_refused(sheet):
    assert refusal(sheet, [["x", "g"], [(1e308, "[h]:mm"), "a"]]).code == "unreadable_table"


def test_a_duration_is_seconds_to_a_model_of_plain_numbers(write):
    model = oddsmith.train({"x": [3600 * hours + 0.5 for hours in D["x"]], "y": D["y"]}, target="y")
    workbook = Payload(write({"data": cells_of([["x", "g"], [(0.25, "[h]:mm"), "a"]])}, ()))
    assert model.predict(workbook).equals(model.predict({"x": [datetime.timedelta(hours=6)]}))


@pytest.mark.parametrize("corner", [(0, 0), (2, 3)])
def test_a_merged_cell_fills_its_range(sheet, corner):
    rows = [
        ["Visits by clinic"],
        ["clinic", "am", "pm"],
        ["North", 1, 2],
        [None, 3, None],
        ["South", 5, 6],
        [None, 7, 8],
        ["Source: the clinics' own books"],
    ]
    table = sheet(rows, [(0, 0, 0, 2), (2, 0, 3, 0), (3, 1, 3, 2), (4, 0, 5, 0), (6, 0, 6, 2)], corner)
    assert read(table) == {"clinic": ["North", "North", "South", "South"], "am": [1, 3, 5, 7], "pm": [2, 3, 6, 8]}
    assert codes_of(table) == ["title_skipped", "notes_skipped"]


@pytest.mark.parametrize("options", [{}, {"header_row": 1}])
def test_a_header_of_two_tiers(sheet, options):
    rows = [["y", "Pre", None, "Post", None], [None, "h", "w", "h", "w"], [0, 1, 2, 3, 4], [1, 5, 6, 7, 8]]
    table = sheet(rows, [(0, 0, 1, 0), (0, 1, 0, 2), (0, 3, 0, 4)], **options)
    assert read(table) == {"y": [0, 1], "Pre - h": [1, 5], "Pre - w": [2, 6], "Post - h": [3, 7], "Post - w": [4, 8]}


def test_a_number_is_never_in_doubt_but_text_is_read_as_in_a_csv(sheet):
    rows = [["number", "text"], [1.234, "2.500"], [5.678, "1.000,5"]]
    assert read(sheet(rows, decimal=",")) == {"number": [1.234, 5.678], "text": [2500, 1000.5]}


@pytest.mark.parametrize("write", [with_xlsxwriter, with_openpyxl])
def test_a_formula_with_no_saved_value_is_an_error_where_it_is_used(write):
    rows = [["x", "double", "y"], *([x, f"=A{x + 2}*2", y] for x, y in zip(*D.values(), strict=True))]
    workbook = Payload(write({"data": cells_of(rows)}, ()))
    error = refusal(oddsmith.train, workbook, target="y")
    assert ("formula with no saved value" in error.detail, error.places[0]) == (True, {"row": 1, "column": "double"})
    assert oddsmith.train(workbook, target="y", exclude=["double"]).summary.rows.used == 8


def test_a_formula_with_a_saved_value_is_that_value():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "g"])
        for row, value in enumerate([0, 0.45], 1):
            sheet.write_formula(row, 0, "=B1/2", book.add_format({"num_format": 9}), value)
            sheet.write(row, 1, "a")
    assert read(read_table(Payload(file.getvalue()), ReadOptions(percent="points")))["x"] == [0, 45]


def test_an_unknown_column_is_looked_for_on_the_other_sheets(write):
    sheets = {"codes": cells_of([["code", "meaning"], [1, "one"]]), "cases": cells_of([["x", "y"], [1, 0]])}
    detail = refusal(oddsmith.train, Payload(write(sheets, ())), target="y").detail
    assert ("'code', 'meaning'" in detail, "Sheet 'cases' has that name" in detail) == (True, True)


def test_a_sheet_with_no_header(sheet):
    rows = [[7.5, 1], [6.5, 0]]
    assert refusal(sheet, rows).code == "no_header"
    assert read(sheet(rows, corner=(1, 1), header_row=0)) == {"column_1": [7.5, 6.5], "column_2": [1, 0]}


def test_a_file_that_is_cut_short_is_refused(write):
    content = write({"data": cells_of([["x", "y"], [1, 0]])}, ())
    assert refusal(read_table, Payload(content[: len(content) // 3])).code == "unreadable_table"
