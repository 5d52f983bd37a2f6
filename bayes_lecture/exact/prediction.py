"""The distribution of a new observation."""

from dataclasses import replace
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
from .new_rows import column_labels
from .parameters import Parameters, plugged_in
from .problem import Problem, distribution_name, law_of
from .schema import schema_of


def predictive(answer: Answer, name: str, inputs: Values, one_row: bool) -> Distribution:
    problem = answer.seen.problem
    variable = problem.description.observed[name]
    if (law := law_of(variable)) is None or law.distribution is None:
        raise NoExactSolution(f"{name} is {distribution_name(variable)}, which has no predictive here. Try score().")
    parameters = Parameters.read(variable, law, problem.interpreter(inputs))
    rows = parameters.rows_shape()
    width = max((x.shape[-1] ** law.parameters[key].ndim for key, x in parameters.forms.items() if x.shape), default=1)
    limits.require_within(
        "numbers in this predictive", int(np.prod(rows)) * width, limits.MOST_NUMBERS, "Ask for fewer rows."
    )
    try:
        steps = jumps.of_new_rows(problem, variable, inputs, answer.integrated) if answer.integrated else ()
        distribution: Any = answer.mixture(lambda x: _given(x, answer, variable, parameters, inputs), steps)
    except NotConjugate as reason:
        raise NoExactSolution(f"The predictive of {name} has no closed form at these inputs: {reason}.") from None
    if nan_groups(distribution).any():
        groups = [(x, *answer.improper(x)) for x in problem.shapes if x in variable.parents]
        unknown, mask, needs = next(group for group in groups if group[1].any())
        where = problem.labels(unknown).some(
            mask.reshape(mask.shape + (1,) * problem.layout.spaces[unknown].whole_ndim)
        )
        raise ImproperPosterior(f"The predictive of {name} rests on an improper posterior, that of {where}: {needs}")
    if one_row and distribution.batch_shape[:1] == (1,):
        distribution = distribution.map_parameters(lambda x: x[0])
    return _labelled(problem, name, distribution, bool(inputs))


def _given(
    posterior: Posterior, answer: Answer, variable: Variable, parameters: Parameters, inputs: Values
) -> Distribution:
    """The predictive given the integrated unknowns, if there are any."""
    law, fixed, problem, numeric = parameters.law, posterior.fixed, answer.seen.problem, answer.conditional.numeric
    if not variable.parents - fixed.keys():
        evaluate = Evaluator(problem.values | dict(inputs) | dict(fixed), frozenset(fixed))
        plugged = plugged_in(variable, evaluate, len(parameters.rows_shape()))[0]
        return plugged if variable.parents else plugged.broadcast_to(posterior.batch + plugged.batch_shape)
    try:
        return _by_pair(posterior, variable, parameters)
    except NotConjugate:
        if not numeric:
            raise
    interpret = problem.interpreter({**inputs, **{name: fixed[name][0, ...] for name in numeric}}, numeric)
    return _by_pair(posterior, variable, Parameters.read(variable, law, interpret))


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
