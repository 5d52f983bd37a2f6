"""The distribution of a new observation."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayes_lecture import limits
from bayes_lecture.conjugate.blocks import Blocks, nan_groups
from bayes_lecture.data.contribute import with_pair
from bayes_lecture.data.keywords import column_labels
from bayes_lecture.distributions import Categorical, Distribution
from bayes_lecture.errors import ImproperPosterior, NoExactSolution
from bayes_lecture.labels import Labels
from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.graph.expression import Evaluator, NamedArrays
from bayes_lecture.model.links import forms
from bayes_lecture.model.links.forms import Form, Monomial, NotConjugate
from bayes_lecture.model.parameters import Parameters, plugged_in
from bayes_lecture.model.problem import Problem, distribution_name, law_of
from bayes_lecture.model.rows.schema import schema_of
from bayes_lecture.posterior.part import Part
from bayes_lecture.posterior.posterior import Posterior
from bayes_lecture.posterior.rule import Quantity
from bayes_lecture.posterior.sums.expressions import by_unknown, shared_states

# A parameter may be undefined where the posterior has no more mass than this, as a rate is far out in a Normal's tail.
_NEGLIGIBLE_MASS = 1e-12


def predictive(posterior: Posterior, name: str, inputs: NamedArrays, one_row: bool) -> Distribution:
    """One marginal for each row of the `inputs`, or for each of the model's own rows if there are none."""
    problem = posterior.problem
    variable = problem.description.observed[name]
    if (law := law_of(variable)) is None or law.distribution is None:
        raise NoExactSolution(f"{name} is {distribution_name(variable)}, which has no predictive here. Try score().")
    parameters = Parameters.read(variable, law, problem.interpreter(inputs))
    shape = _rows_shape(problem, variable, parameters, inputs)
    _require_room(parameters, shape)

    part = posterior.part_with(variable.parents)
    rows = _NewRows(part, variable, parameters, inputs, len(shape))
    sources = tuple(zip(variable.inputs, variable.parameter_ndims, strict=True))
    try:
        distribution = part.mix(Quantity(rows.given, sources, inputs))
    except NotConjugate as reason:
        raise NoExactSolution(f"The predictive of {name} has no closed form at these inputs: {reason}.") from None
    if nan_groups(distribution).any():
        raise _why_undefined(posterior, variable)
    if one_row and distribution.batch_shape[:1] == (1,):
        distribution = distribution.map_parameters(lambda x: x[0])
    return _labelled(problem, name, distribution, bool(inputs)).with_error(part.rule.error)


def _rows_shape(problem: Problem, variable: Variable, parameters: Parameters, inputs: NamedArrays) -> tuple[int, ...]:
    """A parameter that cannot be read as a link has rows too."""
    shapes = [parameters.rows_shape()]
    for (key, domain), expression in zip(parameters.law.parameters.items(), variable.inputs, strict=True):
        if key in parameters.blocked:
            shape = np.shape(problem.evaluate(expression, inputs))
            shapes.append(shape[: len(shape) - domain.ndim])
    return np.broadcast_shapes(*shapes)


def _require_room(parameters: Parameters, rows_shape: tuple[int, ...]) -> None:
    domains = parameters.law.parameters
    widths = [x.shape[-1] ** domains[key].ndim for key, x in parameters.forms.items() if x.shape]
    numbers = math.prod(rows_shape) * max(widths, default=1)
    limits.require_within("numbers in this predictive", numbers, limits.MOST_NUMBERS, "Ask for fewer rows.")


def _why_undefined(posterior: Posterior, variable: Variable) -> ValueError:
    problem = posterior.problem
    for unknown in (x for x in problem.shapes if x in variable.parents):
        mask, needs = posterior.improper(unknown)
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

    part: Part
    variable: Variable
    parameters: Parameters
    inputs: NamedArrays
    row_ndim: int

    def given(self, blocks: Blocks) -> Distribution:
        """The predictive at each node of the outer unknowns, if there are any."""
        variable, problem = self.variable, self.part.nodes.problem
        fixed = self._where_defined(blocks.fixed)
        if variable.parents <= fixed.keys():
            evaluate = Evaluator(problem.values | dict(self.inputs) | dict(fixed), frozenset(fixed))
            plugged, _ = plugged_in(variable, evaluate, self.row_ndim)
            return plugged if variable.parents else plugged.broadcast_to(blocks.batch + plugged.batch_shape)

        numeric = self.part.conditional.numeric | shared_states(problem, fixed)
        try:
            return _by_pair(blocks, variable, self.parameters)
        except NotConjugate:
            if not numeric:
                raise
        # These nodes share their values of the numeric unknowns.
        numbers = {name: fixed[name][0, ...] for name in numeric}
        interpret = problem.interpreter({**self.inputs, **numbers}, numeric)
        parameters = Parameters.read(variable, self.parameters.law, interpret)
        if parameters.blocked or any(map(forms.is_link, parameters.forms.values())):
            return _by_pair(blocks, variable, parameters)
        # In this state, no other unknown has a say.
        assert parameters.law.distribution is not None
        return parameters.law.distribution(**parameters.forms).broadcast_to(blocks.batch + parameters.rows_shape())

    def _where_defined(self, nodes: NamedArrays) -> NamedArrays:
        """The nodes, with a typical one in place of any at which a parameter is undefined."""
        undefined = np.any([x.reshape(len(x), -1).any(axis=1) for x in self._undefined(nodes).values()], axis=0)
        if not undefined.any():
            return nodes
        if summed := sorted(nodes.keys() - self.part.outer):
            raise ValueError(
                f"{self.variable.name} has no predictive at these inputs: a parameter is invalid for some values of "
                f"{' and '.join(summed)} that the posterior allows"
            )
        nodes = {name: np.array(x) for name, x in nodes.items()}
        for name, x in nodes.items():
            x[undefined] = self._typical_node[name]
        return nodes

    @cached_property
    def _typical_node(self) -> NamedArrays:
        """The heaviest node, once it is clear that those with an undefined parameter do not matter."""
        x, weights = self.part.rule.weighted_nodes()
        nodes = self.part.nodes.point(x)
        for key, undefined in self._undefined(nodes).items():
            mass = np.tensordot(weights, undefined, axes=1)
            if mass.max() > _NEGLIGIBLE_MASS:
                row = np.unravel_index(mass.argmax(), mass.shape)[:1]
                where = f"in row {row[0]}" if row and len(mass) > 1 else "at these inputs"
                unknowns = " and ".join(sorted(self.variable.parents & nodes.keys()))
                raise ValueError(
                    f"{self.variable.name} has no predictive {where}: its {key} must be "
                    f"{self.parameters.law.parameters[key].requirement}, and is not for values of {unknowns} that have "
                    f"a posterior probability of about {mass.max():.1g}"
                )
        return {name: x[weights.argmax()] for name, x in nodes.items()}

    def _undefined(self, nodes: NamedArrays) -> dict[str, np.ndarray]:
        """For each parameter that varies with the nodes, where it leaves its domain: by node, and then by row."""
        problem, found = self.part.nodes.problem, {}
        evaluate = Evaluator(problem.values | dict(self.inputs) | dict(nodes), frozenset(nodes))
        for (key, domain), expression in zip(self.parameters.law.parameters.items(), self.variable.inputs, strict=True):
            if not expression.unknowns & nodes.keys():
                continue
            values = np.asarray(evaluate(expression), float)
            # The other unknowns have placeholders, which are valid as numbers but need not sum to one.
            can_test_domain = not domain.ndim or expression.unknowns <= nodes.keys()
            found[key] = ~(domain.contains(values) if can_test_domain else np.isfinite(values))
        return found


def _by_pair(blocks: Blocks, variable: Variable, parameters: Parameters) -> Distribution:
    # With the rows' axes in place on every link, an axis of nodes in front of them broadcasts as it should.
    rows = parameters.rows_shape()
    ndims = {key: domain.ndim for key, domain in parameters.law.parameters.items()}
    spread = {
        key: forms.broadcast(x, (1,) * (len(rows) + ndims[key])) if forms.is_link(x) else x
        for key, x in parameters.forms.items()
    }
    parameters = replace(parameters, forms=spread)
    try:
        return with_pair(variable, parameters, lambda pair: pair.predict(blocks, **spread))
    except NotConjugate:
        switched = next((x for x in spread.values() if isinstance(x, Monomial) and len(x.unknowns) > 1), None)
        if switched is None or any(ndims.values()) or not math.prod(rows):
            raise

    def of_rows(own: Callable[[Form], Form]) -> Distribution:
        return _by_pair(blocks, variable, replace(parameters, forms={key: own(x) for key, x in spread.items()}))

    return by_unknown(forms.broadcast(switched, rows), of_rows)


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
