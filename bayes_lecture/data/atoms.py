"""Which continuous observations the evidence counts by a probability, and which by a density.

A density changes with the units and a probability does not, so a Bayes factor needs both models to agree on this.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.graph.expression import NamedArrays
from bayes_lecture.model.problem import Problem

from .fingerprint import Fingerprint, fingerprint, joined
from .reduced import ReducedModel, own_rows
from .unreduced import KeptRows, Rows

# The trapezoid rule in a logarithm, across 16 orders of magnitude.
_STEP = 0.02
_LOGS = np.arange(-18.5, 18.5, _STEP)
_TOLERANCE = 0.01


class UnknownAtoms(ValueError):
    """It cannot be told which observations have a probability."""


def atoms_of(reduced: ReducedModel, some_point: Callable[[], NamedArrays]) -> Fingerprint:
    """The continuous observations that have a probability. `some_point` gives plausible values of the unknowns."""
    problem, found = reduced.problem, []
    source = problem.description.source
    for name, variable in problem.description.observed.items():
        if variable.discrete:
            continue
        if not source.is_pymcs_own(name):
            for rows in _batches(reduced, name):
                _require_density(problem, variable, rows, some_point())
        elif source.on_an_atom(name, variable.value.ndim):
            found += [fingerprint(_on_atoms(problem, name, rows), 0, False) for rows in _batches(reduced, name)]
    return {form: total for form, total in joined(*found).items() if total[0]}


def _batches(reduced: ReducedModel, name: str) -> list[Rows]:
    kept = [rows for x in reduced.statistics[name] if isinstance(x, KeptRows) for rows in x.batches]
    if not kept and reduced.later:
        raise UnknownAtoms(f"the rows that were added to {name} are not kept")
    return kept or [own_rows(reduced.problem)[name]]


def _on_atoms(problem: Problem, name: str, rows: Rows) -> np.ndarray:
    mask = np.zeros(rows.values.shape, bool)
    for condition in problem.description.source.on_an_atom(name, rows.values.ndim):
        if condition.unknowns:
            raise UnknownAtoms(f"{name} has a point mass whose place depends on {min(condition.unknowns)}")
        mask |= problem.evaluate(condition, {**rows.inputs, name: rows.values})
    return rows.values[mask]


def _require_density(problem: Problem, variable: Variable, rows: Rows, point: NamedArrays) -> None:
    """A user's own log density may be anything, such as a survival function for the rows that are censored."""
    name, missing = variable.name, np.isnan(rows.values)
    if variable.event_ndim:
        raise UnknownAtoms(f"{name} is a custom distribution of vectors")
    y = np.where(missing, 1.0, rows.values)
    log_density = problem.description.source.log_density(name, y.ndim, problem.is_resized(name, y.shape))

    def density(x: np.ndarray) -> np.ndarray:
        values = {**rows.inputs, **point, name: np.broadcast_to(x, y.shape)}
        return np.nan_to_num(np.exp(problem.evaluate(log_density, values)), posinf=np.inf)

    for holds in (_is_continuous, _has_unit_mass):
        with np.errstate(all="ignore"):
            doubtful = y[~missing & ~holds(density, y)]
        if doubtful.size:
            raise UnknownAtoms(
                f"the custom distribution of {name} could not be shown to be a density at {doubtful[0]:g}"
            )


def _is_continuous(density: Callable[[np.ndarray], np.ndarray], y: np.ndarray) -> np.ndarray:
    """From either side, since the other may lie outside the support."""
    below, above = (density(np.nextafter(y, side)) for side in (-np.inf, np.inf))
    return np.isclose(below, density(y), rtol=1e-3, atol=0) | np.isclose(above, density(y), rtol=1e-3, atol=0)


def _has_unit_mass(density: Callable[[np.ndarray], np.ndarray], y: np.ndarray) -> np.ndarray:
    """On the line, above 0, or between 0 and 1: a custom log density seldom states its support."""
    distances = np.exp(_LOGS) * (np.abs(y).max(initial=0) or 1.0)
    masses = [
        sum((density(y - d) + density(y + d)) * d for d in distances),
        sum(density(d) * d for d in distances),
        sum(density(p) * p * (1 - p) for p in special.expit(_LOGS)) if np.all(y <= 1) else math.inf,
    ]
    return np.any([np.abs(np.broadcast_to(_STEP * mass, y.shape) - 1) < _TOLERANCE for mass in masses], axis=0)
