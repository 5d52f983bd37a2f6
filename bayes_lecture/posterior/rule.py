"""What a rule must do. A rule chooses a part's outer unknowns, and weighted nodes over them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.distributions import Distribution
from bayes_lecture.model.graph.expression import Expression, NamedArrays
from bayes_lecture.text.steps import Step, listed

from .conditional import Slice
from .nodes import NodeFunction, Nodes, log_product
from .row_likelihood import RowLikelihood
from .submodel import Submodel


@dataclass(frozen=True)
class Quantity:
    """Something whose distribution is known at each node, such as a new row or a Deterministic.

    Attributes
    ----------
    given
        Its distribution under the blocks of some nodes.
    sources
        The expressions that it is computed from, each with the number of its last axes that make one vector or matrix.
    inputs
        The `pm.Data` that differ from the model's own.
    """

    given: Callable[[Blocks], Distribution]
    sources: tuple[tuple[Expression, int], ...]
    inputs: NamedArrays = field(default_factory=dict)


class OuterUniforms(NamedTuple):
    """Draws of the outer unknowns as uniform `values`, each column of which is about one of the `axes`.

    A `conditional` column holds its axis given others. An `independent` one is so of all other such.
    """

    values: np.ndarray
    axes: np.ndarray
    conditional: np.ndarray
    independent: np.ndarray

    @classmethod
    def one_for_each_axis(cls, values: np.ndarray, conditional: np.ndarray) -> "OuterUniforms":
        return cls(values, np.arange(len(conditional)), conditional, np.ones(len(conditional), bool))


def steps_before_integrating(outer: list[str], inner: list[str]) -> Iterator[Step]:
    """How the derivation of any numerical integral begins."""
    yield Step("Model", f"No closed form covers {listed(outer)}, called η below, so it is integrated numerically.")
    if inner:
        given = f"Given η, the posterior of {listed(inner)}, called β, has a closed form, and so has this integral."
        yield Step("Conjugate part", given, ("p(y | η) = ∫ p(y | β, η) p(β | η) dβ",))


class Rule(ABC):
    """Subclass this in a new file of `rules/`, and name the class `RULE` there.

    Attributes
    ----------
    method
        The rule's name, as `exact.method` gives it.
    order
        Rules are tried from the lowest order up, which is from the most exact down.
    is_closed_form
        Whether each marginal is a short formula, which can be printed, and evaluated at every draw.
    is_named
        Whether each unknown's posterior is one conjugate block, and no mixture of several.
    nodes
        The outer unknowns, and the conditional at any values of them.
    log_normaliser
        log ∫ prior × likelihood over all the part's unknowns.
    error
        A bound on the error of a mean in posterior sds, and of a cdf.
    evidence_error
        An estimate of the error of `log_normaliser`.
    """

    method: ClassVar[str]
    order: ClassVar[int]
    is_closed_form: ClassVar[bool] = False
    is_named: ClassVar[bool] = False
    nodes: Nodes
    log_normaliser: float
    error: float = 0.0
    evidence_error: float = 0.0

    @classmethod
    @abstractmethod
    def solve(cls, submodel: Submodel) -> Self:
        """Raises `NotConjugate`, with a clause that says why the rule does not apply."""

    @abstractmethod
    def weighted_nodes(self) -> tuple[np.ndarray, np.ndarray]:
        """The nodes x, and each one's share of the mass."""

    @abstractmethod
    def mix(self, quantity: Quantity) -> Distribution:
        """The quantity's distribution, averaged over the nodes."""

    @abstractmethod
    def marginal(self, name: str) -> Distribution:
        """Of an outer or an inner unknown."""

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Independent draws of the outer unknowns, as nodes x."""

    @abstractmethod
    def outer_uniforms(self, x: np.ndarray, rng: np.random.Generator) -> OuterUniforms:
        """Maps correct draws x to uniforms. A rule that knows no conditional cdfs gives more columns than axes."""

    @abstractmethod
    def maximise(self, function: NodeFunction, axes: np.ndarray, within_support: bool) -> np.ndarray:
        """The x at which a function of the flagged `axes` is highest, with NaN where no single value is.

        Unless it is `within_support`, a maximum at an end of the prior's support may only be where the search stopped.
        """

    @abstractmethod
    def description(self) -> str:
        """How the part was solved, to follow "Exact posterior, "."""

    def derivation(self) -> Iterator[Step]:
        """How the outer unknowns were dealt with, for `explain`."""
        yield from ()

    def is_costly(self, name: str) -> bool:
        """Whether each element of an unknown's marginal takes a noticeable time."""
        return False

    def weighted_draws(self, batch: int, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Nodes x and their log weights, for an average over the batches 0, 1, ... that each have `count` of them."""
        return self.draw(count, rng), np.zeros(count)

    def log_means(self, rows: RowLikelihood) -> np.ndarray:
        """The log of each row's posterior mean, or NaN where the rule's nodes cannot vouch for it."""
        return np.full(len(rows), np.nan)

    def missed_mass(self, x: np.ndarray) -> np.ndarray | None:
        """A place where another sampler's draws x have found mass that the rule has missed, if there is one."""
        return None

    def slices(self, x: np.ndarray) -> Iterator[Slice]:
        """The blocks at these nodes."""
        return self.nodes.slices(self.nodes.equivalent(x))

    def log_weight(self, x: np.ndarray) -> np.ndarray:
        """log p(outer unknowns, data) at each node."""
        likelihood = np.full(len(x), -np.inf)
        with np.errstate(all="ignore"):
            for piece in self.slices(x):
                likelihood[piece.nodes] = piece.log_likelihood
            return log_product(self.nodes.conditional.log_prior(self.nodes.point(x)), likelihood)

    def blocks_at(self, x: np.ndarray) -> Blocks:
        """The blocks at one node."""
        with np.errstate(all="ignore"):
            return self.nodes.conditional.at(self.nodes.point(x)).blocks

    @cached_property
    def heaviest(self) -> np.ndarray:
        """The node with the most mass."""
        x, weights = self.weighted_nodes()
        return x[weights.argmax()]
