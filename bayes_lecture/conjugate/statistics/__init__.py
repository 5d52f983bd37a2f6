"""Sufficient statistics. They describe a likelihood alone, are immutable, and merge in any order."""

from .base import Growth, Statistic
from .counts import Counts
from .linear import LinearRows
from .maximum import Maximum
from .rates import Rates
from .scatter import Scatter

__all__ = ["Counts", "Growth", "LinearRows", "Maximum", "Rates", "Scatter", "Statistic"]
