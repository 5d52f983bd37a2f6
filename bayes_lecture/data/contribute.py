"""What a variable's rows contribute: sufficient statistics if a pair knows them, and otherwise the rows."""

from collections.abc import Callable

import numpy as np

from bayes_lecture import domains
from bayes_lecture.conjugate.pair import Pair
from bayes_lecture.conjugate.pairs import PAIRS
from bayes_lecture.conjugate.statistics import LinearRows, Statistic
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.model import laws
from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.graph.expression import NamedArrays
from bayes_lecture.model.links import forms, matrices
from bayes_lecture.model.links.forms import Form, Monomial, NotConjugate
from bayes_lecture.model.parameters import Parameters, select
from bayes_lecture.model.problem import Problem, distribution_name, is_flat, law_of

from .unreduced import Constant, KeptRows, Rows

_MANY_ROWS = 100_000


def observe(problem: Problem, variable: Variable, rows: Rows) -> list[Statistic]:
    """Validate some rows of an observed variable, and reduce them."""
    try:
        statistics = reduce_rows(problem, variable, rows)
        for name in sorted(variable.parents):
            # Labels are summed out row by row, which a statistic would not allow.
            if problem.layout.spaces[name].discrete and problem.layout.spaces[name].size > 1:
                raise NotConjugate(f"{variable.name} depends on {name}, which is discrete")
        return statistics
    except NotConjugate as reason:
        missing_rows(variable, rows.values)
        kept = KeptRows(problem, variable, (rows.copy(),), str(reason))
    if any(np.ndim(x) != problem.data[name].ndim for name, x in rows.inputs.items()):
        raise ValueError(f"the inputs of {variable.name} must have as many axes as the model's own pm.Data")
    return [kept if variable.parents else Constant(float(kept.log_likelihood({})))]


def reduce_rows(problem: Problem, variable: Variable, rows: Rows, fixed: NamedArrays | None = None) -> list[Statistic]:
    """The sufficient statistics of some rows, when the `fixed` unknowns count as known."""
    if law_of(variable) is laws.NORMAL and rows.values.size > _MANY_ROWS and not rows.are_thinned:
        # Looking for NaN costs half as much as the reduction, whose result would show one anyway.
        with np.errstate(all="ignore"):
            found = _reduce(problem, variable, rows, fixed, missing=None)
        if all(isinstance(x, LinearRows) and np.isfinite(x.moments.factor).all() for x in found):
            return found
    return _reduce(problem, variable, rows, fixed, missing_rows(variable, rows.values))


def _reduce(
    problem: Problem, variable: Variable, rows: Rows, fixed: NamedArrays | None, missing: np.ndarray | None
) -> list[Statistic]:
    y, law = rows.values, law_of(variable)
    if variable.pieces:
        return _of_pieces(problem, variable, rows, fixed)
    if law is None:
        if variable.discrete:
            domains.require(variable.name, "a whole number", y, np.asarray(domains.is_whole(y) | np.isnan(y)))
        raise NotConjugate(f"{variable.name} is {variable.distribution}, which is in no conjugate pair")
    interpret = problem.interpreter({**rows.inputs, **(fixed or {})}, frozenset(fixed or ()))
    implied = {key: np.asarray(law.implied[key](y), float) for key in rows.implied}
    parameters = Parameters.read(variable, law, interpret, implied, validate=not rows.are_thinned)
    parameters.require_fit(y, variable.event_ndim)
    parameters.require_data(y, missing, variable.event_ndim)
    if missing is not None:
        y, parameters = y[~missing], parameters.at(~missing)
    if rows.are_thinned and y.size:
        parameters.require_valid()
    has_state = any(problem.layout.spaces[name].discrete for name in fixed or ())
    return statistics_of(variable, y, parameters, has_state)


def statistics_of(variable: Variable, y: np.ndarray, parameters: Parameters, has_state: bool) -> list[Statistic]:
    """Of valid rows. `has_state` says that the parameters were read at a value of some discrete unknown."""
    law = parameters.law
    has_unknowns = parameters.blocked or any(map(forms.is_link, parameters.forms.values()))
    if law.distribution and not has_unknowns:
        log_densities = law.distribution(**parameters.forms).log_density(y)
        return [Constant(float(np.sum(log_densities)))]
    known: list[Statistic] = []
    if has_state and not variable.event_ndim:
        known, y, parameters = _without_known_rows(y, parameters)
    return known + [contribution(variable, *part) for part in _by_unknown(y, parameters, variable.event_ndim)]


def _without_known_rows(y: np.ndarray, parameters: Parameters) -> tuple[list[Statistic], np.ndarray, Parameters]:
    """Sets apart the rows in which a discrete unknown has put a number in the place of the only link."""
    law, links = parameters.law, {key: x for key, x in parameters.forms.items() if forms.is_link(x)}
    if len(links) != 1 or law is laws.NORMAL or parameters.blocked or law.parameters[key := min(links)].ndim:
        return [], y, parameters
    is_known, values = (np.broadcast_to(x, y.shape) for x in forms.known_where(links[key]))
    if not is_known.any() or law.distribution is None:
        return [], y, parameters
    law.parameters[key].require(f"{key} of {parameters.name}", values[is_known])
    of_known = law.distribution(**parameters.at(is_known).forms | {key: values[is_known]})
    return [Constant(float(np.sum(of_known.log_density(y[is_known]))))], y[~is_known], parameters.at(~is_known)


def _of_pieces(problem: Problem, variable: Variable, rows: Rows, fixed: NamedArrays | None) -> list[Statistic]:
    """An observed series is the rows of its pieces. Leading axes that the model's own values lack hold repeats."""
    y, found = np.asarray(rows.values, float), []
    for repeat in np.ndindex(y.shape[: y.ndim - variable.value.ndim]):
        with_holes = {**rows.inputs, variable.name: y[repeat]}
        # A series that is missing makes missing rows in each piece. Zeros keep the lags of those rows finite.
        inputs = {**rows.inputs, variable.name: np.nan_to_num(y[repeat])}
        for piece in variable.pieces:
            if is_flat(piece):
                _require_known_start(problem, piece, inputs)
                continue
            own = Rows(problem.evaluate(piece.value, with_holes), inputs, are_thinned=rows.are_thinned)
            found += _reduce(problem, piece, own, fixed, missing_rows(piece, own.values))
    return found


def _require_known_start(problem: Problem, start: Variable, inputs: NamedArrays) -> None:
    """A first value that is missing, and flat, would leave an improper prior that nothing else knows of."""
    value = problem.interpreter(inputs)(start.value)
    if forms.is_link(value) and not forms.known_where(value)[0].all():
        raise NoExactSolution(
            f"{start.name} has a flat init_dist, and lacks a first value. "
            "The nearest model that works starts at the first values that are present."
        )


def contribution(variable: Variable, y: Form, parameters: Parameters) -> Statistic:
    return with_pair(variable, parameters, lambda pair: pair.contribute(y, **parameters.forms))


def missing_rows(variable: Variable, y: np.ndarray) -> np.ndarray | None:
    """The rows that are NaN throughout, or None if every value is finite."""
    if domains.all_finite(y):
        return None
    missing = np.asarray(np.isnan(y).all(axis=tuple(range(y.ndim - variable.event_ndim, y.ndim))))
    domains.require(variable.name, "finite", y, np.isfinite(y) | forms.padded(missing.T, y.ndim).T)
    return missing


def with_pair[T](variable: Variable, parameters: Parameters, use: Callable[[Pair], T]) -> T:
    """The result of `use` for the first pair that fits, or a refusal that says what blocks the nearest."""
    law = parameters.law
    linked = [key for key in law.parameters if key in parameters.blocked or forms.is_link(parameters.forms[key])]
    candidates = [pair for pair in PAIRS if pair.law is law]
    if not candidates:
        raise NotConjugate(f"{variable.name} is {distribution_name(variable)}, which is in no conjugate pair")

    def route(keys: list[str]) -> str:
        expressions = dict(zip(law.parameters, variable.parameters or (), strict=True))
        unknowns = sorted(frozenset[str]().union(*(expressions[key].unknowns for key in keys)))
        verb = "depends" if len(keys) == 1 else "depend"
        return f"{' and '.join(keys)} of {variable.name} {verb} on {' and '.join(unknowns)}"

    # A pair that expects a matrix says the more useful thing about one.
    if len(candidates) > 1:
        candidates.sort(key=lambda pair: pair.for_matrices != _has_matrix(parameters))
    reasons = []
    for pair in candidates:
        if stray := [key for key in linked if key not in pair.unknowns]:
            reasons.append(f"{route(stray)}, and must be known")
        elif parameters.blocked:
            key, obstacle = next(iter(parameters.blocked.items()))
            reasons.append(f"{route([key])} through {obstacle}")
        else:
            try:
                return use(pair)
            except NotConjugate as obstacle:
                reasons.append(f"{route(linked)} through {obstacle}")
    raise NotConjugate(reasons[0])


def _has_matrix(parameters: Parameters) -> bool:
    return any(matrices.is_matrix_valued(x) for x in parameters.forms.values())


def _by_unknown(y: np.ndarray, parameters: Parameters, event_ndim: int) -> list[tuple[Form, Parameters]]:
    """Rows split by their unknown, where a switch or a stack gives different rows different ones."""
    links = [x for x in parameters.forms.values() if forms.is_link(x)]
    if len(links) != 1 or not isinstance(link := links[0], Monomial) or len(link.unknowns) == 1:
        return [(y, parameters)]
    if any(pair.law is parameters.law and len(pair.unknowns) > 1 for pair in PAIRS):
        return [(y, parameters)]
    parts = []
    for name in sorted(link.unknowns):
        rows = np.broadcast_to(link.layout.holds(name, link.columns), y.shape)
        part = parameters.at(rows)
        narrowed = {key: forms.of_only(x, name) if isinstance(x, Monomial) else x for key, x in part.forms.items()}
        parts.append((select(y, rows, event_ndim), Parameters(part.name, part.law, narrowed, part.blocked)))
    return parts
