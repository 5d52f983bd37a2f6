"""The distribution of a new observation, or of a Deterministic at new inputs."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayes_lecture import domains, limits
from bayes_lecture.arguments import require_among
from bayes_lecture.columns import as_numbers, require_same_rows
from bayes_lecture.conjugate.blocks import Blocks, nan_groups
from bayes_lecture.data.contribute import with_pair
from bayes_lecture.data.keywords import column_labels, resolve
from bayes_lecture.data.new_rows import inputs_to_predict
from bayes_lecture.data.pairing import require_model_order
from bayes_lecture.distributions import Categorical, Distribution, Univariate
from bayes_lecture.distributions.blend import with_atoms
from bayes_lecture.errors import ImproperPosterior, NoExactSolution
from bayes_lecture.labels import Labels
from bayes_lecture.model import laws
from bayes_lecture.model.graph.compounds import Compound, compound_of
from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.graph.expression import Evaluator, Expression, NamedArrays, at_data
from bayes_lecture.model.links import forms
from bayes_lecture.model.links.forms import Form, NotConjugate
from bayes_lecture.model.parameters import Parameters, plugged_in
from bayes_lecture.model.problem import Problem, distribution_name, law_of
from bayes_lecture.model.rows.schema import schema_of
from bayes_lecture.posterior.part import Part
from bayes_lecture.posterior.posterior import Posterior
from bayes_lecture.posterior.rule import Quantity
from bayes_lecture.posterior.sums.expressions import by_unknown, is_switched, shared_states

from .compound_rows import plugged_into, sources_of

# A parameter may be undefined where the posterior has no more mass than this, as a rate is far out in a Normal's tail.
_NEGLIGIBLE_MASS = 1e-12
_COMPOUND_REQUIREMENT = "each parameter must be valid, with some probability between any bounds"

TRIALS = "trials"
"""The keyword that asks a Bernoulli for its successes in several trials, unless its rows read a `pm.Data` so named."""


def predict(posterior: Posterior, keyword: str, table: object, data: Mapping[str, object]) -> Distribution:
    """`Solution.predictive`."""
    problem, description = posterior.problem, posterior.problem.description
    name = _named(problem, keyword)
    if table is None and not data:
        # Missing rows ask for a forecast, at the inputs that the model gives them.
        if name in description.gaps:
            return posterior.marginal(name)
        if name in description.observed and np.isnan(problem.evaluate(description.observed[name].value)).any():
            return predictive(posterior, name, {}, one_row=False)
    counts_successes = TRIALS in data and _takes_trials(problem, name)
    if table is not None:
        data = _with_table(problem, name, table, data, counts_successes)
    require_same_rows(data)
    data = dict(data)
    trials = _trials(problem, name, data.pop(TRIALS)) if counts_successes else None

    reduced, inputs, one_row = inputs_to_predict(posterior.reduced, name, data)
    if reduced is not posterior.reduced:
        posterior = Posterior(reduced)
    if name in description.observed:
        return predictive(posterior, name, inputs, one_row, trials)
    marginal = posterior.of_expression(at_data(description.deterministics[name], inputs), name)
    if marginal.improper is not None:
        raise _why_undefined(posterior, name, description.deterministics[name].unknowns)
    return _labelled(posterior.problem, name, marginal, inputs, one_row)


def _named(problem: Problem, keyword: str) -> str:
    """The observed variable or the Deterministic, which may be named without its sub-model."""
    description = problem.description
    names = [*description.observed, *description.deterministics]
    matches = [keyword] if keyword in names else [name for name in names if name.endswith(f"::{keyword}")]
    name = matches[0] if len(matches) == 1 else keyword if keyword in problem.shapes else resolve(problem, keyword)
    require_among([name], names, "the observed variables and Deterministics")
    return name


def _takes_trials(problem: Problem, name: str) -> bool:
    variable = problem.description.observed.get(name)
    is_coin = variable is not None and law_of(variable) is laws.BERNOULLI
    return is_coin and variable is not None and all(x.rpartition("::")[2] != TRIALS for x in variable.data)


def _trials(problem: Problem, name: str, given: object) -> np.ndarray:
    require_model_order(problem, name, TRIALS, given)
    trials = as_numbers(TRIALS, given)
    domains.COUNT.require(TRIALS, trials)
    if 0 < trials.ndim < problem.description.observed[name].inputs[0].ndim:
        raise ValueError(
            f"{TRIALS} could run along any axis of {name}. Give one number, or an array with all its axes."
        )
    return trials


def _with_table(
    problem: Problem, name: str, table: object, data: Mapping[str, object], counts_successes: bool
) -> dict[str, object]:
    # Arrow's readers are slow to import.
    from bayes_lecture.data.streams import inputs_in_table
    from bayes_lecture.tables import without_options

    data = dict(data)
    own = {TRIALS: data.pop(TRIALS)} if counts_successes else {}
    if np.ndim(own.get(TRIALS, 0)):  # type: ignore[arg-type]
        raise ValueError(f"{TRIALS} has a value for each row. Beside a table, name a column: {TRIALS}='column'.")
    with without_options():
        return own | inputs_in_table(problem, name, table, data, {k: x for k, x in own.items() if isinstance(x, str)})


def predictive(
    posterior: Posterior, name: str, inputs: NamedArrays, one_row: bool, trials: np.ndarray | None = None
) -> Distribution:
    """One marginal for each row of the `inputs`, or for each of the model's own rows if there are none.

    With `trials`, a Bernoulli's successes in that many are counted.
    """
    variable = posterior.problem.description.observed[name]
    if variable.pieces:
        raise NoExactSolution(
            f"{name} is one whole series, which has no predictive for a second one. To forecast it, end its values "
            "with NaN, and ask for the series by its own name."
        )
    if trials is not None:
        both = (Expression("constant", "", trials.ndim, value=trials), *variable.inputs)
        variable = replace(variable, op=laws.BINOMIAL.op, parameters=both, parameter_ndims=(0, 0), inputs=both)
    part = posterior.part_with(variable.parents)
    distribution = (_of_law if law_of(variable) else _of_compound)(posterior, part, variable, inputs)
    return _labelled(posterior.problem, name, distribution, inputs, one_row).with_error(part.rule.error)


def _of_compound(posterior: Posterior, part: Part, variable: Variable, inputs: NamedArrays) -> Distribution:
    """Truncated, censored or mixed. No family updates such rows, so all their unknowns are fixed at a node."""
    problem, name = posterior.problem, variable.name
    compound = compound_of(problem.description, name)
    try:
        sources = tuple(sources_of(compound))
        shapes = [np.shape(problem.evaluate(x, inputs))[: max(x.ndim - own_ndim, 0)] for x, own_ndim in sources]
        shape = np.broadcast_shapes(*shapes)
        rows = _CompoundRows(part, variable, inputs, len(shape), compound)
        example, valid = rows.at(posterior.typical_point(), batched=False)
        if not valid.all():
            raise ValueError(f"{name} has no predictive at these inputs: {_COMPOUND_REQUIREMENT}")
        mixed = part.mix(Quantity(rows.given, sources, inputs)) if variable.parents else example
    except NotConjugate as obstacle:
        raise NoExactSolution(f"{name} has no predictive here, as it involves {obstacle}. Try score().") from None
    assert isinstance(mixed, Univariate)
    return with_atoms(mixed, example)


def _of_law(posterior: Posterior, part: Part, variable: Variable, inputs: NamedArrays) -> Distribution:
    problem, name, law = posterior.problem, variable.name, laws.LAWS[variable.op]
    if law.distribution is None:
        raise NoExactSolution(f"{name} is {distribution_name(variable)}, which has no predictive here. Try score().")
    parameters = Parameters.read(variable, law, problem.interpreter(inputs))
    shape = _rows_shape(problem, variable, parameters, inputs)
    _require_room(parameters, shape)

    rows = _PlainRows(part, variable, inputs, len(shape), parameters)
    sources = tuple(zip(variable.inputs, variable.parameter_ndims, strict=True))
    try:
        distribution = part.mix(Quantity(rows.given, sources, inputs))
    except NotConjugate as reason:
        raise NoExactSolution(f"The predictive of {name} has no closed form at these inputs: {reason}.") from None
    if nan_groups(distribution).any():
        raise _why_undefined(posterior, name, variable.parents)
    return distribution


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


def _why_undefined(posterior: Posterior, name: str, unknowns: frozenset[str]) -> ValueError:
    problem = posterior.problem
    for unknown in (x for x in problem.shapes if x in unknowns):
        mask, needs = posterior.improper(unknown)
        if mask.any():
            whole_ndim = problem.layout.spaces[unknown].whole_ndim
            where = problem.labels(unknown).some(mask.reshape(mask.shape + (1,) * whole_ndim))
            return ImproperPosterior(
                f"The predictive of {name} rests on an improper posterior, that of {where}: {needs}"
            )
    return ValueError(f"the predictive of {name} is undefined at these inputs")


@dataclass(frozen=True)
class _NewRows:
    """Rows to predict, at these `inputs`."""

    part: Part
    variable: Variable
    inputs: NamedArrays
    row_ndim: int

    def _undefined(self, nodes: NamedArrays) -> dict[str, np.ndarray]:
        """For each requirement on what varies with the nodes, where it fails: by node, and then by row."""
        raise NotImplementedError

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
        for requirement, undefined in self._undefined(nodes).items():
            mass = np.tensordot(weights, undefined, axes=1)
            if mass.max() > _NEGLIGIBLE_MASS:
                row = np.unravel_index(mass.argmax(), mass.shape)[:1]
                where = f"in row {row[0]}" if row and len(mass) > 1 else "at these inputs"
                unknowns = " and ".join(sorted(self.variable.parents & nodes.keys()))
                raise ValueError(
                    f"{self.variable.name} has no predictive {where}: {requirement}, and is not for values of "
                    f"{unknowns} that have a posterior probability of about {mass.max():.1g}"
                )
        return {name: x[weights.argmax()] for name, x in nodes.items()}


@dataclass(frozen=True)
class _PlainRows(_NewRows):
    """With the `parameters` that their inputs give while every unknown is still a symbol."""

    parameters: Parameters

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
        return _by_pair(blocks, variable, parameters)

    def _undefined(self, nodes: NamedArrays) -> dict[str, np.ndarray]:
        problem, found = self.part.nodes.problem, {}
        evaluate = Evaluator(problem.values | dict(self.inputs) | dict(nodes), frozenset(nodes))
        for (key, domain), expression in zip(self.parameters.law.parameters.items(), self.variable.inputs, strict=True):
            if not expression.unknowns & nodes.keys():
                continue
            values = np.asarray(evaluate(expression), float)
            # The other unknowns have placeholders, which are valid as numbers but need not sum to one.
            can_test_domain = not domain.ndim or expression.unknowns <= nodes.keys()
            is_valid = domain.contains(values) if can_test_domain else np.isfinite(values)
            found[f"its {key} must be {domain.requirement}"] = ~is_valid
        return found


@dataclass(frozen=True)
class _CompoundRows(_NewRows):
    compound: Compound

    def at(self, point: NamedArrays, batched: bool = True) -> tuple[Univariate, np.ndarray]:
        if not self.variable.parents <= point.keys():
            raise NotConjugate("unknowns that are not all integrated")
        evaluate = Evaluator(
            {**self.part.nodes.problem.values, **self.inputs, **point}, frozenset(point if batched else ())
        )
        return plugged_into(self.compound, evaluate, self.row_ndim, self.variable.discrete)

    def given(self, blocks: Blocks) -> Distribution:
        distribution, valid = self.at(blocks.fixed)
        return distribution if valid.all() else self.at(self._where_defined(blocks.fixed))[0]

    def _undefined(self, nodes: NamedArrays) -> dict[str, np.ndarray]:
        return {_COMPOUND_REQUIREMENT: ~self.at(nodes)[1]}


def _by_pair(blocks: Blocks, variable: Variable, parameters: Parameters) -> Distribution:
    rows = parameters.rows_shape()
    if not parameters.blocked and not any(map(forms.is_link, parameters.forms.values())):
        # In this state, no other unknown has a say.
        assert parameters.law.distribution is not None
        return parameters.law.distribution(**parameters.forms).broadcast_to(blocks.batch + rows)
    # With the rows' axes in place on every link, an axis of nodes in front of them broadcasts as it should.
    ndims = {key: domain.ndim for key, domain in parameters.law.parameters.items()}
    spread = {
        key: forms.broadcast(x, (1,) * (len(rows) + ndims[key])) if forms.is_link(x) else x
        for key, x in parameters.forms.items()
    }
    parameters = replace(parameters, forms=spread)
    try:
        return with_pair(variable, parameters, lambda pair: pair.predict(blocks, **spread))
    except NotConjugate:
        switched = next((x for x in spread.values() if is_switched(x)), None)
        if not forms.is_link(switched) or any(ndims.values()) or not math.prod(rows):
            raise

    def of_rows(own: Callable[[Form], Form]) -> Distribution:
        return _by_pair(blocks, variable, replace(parameters, forms={key: own(x) for key, x in spread.items()}))

    return by_unknown(forms.broadcast(switched, rows), of_rows)


def _labelled(problem: Problem, name: str, distribution: Any, inputs: NamedArrays, one_row: bool) -> Distribution:
    if one_row and distribution.batch_shape[:1] == (1,):
        distribution = distribution.map_parameters(lambda x: x[0])
    labels = problem.labels(name, distribution.shape)
    dims, coords = list(labels.dims), list(labels.coords)
    if distribution.batch_shape and any(x.ndim or name in problem.description.observed for x in inputs.values()):
        coords[0] = np.arange(len(coords[0]))
    if name in problem.description.deterministics:
        return distribution.labelled(Labels(name, tuple(dims), tuple(coords)))
    if distribution.event_ndim == 1 and (columns := column_labels(problem, name)) is not None:
        dims[-1], coords[-1] = (
            next(dim for dim in problem.coords if problem.index(dim) is columns),
            columns.to_numpy(),
        )
    categories = schema_of(problem).needs[name].categories
    if isinstance(distribution, Categorical) and categories and categories.dim in problem.coords:
        distribution = distribution.with_categories(problem.axis_labels(categories.dim, categories.length))
    return distribution.labelled(Labels(name, tuple(dims), tuple(coords)))
