"""Whether draws that disagree with an integral have found mass that the integral missed.

Bayes' identity cannot tell, since the normaliser cancels. But the density can be evaluated anywhere, so the mass of
a small region round some draws can be measured directly, and held against the share of exact draws in that region.
Wrong draws only choose where to look: if the integral is right, the two agree in every region.
"""

import numpy as np
from scipy import spatial, special

from .integral import Integral

_EXACT_DRAWS = 20_000
_MOST_DRAWS = 2000
_REGIONS = 6
# A region is an ellipse of two sds round this share of the draws.
_SHARE = 0.02
_PROBES = 32


def missed_mass(integral: Integral, x: np.ndarray) -> np.ndarray | None:
    """A place where the integral lacks mass, if the draws x show one."""
    rng = np.random.default_rng(0)
    x = np.unique(x[np.isfinite(x).all(axis=1)], axis=0)
    x = rng.permutation(x)[:_MOST_DRAWS]
    exact = integral.draw(_EXACT_DRAWS, rng)
    with np.errstate(all="ignore"):
        for near in _unaccounted_for(x, exact):
            if _holds_more_than_its_share(integral, near, exact, rng):
                return near.mean(axis=0)
    return None


def _unaccounted_for(x: np.ndarray, exact: np.ndarray) -> list[np.ndarray]:
    """Some neighbourhoods of draws: those with the fewest exact draws about them."""
    count = max(int(_SHARE * len(x)), 8)
    if len(x) < count or not np.all((spread := np.subtract(*np.quantile(x, [0.75, 0.25], axis=0))) > 0):
        return []
    own, theirs = (np.clip(points / spread, -1e100, 1e100) for points in (x, exact))
    distances, neighbours = spatial.KDTree(own).query(own, count)
    remoteness = spatial.KDTree(theirs).query(own)[0] / distances[:, -1]
    found: list[np.ndarray] = []
    taken = np.zeros(len(x), bool)
    for i in np.argsort(-remoteness):
        if not taken[neighbours[i]].any() and len(found) < _REGIONS:
            found.append(x[neighbours[i]])
            taken[neighbours[i]] = True
    return found


def _holds_more_than_its_share(
    integral: Integral, near: np.ndarray, exact: np.ndarray, rng: np.random.Generator
) -> bool:
    centre, size = near.mean(axis=0), near.shape[1]
    try:
        axes = 2 * np.linalg.cholesky(np.atleast_2d(np.cov(near.T)))
    except np.linalg.LinAlgError:
        return False
    directions = rng.standard_normal((_PROBES, size))
    in_ball = directions / np.linalg.norm(directions, axis=1, keepdims=True) * rng.random((_PROBES, 1)) ** (1 / size)
    probes = centre + in_ball @ axes.T

    lower, upper = np.array([(interval.lower, interval.upper) for interval in integral.intervals]).T
    inside = np.all((lower < probes) & (probes < upper), axis=1)
    if not inside.any():
        return False
    log_density = np.full(_PROBES, -np.inf)
    log_density[inside] = integral.integrand.log_density(probes[inside])
    log_density = np.nan_to_num(log_density, nan=-np.inf, posinf=-np.inf) - integral.grid.log_total
    log_volume = size / 2 * np.log(np.pi) - special.gammaln(size / 2 + 1) + np.log(np.diag(axes)).sum()

    # Half the probes are at least as dense as their median, and so, beyond doubt, is a tenth of the region.
    least_mass = np.exp(np.sort(log_density)[_PROBES // 2] + log_volume) / 10
    hits = np.count_nonzero(np.linalg.norm(np.linalg.solve(axes, (exact - centre).T), axis=0) < 1)
    most_claimed = (hits + 4 * hits**0.5 + 10) / len(exact)
    return bool(least_mass > most_claimed)
