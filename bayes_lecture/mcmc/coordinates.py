"""The sampler's own coordinates, in which a target has its mass within a few units of 0."""

from typing import NamedTuple

import numpy as np

from bayes_lecture.conjugate.target import Target


class Coordinates(NamedTuple):
    """u = centre + width × p − left × log(1 + e⁻ᵖ) + right × log(1 + eᵖ) at the sampler's position p."""

    centre: np.ndarray
    width: np.ndarray
    left: np.ndarray
    right: np.ndarray


def coordinates_for(target: Target) -> Coordinates:
    """Centred and scaled, and with any long tail drawn in.

    The log of a Gamma(0.001) has a tail 1,000 long and then a wall 1 wide, and no one step size suits both.
    It is the log of a Gamma(1.001) less an exponential of mean 1,000, and so is either end of a Beta's log-odds.
    """
    stick = target.softplus > 0
    # An exponentiated u is half of a Gamma's log.
    unit = np.where(stick, 1.0, 0.5)
    left = _long_tail(np.where(stick | target.exponentiated, target.linear, np.inf), unit)
    right = _long_tail(np.where(stick, target.softplus - target.linear, np.inf), unit)
    wall = target.centre + left - right
    # Two equal tails would give a gradient of ±1 throughout, and nutpie divides by the gradient's variance.
    # Any lengths leave the target as it is, so the lesser is halved.
    left_is_shorter = left < right
    left = np.where(left_is_shorter, left / 2, left)
    right = np.where(left_is_shorter, right, right / 2)
    # Where the tail's term has faded, p is near log(left), and that is where the wall should stand.
    centre = wall + unit * (np.log1p(right) - np.log1p(left))
    return Coordinates(centre, np.where(left + right > 0, unit, target.width), left, right)


def _long_tail(rate: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """The length of an exponential tail, or 0 where it is no longer than the wall is wide."""
    with np.errstate(divide="ignore"):
        return np.where((rate > 0) & (rate * unit < 1), 1 / rate, 0.0)
