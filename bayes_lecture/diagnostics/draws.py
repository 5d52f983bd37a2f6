"""Any sampler's output as arrays in the model's own order."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..exact.problem import Problem
from ..labels import Labels


@dataclass(frozen=True)
class Draws:
    """`values` are float64, as (chain, draw, ...). `tiny` is the least normal number of the type they came in."""

    values: dict[str, np.ndarray]
    tiny: float
    divergences: int | None

    @property
    def shape(self) -> tuple[int, int]:
        chains, draws, *_ = next(iter(self.values.values())).shape
        return chains, draws

    @property
    def pooled(self) -> dict[str, np.ndarray]:
        """With chains and draws along one axis."""
        return {name: x.reshape((x.shape[0] * x.shape[1], *x.shape[2:])) for name, x in self.values.items()}


def read_draws(source: Any, problem: Problem) -> Draws:
    """From a DataTree, a Dataset, a mapping of (chain, draw, ...) arrays, or the path of a netCDF file."""
    if isinstance(source, str | os.PathLike):
        try:
            source = xr.load_datatree(source, engine="h5netcdf")
        except OSError as error:
            raise ValueError(f"cannot read {os.fspath(source)} as a netCDF-4 file: {error}") from None
    divergences = None
    if isinstance(source, xr.DataTree):
        if "sample_stats" in source.children and "diverging" in source["sample_stats"]:
            divergences = int(source["sample_stats"]["diverging"].sum())
        source = (source["posterior"] if "posterior" in source.children else source).to_dataset()
    if not isinstance(source, Mapping):
        raise TypeError(
            f"expected draws as a DataTree, a Dataset, a dict or a netCDF path, but got {type(source).__name__}"
        )

    arrays = {}
    for name in problem.shapes:
        if name not in source:
            raise ValueError(
                f"the draws have no variable {name}. They have: {', '.join(map(str, source)) or 'nothing'}"
            )
        labels, values = problem.labels(name), source[name]
        arrays[name] = array = (
            _by_label(values, labels, problem) if isinstance(values, xr.DataArray) else np.asarray(values)
        )
        if array.ndim != 2 + len(labels.shape) or array.shape[2:] != labels.shape or array.dtype.kind not in "fiu":
            wanted = ", ".join(map(str, ("chain", "draw", *labels.shape)))
            raise ValueError(
                f"the draws of {name} must be numbers of shape ({wanted}), but are {array.dtype} of shape {array.shape}"
            )
    if len(sizes := {x.shape[:2] for x in arrays.values()}) > 1:
        raise ValueError(f"the variables have different numbers of chains and draws: {sorted(sizes)}")
    single = any(x.dtype == np.float32 for x in arrays.values())
    tiny = float(np.finfo(np.float32 if single else np.float64).tiny)
    return Draws({name: x.astype(float, copy=False) for name, x in arrays.items()}, tiny, divergences)


def _by_label(values: xr.DataArray, labels: Labels, problem: Problem) -> np.ndarray:
    if "draw" not in values.dims:
        raise ValueError(f"the draws of {labels.name} need a dimension named draw, but have {values.dims}")
    values = (values if "chain" in values.dims else values.expand_dims("chain")).transpose("chain", "draw", ...)
    if set(values.dims[2:]) == set(labels.dims):
        values = values.transpose("chain", "draw", *labels.dims)
    if values.shape[2:] != labels.shape:
        return values.values
    for dim, own_dim, wanted in zip(values.dims[2:], labels.dims, labels.coords, strict=True):
        if dim not in values.indexes or own_dim not in problem.coords:
            continue
        given = values.indexes[dim]
        found = (
            given.astype(str).get_indexer_for(pd.Index(wanted).astype(str))
            if not given.equals(pd.Index(wanted))
            else None
        )
        default = given.equals(pd.RangeIndex(len(given)))
        if found is not None and len(found) == len(given) and np.all(found >= 0):
            # ArviZ numbers an unlabelled dimension, and those numbers are positions.
            values = values if default and dim != own_dim else values.isel({dim: found})
        elif found is not None and not default:
            raise ValueError(
                f"the draws of {labels.name} have the labels {given[:8].tolist()}, but {own_dim} has {wanted[:8].tolist()}"
            )
    return values.values
