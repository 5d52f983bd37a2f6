"""The distribution of any function of the unknowns.

Each element is a formula in single numbers (`terms`). One in at most two independent numbers is integrated
(`integrated`), and any other is found from quasi-random draws (`sampled`). Either way, a moment is given only if the
formula and the unknowns' own tails show that it exists (`tails`).
"""

import math
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import batched

import cloudpickle
import numpy as np

from bayes_lecture.caching import remembered
from bayes_lecture.distributions import Distribution, Finite, concatenate
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.model.graph.expression import Expression

from . import integrated, sampled
from .distribution import Derived, Event, Table
from .line import Constant, Line
from .quantiles import Quantiles
from .scalars import Scalars
from .tails import Tails, tails_of
from .terms import Scalar, Term, Terms
from .ties import may_have_atoms, may_saturate

# So many elements are computed at once. If there are no more, draws take over from an integral that fails.
_AT_ONCE = 32
_MOST_VALUES = 1000
_MOST_TO_BOUND = 1000


class Functions:
    """What all the functions of one posterior share."""

    def __init__(self, scalars: Scalars) -> None:
        self.scalars, self.sampler = scalars, sampled.Sampler(scalars)

    def __reduce__(self) -> tuple[object, ...]:
        """Without the draws that it has kept."""
        return Functions, (self.scalars,)

    def distribution(self, terms: Sequence[Term], shape: tuple[int, ...]) -> Distribution:
        """Of these elements, with their `error` and those that are `improper` flagged."""
        with np.errstate(all="ignore"):
            function = _Function(self, terms)
            found = function.as_table() or Derived(np.arange(len(terms)))
        shaped = found.map_parameters(lambda x: x.reshape(shape + x.shape[1:]))
        return shaped._with(_source=function, error=function.error, improper=function.improper.reshape(shape))

    def bounds(self, expression: Expression) -> tuple[float, float]:
        """What none of its elements can pass, by their formulas. A large array is not taken apart just for this."""
        terms = Terms(self.scalars.problem)
        if any(math.prod(terms.shape(x)) > _MOST_TO_BOUND for x in expression.walk() if x.unknowns):
            return -np.inf, np.inf
        tails = [tails_of(term, self.scalars.tails) for term in terms.every(expression)]
        return min((x.low.at for x in tails), default=np.inf), max((x.high.at for x in tails), default=-np.inf)

    def can_integrate(self, term: Term) -> bool:
        if len(term.scalars) > 2 or any(x.whole is not None and x.name != "unknown" for x in term.walk()):
            return False
        are_independent = len(set(map(self.scalars.source, term.scalars))) == len(term.scalars)
        spaces, part_of = self.scalars.problem.layout.spaces, self.scalars.part_of
        are_exact = all(part_of[name].rule.error <= integrated.ERROR for name, _ in term.scalars)
        return are_independent and are_exact and not all(spaces[name].discrete for name, _ in term.scalars)

    @remembered
    def tabulated(self, scalar: Scalar) -> Quantiles | Finite:
        marginal = self.scalars.marginal(scalar)
        if isinstance(marginal, Finite):
            return marginal
        return Quantiles(marginal, self.scalars.part_of[scalar[0]].rule.is_closed_form)


class _Function:
    """The elements of one function, each computed when it is first needed."""

    def __init__(self, shared: Functions, terms: Sequence[Term]) -> None:
        self._shared, self._terms = shared, terms
        self.improper = np.array([any(map(shared.scalars.is_improper, x.scalars)) for x in terms], bool)
        self._lines: dict[int, Line] = {
            i: Constant(np.nan if term.scalars else term.number)
            for i, term in enumerate(terms)
            if self.improper[i] or not term.scalars
        }
        unknown = [i for i in range(len(terms)) if i not in self._lines]
        self._to_sample = {i for i in unknown if not shared.can_integrate(terms[i])}
        if len(unknown) <= _AT_ONCE:
            for i in set(unknown) - self._to_sample:
                try:
                    self.lines([i])
                except NoExactSolution:
                    self._to_sample.add(i)
            self.lines(unknown)
        self.error = sampled.ERROR if self._to_sample else integrated.ERROR

    def __reduce__(self) -> tuple[object, ...]:
        # Terms and integrals hold local functions, which the standard pickler cannot name.
        return _restored, (cloudpickle.dumps((self._shared, self._terms)),)

    @remembered
    def tails(self, element: int) -> Tails:
        return Tails() if self.improper[element] else tails_of(self._terms[element], self._shared.scalars.tails)

    @np.errstate(all="ignore")
    def lines(self, elements: list[int]) -> list[Line]:
        missing = [i for i in elements if i not in self._lines]
        for some in batched((i for i in missing if i in self._to_sample), _AT_ONCE):
            found = self._shared.sampler.lines([self._terms[i] for i in some], [*map(self.tails, some)])
            self._lines.update(zip(some, found, strict=True))
        for i in set(missing) - self._to_sample:
            scalars = {scalar: self._shared.tabulated(scalar) for scalar in self._terms[i].scalars}
            self._lines[i] = integrated.Integrated(self._terms[i], scalars)
        return [self._lines[i] for i in elements]

    @np.errstate(all="ignore")
    def require_steady(self, element: int, levels: np.ndarray) -> None:
        """Refuses a level at which rounding would decide the cdf."""
        term, [line] = self._terms[element], self.lines([element])
        if not term.is_discrete and not isinstance(line, Constant):
            nudges = line.nudges if isinstance(line, integrated.Integrated) else self._shared.sampler.nudges(term)
            nudges.require_steady_sides(term, levels)

    @remembered
    def may_be_rounded(self, element: int) -> bool:
        """Whether its point masses may be values that differ, and have rounded to one float."""
        term = self._terms[element]
        if not term.scalars or term.is_discrete:
            return False
        if not may_have_atoms(term):
            return True
        smooth = [x for step in term.walk() if may_have_atoms(step) for x in step.inputs if may_saturate(x)]
        lines = _Function(self._shared, smooth).lines(list(range(len(smooth))))
        return any(line.atoms[1].sum() > self.error / 10 for line in lines)

    @cached_property
    def as_numbers(self) -> "_Function":
        """With 0 and 1 for truth values. The moments of those take more work than a probability does."""
        if not any(term.dtype.kind == "b" for term in self._terms):
            return self
        as_float = partial(np.asarray, dtype=float)
        return _Function(self._shared, [Term("identity", (x,), as_float) if x.scalars else x for x in self._terms])

    def as_table(self) -> Distribution | None:
        """An `Event` or a `Table`, if each element takes one of a few values."""
        if not self._terms or not all(term.is_discrete for term in self._terms):
            return None
        every = list(range(len(self._terms)))
        if all(term.dtype.kind == "b" for term in self._terms):
            return Event(np.array([1 - line.cdf(np.zeros(1))[0] for line in self.lines(every)]), np.array(every))
        proper = np.flatnonzero(~self.improper).tolist()
        if any(math.isinf(self.tails(i).high.at - self.tails(i).low.at) for i in proper):
            return None
        atoms = [line.atoms for line in self.lines(every)]
        if any(len(values) > _MOST_VALUES or abs(masses.sum() - 1) > self.error for values, masses in atoms):
            return None
        tables = [Finite.tally(values[None], masses[None] / masses.sum()) for values, masses in atoms]
        width = max(len(values) for values, _ in atoms)
        joined = concatenate([table.widened(width) for table in tables])
        return Table(joined.values, joined.p, np.array(every))


def _restored(state: bytes) -> _Function:
    return _Function(*cloudpickle.loads(state))
