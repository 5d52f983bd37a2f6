from datetime import date
from pathlib import Path

import pytest
import xlsxwriter

ROWS = [["g", "x"], ["a", 1.5], ["b", 2]]
EXPECTED = {"x": [1.5, 2], "g": ["a", "b"]}


@pytest.fixture
def book(tmp_path):
    def book(**sheets):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "dd/mm/yy"}) as workbook:
            for name, rows in sheets.items():
                sheet = workbook.add_worksheet(name)
                for line, cells in enumerate(rows):
                    for position, cell in enumerate(cells):
                        if isinstance(cell, str) and cell.startswith("#"):
                            sheet.write_formula(line, position, "=1/0", None, cell)
                        else:
                            sheet.write(line, position, cell)
        return tmp_path / "book.xlsx"

    return book


def test_a_title_and_blank_rows_are_passed_over(book, read):
    rows = [[], [None, "Results"], [], *([None, *cells] for cells in ROWS), []]
    assert read(book(data=rows, empty=[]), ["x"], ["g"]) == EXPECTED


def test_the_older_format_is_read(read):
    assert read(Path(__file__).with_name("with_title.xls"), ["x"], ["g"]) == EXPECTED


def test_numbers_keep_every_digit(book, read):
    values = [1 / 3, 1e-12, 1.234, 6.02e23, -123456789012, True]
    found = read(book(data=[["x"], *([x] for x in values)]), ["x"])
    assert found["x"] == pytest.approx(list(map(float, values)), rel=1e-15, abs=0)


def test_labels_are_what_the_sheet_shows(book, read):
    cells = ["007", 7, 123456789012, 1.234, date(2024, 1, 2), "123456789012345678901"]
    expected = ["007", "7", "123456789012", "1.234", "2024-01-02", "123456789012345678901"]
    assert read(book(data=[["g"], *([x] for x in cells)]), labels=["g"]) == {"g": expected}


def test_only_text_can_be_in_doubt_about_its_marks(book, read):
    assert read(book(data=[["x"], [1.234]]), ["x"]) == {"x": [1.234]}
    for cells in (["1.234"], ["2,5", 1.234]):
        with pytest.raises(ValueError, match="--decimal"):
            read(book(data=[["x"], *([x] for x in cells)]), ["x"])


def test_a_failed_formula_is_no_gap(book, read):
    assert read(book(data=[*ROWS, ["c", "#N/A"]]), ["x"], ["g"]) == EXPECTED | {"skipped": 1}
    with pytest.raises(ValueError, match="Column 'x', row 3: '#ERROR!'"):
        read(book(data=[[], *([None, *cells] for cells in [*ROWS, ["c", "#DIV/0!"]])]), ["x"])


def test_the_sheet_is_the_only_one_that_fits_or_the_one_named(book, read):
    assert read(book(notes=[["Read me"]], data=ROWS), ["x"], ["g"]) == EXPECTED
    path = book(May=[["x"], [9]], June=ROWS)
    assert read(path, ["x"], sheet="june") == {"x": [1.5, 2]}
    with pytest.raises(ValueError, match=r"'May', 'June'\. Name one with --sheet"):
        read(path, ["x"])
    with pytest.raises(ValueError, match="no sheet 'July'"):
        read(path, ["x"], sheet="July")


def test_an_empty_workbook_says_so(book, read):
    with pytest.raises(ValueError, match="empty"):
        read(book(data=[]), ["x"])


def test_a_workbook_past_a_limit_is_refused_before_it_is_read(book, read, monkeypatch):
    monkeypatch.setattr("fastexcel.read_excel", pytest.fail)
    with pytest.raises(ValueError, match=r"A1 to XFD1000.*past the limit"):
        read(book(data=[*ROWS, *[[]] * 996, [None] * 16_383 + ["stray"]]), ["x"])
    monkeypatch.setattr("bayes_lecture.tables.workbook.MOST_BYTES", 10_000)
    with pytest.raises(ValueError, match=r"unpacked.*past the limit"):
        read(book(data=ROWS), ["x"])
