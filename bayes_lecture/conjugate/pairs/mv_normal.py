"""Whitening turns an MvNormal row, whose covariance is known up to a factor, into independent Normal rows."""

from dataclasses import replace

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.conjugate.pair import Pair
from bayes_lecture.conjugate.statistics import LinearRows
from bayes_lecture.distributions import Distribution
from bayes_lecture.domains import POSITIVE_DEFINITE
from bayes_lecture.model import laws
from bayes_lecture.model.links import forms, matrices
from bayes_lecture.model.links.forms import Form, Link


def contribute(y: Form, mu: Form, cov: Form) -> LinearRows:
    sigma: Form = np.ones(())
    if not isinstance(cov, np.ndarray):
        scaled = matrices.scalar_times_matrix(cov)
        unit = replace(scaled, shape=(*scaled.shape[:-2], 1), columns=scaled.columns[..., 0], coefficient=np.ones(1))
        sigma, cov = unit**0.5, scaled.coefficient
        POSITIVE_DEFINITE.require("the known part of a covariance", cov)
    root = np.linalg.cholesky(cov)
    shape = np.broadcast_shapes(y.shape, mu.shape, root.shape[:-1])
    whitening = np.linalg.inv(root)
    # Subtracting first keeps the digits of data that lie far from zero.
    centre = mu if isinstance(mu, np.ndarray) else forms.affine(mu).offset
    y, mu = (_whiten(whitening, _plus(x, -centre), shape) for x in (y, mu))
    log_diagonal = np.log(np.diagonal(root, axis1=-2, axis2=-1))
    log_jacobian = -np.broadcast_to(log_diagonal, shape).sum()
    return LinearRows.of(y, mu, sigma, log_jacobian)


def predict(posterior: Blocks, mu: Form, cov: Form) -> Distribution:
    noise = cov if isinstance(cov, np.ndarray) else matrices.scalar_times_matrix(cov)
    like = next(x for x in (mu, cov) if not isinstance(x, np.ndarray))
    mean = forms.broadcast(forms.affine(mu, like), cov.shape[:-1])
    return posterior.block(mu, cov).predict(mean, noise, vector=True)


def _plus(form: Form, known: np.ndarray) -> Form:
    return np.asarray(form + known) if isinstance(form, np.ndarray) else forms.add(form, known)


def _whiten(whitening: np.ndarray, form: Form, shape: tuple[int, ...]) -> Form:
    if isinstance(form, np.ndarray):
        vectors = np.broadcast_to(form, (*form.shape[:-1], shape[-1]))
        whitened = whitening @ vectors[..., None]
        return np.broadcast_to(whitened[..., 0], shape)
    link: Link = forms.broadcast(form, shape)
    rows = forms.map_arrays(link, lambda x: x[..., None, :], (*shape[:-1], 1, shape[-1]))
    return forms.summed(forms.scale(rows, whitening), -1)


PAIR = Pair(
    laws.MV_NORMAL,
    ("mu", "cov"),
    "the same priors as a Normal, with cov known or known up to one unknown factor",
    contribute,
    predict,
)
