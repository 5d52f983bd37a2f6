"""The results in the output of `fit --json`, made some groups at a time so that a million fit in memory."""

import json
import re
from collections.abc import Iterator, Mapping

import msgspec
import numpy as np
import pandas as pd

import bayes_lecture as bl
from bayes_lecture.data.storage.document import finite_or_none
from bayes_lecture.data.storage.labels import json_labels

from .results import Results

_GROUPS_AT_ONCE = 10_000

type Columns = Mapping[str, Columns] | np.ndarray
"""The shape of one group's record, with a value for every group at each leaf."""


def head(results: Results, report: "bl.Report | None") -> dict[str, object]:
    recipe, ranking = results.recipe, results.ranking
    is_ranked = ranking is not None and ranking.table is not None
    return {
        "model": recipe.model,
        "method": results.exact.method,
        "error": float(results.exact.error),
        "rows": int(results.rows.sum()),
        "skipped_rows": results.reduced.skipped,
        "success": recipe.success,
        "failure": recipe.failure,
        "log_evidence": finite_or_none(results.exact.log_evidence),
        "interval": {"kind": results.ci_kind, "probability": results.ci_prob},
        "variables": {name: _variable(results, name) for name in results.marginals},
        "shared": results.shared,
        "ranked_by": ranking.variable if ranking and is_ranked else None,
        **_baseline(results),
        "check": None if report is None else report.to_dict(),
    }


def _baseline(results: Results) -> dict[str, object]:
    if (contrast := results.contrast) is None:
        return {}
    labels = {column: own[contrast.baseline] for column, own in results.labels.items()}
    return {
        "baseline": {"labels": labels, "variable": contrast.variable, "rope": contrast.rope, "error": contrast.error}
    }


def groups(results: Results) -> Iterator[str]:
    """The text of each group's record, on a line of its own. What can fail is done now, and not while it is written."""
    return _lines(_columns(results), len(results))


def _lines(columns: Columns, count: int) -> Iterator[str]:
    for start in range(0, count, _GROUPS_AT_ONCE):
        stop = min(start + _GROUPS_AT_ONCE, count)
        encoded = msgspec.json.Encoder().encode_lines(_records(columns, start, stop))
        lines = _in_ascii(encoded.decode().rstrip())
        yield (",\n    " if start else "\n    ") + lines.replace("\n", ",\n    ")


def _in_ascii(text: str) -> str:
    """As `json` writes it, which any terminal and any redirection leaves intact."""
    if text.isascii():
        return text
    return re.sub(r"[^\x00-\x7f]+", lambda found: json.dumps(found[0]).strip('"'), text)


def _variable(results: Results, name: str) -> dict[str, object]:
    return {
        "distribution": type(results.marginals[name]).__name__ if _parameters(results, name) else None,
        "dims": {dim: json_labels(pd.Index(x)) for dim, x in results.element_labels(name).items()},
    }


def _parameters(results: Results, name: str) -> dict[str, np.ndarray]:
    """Nothing for a marginal that is an integral, or that is built on another distribution."""
    marginal = results.marginals[name]
    parameters = marginal.parameters
    is_named = not marginal.error and all(isinstance(x, np.ndarray | np.number) for x in parameters.values())
    return {key: results.by_group(x) for key, x in parameters.items()} if is_named else {}


def _columns(results: Results) -> Columns:
    summaries = {name: results.summary(name) for name in results.marginals}
    notes = [summary.pop("note") for summary in summaries.values()]
    parameters = {name: _parameters(results, name) for name in results.marginals}
    columns: dict[str, Columns] = {
        "labels": {column: np.array(labels, object) for column, labels in results.labels.items()},
        "rows": results.rows,
        "posterior": {name: own for name, own in parameters.items() if own},
        "summary": summaries,
        "note": _first_notes(notes, len(results)),
    }
    if results.ranking and results.ranking.table is not None:
        columns["rank"] = {key: x.to_numpy() for key, x in results.ranking.table.items()}
    if results.contrast:
        columns["contrast"] = results.contrast.columns
    return columns


def _first_notes(notes: list[np.ndarray], groups: int) -> np.ndarray:
    """For each group, the first note on any element of any variable, or None."""
    found = np.full(groups, None)
    for of_variable in reversed(notes):
        by_group = of_variable.reshape(groups, -1)
        position = (by_group != "").argmax(axis=1)
        first = by_group[np.arange(groups), position]
        found = np.where(first != "", first, found)
    return found


def _records(columns: Columns, start: int, stop: int) -> list[dict[str, object]]:
    """NaN and infinity are left for msgspec, which writes them as null."""
    if isinstance(columns, np.ndarray):
        return columns[start:stop].tolist()
    records: list[dict[str, object]] = [{} for _ in range(start, stop)]
    for key, column in columns.items():
        for record, value in zip(records, _records(column, start, stop), strict=True):
            record[key] = value
    return records
