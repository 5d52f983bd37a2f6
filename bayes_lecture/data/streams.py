"""Tables, files, batches and partitions into statistics, through the same rows and merge as everything else."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, product
from typing import TYPE_CHECKING, Self, TypeGuard

import numpy as np
import pandas as pd

from bayes_lecture.caching import remembered
from bayes_lecture.conjugate.statistics import Statistic
from bayes_lecture.containers import entered, labelled_axes
from bayes_lecture.domains import BadValue
from bayes_lecture.model.problem import Problem, law_of
from bayes_lecture.model.rows.schema import needs_of, schema_of
from bayes_lecture.tables import (
    DEFAULT_READING,
    Batch,
    Reading,
    Table,
    is_partitioned,
    joined,
    open_table,
    reduce_partitions,
)

from . import groups
from .combined_labels import known_columns, order_of_parts
from .fingerprint import Fingerprint
from .keywords import INDEX_OF_LABELS, label_axis, reads_numbers_as_positions, resolve
from .labelling import digits_as_numbers
from .new_rows import add_rows
from .pairing import require_one_for_all_rows, require_order_of_elements, rows_are_elements
from .reduced import ReducedModel
from .table_columns import (
    Columns,
    LabelColumn,
    column_kinds,
    label_columns,
    labels_by_column,
    likely_columns,
    match_columns,
    match_inputs,
    names_of,
)

if TYPE_CHECKING:
    import dask.dataframe as dd

type TableColumn = np.ndarray | pd.Categorical
type Keywords = Mapping[str, object]

type Counted = Callable[[ReducedModel, int], None]
"""Is told of each run of rows that observe the same variables: their statistics, and how many they are."""
type Shown = Callable[[np.ndarray, Keywords], None]
"""Is shown each such run once it is valid: the positions of its rows in the table, and the keywords that give them."""


def add_table(
    reduced: ReducedModel,
    source: object,
    keywords: Keywords,
    progress: Callable[[int], None] | None = None,
    reading: Reading = DEFAULT_READING,
    counted: Counted | None = None,
    shown: Shown | None = None,
) -> tuple[ReducedModel, ReducedModel]:
    """The earlier data with any new groups added, and the table's rows alone.

    A keyword that is text, or a list of it, names columns. Any other is a value that all rows share.
    """
    if is_partitioned(source):
        return _add_partitions(reduced, source, keywords)
    renamed, shared = _renamed_and_shared(reduced.problem, keywords)
    table = open_table(source, replace(reading, wanted=likely_columns(reduced.problem, renamed)))
    if table.is_stream:
        _require_statistics(reduced)
    columns = match_columns(reduced.problem, table, renamed, shared)
    batches, from_file = _batches_of(reduced.problem, source, table, columns, progress)

    def on_rows(rows: ReducedModel, count: int) -> None:
        # A model can have statistics for its own rows, and none for others.
        if table.is_stream:
            _require_statistics(rows)
        if counted:
            counted(rows, count)

    earlier, new = add_batches(reduced, batches, columns, shared, on_rows, shown)
    for column in from_file:
        if column.is_text:
            seen = labels_by_column(new.problem.index(column.dim), column.columns)
            column.spellings.refuse_look_alikes(seen[column.name])
    return earlier, new


def inputs_in_table(
    problem: Problem, name: str, source: object, keywords: Keywords, more: Mapping[str, str]
) -> dict[str, object]:
    """The keywords that predict a table's rows. `more` names columns of numbers that are no input of the model."""
    # The result has a distribution for each row, so it must fit in memory anyway.
    source = source.compute() if is_partitioned(source) else source
    renamed, shared = _renamed_and_shared(problem, keywords)
    table = open_table(source, replace(DEFAULT_READING, wanted=likely_columns(problem, {**renamed, **more})))
    columns = match_inputs(problem, table, name, renamed, shared)
    if not columns and needs_of(problem, name).to_predict.obstacle:
        return shared
    if not columns and (whole := sorted(x for x in needs_of(problem, name).to_predict.shared if problem.data[x].ndim)):
        raise ValueError(f"{name} reads all of {whole[0]} at once, and not row by row, so a table's rows cannot set it")
    if not columns:
        # The result would follow the model's own elements, and not the table's rows.
        raise ValueError(f"{name} takes no input from the table, so leave the table out")
    unread, from_file = _batches_of(problem, source, table, columns, more=list(more.values()))
    batches = list(unread)
    if not batches:
        raise ValueError("the table has no rows to predict")
    for batch, column in product(batches, names_of({**columns, **more})):
        # A skipped row would shift the results below it.
        if (gaps := batch.has_gap([column])).any():
            raise ValueError(
                f"Column {column!r}, row {batch.rows[gaps.argmax()]}: a missing cell cannot be predicted from."
            )
    for label in (x for x in from_file if x.is_text):
        seen = label.known.append([pd.Categorical(batch.columns[label.name]).categories for batch in batches])
        label.spellings.refuse_look_alikes(seen.unique())

    pieces = {key: [_values(problem, key, names, batch) for batch in batches] for key, names in columns.items()}
    pieces |= {key: [batch.columns[column] for batch in batches] for key, column in more.items()}
    return shared | {key: _end_to_end(own) for key, own in pieces.items()}


def _end_to_end(pieces: list[TableColumn]) -> np.ndarray | pd.Series:
    if isinstance(pieces[0], np.ndarray):
        return np.concatenate(pieces)
    return pd.concat(map(pd.Series, pieces), ignore_index=True)


def _renamed_and_shared(problem: Problem, keywords: Keywords) -> tuple[Columns, dict[str, object]]:
    renamed = {key: _in_order_of_groups(problem, key, x) for key, x in keywords.items() if _names_columns(x)}
    shared = {key: x for key, x in keywords.items() if key not in renamed}
    for key, value in shared.items():
        require_one_for_all_rows(problem, resolve(problem, key), key, value)
    return renamed, shared


def _batches_of(
    problem: Problem,
    source: object,
    table: Table,
    columns: Columns,
    progress: Callable[[int], None] | None = None,
    more: Sequence[str] = (),
) -> tuple[Iterator[Batch], list[LabelColumn]]:
    """The table's rows with their gaps, and with labels as the model spells them; and a file's columns of labels."""
    numbers, labels = column_kinds(problem, columns)
    from_file = list(label_columns(problem, table, columns))
    of_elements = _labels_of_elements(problem, source, table, columns)
    na_is_label = {column.name for column in from_file if column.has_na_as_label}
    batches = table.batches([*numbers, *more], [*labels, *of_elements], progress, na_is_label, with_gaps=True)
    batches = map(partial(_in_model_order, problem, of_elements), batches)
    for column in from_file:
        batches = map(column.respelled, batches)
    if table.is_text:
        of_positions = [
            x for key, x in columns.items() if isinstance(x, str) and reads_numbers_as_positions(problem, key)
        ]
        batches = map(partial(_with_numbers, of_positions), batches)
    return batches, from_file


def _with_numbers(names: list[str], batch: Batch) -> Batch:
    return replace(batch, columns=batch.columns | {x: digits_as_numbers(batch.columns[x]) for x in names})


def _labels_of_elements(problem: Problem, source: object, table: Table, columns: Columns) -> list[str]:
    """Where rows are paired with an unknown's elements by position: the columns whose labels must agree with that."""
    if not any(rows_are_elements(problem, resolve(problem, key)) for key in columns):
        return []
    for part in source.values() if isinstance(source, Mapping) else source if isinstance(source, list) else [source]:
        if isinstance(part, Sized):
            for labels in labelled_axes(entered("the table", part))[:1]:
                require_order_of_elements(problem, "the table", labels)
    return [name for name in map(table.names.find, problem.coords) if name and name not in names_of(columns)]


def _in_model_order(problem: Problem, of_elements: list[str], batch: Batch) -> Batch:
    for name in of_elements:
        require_order_of_elements(problem, f"the table's column {name}", pd.Index(np.asarray(batch.columns[name])))
    return batch


def _in_order_of_groups(problem: Problem, key: str, names: str | list[str]) -> str | list[str]:
    """A list of columns may rename those that the groups are made of. If it has any of their names, it goes by name."""
    known = known_columns(problem)
    if isinstance(names, str) or resolve(problem, key) != INDEX_OF_LABELS or not known:
        return names
    is_renaming = len(names) == len(known) and all(
        x == own or x not in known for x, own in zip(names, known, strict=True)
    )
    return names if is_renaming else [names[i] for i in order_of_parts(key, names, known)]


def _names_columns(value: object) -> TypeGuard[str | list[str]]:
    first = value[0] if isinstance(value, list) and value else value
    return isinstance(first, str)


def add_batches(
    reduced: ReducedModel,
    batches: Iterable[Batch],
    columns: Columns,
    shared: Keywords,
    counted: Counted | None = None,
    shown: Shown | None = None,
) -> tuple[ReducedModel, ReducedModel]:
    """A missing cell removes only the observations that need it. A row that is left with none is skipped."""
    new = reduced.emptied()
    needs = _keywords_by_variable(reduced.problem, [*columns, *shared])
    for batch in batches:
        _require_whole_rows(new.problem, batch, columns)
        skipped = len(batch) + batch.skipped
        for keys, part in _by_what_is_observed(batch, columns, needs):
            if len(part) < len(batch):
                _require_no_positions(new.problem, keys)
            new, rows = _add_batch(new, part, _only(keys, columns), _only(keys, shared))
            new = new.merge(rows)
            skipped -= len(part)
            if counted:
                counted(rows, len(part))
            if shown:
                own = {key: _values(new.problem, key, names, part) for key, names in _only(keys, columns).items()}
                shown(np.asarray(part.rows) - 1, {**own, **_only(keys, shared)})
        new = replace(new, skipped=new.skipped + skipped)
    return _aligned(reduced, new)


def _only[Value](keys: set[str], mapping: Mapping[str, Value]) -> dict[str, Value]:
    return {key: value for key, value in mapping.items() if key in keys}


def _keywords_by_variable(problem: Problem, keywords: list[str]) -> list[set[str]]:
    """For each observed variable that the keywords give rows of, those that it needs."""
    names = {key: resolve(problem, key) for key in keywords}
    given = set(names.values())
    needs = []
    for name, variable in problem.description.observed.items():
        if name in given or (variable.value.data and variable.value.data <= given):
            behind = {name, *variable.value.data, *variable.data}
            needs.append({key for key in keywords if names[key] in behind})
    # A keyword that no variable claims goes with them all, for `add_rows` to use or refuse.
    unclaimed = set(keywords).difference(*needs)
    return [keys | unclaimed for keys in needs] or [unclaimed]


def _by_what_is_observed(batch: Batch, columns: Columns, needs: list[set[str]]) -> Iterator[tuple[set[str], Batch]]:
    """The rows that observe the same variables, with the keywords of those variables."""
    # One line for each variable, and one column for each row.
    is_observed = np.array([~batch.has_gap(names_of(_only(keys, columns))) for keys in needs])
    waiting = is_observed.any(axis=0)
    while waiting.any():
        pattern = is_observed[:, waiting.argmax()]
        is_alike = (is_observed == pattern[:, None]).all(axis=0)
        yield set[str]().union(*compress(needs, pattern)), batch.where(is_alike)
        waiting &= ~is_alike


def _add_batch(
    reduced: ReducedModel, batch: Batch, columns: Columns, shared: Keywords
) -> tuple[ReducedModel, ReducedModel]:
    keywords = {key: _values(reduced.problem, key, names, batch) for key, names in columns.items()}
    try:
        grown, rows = add_rows(reduced, {**keywords, **shared})
    except BadValue as error:
        raise _in_table(error, batch, columns, reduced.problem) from None
    if batch.repeats is not None:
        # By now every distinct row is validated, and has its group.
        rows = replace(_repeated(grown, keywords, shared, batch.repeats), latest=rows.latest)
    return grown, rows


def _repeated(
    reduced: ReducedModel, columns: Mapping[str, TableColumn], shared: Keywords, repeats: np.ndarray
) -> ReducedModel:
    """Each row as many times as it repeats. A merge with itself doubles any statistic, so this takes a step a bit."""
    total = reduced.emptied()
    for bit in reversed(range(int(repeats.max()).bit_length())):
        total = total.merge(total)
        has_bit = (repeats >> bit) % 2 == 1
        if has_bit.any():
            chosen = {key: column[has_bit] for key, column in columns.items()}
            _, rows = add_rows(reduced, {**chosen, **shared})
            total = total.merge(rows)
    return total


def _values(problem: Problem, key: str, names: str | list[str], batch: Batch) -> TableColumn:
    """One value or vector for each row. `add_rows` would take a short batch of the wrong width for a single row."""
    name = resolve(problem, key)
    if label_axis(problem, name) is not None:
        if isinstance(names, str):
            return batch.columns[names]
        if name != INDEX_OF_LABELS:
            raise ValueError(f"{key} takes one column of labels, but is given {len(names)}")
        return joined([pd.Categorical(batch.columns[x]) for x in names])
    values = batch.columns[names] if isinstance(names, str) else np.column_stack([batch.columns[x] for x in names])
    width = _shape_of_one_row(problem, name)
    if math.prod(values.shape[1:]) != math.prod(width):
        raise ValueError(
            f"each row of {key} has {math.prod(width)} numbers, but {names!r} gives {math.prod(values.shape[1:])}. "
            "Name one column for each."
        )
    return values.reshape(len(values), *width)


@remembered
def _shape_of_one_row(problem: Problem, name: str) -> tuple[int, ...]:
    if (variable := problem.description.observed.get(name)) is None:
        return problem.data[name].shape[1:]
    shape = problem.evaluate(variable.value).shape
    return shape[1:] if len(shape) > variable.event_ndim else shape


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


def _require_statistics(reduced: ReducedModel) -> None:
    if reduced.keeps_rows:
        raise ValueError(
            "this model has no sufficient statistics, so it must keep every row and cannot take a stream. "
            "Pass the rows as one dataframe."
        )


def _require_whole_rows(problem: Problem, batch: Batch, columns: Columns) -> None:
    """Where each cell of a row is an observation of its own, skipping the row for one gap would lose the others."""
    for key, names in columns.items():
        name = resolve(problem, key)
        observed = problem.description.observed.values()
        holds_cells = any(name in {x.name, *x.value.data} and not x.event_ndim for x in observed)
        if not holds_cells or isinstance(names, str) or label_axis(problem, name) is not None:
            continue
        gaps = np.array([batch.has_gap([column]) for column in names])
        if (is_partial := gaps.any(axis=0) & ~gaps.all(axis=0)).any():
            raise ValueError(
                f"Row {batch.rows[is_partial.argmax()]} has some of the cells of {name}, and lacks others. "
                "Give the model one row for each cell, with an index for its column."
            )


def _require_no_positions(problem: Problem, keywords: Iterable[str]) -> None:
    """Leaving out a row would shift the rows below it."""
    given = {resolve(problem, key) for key in keywords}
    for name, needs in schema_of(problem).needs.items():
        if needs.by_position and given & {name, *problem.description.observed[name].value.data}:
            raise ValueError(
                f"the rows of {name} are matched to the elements of an unknown by position, so none can have a "
                "missing cell. Look the elements up by an index."
            )


def _dims_that_differ(a: ReducedModel, b: ReducedModel) -> list[str]:
    """A dimension keeps the very same object for its labels until they change."""
    return [dim for dim, labels in a.problem.coords.items() if labels is not b.problem.coords[dim]]


def _aligned(a: ReducedModel, b: ReducedModel) -> tuple[ReducedModel, ReducedModel]:
    """Both, with each other's groups."""
    for dim in _dims_that_differ(a, b):
        a, _ = groups.with_groups(a, dim, b.problem.index(dim))
        b = groups.relabelled(b, dim, a.problem.index(dim))
    return a, b


def _add_partitions(
    reduced: ReducedModel, source: "dd.DataFrame", keywords: Keywords
) -> tuple[ReducedModel, ReducedModel]:
    _require_statistics(reduced)
    start = reduced.emptied()
    reduce_one = partial(_reduce_partition, start, keywords)
    total = reduce_partitions(source, reduce_one, partial(_merge_partitions, start))
    return _aligned(reduced, total.restored(start))


@dataclass(frozen=True)
class _Travelling:
    """What a worker sends back: a `ReducedModel` without the model, and the labels of the dimensions that grew."""

    coords: dict[str, pd.Index]
    statistics: Mapping[str, tuple[Statistic, ...]]
    later: Fingerprint
    later_trials: Fingerprint
    skipped: int

    @classmethod
    def of(cls, reduced: ReducedModel, start: ReducedModel) -> Self:
        coords = {dim: reduced.problem.index(dim) for dim in _dims_that_differ(reduced, start)}
        return cls(coords, reduced.statistics, reduced.later, reduced.later_trials, reduced.skipped)

    def restored(self, start: ReducedModel) -> ReducedModel:
        for dim, labels in self.coords.items():
            start = groups.relabelled(start, dim, labels)
        return replace(
            start, statistics=self.statistics, later=self.later, later_trials=self.later_trials, skipped=self.skipped
        )


def _reduce_partition(start: ReducedModel, keywords: Keywords, partition: pd.DataFrame) -> _Travelling:
    _, rows = add_table(start, partition, keywords)
    _require_statistics(rows)
    return _Travelling.of(rows, start)


def _merge_partitions(start: ReducedModel, a: _Travelling, b: _Travelling) -> _Travelling:
    first, second = _aligned(a.restored(start), b.restored(start))
    return _Travelling.of(first.merge(second), start)
