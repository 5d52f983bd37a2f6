"""Differences of log-gammas, without forming either.

A Student-t with a vast ν, or a Beta-Binomial near its Binomial limit, has gammaln(a + k) − gammaln(a) in its density.
Each term is then enormous, and their difference is mostly rounding error. So such pairs are found in a sum, and each
is computed at once.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import special

from bayes_lecture.caching import remembered
from bayes_lecture.distributions.special import log_gamma_excess

from . import operations
from .expression import Expression
from .logarithms import as_line, step

# Above this, the plain difference is no longer right to 1e-11.
_LARGE = 1e3

type Sum = dict[Expression | None, float]
"""The coefficient of each term. None stands for the number 1."""


def paired_log_gammas(node: Expression) -> Expression | None:
    """A sum with each pair of log-gammas whose arguments differ by something known as one term. None if it has none."""
    if not _has_log_gamma(node):
        return None
    terms = _as_sum(node)
    gammas = [term for term in terms if term is not None and term.is_step("gammaln") and term.unknowns]
    is_paired = False
    for upper, lower, gap in _pairs(gammas):
        if terms.get(upper) and terms.get(upper) == -terms.get(lower, 0):
            base = _as_expression(_known_first(_as_sum(lower.inputs[0])), node.ndim)
            terms[step(_log_rising, base, _as_expression(gap, node.ndim))] = terms.pop(upper)
            del terms[lower]
            is_paired = True
    return _as_expression(terms, node.ndim) if is_paired else None


@remembered
def _has_log_gamma(node: Expression) -> bool:
    return bool(node.unknowns) and (node.is_step("gammaln") or any(map(_has_log_gamma, node.inputs)))


def _pairs(gammas: list[Expression]) -> Iterator[tuple[Expression, Expression, Sum]]:
    arguments = [_as_sum(gamma.inputs[0]) for gamma in gammas]
    for i, (upper, first) in enumerate(zip(gammas, arguments, strict=True)):
        for lower, second in zip(gammas[:i], arguments, strict=False):
            gap = {term: first.get(term, 0) - second.get(term, 0) for term in first | second}
            gap = {term: coefficient for term, coefficient in gap.items() if coefficient}
            if not any(term.unknowns for term in gap if term is not None):
                yield upper, lower, gap


def _as_sum(root: Expression) -> Sum:
    terms: Sum = defaultdict(float)
    pending = [(root, 1.0)]
    while pending:
        node, factor = pending.pop()
        if node.kind == "transpose" and node.only_adds_leading_axes:
            pending.append((node.inputs[0], factor))
        elif node.kind == "elementwise" and node.unknowns and (line := as_line(node)) is not None:
            inner, offset, slope = line
            terms[None] += factor * offset
            pending.append((inner, factor * slope))
        elif node.is_step("add", "subtract") and node.unknowns:
            signs = [1, -1] if node.name == "subtract" else [1] * len(node.inputs)
            pending += [(x, factor * sign) for x, sign in zip(node.inputs, signs, strict=True)]
        else:
            terms[node] += factor
    return dict(terms)


def _known_first(terms: Sum) -> Sum:
    """So that what is known cancels before it can swallow a small unknown, as it does in a + k − 1 − k + 1."""
    return dict(sorted(terms.items(), key=lambda item: item[0] is not None and bool(item[0].unknowns)))


def _as_expression(terms: Sum, ndim: int) -> Expression:
    constant = Expression("constant", "", ndim, value=np.full((1,) * ndim, terms.get(None, 0.0)))
    nodes = [term for term in terms if term is not None]
    return step(partial(_combined, [1.0, *(terms[x] for x in nodes)]), constant, *(_padded(x, ndim) for x in nodes))


def _combined(coefficients: list[float], *values: np.ndarray) -> np.ndarray:
    return np.asarray(sum(coefficient * x for coefficient, x in zip(coefficients, values, strict=True)))


def _padded(node: Expression, ndim: int) -> Expression:
    if node.ndim == ndim:
        return node
    return operations.transposed(node, (*(None,) * (ndim - node.ndim), *range(node.ndim)))


def _log_rising(a: np.ndarray, k: np.ndarray) -> np.ndarray:
    """gammaln(a + k) − gammaln(a)."""
    plain, is_large = special.gammaln(a + k) - special.gammaln(a), np.minimum(a, a + k) > _LARGE
    return np.where(is_large, log_gamma_excess(a, k) + k * np.log(a), plain) if is_large.any() else plain
