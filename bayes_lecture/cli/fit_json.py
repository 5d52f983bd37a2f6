"""The output of `fit --json` and the file of `--state`, made a group at a time so that a million fit in memory."""

import json
import math
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import pandas as pd

from .continuation import json_labels
from .results import Results
from .state import FORMAT, VERSION, State

if TYPE_CHECKING:
    from bayes_lecture.checking.report import Report

_GROUPS_AT_ONCE = 10_000


def json_pieces(results: Results, report: "Report | None", state: State) -> Iterator[str]:
    # Whatever can fail is done before the first piece is given.
    head, columns, stored = _head(results, report), _columns(results), state.to_json()
    yield "{\n" + "".join(f'  "{key}": {json.dumps(x)},\n' for key, x in head.items()) + '  "groups": ['
    for start in range(0, len(results), _GROUPS_AT_ONCE):
        records = _records(columns, slice(start, min(start + _GROUPS_AT_ONCE, len(results))))
        lines = _in_ascii(msgspec.json.Encoder().encode_lines(records).decode().rstrip())
        yield (",\n    " if start else "\n    ") + lines.replace("\n", ",\n    ")
    yield f'\n  ],\n  "state": {stored}\n}}\n'


def _in_ascii(text: str) -> str:
    """As `json` writes it, which any terminal and any redirection leaves intact."""
    return text if text.isascii() else re.sub(r"[^\x00-\x7f]+", lambda found: json.dumps(found[0])[1:-1], text)


def _head(results: Results, report: "Report | None") -> dict[str, Any]:
    recipe, evidence, ranking = results.recipe, results.exact.log_evidence, results.ranking
    return {
        "format": FORMAT,
        "version": VERSION,
        "model": recipe.model,
        "method": results.exact.method,
        "rows": int(results.rows.sum()),
        "skipped_rows": results.reduced.skipped,
        "success": recipe.success,
        "failure": recipe.failure,
        "log_evidence": evidence if evidence is not None and math.isfinite(evidence) else None,
        "interval": {"kind": results.ci_kind, "probability": results.ci_prob},
        "variables": {name: _variable(results, name) for name in results.marginals},
        "ranked_by": ranking.variable if ranking and ranking.table is not None else None,
        "check": None if report is None else report.to_dict(),
    }


def _variable(results: Results, name: str) -> dict[str, Any]:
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


def _columns(results: Results) -> dict[str, Any]:
    """A group's record, with a value for every group at each leaf."""
    summaries = {name: results.summary(name) for name in results.marginals}
    notes = np.full(len(results), None)
    for summary in reversed(summaries.values()):
        own = summary.pop("note").reshape(len(results), -1)
        first = own[np.arange(len(own)), (own != "").argmax(axis=1)]
        notes = np.where(first != "", first, notes)
    columns = {
        "labels": {column: np.array(labels, object) for column, labels in results.labels.items()},
        "rows": results.rows,
        "posterior": {name: x for name in results.marginals if (x := _parameters(results, name))},
        "summary": summaries,
        "note": notes,
    }
    if results.ranking and results.ranking.table is not None:
        columns["rank"] = {key: x.to_numpy() for key, x in results.ranking.table.items()}
    return columns


def _records(columns: dict[str, Any] | np.ndarray, groups: slice) -> list[Any]:
    """NaN and infinity are left for msgspec, which writes them as null."""
    if isinstance(columns, np.ndarray):
        return columns[groups].tolist()
    records: list[dict[str, Any]] = [{} for _ in range(groups.start, groups.stop)]
    for key, column in columns.items():
        for record, value in zip(records, _records(column, groups), strict=True):
            record[key] = value
    return records
