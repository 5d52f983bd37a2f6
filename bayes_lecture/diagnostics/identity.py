"""Bayes' rule as an oracle: PyMC's own log joint equals the exact log posterior plus the log evidence."""

import math
from dataclasses import dataclass

import numpy as np

from bayes_lecture.data.contribute import observe
from bayes_lecture.data.reduced import ReducedModel, own_rows
from bayes_lecture.data.unreduced import Rows
from bayes_lecture.model import laws
from bayes_lecture.model.graph.expression import NamedArrays
from bayes_lecture.model.problem import Problem, law_of
from bayes_lecture.posterior.posterior import Posterior

_POINTS = 3
_FLOOR = 1e-8
# With these, PyTensor computes in single precision.
_NARROW_TYPES = (np.float16, np.float32, np.int8, np.uint8, np.int16, np.uint16)


@dataclass(frozen=True)
class Identity:
    """The worst `gap` at some points of the posterior, and what rounding allows. NaN if no point could be used."""

    gap: float
    tolerance: float
    partial: bool
    """Whether only one batch of the data could be given to PyMC, as after an update."""

    @property
    def holds(self) -> bool:
        return not self.gap > self.tolerance

    def __str__(self) -> str:
        if np.isnan(self.gap):
            return (
                "Bayes' identity was not verified: the posterior lies closer to an edge than floating point can hold."
            )
        if not self.holds:
            return (
                f"The exact posterior disagrees with PyMC's own log density by {self.gap:.3g}, where rounding allows "
                f"{self.tolerance:.1g}. Do not trust it for this model."
            )
        scope = " on one batch of the data" if self.partial else ""
        if self.tolerance > 1:
            return f"Rounding lets Bayes' identity be verified{scope} only to within {self.tolerance:.1g}."
        return f"Bayes' identity holds against PyMC's log density{scope} (gap {self.gap:.1g})."


def verify(posterior: Posterior, rng: np.random.Generator) -> Identity:
    """Measure the identity at a few exact draws."""
    reduced, problem = posterior.reduced, posterior.problem
    batch = _batch_for_pymc(reduced)
    data = problem.data | {key: x for rows in batch.values() for key, x in rows.inputs.items()}
    observations = {name: rows.values for name, rows in batch.items()}
    shapes = problem.shapes | {name: y.shape for name, y in observations.items()}
    resized = [name for name, shape in shapes.items() if problem.is_resized(name, shape)]
    pymc_terms_at = problem.description.source.log_joint_terms(data, observations, resized)

    # Rows that were not kept count through their statistics: those of all the rows, less those of the batch.
    partial = bool(reduced.later)
    observed = problem.description.observed
    of_batch = [x for name, rows in batch.items() for x in observe(problem, observed[name], rows)] if partial else []
    precision = _precision(problem)
    cancelled = _cancelled(problem, batch, data)

    def at(point: NamedArrays) -> Identity:
        terms = list(pymc_terms_at(point).values())
        if partial:
            terms += [statistic.log_likelihood(point) for statistic in reduced]
            terms += [-statistic.log_likelihood(point) for statistic in of_batch]
        log_joint = sum(np.sum(term) for term in terms)
        log_posterior = posterior.log_density(point)
        gap = abs(log_joint - log_posterior - posterior.log_normaliser)

        size_of_terms = sum(np.abs(term).sum() for term in terms)
        size = size_of_terms + cancelled + _sensitivity(posterior, point, log_posterior, rng)
        if not np.isfinite(gap):
            return Identity(np.inf, _FLOOR, partial)
        return Identity(float(gap), float(_FLOOR + 32 * precision * size), partial)

    measured = [at(point) for point in _points(posterior, rng)]
    return max(measured, key=lambda x: x.gap / x.tolerance, default=Identity(np.nan, _FLOOR, partial))


def _batch_for_pymc(reduced: ReducedModel) -> dict[str, Rows]:
    """The latest rows, if their inputs fit the model's `pm.Data`. Otherwise the model's own."""
    problem = reduced.problem
    inputs = [item for rows in reduced.latest.values() for item in rows.inputs.items()]
    fits = all(np.ndim(values) == problem.data[name].ndim for name, values in inputs)
    return dict(reduced.latest) if reduced.latest and fits else own_rows(problem)


def _points(posterior: Posterior, rng: np.random.Generator) -> list[NamedArrays]:
    """Exact draws, moved off any edge that they have underflowed to."""
    problem = posterior.problem
    far, below_one = (1e15, 1 - 1e-4) if problem.description.source.is_single_precision else (1e50, 1 - 1e-15)
    draws = posterior.draw(_POINTS, rng)
    for name, space in problem.layout.spaces.items():
        x = np.nan_to_num(draws[name], posinf=far, neginf=-far)
        if space.simplex:
            x = np.maximum(x, 1 / far)
        elif space.lower == 0:
            x = np.clip(x, 1 / far, below_one if space.upper == 1 else far)
        draws[name] = x
    points = [{name: x[i, ...] for name, x in draws.items()} for i in range(_POINTS)]
    return [point for point in points if np.isfinite(posterior.log_density(point))]


def _sensitivity(posterior: Posterior, point: NamedArrays, log_posterior: float, rng: np.random.Generator) -> float:
    """How much the log density moves for each relative change in the point. Rounding is such a change."""
    spaces = posterior.problem.layout.spaces
    step = 1e-13
    changes = [0.0]
    for _ in range(3):
        moved = {}
        for name, x in point.items():
            noise = rng.standard_normal(x.shape)
            if spaces[name].positive_definite:
                noise = noise + noise.mT
            moved[name] = x if spaces[name].discrete else x * (1 + step * noise)
        changes.append(abs(posterior.log_density(moved) - log_posterior) / step)
    return max(filter(np.isfinite, changes))


def _cancelled(problem: Problem, batch: dict[str, Rows], data: dict[str, np.ndarray]) -> float:
    """The size of the log-gamma terms that cancel inside PyMC's densities, such as a binomial coefficient's."""
    description = problem.description
    total = 0.0
    for name, variable in (description.unknowns | description.observed).items():
        is_gaussian = law_of(variable) in (laws.NORMAL, laws.LOG_NORMAL, laws.MV_NORMAL)
        is_left_out = name in description.observed and name not in batch
        if is_gaussian or is_left_out:
            continue
        shape = batch[name].values.shape if name in batch else problem.shapes[name]
        for parameter in variable.parameters or ():
            if not parameter.unknowns:
                values = problem.evaluate(parameter, data)
                repeats = max(math.prod(shape) // max(np.size(values), 1), 1)
                total += repeats * _size_of_log_gamma(values)
        if name in batch and variable.discrete:
            total += _size_of_log_gamma(batch[name].values)
    return total


def _size_of_log_gamma(values: np.ndarray) -> float:
    x = np.abs(np.nan_to_num(values, posinf=0, neginf=0), dtype=float)
    return float(np.sum(x * np.log1p(x)))


def _precision(problem: Problem) -> float:
    """PyTensor computes in single precision wherever a model's constants are that narrow."""
    description = problem.description
    variables = (description.unknowns | description.observed).values()
    nodes = (node for variable in variables for root in variable.inputs for node in root.walk())
    constants = [node.value for node in nodes if node.kind == "constant"]
    has_narrow = any(getattr(x, "dtype", None) in _NARROW_TYPES for x in [*constants, *problem.data.values()])
    is_single = has_narrow or description.source.is_single_precision
    return float(np.finfo(np.float32 if is_single else np.float64).eps)
