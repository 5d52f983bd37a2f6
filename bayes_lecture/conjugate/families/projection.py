"""The mean and variance of an affine function of a Gaussian system's unknowns."""

from functools import reduce

import numpy as np

from ...links import forms
from ...links.forms import Affine
from .information import Information


def project(system: Information, link: Affine, vector: bool) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """The mean, the variance at φ = 1, and the components that each row touches (−1 for none).

    For a `vector` the last axis is one row, and the variance is its covariance matrix. It is summed from
    rows of R⁻¹, since a covariance matrix of the unknowns would lose half the digits of a collinear design.
    """
    if not vector:
        link = forms.map_arrays(link, lambda x: x[..., None], (*link.shape, 1))  # type: ignore[assignment]
    batch, theta = system.parts.batch, system.theta
    mean = np.broadcast_to(link.offset, batch + link.shape)
    slots = []
    for columns, weights, factor in forms.slots(link):
        if factor is not None:
            weights = weights * factor[1](theta[..., np.full((1,) * len(link.shape), factor[0])])
        mean = mean + weights * theta[..., columns]
        elements = system.element[columns]
        slots.append((elements, weights, np.append(system.component, -1)[elements]))

    variance = np.zeros(batch + link.shape + link.shape[-1:])
    touched: list[np.ndarray] = []
    below = np.array(system.count)
    while slots:
        # Components are independent, so each row takes them one at a time, in falling order.
        below = reduce(np.maximum, (np.where(x < below, x, -1).max(axis=-1, keepdims=True) for *_, x in slots))
        if np.all(below < 0):
            break
        loadings = np.zeros((*batch, *link.shape, system.width))
        for elements, weights, component in slots:
            rows = system.spread[..., component, system.position[elements], :]
            loadings += (weights * ((component == below) & (component >= 0)))[..., None] * rows
        variance += loadings @ loadings.mT
        touched.append(np.broadcast_to(below[..., 0], link.shape[:-1]))
    return (mean, variance, touched) if vector else (mean[..., 0], variance[..., 0, 0], touched)
