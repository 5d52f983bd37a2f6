"""The highest point of a function of several scalars, if it has a single smooth one."""

import numpy as np

from bayes_lecture.quadrature.climbing import Climbers, at_points, climb

from .target import Height

# Heights closer than this are level.
_LEVEL = 1e-6
_FAR = 2.0 ** np.arange(0, 5.5, 0.5)


@np.errstate(all="ignore")
def maximise(height: Height, starts: np.ndarray, widths: np.ndarray, is_logarithmic: np.ndarray) -> np.ndarray:
    """NaN if the top is flat, a kink, one of several, or at an edge. `widths` are the posterior's, along each axis."""
    nowhere = np.full(len(widths), np.nan)
    ends = climb(height, Climbers.at(height, starts, np.diag(widths)), is_logarithmic, steps=30)
    ends = climb(height, ends[ends.height >= ends.height.max() - 0.1], is_logarithmic, steps=8, spacing=1e-3)
    best = ends[[int(ends.height.argmax())]]
    if not best.settled[0] or np.any(best.widths > 1e4 * widths):
        return nowhere
    rivals = ends.u[ends.height > best.height - _LEVEL]
    if np.any(np.abs(rivals - best.u) > 0.01 * best.widths):
        return nowhere
    # A smooth top falls as its frame says. Further out, a centred hierarchy's density rises again without bound.
    near = at_points(height, best.u + np.vstack([best.frame[0].T, -best.frame[0].T]) / 10) - best.height
    axes = np.diag(np.where(is_logarithmic, 1, best.widths[0]))
    far = at_points(height, best.u + np.multiply.outer(np.outer([-1, 1], _FAR), axes))
    is_top = np.all(np.abs(near / 0.005 + 1) < 0.8) and np.all(far < best.height)
    return best.u[0] if is_top else nowhere
