"""Draws mapped through the exact posterior. If they are right, every column is uniform, for any family."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..conjugate.rounding import half_spacing, randomised_cdf
from ..exact.solution import Solution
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


def to_uniforms(exact: Solution, draws: Draws, rng: np.random.Generator) -> Uniforms:
    parts = _columns(exact, draws.pooled, draws.tiny, rng)
    values = _stacked(parts)
    # Where a scale has overflowed, the draws that it scales say nothing.
    lost = np.isnan(values)
    values[lost] = rng.random(np.count_nonzero(lost))

    def by_column(field: str) -> np.ndarray:
        return np.concatenate([np.broadcast_to(getattr(part, field), part.element.shape) for part in parts])

    element = by_column("element")
    blurred = (lost.mean(axis=1) > _MOST_LOST) | (_blur(exact, draws, rng) > _MOST_BLUR)
    return Uniforms(
        values.reshape((len(values), *draws.shape)),
        element=element,
        conditional=by_column("conditional"),
        independent=by_column("independent"),
        variable=by_column("variable"),
        blurred=np.isin(element, element[blurred]),
    )


def _columns(exact: Solution, pooled: dict[str, np.ndarray], tiny: float, rng: np.random.Generator) -> list[_Columns]:
    layout, joint, parts = exact._problem.layout, exact._answer.uniforms(pooled, tiny, rng), []
    for number, (name, space) in enumerate(layout.spaces.items()):
        # A mixture's cdf, or an off-diagonal's, is an integral for each draw. The joint map covers those.
        if name not in joint or (exact.method == "conjugate" and not space.positive_definite):
            values = randomised_cdf(exact[name], pooled[name], tiny, rng).reshape(-1, space.size)
            parts.append(_Columns(values, layout.columns(name).ravel(), False, name not in joint, number))
        if name in joint:
            positions, values = joint[name]
            # Only the first of the integrated unknowns is conditioned on nothing.
            conditional = (exact._answer.integrated[:1] != (name,)) | (positions > 0)
            parts.append(_Columns(values, layout.starts[name] + positions, conditional, True, number))
    return parts


def _stacked(parts: list[_Columns]) -> np.ndarray:
    return np.concatenate([np.ascontiguousarray(part.values.T) for part in parts])


def _blur(exact: Solution, draws: Draws, rng: np.random.Generator) -> np.ndarray:
    """How far each column moves when the draws move by their rounding error.

    It is large for a narrow posterior far from 0, a nearly singular one, and a mean whose scale has underflowed.
    Rounding to an edge does no other harm, since `randomised_cdf` makes up for it.
    """
    some = {name: x[:: len(x) // _DRAWS_TO_BLUR + 1] for name, x in draws.pooled.items()}
    moved = dict(some)
    for name, space in exact._problem.layout.spaces.items():
        if space.linear or space.positive_definite:
            signs = rng.choice([-2.0, 2.0], some[name].shape)
            signs = np.triu(signs) + np.triu(signs, 1).mT if space.positive_definite else signs
            moved[name] = some[name] + signs * half_spacing(some[name], draws.tiny)
        elif space.lower == 0 and not space.simplex:
            moved[name] = np.clip(some[name], draws.tiny, 1 / draws.tiny)
    # Equal seeds break equal ties in the same way.
    before, after = (_stacked(_columns(exact, x, draws.tiny, np.random.default_rng(0))) for x in (some, moved))
    return np.nan_to_num(np.abs(after - before)).mean(axis=1) / 2
