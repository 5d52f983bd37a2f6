"""The NUTS run that `check` and `calibrate` make when they are given no draws."""

from collections.abc import Callable

import numpy as np
import pymc as pm
import xarray as xr

from bayes_lecture.mcmc.sample import sample
from bayes_lecture.posterior.posterior import Posterior
from bayes_lecture.solution.solution import Solution

# At PyMC's default, the steps are a little too long for many a sound model, which would then not pass.
CAREFUL_TARGET_ACCEPT = 0.95


def own_draws(
    posterior: Posterior,
    as_written: Callable[[], pm.Model | Solution | None],
    seed: int | np.random.Generator,
    draws: int = 1000,
) -> xr.DataTree:
    """On the statistics where those suffice. Otherwise on the model `as_written`, in smaller steps than PyMC's own."""
    collapses = posterior.is_all_named
    return sample(
        Solution(posterior) if collapses else as_written(),
        draws,
        random_seed=seed,
        progressbar=False,
        target_accept=None if collapses else CAREFUL_TARGET_ACCEPT,
        var_names=posterior.names,
    )
