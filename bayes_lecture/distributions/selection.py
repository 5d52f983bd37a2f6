"""From labels to positions, and from positions to what is left of an array and its labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayes_lecture.labels import Labels, first_few

# For each selected axis, one position, which drops the axis, or a vector of them, which keeps it.
type Selection = dict[int, np.ndarray]


def locate(labels: Labels, wanted: Mapping[str, object]) -> Selection:
    """Where the wanted labels are, by axis."""
    for dim in wanted:
        if dim not in labels.dims:
            raise KeyError(f"{labels.name} has no dimension {dim!r}; its dimensions are {list(labels.dims)}")
    return {
        axis: positions_of(wanted[dim], coords, f"dimension {dim!r} of {labels.name}")
        for axis, (dim, coords) in enumerate(zip(labels.dims, labels.coords, strict=True))
        if dim in wanted
    }


def positions_of(wanted: Any, known: np.ndarray, owner: str) -> np.ndarray:
    """The position in `known` of a label, or of each in a list or array. A tuple is one label."""
    is_date = known.dtype.kind == "M"
    keys = known if is_date else known.tolist()
    position = {label: i for i, label in enumerate(keys)}
    repeated = {label for i, label in enumerate(keys) if position.get(label, i) != i}

    def find(label: Any) -> int:
        key = np.datetime64(label) if is_date else label
        if key not in position:
            first = known[:10].astype(str) if is_date else known[:10]
            shown = first_few(map(repr, first.tolist()), len(known), most=10)
            raise KeyError(f"{owner} has no label {label!r}; its labels are {shown}")
        if key in repeated:
            raise ValueError(f"{owner} has the label {label!r} more than once, so it does not say which is meant")
        return position[key]

    if isinstance(wanted, list):
        return np.array([positions_of(x, known, owner) if isinstance(x, list) else find(x) for x in wanted], int)
    if isinstance(wanted, tuple) or np.ndim(wanted) == 0:
        return np.array(find(wanted[()] if isinstance(wanted, np.ndarray) else wanted))
    return np.array([find(label) for label in np.ravel(wanted)], int).reshape(np.shape(wanted))


def take(array: np.ndarray, selection: Selection) -> np.ndarray:
    """Select along each axis independently."""
    # Last axis first, so that dropping one does not renumber those still to come.
    for axis in sorted(selection, reverse=True):
        array = np.take(array, selection[axis], axis)
    return array


def remaining(labels: Labels, selection: Selection) -> Labels:
    """The labels of what `take` returns. Those of dropped axes move into the name: `theta[B]`."""
    dropped = [axis for axis in sorted(selection) if selection[axis].ndim == 0]
    kept = [axis for axis in range(len(labels.dims)) if axis not in dropped]
    chosen = ", ".join(str(labels.coords[axis][int(selection[axis])]) for axis in dropped)
    return Labels(
        f"{labels.name}[{chosen}]" if dropped else labels.name,
        tuple(labels.dims[axis] for axis in kept),
        tuple(labels.coords[axis][selection.get(axis, slice(None))] for axis in kept),
    )
