"""Draws of Bambi's own PyMC model, made to mean what those of `model.fit()` mean."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr


def with_uncentred_intercepts(
    tree: xr.DataTree, centres: Mapping[str, Mapping[str, np.ndarray]], names: Sequence[str]
) -> xr.DataTree:
    """Keeps only `names`. `centres` has, for each intercept, the mean of every predictor by its coefficient's name."""
    draws = tree["posterior"].to_dataset()
    for intercept in centres.keys() & set(names):
        for coefficient, mean in centres[intercept].items():
            predictors = [dim for dim in draws[coefficient].dims if dim not in draws[intercept].dims]
            means = xr.DataArray(np.ravel(mean), dims=predictors) if predictors else np.sum(mean)
            draws[intercept] = draws[intercept] - (draws[coefficient] * means).sum(predictors)
    tree["posterior"] = draws[list(names)]
    return tree
