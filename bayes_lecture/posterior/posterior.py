"""A posterior: the product of its independent parts."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from bayes_lecture.arguments import not_one_of
from bayes_lecture.caching import remembered
from bayes_lecture.conjugate.blocks import nan_groups
from bayes_lecture.conjugate.families import Block
from bayes_lecture.conjugate.statistics.base import Point
from bayes_lecture.data.new_rows import require_current
from bayes_lecture.data.reduced import ReducedModel
from bayes_lecture.distributions import Distribution, Finite
from bayes_lecture.distributions.left_out import PartlySummed
from bayes_lecture.errors import ImproperPosterior, NoExactSolution
from bayes_lecture.limits import in_slices
from bayes_lecture.model.categories import categories_of
from bayes_lecture.model.graph.expression import Expression
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.model.potentials import unclear_priors

from . import derived, optima
from .estimates import WHY_NO_MAP, WHY_NO_MLE, Estimates
from .functions.function import Functions
from .functions.integrated import ERROR
from .functions.scalars import Scalars
from .functions.terms import Terms
from .part import Part
from .plan import plan, solve_part
from .priors import plain_prior
from .rule import Rule
from .rules import RULES
from .submodel import Submodel

_POLES = ("true_divide", "reciprocal", "power")


class Posterior:
    """The exact posterior of a reduced model. Users hold it through a `Solution`.

    Raises `NoExactSolution` if none of the `rules` can solve some part.
    """

    def __init__(self, reduced: ReducedModel, rules: Sequence[type[Rule]] = RULES) -> None:
        require_current(reduced)
        self.reduced, self.problem = reduced, reduced.problem
        self.parts = plan(reduced, rules)
        self.part_of = {name: part for part in self.parts for name in part.names}
        if self.error > self.problem.tolerance:
            reached, wanted = f"{self.error:.2g}", f"{self.problem.tolerance:g}"
            raise NoExactSolution(f"This model is integrated to within {reached}, which misses the tolerance {wanted}.")

    def __getstate__(self) -> dict[str, object]:
        """Without the marginals that it remembers, since those that are pickled refer back to it."""
        return {name: getattr(self, name) for name in ("reduced", "problem", "parts", "part_of")}

    @classmethod
    def in_closed_form(cls, reduced: ReducedModel) -> "Posterior":
        """Refuses at once what would take a search."""
        return cls(reduced, RULES[:1])

    @property
    def names(self) -> list[str]:
        """The unknowns, in the model's order."""
        return list(self.problem.shapes)

    @property
    def method(self) -> str:
        """That of the least exact part."""
        return max((part.rule for part in self.parts), key=lambda rule: rule.order).method

    @property
    def error(self) -> float:
        """A bound on the error of a mean in posterior sds, of a cdf, and of the log evidence."""
        rules = [part.rule for part in self.parts]
        return max(sum(rule.evidence_error for rule in rules), *(rule.error for rule in rules))

    @cached_property
    def named_blocks(self) -> dict[str, Block]:
        """The unknowns whose posterior is one conjugate block, and no mixture of several, each with that block."""
        closed = (part.typical_blocks for part in self.parts if part.rule.is_named)
        return {name: block for blocks in closed for name, block in blocks.block_of.items()}

    @property
    def is_all_named(self) -> bool:
        return all(part.rule.is_named for part in self.parts)

    @cached_property
    def log_normaliser(self) -> float:
        """log ∫ prior × likelihood, also under an improper prior."""
        of_known_rows = sum(x.log_likelihood({}) for x in self.reduced if not x.unknowns)
        return float(self.constant_potentials + of_known_rows + sum(part.rule.log_normaliser for part in self.parts))

    @property
    def constant_potentials(self) -> float:
        """The sum of the Potentials that belong to no part."""
        potentials = self.problem.description.potentials.values()
        return float(sum(np.sum(self.problem.evaluate(x)) for x in potentials if not x.unknowns))

    @property
    def log_evidence(self) -> float | None:
        return None if self.problem.unnormalised_unknowns else self.log_normaliser

    def part_with(self, names: Iterable[str]) -> Part:
        """The part that holds all these unknowns. Parts that a Deterministic combines are solved again as one."""
        parts = {self.part_of[name] for name in names} or {self.parts[0]}
        return parts.pop() if len(parts) == 1 else self._joined(frozenset[str]().union(*(x.names for x in parts)))

    @remembered
    def _joined(self, names: frozenset[str]) -> Part:
        try:
            return solve_part(Submodel(self.reduced, names))
        except NoExactSolution:
            raise NotConjugate("a combination of independent unknowns") from None

    def improper(self, name: str) -> tuple[np.ndarray, str]:
        """Which of an unknown's groups are still improper, and what they need."""
        return self.part_of[name].improper(name)

    def require_proper(self) -> None:
        for name in self.names:
            if self.improper(name)[0].any():
                self.marginal(name).require_proper()

    @remembered
    def marginal(self, name: str) -> Distribution:
        """Of an unknown or a Deterministic: labelled, and flagged where it is improper."""
        deterministics = self.problem.description.deterministics
        if name in deterministics:
            return self.of_expression(deterministics[name], name)
        if name not in self.part_of:
            raise KeyError(not_one_of(name, [*self.names, *deterministics]))
        marginal = self.part_of[name].rule.marginal(name)
        if isinstance(marginal, Finite):
            marginal = marginal.with_categories(categories_of(self.problem, name))
        return self.labelled(marginal, name, [name])

    def labelled(self, marginal: Distribution, name: str, sources: Sequence[str]) -> Distribution:
        """With the labels of the variable `name`, and the error and the impropriety of the unknowns behind it."""
        reasons = (self.improper(source)[1] for source in sources)
        reason = next(filter(None, reasons), "")
        improper = nan_groups(marginal) if reason and marginal.improper is None else marginal.improper
        error = max([marginal.error, *(self.part_of[source].rule.error for source in sources)])
        return marginal.labelled(self.problem.labels(name, marginal.shape), improper, reason).with_error(error)

    def of_expression(self, expression: Expression, name: str) -> Distribution:
        """Of any function of the unknowns, labelled as the variable `name`."""
        marginal = self.in_named_form(expression)
        if marginal is None:
            terms = Terms(self.problem)
            marginal = self.functions.distribution(terms.every(expression), terms.shape(expression))
        elif isinstance(marginal, PartlySummed) and marginal.left_out:
            marginal = marginal.bounded_by(*self.functions.bounds(expression))
        if isinstance(marginal, Finite):
            marginal = marginal.with_categories(categories_of(self.problem, name))
        return self.labelled(marginal, name, sorted(expression.unknowns))

    @remembered
    def in_named_form(self, expression: Expression) -> Distribution | None:
        """An expression's marginal, if it is a named distribution or a mixture of such."""
        parts = {self.part_of[name] for name in expression.unknowns}
        # Two integrals are not done again as one, which is slow and may be less exact.
        if sum(not part.rule.is_closed_form for part in parts) > 1:
            return None
        # Nodes that reach only as far as the mass cannot tell whether a pole beyond it leaves a mean.
        # A kernel's own division, by its length scale, makes none.
        has_kernel = any(part.conditional.numeric for part in parts)
        in_kernels = {x for root in expression.walk() if has_kernel and root.kind == "cholesky" for x in root.walk()}
        steps = (x for x in expression.walk() if x.is_step(*_POLES) and x not in in_kernels)
        divisors = (x.inputs[-1 if x.name == "true_divide" else 0] for x in steps)
        if any(self.part_of[name].rule.error > ERROR for x in divisors for name in x.unknowns):
            return None
        try:
            return derived.marginal_of(expression, self.problem, self.part_with)
        except (NotConjugate, NoExactSolution):
            return None

    @cached_property
    def functions(self) -> Functions:
        return Functions(Scalars(self.problem, self.part_of, self.marginal))

    def proper_marginal(self, name: str) -> Distribution:
        """As `marginal`, but refused if no group of it is proper."""
        marginal = self.marginal(name)
        if marginal.improper is not None and marginal.improper.all():
            marginal.require_proper()
        return marginal

    @cached_property
    def without_data(self) -> "Posterior":
        """The joint prior."""
        for series in self.problem.description.gaps:
            raise NoExactSolution(
                f"The prior cannot be parted from the data, since {series} has missing values. "
                f"For the prior, solve the model with {series} unobserved."
            )
        return Posterior(self.reduced.emptied())

    def prior(self, name: str) -> Distribution:
        """An unknown's prior, with any unknowns that it depends on integrated out."""
        problem = self.problem
        if (plain := plain_prior(problem, name)) is not None:
            if (categories := categories_of(problem, name)) is not None:
                plain = Finite(np.arange(len(categories)), plain.parameters["p"]).with_categories(categories)
            return plain.labelled(problem.labels(name))
        if flat := [x for x in problem.flat_unknowns if x in problem.ancestors(name)]:
            raise ImproperPosterior(
                f"The prior of {name} is improper, since {flat[0]} is flat, so it is no distribution."
            )
        if potential := unclear_priors(problem).get(name):
            raise NoExactSolution(
                f"The prior of {name} is unclear, since the Potential {potential} may be part of it or of the "
                "likelihood. To count it as prior, solve the model without its observed variables."
            )
        return self.without_data.proper_marginal(name)

    @cached_property
    def mle(self) -> Estimates:
        return Estimates(self.problem, self.parts, optima.maximum_likelihood, "MLE", WHY_NO_MLE)

    @cached_property
    def map(self) -> Estimates:
        return Estimates(self.problem, self.parts, optima.joint_mode, "MAP estimate", WHY_NO_MAP)

    def log_density(self, point: Point) -> float:
        """The normalised joint log density at one point of all the unknowns."""
        return self.log_densities({name: np.asarray(point[name])[None] for name in self.names}).item()

    def log_densities(self, points: Point) -> np.ndarray:
        """The same at values along a first axis."""
        with np.errstate(all="ignore"):
            return np.asarray(sum(part.log_densities(points) for part in self.parts))

    def typical_point(self) -> dict[str, np.ndarray]:
        """A point of high density that is never on the boundary."""
        point: dict[str, np.ndarray] = {}
        for part in self.parts:
            point |= part.typical_blocks.interior() | part.nodes.point(part.rule.heaviest)
        return point

    def draw(self, count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Independent draws of all the unknowns, along a first axis."""
        found: dict[str, np.ndarray] = {}
        for some in in_slices(count, self.problem.layout.size):
            for part in self.parts:
                for name, values in part.draw(some.stop - some.start, rng).items():
                    if name not in found:
                        found[name] = np.empty((count, *values.shape[1:]), values.dtype)
                    found[name][some] = values
        return found

    def draw_one(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        return {name: values[0, ...] for name, values in self.draw(1, rng).items()}
