"""The labels of several columns as one, and labels in the order that people expect."""

import csv
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayes_lecture.tables import as_text

_STEM_AND_NUMBER = r"(?s)^(?P<stem>.*?)(?P<number>(?:^-)?\d+(?:\.\d+)?|)$"


def joined(columns: Sequence[pd.Categorical]) -> pd.Categorical:
    """One label for each row. Several columns are written as a line of CSV, which `split` can undo."""
    if len(columns) == 1:
        return columns[0]
    # Number the combinations that occur, and write out only one example of each.
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        codes, distinct = pd.factorize(codes * len(column.categories) + column.codes)
    example = np.empty(len(distinct), np.intp)
    example[codes] = np.arange(len(codes))
    parts = [_quoted(as_text(column.categories)).take(column.codes[example]) for column in columns]
    return pd.Categorical.from_codes(codes, pc.binary_join_element_wise(*parts, ", ").to_pandas())


def split(labels: pd.Index, count: int) -> list[pd.Index]:
    """For each of the `count` columns that were joined, its label in each group."""
    if count == 1:
        return [labels]
    return [pd.Index(column) for column in zip(*csv.reader(labels, skipinitialspace=True), strict=True)]


def in_natural_order(labels: pd.Index, count: int = 1) -> pd.Index:
    """Sorted column by column, with 2 before 10 and "week 2" before "week 10"."""
    keys = []
    for column in split(labels, count):
        text = as_text(column)
        stem, number = pc.extract_regex(text, _STEM_AND_NUMBER).flatten()
        # A label without a number comes before those with the same stem and one.
        value = pc.if_else(pc.equal(number, ""), "-inf", number).cast(pa.float64())
        keys += [stem, value, text]
    table = pa.table({str(position): key for position, key in enumerate(keys)})
    order = pc.sort_indices(table, [(name, "ascending") for name in table.column_names])
    return labels[order.to_numpy()]


def _quoted(text: pa.Array) -> pa.Array:
    in_quotes = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, r'^ |[",\r\n]'), in_quotes, text)
