"""Draws that no correct sampler could give. One of them is enough for a fail."""

import numpy as np

from bayes_lecture.distributions.rounding import half_spacing
from bayes_lecture.posterior.part import Part
from bayes_lecture.posterior.posterior import Posterior

from .draws import Draws

# A draw may overflow only where the posterior has this much mass so far out that its square would.
_LEAST_OVERFLOW = 1e-9


def impossible_values(posterior: Posterior, draws: Draws) -> list[str]:
    """One sentence for each unknown and kind of impossible value."""
    found = []
    for name, x in draws.pooled.items():
        faults = _of_elements(posterior, name, x, draws.tiny)
        if not any(fault.any() for fault in faults.values()):
            faults = _of_wholes(posterior, name, x, slack=1e-4 if draws.single else 1e-8)
        for what, fault in faults.items():
            in_draw = fault.reshape(len(x), -1).any(axis=1)
            if count := np.count_nonzero(in_draw):
                where = posterior.problem.labels(name).some(fault.any(axis=0))
                found.append(f"{where} is {what} in {count:,} of {len(x):,} draws.")
    if found:
        return found
    integrated = [part for part in posterior.parts if part.outer]
    found = [sentence for part in integrated for sentence in _without_density(part, draws)]
    return found or [sentence for part in posterior.parts for sentence in _in_no_state(part, draws)]


def _in_no_state(part: Part, draws: Draws) -> list[str]:
    names = [name for name, variable in part.conditional.inner.items() if variable.discrete]
    impossible = part.is_impossible(draws.pooled) if names else np.array(False)
    if not impossible.any():
        return []
    where = f"{np.count_nonzero(impossible):,} of {len(impossible):,} draws"
    return [f"{' and '.join(names)} {'is' if len(names) == 1 else 'are'} in a state with no probability in {where}."]


def _of_elements(posterior: Posterior, name: str, x: np.ndarray, tiny: float) -> dict[str, np.ndarray]:
    space = posterior.problem.layout.spaces[name]
    # A mixture's support would cost a pass over all its nodes.
    is_named = name in posterior.named_blocks
    lower, upper = posterior.marginal(name).support() if is_named else (space.lower, space.upper)
    outside = (x < lower) | (x > upper)
    if outside.any():
        # A bound is itself rounded, and so is the arithmetic that keeps a draw within it.
        rounding = 4 * half_spacing(x, tiny)
        outside = (x + rounding < lower) | (x - rounding > upper)
    infinite = np.isinf(x)
    if infinite.any() and not space.discrete:
        marginal = posterior.proper_marginal(name)
        reach = tiny**-0.5
        mass_beyond = marginal.sf(reach) + marginal.cdf(-reach)
        infinite &= mass_beyond < _LEAST_OVERFLOW
    return {"NaN": np.isnan(x), "outside its support": outside, "infinite": infinite}


def _of_wholes(posterior: Posterior, name: str, x: np.ndarray, slack: float) -> dict[str, np.ndarray]:
    space = posterior.problem.layout.spaces[name]
    if space.simplex:
        return {"part of a vector that does not sum to 1": np.abs(x.sum(axis=-1, keepdims=True) - 1) > slack}
    if space.zero_sum_ndim:
        allowed = slack * np.abs(x).max(axis=tuple(space.zero_sum_axes), keepdims=True)
        off = [np.abs(x.mean(axis, keepdims=True)) > allowed for axis in space.zero_sum_axes]
        return {"part of a vector that does not sum to 0": np.any(np.broadcast_arrays(x != x, *off), axis=0)}
    if space.positive_definite:
        allowed = slack * np.abs(x).max(axis=(-2, -1), keepdims=True)
        least_eigenvalue = np.linalg.eigvalsh(x)[..., :1, None]
        wrong = (np.abs(x - x.mT) > allowed) | (least_eigenvalue < -allowed)
        return {"part of a matrix that is not symmetric and positive definite": wrong}
    return {}


def _without_density(part: Part, draws: Draws) -> list[str]:
    """The likelihood can bound an outer unknown too. If any draw is past that, an extreme one is."""
    x = part.nodes.flat(draws.pooled)
    inward = 4 * half_spacing(x, draws.tiny) * np.sign(np.median(x, axis=0) - x)
    extreme_draws = np.concatenate([x.argmin(axis=0), x.argmax(axis=0)])
    extremes = (x + inward)[extreme_draws]
    # Near overflow or underflow, a density of zero is only rounding.
    sizes = np.abs(extremes)
    ordinary = extremes[np.all((sizes > 1e-30) & (sizes < 1e30), axis=1)]
    if not len(ordinary):
        return []
    impossible = ordinary[part.rule.log_weight(ordinary) == -np.inf]
    names = " and ".join(part.outer)
    return [f"A draw of {names} is outside its support, at {part.nodes.in_words(draw)}." for draw in impossible[:1]]
