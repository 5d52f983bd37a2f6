"""Tails that fall as a power, in logarithms.

A vague prior, such as InverseGamma(0.001, 0.001), has much of its mass where an intermediate result overflows or
underflows although the answer does not. That far out, its tail is a power to the last digit.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .special import Values

# Below this log s, the next term of any tail's series is lost to rounding.
_FAR = -200.0


class PowerTail(NamedTuple):
    """The mass beyond x is constant · s^shape, where s = (x / scale)^power is tiny.

    A positive `power` makes it the tail at 0, and a negative one the tail at infinity.
    """

    log_constant: Values
    shape: Values
    log_scale: Values
    power: Values

    def log_s(self, x: Values) -> Values:
        return self.power * (np.log(x) - self.log_scale)

    def log_mass(self, x: Values) -> Values:
        return self.log_constant + self.shape * self.log_s(x)

    def holds_at(self, x: Values) -> Values:
        return (self.log_s(x) < _FAR) & (x > 0) & (x < np.inf)


def mend_probability(tails: Sequence[PowerTail], x: Values, probability: Values, below: bool) -> Values:
    """The mass `below` x, or above it, taken from a tail wherever x lies in one."""
    for tail in tails:
        log_mass, is_own_side = tail.log_mass(x), (tail.power > 0) == below
        mended = np.where(is_own_side, np.exp(log_mass), -np.expm1(log_mass))
        probability = np.where(tail.holds_at(x), mended, probability)
    return probability


def mend_quantile(tails: Sequence[PowerTail], q: Values, x: Values, below: bool) -> Values:
    """The point with mass q `below` it, or above it, taken from a tail wherever it lies in one."""
    for tail in tails:
        log_mass = np.where((tail.power > 0) == below, np.log(q), np.log1p(-q))
        log_s = (log_mass - tail.log_constant) / tail.shape
        x = np.where(log_s < _FAR, np.exp(tail.log_scale + log_s / tail.power), x)
    return x


def mend_log_density(tails: Sequence[PowerTail], x: Values, log_density: Values) -> Values:
    for tail in tails:
        mended = tail.log_mass(x) + np.log(tail.shape * np.abs(tail.power)) - np.log(x)
        log_density = np.where(tail.holds_at(x), mended, log_density)
    return log_density
