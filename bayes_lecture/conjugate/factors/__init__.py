"""Least squares by a triangular factor, at the cost that the equations' structure allows: dense, grouped or banded."""

from .base import Combinations, Equations, Factor, Slot, Structure, condensed, looked_up
from .choice import cheapest_structure, connected_sets
from .dense import Dense
from .rank import has_tiny_pivot, is_dependent

__all__ = [
    "Combinations",
    "Dense",
    "Equations",
    "Factor",
    "Slot",
    "Structure",
    "cheapest_structure",
    "condensed",
    "connected_sets",
    "has_tiny_pivot",
    "is_dependent",
    "looked_up",
]
