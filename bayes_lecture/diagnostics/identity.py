"""Bayes' rule as an oracle: PyMC's own log joint equals the exact log posterior plus the log evidence."""

from dataclasses import dataclass

import numpy as np

from bayes_lecture.data.contribute import observe
from bayes_lecture.data.reduced import own_rows
from bayes_lecture.data.unreduced import Rows
from bayes_lecture.model import laws
from bayes_lecture.model.problem import Problem, law_of
from bayes_lecture.posterior.posterior import Posterior

_POINTS = 3
_FLOOR = 1e-8


@dataclass(frozen=True)
class Identity:
    """The worst `gap` at some points of the log_posterior, and what rounding allows. NaN if no point could be used."""

    gap: float
    tolerance: float
    partial: bool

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
    reduced, problem = posterior.reduced, posterior.problem
    batch = dict(reduced.latest)
    if not batch or any(
        np.ndim(x) != problem.data[key].ndim for rows in batch.values() for key, x in rows.inputs.items()
    ):
        batch = own_rows(problem)
    data = problem.data | {key: x for rows in batch.values() for key, x in rows.inputs.items()}
    observations = {name: rows.values for name, rows in batch.items()}
    shapes = problem.shapes | {name: y.shape for name, y in observations.items()}
    resized = [name for name, shape in shapes.items() if problem.is_resized(name, shape)]
    terms_at = problem.description.source.log_joint_terms(data, observations, resized)
    # Rows that are gone can be vouched for only by their statistics.
    partial = bool(reduced.later)
    observed = problem.description.observed
    own = [x for name, rows in batch.items() for x in observe(problem, observed[name], rows)] if partial else []
    precision, hidden = _precision(problem), _cancelled(problem, batch, data)

    results = []
    for point in _points(posterior, rng):
        terms = list(terms_at(point).values())
        if partial:
            terms += [x.log_likelihood(point) for x in reduced] + [-x.log_likelihood(point) for x in own]
        log_posterior = posterior.log_density(point)
        gap = abs(sum(np.sum(x) for x in terms) - log_posterior - posterior.log_normaliser)
        sizes = sum(np.abs(x).sum() for x in terms) + hidden + _sensitivity(posterior, point, log_posterior, rng)
        results.append((gap, _FLOOR + 32 * precision * sizes) if np.isfinite(gap) else (np.inf, _FLOOR))
    gap, tolerance = max(results, key=lambda x: x[0] / x[1], default=(np.nan, _FLOOR))
    return Identity(float(gap), float(tolerance), partial)


def _points(posterior: Posterior, rng: np.random.Generator) -> list[dict[str, np.ndarray]]:
    """Blocks draws, moved off any edge that they have underflowed to."""
    draws, points = posterior.draw(_POINTS, rng), []
    far, below_one = (1e15, 1 - 1e-4) if posterior.problem.description.source.is_single_precision else (1e50, 1 - 1e-15)
    for name, space in posterior.problem.layout.spaces.items():
        x = np.nan_to_num(draws[name], posinf=far, neginf=-far)
        if space.simplex:
            x = np.maximum(x, 1 / far)
        elif space.lower == 0:
            x = np.clip(x, 1 / far, below_one if space.upper == 1 else far)
        draws[name] = x
    for i in range(_POINTS):
        point = {name: x[i, ...] for name, x in draws.items()}
        points += [point] if np.isfinite(posterior.log_density(point)) else []
    return points


def _sensitivity(
    posterior: Posterior, point: dict[str, np.ndarray], log_posterior: float, rng: np.random.Generator
) -> float:
    """How much the log density moves for a relative change in the point, which rounding it is."""
    step, changes = 1e-13, [0.0]
    for _ in range(3):
        moved = {}
        for name, x in point.items():
            noise = rng.standard_normal(x.shape)
            moved[name] = x * (
                1 + step * (noise + noise.mT if posterior.problem.layout.spaces[name].positive_definite else noise)
            )
        changes.append(abs(posterior.log_density(moved) - log_posterior) / step)
    return max(filter(np.isfinite, changes))


def _cancelled(problem: Problem, batch: dict[str, Rows], data: dict[str, np.ndarray]) -> float:
    """The size of the log-gamma terms that cancel inside PyMC's densities, such as a binomial coefficient's."""
    description, arrays = problem.description, []
    for name, variable in (description.unknowns | description.observed).items():
        if law_of(variable) in (laws.NORMAL, laws.LOG_NORMAL, laws.MV_NORMAL) or (
            name in description.observed and name not in batch
        ):
            continue
        shape = batch[name].values.shape if name in batch else problem.shapes[name]
        known = [problem.evaluate(x, data) for x in variable.parameters or () if not x.unknowns]
        arrays += [(x, max(np.prod(shape) // max(np.size(x), 1), 1)) for x in known]
        arrays += [(batch[name].values, 1)] if name in batch and variable.discrete else []
    sizes = ((np.abs(np.nan_to_num(x, posinf=0, neginf=0), dtype=float), repeats) for x, repeats in arrays)
    return float(sum(repeats * np.sum(x * np.log1p(x)) for x, repeats in sizes))


def _precision(problem: Problem) -> float:
    """PyTensor computes in single precision wherever a model's constants are that narrow."""
    description = problem.description
    roots = [x for variable in (description.unknowns | description.observed).values() for x in variable.inputs]
    arrays = [node.value for root in roots for node in root.walk() if node.kind == "constant"] + list(
        problem.data.values()
    )
    narrow = any(
        getattr(x, "dtype", None) in (np.float16, np.float32, np.int8, np.uint8, np.int16, np.uint16) for x in arrays
    )
    return float(np.finfo(np.float32 if narrow or description.source.is_single_precision else np.float64).eps)
