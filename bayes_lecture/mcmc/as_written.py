"""`pm.sample`, from a start that has a density, and on the right density."""

from collections.abc import Callable
from typing import Any

import pymc as pm
import xarray as xr

from bayes_lecture.model.graph.precision import right_mv_normal

from .start import Point, start_settings


def sample_model(model: pm.Model, fallback_start: Callable[[], Point | None], **settings: Any) -> xr.DataTree:
    """`fallback_start` is asked only if PyMC can find no start that has a density."""
    with right_mv_normal() as spared:
        if settings.get("step") is not None:
            model.logp()
            if spared:
                raise ValueError(
                    "PyMC's log density is wrong for an MvNormal with a batch of matrices as tau, and a step method "
                    "has compiled it already. Leave out step=, or write cov=pt.linalg.inv(tau)[group]."
                )
        # A start for each chain rules out nutpie, and PyMC's own sampler reports a bad one.
        if not isinstance(given := settings.get("initvals"), list | tuple):
            found = start_settings(model, given, fallback_start)
            settings = found | settings | ({"initvals": found["initvals"]} if found else {})
        return pm.sample(model=model, **settings)
