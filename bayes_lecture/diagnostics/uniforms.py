"""Draws mapped through the exact posterior. If they are right, every column is uniform, for any family."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayes_lecture.distributions.rounding import half_spacing, randomised_cdf
from bayes_lecture.limits import in_slices
from bayes_lecture.posterior.posterior import Posterior

from .draws import Draws

# Rounding that moves a uniform by this much on average is about a tenth of an sd.
_MOST_BLUR = 0.02
_MOST_LOST = 0.002
_DRAWS_TO_BLUR = 32


@dataclass(frozen=True)
class Uniforms:
    """Columns of uniforms. Every array has a first axis over the columns."""

    values: np.ndarray
    """As (column, chain, draw)."""
    element: np.ndarray
    """The element that a column is about, which is a row of the report's table."""
    conditional: np.ndarray
    """Whether it holds that element given others."""
    independent: np.ndarray
    """Whether it should be independent of the other such columns. The rest are marginals of dependent elements."""
    variable: np.ndarray
    """The number of its unknown."""
    blurred: np.ndarray
    """Whether rounding has left too little of it to judge."""
    discrete: np.ndarray
    """Whether it holds randomised ranks of a discrete element."""

    def ecdf(self, column: int, points: np.ndarray) -> np.ndarray:
        """The share of a column's values at or below each of the points."""
        ordered = np.sort(self.values[column].ravel())
        return np.searchsorted(ordered, points, "right") / len(ordered)

    def title(self, column: int, element_names: list[str]) -> str:
        name = element_names[self.element[column]]
        return f"{name} given the others" if self.conditional[column] else name


class _Columns(NamedTuple):
    """One unknown's `values`, as (draw, column)."""

    values: np.ndarray
    element: np.ndarray
    conditional: np.ndarray | bool
    independent: np.ndarray | bool
    variable: int


def to_uniforms(posterior: Posterior, draws: Draws, rng: np.random.Generator) -> Uniforms:
    # The draws may come from the same seed, and the noise that breaks their ties must not repeat theirs.
    rng = np.random.default_rng(rng.integers(2**63, size=2))
    pooled, count = draws.pooled, math.prod(draws.shape)
    for some in in_slices(count, posterior.problem.layout.size):
        parts = _columns(posterior, {name: x[some] for name, x in pooled.items()}, draws.tiny, rng)
        if not some.start:
            values = np.empty((sum(len(part.element) for part in parts), count))
        values[:, some] = _stacked(parts)
    # Where a scale has overflowed, the draws that it scales say nothing.
    lost = np.isnan(values)
    values[lost] = rng.random(np.count_nonzero(lost))

    def by_column(field: str) -> np.ndarray:
        return np.concatenate([np.broadcast_to(getattr(part, field), part.element.shape) for part in parts])

    element = by_column("element")
    blurred = (lost.mean(axis=1) > _MOST_LOST) | (_blur(posterior, draws, rng) > _MOST_BLUR)
    return Uniforms(
        values.reshape((len(values), *draws.shape)),
        element=element,
        conditional=by_column("conditional"),
        independent=by_column("independent"),
        variable=by_column("variable"),
        blurred=np.isin(element, element[blurred]),
        discrete=np.array([x.discrete for x in posterior.problem.layout.spaces.values()])[by_column("variable")],
    )


def _columns(
    posterior: Posterior, pooled: dict[str, np.ndarray], tiny: float, rng: np.random.Generator
) -> list[_Columns]:
    layout = posterior.problem.layout
    found = []
    joint = {name: x for part in posterior.parts for name, x in part.uniforms(pooled, tiny, rng).items()}
    for number, (name, space) in enumerate(layout.spaces.items()):
        # A mixture's cdf, or an off-diagonal's, is an integral for each draw. The joint map covers those.
        has_quick_cdf = posterior.part_of[name].rule.is_closed_form and not space.positive_definite
        if name not in joint or has_quick_cdf:
            values = randomised_cdf(posterior.marginal(name), pooled[name], tiny, rng).reshape(-1, space.size)
            elements = layout.columns(name).ravel()
            found.append(_Columns(values, elements, conditional=False, independent=name not in joint, variable=number))
        if name in joint:
            values, own_elements, conditional, independent = joint[name]
            elements = layout.starts[name] + own_elements
            found.append(_Columns(values, elements, conditional, independent, variable=number))
    return found


def _stacked(parts: list[_Columns]) -> np.ndarray:
    return np.concatenate([np.ascontiguousarray(part.values.T) for part in parts])


def _blur(posterior: Posterior, draws: Draws, rng: np.random.Generator) -> np.ndarray:
    """How far each column moves when the draws move by their rounding error.

    It is large for a narrow posterior far from 0, a nearly singular one, and a mean whose scale has underflowed.
    Rounding to an edge does no other harm, since `randomised_cdf` makes up for it.
    """
    some = {name: x[:: len(x) // _DRAWS_TO_BLUR + 1] for name, x in draws.pooled.items()}
    moved = dict(some)
    for name, space in posterior.problem.layout.spaces.items():
        if space.linear or space.positive_definite:
            signs = rng.choice([-2.0, 2.0], some[name].shape)
            if space.positive_definite:
                signs = np.triu(signs) + np.triu(signs, 1).mT
            moved[name] = some[name] + signs * half_spacing(some[name], draws.tiny)
        elif space.lower == 0 and not space.simplex:
            moved[name] = np.clip(some[name], draws.tiny, 1 / draws.tiny)

    def uniforms_of(pooled: dict[str, np.ndarray]) -> np.ndarray:
        # Equal seeds break equal ties in the same way.
        return _stacked(_columns(posterior, pooled, draws.tiny, np.random.default_rng(0)))

    before, after = uniforms_of(some), uniforms_of(moved)
    return np.nan_to_num(np.abs(after - before)).mean(axis=1) / 2
