"""The MAP and the MLE under quadrature: a search over the integrated unknowns, with the rest at their own best."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..domains import BadValue
from ..quadrature.coordinates import Interval, positions
from ..quadrature.optimum import UNBOUNDED, maximise
from ..quadrature.search import Clues
from .conditional import Slice
from .nodes import log_product

if TYPE_CHECKING:
    from .integrated import Integrated


def mode(answer: "Integrated") -> dict[str, np.ndarray]:
    def log_joint(part: Slice) -> Any:
        point = {name: x for block in part.posterior.blocks for name, x in block.mode().items()}
        # A conditional mode that is infinite or not unique rules out a joint one.
        height = np.nan_to_num(part.posterior.log_density(point), nan=UNBOUNDED, posinf=UNBOUNDED, neginf=-np.inf)
        return log_product(part.log_likelihood, height)

    given = answer.nodes.function(log_joint)
    x = maximise(
        lambda x: log_product(answer.nodes.log_prior(x), given(x)),
        answer.intervals,
        answer.integral.integrand.clues,
        answer.explains,
        _peaks(answer),
        _trail(answer),
    )
    return _completed(answer, x, lambda block: block.mode())


def _peaks(answer: "Integrated") -> np.ndarray:
    return np.array([peak.u for peak in answer.integral.all_peaks])


def _trail(answer: "Integrated") -> np.ndarray:
    """The points between the jumps, and the nodes of a grid of one axis, in order."""
    grid, lines = answer.integral.grid, []
    for axis, between in enumerate(answer.between_jumps):
        along = np.union1d(between, grid.x) if grid.ndim == 1 else between
        lines.append(np.tile(grid.x[grid.density.argmax()], (len(along), 1)))
        lines[-1][:, axis] = along
    return positions(answer.intervals, np.concatenate(lines))


def mle(answer: "Integrated") -> dict[str, np.ndarray]:
    used, spaces = (
        frozenset[str]().union(*(statistic.unknowns for statistic in answer.seen)),
        answer.problem.layout.spaces,
    )
    axes = np.concatenate([np.full(spaces[name].size, name in used) for name in answer.integrated])
    start = answer.integral.grid.x[answer.integral.grid.density.argmax()]

    def log_likelihood(part: Slice) -> Any:
        # An element without rows has no estimate, and needs none.
        estimates = {name: np.nan_to_num(x) for block in part.posterior.blocks for name, x in block.mle().items()}
        return sum(x.log_likelihood({**part.posterior.fixed, **estimates}) for x in part.posterior.statistics)

    highest = answer.nodes.function(log_likelihood)

    def filled(some: np.ndarray) -> np.ndarray:
        """Points on every axis, from those on the axes that the likelihood involves."""
        x = np.tile(start, (len(some), 1))
        x[:, axes] = some
        return x

    def profile(some: np.ndarray) -> np.ndarray:
        return highest(filled(some))

    def explains(inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        return answer.explains(filled(inside), filled(outside))

    clues = Clues(answer.numbers, lambda some: answer.formula.ingredients(filled(some)))
    x = start.copy()
    if axes.any():
        intervals = tuple(interval for interval, counts in zip(answer.intervals, axes, strict=True) if counts)
        found = _rest_has_an_mle(answer, start)
        x[axes] = (
            maximise(profile, intervals, clues, explains, _peaks(answer)[:, axes], _trail(answer)[:, axes])
            if found
            else np.nan
        )
        if _rises_past_an_end(profile, intervals, x[axes], start[axes]):
            x[axes] = np.nan
    return _completed(answer, x, lambda block: block.mle()) | answer.nodes.point(np.where(axes, x, np.nan))


def _rest_has_an_mle(answer: "Integrated", x: np.ndarray) -> bool:
    """Whether the likelihood can tell apart the other unknowns that it involves."""
    posterior = answer.conditional.at(answer.nodes.point(x)).posterior
    for block in posterior.blocks:
        estimates = block.mle()
        for name, prior in block.parts.priors.items():
            rows = sum(s.rows_behind(name) for s in block.parts.statistics if name in s.unknowns)
            undefined = np.isnan(estimates[name]).reshape((*prior.space.batch_shape, -1)).any(axis=-1)
            if np.any(undefined & (rows > 0)):
                return False
    return True


def _completed(
    answer: "Integrated", x: np.ndarray, estimate: Callable[[Any], dict[str, np.ndarray]]
) -> dict[str, np.ndarray]:
    """The integrated unknowns at `x`, and the others' estimate given them."""
    point = {name: np.full(answer.problem.shapes[name], np.nan) for name in answer.conditional.free}
    if not np.isnan(x).any():
        inside = [
            np.clip(value, *interval.value(np.array(interval.reach)))
            for interval, value in zip(answer.intervals, x, strict=True)
        ]
        try:
            with np.errstate(all="ignore"):
                for block in answer.conditional.at(answer.nodes.point(np.array(inside))).posterior.blocks:
                    point |= estimate(block)
        except BadValue:
            pass
    return point | answer.nodes.point(x)


def _rises_past_an_end(function: Any, intervals: tuple[Interval, ...], x: np.ndarray, inside: np.ndarray) -> bool:
    """A likelihood ignores the prior's support, so its maximum may lie beyond the end where the search stopped."""
    on_end = np.array([value in (interval.lower, interval.upper) for interval, value in zip(intervals, x, strict=True)])
    if not on_end.any():
        return False
    within, beyond = function(x + np.array([[1e-6], [-1e-6]]) * on_end * (inside - x))
    return bool(beyond > within)
