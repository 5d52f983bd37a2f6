"""Places where a density drops to zero at once.

A support's edge is such a place. So is a value that has rounded onto its bound, and then the mass beyond it is real.
"""

import numpy as np

from bayes_lecture.quadrature.climbing import Climbers

from .target import Target, Untrusted

# A density this far below its peak, in logs, would not matter if it went on as it was going.
_NEGLIGIBLE = 12.0
_PAIRS = 16
_HALVINGS = 44


def require_no_false_cliff(target: Target, peak: Climbers, zeros: np.ndarray) -> None:
    """The density may be zero at the points `zeros` only where the model says so, or where there is no mass to lose."""
    zeros = zeros[np.isfinite(zeros).all(axis=1)]
    if not len(zeros):
        return
    zeros = zeros[np.argsort(np.linalg.norm((zeros - peak.u) / peak.widths, axis=1))]
    ways = np.vstack([zeros[:_PAIRS], zeros[_PAIRS :: len(zeros) // _PAIRS + 1]]) - peak.u
    inside, outside = np.zeros((len(ways), 1)), np.ones((len(ways), 1))
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        is_inside = target.height(peak.u + middle * ways)[:, None] > -np.inf
        inside, outside = np.where(is_inside, middle, inside), np.where(is_inside, outside, middle)

    before, after = peak.u + inside * (1 - 1e-7) * ways, peak.u + outside * (1 + 1e-7) * ways
    # A tail that falls as a power and is cut far out loses little mass, but much of its variance.
    distances = np.log(np.maximum(np.abs(before - peak.u) / peak.widths, 1))
    reach = (np.where(target.is_logarithmic, 1, 3) * distances).max(axis=1)
    matters = target.height(before) + reach > peak.height - _NEGLIGIBLE
    if matters.any() and not (is_explained := target.explains(before[matters], after[matters])).all():
        place = before[matters][is_explained.argmin()]
        raise Untrusted("the density drops to zero where no support ends, which is the work of rounding", place)
