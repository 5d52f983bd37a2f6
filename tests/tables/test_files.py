import gzip
import io
import sys

import pandas as pd
import pytest

from bayes_lecture.tables import open_table

CLEAN = "g,x\na,1.5\nb,2\nc,3.25\n"
EXPECTED = {"x": [1.5, 2, 3.25], "g": ["a", "b", "c"]}
SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'g,x\na,"1,5"\nb,2\nc,"3,25"\n',
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no final line end": CLEAN.strip(),
    "blank rows": "\n\ng,x\n\na,1.5\n,\n  \nb,2\n , \n,,,\nc,3.25\n\n",
    "title": "Results\n\n" + CLEAN,
    "title and CRLF": ("Results\n\n" + CLEAN).replace("\n", "\r\n"),
    "padded title": "Results,\n,\n" + CLEAN,
    "title with a comma": "Results, 2024\ng,x,z\na,1.5,\nb,2,u\nc,3.25,v\n",
    "title and decimal commas": "Results\ng;x\na;1,5\nb;2,0\nc;3,25\n",
    "spaces and case": " G , X \n a , 1.5\nb , 2 \nc,3.25\n",
    "index column": ",g,x\n0,a,1.5\n1,b,2\n2,c,3.25\n",
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "line break in a cell": 'g,x,note\na,1.5,"one,\ntwo, ""three"", four"\nb,2,\nc,3.25,\n',
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_gives_the_clean_result_however_it_was_saved(text, save, read):
    assert read(save(text), ["x"], ["g"]) == EXPECTED


@pytest.mark.parametrize("text", ["x\n1.5\n\n2.5\n", "x\n1,5\n2,5\n", 'x\n"1,5"\n"2,5"'])
def test_single_column(text, save, read):
    assert read(save(text), ["x"]) == {"x": [1.5, 2.5]}


@pytest.mark.parametrize("text", ["g,x", "g,x\n", "g,x\n\n", "g;x\n;\n"])
def test_header_only(text, save, read):
    assert read(save(text), ["x"], ["g"]) == {"x": [], "g": []}


def test_hashes_and_apostrophes_are_ordinary_text(save, read):
    labels = ["#1", "'t Hoff", "Jones'", '5" nail', "01", "1"]
    path = save("g,x\n" + "".join(f"{label},1\n" for label in labels))
    assert read(path, labels=["g"]) == {"g": labels}


@pytest.mark.parametrize("rows_above", [1, 1000])
@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ("b,2,3\nc,4\n", "has 3 cells, but the header has 2: 'b,2,3'"),
        ("b,2,3\n", "has 3 cells"),
        ("b\nc,4\n", "has 1 cells"),
        ('"b,2\nc,4\n', "has an unclosed or stray quote"),
        ('b,"2\nc,4\n', "has an unclosed or stray quote"),
        ('"b,2\n"c",4\n', "has an unclosed or stray quote"),
    ],
)
def test_a_malformed_row_is_named(rows_above, rows, problem, save, read):
    path = save("g,x\n" + "a,1\n" * rows_above + rows)
    with pytest.raises(ValueError, match=rf"Row {rows_above + 1} \(line {rows_above + 2}\) {problem}"):
        read(path, labels=["g"])


def test_a_header_too_short_for_every_row_does_not_shift_the_columns(save, read):
    with pytest.raises(ValueError, match=r"Row 1 .* has 3 cells"):
        read(save("g,x\na,1,5\nb,2,5\n"), ["x"])


def test_a_bad_value_many_blocks_down_is_named(save, read):
    with pytest.raises(ValueError, match="Column 'x', row 600001: 'oops' is not a number"):
        read(save("g,x\n" + "a,1\n" * 600_000 + "a,oops\n"), ["x"])


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("", "empty"),
        (" \n\n", "empty"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (("g,x\n" + "a,1\n" * 5000 + "é,1\n").encode("latin-1"), "UTF-8"),
    ],
    ids=["empty", "blank", "UTF-16", "late Latin-1"],
)
def test_unreadable_files_say_why(content, problem, save, read):
    with pytest.raises(ValueError, match=problem):
        read(save(content), ["x"])


def test_paths_and_names_are_taken_literally(save, read):
    save("x\n9\n", "a1'.csv")
    path = save('"x""; --",*\n1,2\n', "a[1]'.csv")
    assert read(path, ['x"; --', "*"]) == {'x"; --': [1], "*": [2]}


def test_gzip_is_read_and_a_truncated_one_refused(save, read):
    assert read(save(gzip.compress(CLEAN.encode()), "a.csv.gz"), ["x"], ["g"]) == EXPECTED
    cut = gzip.compress(("x\n" + "\n".join(map(str, range(50_000)))).encode())[:-1000]
    with pytest.raises(OSError, match="Truncated"):
        read(save(cut, "cut.csv.gz"), ["x"])


@pytest.mark.parametrize("content", [CLEAN.encode(), pd.DataFrame(EXPECTED).to_parquet()], ids=["text", "Parquet"])
def test_standard_input_leaves_no_copy_behind(content, read, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert read("-", ["x"], ["g"]) == EXPECTED
    assert not list(tmp_path.iterdir())


def test_finding_columns(save):
    table = open_table(save("y,Y,Mass,n,n\n1,2,3,4,5\n"))
    assert [table.find(name) for name in ("y", "Y", " mass", "z")] == ["y", "Y", "Mass", None]
    for name in ("n", " y"):
        with pytest.raises(ValueError, match="ambiguous"):
            table.find(name)
    with pytest.raises(ValueError, match=r"no column 'z'\. The columns are: 'y', 'Y', 'Mass'"):
        table.require("z")


def test_a_closing_row_of_totals_is_refused(save, read):
    with pytest.raises(ValueError, match="last row is marked 'Total'"):
        read(save(CLEAN + "Total,6.75\n\n"), ["x"])
    with pytest.raises(ValueError, match="last row is marked 'Total'"):
        read(save("g,x\n" + ("a,1\n" * 1000 + "Total,1000\n") * 2), ["x"])
    assert read(save("g,x\ntotal,1\npartial,2\ntotal,3\n"), ["x"]) == {"x": [1, 2, 3]}


def test_a_header_cell_may_span_lines(save, read):
    assert read(save('g,"mass\n(kg)"\na,1\nb,2\n'), ["mass\n(kg)"]) == {"mass\n(kg)": [1, 2]}


def test_both_encodings_of_an_accent_are_one_label(save, read):
    assert read(save("g\ncaf\u00e9\ncafe\u0301\n"), labels=["g"]) == {"g": ["caf\u00e9"] * 2}
