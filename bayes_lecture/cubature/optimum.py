"""The highest point of a function of several scalars, if it has a single smooth one."""

import numpy as np

from bayes_lecture.quadrature.climbing import Climbers, at_points, climb, send_scouts

from .target import Height

# Heights closer than this are level.
_LEVEL = 1e-6
_FAR = 2.0 ** np.arange(0, 5.5, 0.5)


@np.errstate(all="ignore")
def maximise(
    height: Height, peaks: np.ndarray, others: np.ndarray, widths: np.ndarray, is_logarithmic: np.ndarray
) -> np.ndarray:
    """NaN if the top is flat, a kink, one of several, or at an edge.

    It climbs from the posterior's `peaks`, and then from `others`. `widths` are the posterior's, along each axis.
    """
    nowhere = np.full(len(widths), np.nan)

    def climbed(starts: Climbers, known: Climbers | None = None) -> Climbers:
        ends = climb(height, starts, is_logarithmic, steps=30, known=known)
        ends = ends[np.unique(ends.u, axis=0, return_index=True)[1]]
        best = ends[ends.height >= ends.height.max(initial=-np.inf) - 0.1]
        return climb(height, best, is_logarithmic, steps=8, spacing=1e-3)

    def is_top(best: Climbers) -> bool:
        if not best.settled[0] or np.any(best.widths > 1e4 * widths):
            return False
        # A smooth top falls as its frame says. Further out, a centred hierarchy's density rises again without bound.
        near = at_points(height, best.u + np.vstack([best.frame[0].T, -best.frame[0].T]) / 10) - best.height
        axes = np.diag(np.where(is_logarithmic, 1, best.widths[0]))
        far = at_points(height, best.u + np.multiply.outer(np.outer([-1, 1], _FAR), axes))
        return bool(np.all(np.abs(near / 0.005 + 1) < 0.8) and np.all(far < best.height))

    ends = climbed(Climbers.at(height, peaks, np.diag(widths)))
    first = ends[[int(ends.height.argmax())]]
    if not is_top(first):
        return nowhere
    later = Climbers.at(height, others, np.diag(widths))
    send_scouts(height, later, is_logarithmic, first)
    ends = ends.joined(climbed(later[~later.settled], known=first))
    best = ends[[int(ends.height.argmax())]]
    rivals = ends.u[ends.height > best.height - _LEVEL]
    is_single = np.all(np.abs(rivals - best.u) <= 0.01 * best.widths)
    return best.u[0] if is_single and (best.height[0] < first.height[0] + _LEVEL or is_top(best)) else nowhere
