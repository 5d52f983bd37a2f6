"""Least squares by a triangular factor, at the cost that its structure allows: dense, grouped, crossed or banded."""

from .banded import BandedStructure
from .base import Combinations, Equations, Factor, Slot, Structure, condensed, looked_up
from .choice import cheapest_structure, connected_sets
from .crossed import CrossedStructure
from .dense import Dense
from .rank import has_tiny_pivot, is_dependent
from .varying import RESPONSE, SquaresSolver, VaryingEquations

__all__ = [
    "RESPONSE",
    "BandedStructure",
    "Combinations",
    "CrossedStructure",
    "Dense",
    "Equations",
    "Factor",
    "Slot",
    "SquaresSolver",
    "Structure",
    "VaryingEquations",
    "cheapest_structure",
    "condensed",
    "connected_sets",
    "has_tiny_pivot",
    "is_dependent",
    "looked_up",
]
