"""An MvNormal prior whose covariance is any function of the outer unknowns, as that of correlated slopes is.

An MvNormal is a chain of regressions: each element's deviation from its mean is Normal, about a weighted sum of the
deviations before it. Those slopes and sds follow from the covariance. They are given columns of their own, as if they
were outer unknowns, and the prior is then plain Gaussian rows that all nodes share.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayes_lecture.conjugate.statistics import LinearRows, Statistic
from bayes_lecture.distributions.matrices import cholesky, diagonal, solve_lower
from bayes_lecture.model import laws
from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.graph.expression import Evaluator, Expression, NamedArrays
from bayes_lecture.model.links import forms
from bayes_lecture.model.links.forms import Form, Link, NotConjugate
from bayes_lecture.model.links.interpret import Interpreter, root_of_square
from bayes_lecture.model.links.layout import Layout, Space
from bayes_lecture.model.problem import law_of

from .conditional import Conditional, Slice
from .submodel import Submodel

# The rows have a term for each pair of elements.
_WIDEST = 8


class WithCovariances(Conditional):
    """A conditional in which such an MvNormal may be an inner unknown."""

    def __init__(self, submodel: Submodel, outer: frozenset[str]) -> None:
        spaces, self._chains = dict(submodel.problem.layout.spaces), list[Variable]()
        for name, variable in submodel.unknowns.items():
            if name not in outer and _has_outer_covariance(variable, outer):
                width = spaces[name].shape[-1]
                spaces |= {_slopes(name): Space((width, width)), _sds(name): Space((width,), lower=0.0)}
        self._wider = Layout(spaces)
        super().__init__(submodel, outer)

    @property
    def layout(self) -> Layout:
        return self._wider if self._chains else self.problem.layout

    def _shared_rows(self, variable: Variable) -> tuple[Statistic, ...] | None:
        try:
            return super()._shared_rows(variable)
        except NotConjugate:
            if _sds(variable.name) not in self._wider.spaces:
                raise
        self._chains.append(variable)
        return tuple(self._regressions(variable))

    def _regressions(self, variable: Variable) -> Iterator[LinearRows]:
        interpret = Interpreter(self._wider, self.problem.values, frozenset(self.problem.shapes))
        value, mean = interpret(variable.value), interpret(variable.inputs[0])
        deviations = forms.affine(forms.add(value, forms.multiply(mean, np.array(-1.0))))
        slopes, sds = (forms.unknown(self._wider, name(variable.name)) for name in (_slopes, _sds))
        for i in range(sds.shape[0]):
            expected: Form = np.zeros(())
            for j in range(i):
                slope = forms.monomial(_element(_element(slopes, j), i))
                expected = forms.add(expected, forms.with_factor(forms.affine(_element(deviations, j)), slope))
            yield LinearRows.of(_element(deviations, i), expected, _element(sds, i))

    def fixed_at(self, point: NamedArrays, batch: tuple[int, ...]) -> tuple[NamedArrays, np.ndarray]:
        evaluate = Evaluator(self.problem.values | dict(point), frozenset(point if batch else ()))
        wider, valid = dict(point), np.array(True)
        for variable in self._chains:
            root = _lower_root(variable.inputs[1], evaluate)
            identity = np.eye(root.shape[-1])
            is_definite = np.isfinite(root).all(axis=(-2, -1)) & (diagonal(root) > 0).all(axis=-1)
            root, valid = np.where(is_definite[..., None, None], root, identity), valid & is_definite
            wider[_sds(variable.name)] = sds = diagonal(root)
            wider[_slopes(variable.name)] = -solve_lower(
                root / sds[..., None, :], np.broadcast_to(identity, root.shape)
            )
        return wider, valid

    def at(self, point: NamedArrays, batch: tuple[int, ...] = ()) -> Slice:
        wider, valid = self.fixed_at(point, batch)
        piece = super().at(wider, batch)
        # The new columns are the blocks' own affair.
        piece.blocks.fixed, piece.blocks.layout = point, self.problem.layout
        return replace(piece, valid=piece.valid & valid)


def _has_outer_covariance(variable: Variable, outer: frozenset[str]) -> bool:
    if law_of(variable) is not laws.MV_NORMAL or variable.shape[-1] > _WIDEST:
        return False
    covariance = variable.inputs[1]
    return covariance.ndim == 2 and bool(covariance.unknowns) and covariance.unknowns <= outer


def _lower_root(covariance: Expression, evaluate: Evaluator) -> np.ndarray:
    """Its Cholesky factor. Squaring a given root first would round away a correlation near 1."""
    if (root := root_of_square(covariance)) is not None:
        given = np.asarray(evaluate(root), float)
        if given.shape[-1] == given.shape[-2] and not np.triu(given, 1).any():
            return given * np.sign(diagonal(given))[..., None, :]
    return cholesky(np.asarray(evaluate(covariance), float))


def _element(link: Link, index: int) -> Link:
    """Along the last axis."""
    return forms.gather(link, lambda x: x[..., index])


def _slopes(name: str) -> str:
    return f"the slopes between the elements of {name}"


def _sds(name: str) -> str:
    return f"the sds of the elements of {name}, given those before"
