"""Draws of the missing observations, which PyMC counts among a model's unknowns and the collapsed sampler does not."""

import math

import numpy as np
import pymc as pm
import xarray as xr
from pymc.distributions.shape_utils import change_dist_size
from pymc.sampling.forward import vectorize_over_posterior

from bayes_lecture import limits

_NUMBERS_AT_ONCE = 10_000_000


def with_missing_values(model: pm.Model, tree: xr.DataTree, rng: np.random.Generator) -> xr.DataTree:
    """`tree` with each missing value drawn given each draw, as `pm.compute_log_likelihood` needs.

    They are left out where a number for every row and draw would not fit in memory.
    """
    posterior = tree["posterior"].to_dataset()
    missing = [rv for rv in model.free_RVs if rv.name not in posterior]
    if not missing:
        return tree
    rows = sum(x.size for x in tree["observed_data"].data_vars.values())
    numbers = rows * posterior.sizes["chain"] * posterior.sizes["draw"]
    if numbers > limits.MOST_NUMBERS:
        return tree
    unknowns = [rv for rv in model.free_RVs if rv.name in posterior]
    part_count = max(math.ceil(numbers / _NUMBERS_AT_ONCE), 1)
    parts = []
    for draws in np.array_split(np.arange(posterior.sizes["draw"]), part_count):
        given_draws = vectorize_over_posterior(missing, posterior.isel(draw=draws), unknowns)
        # A variable that depends on no unknown comes back as it was.
        size = (posterior.sizes["chain"], len(draws))
        batched = [
            change_dist_size(x, size, expand=True) if x.ndim == rv.ndim else x
            for rv, x in zip(missing, given_draws, strict=True)
        ]
        parts.append(pm.draw(batched, random_seed=rng, mode="FAST_COMPILE"))
    for rv, values in zip(missing, zip(*parts, strict=True), strict=True):
        dims = [f"{rv.name}_dim_{axis}" for axis in range(rv.ndim)]
        posterior[rv.name] = ("chain", "draw", *dims), np.concatenate(values, axis=1)
    tree["posterior"] = posterior
    return tree
