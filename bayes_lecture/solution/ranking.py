"""Which element of an unknown is the largest, and what is lost by picking each."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from bayes_lecture import limits
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.posterior.posterior import Posterior

from . import draws as drawing

MOST_CONTENDERS = 5_000
MOST_DEPENDENT = 100_000
_TAIL = 1e-13
_BEYOND_FLOATS = "These posteriors lie closer to the end of their range than floating point can rank."
# Rounding may settle this share of the draws, which is below the error of drawing.
_MOST_ROUNDED = 1e-3


def rank(posterior: Posterior, name: str, random_seed: Any) -> pd.DataFrame:
    problem = posterior.problem
    expression = problem.description.deterministics.get(name)
    labels = problem.labels(
        name, posterior.proper_marginal(name).shape if expression is None else problem.evaluate(expression).shape
    )
    if np.prod(labels.shape) < 2:
        raise ValueError(f"{name} has no groups to rank")
    error = {}
    block = posterior.named_blocks.get(name)
    if block is not None and block.are_independent(name):
        probability, loss = by_quadrature(posterior.proper_marginal(name))
    else:
        probability, loss, error["probability_mcse"] = by_drawing(_draws_to_rank(posterior, name, random_seed))
    table = pd.DataFrame({"probability_best": probability, "expected_loss": loss} | error)
    if len(labels.dims) > 1:
        return table.set_axis(labels.elements())
    return table.set_axis(pd.Index(labels.coords[0], name=labels.dims[0], tupleize_cols=False))


def by_quadrature(marginal: Any) -> tuple[np.ndarray, np.ndarray]:
    """P(largest) = ∫ H d log Fᵢ and expected loss = ∫ (Fᵢ − H) dx, where H = ∏ Fᵢ is the cdf of the maximum.

    Only cdfs are used, so a density that is infinite at an edge does no harm.
    """
    every = marginal.elementwise().map_parameters(np.ravel)
    means, highest = every.mean(), every.isf(_TAIL)
    contenders = np.flatnonzero(highest >= every.ppf(_TAIL).max())
    limits.require_within(
        "groups that could be the largest", len(contenders), MOST_CONTENDERS, "Rank a selection of them."
    )
    groups = every.map_parameters(lambda x: x[contenders, None])
    best = int(np.argmax(groups.median()))

    def log_cdfs(x: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(groups.cdf(x), 1e-300))

    ladder = special.expit(np.linspace(-30, 30, 481))[:, None]
    x = np.unique(every.map_parameters(lambda p: p[[contenders[best], highest.argmax()]]).ppf(ladder))
    x = x[np.isfinite(x)]
    logs = log_cdfs(x)
    while True:
        middles, total = (x[:-1] + x[1:]) / 2, logs.sum(axis=0)
        coarse = np.diff(np.exp(total)) * np.minimum(np.diff(total), 1) > 1e-5
        if not (splittable := coarse & (x[:-1] < middles) & (middles < x[1:])).any():
            break
        order = np.argsort(x := np.concatenate([x, middles[splittable]]))
        x, logs = x[order], np.concatenate([logs, log_cdfs(middles[splittable])], axis=1)[:, order]
    if coarse.any() or total[0] > -16 or total[-1] < -1e-7:
        raise NoExactSolution(_BEYOND_FLOATS)

    between = log_cdfs(middles)
    halves = _shares(logs[:, :-1], between) + _shares(between, logs[:, 1:])
    probabilities = np.zeros(len(means))
    probabilities[contenders] = np.clip(halves + (halves - _shares(logs[:, :-1], logs[:, 1:])) / 3, 0, 1)
    ends, centres = (-np.exp(y[best]) * np.expm1(np.delete(y, best, axis=0).sum(axis=0)) for y in (logs, between))
    own_loss = np.diff(x) @ (ends[:-1] + 4 * centres + ends[1:]) / 6
    if not np.isfinite(means).all():
        return probabilities, np.full(len(means), np.nan)
    return probabilities, own_loss + (means[contenders[best]] - means)


def _shares(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Each step of H, divided among the groups in proportion to their steps in log F."""
    steps = np.maximum(right - left, 0)
    rise = np.exp(right.sum(axis=0)) - np.exp(left.sum(axis=0))
    return steps @ (rise / np.maximum(steps.sum(axis=0), 1e-300))


def _draws_needed(posterior: Posterior) -> int:
    """As many as take a second or two. With outer unknowns, each draw is a conditional solve of its own."""
    elements = posterior.problem.layout.size
    limits.require_within("elements that depend on each other", elements, MOST_DEPENDENT, "Rank a smaller model.")
    return int(np.clip(25_000_000 // elements, 500, 200_000) // (1 if posterior.is_all_named else 4))


def _draws_to_rank(posterior: Posterior, name: str, random_seed: Any) -> np.ndarray:
    """Exact draws as (draw, element), once it is clear that their order means something."""
    problem = posterior.problem
    count = _draws_needed(posterior)
    expression = problem.description.deterministics.get(name)
    sources = {name} if expression is None else expression.unknowns
    drawing.names_to_keep(problem, name, count)  # Refuses draws that would not fit in memory.
    # `draw` would put new groups last, where `exact.proper_marginal(name)` and the table have them sorted.
    point = posterior.draw(count, np.random.default_rng(random_seed))
    values = point[name] if expression is None else problem.evaluate(expression, point, frozenset(point))
    if not sources:
        values = np.broadcast_to(values, (count, *values.shape))
    draws = values.reshape(count, -1).astype(float, copy=False)
    if undefined := np.count_nonzero(np.isnan(draws).any(axis=1)):
        raise ValueError(f"{name} cannot be ranked, since it is NaN in {undefined:,} of {count:,} exact draws")

    # A tie is real in maximum(x, 0). Between draws that have rounded to the end of their range, it is not.
    tied = np.count_nonzero(draws == draws.max(axis=1, keepdims=True), axis=1) > 1
    for source in sources:
        space, x = problem.layout.spaces[source], point[source].reshape(count, -1)[tied]
        at_an_end = np.count_nonzero((x <= space.lower) | (x >= space.upper), axis=1)
        if np.count_nonzero(at_an_end > 1) > _MOST_ROUNDED * count:
            raise NoExactSolution(_BEYOND_FLOATS)
    return draws


def by_drawing(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same from draws, with each probability's standard error. Elements that tie for the largest share the win."""
    largest = draws.max(axis=1, keepdims=True)
    is_largest = draws == largest
    share = 1 / np.count_nonzero(is_largest, axis=1)
    probability, square = np.stack([share, share**2]) @ is_largest / len(draws)
    error = np.sqrt(np.maximum(square - probability**2, 0) / len(draws))
    return probability, (largest - draws).mean(axis=0), error
