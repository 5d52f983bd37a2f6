"""Tables, files, batches and partitions into statistics, through the same rows and merge as everything else."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..domains import BadValue
from ..tables import Batch, Table, is_partitioned, open_table, reduce_partitions
from . import groups
from .new_rows import add_rows, column_labels, label_axis, resolve
from .problem import Problem, law_of
from .schema import schema_of
from .seen import Seen

type Columns = dict[str, str | list[str]]
"""For each keyword of `update`, the column that holds it, or the columns that make up its matrix."""


def add_table(
    seen: Seen, source: Any, keywords: Mapping[str, Any], progress: Callable[[int], None] | None = None
) -> tuple[Seen, Seen]:
    """The earlier data with any new groups added, and the table's rows alone.

    A keyword that is text, or a list of it, names columns. Any other is a value that all rows share.
    """
    if is_partitioned(source):
        _require_statistics(seen)
        start = seen.emptied()
        state = reduce_partitions(
            source, partial(_reduce_partition, start, keywords), partial(_merge_partitions, start)
        )
        return _aligned(seen, state.restored(start))
    table = open_table(source)
    if table.is_stream:
        _require_statistics(seen)
    renamed = {
        key: x
        for key, x in keywords.items()
        if isinstance(x, str) or (isinstance(x, list) and x and isinstance(x[0], str))
    }
    shared = {key: x for key, x in keywords.items() if key not in renamed}
    columns = match_columns(seen.problem, table, renamed, shared)
    numbers, labels = column_kinds(seen.problem, columns)
    return add_batches(seen, table.batches(numbers, labels, progress), columns, shared)


def add_batches(seen: Seen, batches: Iterable[Batch], columns: Columns, shared: Mapping[str, Any]) -> tuple[Seen, Seen]:
    new = seen.emptied()
    for batch in batches:
        new = replace(new, skipped=new.skipped + batch.skipped)
        if not len(batch):
            continue
        keywords = {key: _values(seen.problem, key, names, batch) for key, names in columns.items()}
        try:
            new, rows = add_rows(new, {**keywords, **shared})
        except BadValue as error:
            raise _in_table(error, batch, columns, seen.problem) from None
        if batch.repeats is not None:
            # By now every distinct row is validated, and has its group.
            rows = replace(_repeated(new, keywords, shared, batch.repeats), latest=rows.latest)
        new = new.merge(rows)
    return _aligned(seen, new)


def _repeated(seen: Seen, columns: Mapping[str, Any], shared: Mapping[str, Any], repeats: np.ndarray) -> Seen:
    """Each row as many times as it repeats. A merge with itself doubles any statistic, so this takes a step a bit."""
    total = seen.emptied()
    for bit in reversed(range(int(repeats.max()).bit_length())):
        total = total.merge(total)
        if (chosen := (repeats >> bit) % 2 == 1).any():
            total = total.merge(add_rows(seen, {**{key: x[chosen] for key, x in columns.items()}, **shared})[1])
    return total


def _values(problem: Problem, key: str, names: str | list[str], batch: Batch) -> Any:
    """One value or vector for each row. `add_rows` would take a short batch of the wrong width for a single row."""
    name = resolve(problem, key)
    if label_axis(problem, name) is not None:
        if not isinstance(names, str):
            raise ValueError(f"{key} takes one column of labels, but is given {len(names)}")
        return batch.columns[names]
    values = batch.columns[names] if isinstance(names, str) else np.column_stack([batch.columns[x] for x in names])
    width = _shape_of_one_row(problem, name)
    if math.prod(values.shape[1:]) != math.prod(width):
        raise ValueError(
            f"each row of {key} has {math.prod(width)} numbers, but {names!r} gives {math.prod(values.shape[1:])}. "
            "Name one column for each."
        )
    return values.reshape(len(values), *width)


def _shape_of_one_row(problem: Problem, name: str) -> tuple[int, ...]:
    if (variable := problem.description.observed.get(name)) is None:
        return problem.data[name].shape[1:]
    if ("row shape", name) not in problem.memo:
        shape = problem.evaluate(variable.value).shape
        problem.memo["row shape", name] = shape[1:] if len(shape) > variable.event_ndim else shape
    return problem.memo["row shape", name]


def match_columns(problem: Problem, table: Table, renamed: Columns, shared: Iterable[str] = ()) -> Columns:
    """A column for each observed variable and per-row input: the one named for it, or else of its own name."""
    schema, columns = schema_of(problem), dict(renamed)
    taken = {resolve(problem, key) for key in (*renamed, *shared)}

    def found(name: str) -> bool:
        if name in taken:
            return True
        axis, labels = label_axis(problem, name), column_labels(problem, name)
        keys = [name, name.rpartition("::")[2], *([axis.dim] if axis and axis.dim else [])]
        key = next((key for key in keys if table.find(key)), None)
        # A column x is part of a matrix X that has the label x, and only an exact name says otherwise.
        if key not in table.columns and labels is not None and all(table.find(str(label)) for label in labels):
            columns[name] = [table.require(str(label)) for label in labels]
        elif key:
            columns[key] = table.require(key)
        else:
            return False
        taken.add(name)
        return True

    def require(name: str, of: str) -> None:
        if not found(name):
            raise ValueError(
                f'the table has no column for {of}; name one with {name}="column". Its columns are: {table.listed()}'
            )

    for name, needs in schema.needs.items():
        variable = problem.description.observed[name]
        behind = variable.value.data
        if not ((behind and behind <= taken) or found(name) or (behind and all(map(found, sorted(behind))))):
            # A lone observed hyperparameter has no rows to continue.
            if needs.ndim == variable.event_ndim and len(schema.needs) > 1:
                continue
            require(name, name)
        for key in sorted(needs.inputs.per_row - behind):
            require(key, f"{key}, which {name} needs")
        for key in sorted(x for x in needs.inputs.shared - schema.in_priors if not problem.data[x].ndim):
            found(key)
    return columns


def column_kinds(problem: Problem, columns: Columns) -> tuple[list[str], list[str]]:
    """The columns to read as numbers, and those to read as labels."""
    numbers, labels = dict[str, None](), dict[str, None]()
    for key, names in columns.items():
        kind = numbers if label_axis(problem, resolve(problem, key)) is None else labels
        kind.update(dict.fromkeys([names] if isinstance(names, str) else names))
    return list(numbers), list(labels)


def _in_table(error: BadValue, batch: Batch, columns: Columns, problem: Problem) -> ValueError:
    """The error with the table's own column and row."""
    row = batch.rows[error.index[0] if error.index else 0]
    for key, names in columns.items():
        if error.subject in (key, *_subjects(problem, resolve(problem, key))):
            column = names if isinstance(names, str) or len(error.index) < 2 else names[error.index[1]]
            return ValueError(f"Column {column!r}, row {row}: {error.value!r} is not {error.requirement}.")
    return ValueError(f"Row {row}: {error.subject} must be {error.requirement}, but is {error.value!r}.")


def _subjects(problem: Problem, name: str) -> Iterator[str]:
    """What an error may call an input: its name, the variable that observes it, or the parameter that it is."""
    yield name
    for variable in problem.description.observed.values():
        if name in variable.value.data:
            yield variable.name
        if law := law_of(variable):
            for key, parameter in zip(law.parameters, variable.inputs, strict=False):
                if parameter.data == {name} and not parameter.unknowns:
                    yield f"{key} of {variable.name}"


def _require_statistics(seen: Seen) -> None:
    if seen.keeps_rows:
        raise ValueError(
            "this model has no sufficient statistics, so it must keep every row and cannot take a stream. "
            "Pass the rows as one dataframe."
        )


def _aligned(a: Seen, b: Seen) -> tuple[Seen, Seen]:
    """Both, with each other's groups."""
    for dim in [dim for dim, labels in b.problem.coords.items() if labels is not a.problem.coords[dim]]:
        a, _ = groups.with_groups(a, dim, b.problem.index(dim))
        b = groups.relabelled(b, dim, a.problem.index(dim))
    return a, b


@dataclass(frozen=True)
class _Travelling:
    """What a worker sends back: statistics and labels, without the model."""

    coords: dict[str, pd.Index]
    fields: dict[str, Any]

    @classmethod
    def of(cls, seen: Seen, start: Seen) -> "_Travelling":
        coords = {
            dim: seen.problem.index(dim) for dim, x in seen.problem.coords.items() if x is not start.problem.coords[dim]
        }
        return cls(coords, {name: getattr(seen, name) for name in ("statistics", "later", "later_trials", "skipped")})

    def restored(self, start: Seen) -> Seen:
        for dim, labels in self.coords.items():
            start = groups.relabelled(start, dim, labels)
        return replace(start, **self.fields)


def _reduce_partition(start: Seen, keywords: Mapping[str, Any], partition: pd.DataFrame) -> _Travelling:
    return _Travelling.of(add_table(start, partition, keywords)[1], start)


def _merge_partitions(start: Seen, a: _Travelling, b: _Travelling) -> _Travelling:
    first, second = _aligned(a.restored(start), b.restored(start))
    return _Travelling.of(first.merge(second), start)
