"""Whether draws that disagree with an integral have found mass that the integral missed.

Bayes' identity cannot tell, since the normaliser cancels. But the density can be evaluated anywhere, so the mass of
a small region round some draws can be measured directly, and held against the share of exact draws in that region.
Wrong draws only choose where to look: if the integral is right, the two agree in every region.
"""

import numpy as np
import scipy  # Its packages are slow to import, and load on first use.
from scipy import special

from . import by_group
from .integral import Integral

_EXACT_DRAWS = 20_000
_MOST_DRAWS = 2000
_MOST_GROUPS = 3
_REGIONS = 6
# A region is an ellipse of two sds round this share of the draws.
_SHARE = 0.02
_PROBES = 32


def missed_mass(integral: Integral, x: np.ndarray) -> np.ndarray | None:
    """A place where the integral lacks mass, if draws (draw, group, axis) show one. It is NaN in the other groups."""
    rng = np.random.default_rng(0)
    for group in _worst_groups(integral, x):
        own = np.unique(x[np.isfinite(x[:, group]).all(axis=1), group], axis=0)
        exact = integral.draw(np.full(_EXACT_DRAWS, group), rng)
        with np.errstate(all="ignore"):
            for near in _unaccounted_for(rng.permutation(own)[:_MOST_DRAWS], exact):
                if _holds_more_than_its_share(integral, group, near, exact, rng):
                    return np.where(np.arange(x.shape[1])[:, None] == group, near.mean(axis=0), np.nan)
    return None


def _worst_groups(integral: Integral, x: np.ndarray) -> np.ndarray:
    """Those whose draws are furthest from their exact cdf."""
    some = x[:: len(x) // _MOST_DRAWS + 1]
    count, groups, ndim = some.shape
    uniforms = integral.uniforms(some.reshape(-1, ndim), np.tile(np.arange(groups), count))[:, 0]
    gaps = np.abs(np.sort(uniforms.reshape(count, groups), axis=0) - np.linspace(0, 1, count)[:, None])
    return np.argsort(-gaps.max(axis=0))[:_MOST_GROUPS]


def _unaccounted_for(x: np.ndarray, exact: np.ndarray) -> list[np.ndarray]:
    """Some neighbourhoods of draws: those with the fewest exact draws about them."""
    count = max(int(_SHARE * len(x)), 8)
    if len(x) < count or not np.all((spread := np.subtract(*np.quantile(x, [0.75, 0.25], axis=0))) > 0):
        return []
    own, theirs = (np.clip(points / spread, -1e100, 1e100) for points in (x, exact))
    distances, neighbours = scipy.spatial.KDTree(own).query(own, count)
    remoteness = scipy.spatial.KDTree(theirs).query(own)[0] / distances[:, -1]
    found: list[np.ndarray] = []
    taken = np.zeros(len(x), bool)
    for i in np.argsort(-remoteness):
        if not taken[neighbours[i]].any() and len(found) < _REGIONS:
            found.append(x[neighbours[i]])
            taken[neighbours[i]] = True
    return found


def _holds_more_than_its_share(
    integral: Integral, group: int, near: np.ndarray, exact: np.ndarray, rng: np.random.Generator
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
    log_density[inside] = integral.integrand.log_density(by_group.points(probes[inside], np.array(group)))
    log_density = np.nan_to_num(log_density, nan=-np.inf, posinf=-np.inf) - integral.grid.log_totals[group]
    log_volume = size / 2 * np.log(np.pi) - special.gammaln(size / 2 + 1) + np.log(np.diag(axes)).sum()

    # Half the probes are at least as dense as their median, and so, beyond doubt, is a tenth of the region.
    least_mass = np.exp(np.sort(log_density)[_PROBES // 2] + log_volume) / 10
    hits = np.count_nonzero(np.linalg.norm(np.linalg.solve(axes, (exact - centre).T), axis=0) < 1)
    most_claimed = (hits + 4 * hits**0.5 + 10) / len(exact)
    return bool(least_mass > most_claimed)
