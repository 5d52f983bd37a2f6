"""The distribution of a truncated, censored or mixed observation, at given values of its unknowns."""

from collections.abc import Iterator

import numpy as np

from bayes_lecture import domains
from bayes_lecture.distributions import Univariate
from bayes_lecture.distributions.blend import LEAST_SHARE, Point, blended, censored
from bayes_lecture.distributions.truncated import split_at, truncated
from bayes_lecture.model import laws
from bayes_lecture.model.graph.compounds import Bounded, Certain, Compound, Mixed
from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.graph.expression import Evaluator, Expression
from bayes_lecture.model.links.forms import NotConjugate, padded
from bayes_lecture.model.parameters import plugged_in
from bayes_lecture.model.problem import law_of

_EDGES = {laws.UNIFORM: slice(None), laws.PARETO: slice(1, None)}


def sources_of(compound: Compound, stacked: int = 0) -> Iterator[tuple[Expression, int]]:
    """Each parameter, with the number of its last axes that are not rows. Raises `NotConjugate` for what is not known.

    An edge or a point that moves with the unknowns would need a new integral for each value of the predictive.
    """
    edges: tuple[Expression, ...] = ()
    match compound:
        case Certain(value):
            edges = (value,)
        case Bounded(base, lower, upper):
            if not isinstance(base, Variable):
                raise NotConjugate("bounds on a distribution that is itself truncated, censored or mixed")
            edges = lower, upper
            yield from sources_of(base, stacked)
        case Mixed(weights, parts):
            yield weights, stacked + 1
            for part in parts:
                yield from sources_of(part, stacked + (len(parts) == 1))
        case Variable():
            if (law := law_of(compound)) is None or law.distribution is None or compound.event_ndim:
                raise NotConjugate(f"the distribution {compound.distribution}")
            edges = compound.inputs[_EDGES.get(law, slice(0))]
            yield from ((x, stacked + ndim) for x, ndim in zip(compound.inputs, compound.parameter_ndims, strict=True))
    for edge in edges:
        if edge.unknowns:
            raise NotConjugate(f"a bound or a point that depends on {min(edge.unknowns)}")
        yield edge, stacked


@np.errstate(all="ignore")
def plugged_into(compound: Compound, evaluate: Evaluator, ndim: int, discrete: bool) -> tuple[Univariate, np.ndarray]:
    """As `plugged_in`: the distribution, with `ndim` axes of rows after any axis of nodes, and where it is valid."""

    def read(root: Expression, ndim: int) -> np.ndarray:
        return padded(np.asarray(evaluate(root), float), ndim, int(bool(root.unknowns & evaluate.batched)))

    match compound:
        case Certain(value):
            return Point(read(value, ndim)), np.isfinite(read(value, ndim))
        case Bounded():
            base, valid = plugged_into(compound.base, evaluate, ndim, discrete)
            lower, upper = read(compound.lower, ndim), read(compound.upper, ndim)
            if not compound.is_censored:
                return truncated(base, lower, upper), valid & (split_at(base, lower, upper)[1] > 0)
            are_values = not discrete or (lower == np.floor(lower)) & (upper == np.floor(upper))
            return censored(base, lower, upper), valid & (lower <= upper) & are_values
        case Mixed():
            weights = read(compound.weights, ndim + 1)
            if len(compound.parts) == 1:
                parts = _unstacked(*plugged_into(compound.parts[0], evaluate, ndim + 1, discrete), weights.shape[-1])
            else:
                parts = [plugged_into(part, evaluate, ndim, discrete) for part in compound.parts]
            shares = np.maximum(weights, LEAST_SHARE if compound.weights.unknowns else 0)
            valid = np.all(np.broadcast_arrays(domains.SIMPLEX.contains(weights), *(x for _, x in parts)), axis=0)
            return blended(list(np.moveaxis(shares, -1, 0)), [part for part, _ in parts], discrete), valid
    return plugged_in(compound, evaluate, ndim)


def _unstacked(stacked: Univariate, valid: np.ndarray, count: int) -> list[tuple[Univariate, np.ndarray]]:
    shape = np.broadcast_shapes(stacked.shape, valid.shape, (count,))
    stacked, valid, leading = (
        stacked.broadcast_to(shape),
        np.broadcast_to(valid, shape),
        (slice(None),) * len(shape[1:]),
    )
    return [(stacked.map_parameters(lambda x, k=k: x[*leading, k]), valid[..., k]) for k in range(count)]  # type: ignore[misc]
