"""Names for the axes and elements of an array, attached at the edge of the library."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np


@dataclass(frozen=True, eq=False)
class Labels:
    """A variable's name and, for each of its axes, a dimension name and one label per position."""

    name: str
    dims: tuple[str, ...] = ()
    coords: tuple[np.ndarray, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(labels) for labels in self.coords)

    def element(self, position: int) -> str:
        """The element at a flat position as ArviZ writes it: `theta[B]`."""
        if not self.dims:
            return self.name
        index = np.unravel_index(position, self.shape)
        texts = [_texts(axis[[i]])[0] for axis, i in zip(self.coords, index, strict=True)]
        return f"{self.name}[{', '.join(texts)}]"

    def elements(self) -> list[str]:
        """Every element's name, in flat order."""
        if not self.dims:
            return [self.name]
        inner = _texts(self.coords[0])
        for texts in map(_texts, self.coords[1:]):
            inner = [f"{outer}, {text}" for outer in inner for text in texts]
        return [f"{self.name}[{text}]" for text in inner]

    def some(self, mask: np.ndarray, most: int = 3) -> str:
        """The first few elements where `mask` holds, for a message."""
        positions = np.flatnonzero(np.broadcast_to(mask, self.shape))
        return first_few((self.element(int(position)) for position in positions), len(positions), most)


def first_few(items: Iterable[str], total: int, most: int, separator: str = ", ") -> str:
    """At `most` so many of `total` items, and how many more there are. The others are never made."""
    shown = separator.join(islice(items, most))
    return shown if total <= most else f"{shown} and {total - most:,} more"


def _texts(labels: np.ndarray) -> list[str]:
    if labels.dtype.kind == "M":
        labels = np.datetime_as_string(labels, unit="auto")
    return [str(label) for label in labels.tolist()]
