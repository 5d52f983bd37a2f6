"""Draws mapped through the exact posterior. If they are right, every column is uniform, for any family."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayes_lecture.distributions.rounding import half_spacing, randomised_cdf
from bayes_lecture.posterior.posterior import Posterior

from .draws import Draws

# Rounding that moves a uniform by this much on average is about a tenth of an sd.
_MOST_BLUR = 0.02
_MOST_LOST = 0.002
_DRAWS_TO_BLUR = 32


@dataclass(frozen=True)
class Uniforms:
    """`values` is (column, chain, draw). Each column is about one `element`, a row of the report's table.

    A `conditional` column holds that element given others. The `independent` ones should also be independent
    of each other; the rest are marginals of elements that are not. `variable` numbers the unknowns. Of a
    `blurred` column, rounding has left too little to judge.
    """

    values: np.ndarray
    element: np.ndarray
    conditional: np.ndarray
    independent: np.ndarray
    variable: np.ndarray
    blurred: np.ndarray


class _Columns(NamedTuple):
    """One unknown's `values`, as (draw, column)."""

    values: np.ndarray
    element: np.ndarray
    conditional: np.ndarray | bool
    independent: bool
    variable: int


def to_uniforms(posterior: Posterior, draws: Draws, rng: np.random.Generator) -> Uniforms:
    parts = _columns(posterior, draws.pooled, draws.tiny, rng)
    values = _stacked(parts)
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
    )


def _columns(
    posterior: Posterior, pooled: dict[str, np.ndarray], tiny: float, rng: np.random.Generator
) -> list[_Columns]:
    layout, found = posterior.problem.layout, []
    joint = {name: x for part in posterior.parts for name, x in part.uniforms(pooled, tiny, rng).items()}
    for number, (name, space) in enumerate(layout.spaces.items()):
        # A mixture's cdf, or an off-diagonal's, is an integral for each draw. The joint map covers those.
        has_quick_cdf = name in posterior.named_blocks and not space.positive_definite
        if name not in joint or has_quick_cdf:
            values = randomised_cdf(posterior.marginal(name), pooled[name], tiny, rng).reshape(-1, space.size)
            found.append(_Columns(values, layout.columns(name).ravel(), False, name not in joint, number))
        if name in joint:
            values, elements, conditional = joint[name]
            found.append(_Columns(values, layout.starts[name] + elements, conditional, True, number))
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
            signs = np.triu(signs) + np.triu(signs, 1).mT if space.positive_definite else signs
            moved[name] = some[name] + signs * half_spacing(some[name], draws.tiny)
        elif space.lower == 0 and not space.simplex:
            moved[name] = np.clip(some[name], draws.tiny, 1 / draws.tiny)
    # Equal seeds break equal ties in the same way.
    before, after = (_stacked(_columns(posterior, x, draws.tiny, np.random.default_rng(0))) for x in (some, moved))
    return np.nan_to_num(np.abs(after - before)).mean(axis=1) / 2
