"""Which columns of a table a model takes, and how it reads their labels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import pandas as pd

from bayes_lecture.model.problem import Problem
from bayes_lecture.model.rows.schema import schema_of
from bayes_lecture.tables import Batch, Spellings, Table, as_text

from .keywords import column_labels, label_axis, resolve

type Columns = dict[str, str | list[str]]
"""For each keyword of `update`, the column that holds it, or the columns that make up its matrix."""


def names_of(columns: Columns) -> list[str]:
    return [name for names in columns.values() for name in ([names] if isinstance(names, str) else names)]


def likely_columns(problem: Problem, renamed: Columns) -> tuple[str, ...]:
    """The names that a table's header may have for this model."""
    own = [*problem.description.observed, *problem.data, *problem.coords]
    return (*names_of(renamed), *(name.rpartition("::")[2] for name in own))


def match_columns(problem: Problem, table: Table, renamed: Columns, shared: Iterable[str] = ()) -> Columns:
    """A column for each observed variable and per-row input: the one named for it, or else of its own name."""
    schema, columns = schema_of(problem), dict(renamed)
    taken = {resolve(problem, key) for key in (*renamed, *shared)}

    def found(name: str) -> bool:
        if name in taken:
            return True
        axis, labels = label_axis(problem, name), column_labels(problem, name)
        keys = [name, name.rpartition("::")[2], *([axis.dim] if axis and axis.dim else [])]
        key = next((key for key in keys if table.names.find(key)), None)
        # A column x is part of a matrix X that has the label x, and only an exact name says otherwise.
        if key not in table.columns and labels is not None and all(table.names.find(str(label)) for label in labels):
            columns[name] = [table.names.require(str(label)) for label in labels]
        elif key:
            columns[key] = table.names.require(key)
        else:
            return False
        taken.add(name)
        return True

    def require(name: str, of: str) -> None:
        if not found(name):
            raise ValueError(
                f'the table has no column for {of}; name one with {name}="column". '
                f"Its columns are: {table.names.listed()}"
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
    for name in sorted(schema.whole_columns - taken):
        if table.names.find(name):
            raise ValueError(
                f"the table has a column {name}, but the model reads all of it at once, so new rows cannot add to it"
            )
    return columns


def column_kinds(problem: Problem, columns: Columns) -> tuple[list[str], list[str]]:
    """The columns to read as numbers, and those to read as labels."""
    numbers, labels = dict[str, None](), dict[str, None]()
    for key, names in columns.items():
        kind = numbers if label_axis(problem, resolve(problem, key)) is None else labels
        kind.update(dict.fromkeys([names] if isinstance(names, str) else names))
    return list(numbers), list(labels)


@dataclass(frozen=True)
class LabelColumn:
    """A column of a file that holds labels of the dimension `dim`, which has the `known` labels so far."""

    name: str
    dim: str
    known: pd.Index
    is_group: bool
    is_declared: bool
    spellings: Spellings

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
    for key, column in columns.items():
        name = resolve(problem, key)
        axis = label_axis(problem, name)
        if table.is_file and isinstance(column, str) and axis and axis.dim and axis.dim in problem.coords:
            known, is_group = problem.index(axis.dim), name in schema_of(problem).indexes
            is_declared = len(problem.description.coords[axis.dim]) > 0
            yield LabelColumn(column, axis.dim, known, is_group, is_declared, Spellings(column, known, table.reading))
