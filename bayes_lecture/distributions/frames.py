"""Estimates as columns under ArviZ's names, and as tidy tables."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from bayes_lecture.errors import NoExactSolution
from bayes_lecture.labels import Labels

from .special import Values

if TYPE_CHECKING:
    import pandas as pd

_TAKEN = ("variable", "mean", "sd", "mle", "map", "note")


class Credible(NamedTuple):
    """Which interval to report."""

    prob: float
    kind: str

    @classmethod
    def of(cls, ci_prob: float | None, ci_kind: str | None) -> Self:
        from arviz_base import rcParams  # The mathematics does not wait for ArviZ to load.

        prob = rcParams["stats.ci_prob"] if ci_prob is None else ci_prob
        kind = rcParams["stats.ci_kind"] if ci_kind is None else ci_kind
        if kind not in ("eti", "hdi"):
            raise ValueError(f"ci_kind must be 'eti' or 'hdi', but is {kind!r}")
        return cls(prob, kind)

    @property
    def titles(self) -> list[str]:
        """ArviZ cuts the fraction off, so that its 97.5% interval is eti97."""
        return [f"{self.kind}{int(self.prob * 100)}_{end}" for end in ("lb", "ub")]

    def columns(
        self, mean: Values, sd: Values, find: Callable[[float], tuple[Values, Values]]
    ) -> dict[str, np.ndarray]:
        """With the ends that `find` gives, or NaN if it refuses."""
        try:
            ends = find(self.prob)
        except NoExactSolution:
            ends = (np.full(np.shape(mean), np.nan),) * 2
        return dict(zip(["mean", "sd", *self.titles], map(np.ravel, [mean, sd, *ends]), strict=True))


def tidy(labels: Labels, columns: Mapping[str, object]) -> "pd.DataFrame":
    """One row for each element: the variable's name, a column for each dimension, and then these."""
    import pandas as pd

    keys: dict[str, object] = {"variable": [labels.name] * int(np.prod(labels.shape))}
    for dim, own, positions in zip(labels.dims, labels.coords, np.indices(labels.shape), strict=True):
        title = f"{dim}_" if dim in _TAKEN or dim in keys else dim
        # Integers stay so beside the gaps that variables without this dimension leave.
        keys[title] = (pd.array(own) if own.dtype.kind in "iub" else own)[positions.ravel()]
    return pd.DataFrame(keys | dict(columns))
