"""One unknown as a function of a standard Normal score z, so that no integral can miss where its mass is."""

import numpy as np
import scipy  # Its packages are slow to import, and load on first use.
from scipy import special

from bayes_lecture.distributions import Distribution
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.quadrature.coordinates import Interval

# A variance may owe a millionth of itself to scores this large. An integrated marginal is not known so far out.
_REACH, _REACH_OF_INTEGRAL = 16, 7
# Less than 2e-7 of the mass lies beyond.
_LEAST_REACH = 5.1
_TOLERANCE = 2e-8
_MOST_POINTS = 3000


class Unresolved(NoExactSolution):
    """The integral cannot be vouched for. Draws may still do."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"This quantity cannot be integrated, since {reason}. exact.draw() gives draws of it.")


class Quantiles:
    """A spline through a marginal's quantiles, on a scale on which its tails are about straight."""

    @np.errstate(all="ignore")
    def __init__(self, marginal: Distribution, is_closed_form: bool) -> None:
        self._marginal, self._support = marginal, Interval(*map(float, marginal.support()))
        reach = _REACH if is_closed_form else _REACH_OF_INTEGRAL
        z = np.linspace(-reach, reach, 8 * reach + 1)
        x = self._exact(z)
        self._centre, self._width = x[z == 0][0], 4 * (x[z == 1] - x[z == -1])[0]
        u = self._straightened(x)

        # Beyond some score, the values overflow or round to an end of the support.
        is_lost = ~np.isfinite(u) | (np.abs(x) > 1e150) | (np.abs(x - self._support.lower) < 1e-300)
        is_kept = (z > z[is_lost & (z < 0)].max(initial=-np.inf)) & (z < z[is_lost & (z >= 0)].min(initial=np.inf))
        z, u = z[is_kept], u[is_kept]
        if not len(z) or min(-z[0], z[-1]) < _LEAST_REACH:
            raise Unresolved("an unknown lies closer to the end of its range than floating point can tell")
        self.low, self.high = z[0], z[-1]
        self._spline = self._refined(z, u)

    def __call__(self, z: np.ndarray) -> np.ndarray:
        u = self._spline(z)
        return self._support.value(u) if self._support.bounded else self._centre + self._width * np.sinh(u)

    def _exact(self, z: np.ndarray) -> np.ndarray:
        x = np.empty(len(z))
        for side, quantile in ((z <= 0, self._marginal.ppf), (z > 0, self._marginal.isf)):
            if side.any():
                x[side] = quantile(special.ndtr(-np.abs(z[side])))
        return x

    def _straightened(self, x: np.ndarray) -> np.ndarray:
        return self._support.position(x) if self._support.bounded else np.arcsinh((x - self._centre) / self._width)

    def _refined(self, z: np.ndarray, u: np.ndarray) -> "scipy.interpolate.CubicSpline":
        """Halves the cells at whose middle the spline is off by more than the tolerance, as a probability."""
        known: dict[float, float] = {}
        while len(z) < _MOST_POINTS:
            spline, middles = scipy.interpolate.CubicSpline(z, u), (z[:-1] + z[1:]) / 2
            masses = np.diff(z) * np.exp(-(middles**2) / 2) / np.sqrt(2 * np.pi)
            matters = masses > _TOLERANCE / 10
            new = np.array([x for x in middles[matters] if x not in known])
            known.update(zip(new, self._straightened(self._exact(new)), strict=True))
            middles, right = middles[matters], np.array([known[x] for x in middles[matters]])
            is_off = ~(np.abs(spline(middles) - right) * masses[matters] <= _TOLERANCE * np.diff(u)[matters])
            if not is_off.any():
                return spline
            if not np.isfinite(right).all():
                break
            places = np.searchsorted(z, middles[is_off])
            z, u = np.insert(z, places, middles[is_off]), np.insert(u, places, right[is_off])
        raise Unresolved("the quantiles of an unknown are too rough")
