import re
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from bayes_lecture.tables import open_table, without_options

pytestmark = pytest.mark.usefixtures("any_batch_size")


def column_of(*cells, delimiter="\t"):
    return "".join(f"{label}{delimiter}{cell}\n" for label, cell in [("g", "x"), *(("a", c) for c in cells)])


@pytest.mark.parametrize(
    "cell",
    ["oops", "inf", "-1e999", "1e-999", "9007199254740993", "1_000", "0x10", "5%", "1,23.5", "1 00", "-"],
)
def test_a_bad_number_is_named(cell, save, read):
    with pytest.raises(ValueError, match=re.escape(f"Column 'x', row 3: {cell!r}")):
        read(save(column_of("1", "NA", cell)), ["x"])


def test_spellings_of_numbers(save, read):
    path = save(column_of("+1", ".5", "1E3", "0e5", "TRUE", "false", "9007199254740992", "6.02e23"))
    assert read(path, ["x"]) == {"x": [1, 0.5, 1000, 0, 1, 0, 2**53, 6.02e23]}


@pytest.mark.parametrize(
    ("cells", "delimiter", "expected"),
    [
        (["1,234", "7", "0,5"], ";", [1.234, 7, 0.5]),
        (["0,125", "1,234"], "\t", [0.125, 1.234]),
        (["1.234", "2.5"], ";", [1.234, 2.5]),
        (["1.234", "7"], ",", [1.234, 7]),
        (["12,426", "776", "1,158,000"], "\t", [12426, 776, 1158000]),
        (["1,234", "2.5", "-1,234.5"], "\t", [1234, 2.5, -1234.5]),
        (["1.234", "NA", "1.234,5"], ";", [1234, 1234.5]),
        (["1 234,5", "1\N{NARROW NO-BREAK SPACE}000", "1'000"], ";", [1234.5, 1000, 1000]),
    ],
)
def test_any_row_can_settle_the_decimal_mark(cells, delimiter, expected, save, read):
    assert read(save(column_of(*cells, delimiter=delimiter)), ["x"])["x"] == expected


@pytest.mark.parametrize(
    ("cells", "delimiter", "problem"),
    [
        (["987", "1,234"], "\t", "row 2: '1,234' is ambiguous"),
        (["987", "1.234"], ";", "row 2: '1.234' is ambiguous"),
        (["2.5", "1,25"], "\t", "row 2: '1,25' does not fit a column that is read with a decimal point"),
        (["2,5", "1.25"], ";", "row 2: '1.25' does not fit"),
    ],
)
def test_possible_thousands_are_refused(cells, delimiter, problem, save, read):
    with pytest.raises(ValueError, match=rf"(?s){problem}.*--decimal.*pandas"), without_options():
        read(save(column_of(*cells, delimiter=delimiter)), ["x"])


@pytest.mark.parametrize(("mark", "expected"), [(".", 1234), (",", 1.234)])
def test_a_named_decimal_mark_settles_it(mark, expected, save, read):
    assert read(save(column_of("1,234")), ["x"], decimal=mark) == {"x": [expected]}


def test_missing_cells_are_skipped_and_counted(save, read):
    path = save(column_of("", "NA", "n/a", "NaN", "NULL", "None", ".", "1"))
    assert read(path, ["x"]) == {"x": [1], "skipped": 7}
    assert read(path, labels=["x"]) == {"x": ["None", ".", "1"], "skipped": 5}


def test_a_typed_source_has_its_own_gaps_so_na_is_a_label(read):
    assert read({"g": ["NA", None, "", " a"]}, labels=["g"]) == {"g": ["NA", " a"], "skipped": 2}
    assert read({"g": np.array([0.0, np.nan, -0.0])}, labels=["g"]) == {"g": [0, 0], "skipped": 1}
    assert read({"g": [None], "x": [None]}, ["x"], ["g"]) == {"g": [], "x": [], "skipped": 1}


def test_rows_are_numbered_through_gaps_and_sources(save):
    table = open_table([save("g,x\nlost,\n\na,2\n"), {"G": ["a", None, "a"], "x": [3, 4, 5]}])
    progress = []
    batches = list(table.batches(["x"], ["g"], progress.append))
    assert [row for batch in batches for row in batch.rows] == [2, 3, 5]
    assert {label for batch in batches for label in batch.columns["g"].categories} == {"a"}
    assert progress[-1] == 5


@pytest.mark.parametrize(
    "values",
    [
        [1, 2**53 + 1],
        [1, -(2**63)],
        [1, 2**70],
        [0.5, 2**53 + 1],
        np.array([1, 2**63], dtype=np.uint64),
        [1, np.inf],
        [1, "oops"],
        [[1, 2], [3]],
        [None, [3, np.inf]],
        np.array([[1, 2], [3, np.inf]]),
    ],
    ids=str,
)
def test_a_bad_typed_value_is_named(values, read):
    with pytest.raises(ValueError, match="Column 'x', row 2"):
        read({"x": values}, ["x"])


@pytest.mark.parametrize("values", [[date(2024, 1, 1)], np.array([1j]), np.zeros((1, 1, 1)), 1, "12"], ids=str)
def test_other_types_are_not_cast(values, read):
    with pytest.raises(ValueError, match="Column 'x'"):
        read({"x": values}, ["x"])


@pytest.mark.parametrize(
    "values",
    [
        [True, None, False],
        [Decimal(1), None, Decimal(0)],
        [1, "NA", 0],
        pd.array([1, None, 0], dtype="Int8"),
        pd.Categorical([1, None, 0]),
        np.ma.masked_equal([1, 9, 0], 9),
    ],
    ids=str,
)
def test_typed_numbers(values, read):
    assert read({"x": values}, ["x"]) == {"x": [1, 0], "skipped": 1}


@pytest.mark.parametrize("values", [[[1, 2], None, [3, None], [4, 5]], np.array([[1, 2], *[[3, np.nan]] * 2, [4, 5]])])
def test_vectors(values, read):
    assert read({"x": values}, ["x"]) == {"x": [[1, 2], [4, 5]], "skipped": 2}
