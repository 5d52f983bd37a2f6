"""A few elements of a distribution, taken out before any arithmetic so that a million groups cost nothing."""

import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_lecture.errors import UndefinedEstimateWarning
from bayes_lecture.text.wording import percent


@contextmanager
def quietly() -> Iterator[None]:
    """A display shows what is undefined in its own way, so a warning would only repeat it."""
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=UndefinedEstimateWarning):
        yield


@dataclass(frozen=True, eq=False)
class Element:
    """One number of a variable, at a flat `position`. It has no `distribution` while it is improper."""

    name: str
    position: int
    distribution: Any

    @classmethod
    def of(cls, marginal: Any, position: int) -> "Element":
        index, rank = np.unravel_index(position, marginal.shape), len(marginal.batch_shape)
        name = marginal.labels.element(position) if marginal.labels else f"[{', '.join(map(str, index))}]"
        if marginal.improper is not None and marginal.improper[index[:rank]]:
            return cls(name, position, None)
        group = marginal.map_parameters(lambda x: x[index[:rank]])
        return cls(name, position, group.elementwise().map_parameters(lambda x: x[index[rank:]]))

    def interval(self) -> tuple[float, float, str]:
        """The interval that ArviZ's settings ask for, and its name. A U-shaped density has no HDI to give."""
        from arviz_base import rcParams  # The mathematics does not wait for ArviZ to load.

        prob = rcParams["stats.ci_prob"]
        if rcParams["stats.ci_kind"] == "hdi" and not self.distribution.discrete:
            try:
                low, high = self.distribution.hdi(prob)
                return low, high, f"{percent(prob, digits=10)} HDI"
            except ValueError:
                pass
        low, high = self.distribution.interval(prob)
        return low, high, f"{percent(prob, digits=10)} interval"


def size_of(marginal: Any) -> int:
    return math.prod(marginal.shape)


def first_elements(marginal: Any, most: int) -> list[Element]:
    return [Element.of(marginal, position) for position in range(min(size_of(marginal), most))]


def positions_at(marginal: Any, coords: Mapping[str, Any]) -> np.ndarray:
    """The flat positions that some labels select. Dimensions that the variable lacks are ignored."""
    positions = np.arange(size_of(marginal)).reshape(marginal.shape)
    for axis, (dim, labels) in enumerate(marginal.coords.items()):
        if dim in coords:
            known = {label: i for i, label in enumerate(labels.tolist())}
            wanted = coords[dim] if isinstance(coords[dim], list | np.ndarray) else [coords[dim]]
            if missing := [label for label in wanted if label not in known]:
                raise KeyError(f"dimension {dim!r} of {marginal.labels.name} has no label {missing[0]!r}")
            positions = positions.take([known[label] for label in wanted], axis)
    return positions.ravel()
