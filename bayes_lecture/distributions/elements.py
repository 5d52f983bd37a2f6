"""A few elements of a distribution, taken out before any arithmetic so that a million groups cost nothing."""

import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from bayes_lecture.arguments import Column
from bayes_lecture.errors import ImproperPosterior, NoExactSolution, UndefinedEstimateWarning
from bayes_lecture.text.wording import percent

from .base import Distribution
from .selection import positions_of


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
    distribution: Distribution | None

    @classmethod
    def of(cls, marginal: Distribution, position: int) -> "Element":
        index = np.unravel_index(position, marginal.shape)
        rank = len(marginal.batch_shape)
        of_group, within_group = index[:rank], index[rank:]
        name = element_name(marginal, position)
        if marginal.improper is not None and marginal.improper[of_group]:
            return cls(name, position, None)
        group = marginal.map_parameters(lambda x: x[of_group])
        return cls(name, position, group.elementwise().map_parameters(lambda x: x[within_group]))

    @property
    def proper(self) -> Distribution:
        """The distribution, for a caller that cannot do without one."""
        if self.distribution is None:
            raise ImproperPosterior(f"The posterior of {self.name} is improper")
        return self.distribution

    def interval(self) -> tuple[float, float, str]:
        """The interval that ArviZ's settings ask for, and its name. A U-shaped density has no HDI to give."""
        from arviz_base import rcParams  # The mathematics does not wait for ArviZ to load.

        prob = rcParams["stats.ci_prob"]
        if rcParams["stats.ci_kind"] == "hdi":
            try:
                low, high = self.proper.hdi(prob)
                return float(low), float(high), f"{percent(prob, digits=10)} HDI"
            except (ValueError, NoExactSolution):
                pass
        low, high = self.proper.interval(prob)
        return float(low), float(high), f"{percent(prob, digits=10)} interval"


def name_of(marginal: Distribution) -> str:
    return marginal.labels.name if marginal.labels else "it"


def element_name(marginal: Distribution, position: int) -> str:
    if marginal.labels:
        return marginal.labels.element(position)
    index = np.unravel_index(position, marginal.shape)
    return f"[{', '.join(map(str, index))}]"


def size_of(marginal: Distribution) -> int:
    return math.prod(marginal.shape)


def first_elements(marginal: Distribution, most: int) -> list[Element]:
    return [Element.of(marginal, position) for position in range(min(size_of(marginal), most))]


def positions_at(marginal: Distribution, coords: Mapping[str, Column]) -> np.ndarray:
    """The flat positions that some labels select. Dimensions that the variable lacks are ignored."""
    positions = np.arange(size_of(marginal)).reshape(marginal.shape)
    for axis, (dim, labels) in enumerate(marginal.coords.items()):
        if dim in coords:
            chosen = positions_of(coords[dim], labels, f"dimension {dim!r} of {name_of(marginal)}")
            positions = positions.take(chosen.ravel(), axis)
    return positions.ravel()
