"""Labels as text, so that a CSV today and Parquet tomorrow name the same groups."""

import csv
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_STEM_AND_NUMBER = r"(?s)^(?P<stem>.*?)(?P<number>(?:^-)?\d+(?:\.\d+)?|)$"


def joined(columns: Sequence[pd.Categorical]) -> pd.Categorical:
    """One label for each row. Several columns are written as a line of CSV, which `split` can undo."""
    if len(columns) == 1:
        if columns[0].categories.inferred_type == "string":
            return columns[0]
        return columns[0].rename_categories(_text(columns[0].categories).to_pylist())
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        codes, distinct = pd.factorize(codes * len(column.categories) + column.codes)
    example = np.empty(len(distinct), np.intp)
    example[codes] = np.arange(len(codes))
    parts = [_quoted(_text(column.categories)).take(column.codes[example]) for column in columns]
    return pd.Categorical.from_codes(codes, pc.binary_join_element_wise(*parts, ", ").to_pandas())


def split(labels: pd.Index, count: int) -> list[list[str]]:
    """For each of the `count` columns that were joined, its label in each group."""
    if count == 1:
        return [labels.tolist()]
    return [list(column) for column in zip(*csv.reader(labels, skipinitialspace=True), strict=True)]


def in_natural_order(labels: pd.Index, count: int = 1) -> pd.Index:
    """Sorted column by column, with 2 before 10 and "week 2" before "week 10"."""
    keys = []
    for column in split(labels, count):
        text = pa.array(column, pa.string())
        stem, number = pc.extract_regex(text, _STEM_AND_NUMBER).flatten()
        keys += [stem, pc.if_else(pc.equal(number, ""), "-inf", number).cast(pa.float64()), text]
    table = pa.table({str(position): key for position, key in enumerate(keys)})
    return labels[pc.sort_indices(table, [(name, "ascending") for name in table.column_names]).to_numpy()]


def look_alikes(labels: Sequence[str]) -> list[list[str]]:
    """The sets of labels that people would type for one thing, as "Shop A" and "shop a."."""
    alike = defaultdict(list)
    for label in dict.fromkeys(labels):
        alike[" ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")].append(label)
    return [spellings for spellings in alike.values() if len(spellings) > 1]


def _text(labels: pd.Index) -> pa.Array:
    return pa.array(labels).cast(pa.string())


def _quoted(text: pa.Array) -> pa.Array:
    in_quotes = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, r'^ |[",\r\n]'), in_quotes, text)
