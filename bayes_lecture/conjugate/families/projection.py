"""The mean and variance of an affine function of a Gaussian system's unknowns."""

from typing import NamedTuple

import numpy as np

from bayes_lecture.conjugate.factors import Combinations
from bayes_lecture.model.links import forms
from bayes_lecture.model.links.forms import Affine

from .square_root import GaussianSystem


class Projection(NamedTuple):
    """The `variance` is at φ = 1. `components` has, for each term, the one that it touches in each row, or −1."""

    mean: np.ndarray
    variance: np.ndarray
    components: list[np.ndarray]


def project(system: GaussianSystem, link: Affine, vector: bool) -> Projection:
    """For a `vector` the last axis is one row, and the variance is its covariance matrix."""
    vectors = link if vector else forms.affine(forms.map_arrays(link, lambda x: x[..., None], (*link.shape, 1)))
    theta, shape = system.theta, system.inputs.batch + vectors.shape
    mean, slots = np.broadcast_to(vectors.offset, shape), []
    for columns, weights, factor in forms.slots(vectors):
        if factor is not None:
            column, view = factor
            weights = weights * view(theta[..., np.full((1,) * len(vectors.shape), column)])
        mean = mean + weights * theta[..., columns]
        slots += system.slots(columns, weights)

    covariance = system.factor.covariance(Combinations(slots, shape))
    component_of = np.append(system.sparsity.component, -1)
    components = [x for slot in slots for x in np.moveaxis(component_of[slot.coordinates], -1, 0)]
    if vector:
        return Projection(mean, covariance, components)
    return Projection(mean[..., 0], covariance[..., 0, 0], components)
