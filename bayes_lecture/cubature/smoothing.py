"""A smooth density from weighted values: a spline for its logarithm, with as few knots as reproduce their cdf."""

import numpy as np
import scipy  # Its packages are slow to import, and load on first use.
from scipy import special

from bayes_lecture.errors import NoExactSolution

_KNOTS = (7, 10, 14, 20, 28, 40)
_PIECES = 8


class SmoothDensity:
    """From the `quantiles` of a value at some `levels`, whose cdf is known to within `error`."""

    def __init__(self, quantiles: np.ndarray, levels: np.ndarray, error: float) -> None:
        self.ends = quantiles[[0, -1]]
        # Each stretch between two quantiles is cut into pieces, on which the density is nearly level.
        shares = (np.arange(_PIECES) + 0.5) / _PIECES
        places = (quantiles[:-1, None] + np.diff(quantiles)[:, None] * shares).ravel()
        lengths = np.repeat(np.diff(quantiles) / _PIECES, _PIECES)
        masses = np.diff(levels) / np.ptp(levels)
        for count in _KNOTS:
            knots = np.unique(np.interp(special.ndtr(np.linspace(-3.3, 3.3, count)), levels, quantiles))
            basis = _natural_spline(knots, np.eye(len(knots)))(places)
            start = np.interp(knots, places[::_PIECES], np.log(masses / np.maximum(np.diff(quantiles), 1e-300)))
            heights, fitted = _fitted(basis, lengths, masses, start)
            if np.abs(np.cumsum(fitted - masses)).max() < error / 2:
                self.log_density = _natural_spline(knots, heights)
                return
        raise NoExactSolution("This density is too rough to be smoothed from the nodes. Its cdf and quantiles work.")


def _natural_spline(knots: np.ndarray, heights: np.ndarray) -> "scipy.interpolate.PPoly":
    """A cubic spline that goes on in straight lines."""
    spline = scipy.interpolate.CubicSpline(knots, heights, bc_type="natural")
    (first, last), slopes = spline(knots[[0, -1]]), spline(knots[[0, -1]], 1)
    reach = np.ptp(knots)
    before, after = np.zeros((2, 4, 1, *heights.shape[1:]))
    before[2:, 0], after[2:, 0] = (slopes[0], first - reach * slopes[0]), (slopes[1], last)
    return scipy.interpolate.PPoly(np.hstack([before, spline.c, after]), [knots[0] - reach, *knots, knots[-1] + reach])


def _fitted(
    basis: np.ndarray, lengths: np.ndarray, masses: np.ndarray, heights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The heights at the knots that make the stretches' masses most likely, and the masses that they give."""

    def stretches(heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        pieces = (lengths * np.exp(np.minimum(basis @ heights, 600))).reshape(-1, _PIECES)
        return pieces.sum(axis=1) + 1e-300, np.vecmat(pieces, basis.reshape(len(pieces), _PIECES, -1))

    for _ in range(40):
        fitted, slopes = stretches(heights)
        scale = np.sqrt(np.maximum(fitted, masses / 100))
        step = np.linalg.lstsq(slopes / scale[:, None], (masses - fitted) / scale)[0]
        heights = heights + step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < 1e-6:
            break
    return heights, stretches(heights)[0]
