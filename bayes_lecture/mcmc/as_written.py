"""`pm.sample`, from a start that has a density, and with PyMC's density of a batched MvNormal corrected."""

from collections.abc import Callable
from typing import Any

import pymc as pm
import xarray as xr

from bayes_lecture.model.graph.expression import NamedArrays
from bayes_lecture.model.graph.precision import right_mv_normal

from .start import start_settings


def sample_model(model: pm.Model, fallback_start: Callable[[], NamedArrays | None], **settings: Any) -> xr.DataTree:
    """`fallback_start` is asked only if PyMC can find no start that has a density."""
    if not model.continuous_value_vars:
        # PyMC rejects a setting for NUTS when it has no use for NUTS.
        settings.pop("target_accept", None)
    with right_mv_normal() as corrected:
        if settings.get("step") is not None:
            # Building the density shows whether it needs the correction.
            model.logp()
            if corrected:
                raise ValueError(
                    "PyMC's log density is wrong for an MvNormal with a batch of matrices as tau, and a step method "
                    "has compiled it already. Leave out step=, or write cov=pt.linalg.inv(tau)[group]."
                )
        given = settings.get("initvals")
        # A start for each chain rules out nutpie, and PyMC's own sampler reports a bad one.
        is_for_each_chain = isinstance(given, list | tuple)
        if not is_for_each_chain and (needed := start_settings(model, given, fallback_start)):
            # The user's settings stand, except for the start, which may have had to move.
            settings = needed | settings | {"initvals": needed["initvals"]}
        return pm.sample(model=model, **settings)
