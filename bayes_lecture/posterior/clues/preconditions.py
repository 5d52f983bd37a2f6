"""What quadrature must know about the integrated unknowns before it starts, and what rules it out."""

from collections.abc import Iterator, Sequence

import numpy as np

from bayes_lecture.data.reduced import own_rows
from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.graph.expression import Expression
from bayes_lecture.model.graph.owners import row_by_row
from bayes_lecture.model.problem import Problem, distribution_name
from bayes_lecture.posterior.conditional import Conditional
from bayes_lecture.posterior.nodes import Nodes
from bayes_lecture.posterior.outer_unknowns import typical_value
from bayes_lecture.posterior.submodel import Submodel
from bayes_lecture.posterior.switches import INEQUALITIES
from bayes_lecture.quadrature import layers
from bayes_lecture.quadrature.coordinates import Interval
from bayes_lecture.quadrature.grid import Unresolved
from bayes_lecture.quadrature.integral import Integral, Integrand
from bayes_lecture.quadrature.scans import Clues

from .formula import Formula, Term
from .obstacle import NotIntegrable

_PERIODIC = ("sin", "cos", "tan", "mod")
# PyMC draws these through other distributions, but writes out a density for each.
_NORMALISED = ("TruncatedRV", "HalfCauchyRV", "HalfStudentTRV", "KumaraswamyRV", "AsymmetricLaplaceRV", "ExGaussianRV")


def notable_numbers(submodel: Submodel, names: Sequence[str]) -> np.ndarray:
    """Values near which a narrow peak may hide: the data, their centres, and the numbers in the priors."""
    problem = submodel.problem
    nodes = [node for name in names for node in problem.log_density(name).walk()]
    arrays = [problem.evaluate(node) for node in nodes if node.kind in ("constant", "data")]
    batches = [*own_rows(problem).items(), *submodel.reduced.latest.items()]
    observed = [rows.values[np.isfinite(rows.values)] for name, rows in batches if name in submodel.observed]
    arrays += observed + [np.array([y.mean(), y.min() / 2 + y.max() / 2]) for y in observed if y.size]
    flat = [np.ravel(x) for x in arrays if isinstance(x, np.ndarray | np.number)]
    numbers = np.concatenate([np.zeros(1), *(x[:: x.size // 2000 + 1] for x in flat)], dtype=float)
    # A vast number may be a rate, whose scale no scan reaches.
    return np.concatenate([numbers, 1 / numbers[np.isfinite(numbers) & (np.abs(numbers) > 1e12)]])


def require_countable_peaks(submodel: Submodel, names: frozenset[str]) -> None:
    """A frequency has a peak in every period, and a scan that is too coarse for them finds false ones."""
    problem, roots = submodel.problem, list(submodel.potentials.values())
    for name, variable in (submodel.unknowns | submodel.observed).items():
        custom = variable.distribution.startswith("CustomDist") and variable.parents & names
        roots += [problem.log_density(name)] if custom else variable.inputs
    for node in (node for root in roots for node in _with_bodies(root) if node.kind == "elementwise"):
        if node.name in _PERIODIC and node.unknowns & names:
            raise NotIntegrable(
                f"{min(node.unknowns & names)} passes through {node.name}, which can make countless peaks"
            )


def _with_bodies(root: Expression) -> Iterator[Expression]:
    for node in root.walk():
        yield node
        for output in node.body:
            yield from _with_bodies(output)


def has_plain_density(variable: Variable) -> bool:
    """Whether a prior is one of PyMC's own, and not built from others."""
    is_elementary = bool(variable.op) and variable.parameters is not None and "Custom" not in variable.op
    return is_elementary or bool(variable.pieces) or variable.op in _NORMALISED


def has_fixed_interval(variable: Variable) -> bool:
    """Whether each element ranges between two numbers, whatever the other elements and unknowns are."""
    moves = any(not isinstance(bound, float) and bound.unknowns for bound in variable.bounds)
    return not (moves or variable.ordered or variable.zero_sum_ndim)


def require_density(nodes: Nodes, name: str, numbers: np.ndarray) -> None:
    """A prior that is built from others may have point masses, or be improper, and its log density does not say."""
    problem = nodes.problem
    variable = problem.description.unknowns[name]
    if has_plain_density(variable):
        return
    try:
        is_whole = np.all(np.abs(Integral(_prior_alone(nodes, name, numbers)).grid.log_totals) < 1e-6)
    except Unresolved:
        is_whole = np.False_
    require_whole(variable, bool(is_whole))


def require_whole(variable: Variable, is_whole: bool) -> None:
    """`is_whole` says whether its prior's density was found to integrate to 1."""
    if not is_whole or variable.op == "CensoredRV":
        raise NotIntegrable(
            f"the {distribution_name(variable)} prior of {variable.name} has a point mass, or does not integrate to 1. "
            "Write an improper prior as pm.Flat and a Potential"
        )


def _prior_alone(nodes: Nodes, name: str, numbers: np.ndarray) -> Integrand:
    problem = nodes.problem
    parents = {parent: typical_value(problem, parent) for parent in problem.description.unknowns[name].parents}
    term = Term(row_by_row(problem.log_density(name)), parents)
    formula = Formula(problem, [name], [term], [], nodes.groups, nodes.groups_of)

    def log_density(x: np.ndarray) -> np.ndarray:
        terms = problem.evaluate(term.root, parents | problem.layout.split(x, [name]), frozenset([name]))
        return np.broadcast_to(terms, (len(x), *terms.shape[1:])).reshape(len(x), nodes.groups, -1).sum(axis=-1)

    padding = typical_value(problem, name).reshape(nodes.groups, -1)
    return Integrand(
        layers.of_points(log_density, padding),
        intervals_of(nodes, [name]),
        Clues(numbers, formula.ingredients, nodes.groups),
        layers.of_points(formula.explains, padding),
    )


def intervals_of(nodes: Nodes, names: Sequence[str]) -> tuple[Interval, ...]:
    """The support of each axis. Groups share one, and any narrower one of their own is an edge of their density."""
    lower, upper = bounds_by_axis(nodes.problem, names).reshape(2, nodes.groups, -1)
    return tuple(map(Interval, lower.min(axis=0).tolist(), upper.max(axis=0).tolist()))


def bounds_by_axis(problem: Problem, names: Sequence[str]) -> np.ndarray:
    """Those of several unknowns laid end to end, as (end, axis)."""
    return np.hstack([np.reshape(bounds_of(problem, name), (2, -1)) for name in names])


def bounds_of(problem: Problem, name: str) -> list[np.ndarray]:
    """The ends of each element's support. One that depends on another unknown counts as infinite."""
    space, ends = problem.layout.spaces[name], []
    declared = (0.0, 1.0) if space.simplex else problem.description.unknowns[name].bounds
    for bound, infinity in zip(declared, (-np.inf, np.inf), strict=True):
        value = bound if isinstance(bound, float) else infinity if bound.unknowns else problem.evaluate(bound)
        ends.append(np.broadcast_to(np.asarray(value, float), space.shape))
    if np.any(ends[0] >= ends[1]):
        raise ValueError(f"the lower bound of {name} must be less than its upper bound")
    return ends


def require_fixed_edges(conditional: Conditional) -> None:
    """A jump that moves with a discrete unknown lies somewhere else in each state, and the sum hides where."""
    submodel, problem = conditional.submodel, conditional.problem
    discrete = {name for name, variable in submodel.unknowns.items() if variable.discrete}
    if not discrete:
        return
    pending = [*submodel.potentials.values(), *map(problem.log_density, submodel.unknowns | submodel.observed)]
    visited = set(pending)
    while pending:
        node = pending.pop()
        if node.is_step(*INEQUALITIES) and node.unknowns & discrete and node.unknowns & conditional.outer:
            outer, summed = min(node.unknowns & conditional.outer), min(node.unknowns & discrete)
            raise NotIntegrable(f"the density may jump at values of {outer} that depend on {summed}")
        operands = node.inputs[:1] if node.name == "a parameter check" else node.operands
        pending += [x for x in operands if x not in visited]
        visited.update(operands)
