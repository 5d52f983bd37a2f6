"""Stick-breaking: a Dirichlet vector as independent Betas, each one's share of what the earlier ones left."""

from collections.abc import Callable

import numpy as np
from scipy import sparse, special

from bayes_lecture.conjugate.target import Target


def remainders(values: np.ndarray) -> np.ndarray:
    """For each element but the last, the sum of those after it."""
    return np.cumsum(values[..., :0:-1], axis=-1)[..., ::-1]


def stick_target(prior: np.ndarray, counts: np.ndarray, name: Callable[[np.ndarray], dict[str, np.ndarray]]) -> Target:
    """∏ θ^(prior − 1) × ∏ θ^counts on the log-odds of each stick, whose Jacobian is ∏ θ."""
    exponents = prior + counts
    own, rest = exponents[..., :-1], remainders(exponents)

    def constrain(u: np.ndarray) -> dict[str, np.ndarray]:
        u = u.reshape(u.shape[:-1] + own.shape)
        shares = np.ones((*u.shape[:-1], u.shape[-1] + 1))
        np.cumprod(special.expit(-u), axis=-1, out=shares[..., 1:])
        shares[..., :-1] *= special.expit(u)
        return name(shares)

    return Target(
        centre=np.ravel(special.digamma(own) - special.digamma(rest)),
        width=np.sqrt(special.polygamma(1, own) + special.polygamma(1, rest)).ravel(),
        linear=own.ravel(),
        softplus=np.ravel(own + rest),
        exponentiated=np.zeros(own.size, bool),
        matrix=sparse.csr_array((0, own.size)),
        offset=np.zeros(0),
        constrain=constrain,
    )


def stick_uniforms(a: np.ndarray, draws: np.ndarray, tiny: float, rng: np.random.Generator) -> np.ndarray:
    """Each stick's cdf. Where an element has underflowed, a random point of the range that it could stand for."""
    own, rest = a[..., :-1], remainders(a)

    def cdf(taken: np.ndarray, left: np.ndarray) -> np.ndarray:
        # The smaller share carries the digits.
        swap = taken > left
        share = np.minimum(taken, left) / (taken + left)
        tail = special.betainc(np.where(swap, rest, own), np.where(swap, own, rest), share)
        return np.where(swap, 1 - tail, tail)

    lost = draws <= tiny
    if not lost.any():
        return cdf(draws[..., :-1], remainders(draws))
    least, most = np.where(lost, 0.0, draws), np.where(lost, tiny, draws)
    lower = cdf(least[..., :-1], remainders(most))
    upper = cdf(most[..., :-1], remainders(least))
    return lower + rng.random(lower.shape) * (upper - lower)
