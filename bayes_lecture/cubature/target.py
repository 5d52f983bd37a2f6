"""A density to integrate, in coordinates u that range over all of space. Points have the shape (point, axis)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayes_lecture.quadrature.climbing import at_points
from bayes_lecture.quadrature.lines import Height

_COSTLY = 1500


class Untrusted(Exception):
    """The integral cannot be vouched for. The message is a clause that says why, and `place` is a point u."""

    def __init__(self, reason: str, place: np.ndarray | None = None) -> None:
        super().__init__(reason)
        self.place = place


@dataclass(frozen=True)
class Target:
    """A posterior density, with what its model shows about it.

    Attributes
    ----------
    log_prior, log_likelihood
        The density's two factors. The prior includes the Jacobian of the coordinates.
    values
        From points u to the unknowns' own values, as (point, element).
    is_logarithmic
        Whether each axis is a logarithm or log-odds, so that a few dozen steps along it exhaust floating point.
    landmarks
        Given a point, lines of points through it that pass wherever the model's formula suggests a narrow peak.
        With False, they pass only through the model's own numbers, which is much cheaper.
    explains
        For pairs of points: whether the model itself ends between the first and the second.
    starts
        How many climbs make the first round of the search.
    cost
        Roughly how many numbers are computed for one point. It is counted and not timed, so that answers repeat.
    is_concave
        Whether the log density is known to be so, on the unknowns' own scale.
    """

    log_prior: Height
    log_likelihood: Height
    values: Callable[[np.ndarray], np.ndarray]
    is_logarithmic: np.ndarray
    landmarks: Callable[[np.ndarray, bool], list[np.ndarray]]
    explains: Callable[[np.ndarray, np.ndarray], np.ndarray]
    starts: int = 48
    cost: int = 0
    is_concave: bool = False

    @property
    def is_costly(self) -> bool:
        """Whether evaluating the density outweighs the rest of the work for a node."""
        return self.cost > _COSTLY

    @property
    def ndim(self) -> int:
        return len(self.is_logarithmic)

    def height(self, u: np.ndarray) -> np.ndarray:
        """The log density, which is −∞ wherever it cannot be computed."""
        heights = at_points(self.log_prior, u)
        if (possible := heights > -np.inf).any():
            heights[possible] += at_points(self.log_likelihood, u[possible])
        return heights
