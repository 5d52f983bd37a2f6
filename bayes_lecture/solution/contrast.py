"""Each arm against a baseline: the difference, the lift, and the probability of being greater."""

from collections.abc import Callable, Hashable
from functools import partial

import numpy as np
import pandas as pd
from arviz_base import rcParams

from bayes_lecture.arguments import not_one_of
from bayes_lecture.distributions import Distribution
from bayes_lecture.distributions.selection import positions_of
from bayes_lecture.errors import ImproperPosterior
from bayes_lecture.labels import Labels
from bayes_lecture.model.graph import operations
from bayes_lecture.model.graph.expression import Expression
from bayes_lecture.posterior.posterior import Posterior

from .arms import ERROR, Comparison, compare_arms

type Rope = float | tuple[float, float] | None

# A lift has the wrong sign over a negative baseline, so there is none if that is more probable than this.
_MOST_NEGATIVE = 1e-3
# A difference of discrete values is on the edge of a region if it is this close, as 0.58 − 0.57 is to 0.01.
_ON_THE_EDGE = 1e-9
_ENDS = ("", "_lower", "_upper")


def contrast(posterior: Posterior, name: str, baseline: Hashable, rope: Rope, ci_prob: float | None) -> pd.DataFrame:
    problem = posterior.problem
    variable = _variable(posterior, name)
    labels = problem.labels(name, np.shape(problem.evaluate(variable)))
    if not labels.shape or labels.shape[0] < 2:
        raise ValueError(f"{name} has no groups to compare")
    if isinstance(baseline, list | np.ndarray):
        raise ValueError(f"the baseline must be one label, but is {baseline!r}")
    base = int(positions_of(baseline, labels.coords[0], f"dimension {labels.dims[0]!r} of {name}"))
    others = np.delete(np.arange(labels.shape[0]), base)
    levels, cuts = _levels(ci_prob), _cuts(rope)

    def in_general(some: np.ndarray) -> tuple[Comparison, float]:
        return _compared(posterior, name, variable, some, base, levels, cuts)

    block = posterior.named_blocks.get(name)
    if block is not None and len(labels.shape) == 1 and block.are_independent(name):
        elements = posterior.marginal(name).elementwise()
        found, is_sound = compare_arms(elements.taken(others), elements.taken(np.array(base)), levels, cuts)
        error = ERROR
        if not is_sound.all():
            rest, own_error = in_general(others[~is_sound])
            error = max(error, own_error)
            for values, mended in zip(found, rest, strict=True):
                values[:, ~is_sound] = mended
    else:
        found, error = in_general(others)
    return _table(Labels(name, labels.dims, (labels.coords[0][others], *labels.coords[1:])), found, error)


def _table(labels: Labels, found: Comparison, error: float) -> pd.DataFrame:
    differences, ratios, below = found
    columns = {f"difference{end}": x for end, x in zip(_ENDS, differences, strict=True)}
    columns |= {f"lift{end}": x - 1 for end, x in zip(_ENDS, ratios, strict=True)}
    columns["probability_greater"] = 1 - below[0]
    if len(below) > 1:
        columns["probability_in_rope"] = below[2] - below[1]
    table = pd.DataFrame(np.column_stack([x.ravel() for x in columns.values()]), _index(labels), list(columns))
    table.attrs["error"] = error
    return table


def _variable(posterior: Posterior, name: str) -> Expression:
    description = posterior.problem.description
    variables = {key: x.value for key, x in description.unknowns.items()} | description.deterministics
    if name not in variables:
        raise KeyError(not_one_of(name, list(variables)))
    return variables[name]


def _levels(ci_prob: float | None) -> np.ndarray:
    """Of the median, and of the interval's ends."""
    prob = rcParams["stats.ci_prob"] if ci_prob is None else ci_prob
    if not 0 < prob < 1:
        raise ValueError(f"ci_prob must be between 0 and 1, but is {ci_prob!r}")
    return np.array([0.5, (1 - prob) / 2, (1 + prob) / 2])


def _cuts(rope: Rope) -> np.ndarray:
    """The differences at which the cdf is needed: 0, and then just below the region and at its top."""
    if rope is None:
        return np.zeros(1)
    ends = np.asarray(rope, float) if np.ndim(rope) else np.array([-1, 1]) * np.asarray(rope, float)
    if ends.shape != (2,) or not ends[0] <= ends[1]:
        raise ValueError(f"rope must be a half-width, or the lower and the upper end of a difference, but is {rope!r}")
    return np.array([0, np.nextafter(ends[0], -np.inf), ends[1]])


def _compared(
    posterior: Posterior,
    name: str,
    variable: Expression,
    others: np.ndarray,
    base: int,
    levels: np.ndarray,
    cuts: np.ndarray,
) -> tuple[Comparison, float]:
    """As any two expressions are, with the error."""
    arms, baseline = _picked(variable, others), _picked(variable, np.full(len(others), base))

    def distribution(expression: Expression) -> Distribution:
        return posterior.of_expression(expression, name).lenient().elementwise()

    def along_first_axis(values: np.ndarray) -> np.ndarray:
        return values.reshape(-1, *(1,) * variable.ndim)

    own = distribution(_picked(variable, np.array([base])))
    if own.improper is not None and own.improper.all():
        raise ImproperPosterior(f"The posterior of {name} is improper for the baseline: {own.reason}")
    difference = distribution(_step("subtract", partial(np.subtract, dtype=float), arms, baseline))
    if difference.discrete:
        cuts = cuts * (1 + _ON_THE_EDGE * np.sign(cuts) * np.array([0, -1, 1])[: len(cuts)])
    below = difference.cdf(along_first_axis(cuts))
    if np.any(below[0] - difference.cdf(np.nextafter(0, -1)) > difference.error):
        # The event refuses ties that only rounding has made.
        below[0] = distribution(_step("greater", np.greater, arms, baseline)).cdf(0)
    differences, error = difference.ppf(along_first_axis(levels)), difference.error
    ratios = np.full(differences.shape, np.nan)
    has_lift = own.cdf(0) <= (0 if own.discrete else _MOST_NEGATIVE)
    if has_lift.any():
        ratio = distribution(_step("true_divide", partial(np.divide, dtype=float), arms, baseline))
        ratios, error = np.where(has_lift, ratio.ppf(along_first_axis(levels)), np.nan), max(error, ratio.error)
    return Comparison(differences, ratios, below), error


def _picked(variable: Expression, positions: np.ndarray) -> Expression:
    """variable[positions]."""
    index, rest = Expression("constant", "the groups", 1, value=positions), range(1, variable.ndim)
    follows = (None, *rest), (0, *(None for _ in rest))
    compute = partial(operations.index, (0,))
    return Expression("gather", "indexing", variable.ndim, compute, (variable, index), follows, value={1: 0})


def _step(name: str, operation: Callable[..., np.ndarray], left: Expression, right: Expression) -> Expression:
    follows = (tuple(range(left.ndim)),) * 2
    return Expression("elementwise", name, left.ndim, operation, (left, right), follows, True)


def _index(labels: Labels) -> pd.Index:
    if len(labels.dims) > 1:
        return pd.MultiIndex.from_product(labels.coords, names=labels.dims)
    return pd.Index(labels.coords[0], name=labels.dims[0], tupleize_cols=False)
