"""A solution arranged by group, for the table, the CSV and the JSON alike."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from arviz_base import rcParams

from bayes_lecture import limits
from bayes_lecture.data.storage.labels import json_labels
from bayes_lecture.data.storage.state import PlainLabel
from bayes_lecture.distributions.frames import Credible
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.labels import first_few
from bayes_lecture.posterior.posterior import Posterior
from bayes_lecture.posterior.shown import shown_by_default
from bayes_lecture.solution.solution import Solution
from bayes_lecture.solution.summary import estimates_of
from bayes_lecture.tables import split

from .fitted import Fitted, group_dim

MOST_RANKED = 12
MOST_REPORTED = limits.MOST_NUMBERS // 10  # Each element has a name, six estimates and its parameters.
ESTIMATES = ("mean", "sd", "lower", "upper", "mle", "map")


@dataclass(frozen=True)
class Ranking:
    """`table` is None where the groups cannot be ranked, and `obstacle` then says why."""

    variable: str
    table: pd.DataFrame | None
    obstacle: str = ""


@dataclass(frozen=True)
class Contrast:
    """`columns` are those of `Solution.contrast`, with a value for every group. They are NaN for the `baseline`."""

    variable: str
    baseline: int
    rope: float | None
    error: float
    columns: dict[str, np.ndarray]


class Results:
    """Every array has a first axis of groups. A model without groups has one, with no labels."""

    def __init__(self, fitted: Fitted, ci_prob: float | None, smallest: bool = False) -> None:
        self.best = "smallest" if smallest else "largest"
        self.contrast: Contrast | None = None
        self.recipe, self.reduced, self.rows = fitted.recipe, fitted.reduced, fitted.rows
        self.posterior = Posterior(fitted.reduced)
        self.exact = Solution(self.posterior)
        self.dim = group_dim(fitted.reduced.problem, fitted.recipe.pooled)
        self.ci_prob = ci_prob or rcParams["stats.ci_prob"]
        self.ci_kind = rcParams["stats.ci_kind"]

        names, self.left_out = shown_by_default(self.posterior)
        marginals = {name: self.posterior.marginal(name) for name in names}
        self.marginals = {name: x for name, x in marginals.items() if not self.dim or x.dims[:1] == (self.dim,)}
        estimates = sum(math.prod(x.shape) for x in self.marginals.values())
        limits.require_within("elements to report", estimates, MOST_REPORTED, "Fit fewer groups at a time.")

    def __len__(self) -> int:
        return len(self.reduced.problem.index(self.dim)) if self.dim else 1

    @cached_property
    def labels(self) -> dict[str, list[PlainLabel]]:
        """For each column that makes up the groups, its label in each."""
        if self.dim is None:
            return {}
        labels, by = self.reduced.problem.index(self.dim), self.recipe.by
        if not self.recipe.is_of_lecture:
            return {self.dim: json_labels(labels)}
        return {column: own.tolist() for column, own in zip(by, split(labels, len(by)), strict=True)}

    def by_group(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(values) if self.dim else np.asarray(values)[None]

    def element_labels(self, name: str) -> dict[str, np.ndarray]:
        """The variable's dimensions within one group."""
        return {dim: labels for dim, labels in self.marginals[name].coords.items() if dim != self.dim}

    def summary(self, name: str, most_groups: int | None = None) -> dict[str, np.ndarray]:
        """The `ESTIMATES`, and a `note` on any that is missing."""
        credible, shape = Credible(self.ci_prob, self.ci_kind), self.marginals[name].shape
        columns = estimates_of(self.posterior, name, credible, most_groups if self.dim else None)
        # ArviZ names the ends of the interval after its kind and probability.
        columns["lower"], columns["upper"] = map(columns.pop, credible.titles)
        in_group = shape[1:] if self.dim else shape
        groups = min(len(self), most_groups or len(self))
        return {key: np.asarray(columns[key]).reshape(groups, *in_group) for key in (*ESTIMATES, "note")}

    @cached_property
    def shared(self) -> dict[str, dict[str, float]]:
        """The median and the interval of each unknown that pooled groups have in common. Its mean may not exist."""
        tail = (1 - self.ci_prob) / 2
        levels = {"median": 0.5, "lower": tail, "upper": 1 - tail}
        names = [name for name in self.exact if self.recipe.pooled and name not in self.marginals]
        return {name: {key: float(self.exact[name].ppf(x)) for key, x in levels.items()} for name in names}

    @property
    def _compared(self) -> str | None:
        """The unknown by which groups are compared. A mean is declared after the variance that its prior uses."""
        scalars = [name for name in self.exact if name in self.marginals and not self.element_labels(name)]
        return scalars[-1] if scalars and len(self) >= 2 else None

    @cached_property
    def ranking(self) -> Ranking | None:
        if (name := self._compared) is None or len(self) > MOST_RANKED:
            return None
        try:
            return Ranking(name, self.exact.rank(name, smallest=self.best == "smallest"))
        except (ValueError, NoExactSolution) as obstacle:
            return Ranking(name, None, str(obstacle))

    def group_name(self, group: int) -> str:
        return ",".join(str(column[group]) for column in self.labels.values())

    def compare_with(self, baseline: str, rope: float | None) -> None:
        """Sets `contrast`. Several columns' labels are joined by commas."""
        if (name := self._compared) is None or self.dim is None:
            raise ValueError("--baseline needs two or more groups, and an unknown with one number for each.")
        names = [self.group_name(group) for group in range(len(self))]
        if names.count(baseline) != 1:
            known = first_few(map(repr, names), len(names), most=10)
            raise ValueError(f"--baseline {baseline!r} must name one group. The groups are {known}.")
        position = names.index(baseline)
        table = self.exact.contrast(name, self.marginals[name].coords[self.dim][position], rope, self.ci_prob)
        columns = {str(key): np.insert(x.to_numpy(), position, np.nan) for key, x in table.items()}
        self.contrast = Contrast(name, position, rope, table.attrs["error"], columns)
