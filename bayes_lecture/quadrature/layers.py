"""A model is evaluated in layers: rows that hold a value for every group at once, or else for both axes."""

from collections.abc import Callable

import numpy as np

from . import by_group
from .grid import Grid

_LIGHT = 1e-16


def in_layers(points: np.ndarray, padding: np.ndarray) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
    """Points as few layers as will hold them, and where each one is in a result of shape (layer, group).

    `padding` is (group, axis), for a group that has run out of points.
    """
    groups = by_group.groups_of(points)
    if len(padding) == 1:
        return points[:, :-1], (np.arange(len(points)), groups)
    return by_group.table(points[:, 0], groups, padding[:, 0]), (by_group.ranks(groups), groups)


def of_points(function: Callable[..., np.ndarray], padding: np.ndarray) -> Callable[..., np.ndarray]:
    """A function of layers that gives a value for each group, as a function of points."""

    def at(*points: np.ndarray) -> np.ndarray:
        layers, places = zip(*(in_layers(some, padding) for some in points), strict=True)
        return np.reshape(function(*layers), (-1, len(padding)))[places[0]]

    return at


class Layers:
    """A grid's nodes as layers.

    Attributes
    ----------
    x
        The layers. Each group's densest node stands in where it has no other with any density.
    weights
        As (layer, group). They are zero for the stand-ins.
    places
        The layer and the group of each node.
    """

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        densest = grid.x[grid.densest]
        x = np.where(grid.is_alive[:, None], grid.x, densest[grid.node_groups])
        points = by_group.points(x, grid.node_groups)
        if grid.count == 1:
            self.x, self.places = in_layers(points, densest)
        else:
            # Light nodes get layers of their own, so that a layer which one group can do without, all can.
            is_light = grid.weights < _LIGHT
            (heavy, (first, _)), (light, (later, _)) = (in_layers(points[x], densest) for x in (~is_light, is_light))
            layers = np.empty(len(points), int)
            layers[~is_light], layers[is_light] = first, len(heavy) + later
            self.x, self.places = np.concatenate([heavy, light]), (layers, grid.node_groups)
        self.weights = np.zeros((len(self.x), grid.count))
        self.weights[self.places] = grid.weights


class Elements:
    """The elements of a quantity that each belong to one of the `groups`.

    Attributes
    ----------
    densest
        For each element, the layer of its group's densest node.
    """

    def __init__(self, layers: Layers, groups: np.ndarray) -> None:
        self.layers, self.groups = layers, groups
        self.densest = layers.places[0][layers.grid.densest][groups]
        # As (group, slot), with −1 for none.
        self._by_slot = by_group.table(np.arange(len(groups)), groups, np.full(layers.grid.count, -1)).T

    def at_nodes(self, values: np.ndarray) -> np.ndarray:
        """From (layer, element) to (node, slot), where each node has the elements of its own group, and then zeros."""
        if self.layers.grid.count == 1:
            return values
        layers, groups = self.layers.places
        return np.pad(values, [(0, 0), (0, 1)])[layers[:, None], self._by_slot[groups]]

    def from_slots(self, values: np.ndarray) -> np.ndarray:
        """From (group, slot) to one value for each element."""
        return values[self.groups, by_group.ranks(self.groups)]
