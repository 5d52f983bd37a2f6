"""The proof that adding rows to a solution equals solving all the rows at once.

Picture the model built again with the new rows appended. Some things grow: the observed values, each `pm.Data` that
has one value for each row, and the dimension of the rows. The joint density is the old one times the density of
the new rows if

1. each row stands alone: its density reads its own element of what grows, and never another row's or their number;
2. nothing else reads what grows: no prior, no unknown's shape, no Potential, and other observed variables only row
   by row;
3. the rows bring no unknowns of their own.

The graph must show all three. An operation that the axis of the rows cannot be followed through fails the proof.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from bayes_lecture.model.graph.axes import Along, Read, reads, trace
from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.graph.expression import Expression
from bayes_lecture.model.graph.sizes import declared_lengths
from bayes_lecture.model.problem import Problem

type Root = tuple[Expression, int | None]
"""An expression and its axis of rows, or None where it is the same for every row."""


@dataclass(frozen=True)
class Row:
    """What goes into one row of some expressions.

    Attributes
    ----------
    inputs
        The `pm.Data` of which the row reads only its own element.
    fixed
        Arrays of unknowns of which it reads only its own element. Their length fixes the number of rows.
    whole
        What it reads besides.
    lengths
        What says how many rows there are, where one value is repeated for all.
    obstacle
        Why another row cannot be computed from inputs alone, or "" if it can.
    """

    inputs: frozenset[str]
    fixed: tuple[Expression, ...]
    whole: frozenset[Read]
    lengths: frozenset[Read]
    obstacle: str

    @property
    def shared(self) -> frozenset[str]:
        """The names of all that the rows read in common."""
        return frozenset(read.leaf for read in self.whole if isinstance(read.leaf, str) and read.axis == 0)


class RowProof:
    """The three conditions for one observed variable. Each method gives what fails, or "" if nothing does."""

    def __init__(self, problem: Problem, variable: Variable) -> None:
        self.problem, self.variable = problem, variable
        self.shape = problem.evaluate(variable.value).shape
        self.row_ndim = len(self.shape) - variable.event_ndim
        self.count = self.shape[0] if self.row_ndim else 1
        self.value = self._row([self._root(variable.value, variable.event_ndim)])
        self.density = self.density_without(())

    def density_without(self, left_out: Sequence[int]) -> Row:
        """One row of the variable's density, without the parameters at these positions."""
        variable = self.variable
        parameters = enumerate(zip(variable.parameters or (), variable.parameter_ndims, strict=True))
        roots = [self._root(*parameter) for position, parameter in parameters if position not in left_out]
        if not is_plain(variable):
            roots.append(self._root_of_log_density())
        if variable.parameters is None:
            roots += [(x, None) for x in _observations_in(variable)]
        return self._row(roots)

    def _root(self, expression: Expression, event_ndim: int) -> Root:
        """The axis of the rows is counted from the right, as broadcasting does."""
        axis = expression.ndim - event_ndim - self.row_ndim
        return expression, axis if self.row_ndim and axis >= 0 else None

    def _root_of_log_density(self) -> Root:
        density = self.problem.log_density(self.variable.name)
        # A pm.CustomDist may add up its rows itself.
        if density.kind == "sum" and density.ndim == 0:
            density = density.inputs[0]
        return density, 0 if self.row_ndim and density.ndim else None

    def _row(self, roots: list[Root]) -> Row:
        found = trace(roots)
        inputs, fixed, obstacles = set[str](), list[Expression](), list[str]()
        for node, axis in found.leaves + found.mixers:
            if node.kind == "data" and axis == 0:
                inputs.add(node.name)
            elif node.kind == "data":
                obstacles.append(f"the rows of {node.name} do not lie along its first axis")
            elif self._is_repeated((node, axis)):
                found.whole |= reads(node)
            elif node.kind == "constant":
                obstacles.append("an array with one value for each row is built into the model; make it a pm.Data")
            elif node.unknowns and not node.data:
                fixed.append(node)
            else:
                obstacles.append(f"the model mixes rows, through {node.name}")
        # A log density names the observations themselves as one of its inputs.
        inputs.discard(self.variable.name)
        if not self.row_ndim:
            found.whole.discard(Read(self.variable.name, 0))
        obstacle = obstacles[0] if obstacles else ""
        return Row(frozenset(inputs), tuple(fixed), frozenset(found.whole), frozenset(found.lengths), obstacle)

    def _is_repeated(self, along: Along) -> bool:
        """Whether one element serves all rows. Beside a single row, that looks the same as one for each."""
        node, axis = along
        if self.count == 1 or (self.count == 0 and node.data) or self.variable.name in node.data:
            return False
        return self.problem.evaluate(node).shape[axis] == 1

    @cached_property
    def growing_inputs(self) -> frozenset[Read]:
        """What grows with the rows, apart from the observed values."""
        description, row = self.problem.description, self.density
        growing = {Read(name, 0) for name in row.inputs}
        # Where unknowns fix the number of rows, new values observe the same elements again, and no dimension grows.
        if row.fixed or not self.row_ndim:
            return frozenset(growing)

        lengths = row.lengths
        if self.variable.name in description.observed:
            lengths |= reads(declared_lengths(description, self.variable.name)[0])
        growing |= {x for x in lengths if isinstance(x.leaf, str) and x.leaf not in description.unknowns}

        along_rows = [self.variable.name, *row.inputs, *self.value.inputs]
        row_dims = {dim for name in along_rows for dim in description.dims.get(name, ())[:1] if dim}
        growing |= {Read(dim, 0) for dim in row_dims}
        for name, dims in description.dims.items():
            growing |= {Read(name, axis) for axis, dim in enumerate(dims) if dim in row_dims}
        return frozenset(growing)

    @cached_property
    def growing(self) -> frozenset[Read]:
        """All that grows with the rows."""
        value = self.variable.value
        values = {Read(name, 0) for name in (self.variable.name, *value.data)}
        values |= {
            Read.of(node, 0) for node in value.walk() if node.kind == "constant" and (node.ndim or node is value)
        }
        return self.growing_inputs | values

    def rows_stand_alone(self, row: Row, growing: frozenset[Read]) -> str:
        """Condition 1."""
        if row.obstacle:
            return row.obstacle
        if mixed := row.whole & growing:
            return f"the model mixes or counts the rows of {self._named(mixed)}, as x - x.mean() or x.shape[0] does"
        return ""

    def nothing_else_changes(self, growing: frozenset[Read], readers: dict[str, frozenset[Read]]) -> str:
        """Condition 2. `readers` holds what each other part of the model reads, under a phrase that names the part."""
        for reader, read in readers.items():
            if changed := read & growing:
                return f"{reader} depends on {self._named(changed)}, so more rows would change it"
        return ""

    def no_unknowns_of_their_own(self) -> str:
        """Condition 3.

        If `u` has one element for each row, new values could have new elements or the old ones, and the graph is the
        same either way. One case is clear: the elements are separate experiments, such as the arms of a trial, and
        share no other unknown. New elements would then teach nothing, so new values observe the old ones again.
        """
        problem, own = self.problem, self._own_unknowns
        for series, missing in problem.description.gaps.items():
            if self.variable.name == f"{series}_observed":
                return f"{missing} holds the missing values of this one series. Solve a model of all the values"
        involved = {name for parent in self.variable.parents for name in problem.ancestors(parent)}
        if not own or (involved == own and all(map(self._are_experiments, own))):
            return ""
        return (
            f"{min(own)} has one element for each row, and new rows could have new elements or the same ones. "
            f'To observe the same ones again, look them up by an index, as in {min(own)}[pm.Data("index", ...)]. '
            "For new ones, solve a model of all the rows"
        )

    def predicts_by_position(self) -> bool:
        """Whether each row is one member of a fixed set, as a player is, and has no unknown but its own.

        Other inputs, such as more trials, then ask about the same members, as they do in PyMC.
        """
        own = self._own_unknowns
        return self.variable.parents == own and all(self._are_experiments(x, despite_inputs=True) for x in own)

    @property
    def _own_unknowns(self) -> set[str]:
        return {name for node in self.density.fixed for name in node.unknowns if self.problem.shapes[name]}

    def _are_experiments(self, unknown: str, despite_inputs: bool = False) -> bool:
        """Whether nothing suggests that an unknown's elements belong to the rows."""
        problem = self.problem
        dim, *_ = problem.description.dims.get(unknown) or (None,)
        if dim in problem.coords:
            # Numbers and dates may well count the rows, so only text is taken for names.
            return problem.index(dim).inferred_type == "string"
        length = declared_lengths(problem.description, unknown)[0]
        return dim is None and not length.data and (despite_inputs or not self.density.inputs)

    def may_be_a_series(self) -> bool:
        """Whether the model's one observed vector could as well be rows that depend on each other.

        A random walk is such a vector, and so is an MvNormal whose covariance is computed from a `pm.Data`.
        """
        variable = self.variable
        has_inputs = any(self.problem.data[name].ndim for name in variable.data)
        return not self.row_ndim and variable.event_ndim > 0 and (has_inputs or not is_plain(variable))

    def outdated_deterministics(self) -> Iterator[str]:
        """Those that more rows would change, such as a mean over the rows. One value for each row stays right."""
        for name, expression in self.problem.description.deterministics.items():
            if all(trace([(expression, axis)]).whole & self.growing for axis in (None, *range(expression.ndim))):
                yield name

    def _named(self, found: frozenset[Read]) -> str:
        """A constant that grows can only be the observed values."""
        return min(read.leaf if isinstance(read.leaf, str) else self.variable.name for read in found)


def is_plain(variable: Variable) -> bool:
    """Whether each element's density depends on that element of the parameters alone, as PyMC's own laws promise.

    A mixture has no list of parameters, and the log density of a `pm.CustomDist` may do anything.
    """
    return variable.parameters is not None and bool(variable.op)


def density_expressions(problem: Problem, variable: Variable) -> tuple[Expression, ...]:
    """All that a variable's density is computed from: its parameters if it is plain, and else the density itself."""
    return variable.inputs if is_plain(variable) else (problem.log_density(variable.name),)


def _observations_in(variable: Variable) -> list[Expression]:
    """A log density holds copies of other variables' observed values, which only these originals identify."""
    return [x for x in variable.inputs if x.kind != "data" and not x.unknowns]


def prior_readers(problem: Problem) -> dict[str, frozenset[Read]]:
    """What each prior, each unknown's shape and each Potential reads."""
    description = problem.description
    parts: dict[str, Sequence[Expression]] = {}
    for name, variable in description.unknowns.items():
        parts[f"the prior of {name}"] = [*density_expressions(problem, variable), *_observations_in(variable)]
        parts[f"the shape of {name}"] = declared_lengths(description, name)
    for name, potential in description.potentials.items():
        parts[f"the Potential {name}"] = [potential]
    return {reader: frozenset[Read]().union(*map(reads, expressions)) for reader, expressions in parts.items()}
