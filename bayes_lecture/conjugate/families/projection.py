"""The mean and variance of an affine function of a Gaussian system's unknowns."""

from functools import reduce

import numpy as np

from bayes_lecture.model.links import forms
from bayes_lecture.model.links.forms import Affine

from .square_root import GaussianSystem


def project(system: GaussianSystem, link: Affine, vector: bool) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """The mean, the variance at φ = 1, and for each slot the component that it touches in each row, or −1.

    For a `vector` the last axis is one row, and the variance is its covariance matrix. It is summed from
    rows of R⁻¹, since a covariance matrix of the unknowns would lose half the digits of a collinear design.
    """
    spread = link if vector else forms.map_arrays(link, lambda x: x[..., None], (*link.shape, 1))
    sparsity, theta, rows = system.sparsity, system.theta, system.inputs.batch + spread.shape
    mean, slots = np.broadcast_to(forms.affine(spread).offset, rows), []
    for columns, weights, factor in forms.slots(forms.affine(spread)):
        if factor is not None:
            weights = weights * factor[1](theta[..., np.full((1,) * len(spread.shape), factor[0])])
        mean = mean + weights * theta[..., columns]
        if np.any((elements := sparsity.element[columns]) >= 0):
            slots.append((elements, weights * (elements >= 0), np.append(sparsity.leaf, -1)[elements]))

    def covariance(loadings: np.ndarray, masks: list[np.ndarray]) -> np.ndarray:
        total = np.zeros((*rows, loadings.shape[-1]))
        for (elements, weights, _), mask in zip(slots, masks, strict=True):
            total += (weights * mask)[..., None] * loadings[..., elements, :]
        return total @ total.mT

    variance = covariance(system.loadings[1], [np.array(True)] * len(slots))
    below = np.array(sparsity.leaves)
    while slots:
        # Given the shared elements the leaves are independent, so each row takes them in turn, in falling order.
        below = reduce(np.maximum, (np.where(x < below, x, -1).max(axis=-1, keepdims=True) for *_, x in slots))
        if np.all(below < 0):
            break
        variance += covariance(system.loadings[0], [leaf == below for *_, leaf in slots])
    touched = [np.append(sparsity.component, -1)[elements] for elements, *_ in slots]
    touched = [x[..., i] for x in touched for i in range(x.shape[-1])]
    return (mean, variance, touched) if vector else (mean[..., 0], variance[..., 0, 0], touched)
