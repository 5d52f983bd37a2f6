"""Which columns of a table a model takes, and how it reads their labels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import pandas as pd

from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.problem import Problem
from bayes_lecture.model.rows.schema import Inputs, needs_of, schema_of
from bayes_lecture.tables import Batch, Spellings, Table, as_text, split

from .keywords import INDEX_OF_LABELS, column_labels, label_axis, resolve
from .outcomes import has_outcome_labels
from .pairing import require_order

type Columns = dict[str, str | list[str]]
"""For each keyword of `update`, the column that holds it, or the columns that make up its matrix."""

_FIRST_WITHOUT_NAME = "column1"


def names_of(columns: Columns) -> list[str]:
    return [name for names in columns.values() for name in _as_list(names)]


def _as_list(names: str | list[str]) -> list[str]:
    return [names] if isinstance(names, str) else names


def likely_columns(problem: Problem, renamed: Columns) -> tuple[str, ...]:
    """The names that a table's header may have for this model."""
    own = [*problem.description.observed, *problem.data, *problem.coords]
    return (*names_of(renamed), *(name.rpartition("::")[2] for name in own))


def match_columns(problem: Problem, table: Table, renamed: Columns, shared: Iterable[str] = ()) -> Columns:
    """A column for each observed variable and per-row input: the one named for it, or else of its own name."""
    schema = schema_of(problem)
    matcher = _Matcher(problem, table, renamed, shared)
    for name, needs in schema.needs.items():
        variable = problem.description.observed[name]
        if not matcher.take_values(variable):
            # A lone observed hyperparameter has no rows to continue.
            if needs.ndim == variable.event_ndim and len(schema.needs) > 1:
                continue
            raise _no_column(table, name, name)
        matcher.take_inputs(name, replace(needs.inputs, per_row=needs.inputs.per_row - variable.value.data))
    matcher.refuse_left_out(schema.whole_columns)
    return matcher.columns


def match_inputs(problem: Problem, table: Table, name: str, renamed: Columns, shared: Iterable[str]) -> Columns:
    """The same for the inputs alone, from which an observed variable or a Deterministic is predicted."""
    matcher, inputs = _Matcher(problem, table, renamed, shared), needs_of(problem, name).to_predict
    # An obstacle is reported once the inputs are read, and says more than a missing column would.
    if not inputs.obstacle:
        matcher.take_inputs(name, inputs)
        of_this = schema_of(problem).whole_columns if name in problem.description.observed else inputs.shared
        matcher.refuse_left_out(inputs.shared & of_this)
    return matcher.columns


class _Matcher:
    """Collects the `columns`. `taken` are the model's names that have a column or a shared value so far."""

    def __init__(self, problem: Problem, table: Table, renamed: Columns, shared: Iterable[str]) -> None:
        for key, names in renamed.items():
            if not isinstance(names, str):
                require_order(problem, f"the list of columns for {key}", pd.Index(names))
        self.problem, self.table = problem, table
        self.columns = dict(renamed)
        self.taken = {resolve(problem, key) for key in (*renamed, *shared)}

    def take_values(self, variable: Variable) -> bool:
        """Whether there are columns for an observed variable, or else for all the `pm.Data` that it observes."""
        behind = variable.value.data
        if behind and behind <= self.taken:
            return True
        if self.take(variable.name):
            return True
        if behind and all(map(self.take, sorted(behind))):
            return True
        return self._take_lone_column(variable.name)

    def take_inputs(self, name: str, inputs: Inputs) -> None:
        for key in sorted(inputs.per_row):
            if not self.take(key):
                raise _no_column(self.table, key, f"{key}, which {name} needs")
        # A scalar input may have a column, and otherwise keeps the model's value.
        for key in sorted(inputs.shared - schema_of(self.problem).in_priors):
            if not self.problem.data[key].ndim:
                self.take(key)

    def refuse_left_out(self, read_whole: frozenset[str]) -> None:
        for name in filter(self.table.names.find, sorted(read_whole - self.taken)):
            raise ValueError(
                f"the table has a column {name}, but the model reads all of it at once, so new rows cannot add to it"
            )

    def take(self, name: str) -> bool:
        """Whether there is a column for this observed variable or `pm.Data`, or one for each label of its matrix."""
        if name in self.taken:
            return True
        names = self.table.names
        key = next(filter(names.find, self._keywords(name)), None)
        labels = column_labels(self.problem, name)
        # A column x is part of a matrix X that has the label x, and only an exact name says otherwise.
        if key not in self.table.columns and labels is not None and all(names.find(str(x)) for x in labels):
            self.columns[name] = [names.require(str(label)) for label in labels]
        elif key:
            self.columns[key] = names.require(key)
        else:
            return False
        self.taken.add(name)
        return True

    def _keywords(self, name: str) -> list[str]:
        """Its name in full, without its sub-model, and that of the dimension whose labels it holds."""
        axis = label_axis(self.problem, name)
        dims = [axis.dim] if axis and axis.dim else []
        return [name, name.rpartition("::")[2], *dims]

    def _take_lone_column(self, name: str) -> bool:
        """A file of one column without a header can only hold the values of a model's one observed variable."""
        is_lone = self.table.is_text and self.table.columns == [_FIRST_WITHOUT_NAME]
        if not is_lone or self.columns or len(self.problem.description.observed) > 1:
            return False
        self.columns[name] = _FIRST_WITHOUT_NAME
        self.taken.add(name)
        return True


def _no_column(table: Table, name: str, subject: str) -> ValueError:
    message = (
        f'the table has no column for {subject}; name one with {name}="column". Its columns are: {table.names.listed()}'
    )
    # To name a lone column after its first line would lose a row, if that line is one.
    if table.is_text and len(table.columns) == 1 and table.columns != [_FIRST_WITHOUT_NAME]:
        message += " If that is a row and not a name, pass --no-header."
    return ValueError(message)


def column_kinds(problem: Problem, columns: Columns) -> tuple[list[str], list[str]]:
    """The columns to read as numbers, and those to read as labels."""
    numbers, labels = dict[str, None](), dict[str, None]()
    for key, names in columns.items():
        name = resolve(problem, key)
        kind = labels if label_axis(problem, name) or has_outcome_labels(problem, name) else numbers
        kind.update(dict.fromkeys(_as_list(names)))
    return list(numbers), list(labels)


@dataclass(frozen=True)
class LabelColumn:
    """A column of a file that holds labels of the dimension `dim`, and has the `known` labels so far.

    It is one of the `columns` that make up a label between them.
    """

    name: str
    dim: str
    known: pd.Index
    is_group: bool
    is_declared: bool
    spellings: Spellings
    columns: list[str]

    @property
    def is_text(self) -> bool:
        return not len(self.known) or self.known.inferred_type == "string"

    @property
    def has_na_as_label(self) -> bool:
        return self.is_text and (self.is_group or "NA" in self.known)

    def respelled(self, batch: Batch) -> Batch:
        """Labels as the dimension has them. Numbers and times need no help, and typed numbers may be positions."""
        if pd.Categorical(batch.columns[self.name]).categories.inferred_type != "string":
            came_as_text = self.is_text and len(self.known) and not self.is_declared
            return self.spellings.respelled(batch) if came_as_text else batch
        if self.is_text:
            return self.spellings.respelled(batch)
        if self.known.dtype.kind in "iufM":
            return batch
        by_text = dict(zip(as_text(self.known).to_pylist(), self.known, strict=True))
        labels = pd.Categorical(self.spellings.respelled(batch).columns[self.name])
        return replace(batch, columns=batch.columns | {self.name: labels.rename_categories(by_text)})


def label_columns(problem: Problem, table: Table, columns: Columns) -> Iterator[LabelColumn]:
    """Those of a file. The labels of a dataframe are taken as they are."""
    for key, given in columns.items():
        name = resolve(problem, key)
        axis = label_axis(problem, name)
        names = _as_list(given)
        if not (axis and axis.dim and axis.dim in problem.coords) or (len(names) > 1 and name != INDEX_OF_LABELS):
            continue
        is_group = name in schema_of(problem).indexes
        is_declared = len(problem.description.coords[axis.dim]) > 0
        for column, known in labels_by_column(problem.index(axis.dim), names).items():
            if table.is_file:
                spellings = Spellings(column, known, table.reading)
                yield LabelColumn(column, axis.dim, known, is_group, is_declared, spellings, names)


def labels_by_column(labels: pd.Index, columns: list[str]) -> dict[str, pd.Index]:
    """The distinct labels in each of the columns that make up these."""
    if len(columns) == 1 or labels.empty:
        return dict.fromkeys(columns, labels)
    try:
        parts = split(labels.astype(str), len(columns))
        return {column: part.unique() for column, part in zip(columns, parts, strict=True)}
    except ValueError:
        raise ValueError(
            f"{len(columns)} columns are named for the groups, but those so far, such as {labels[0]!r}, "
            "are not made of that many"
        ) from None
