"""Matrix operations on links: a scalar unknown times a known matrix, or a whole unknown matrix."""

from dataclasses import replace

import numpy as np

from bayes_lecture.limits import MOST_SUMMED

from . import forms
from .forms import Affine, Form, Link, Monomial, NotConjugate, View


def matmul(a: Form, b: Form) -> Form:
    has_factors = forms.are_indicators(a) or forms.is_cholesky_factor(a) or forms.is_cholesky_factor(b)
    if isinstance(a, Monomial | Affine) and isinstance(b, Monomial | Affine) and not has_factors:
        x, y = scalar_times_matrix(a), scalar_times_matrix(b)
        ones = [replace(link, shape=(*link.shape[:-2], 1, 1), coefficient=np.ones(())) for link in (x, y)]
        return forms.multiply(forms.multiply(*ones), x.coefficient @ y.coefficient)
    return forms.summed(forms.multiply(_expanded(a, -1), _expanded(b, -3)), -2)  # type: ignore[arg-type]


def cumulative_sum(link: Link, axis: int) -> Affine:
    """A product with a triangle of ones, along an axis that is counted from the end."""
    length = link.shape[axis]
    if length > MOST_SUMMED:
        raise NotConjugate(
            f"a cumulative sum of {length:,} terms, which is past the limit of {MOST_SUMMED:,} "
            "(a pm.GaussianRandomWalk may be far longer)"
        )
    triangle = np.tri(length).reshape((length, length) + (1,) * (-axis - 1))
    return forms.summed(forms.scale(_with_new_axis(forms.affine(link), axis - 1), triangle), axis)


def _expanded(form: Form, axis: int) -> Form:
    return np.expand_dims(form, axis) if isinstance(form, np.ndarray) else _with_new_axis(form, axis)


def _with_new_axis(link: Link, axis: int) -> Link:
    return forms.map_arrays(link, lambda x: np.expand_dims(x, axis), np.expand_dims(forms.blank(link), axis).shape)


def scalar_times_matrix(link: Link) -> Monomial:
    """The link with one column for each matrix, and whole matrices as its coefficient."""
    link = forms.monomial(link)
    corner = link.columns[..., :1, :1]
    if np.any(link.columns != corner) or not link.positive:
        raise NotConjugate("a matrix built from several unknown elements")
    coefficient = np.broadcast_to(link.coefficient, link.coefficient.shape[:-2] + link.shape[-2:])
    return replace(link, columns=corner, coefficient=coefficient)


def is_matrix_valued(link: Form) -> bool:
    return isinstance(link, Monomial) and link.whole_ndim == 2


def whole_matrices(link: Link) -> Monomial:
    """A number times an unknown matrix or its inverse, with one element for each matrix."""
    link = forms.monomial(link)
    if link.whole_ndim != 2 or np.any(link.coefficient != link.coefficient[..., :1, :1]):
        raise NotConjugate("anything but a number times a whole unknown matrix")
    columns, coefficient = link.columns[..., 0, 0], link.coefficient[..., 0, 0]
    return replace(link, shape=link.shape[:-2], columns=columns, coefficient=coefficient)


def inverse(link: Link) -> Monomial:
    if not is_matrix_valued(link):
        link = scalar_times_matrix(link)
        return replace(link**-1, coefficient=np.linalg.inv(link.coefficient))
    matrices = whole_matrices(link)
    view = View(base="inverse" if matrices.view.base == "value" else "value")
    return replace(forms.monomial(link), coefficient=1 / matrices.coefficient[..., None, None], view=view)


def cholesky(link: Link) -> Monomial:
    link = scalar_times_matrix(link)
    return replace(link**0.5, coefficient=np.linalg.cholesky(link.coefficient))


def determinant(link: Link) -> Monomial:
    if not is_matrix_valued(link):
        raise NotConjugate("a determinant")
    matrices = whole_matrices(link)
    view = View(1.0 if matrices.view.base == "value" else -1.0, "determinant")
    return replace(matrices, coefficient=matrices.coefficient ** link.shape[-1], view=view)
