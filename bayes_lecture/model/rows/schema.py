"""What new rows have to supply, and which of their columns are labels. It is worked out once for a model."""

from dataclasses import dataclass

from bayes_lecture.caching import remembered
from bayes_lecture.model import laws
from bayes_lecture.model.graph.axes import Along, Read, lookups, trace
from bayes_lecture.model.graph.description import Description, Variable
from bayes_lecture.model.graph.expression import Expression
from bayes_lecture.model.problem import Problem, law_of

from .row_proof import Row, RowProof, density_expressions, prior_readers


@dataclass(frozen=True)
class Axis:
    """What an index runs over: a dimension, if it has a name, and its length."""

    dim: str | None
    length: int


@dataclass(frozen=True)
class Inputs:
    """The `pm.Data` behind new rows: those that they must give `per_row`, and those `shared` by all rows.

    `obstacle` says why there can be no new rows, and is "" where the proof holds.
    """

    per_row: frozenset[str]
    shared: frozenset[str]
    obstacle: str


@dataclass(frozen=True)
class Needs:
    """What new rows of one observed variable need.

    Attributes
    ----------
    inputs
        To add rows whose values give the `implied` parameters, as counts give their total.
    inputs_in_full
        To add rows that state those parameters too.
    to_predict
        To predict rows, whose values are not given.
    from_value
        To compute the observed values, where the model observes an expression such as `log(x)`.
    bare
        Scalar `pm.Data` that are a whole parameter, and so may be given for each row instead.
    own_unknowns
        Why the rows' own unknowns allow no rows but the model's, or "".
    by_position
        Whether new values observe the elements of an unknown again, in their order.
    predicts_by_position
        Whether a prediction is for those elements, even where new values could not be.
    may_be_a_series
        Whether new values could continue the model's one observed vector, as well as repeat it.
    built_in
        The other observed variables whose values its parameters hold, where new rows cannot replace them.
    outdated
        The Deterministics that new rows would change.
    ndim
        The number of axes of the model's own values.
    categories
        The axis of the categories, for a Categorical.
    """

    inputs: Inputs
    inputs_in_full: Inputs
    to_predict: Inputs
    from_value: Inputs
    implied: tuple[str, ...]
    bare: frozenset[str]
    own_unknowns: str
    by_position: bool
    predicts_by_position: bool
    may_be_a_series: bool
    built_in: frozenset[str]
    outdated: tuple[str, ...]
    ndim: int
    categories: Axis | None


@dataclass(frozen=True)
class Schema:
    """The needs of each observed variable, and the parts that the model's `pm.Data` play.

    Attributes
    ----------
    indexes
        Those that hold labels, each with the axis that it picks from.
    in_indexes
        All that any index is computed from.
    in_priors
        Those that a prior, an unknown's shape or a Potential reads.
    whole_columns
        Those that are as long as the rows, but are read whole. A table's column of that name cannot be taken in.
    """

    needs: dict[str, Needs]
    indexes: dict[str, Axis]
    in_indexes: frozenset[str]
    in_priors: frozenset[str]
    whole_columns: frozenset[str]


def schema_of(problem: Problem) -> Schema:
    """It is a fact about the model as it was written, which more groups do not change."""
    return _schema(problem.description)


def needs_of(problem: Problem, name: str) -> Needs:
    """Those of an observed variable, or of a Deterministic, whose rows lie along its first axis."""
    return schema_of(problem).needs.get(name) or _needs_of_deterministic(problem.description, name)


@remembered
def _needs_of_deterministic(description: Description, name: str) -> Needs:
    """It is proved as a variable that has itself for its one parameter."""
    problem, expression = Problem.of(description), description.deterministics[name]
    variable = Variable(name, "Deterministic", "", (expression,), (0,), (expression,), expression, False, 0, ())
    return _needs(RowProof(problem, variable), prior_readers(problem))


def axis_of(problem: Problem, expression: Expression, axis: int) -> Axis:
    """An axis of an expression takes its dimension from the variables that run along it."""
    declared = problem.description.dims
    leaves = trace([(expression, axis)]).leaves
    dims = [declared[leaf.name][own] for leaf, own in leaves if declared.get(leaf.name)]
    return _one_axis(problem, dims, problem.evaluate(expression).shape[axis])


def _one_axis(problem: Problem, dims: list[str | None], length: int) -> Axis:
    """Where several dimensions claim an axis and their labels differ, only positions are certain."""
    labelled = [dim for dim in dims if dim in problem.coords]
    if all(problem.index(dim).equals(problem.index(labelled[0])) for dim in labelled[1:]):
        return Axis(next(filter(None, labelled + dims), None), length)
    return Axis(None, length)


@remembered
def _schema(description: Description) -> Schema:
    problem = Problem.of(description)
    priors = prior_readers(problem)
    proofs = {name: RowProof(problem, variable) for name, variable in description.observed.items()}
    needs = {}
    for name, proof in proofs.items():
        others = {f"every row of {key}": x.density.whole | x.value.whole for key, x in proofs.items() if key != name}
        # A single observation is not lengthened, but repeated, which leaves the others as they were.
        needs[name] = _needs(proof, priors | others if proof.row_ndim else priors)

    expressions = [*description.deterministics.values(), *description.potentials.values()]
    for variable in (description.unknowns | description.observed).values():
        expressions += density_expressions(problem, variable)
    found = list(lookups(expressions))
    indexes = _indexes(problem, found)
    in_indexes = frozenset[str]().union(*(index.data for index, _ in found))

    read_by_priors = frozenset[Read]().union(*priors.values())
    in_priors = frozenset(name for name in problem.data if Read(name, 0) in read_by_priors)

    # An array that rows pick from by an index belongs to the groups, however many of those there are.
    of_groups = frozenset[str]().union(*(array.data for index, (array, _) in found if index.data))
    # A variable that fails the proof is refused for that, which says more.
    shared = (x.inputs_in_full.shared for x in needs.values() if not x.inputs.obstacle)
    read_whole = in_priors.union(*shared) - of_groups
    row_counts = {proof.shape[:1] for proof in proofs.values() if proof.shape}
    whole_columns = frozenset(name for name in read_whole if problem.data[name].shape[:1] in row_counts)
    return Schema(needs, indexes, in_indexes, in_priors, whole_columns)


def _indexes(problem: Problem, found: list[tuple[Expression, Along]]) -> dict[str, Axis]:
    picked_from: dict[str, list[Axis]] = {}
    for index, (array, axis) in found:
        if index.kind == "data" and problem.data[index.name].dtype != bool:
            picked_from.setdefault(index.name, []).append(axis_of(problem, array, axis))
    return {
        name: _one_axis(problem, [axis.dim for axis in axes], min(axis.length for axis in axes))
        for name, axes in picked_from.items()
    }


def _needs(proof: RowProof, readers: dict[str, frozenset[Read]]) -> Needs:
    problem, variable = proof.problem, proof.variable

    def inputs(row: Row, obstacle: str) -> Inputs:
        return Inputs(row.inputs, row.shared.intersection(problem.data), obstacle)

    def proved(row: Row, growing: frozenset[Read]) -> Inputs:
        return inputs(row, proof.rows_stand_alone(row, growing) or proof.nothing_else_changes(growing, readers))

    implied = _implied(variable)
    value_inputs = frozenset(Read(name, 0) for name in proof.value.inputs)
    return Needs(
        inputs=proved(proof.density_without(list(implied.values())), proof.growing),
        inputs_in_full=proved(proof.density, proof.growing),
        # With no inputs to give, a prediction repeats the model's own rows, and nothing grows.
        to_predict=proved(proof.density, proof.growing_inputs if proof.density.inputs else frozenset()),
        from_value=inputs(proof.value, proof.rows_stand_alone(proof.value, value_inputs)),
        implied=tuple(implied),
        bare=_bare(problem, variable) if proof.row_ndim <= 1 else frozenset(),
        own_unknowns=proof.no_unknowns_of_their_own(),
        by_position=bool(proof.density.fixed),
        predicts_by_position=proof.predicts_by_position(),
        may_be_a_series=proof.may_be_a_series(),
        built_in=_built_in(problem, variable),
        outdated=tuple(proof.outdated_deterministics()),
        ndim=len(proof.shape),
        categories=categories_axis(problem, variable),
    )


def _implied(variable: Variable) -> dict[str, int]:
    """The known parameters that follow from the observed values, each with its position."""
    if (law := law_of(variable)) is None:
        return {}
    positions = {key: position for position, key in enumerate(law.parameters)}
    return {key: positions[key] for key in law.implied if not variable.inputs[positions[key]].unknowns}


def _bare(problem: Problem, variable: Variable) -> frozenset[str]:
    parameters = density_expressions(problem, variable)
    scalars = frozenset(x.name for x in parameters if x.kind == "data" and x.ndim == 0)
    return scalars.difference(*(x.data for x in parameters if x.kind != "data"))


def _built_in(problem: Problem, variable: Variable) -> frozenset[str]:
    nodes = {node for parameter in variable.inputs for node in parameter.walk()}
    observed = problem.description.observed.items()
    return frozenset(name for name, other in observed if other.value.kind != "data" and other.value in nodes)


def categories_axis(problem: Problem, variable: Variable) -> Axis | None:
    if law_of(variable) is not laws.CATEGORICAL:
        return None
    [probabilities] = variable.inputs
    return axis_of(problem, probabilities, probabilities.ndim - 1)
