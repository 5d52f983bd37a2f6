"""A solution's sufficient statistics, under names and labels that a user can read."""

from collections.abc import Container

import numpy as np
import xarray as xr

from bayes_lecture.data.reduced import ReducedModel
from bayes_lecture.model.problem import Problem

type Statistics = dict[str, float | xr.DataArray]

# By its number of axes, the dimensions of a statistic that does not follow those of an unknown.
_OWN_DIMS = {1: ["cell"], 2: ["cell", "slot"], 3: ["cell", "row", "column"]}


def labelled_statistics(reduced: ReducedModel) -> dict[str, Statistics]:
    """The statistics of each observed variable."""
    by_observed = {}
    for observed, statistics in reduced.statistics.items():
        by_title: Statistics = {}
        for statistic in statistics:
            for key, (values, unknown) in statistic.describe().items():
                title = key if len(statistics) == 1 else f"{key} of {unknown}"
                title = _unused(title, by_title)
                by_title[title] = _labelled(reduced.problem, title, values, unknown)
        by_observed[observed] = by_title
    return by_observed


def _unused(title: str, taken: Container[str]) -> str:
    """After an update, two statistics may be of the same unknown. The later ones are numbered."""
    candidate, number = title, 1
    while candidate in taken:
        number += 1
        candidate = f"{title} ({number})"
    return candidate


def _labelled(problem: Problem, title: str, values: np.ndarray, unknown: str | None) -> float | xr.DataArray:
    if not np.ndim(values):
        return float(values)
    if unknown is None:
        return xr.DataArray(values.copy(), dims=_OWN_DIMS[values.ndim], name=title)
    labels = problem.labels(unknown)
    coords = list(zip(labels.dims, labels.coords, strict=True))
    return xr.DataArray(values.copy(), coords[: values.ndim], name=title)
