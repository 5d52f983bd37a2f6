"""All that a solution remembers of its data."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from bayes_lecture.conjugate.statistics import Growth, Statistic
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.model import laws
from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.graph.sizes import declared_lengths
from bayes_lecture.model.parameters import EVALUATION_ERRORS
from bayes_lecture.model.problem import Problem, law_of

from .contribute import observe
from .fingerprint import Fingerprint, fingerprint, joined
from .unreduced import KeptRows, Rows

# Rows of the latest batch that are kept, so that `check` can verify how they were read.
SAMPLE_ROWS = 1000

# Stands among the fingerprints for rows from an early file, which did not keep their numbers of trials.
UNKNOWN_TRIALS: Fingerprint = {(False, ()): (1, 0)}


@dataclass(frozen=True, eq=False)
class ReducedModel:
    """The statistics of each observed variable. `latest` and the `later` fingerprints are of added rows."""

    problem: Problem
    statistics: Mapping[str, tuple[Statistic, ...]]
    latest: Mapping[str, Rows] = field(default_factory=dict)
    later: Fingerprint = field(default_factory=dict)
    later_trials: Fingerprint = field(default_factory=dict)
    skipped: int = 0

    @classmethod
    def of_model(cls, problem: Problem) -> "ReducedModel":
        statistics = {}
        for name, rows in own_rows(problem).items():
            statistics[name] = tuple(observe(problem, problem.description.observed[name], rows))
            _require_declared_shape(problem, name, rows.values.shape)
        return cls(problem, statistics)

    @classmethod
    def of_rows(cls, problem: Problem, batch: Mapping[str, Rows], per_row: frozenset[str]) -> "ReducedModel":
        statistics = {}
        later: Fingerprint = {}
        later_trials: Fingerprint = {}
        for name, rows in batch.items():
            variable = problem.description.observed[name]
            statistics[name] = tuple(observe(problem, variable, rows))
            later = joined(later, _of_values(variable, rows))
            later_trials = joined(later_trials, _with_trials(problem, variable, rows))
        latest = {name: _first_rows(rows, per_row) for name, rows in batch.items()}
        return cls(problem, statistics, latest, later, later_trials)

    def __iter__(self) -> Iterator[Statistic]:
        return (statistic for statistics in self.statistics.values() for statistic in statistics)

    @property
    def keeps_rows(self) -> bool:
        return any(isinstance(statistic, KeptRows) for statistic in self)

    def emptied(self) -> "ReducedModel":
        """The same model, before any data."""
        return ReducedModel(self.problem, {})

    def merge(self, other: "ReducedModel") -> "ReducedModel":
        """Both must have the same groups."""
        statistics = dict(self.statistics)
        for name, new in other.statistics.items():
            statistics[name] = merged_by_form(statistics.get(name, ()), new)
        return ReducedModel(
            self.problem,
            statistics,
            latest=other.latest or self.latest,
            later=joined(self.later, other.later),
            later_trials=joined(self.later_trials, other.later_trials),
            skipped=self.skipped + other.skipped,
        )

    def grown(self, problem: Problem, growth: Growth) -> "ReducedModel":
        statistics = {name: tuple(x.grown(growth) for x in own) for name, own in self.statistics.items()}
        latest = {name: rows.grown(growth) for name, rows in self.latest.items()}
        return replace(self, problem=problem, statistics=statistics, latest=latest)

    @cached_property
    def fingerprint(self) -> Fingerprint:
        return self._with_own_rows(self.later, _of_values)

    @property
    def trials(self) -> Fingerprint:
        if UNKNOWN_TRIALS.keys() & self.later_trials.keys():
            raise ValueError(
                "some rows come from a file of an earlier release, which did not keep their numbers of trials. "
                "If you know that the models observe the same trials, subtract their log_evidence."
            )
        return self._with_own_rows(self.later_trials, partial(_with_trials, self.problem))

    def _with_own_rows(self, later: Fingerprint, of: Callable[[Variable, Rows], Fingerprint]) -> Fingerprint:
        observed = self.problem.description.observed
        total = joined(later, *(of(observed[name], rows) for name, rows in own_rows(self.problem).items()))
        return {form: value for form, value in total.items() if value[0]}


def merged_by_form(old: tuple[Statistic, ...], new: tuple[Statistic, ...]) -> tuple[Statistic, ...]:
    """Statistics of one form add up, and the others stand side by side, as those of two variables would.

    The form can differ between batches: `exp(b * x)` is a power of `exp(b)` only while all rows have the same x.
    """
    by_form: dict[Hashable, Statistic] = {}
    for statistic in (*old, *new):
        form = _form(statistic)
        by_form[form] = by_form[form].merge(statistic) if form in by_form else statistic
    return tuple(by_form.values())


def _form(statistic: Statistic) -> Hashable:
    """All that a statistic holds besides its sums: its kind, its unknowns, and how they enter the likelihood."""
    return type(statistic), statistic.unknowns, getattr(statistic, "view", None), getattr(statistic, "factors", None)


def has_rows(reduced: ReducedModel) -> bool:
    """Whether anything was observed, in the model itself or later."""
    added = any(count for count, _ in reduced.later.values())
    return added or any(rows.values.size for rows in own_rows(reduced.problem).values())


def own_rows(problem: Problem) -> dict[str, Rows]:
    """The data that the model itself observes."""
    rows = {}
    for name, variable in problem.description.observed.items():
        if variable.value.unknowns:
            raise ValueError(f"the observed values of {name} depend on {min(variable.value.unknowns)}")
        try:
            rows[name] = Rows(np.asarray(problem.evaluate(variable.value)))
        except EVALUATION_ERRORS as error:
            raise ValueError(f"the observed values of {name} cannot be evaluated: {error}") from None
    return rows


def _require_declared_shape(problem: Problem, name: str, shape: tuple[int, ...]) -> None:
    """PyMC repeats a single value to fill the shape that a variable is declared with, and counts every copy."""
    if 1 not in shape:
        return
    declared = tuple(int(problem.evaluate(length)) for length in declared_lengths(problem.description, name))
    if any(given == 1 != length for given, length in zip(shape[::-1], declared[::-1], strict=False)):
        raise NoExactSolution(
            f"{name} is declared with shape {declared} but observes values of shape {shape}, which PyMC would repeat "
            "to fill it. The nearest model that works observes each value as often as it is meant to count."
        )


def _first_rows(rows: Rows, per_row: frozenset[str]) -> Rows:
    if rows.values.size > SAMPLE_ROWS and rows.values.ndim:
        inputs = {name: x[:SAMPLE_ROWS] if name in per_row else x for name, x in rows.inputs.items()}
        rows = replace(rows, values=rows.values[:SAMPLE_ROWS], inputs=inputs)
    return rows.copy()


def _of_values(variable: Variable, rows: Rows) -> Fingerprint:
    return fingerprint(rows.values, variable.event_ndim, variable.discrete)


def has_trials(variable: Variable) -> bool:
    """Whether it counts successes in a known number of trials."""
    return law_of(variable) in (laws.BINOMIAL, laws.BETA_BINOMIAL) and not variable.inputs[0].unknowns


def _with_trials(problem: Problem, variable: Variable, rows: Rows) -> Fingerprint:
    """Of each count of successes beside its number of trials, where that is known."""
    if not has_trials(variable):
        return {}
    trials = problem.evaluate(variable.inputs[0], rows.inputs)
    pairs = np.stack(np.broadcast_arrays(rows.values, trials), axis=-1)
    return fingerprint(pairs, event_ndim=1, discrete=True)
