"""The distribution of a new observation."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .. import limits
from ..conjugate.distributions import Categorical, Distribution
from ..conjugate.posterior import Posterior, nan_groups
from ..errors import ImproperPosterior, NoExactSolution
from ..graph.description import Variable
from ..graph.expression import Evaluator, Values
from ..labels import Labels
from ..links import forms
from ..links.forms import NotConjugate
from . import jumps
from .choice import Answer
from .contribute import with_pair
from .integrated import Integrated
from .keywords import column_labels
from .parameters import Parameters, plugged_in
from .problem import Problem, distribution_name, law_of
from .schema import schema_of

# A parameter may be undefined where the posterior has no more mass than this, as a rate is far out in a Normal's tail.
_NEGLIGIBLE_MASS = 1e-12


def predictive(answer: Answer, name: str, inputs: Values, one_row: bool) -> Distribution:
    """One marginal for each row of the `inputs`, or for each of the model's own rows if there are none."""
    problem = answer.seen.problem
    variable = problem.description.observed[name]
    if (law := law_of(variable)) is None or law.distribution is None:
        raise NoExactSolution(f"{name} is {distribution_name(variable)}, which has no predictive here. Try score().")
    parameters = Parameters.read(variable, law, problem.interpreter(inputs))
    _require_room(parameters)

    rows = _NewRows(answer, variable, parameters, inputs)
    try:
        steps = jumps.of_new_rows(problem, variable, inputs, answer.integrated) if answer.integrated else ()
        distribution: Any = answer.mixture(rows.given, steps)
    except NotConjugate as reason:
        raise NoExactSolution(f"The predictive of {name} has no closed form at these inputs: {reason}.") from None
    if nan_groups(distribution).any():
        raise _why_undefined(answer, variable)
    if one_row and distribution.batch_shape[:1] == (1,):
        distribution = distribution.map_parameters(lambda x: x[0])
    return _labelled(problem, name, distribution, bool(inputs))


def _require_room(parameters: Parameters) -> None:
    domains = parameters.law.parameters
    widths = [x.shape[-1] ** domains[key].ndim for key, x in parameters.forms.items() if x.shape]
    numbers = math.prod(parameters.rows_shape()) * max(widths, default=1)
    limits.require_within("numbers in this predictive", numbers, limits.MOST_NUMBERS, "Ask for fewer rows.")


def _why_undefined(answer: Answer, variable: Variable) -> ValueError:
    problem = answer.seen.problem
    for unknown in (x for x in problem.shapes if x in variable.parents):
        mask, needs = answer.improper(unknown)
        if mask.any():
            whole_ndim = problem.layout.spaces[unknown].whole_ndim
            where = problem.labels(unknown).some(mask.reshape(mask.shape + (1,) * whole_ndim))
            return ImproperPosterior(
                f"The predictive of {variable.name} rests on an improper posterior, that of {where}: {needs}"
            )
    return ValueError(f"the predictive of {variable.name} is undefined at these inputs")


@dataclass(frozen=True)
class _NewRows:
    """Rows to predict, with the `parameters` that their `inputs` give while every unknown is still a symbol."""

    answer: Answer
    variable: Variable
    parameters: Parameters
    inputs: Values

    def given(self, posterior: Posterior) -> Distribution:
        """The predictive at each node of the integrated unknowns, if there are any."""
        variable, problem = self.variable, self.answer.seen.problem
        fixed = self._where_defined(posterior.fixed)
        if variable.parents <= fixed.keys():
            evaluate = Evaluator(problem.values | dict(self.inputs) | dict(fixed), frozenset(fixed))
            plugged, _ = plugged_in(variable, evaluate, len(self.parameters.rows_shape()))
            return plugged if variable.parents else plugged.broadcast_to(posterior.batch + plugged.batch_shape)

        numeric = self.answer.conditional.numeric
        try:
            return _by_pair(posterior, variable, self.parameters)
        except NotConjugate:
            if not numeric:
                raise
        # These nodes share their values of the numeric unknowns.
        numbers = {name: fixed[name][0, ...] for name in numeric}
        interpret = problem.interpreter({**self.inputs, **numbers}, numeric)
        return _by_pair(posterior, variable, Parameters.read(variable, self.parameters.law, interpret))

    def _where_defined(self, nodes: Values) -> Values:
        """The nodes, with a typical one in place of any at which a parameter is undefined."""
        undefined = np.any([x.reshape(len(x), -1).any(axis=1) for x in self._undefined(nodes).values()], axis=0)
        if not undefined.any():
            return nodes
        nodes = {name: np.array(x) for name, x in nodes.items()}
        for name, x in nodes.items():
            x[undefined] = self._typical_node[name]
        return nodes

    @cached_property
    def _typical_node(self) -> Values:
        """The heaviest node, once it is clear that those with an undefined parameter do not matter."""
        assert isinstance(self.answer, Integrated)
        grid = self.answer.integral.grid
        nodes = self.answer.nodes.point(grid.x)
        for key, undefined in self._undefined(nodes).items():
            mass = np.tensordot(grid.weights, undefined, axes=1)
            if mass.max() > _NEGLIGIBLE_MASS:
                row = np.unravel_index(mass.argmax(), mass.shape)[:1]
                where = f"in row {row[0]}" if row and len(mass) > 1 else "at these inputs"
                unknowns = " and ".join(sorted(self.variable.parents & nodes.keys()))
                raise ValueError(
                    f"{self.variable.name} has no predictive {where}: its {key} must be "
                    f"{self.parameters.law.parameters[key].requirement}, and is not for values of {unknowns} that have "
                    f"a posterior probability of about {mass.max():.1g}"
                )
        return {name: x[grid.weights.argmax()] for name, x in nodes.items()}

    def _undefined(self, nodes: Values) -> dict[str, np.ndarray]:
        """For each parameter that varies with the nodes, where it leaves its domain: by node, and then by row."""
        problem, found = self.answer.seen.problem, {}
        evaluate = Evaluator(problem.values | dict(self.inputs) | dict(nodes), frozenset(nodes))
        for (key, domain), expression in zip(self.parameters.law.parameters.items(), self.variable.inputs, strict=True):
            if not expression.unknowns & nodes.keys():
                continue
            values = np.asarray(evaluate(expression), float)
            # The other unknowns have placeholders, which are valid as numbers but need not sum to one.
            can_test_domain = not domain.ndim or expression.unknowns <= nodes.keys()
            found[key] = ~(domain.contains(values) if can_test_domain else np.isfinite(values))
        return found


def _by_pair(posterior: Posterior, variable: Variable, parameters: Parameters) -> Distribution:
    # With the rows' axes in place on every link, an axis of nodes in front of them broadcasts as it should.
    rows = parameters.rows_shape()
    ndims = {key: domain.ndim for key, domain in parameters.law.parameters.items()}
    spread = {
        key: forms.broadcast(x, (1,) * (len(rows) + ndims[key])) if forms.is_link(x) else x  # type: ignore[arg-type]
        for key, x in parameters.forms.items()
    }
    return with_pair(variable, replace(parameters, forms=spread), lambda pair: pair.predict(posterior, **spread))


def _labelled(problem: Problem, name: str, distribution: Any, new_rows: bool) -> Distribution:
    labels = problem.labels(name, distribution.shape)
    dims, coords = list(labels.dims), list(labels.coords)
    if new_rows and distribution.batch_shape:
        coords[0] = np.arange(len(coords[0]))
    if distribution.event_ndim == 1 and (columns := column_labels(problem, name)) is not None:
        dims[-1], coords[-1] = (
            next(dim for dim in problem.coords if problem.index(dim) is columns),
            columns.to_numpy(),
        )
    categories = schema_of(problem).needs[name].categories
    if isinstance(distribution, Categorical) and categories and categories.dim in problem.coords:
        distribution = distribution.with_categories(problem.axis_labels(categories.dim, categories.length))
    return distribution.labelled(Labels(name, tuple(dims), tuple(coords)))
