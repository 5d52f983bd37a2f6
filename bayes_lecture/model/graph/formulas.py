"""A `bambi.Model` as a PyMC model whose variables mean what those of `model.fit()` mean.

Bambi samples the intercept of centred predictors, and reports that of the predictors as they are. So its own PyMC model
has an `Intercept` that is another number than the one in its draws.
"""

import copy
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeGuard

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.replace import graph_replace
from pytensor.tensor import TensorVariable

from bayes_lecture.errors import NoExactSolution

from .coordinates import LOCATION_AND_SCALE

if TYPE_CHECKING:
    import bambi


class FormulaModel(pm.Model):
    """Marks a model as made from a formula."""


def is_bambi(model: object) -> TypeGuard["bambi.Model"]:
    """Whoever holds a Bambi model has imported Bambi, so it is never imported here."""
    return "bambi" in sys.modules and isinstance(model, sys.modules["bambi"].Model)


def as_bambi_samples_it(model: "bambi.Model") -> tuple[pm.Model, dict[str, dict[str, np.ndarray]]]:
    """Bambi's own PyMC model, and for each centred intercept the mean of every predictor, by its coefficient's name."""
    model = copy.copy(model)
    model.build()
    return model.backend.model, dict(_centres(model))


def _centres(model: "bambi.Model") -> Iterator[tuple[str, dict[str, np.ndarray]]]:
    for built in model.backend.distributional_components.values():
        if built.design_matrix_without_intercept is not None:
            intercept, terms = built.component.intercept_term, built.component.common_terms.values()
            yield intercept.alias or intercept.name, {x.alias or x.name: np.mean(x.data, axis=0) for x in terms}


def with_reported_intercepts(model: "bambi.Model") -> FormulaModel:
    """The same joint distribution. Like `fit`, it leaves out the Deterministics that have a value for each row."""
    centred, centres = as_bambi_samples_it(model)
    reported, replacements = {}, {}
    for name, means in centres.items():
        # Coefficients have their predictors first, and then any categories of the response.
        terms = (
            pt.tensordot(np.atleast_1d(mean), _by_predictor(centred[x], mean, centred[name]), 1)
            for x, mean in means.items()
        )
        shift = sum(terms, pt.zeros(()))
        reported[name] = _shifted(centred[name], -shift)
        replacements[centred[name]] = reported[name] + shift

    free = sorted(centred.free_RVs, key=lambda rv: rv.name in reported)
    kept = [x for x in centred.deterministics if x.name not in model.family.likelihood.params]
    others = [*kept, *centred.observed_RVs, *centred.potentials]
    new = dict(zip(others, graph_replace(others, replacements, strict=False) if replacements else others, strict=True))
    dims = centred.named_vars_to_dims
    with FormulaModel(model=None, coords=centred.coords) as result:
        for rv in free:
            transform = centred.rvs_to_transforms[rv]
            result.register_rv(reported.get(rv.name, rv), rv.name, dims=dims.get(rv.name), default_transform=transform)
        for x in kept:
            pm.Deterministic(x.name, new[x], dims=dims.get(x.name))
        for rv in centred.observed_RVs:
            result.register_rv(new[rv], rv.name, observed=centred.rvs_to_values[rv].data, dims=dims.get(rv.name))
        for x in centred.potentials:
            pm.Potential(x.name, new[x])
    return result


def _by_predictor(coefficient: TensorVariable, mean: np.ndarray, intercept: TensorVariable) -> TensorVariable:
    """With a first axis of predictors, which a lone numeric one lacks."""
    if coefficient.ndim > intercept.ndim:
        return coefficient
    return pt.repeat(coefficient[None], np.size(mean), axis=0) if np.size(mean) > 1 else coefficient[None]


def _shifted(rv: TensorVariable, shift: TensorVariable) -> TensorVariable:
    """A variable with the distribution of `rv + shift`."""
    op, inputs = rv.owner.op, list(rv.owner.inputs)
    if type(op).__name__ in LOCATION_AND_SCALE:
        inputs[-2] = inputs[-2] + shift
    elif type(op).__name__ != "FlatRV":
        raise NoExactSolution(
            f"The prior of {rv.name} is on the intercept of centred predictors, and has no location by which to move "
            "it. The nearest model that works gives it a Normal or StudentT prior, or has center_predictors=False."
        )
    return op.make_node(*inputs).outputs[rv.index]
