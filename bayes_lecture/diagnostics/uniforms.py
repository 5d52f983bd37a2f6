"""Draws mapped through the exact posterior. If they are right, every column is uniform, whatever the family."""

from dataclasses import dataclass

import numpy as np

from ..conjugate.rounding import randomised_cdf
from ..exact.solution import Solution
from .draws import Draws


@dataclass(frozen=True)
class Uniforms:
    """`values` is (column, chain, draw). Each column is about one `element`, a row of the report's table.

    A `conditional` column holds that element given others. The `independent` ones should also be independent of
    each other; the rest are marginals of elements that are not.
    """

    values: np.ndarray
    element: np.ndarray
    conditional: np.ndarray
    independent: np.ndarray
    variable: np.ndarray


def to_uniforms(exact: Solution, draws: Draws, rng: np.random.Generator) -> Uniforms:
    layout, pooled = exact._problem.layout, draws.pooled
    joint = exact._answer.uniforms(pooled, draws.tiny, rng)
    parts = []
    for number, (name, space) in enumerate(layout.spaces.items()):
        # A mixture's cdf, or that of a matrix's off-diagonal, is an integral for each draw. The joint map covers them.
        if name not in joint or (exact.method == "conjugate" and not space.positive_definite):
            values = randomised_cdf(exact[name], pooled[name], draws.tiny, rng)
            parts.append(
                (
                    values.reshape(len(values), -1),
                    layout.columns(name).ravel(),
                    False,
                    name not in joint,
                    number,
                )
            )
        if name in joint:
            positions, values = joint[name]
            conditional = (exact._answer.integrated[:1] != (name,)) | (positions > 0)
            parts.append((values, layout.starts[name] + positions, conditional, True, number))
    values = np.concatenate([part[0].T for part in parts])
    # Where a scale has overflowed, the draws that it scales say nothing.
    lost = np.isnan(values)
    values[lost] = rng.random(np.count_nonzero(lost))
    described = (np.concatenate([np.broadcast_to(part[i], part[1].shape) for part in parts]) for i in range(1, 5))
    return Uniforms(values.reshape((len(values), *draws.shape)), *described)


def impossible_values(exact: Solution, draws: Draws) -> list[str]:
    """Sentences about draws that no correct sampler could give."""
    found, slack = [], 1e-4 if draws.tiny > 1e-300 else 1e-8
    for name, x in draws.pooled.items():
        space, labels = exact._problem.layout.spaces[name], exact._problem.labels(name)
        lower, upper = (space.lower, space.upper) if exact.method == "quadrature" else exact[name].support()
        rounding = np.finfo(np.float32).eps * np.abs(x) if draws.tiny > 1e-300 else 0.0
        with np.errstate(invalid="ignore"):
            faults = {
                "NaN": np.isnan(x),
                "outside its support": (x + rounding < lower) | (x - rounding > upper),
            }
        if (infinite := np.isinf(x)).any():
            reach = 1 / draws.tiny
            faults["infinite"] = infinite & (exact[name].sf(reach) + exact[name].cdf(-reach) < 1e-9)
        if not any(fault.any() for fault in faults.values()):
            if space.simplex:
                faults["part of a vector that does not sum to 1"] = np.abs(x.sum(axis=-1, keepdims=True) - 1) > slack
            if space.positive_definite:
                size = np.abs(x).max(axis=(-2, -1), keepdims=True)
                lowest = np.linalg.eigvalsh(x)[..., :1, None]
                wrong = (np.abs(x - x.mT) > slack * size) | (lowest < -slack * size)
                faults["part of a matrix that is not symmetric and positive definite"] = wrong
        for what, fault in faults.items():
            if count := np.count_nonzero(fault.reshape(len(x), -1).any(axis=1)):
                found.append(f"{labels.some(fault.any(axis=0))} is {what} in {count:,} of {len(x):,} draws.")
    return found
