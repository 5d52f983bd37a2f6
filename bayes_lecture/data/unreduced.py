"""Stand-ins for a statistic, for rows that need none or have none."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import ModuleType
from typing import Any, Self, cast

import numpy as np

from bayes_lecture.conjugate.statistics import Growth, Statistic
from bayes_lecture.conjugate.statistics.base import Described, Point, Tensor, changed
from bayes_lecture.conjugate.statistics.records import HasLayout, Record, shaped
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.model import laws
from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.graph.expression import Evaluator, Expression
from bayes_lecture.model.graph.owners import row_by_row
from bayes_lecture.model.parameters import EVALUATION_ERRORS, plugged_in
from bayes_lecture.model.problem import Problem


@dataclass(frozen=True)
class Rows:
    """Values of an observed variable, the `pm.Data` that differ for them, and the parameters that they imply.

    If they `are_thinned`, a NaN is a row that was taken out, whose parameters need not be valid.
    """

    values: np.ndarray
    inputs: Mapping[str, np.ndarray] = field(default_factory=dict)
    implied: tuple[str, ...] = ()
    are_thinned: bool = False

    def copy(self) -> "Rows":
        """For keeping: the caller may fill the same arrays with its next batch."""
        inputs = {name: np.array(x) for name, x in self.inputs.items()}
        return Rows(np.array(self.values), inputs, self.implied, self.are_thinned)

    def grown(self, growth: Growth) -> Self:
        """With the groups' new positions. The model's own rows have no inputs here, and take them from the model."""
        indexes = {name: growth.groups[self.inputs[name].astype(np.intp)] for name in growth.indexes & {*self.inputs}}
        return replace(self, inputs={**self.inputs, **indexes})

    def to_record(self) -> Record:
        inputs = {name: _array_record(x) for name, x in self.inputs.items()}
        return {"values": _array_record(self.values), "inputs": inputs, "implied": list(self.implied)}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        inputs = {name: _array_from(x) for name, x in record["inputs"].items()}
        return cls(_array_from(record["values"]), inputs, tuple(record["implied"]))


def _array_record(array: np.ndarray) -> Record:
    """With its type, since an index must come back as integers, and a mask as truth values."""
    return {"type": array.dtype.name, "shape": list(array.shape), "numbers": array}


def _array_from(record: Record) -> np.ndarray:
    return shaped(record, "numbers", tuple(map(int, record["shape"])), np.dtype(record["type"]).type)


@dataclass(frozen=True)
class Constant(Statistic):
    """Rows whose distribution has no unknown, such as those of a fair die."""

    value: Tensor

    stored_as = "constant"

    @property
    def unknowns(self) -> frozenset[str]:
        return frozenset()

    def merge(self, other: Self) -> Self:
        return replace(self, value=self.value + other.value)

    @property
    def pattern(self) -> Hashable:
        return Constant

    def map_sums(self, change: Callable[..., np.ndarray], *others: Self) -> Self:
        return replace(self, **changed(("value",), change, (self, *others)))

    def grown(self, growth: Growth) -> Self:
        return self

    def log_likelihood(self, point: Point) -> np.ndarray:
        return np.array(self.value)

    def log_kernel(self, point: Point, xp: ModuleType) -> Any:
        return 0.0

    def rows_behind(self, name: str) -> np.ndarray:
        return np.zeros(())

    def describe(self) -> Described:
        return {"log_likelihood": (np.array(self.value), None)}

    def to_record(self) -> Record:
        return {"form": {}, "log_constant": self.value}

    @classmethod
    def from_record(cls, record: Record, model: HasLayout) -> Self:
        return cls(float(record["log_constant"]))


@dataclass(frozen=True, eq=False)
class KeptRows(Statistic):
    """Rows with no sufficient statistic, for the `reason` given. PyMC's own log density evaluates them."""

    problem: Problem
    variable: Variable
    batches: tuple[Rows, ...]
    reason: str

    stored_as = "kept_rows"

    @property
    def unknowns(self) -> frozenset[str]:
        return self.variable.parents

    def __reduce__(self) -> tuple[object, ...]:
        # The variable is part of the description, which alone knows how to pickle PyTensor's operations.
        return _kept_rows, (self.problem, self.variable.name, self.batches, self.reason)

    def merge(self, other: Self) -> Self:
        return replace(self, batches=self.batches + other.batches)

    def grown(self, growth: Growth) -> Self:
        batches = tuple(rows.grown(growth) for rows in self.batches)
        return replace(self, problem=cast(Problem, growth.model), batches=batches)

    def is_resized(self, rows: Rows) -> bool:
        return self.problem.is_resized(self.variable.name, rows.values.shape)

    def log_likelihood(self, point: Point) -> np.ndarray:
        """The unknowns in `point` have one leading axis, or none."""
        shapes, total = self.problem.shapes, np.zeros(())
        batched = frozenset(x for x in self.unknowns if np.ndim(point[x]) > len(shapes[x]))
        for rows, (missing, of_data) in zip(self.batches, self._prepared, strict=True):
            try:
                terms = self.terms(rows, of_data.at(point, batched))
            except EVALUATION_ERRORS as error:
                raise ValueError(f"the log density of {self.variable.name} cannot be evaluated: {error}") from None
            lead = int(bool(batched))
            if missing.any():
                terms = np.where(missing.any(axis=tuple(range(terms.ndim - lead, missing.ndim))), 0.0, terms)
            total = total + terms.sum(axis=tuple(range(lead, terms.ndim)))
        return self.problem.zero_where_undefined(total, self.unknowns)

    @property
    def rounding(self) -> float:
        """How far the log likelihood may be off at every point alike. The log factorials of large counts cancel."""
        total = 0.0
        for rows in filter(self.uses_pymc, self.batches):
            evaluate = Evaluator(self.problem.values | self.values_for(rows))
            for term in self.log_density(rows).walk():
                if term.is_step("gammaln") and not term.unknowns:
                    with np.errstate(all="ignore"):
                        sizes = np.abs(evaluate(term))
                    # A term that is the same for many rows is computed once.
                    repeats = max(rows.values.size / max(sizes.size, 1), 1)
                    total += repeats * sizes.sum(where=np.isfinite(sizes))
        return float(np.finfo(float).eps * total)

    @cached_property
    def _prepared(self) -> list[tuple[np.ndarray, Evaluator]]:
        """For each batch: which values are missing, and an evaluator that keeps what depends on the rows alone."""
        return [(np.isnan(x.values), Evaluator(self.problem.values | self.values_for(x))) for x in self.batches]

    def values_for(self, rows: Rows) -> dict[str, np.ndarray]:
        """What the log density of these rows needs. A harmless value stands in for each missing one."""
        y, missing = rows.values, np.isnan(rows.values)
        if missing.any():
            # NaN has made floats of any counts, and a category must be able to index.
            y = np.where(missing, 1, y).astype(np.int64 if self.variable.discrete else float)
        return {**rows.inputs, self.variable.name: y}

    def uses_pymc(self, rows: Rows) -> bool:
        """PyMC's density needs the totals that rows imply."""
        return not rows.implied

    def log_density(self, rows: Rows) -> Expression:
        name = self.variable.name
        expression = self.problem.description.source.log_density(name, rows.values.ndim, self.is_resized(rows))
        if expression.unknowns != self.unknowns or expression.is_random:
            raise NoExactSolution(f"the log density of {name} is not a plain function of its parameters.")
        return row_by_row(expression) if rows.are_thinned else expression

    def terms(self, rows: Rows, evaluate: Evaluator) -> np.ndarray:
        """The log density of each row."""
        if self.uses_pymc(rows):
            return evaluate(self.log_density(rows))
        variable, y = self.variable, evaluate.values[self.variable.name]
        given = {key: laws.LAWS[variable.op].implied[key](y) for key in rows.implied}
        distribution, valid = plugged_in(variable, evaluate, y.ndim - variable.event_ndim, given)
        return np.where(valid, distribution.log_density(y), -np.inf)

    def log_kernel(self, point: Point, xp: ModuleType) -> Any:
        raise NotImplementedError("kept rows join a PyMC model as rows")

    def rows_behind(self, name: str) -> np.ndarray:
        return self.describe()["rows"][0]

    def describe(self) -> Described:
        event = self.variable.event_ndim
        kept = (~np.isnan(x.values).any(axis=tuple(range(-event, 0))) for x in self.batches)
        return {"rows": (np.array(float(sum(map(np.count_nonzero, kept)))), None)}

    def to_record(self) -> Record:
        form = {"variable": self.variable.name, "reason": self.reason}
        return {"form": form, "batches": [rows.to_record() for rows in self.batches]}

    @classmethod
    def from_record(cls, record: Record, model: HasLayout) -> Self:
        problem = cast(Problem, model)
        variable = problem.description.observed[record["form"]["variable"]]
        batches = tuple(map(Rows.from_record, record["batches"]))
        return cls(problem, variable, batches, record["form"]["reason"])


def _kept_rows(problem: Problem, name: str, batches: tuple[Rows, ...], reason: str) -> KeptRows:
    return KeptRows(problem, problem.description.observed[name], batches, reason)
