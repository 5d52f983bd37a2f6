"""The output of `fit --csv`: a row for each group and element, which a spreadsheet can open."""

import math
from collections.abc import Iterable
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bayes_lecture.tables import as_text

from .results import ESTIMATES, Results

_ROWS_AT_ONCE = 100_000


def results_table(results: Results) -> pa.Table:
    """A column for each label of a group, `variable`, a column for each of its dimensions, and then the estimates."""
    dims = list(dict.fromkeys(dim for name in results.marginals for dim in results.element_labels(name)))
    titles = _titles(results, dims)
    parts = [_of_variable(results, name, dims) for name in results.marginals]
    by_variable = pa.concat_tables(pa.table(columns, names=titles) for _, columns in parts)
    group_of_row = np.concatenate([group for group, _ in parts])
    return by_variable.take(np.argsort(group_of_row, kind="stable"))


def _titles(results: Results, dims: list[str]) -> list[str]:
    after = ["rows", *ESTIMATES, *_comparisons(results), "note"]
    of_labels = _distinct_titles([*results.labels, *dims], taken=["variable", *after])
    of_groups = of_labels[: len(results.labels)]
    of_elements = of_labels[len(results.labels) :]
    titles = [*of_groups, "variable", *of_elements, *after]
    return _as_inert_text(titles).to_pylist()


def write_csv(table: pa.Table, stream: BinaryIO) -> None:
    """In UTF-8, whatever the terminal's encoding."""
    for start in range(0, len(table), _ROWS_AT_ONCE):
        text = pa.BufferOutputStream()
        options = pyarrow.csv.WriteOptions(include_header=start == 0)
        pyarrow.csv.write_csv(table[start : start + _ROWS_AT_ONCE], text, options)
        stream.write(text.getvalue())


def _of_variable(results: Results, name: str, dims: list[str]) -> tuple[np.ndarray, list[pa.Array]]:
    """The group of each of a variable's rows, and their columns."""
    summary, own = results.summary(name), results.element_labels(name)
    shape = (len(results), *map(len, own.values()))
    group, *positions = np.unravel_index(np.arange(math.prod(shape)), shape)
    elements = {dim: _as_inert_text(own[dim]).take(at) for dim, at in zip(own, positions, strict=True)}

    columns = [_as_inert_text(labels).take(group) for labels in results.labels.values()]
    columns.append(_as_inert_text([name]).take(np.zeros_like(group)))
    columns += [elements.get(dim, pa.nulls(len(group), pa.string())) for dim in dims]
    columns.append(pa.array(results.rows[group]))
    columns += [pa.array(summary[key].ravel().astype(float), from_pandas=True) for key in ESTIMATES]
    for variable, values in _comparisons(results).values():
        columns.append(pa.array(values[group], mask=np.isnan(values[group]) | (name != variable)))
    columns.append(_as_inert_text(summary["note"].ravel()))
    return group, columns


def _comparisons(results: Results) -> dict[str, tuple[str, np.ndarray]]:
    """The columns that compare the groups, each with the variable that it is about."""
    found = {}
    if (ranking := results.ranking) and ranking.table is not None:
        found = {str(key): (ranking.variable, ranking.table[key].to_numpy()) for key in ranking.table.columns[:2]}
    if contrast := results.contrast:
        found |= {key: (contrast.variable, values) for key, values in contrast.columns.items()}
    return found


def _as_inert_text(labels: Iterable[object]) -> pa.Array:
    """A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first. −3 is no formula."""
    text = as_text(pd.Index(labels))
    is_formula = pc.match_substring_regex(text, r"^(\s*[-+=@＝＋－＠]|[\t\r\n])")
    is_number = pc.match_substring_regex(text, r"^-\d+(\.\d+)?$")
    return pc.if_else(pc.and_not(is_formula, is_number), pc.binary_join_element_wise("'", text, ""), text)


def _distinct_titles(titles: list[str], taken: list[str]) -> list[str]:
    """A column of labels that is named like another column, as `mean` would be, gets an underscore."""
    distinct: list[str] = []
    for title in titles:
        while title in taken or title in distinct:
            title += "_"
        distinct.append(title)
    return distinct
