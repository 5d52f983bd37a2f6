"""All that a solution remembers of its data."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..conjugate.statistics import Growth, Statistic
from ..graph.description import Variable
from .contribute import observe
from .parameters import EVALUATION_ERRORS
from .problem import Problem
from .unreduced import KeptRows, Rows

# Rows of the latest batch that are kept, so that `check` can verify how they were read.
SAMPLE_ROWS = 1000

type Fingerprint = dict[tuple[bool, tuple[int, ...]], tuple[int, int]]
"""For each form of observation (discrete or not, and the shape of one): how many, and a hash that ignores order."""


@dataclass(frozen=True, eq=False)
class Seen:
    """The statistics of each observed variable. `latest` and `later` stay empty until rows are added."""

    problem: Problem
    statistics: Mapping[str, tuple[Statistic, ...]]
    latest: Mapping[str, Rows] = field(default_factory=dict)
    later: Fingerprint = field(default_factory=dict)
    skipped: int = 0

    @classmethod
    def of_model(cls, problem: Problem) -> "Seen":
        observed = problem.description.observed
        return cls(
            problem,
            {name: tuple(observe(problem, observed[name], rows)) for name, rows in own_rows(problem).items()},
        )

    @classmethod
    def of_rows(cls, problem: Problem, batch: Mapping[str, Rows], per_row: frozenset[str]) -> "Seen":
        statistics = {}
        later: Fingerprint = {}
        for name, rows in batch.items():
            variable = problem.description.observed[name]
            statistics[name] = tuple(observe(problem, variable, rows))
            later = _joined(later, _fingerprint(variable, rows.values))
        return cls(problem, statistics, {name: _first_rows(rows, per_row) for name, rows in batch.items()}, later)

    def __iter__(self) -> Iterator[Statistic]:
        return (statistic for statistics in self.statistics.values() for statistic in statistics)

    @property
    def keeps_rows(self) -> bool:
        return any(isinstance(statistic, KeptRows) for statistic in self)

    def emptied(self) -> "Seen":
        """The same model, before any data."""
        return Seen(self.problem, {})

    def merge(self, other: "Seen") -> "Seen":
        """Both must have the same groups."""
        statistics = dict(self.statistics)
        for name, new in other.statistics.items():
            old = statistics.get(name)
            if old is not None and list(map(type, old)) != list(map(type, new)):
                kept = next(x for x in old + new if isinstance(x, KeptRows))
                raise ValueError(f"some rows of {name} have sufficient statistics and others do not: {kept.reason}")
            statistics[name] = new if old is None else tuple(a.merge(b) for a, b in zip(old, new, strict=True))
        later = _joined(self.later, other.later)
        return Seen(self.problem, statistics, other.latest or self.latest, later, self.skipped + other.skipped)

    def grown(self, problem: Problem, growth: Growth) -> "Seen":
        statistics = {name: tuple(x.grown(growth) for x in own) for name, own in self.statistics.items()}
        return replace(self, problem=problem, statistics=statistics, latest={})

    @cached_property
    def fingerprint(self) -> Fingerprint:
        total = self.later
        for name, rows in own_rows(self.problem).items():
            total = _joined(total, _fingerprint(self.problem.description.observed[name], rows.values))
        return {form: value for form, value in total.items() if value[0]}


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


def _first_rows(rows: Rows, per_row: frozenset[str]) -> Rows:
    if rows.values.size > SAMPLE_ROWS and rows.values.ndim:
        inputs = {name: x[:SAMPLE_ROWS] if name in per_row else x for name, x in rows.inputs.items()}
        rows = replace(rows, values=rows.values[:SAMPLE_ROWS], inputs=inputs)
    return rows.copy()


def _joined(a: Fingerprint, b: Fingerprint) -> Fingerprint:
    joined = dict(a)
    for form, (count, digest) in b.items():
        before = joined.get(form, (0, 0))
        joined[form] = before[0] + count, (before[1] + digest) % 2**64
    return joined


def _fingerprint(variable: Variable, values: np.ndarray) -> Fingerprint:
    event = values.shape[values.ndim - variable.event_ndim :]
    rows = values.reshape(-1, math.prod(event))
    count = digest = 0
    step = max(2**15 // rows.shape[1], 1)
    for start in range(0, len(rows), step):
        block = rows[start : start + step] + 0.0
        if np.isnan(block[:, 0]).any():
            block = block[~np.isnan(block[:, 0])]
        bits = _scrambled(block.astype(float, copy=False).view(np.uint64))
        if event:
            bits = _scrambled((bits * np.arange(1, 2 * rows.shape[1], 2, dtype=np.uint64)).sum(axis=1))
        count, digest = count + len(block), digest + int(bits.sum())
    return {(variable.discrete, event): (count, digest % 2**64)}


def _scrambled(bits: np.ndarray) -> np.ndarray:
    bits = (bits ^ (bits >> 32)) * np.uint64(0x9E3779B97F4A7C15)
    bits ^= bits >> 29
    return bits * bits + bits
