"""Columns of any type as float64, with NaN for a missing cell and an error for anything lost on the way."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_lecture.tables.cells import Cells, decoded, is_text
from bayes_lecture.tables.number_text import INEXACT_INTEGER, LARGEST_EXACT_INTEGER, NumberParser

LIST_TYPES = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


class NumberReader:
    """Reads one column of one source, and holds its batches to one notation and one list length."""

    def __init__(self, parser: NumberParser) -> None:
        self._parser = parser
        self._list_length: int | None = None

    def read(self, cells: Cells) -> np.ndarray:
        if isinstance(cells.values.type, LIST_TYPES):
            return self._lists(cells)
        numbers = self._scalars(replace(cells, values=decoded(cells.values)))
        cells.refuse(np.isinf(numbers), "is not a finite number")
        return numbers

    def _scalars(self, cells: Cells) -> np.ndarray:
        values = cells.values
        if is_text(values) or pa.types.is_decimal(values.type):
            return self._parser.parse(replace(cells, values=values.cast(pa.string())))
        if values.type in (pa.int64(), pa.uint64()):
            integers = values.fill_null(0).to_numpy()
            cells.refuse((integers > LARGEST_EXACT_INTEGER) | (integers < -LARGEST_EXACT_INTEGER), INEXACT_INTEGER)
        elif not any(test(values.type) for test in (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean)):
            raise cells.error(0, f"is not a number: the column has type {values.type}")
        return values.cast(pa.float64()).to_numpy()

    def _lists(self, cells: Cells) -> np.ndarray:
        lengths = pc.list_value_length(cells.values).fill_null(-1).to_numpy()
        is_present = lengths >= 0
        if not is_present.any():
            return np.full((len(lengths), self._list_length or 1), np.nan)
        cells.refuse(lengths == 0, "holds no numbers")
        length = self._list_length = self._list_length or int(lengths[is_present.argmax()])
        cells.refuse(is_present & (lengths != length), f"does not have {length} numbers, as the rows above do")
        elements = pc.list_flatten(cells.values)
        if isinstance(elements.type, LIST_TYPES):
            raise cells.error(int(is_present.argmax()), "is not a flat list of numbers")
        if not is_present.all():
            # A missing list has no elements. Give it null ones, so that positions still map to rows.
            has_element = np.repeat(is_present, length)
            elements = elements.take(pa.array(np.cumsum(has_element) - 1, mask=~has_element))
        return self.read(replace(cells, values=elements, per_row=length)).reshape(-1, length)
