"""Expectations that have no closed form: integrated or summed, and refused when that cannot be trusted."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy  # Its packages are slow to import, and load on first use.

from bayes_lecture.errors import NoExactSolution

from .record import Shape
from .special import Values
from .univariate import Univariate

TOLERANCE = 1e-8
# The error estimate is optimistic on coarser grids than these, and finer ones only chase rounding noise.
_GRIDS = {"minlevel": 4, "maxlevel": 8, "rtol": 1e-10, "atol": 1e-300}
_ELEMENTS_AT_ONCE = 256
_TERMS_AT_ONCE = 2**18
_MOST_TERMS = 5e7


def flatten(*operands: Values | Univariate) -> tuple[Shape, list[Any]]:
    """The common shape of some distributions and arrays, and each of them spread along one axis."""
    shape = np.broadcast_shapes(*(_shape_of(operand) for operand in operands))
    return shape, [
        operand._flat(shape) if isinstance(operand, Univariate) else np.broadcast_to(operand, shape).ravel()
        for operand in operands
    ]


def _shape_of(operand: Values | Univariate) -> Shape:
    return operand.shape if isinstance(operand, Univariate) else np.shape(operand)


def pick(operands: list[Any], index: np.ndarray) -> list[Any]:
    """The same elements of each flat operand."""
    return [operand._at(index) if isinstance(operand, Univariate) else operand[index] for operand in operands]


def integrate(
    distribution: Univariate,
    function: Callable[..., Values],
    *arguments: Values | Univariate,
    split: Values | None = None,
    floor: Values = 0.0,
) -> Values:
    """E function(X, *arguments) = ∫ function(quantile(u)) du.

    Over probabilities, the integral cannot miss a narrow peak of the density. Each tail is measured from
    its own end, where floats are dense. They meet at `split`, which should be where `function` has a step.
    The error is small beside the result, or beside `floor` if that is larger.
    """
    below, above = (0.5, 0.5) if split is None else (distribution.cdf(split), distribution.sf(split))
    shape, (below, above, floor, *operands) = flatten(below, above, floor, distribution, *arguments)

    def tail(quantile: str, mass: np.ndarray, elements: np.ndarray) -> Any:
        def integrand(u: np.ndarray, index: np.ndarray) -> Values:
            some, *rest = pick(operands, index.astype(int))
            return function(getattr(some, quantile)(u), *rest)

        return scipy.integrate.tanhsinh(integrand, 0, mass[elements], args=(elements,), **_GRIDS)

    result = np.full(below.size, np.nan)
    defined = np.flatnonzero(~np.isnan(below + operands[0]._ppf(np.full(below.size, 0.5))))
    for start in range(0, defined.size, _ELEMENTS_AT_ONCE):
        elements = defined[start : start + _ELEMENTS_AT_ONCE]
        left, right = tail("_ppf_anywhere", below, elements), tail("_isf_anywhere", above, elements)
        size = np.maximum(abs(left.integral) + abs(right.integral), floor[elements])
        if not np.all(left.error + right.error <= TOLERANCE * size + 1e-290):
            raise NoExactSolution(
                f"This needs an integral over {distribution!r} that has no closed form and does not "
                "converge numerically. It may be infinite."
            )
        result[elements] = left.integral + right.integral
    return result.reshape(shape)


def add_up(
    distribution: Univariate,
    first: Values,
    last: Values,
    function: Callable[..., Values],
    *arguments: Values | Univariate,
) -> Values:
    """Σ pmf(k)·function(k, *arguments) for k from `first` to `last`, in bounded memory."""
    shape, (first, last, *operands) = flatten(first, last, distribution, *arguments)
    terms = last - first + 1
    if np.nansum(terms) > _MOST_TERMS:
        raise NoExactSolution(
            f"This needs a sum over {np.nansum(terms):.3g} values of {distribution!r}; the limit is {_MOST_TERMS:.0e}."
        )
    total = np.where(np.isnan(terms), np.nan, 0.0)
    done = 0
    while (active := np.flatnonzero(terms > done)).size:
        width = int(min(max(_TERMS_AT_ONCE // active.size, 1), terms[active].max() - done))
        k = first[active] + np.arange(done, done + width)[:, None]
        some, *rest = pick(operands, active)
        mass = np.where(k <= last[active], np.exp(some._log_density_anywhere(k)), 0.0)
        total[active] += np.where(mass == 0, 0.0, mass * function(k, *rest)).sum(0)
        done += width
    return total.reshape(shape)
