"""The closed-form posterior of some unknowns, given the others. With no others, it is the whole answer."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..conjugate.families import Prior
from ..conjugate.posterior import Posterior
from ..conjugate.statistics import Statistic
from ..domains import BadValue
from ..graph.expression import Evaluator, Values
from ..links.forms import NotConjugate
from .contribute import reduce_rows
from .priors import gaussian_rows, is_gaussian, jeffreys_factors, read_prior
from .problem import distribution_name, law_of
from .seen import Seen
from .unreduced import KeptRows

# The size of the largest array that one batch of nodes makes.
_NUMBERS_AT_ONCE = 2**20


@dataclass(frozen=True)
class Slice:
    """The conditional posterior at some `nodes`, and where the priors' parameters are `valid`."""

    posterior: Posterior
    valid: Any
    nodes: np.ndarray = field(default_factory=lambda: np.zeros(0, int))

    @property
    def log_likelihood(self) -> np.ndarray:
        """log p(data | fixed unknowns)."""
        return np.broadcast_to(np.where(self.valid, self.posterior.log_normaliser, -np.inf), self.posterior.batch)


class Conditional:
    """The unknowns that are not `fixed`, given those that are.

    Statistics are shared by all nodes where they exist. Some links are conjugate only once a fixed unknown is a
    number, such as a * exp(-k * x) in k. Those are read again for each value of the `numeric` unknowns.
    """

    def __init__(self, seen: Seen, fixed: frozenset[str] = frozenset(), numeric: frozenset[str] = frozenset()) -> None:
        self.seen, self.fixed, self.numeric, self.problem = seen, fixed, numeric, seen.problem
        problem, unknowns = self.problem, self.problem.description.unknowns
        for name in sorted(fixed):
            if free := sorted(unknowns[name].parents - fixed):
                raise NotConjugate(f"the prior of {name} depends on {' and '.join(free)}")
        self.free = {name: variable for name, variable in unknowns.items() if name not in fixed}
        if ("jeffreys", fixed) not in problem.memo:
            problem.memo["jeffreys", fixed] = jeffreys_factors(problem, fixed)
        self.exponents, self.constant = problem.memo["jeffreys", fixed]

        self.reread: list[Any] = [x for x in seen if isinstance(x, KeptRows) and x.unknowns - fixed]
        self.statistics = [x for x in seen if not any(x is y for y in self.reread)]
        for kept in self.reread:
            if not kept.unknowns & numeric:
                raise NotConjugate(kept.reason)
        self.rows: dict[str, Statistic | None] = {}
        for name, variable in self.free.items():
            try:
                if is_gaussian(variable):
                    self.rows[name] = gaussian_rows(problem, variable)
            except NotConjugate:
                if not variable.parents & numeric:
                    raise
                self.rows[name] = None
        self._step = 0
        self._memo: dict[Any, Any] = {}

    def at(self, point: Values, batch: tuple[int, ...] = ()) -> Slice:
        """The posterior at one point of the fixed unknowns, or at a `batch` that shares its numeric ones."""
        problem = self.problem
        nodes = point if batch else {name: np.asarray(x)[None] for name, x in point.items()}
        numbers = {name: nodes[name][0, ...] for name in self.numeric}
        priors, valid = {}, np.array(True)
        for name, variable in self.free.items():
            exponent = self.exponents.get(name)
            if name in self.rows:
                rows = self.rows[name] or gaussian_rows(problem, variable, numbers)
                space, law = problem.layout.spaces[name], law_of(variable)
                priors[name] = Prior(name, space, distribution_name(variable), law, rows=rows, exponent=exponent)
                continue
            priors[name], allowed = read_prior(problem, variable, exponent, nodes)
            valid = valid & allowed
            if variable.parents and priors[name].distribution is not None and not batch:
                priors[name] = priors[name].at_first_node()
        statistics = self.statistics + [
            statistic
            for kept in self.reread
            for rows in kept.batches
            for statistic in reduce_rows(problem, kept.variable, rows, numbers)
        ]
        # Rows that are read again may involve other elements each time, as they do on either side of a changepoint.
        posterior = Posterior(problem.layout, priors, statistics, point, batch, {} if self.numeric else self._memo)
        return Slice(posterior, valid if batch else np.reshape(valid, ()))

    def log_prior(self, nodes: Values) -> Any:
        """Of the fixed unknowns, with the Potentials that involve no others."""
        terms = [x for x in self.problem.description.potentials.values() if x.unknowns <= self.fixed]
        terms += [self.problem.log_density(name) for name in sorted(self.fixed)]
        evaluate = Evaluator(self.problem.values | dict(nodes), self.fixed)
        values = ((np.asarray(evaluate(term)), int(bool(term.unknowns))) for term in terms)
        return self.constant + sum(x.sum(axis=tuple(range(lead, x.ndim))) for x, lead in values)

    def slices(self, nodes: Values) -> Iterator[Slice]:
        """The posterior at all `nodes`, in pieces of bounded memory. Nodes with invalid parameters may be left out."""
        for left in self._sharing_numbers(nodes):
            while len(left):
                # One node is measured before a batch of them is sized.
                part, left = np.split(left, [self._step or 1])
                try:
                    with np.errstate(all="ignore"):
                        solved = self.at({name: x[part] for name, x in nodes.items()}, part.shape)
                except (BadValue, np.linalg.LinAlgError):
                    if self.numeric:
                        break
                    raise
                self._step = self._step or max(_NUMBERS_AT_ONCE // self._numbers_per_node(solved.posterior), 1)
                yield replace(solved, nodes=part)

    def _sharing_numbers(self, nodes: Values) -> list[np.ndarray]:
        count = len(next(iter(nodes.values())))
        if not self.numeric:
            return [np.arange(count)]
        numbers = np.hstack([nodes[name].reshape(count, -1) for name in self.numeric])
        _, kind, sizes = np.unique(numbers, axis=0, return_inverse=True, return_counts=True)
        return np.split(np.argsort(kind, kind="stable"), np.cumsum(sizes)[:-1])

    def _numbers_per_node(self, posterior: Posterior) -> int:
        # A row that is a vector has a covariance matrix.
        batches = [
            (x.variable.event_ndim, rows.values)
            for x in self.statistics
            if isinstance(x, KeptRows)
            for rows in x.batches
        ]
        kept = sum(4 * y.size * (y.shape[-1] if event_ndim else 1) for event_ndim, y in batches)
        return 16 + kept + self.problem.layout.size + sum(block.numbers_per_node for block in posterior.blocks)
