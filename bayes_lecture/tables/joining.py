"""The labels of several columns as one, and back."""

import csv
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayes_lecture.tables.spellings import as_text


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


def _quoted(text: pa.Array) -> pa.Array:
    in_quotes = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, r'^ |[",\r\n]'), in_quotes, text)
