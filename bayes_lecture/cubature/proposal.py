"""The map from the unit cube to the posterior's coordinates: a mixture of Student-t distributions."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy import special

from bayes_lecture.quadrature.climbing import Climbers

SLOTS = 256
"""Each component gets a whole number of these equal parts of the cube, and so a balanced set of Sobol points."""

_HEAVY_DEGREES, _HEAVY_WIDENING, _HEAVY_SHARE = 3.0, 1.3, 1 / 8
_POINTS_AT_ONCE = 2**13


@dataclass(frozen=True)
class Normals:
    """A mixture of Normals, each with its share, its centre, and a frame whose columns are its axes."""

    shares: np.ndarray
    centres: np.ndarray
    frames: np.ndarray

    @classmethod
    def on(cls, peaks: Climbers) -> Self:
        return cls(special.softmax(peaks.log_mass), peaks.u, peaks.frame)

    def __len__(self) -> int:
        return len(self.shares)

    @cached_property
    def _inverses(self) -> np.ndarray:
        return np.linalg.inv(self.frames)

    @cached_property
    def log_volumes(self) -> np.ndarray:
        return np.linalg.slogdet(self.frames).logabsdet

    def merged(self) -> tuple[np.ndarray, np.ndarray]:
        """The centre and the frame of one Normal with the mixture's mean and covariance."""
        centre = self.shares @ self.centres
        columns = np.concatenate([self.frames, (self.centres - centre)[..., None]], axis=2)
        rows = (np.sqrt(self.shares)[:, None, None] * columns).mT.reshape(-1, len(centre))
        return centre, np.linalg.qr(rows, mode="r").T

    def standardised(self, u: np.ndarray) -> np.ndarray:
        """The points in each component's own frame, as (component, point, axis)."""
        return (u - self.centres[:, None]) @ self._inverses.mT

    def refitted(self, u: np.ndarray, weights: np.ndarray) -> Self:
        """One step of expectation-maximisation. A component with few points keeps most of its old shape."""
        z, ndim = self.standardised(u), u.shape[1]
        owned = self._ownership(z) * weights
        shares = owned.sum(axis=1)
        kept = shares > 1e-4
        z, owned = z[kept], owned[kept] / shares[kept, None]
        trust = 1 / (1 + (ndim + 2) * (owned**2).sum(axis=1))
        shift = trust[:, None] * np.vecmat(owned, z)
        z = z - shift[:, None]
        scatter = trust[:, None, None] * ((owned[..., None] * z).mT @ z) + (1 - trust[:, None, None]) * np.eye(ndim)
        frames = self.frames[kept]
        centres = self.centres[kept] + np.matvec(frames, shift)
        return type(self)(shares[kept] / shares[kept].sum(), centres, frames @ np.linalg.cholesky(scatter))

    def split(self, u: np.ndarray, weights: np.ndarray) -> Self:
        """Each component as two, side by side in the direction in which its points are most skewed."""
        z = self.standardised(u)
        skew = np.vecmat(self._ownership(z) * weights * np.vecdot(z, z), z) + 1e-12
        skew /= np.linalg.norm(skew, axis=1, keepdims=True)
        offsets = np.matvec(self.frames, skew)
        frames = self.frames - 0.2 * offsets[:, :, None] * skew[:, None, :]
        centres = np.vstack([self.centres - 0.6 * offsets, self.centres + 0.6 * offsets])
        return type(self)(np.tile(self.shares / 2, 2), centres, np.vstack([frames, frames]))

    def _ownership(self, z: np.ndarray) -> np.ndarray:
        return special.softmax((np.log(self.shares) - self.log_volumes)[:, None] - np.vecdot(z, z) / 2, axis=0)


class Proposal:
    """Each of the `fitted` Normals becomes two Student-t: one close to it, and one with very heavy tails.

    The `anchors` are places that must get some nodes whatever has been fitted.
    """

    def __init__(self, fitted: Normals, anchors: Climbers) -> None:
        self.fitted, ndim = fitted, fitted.centres.shape[1]
        wanted = np.concatenate(
            [(1 - _HEAVY_SHARE) * fitted.shares, _HEAVY_SHARE * fitted.shares, np.zeros(len(anchors))]
        )
        self.slots = _apportioned(wanted)
        centres = np.vstack([fitted.centres, fitted.centres, anchors.u])
        frames = np.vstack([fitted.frames, _HEAVY_WIDENING * fitted.frames, anchors.frame])
        # With triangular frames the first axes depend on few of the cube's, which Sobol points reward.
        self._components = Normals(self.slots / SLOTS, centres, np.linalg.qr(frames.mT, mode="r").mT)
        self._degrees = np.repeat([10.0 + 2 * ndim, _HEAVY_DEGREES, 5.0], [len(fitted), len(fitted), len(anchors)])

    def points(self, cube: np.ndarray) -> np.ndarray:
        """The cube has one more axis than the points, its first, which picks the component."""
        cube = np.clip(cube, 2.0**-32, 1 - 2.0**-32)
        owners = np.repeat(np.arange(len(self.slots)), self.slots)[(cube[:, 0] * SLOTS).astype(int)]
        z = special.ndtri(cube[:, 1:])
        for degrees in np.unique(self._degrees):
            own = self._degrees[owners] == degrees
            z[own] = _as_student(z[own], degrees)
        for owner, (centre, frame) in enumerate(zip(self._components.centres, self._components.frames, strict=True)):
            z[owners == owner] = centre + z[owners == owner] @ frame.T
        return z

    def log_density(self, u: np.ndarray) -> np.ndarray:
        degrees, ndim = self._degrees[:, None], u.shape[1]
        constants = special.gammaln((degrees + ndim) / 2) - special.gammaln(degrees / 2)
        constants += (np.log(self._components.shares) - self._components.log_volumes)[:, None]
        constants -= ndim / 2 * np.log(np.pi * degrees)

        def of_some(some: np.ndarray) -> np.ndarray:
            z = self._components.standardised(some)
            logs = constants - (degrees + ndim) / 2 * np.log1p(np.vecdot(z, z) / degrees)
            return logs.max(axis=0) + np.log(np.exp(logs - logs.max(axis=0)).sum(axis=0))

        return np.concatenate([of_some(some) for some in np.array_split(u, len(u) // _POINTS_AT_ONCE + 1)])


def _as_student(z: np.ndarray, degrees: float) -> np.ndarray:
    """Moves standard Normal points along their radii, so that they have a Student-t distribution."""
    log_stretch = np.interp(np.log(np.vecdot(z, z)), *_log_stretches(z.shape[1], degrees))
    return z * np.exp(log_stretch)[:, None]


@cache
def _log_stretches(ndim: int, degrees: float) -> tuple[np.ndarray, np.ndarray]:
    """A table by the log of the squared radius, since each entry needs an inverse of Beta's cdf."""
    squares = np.geomspace(1e-4, 80 + 4 * ndim, 2048)
    below, above = special.gammainc(ndim / 2, squares / 2), special.gammaincc(ndim / 2, squares / 2)
    inner, outer = special.betaincinv(ndim / 2, degrees / 2, below), special.betaincinv(degrees / 2, ndim / 2, above)
    stretched = degrees * np.where(below < 0.5, inner, 1 - outer) / np.where(below < 0.5, 1 - inner, outer)
    return np.log(squares), np.log(stretched / squares) / 2


def _apportioned(shares: np.ndarray) -> np.ndarray:
    """One slot each, and the rest in proportion."""
    ends = np.round(np.cumsum(shares) / shares.sum() * (SLOTS - len(shares))).astype(int)
    return 1 + np.diff(ends, prepend=0)
