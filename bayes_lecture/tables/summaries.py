"""Rows that sum up or annotate the others. Read as data, they would count rows twice or invent one."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayes_lecture.tables.batch import Batch
from bayes_lecture.tables.cells import holds_any
from bayes_lecture.tables.number_text import is_number

TOTAL = r"(?i)^\s*(grand |sub[- ]?)?totals?:?\s*$"
TOTAL_OF_A_GROUP = r"(?i)^\s*(sub[- ]?)?totals?\b|\b(sub)?totals?:?\s*$"  # "Lyon Total", in a column of labels.
# These words are ordinary labels too, so they mark only the last row of numbers.
STATISTIC = r"(?i)(all|overall|sum|mean|average|median|sd|std|stdev|summe|gesamt|gesamtergebnis|somme|totale|totaal):?"
# "Source: a survey", "* estimated", "(2 rows)", a Markdown fence, or a sentence.
NOTE = r"\w: |^\*+ ?\w|^# \D|^\(\d+ rows?\)|^```|(\S+ ){5}"


def refuse_totals(block: pa.Table, labels: Collection[str], rows_above: int) -> None:
    """Rows that are marked as totals, wherever they are."""
    for position, (name, column) in enumerate(zip(block.column_names, block.columns, strict=True)):
        if holds_any(column, "otal", "OTAL"):
            pattern = TOTAL_OF_A_GROUP if position == 0 or name in labels else TOTAL
            for row in np.flatnonzero(pc.match_substring_regex(column, pattern)).tolist():
                if _has_number(block, row):
                    raise _marked(rows_above + row + 1, column[row].as_py())


def refuse_closing_statistic(last_rows: pa.Table, rows_above: int) -> None:
    """A last row marked All or Mean, unless that label also marks rows which sum up nothing."""
    last = next((row for row in reversed(range(len(last_rows))) if _has_number(last_rows, row)), 0)
    for column in last_rows.columns:
        mark = column[last].as_py()
        if last > 0 and re.fullmatch(STATISTIC, mark.strip()):
            marked = np.flatnonzero(pc.equal(column, mark))
            if len(marked) == 1 or any(_are_subtotals(other, marked) for other in last_rows.columns):
                raise _marked(rows_above + last + 1, mark)


def refuse_closing_note(last_rows: pa.Table, rows_above: int) -> None:
    """Rows at the end that have only a first cell, which reads like a note as none above it does."""
    first_cells = last_rows.column(0)
    notes = np.flatnonzero(pc.match_substring_regex(first_cells, NOTE))
    if len(notes) and notes[0] > 0 and notes[-1] == len(last_rows) - 1:
        closing = last_rows[notes[0] :]
        has_other_cells = any(cell.strip() for column in closing.columns[1:] for cell in column.to_pylist())
        if len(closing) == len(notes) and not has_other_cells:
            raise _not_data(rows_above + notes[0] + 1, f"may be a note: {first_cells[notes[0]].as_py()!r}")


def ends_unlabelled(last_rows: pa.Table) -> bool:
    """Whether the last row leaves a cell empty that all the others fill."""
    empty_rows = (np.flatnonzero(pc.equal(column, "")).tolist() for column in last_rows.columns)
    return [len(last_rows) - 1] in empty_rows


class ClosingSum:
    """Watches columns of numbers for a last row that holds their sums, though nothing marks it."""

    def __init__(self, numbers: Sequence[str]) -> None:
        self._numbers = numbers
        self._sums = np.zeros(len(numbers))
        self._nonzero_cells = 0
        self._has_negative = False
        self._last: Batch | None = None

    def add(self, batch: Batch) -> None:
        self._last = batch
        for position, name in enumerate(self._numbers):
            column = np.asarray(batch.columns[name])
            present = column[~np.isnan(column)]
            self._nonzero_cells += int(np.count_nonzero(present))
            self._has_negative |= bool(present.min(initial=0) < 0)
            with np.errstate(over="ignore", invalid="ignore"):
                self._sums[position] += present.sum()

    def refuse(self, is_unlabelled: bool) -> None:
        if self._last is None or not self._numbers or self._last.has_gap(self._last.columns)[-1]:
            return
        last = np.array([self._last.columns[name][-1] for name in self._numbers])
        terms = self._nonzero_cells - np.count_nonzero(last)
        # Small counts often add up by chance, as 1, 2 and 3 do. So do numbers of both signs.
        are_small_counts = np.all((last % 1 == 0) & (last < 20))
        may_be_chance = terms < 3 or are_small_counts or self._has_negative
        is_telling = terms >= 2 if is_unlabelled else not may_be_chance
        if is_telling and last.any() and np.allclose(self._sums - last, last, rtol=1e-9, atol=0):
            raise _not_data(self._last.rows[-1], "is the sum of the rows above it")


def _are_subtotals(column: pa.ChunkedArray, marked: np.ndarray) -> bool:
    """Whether each marked row but the first holds the sum of those since the one before."""
    numbers = pd.to_numeric(column.to_numpy(), errors="coerce")
    sums = [numbers[start + 1 : end].sum() for start, end in pairwise(marked)]
    return any(sums) and np.allclose(sums, numbers[marked[1:]])


def _has_number(block: pa.Table, row: int) -> bool:
    """A row without a number sums up nothing."""
    return any(is_number(column[row].as_py()) for column in block.columns)


def _marked(row: int, mark: str) -> ValueError:
    return _not_data(row, f"is marked {mark!r}, and may sum up other rows")


def _not_data(row: int, reason: str) -> ValueError:
    return ValueError(f"Row {row} {reason}. Delete such rows, or pass --keep-totals if they are data.")
