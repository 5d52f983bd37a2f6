"""PyMC's compound Gaussians, taken apart into plain distributions whose densities multiply to theirs.

A random walk is its start and its steps, and an autoregression is its first values and a regression on its lags.
"""

from collections.abc import Callable
from typing import NamedTuple

import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.multivariate import ZeroSumNormalRV
from pymc.distributions.timeseries import AutoRegressiveRV, RandomWalkRV
from pytensor.graph.basic import Apply
from pytensor.tensor import TensorVariable

from .gaps import SeriesWithGapsRV, joined


class Piece(NamedTuple):
    """`value`, which is computed from the whole variable, has the plain distribution `dist`.

    `lag_terms` are the products of a coefficient and earlier values that its mean adds up.
    """

    value: TensorVariable
    dist: TensorVariable
    lag_terms: tuple[TensorVariable, ...] = ()


def is_compound(rv: TensorVariable) -> bool:
    return type(rv.owner.op) in _READERS


def pieces_of(rv: TensorVariable, whole: TensorVariable) -> list[Piece]:
    """In terms of `whole`, which stands for the variable's value. There are none unless all are Gaussian or flat."""
    pieces = _READERS[type(rv.owner.op)](rv.owner, whole)
    return pieces if all(type(piece.dist.owner.op) in _PLAIN for piece in pieces) else []


def zero_sum_ndim(rv: TensorVariable) -> int:
    """Along how many trailing axes a variable sums to zero."""
    return rv.owner.op.ndim_supp if type(rv.owner.op) is ZeroSumNormalRV else 0


def _random_walk(node: Apply, whole: TensorVariable) -> list[Piece]:
    start, step, _ = node.inputs
    # PyMC gives both distributions a first axis of time, before those of a batch of walks.
    by_time = pt.moveaxis(whole, -node.op.ndim_supp, 0)
    return [Piece(by_time[:1], start), Piece(by_time[1:] - by_time[:-1], step)]


def _autoregression(node: Apply, whole: TensorVariable) -> list[Piece]:
    rho, sigma, start, *_ = node.inputs
    order, first_slope = node.op.ar_order, int(node.op.constant_term)
    constant, terms = [rho[..., :1]] if node.op.constant_term else [], []
    for lag in range(1, order + 1):
        slope = rho[..., first_slope + lag - 1, None]
        terms.append(slope * whole[..., order - lag : -lag])
    later = pm.Normal.dist(pt.add(*constant, *terms), sigma[..., None])
    return [Piece(whole[..., :order], start), Piece(whole[..., order:], later, tuple(terms))]


def _zero_sum(node: Apply, whole: TensorVariable) -> list[Piece]:
    """Where the sums are zero, the density has the shape of independent Normals."""
    _, _, sigma, _ = node.inputs
    return [Piece(whole, pm.Normal.dist(0.0, sigma))]


def _with_gaps(node: Apply, present: TensorVariable) -> list[Piece]:
    """Observed values must be numbers, so each piece says that its residuals are zero."""
    series, mask, missing = node.inputs
    whole = joined(present, mask, missing)
    if type(series.owner.op) is _MV_NORMAL:
        pieces = [Piece(whole, series)] if series.ndim == 1 else []
    else:
        pieces = pieces_of(series, whole) if type(series.owner.op) in (RandomWalkRV, AutoRegressiveRV) else []
    return [x if type(x.dist.owner.op) is _FLAT else _as_residuals(x) for x in pieces]


def _as_residuals(piece: Piece) -> Piece:
    op = piece.dist.owner.op
    mean, spread = op.dist_params(piece.dist.owner)
    dist = op.make_node(piece.dist.owner.inputs[0], None, mean - piece.value, spread).outputs[1]
    return piece._replace(value=pt.zeros(piece.value.shape), dist=dist)


_PLAIN = _NORMAL, _MV_NORMAL, _FLAT = type(pm.Normal.rv_op), type(pm.MvNormal.rv_op), type(pm.Flat.rv_op)
_READERS: dict[type, Callable[[Apply, TensorVariable], list[Piece]]] = {
    RandomWalkRV: _random_walk,
    AutoRegressiveRV: _autoregression,
    ZeroSumNormalRV: _zero_sum,
    SeriesWithGapsRV: _with_gaps,
}
