"""Any sampler's output as arrays in the model's own order."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from bayes_lecture.data.groups import in_declared_order
from bayes_lecture.labels import Labels
from bayes_lecture.model.problem import Problem

type SamplerOutput = xr.DataTree | xr.Dataset | Mapping[str, ArrayLike] | str | os.PathLike


@dataclass(frozen=True)
class Draws:
    """`values` are float64, as (chain, draw, ...). `single` says that they were made in single precision."""

    values: dict[str, np.ndarray]
    single: bool
    divergences: int | None

    @property
    def tiny(self) -> float:
        """The least normal number of the sampler's float type."""
        return float(np.finfo(np.float32 if self.single else float).tiny)

    @property
    def shape(self) -> tuple[int, int]:
        chains, draws, *_ = next(iter(self.values.values())).shape
        return chains, draws

    @property
    def pooled(self) -> dict[str, np.ndarray]:
        """With chains and draws along one axis."""
        return {name: x.reshape((x.shape[0] * x.shape[1], *x.shape[2:])) for name, x in self.values.items()}


def read_draws(source: SamplerOutput, problem: Problem) -> Draws:
    """From a DataTree, a Dataset, a mapping of (chain, draw, ...) arrays, or the path of a netCDF file."""
    if isinstance(source, str | os.PathLike):
        source = _load(source)
    divergences = None
    if isinstance(source, xr.DataTree):
        _require_finished(source)
        if "sample_stats" in source.children and "diverging" in source["sample_stats"]:
            divergences = int(source["sample_stats"]["diverging"].sum())
        source = source.children.get("posterior", source).to_dataset()
    if not isinstance(source, Mapping):
        raise TypeError(
            f"expected draws as a DataTree, a Dataset, a dict or a netCDF path, but got {type(source).__name__}"
        )
    if isinstance(source, xr.Dataset):
        source = _from_bambi(source, problem)
    values = {name: _variable(source, name, problem) for name in problem.shapes}
    sizes = {x.shape[:2] for x in values.values()}
    if len(sizes) > 1:
        raise ValueError(f"the variables have different numbers of chains and draws: {sorted(sizes)}")
    single = any(_was_single(x) for name, x in values.items() if not problem.layout.spaces[name].discrete)
    return Draws(values, single, divergences)


def _from_bambi(draws: xr.Dataset, problem: Problem) -> xr.Dataset:
    """Bambi's draws with the offsets that it leaves out. Any others are as they were."""
    if not problem.description.source.is_from_formula:
        # That is Bambi's name for the rows.
        if draws.attrs.get("modeling_interface") == "bambi" and "__obs__" in problem.coords:
            raise ValueError(
                "these draws are Bambi's, whose Intercept is not that of model.backend.model. Pass the Bambi model."
            )
        return draws
    offsets = {}
    for name, effect in problem.description.deterministics.items():
        if f"{name}_offset" in effect.unknowns - set(draws) and len(effect.unknowns) == 2:
            [spread] = effect.unknowns - {f"{name}_offset"}
            if {name, spread} <= set(draws):
                offsets[f"{name}_offset"] = draws[name] / draws[spread]
    return draws.assign(offsets)


def _require_finished(tree: xr.DataTree) -> None:
    """After an interrupt, nutpie pads the chains that are behind with NaN, in their statistics too."""
    statistics = tree.children.get("sample_stats")
    if statistics is None or not {"step_size", "n_steps"} <= set(statistics.data_vars):
        return
    padding = statistics["step_size"].isnull() & (statistics["n_steps"] == 0)
    if padding.any():
        raise ValueError(
            f"the sampler was interrupted, and {int(padding.sum()):,} of the {padding.size:,} draws were never made. "
            "Sample again, or keep the draws that every chain has."
        )


def _load(path: str | os.PathLike) -> xr.DataTree:
    try:
        return xr.load_datatree(path, engine="h5netcdf")
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise ValueError(f"cannot read {os.fspath(path)} as a netCDF-4 file: {reason}") from None


def _variable(source: xr.Dataset | Mapping[str, ArrayLike], name: str, problem: Problem) -> np.ndarray:
    if name not in source:
        present = ", ".join(map(str, source)) or "nothing"
        raise ValueError(f"the draws have no variable {name}. They have: {present}")
    labels, given = problem.labels(name), source[name]
    _require_one_order(given, labels, problem)
    if isinstance(given, xr.DataArray):
        given = _by_label(given, labels, problem)
    array = np.asarray(given)
    if array.ndim < 2 or array.shape[2:] != labels.shape or array.dtype.kind not in "fiu":
        wanted = ", ".join(map(str, ("chain", "draw", *labels.shape)))
        hint = ". For one chain, add its axis: draws[None]" if array.shape[1:] == labels.shape else ""
        raise ValueError(
            f"the draws of {name} must be numbers of shape ({wanted}), "
            f"but are {array.dtype} of shape {array.shape}{hint}"
        )
    return array.astype(float, copy=False)


def _require_one_order(given: object, labels: Labels, problem: Problem) -> None:
    """After `update`, a marginal has its groups sorted, and `draw` has the new ones last."""
    declared, _ = in_declared_order(problem, {})
    as_drawn = declared.labels(labels.name)
    for dim, own, other in zip(labels.dims, labels.coords, as_drawn.coords, strict=True):
        is_labelled = isinstance(given, xr.DataArray) and dim in given.indexes
        if own is not other and not is_labelled and not np.array_equal(own, other):
            raise ValueError(
                f"the draws of {labels.name} have no labels for {dim}, whose order could be {own[:8].tolist()} or "
                f"{other[:8].tolist()}. Give them as a DataArray with that dimension's labels."
            )


def _was_single(values: np.ndarray) -> bool:
    """Judged by the digits, since float32 draws are often stored as float64. 0, 1 and ∞ tell nothing."""
    is_telling = np.isfinite(values) & (values != 0) & (values != 1)
    with np.errstate(over="ignore", under="ignore"):
        return bool(is_telling.any() and np.all(values.astype(np.float32) == values, where=is_telling))


def _by_label(values: xr.DataArray, labels: Labels, problem: Problem) -> xr.DataArray:
    if "draw" not in values.dims:
        raise ValueError(f"the draws of {labels.name} need a dimension named draw, but have {values.dims}")
    if "chain" not in values.dims:
        values = values.expand_dims("chain")
    values = values.transpose("chain", "draw", ...)
    if values.ndim != 2 + len(labels.dims):
        return values
    # Dimensions that the model names go to their own places, and the others fill the rest in order.
    others = (dim for dim in values.dims[2:] if dim not in labels.dims)
    dims = [dim if dim in values.dims else next(others) for dim in labels.dims]
    values = values.transpose("chain", "draw", *dims)
    for dim, own_dim, wanted in zip(dims, labels.dims, labels.coords, strict=True):
        if dim not in values.indexes or own_dim not in problem.coords or values.sizes[dim] != len(wanted):
            continue
        given = values.indexes[dim]
        # ArviZ numbers an unlabelled dimension, and those numbers are positions.
        numbered = given.equals(pd.RangeIndex(len(given)))
        if given.equals(pd.Index(wanted)) or (numbered and dim != own_dim):
            continue
        if (order := _positions(given, wanted)) is not None:
            values = values.isel({dim: order})
        elif not numbered:
            raise ValueError(
                f"the draws of {labels.name} have the labels {given[:8].tolist()}, "
                f"but {own_dim} has {wanted[:8].tolist()}"
            )
    return values


def _positions(given: pd.Index, wanted: np.ndarray) -> np.ndarray | None:
    """Where each wanted label is. Labels are compared as text, which is all that some files keep of them."""
    texts = given.astype(str)
    found = texts.get_indexer_for(pd.Index(wanted).astype(str))
    is_reordering = np.array_equal(np.sort(found), np.arange(len(given)))
    return found if is_reordering and texts.is_unique else None
