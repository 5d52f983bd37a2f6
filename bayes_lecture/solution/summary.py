"""A solution as a table of estimates, under ArviZ's column names."""

import numpy as np
import pandas as pd
from arviz_base import rcParams

from bayes_lecture.arguments import VarNames, as_names
from bayes_lecture.distributions import Distribution
from bayes_lecture.distributions.base import Bounds
from bayes_lecture.distributions.elements import quietly
from bayes_lecture.errors import ImproperPosterior, NoExactSolution
from bayes_lecture.posterior.posterior import Posterior


def summarise(posterior: Posterior, var_names: VarNames, ci_prob: float | None, ci_kind: str | None) -> pd.DataFrame:
    prob = rcParams["stats.ci_prob"] if ci_prob is None else ci_prob
    kind = rcParams["stats.ci_kind"] if ci_kind is None else ci_kind
    if kind not in ("eti", "hdi"):
        raise ValueError(f"ci_kind must be 'eti' or 'hdi', but is {kind!r}")
    names = as_names(var_names)
    if names is None:
        names = default_names(posterior)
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


def _interval(marginal: Distribution, prob: float, kind: str) -> Bounds:
    try:
        return marginal.hdi(prob) if kind == "hdi" else marginal.interval(prob)
    except NoExactSolution:
        unknown = np.full(marginal.shape, np.nan)
        return unknown, unknown


def _rows(posterior: Posterior, name: str, prob: float, kind: str, bounds: list[str]) -> pd.DataFrame:
    marginal = posterior.marginal(name).lenient().elementwise()
    with quietly():
        low, high = _interval(marginal, prob, kind)
        mean, sd = marginal.mean(), marginal.std()
    mle = np.ravel(posterior.mle.silently(name))
    mode = np.ravel(posterior.map.silently(name))
    columns = {
        "mean": np.ravel(mean),
        "sd": np.ravel(sd),
        bounds[0]: np.ravel(low),
        bounds[1]: np.ravel(high),
        "mle": mle,
        "map": mode,
        "note": _notes(marginal, np.isnan(mle), np.isnan(mode), posterior.mle.why_ruled_out(name)),
    }
    labels = posterior.problem.labels(name, marginal.shape)
    return pd.DataFrame(columns, index=labels.elements())


def _notes(marginal: Distribution, no_mle: np.ndarray, no_map: np.ndarray, why_no_mle: str) -> pd.Index:
    """For each element, why an estimate is missing. The first note that applies is given."""
    is_improper = np.zeros_like(no_mle) if marginal.improper is None else marginal.improper.ravel()
    neither = f"no single MAP, and no MLE: {why_no_mle}" if why_no_mle else "no single MLE or MAP"
    applies = {
        f"improper: {marginal.reason}": is_improper,
        neither: no_mle & no_map,
        "no single MAP": no_map,
        f"no MLE: {why_no_mle}" if why_no_mle else "no single MLE": no_mle,
        "": np.ones_like(no_mle),
    }
    first_to_apply = np.argmax(list(applies.values()), axis=0)
    return pd.Index(list(applies)).take(first_to_apply)
