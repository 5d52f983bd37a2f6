"""A solution as tables: its estimates under ArviZ's column names, and its statistics."""

import warnings
from itertools import chain, count
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from arviz_base import rcParams

from bayes_lecture.data.reduced import ReducedModel
from bayes_lecture.errors import ImproperPosterior, NoExactSolution, UndefinedEstimateWarning
from bayes_lecture.model.problem import Problem
from bayes_lecture.posterior.posterior import Posterior


def summarise(
    posterior: Posterior, var_names: str | list[str] | None, ci_prob: float | None, ci_kind: str | None
) -> pd.DataFrame:
    prob = rcParams["stats.ci_prob"] if ci_prob is None else ci_prob
    kind = rcParams["stats.ci_kind"] if ci_kind is None else ci_kind
    if kind not in ("eti", "hdi"):
        raise ValueError(f"ci_kind must be 'eti' or 'hdi', but is {kind!r}")
    names = default_names(posterior) if var_names is None else [var_names] if isinstance(var_names, str) else var_names
    # ArviZ cuts the fraction off, so that its 97.5% interval is eti97.
    bounds = [f"{kind}{int(prob * 100)}_{end}" for end in ("lb", "ub")]
    tables = [_rows(posterior, name, prob, kind, bounds) for name in names]
    table = pd.concat(tables) if tables else pd.DataFrame(columns=["mean", "sd", *bounds, "mle", "map", "note"])
    return table if (table["note"] != "").any() else table.drop(columns="note")


def default_names(posterior: Posterior) -> list[str]:
    """The unknowns, and the Deterministics that have an exact marginal and not a value for every row."""
    problem = posterior.problem
    names = list(problem.shapes)
    for name, expression in problem.description.deterministics.items():
        if problem.evaluate(expression).size <= problem.layout.size:
            try:
                posterior.marginal(name)
            except (NoExactSolution, ImproperPosterior):
                continue
            names.append(name)
    return names


def _interval(marginal: Any, prob: float, kind: str) -> Any:
    try:
        return marginal.hdi(prob) if kind == "hdi" else marginal.interval(prob)
    except NoExactSolution:
        return np.full((2, *marginal.shape), np.nan)


def _rows(posterior: Posterior, name: str, prob: float, kind: str, bounds: list[str]) -> pd.DataFrame:
    marginal: Any = posterior.marginal(name).lenient().elementwise()
    with warnings.catch_warnings(action="ignore", category=UndefinedEstimateWarning):
        interval = _interval(marginal, prob, kind)
        columns = {"mean": marginal.mean(), "sd": marginal.std(), **dict(zip(bounds, interval, strict=True))}
    columns |= {"mle": posterior.mle.silently(name), "map": posterior.map.silently(name)}
    columns = {key: np.ravel(values) for key, values in columns.items()}
    improper = np.zeros(len(columns["mean"]), bool) if marginal.improper is None else marginal.improper.ravel()
    no_mle, no_map = np.isnan(columns["mle"]), np.isnan(columns["map"])
    notes = ["", "no single MLE", "no single MAP", "no single MLE or MAP", f"improper: {marginal.reason}"]
    if reason := posterior.mle.why_ruled_out(name):
        notes[1], notes[3] = f"no MLE: {reason}", f"no single MAP, and no MLE: {reason}"
    note = pd.Index(notes).take(np.where(improper, 4, no_mle + 2 * no_map))
    return pd.DataFrame(columns | {"note": note}, index=marginal.labels.elements())


def labelled_statistics(reduced: ReducedModel) -> dict[str, dict[str, Any]]:
    described: dict[str, dict[str, Any]] = {}
    for observed, statistics in reduced.statistics.items():
        described[observed] = {}
        for key, (values, unknown) in (item for statistic in statistics for item in statistic.describe().items()):
            title = key if len(statistics) == 1 else f"{key} of {unknown}"
            # After an update, two statistics may be of the same unknown.
            numbered = chain([title], (f"{title} ({number})" for number in count(2)))
            title = next(x for x in numbered if x not in described[observed])
            described[observed][title] = _labelled(reduced.problem, title, values, unknown)
    return described


def _labelled(problem: Problem, title: str, values: np.ndarray, unknown: str | None) -> Any:
    if not np.ndim(values):
        return float(values)
    if unknown is None:
        dims = {1: ["cell"], 2: ["cell", "slot"], 3: ["cell", "row", "column"]}[values.ndim]
        return xr.DataArray(values.copy(), dims=dims, name=title)
    labels = problem.labels(unknown)
    return xr.DataArray(values.copy(), list(zip(labels.dims, labels.coords, strict=True))[: values.ndim], name=title)
