"""What a family is given, and what it gives."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any, ClassVar

import numpy as np

from bayes_lecture.conjugate.statistics import Statistic
from bayes_lecture.conjugate.statistics.base import Point, Terms, total
from bayes_lecture.conjugate.target import Target
from bayes_lecture.distributions import Distribution
from bayes_lecture.distributions.special import Values
from bayes_lecture.errors import UndefinedEstimateWarning
from bayes_lecture.model.laws import FLAT_PROBABILITY, Law
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.model.links.layout import Layout, Space
from bayes_lecture.text.steps import GroupOf, Step, named

from .sparsity import Sparsities

type Uniforms = dict[str, tuple[np.ndarray, np.ndarray]]
"""For each unknown: the flat position that each column is named after, and uniforms as (draw, column)."""


@dataclass(frozen=True, eq=False)
class Prior:
    """One unknown's prior: a `distribution`, Gaussian `rows` that tie it to other unknowns, or flat.

    A Jeffreys Potential multiplies it by θ^exponent, or by det(θ)^exponent for a matrix. For a flat probability,
    the exponent has a last axis of two: the powers of θ and of 1 − θ.
    """

    name: str
    space: Space
    distribution_name: str
    law: Law | None
    distribution: Any = None
    rows: tuple[Statistic, ...] = ()
    exponent: np.ndarray | None = None

    @property
    def flat(self) -> bool:
        return self.law is not None and self.law.distribution is None

    def at_first_node(self) -> "Prior":
        return replace(self, distribution=self.distribution.map_parameters(lambda x: x[0]))

    def log_density(self, point: Point) -> np.ndarray:
        of_rows = sum(rows.log_likelihood(point) for rows in self.rows)
        by_element = (total(values, len(self.space.batch_shape)) for values in self._by_element(point))
        return np.asarray(of_rows + sum(by_element))

    def log_terms(self, point: Point, layout: Layout) -> list[Terms]:
        """The log density up to a constant, before it is summed."""
        of_rows = [rows.log_terms(point, layout) for rows in self.rows]
        return of_rows + [Terms.by_element(layout, self.name, values) for values in self._by_element(point)]

    def _by_element(self, point: Point) -> Iterator[np.ndarray]:
        theta = point[self.name]
        if self.distribution is not None:
            yield np.asarray(self.distribution.log_density(theta))
        if self.exponent is not None and self.law is FLAT_PROBABILITY:
            yield np.asarray(self.exponent[..., 0] * np.log(theta) + self.exponent[..., 1] * np.log1p(-theta))
        elif self.exponent is not None:
            logs = np.linalg.slogdet(theta)[1] if self.space.positive_definite else np.log(theta)
            yield np.asarray(self.exponent * logs)


@dataclass(frozen=True, eq=False)
class BlockInputs:
    """The priors of some unknowns, and the statistics that bear on them.

    `fixed` holds the unknowns that quadrature integrates. Their leading axis, `batch`, is one of nodes, and every
    result has it too.
    """

    layout: Layout
    priors: Mapping[str, Prior]
    statistics: tuple[Statistic, ...]
    fixed: Point = field(default_factory=dict)
    batch: tuple[int, ...] = ()
    sparsities: Sparsities = field(default_factory=dict)
    """Those that earlier nodes have found, which are the same at every node."""

    @property
    def only_prior(self) -> Prior | None:
        return next(iter(self.priors.values())) if len(self.priors) == 1 else None

    @property
    def prior_rows(self) -> tuple[Statistic, ...]:
        return tuple(rows for prior in self.priors.values() for rows in prior.rows)

    def merged[Kind: Statistic](self, kind: type[Kind]) -> Kind | None:
        """All statistics of one kind as one, or None."""
        chosen = [x for x in self.statistics if isinstance(x, kind)]
        return reduce(lambda a, b: a.merge(b), chosen) if chosen else None

    def all_are(self, *kinds: type) -> bool:
        return all(isinstance(x, kinds) for x in self.statistics + self.prior_rows)


class Block(ABC):
    """The joint posterior of some unknowns.

    A group whose posterior is still improper gets harmless stand-in parameters, is flagged by `improper`, and is
    left out of `log_density`, so that the other groups stay usable.
    """

    family: ClassVar[str]
    prior_laws: ClassVar[tuple[Law, ...]]
    """Every prior that `accepts` may take."""

    def __init__(self, inputs: BlockInputs) -> None:
        self.inputs = inputs

    @classmethod
    @abstractmethod
    def accepts(cls, inputs: BlockInputs) -> bool: ...

    @abstractmethod
    def marginal(self, name: str) -> Distribution: ...

    @abstractmethod
    def log_density(self, point: Point) -> np.ndarray: ...

    def log_terms(self, point: Point) -> list[Terms]:
        """The log density before it is summed. Independent groups can be integrated apart by it."""
        raise NotConjugate(f"a {self.family} block, which cannot be told apart by group")

    @abstractmethod
    def interior(self) -> dict[str, np.ndarray]:
        """A point of high density that is never on the boundary."""

    @abstractmethod
    def mode(self) -> dict[str, np.ndarray]:
        """The joint mode, NaN where there is none or several."""

    @abstractmethod
    def mle(self) -> dict[str, np.ndarray]:
        """The maximum of the likelihood alone, NaN where there is none or several."""

    @abstractmethod
    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> dict[str, np.ndarray]: ...

    @abstractmethod
    def target(self) -> Target: ...

    @abstractmethod
    def derivation(self, group_of: GroupOf) -> Iterator[Step]:
        """The update as equations. Every number is read from the solved block, never worked out again."""

    def symbol(self, name: str) -> str:
        """How a sentence of the derivation writes an unknown."""
        return named(name)

    def are_independent(self, name: str) -> bool:
        """Whether an unknown's elements are independent of each other."""
        return not self.inputs.priors[name].space.whole_ndim

    def independent_sets(self, name: str) -> np.ndarray:
        """A number for each of an unknown's elements. Any of the block's that differ in it are independent."""
        return np.zeros((), int)

    def uniforms(self, draws: Point, tiny: float, rng: np.random.Generator) -> Uniforms:
        """Maps correct draws to independent uniforms, for the unknowns whose marginal cdfs do not already.

        Values below `tiny` may have underflowed.
        """
        return {}

    def hides_its_mle(self) -> bool:
        """Whether a batch would give some point as its `mle`, although the likelihood may have no maximum."""
        return False

    def is_impossible(self, draws: Point) -> np.ndarray:
        """Which draws put a discrete unknown in a state that has no probability."""
        return np.array(False)

    def improper(self, name: str) -> np.ndarray:
        """Which elements, or whole vectors or matrices, are still improper."""
        return np.array(False)

    def needs(self) -> str:
        """What an improper group lacks."""
        return "more data"

    @property
    def least_nodes(self) -> int:
        """How many nodes a batch should have, if memory allows."""
        return 1

    @property
    def numbers_per_node(self) -> int:
        """Roughly how much memory one node of a batch takes."""
        return sum(prior.space.size for prior in self.inputs.priors.values())

    @cached_property
    def log_normaliser(self) -> np.ndarray:
        """log ∫ prior × likelihood. By Bayes' rule, this is their product over the posterior at any point."""
        point, (inputs, rest) = {**self.inputs.fixed, **self.interior()}, self._at_interior()
        log_prior = sum(prior.log_density(point) for prior in inputs.priors.values())
        log_likelihood = sum(statistic.log_likelihood(point) for statistic in inputs.statistics)
        return np.asarray(log_prior + log_likelihood + sum(x.values.sum(-1) for x in rest) - self.log_density(point))

    def log_normaliser_terms(self) -> list[Terms]:
        """The same up to a constant, before it is summed."""
        point, (inputs, rest) = {**self.inputs.fixed, **self.interior()}, self._at_interior()
        of_priors = [x for prior in inputs.priors.values() for x in prior.log_terms(point, inputs.layout)]
        of_rows = [x.log_terms(point, inputs.layout) for x in inputs.statistics]
        return [*of_priors, *of_rows, *rest, *(Terms(-x.values, x.columns) for x in self.log_terms(point))]

    def _at_interior(self) -> tuple[BlockInputs, list[Terms]]:
        """Prior × likelihood at the `interior`: what can be evaluated there, and the log terms of any rest."""
        return self.inputs, []


class SingleBlock(Block):
    """A block of one unknown whose elements, or whole vectors, are independent."""

    posterior: Any

    def __init__(self, inputs: BlockInputs) -> None:
        super().__init__(inputs)
        [(self.name, self.prior)] = inputs.priors.items()
        self.shape = inputs.batch + self.prior.space.shape

    def full(self, values: Values) -> np.ndarray:
        return np.asarray(values) if np.shape(values) == self.shape else np.broadcast_to(values, self.shape)

    def marginal(self, name: str) -> Distribution:
        return self.posterior

    def log_density(self, point: Point) -> np.ndarray:
        terms = np.where(self.improper(self.name), 0.0, self.posterior.log_density(point[self.name]))
        return total(terms, len(self.prior.space.batch_shape))

    def log_terms(self, point: Point) -> list[Terms]:
        return [Terms.by_element(self.inputs.layout, self.name, self.posterior.log_density(point[self.name]))]

    def independent_sets(self, name: str) -> np.ndarray:
        space = self.prior.space
        return np.arange(space.size).reshape(space.shape) // space.whole_size

    def interior(self) -> dict[str, np.ndarray]:
        return {self.name: self.posterior.mean()}

    def mode(self) -> dict[str, np.ndarray]:
        with warnings.catch_warnings(action="ignore", category=UndefinedEstimateWarning):
            return {self.name: self.posterior.mode()}

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> dict[str, np.ndarray]:
        return {self.name: self.posterior.rvs(size, rng)}


def inverse_key(name: str) -> str:
    """Where an estimate holds a matrix's inverse, which can exist when the matrix does not."""
    return f"inverse of {name}"


def ratio(numerator: Values, denominator: Values) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.asarray(np.divide(numerator, denominator))
