"""What new rows have to supply, and which of their columns are labels."""

from dataclasses import dataclass

from ..graph.description import Variable
from ..graph.expression import Evaluator, Expression
from ..graph.rows import RowInputs, indexings, leaves_along, row_inputs
from .problem import Problem, law_of


@dataclass(frozen=True)
class Axis:
    """What an index runs over: a dimension, if it has a name, and its length."""

    dim: str | None
    length: int


@dataclass(frozen=True)
class Needs:
    """For one observed variable. `inputs` leaves out what only its `implied` parameters need.

    `bare` are scalar `pm.Data` that are a whole parameter, and so can be given per row instead.
    """

    inputs: RowInputs
    to_predict: RowInputs
    from_value: RowInputs
    implied: tuple[str, ...]
    bare: frozenset[str]
    ndim: int
    categories: Axis | None


@dataclass(frozen=True)
class Schema:
    needs: dict[str, Needs]
    indexes: dict[str, Axis]
    in_priors: frozenset[str]


def schema_of(problem: Problem) -> Schema:
    if "schema" not in problem.memo:
        description = problem.description
        priors = [
            *(x.data for x in description.unknowns.values()),
            *(x.data for x in description.potentials.values()),
        ]
        indexes = {}
        for index, base, axis in indexings(expressions(problem)):
            if index.kind == "data" and problem.data[index.name].dtype != bool:
                indexes[index.name] = axis_of(problem, base, axis)
        needs = {name: _needs(problem, variable) for name, variable in description.observed.items()}
        problem.memo["schema"] = Schema(needs, indexes, frozenset[str]().union(*priors))
    return problem.memo["schema"]


def expressions(problem: Problem) -> list[Expression]:
    """Every expression of the model."""
    description = problem.description
    found = [*description.deterministics.values(), *description.potentials.values()]
    for variable in (description.unknowns | description.observed).values():
        found += variable.inputs if variable.parameters is not None else [problem.log_density(variable.name)]
    return found


def axis_of(problem: Problem, expression: Expression, axis: int) -> Axis:
    dims = [
        (problem.description.dims.get(leaf.name) or (None,) * leaf.ndim)[own]
        for leaf, own in leaves_along(expression, axis)
    ]
    return Axis(next(filter(None, dims), None), problem.evaluate(expression).shape[axis])


def _needs(problem: Problem, variable: Variable) -> Needs:
    law, evaluate = law_of(variable), Evaluator(problem.values)
    y = evaluate(variable.value)
    row_ndim = y.ndim - variable.event_ndim
    rows = len(y) if row_ndim else 1

    def inputs(roots: list[tuple[Expression, int]]) -> RowInputs:
        """Each root with its number of event axes. Its row axis is found from the right, as broadcasting does."""
        axes = [(x, x.ndim - event - row_ndim) for x, event in roots]
        found = row_inputs([(x, axis if row_ndim and axis >= 0 else None) for x, axis in axes], rows, evaluate)
        found.per_row.discard(variable.name)
        found.shared.discard(variable.name)
        return found

    if variable.parameters is None:
        evaluate = Evaluator(problem.values | {variable.name: y})
        every = [(problem.log_density(variable.name), 0)]
    else:
        every = list(zip(variable.parameters, variable.parameter_ndims, strict=True))
    keys = list(law.parameters) if law else [""] * len(every)
    implied = tuple(key for key in (law.implied if law else ()) if not every[keys.index(key)][0].unknowns)
    nested = frozenset[str]().union(*(x.data for x, _ in every if x.kind != "data"))
    bare = frozenset(x.name for x, _ in every if x.kind == "data" and x.ndim == 0) - nested
    categorical = law is not None and law.name == "Categorical"
    return Needs(
        inputs=inputs([root for key, root in zip(keys, every, strict=True) if key not in implied]),
        to_predict=inputs(every),
        from_value=inputs([(variable.value, variable.event_ndim)]),
        implied=implied,
        bare=bare if row_ndim <= 1 else frozenset(),
        ndim=y.ndim,
        categories=axis_of(problem, every[0][0], every[0][0].ndim - 1) if categorical else None,
    )
