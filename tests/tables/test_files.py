import bz2
import gzip
import io
import lzma
import subprocess
import sys
import zipfile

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
    "spaces": CLEAN.replace(",", " "),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "aligned": "  g     x\n  a   1.5 \n  b     2\n\n  c  3.25\n",
    "spaces and quotes": '"g" "x" "a note"\n"a" 1.5 "u v"\n"b" 2 ""\n"c" 3.25 w\n',
    "a space before quotes": '"x", "g"\n1.5, "a"\n2, "b"\n3.25, "c"\n',
    "write.table": '"g" "x"\n"1" "a" 1.5\n"2" "b" 2\n"3" "c" 3.25\n',
    "write.table with semicolons": '"g";"x"\n"1";"a";1,5\n"2";"b";2\n"3";"c";3,25\n',
    "write.table with named rows": '"g","x"\n"u","a",1.5\n"v","b",2\n"w","c",3.25\n',
    "write.table without quotes": "g\tx\n1\ta\t1.5\n2\tb\t2\n3\tc\t3.25\n",
    "write.table twice": '"g" "x"\n"1" "a" 1.5\n"2" "b" 2\n"g" "x"\n"1" "c" 3.25\n',
    "delimiters after the rows only": "g,x\na,1.5,\nb,2,\nc,3.25,\n",
    "title as wide as the table": "Results, final\n" + CLEAN,
    "joined": "g,x\na,1.5\ng,x\nb,2\n\ufeffg,x\nc,3.25\n",
    "a long cell": f"g,x,note\na,1.5,{'z' * 140_000}\nb,2,\nc,3.25,\n",
    "a long cell far down": "g,x,note\na,1.5,\n" + "\n" * 300 + f"b,2,{'z' * 2_000_000}\nc,3.25,\n",
    "JSON lines": '{"g": "a", "x": 1.5, "z": 1}\n\n{"x": 2, "g": "b", "z": "?"}\n{"g": "c", "x": 3.25}',
    "a first name like Parquet's mark": "PAR1,g,x\n0,a,1.5\n0,b,2\n0,c,3.25\n",
    "line break in a cell": 'g,x,note\na,1.5,"one,\ntwo, ""three"", four"\nb,2,\nc,3.25,\n',
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_gives_the_clean_result_however_it_was_saved(text, save, read):
    assert read(save(text), ["x"], ["g"]) == EXPECTED


@pytest.mark.parametrize(
    "text", ["x\n1.5\n\n2.5\n", "Waits\n\nx\n1.5\n2.5\n", "sep=,\nx\n1.5\n2.5\n", "x\n1,5\n2,5\n", 'x\n"1,5"\n"2,5"']
)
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
        (CLEAN.encode("utf-16"), "--encoding"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        (("g,x\n" + "a,1\n" * 5000 + "é,1\n").encode("latin-1"), "--encoding"),
        ('[{"x": 1}]', "one object on each line"),
        ('{"x": NaN}', "not JSON"),
        (b"PAR1\x15 and no more", "damaged"),
        (b"PK\x03\x04 and no more", "damaged"),
    ],
    ids=["empty", "blank", "UTF-16", "unmarked", "late Latin-1", "JSON array", "NaN", "Parquet", "workbook"],
)
def test_unreadable_files_say_why(content, problem, save, read):
    with pytest.raises(ValueError, match=problem):
        read(save(content), ["x"])


def test_paths_and_names_are_taken_literally(save, read):
    save("x\n9\n", "a1'.csv")
    path = save('"x""; --",*\n1,2\n', "a[1]'.csv")
    assert read(path, ['x"; --', "*"]) == {'x"; --': [1], "*": [2]}


def zipped(content, names=("a.csv", "__MACOSX/._a.csv")):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return packed.getvalue()


PACKERS = {"gz": gzip.compress, "GZ": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zip": zipped}


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_compressed_file_is_read_and_a_truncated_one_refused(suffix, save, read):
    for text in (CLEAN, SAVED_AS["JSON lines"], SAVED_AS["aligned"]):
        assert read(save(PACKERS[suffix](text.encode()), f"a.{suffix}"), ["x"], ["g"]) == EXPECTED
    cut = PACKERS[suffix](("x\n" + "\n".join(map(str, range(50_000)))).encode())[:-1000]
    with pytest.raises((OSError, ValueError), match=r"Truncated|damaged"):
        read(save(cut, f"cut.{suffix}"), ["x"])


def test_an_archive_of_several_files_is_refused(save, read):
    with pytest.raises(ValueError, match=r"holds 2: 'a\.csv', 'b\.csv'"):
        read(save(zipped(CLEAN, ["a.csv", "b.csv"]), "both.zip"), ["x"])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be", "utf-8-sig"])
def test_a_named_encoding_is_read(encoding, save, read):
    path = save(("é;x\r\n" + "€;1\r\n" * 300).encode(encoding))
    assert read(path, ["x"], ["é"], encoding=encoding) == {"x": [1] * 300, "é": ["€"] * 300}
    path = save(('{"é": "€", "x": 1}\n' * 300).encode(encoding))
    assert read(path, ["x"], ["é"], encoding=encoding) == {"x": [1] * 300, "é": ["€"] * 300}


def test_a_quoted_crlf_survives_the_edge_of_a_block(save, read):
    labels = read(save("g,y\r\n" + '"a\r\nb",1\r\n' * 200_000), labels=["g"])["g"]
    assert (len(labels), set(labels)) == (200_000, {"a\r\nb"})


def test_no_row_is_lost_or_repeated_where_the_slower_reader_takes_over(save, read, monkeypatch):
    monkeypatch.setattr("bayes_lecture.tables.delimited.BLOCK_BYTES", 100)
    rows = [f"{x},\n" + {0: ",\n", 1: " \n", 2: "x,note\n"}.get(x % 50, "") for x in range(2000)]
    rows[1500] = '1500,"a\nb"\n'
    assert read(save("x,note\n" + "".join(rows)), ["x"]) == {"x": list(range(2000))}


def test_a_folder_of_parquet_gives_its_partitions_as_columns(tmp_path, read):
    pd.DataFrame({"x": [1.5, 2, 3, 4], "g": ["007", "7", "a/b", None]}).to_parquet(tmp_path, partition_cols=["g"])
    (tmp_path / "_SUCCESS").touch()
    assert read(tmp_path, ["x"], ["g"]) == {"x": [1.5, 2, 3], "g": ["007", "7", "a/b"], "skipped": 1}
    pd.DataFrame({"z": [1]}).to_parquet(tmp_path / "g=7" / "odd.parquet")
    with pytest.raises(ValueError, match=r"odd\.parquet has no column 'x'"):
        read(tmp_path, ["x"])


@pytest.mark.parametrize("content", [CLEAN.encode(), pd.DataFrame(EXPECTED).to_parquet()], ids=["text", "Parquet"])
def test_standard_input_leaves_no_copy_behind(content, read, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert read("-", ["x"], ["g"]) == EXPECTED
    assert not list(tmp_path.iterdir())


def test_finding_columns(save):
    table = open_table(save("y,Y,Mass,n,n\n1,2,3,4,5\n"))
    assert [table.names.find(name) for name in ("y", "Y", " mass", "z")] == ["y", "Y", "Mass", None]
    for name in ("n", " y"):
        with pytest.raises(ValueError, match="ambiguous"):
            table.names.find(name)
    with pytest.raises(ValueError, match=r"no column 'z'\. The columns are: 'y', 'Y', 'Mass'"):
        table.names.require("z")


@pytest.mark.parametrize(
    ("text", "row"),
    [
        (CLEAN + "Total,6.75\n\n", "Row 4 is marked 'Total'"),
        (CLEAN + "All,6.75\n", "Row 4 is marked 'All'"),
        ("g,x\na,3\na,4\nTotal,7\nb,1\nTotal,1\n", "Row 3 is marked 'Total'"),
        ("g,x\na,3\na,4\nAll,7\nb,1\nAll,1\n", "Row 5 is marked 'All'"),
        ("g,x\na,3\na,4\na Total,7\nb,1\n", "Row 3 is marked 'a Total'"),
        ("year,g,x\n2024,TOTAL,7\n2024,a,3\n2024,b,4\n", "Row 1 is marked 'TOTAL'"),
        ("g,x\na,1\nb,3\nMean,2\nSD,1.4\n", "Row 4 is marked 'SD'"),
        ("g,x\na,1\nb,2\n,3\n", "Row 3 is the sum"),
        ("x\n1.5\n2\n4\n7.5\n", "Row 4 is the sum"),
        pytest.param("x\n" + "0.1\n" * 300_000 + "30000\n", "Row 300001 is the sum", id="many batches"),
    ],
)
def test_a_row_of_totals_is_refused_unless_it_is_data(text, row, save, read):
    with pytest.raises(ValueError, match=f"{row}.*--keep-totals"):
        read(save(text), ["x"])
    assert len(read(save(text), ["x"], keep_totals=True)["x"]) == len(text.strip().splitlines()) - 1


def test_a_note_does_not_hide_the_sum_above_it(save, read):
    with pytest.raises(ValueError, match="Row 3 is marked 'Sum'"):
        read(save("g,x\na,1\nb,2\nSum,3\nSource: a survey,\n"), ["x"])


@pytest.mark.parametrize("values", [[1, 2, 3], [10, 20, 30], [1, 1, 1, 3], [0, 0, 0, 25, 25], [0.3, -0.1, 0.2, 0.4]])
def test_a_few_numbers_may_add_up_by_chance(values, save, read):
    assert read(save("x\n" + "\n".join(map(str, values))), ["x"]) == {"x": values}


@pytest.mark.parametrize("note", ["Source: a survey", "* estimated", "(2 rows)", "```", "Counted by hand in May 2020"])
@pytest.mark.parametrize("layout", ["g\nred\nblue\n\n{}\n", "g,x\nred,1\nblue,2\n,\n{},\n"])
def test_a_note_below_the_table_is_no_label(note, layout, save, read):
    path = save(layout.format(note))
    with pytest.raises(ValueError, match=r"Row 3 may be a note.*--keep-totals"):
        read(path, labels=["g"])
    assert read(path, labels=["g"], keep_totals=True) == {"g": ["red", "blue", note]}


def test_labels_that_all_read_like_notes_are_labels(save, read):
    assert read(save("g\n1: agree\n2: disagree\n"), labels=["g"]) == {"g": ["1: agree", "2: disagree"]}


def test_an_abandoned_table_lets_the_process_end(save):
    script = "import sys; from bayes_lecture.tables import *; kept = open_table(sys.argv[1]).batches(['x']); next(kept)"
    subprocess.run([sys.executable, "-c", script, save("x\n" + "1\n" * 5_000_000)], check=True, timeout=120)


def test_words_like_total_can_be_labels(save, read):
    assert read(save("g,x\nAll,1\nTotality,2\nAll,3\n"), ["x"]) == {"x": [1, 2, 3]}
    assert read(save("word\nthe\ntotal\nsum\n"), labels=["word"]) == {"word": ["the", "total", "sum"]}


def test_a_header_that_comes_again_in_another_order_is_refused(save, read):
    with pytest.raises(ValueError, match="another order"):
        read(save("g,h\na,b\nh,g\nb,a\n"), labels=["g", "h"])


def test_a_header_cell_may_span_lines(save, read):
    assert read(save('g,"mass\n(kg)"\na,1\nb,2\n'), ["mass\n(kg)"]) == {"mass\n(kg)": [1, 2]}


def test_both_encodings_of_an_accent_are_one_label(save, read):
    assert read(save("g\ncaf\u00e9\ncafe\u0301\n"), labels=["g"]) == {"g": ["caf\u00e9"] * 2}
