"""A solution as a table of estimates, under ArviZ's column names."""

import math

import numpy as np
import pandas as pd

from bayes_lecture.arguments import VarNames, as_names
from bayes_lecture.distributions import Distribution
from bayes_lecture.distributions.elements import quietly
from bayes_lecture.distributions.frames import Credible, tidy
from bayes_lecture.labels import Labels
from bayes_lecture.posterior.posterior import Posterior
from bayes_lecture.posterior.shown import shown_by_default

type Columns = dict[str, object]
type Rows = tuple[Labels, Columns]


def summarise(posterior: Posterior, var_names: VarNames, credible: Credible) -> pd.DataFrame:
    """Indexed as ArviZ does, by `theta[B]`."""
    tables = [pd.DataFrame(columns, labels.elements()) for labels, columns in _rows(posterior, var_names, credible)]
    return _joined(tables, [], credible)


def tidy_summary(posterior: Posterior, var_names: VarNames, credible: Credible) -> pd.DataFrame:
    tables = [tidy(*rows) for rows in _rows(posterior, var_names, credible)]
    return _joined(tables, ["variable"], credible).reset_index(drop=True)


def _joined(tables: list[pd.DataFrame], keys: list[str], credible: Credible) -> pd.DataFrame:
    estimates = ["mean", "sd", *credible.titles, "mle", "map", "note"]
    table = pd.concat(tables) if tables else pd.DataFrame(columns=keys + estimates)
    table = table[[*table.columns.drop(estimates), *estimates]]
    return table if (table["note"] != "").any() else table.drop(columns="note")


def _rows(posterior: Posterior, var_names: VarNames, credible: Credible) -> list[Rows]:
    """A Deterministic that is left out still gets one row, which says why."""
    names, left_out = as_names(var_names), dict[str, str]()
    if names is None:
        names, left_out = shown_by_default(posterior)
    blank = dict.fromkeys(["mean", "sd", *credible.titles, "mle", "map"], np.nan)
    rows = [_of_variable(posterior, name, credible) for name in names]
    return rows + [(Labels(name), {**blank, "note": f"left out: {reason}"}) for name, reason in left_out.items()]


def _of_variable(posterior: Posterior, name: str, credible: Credible) -> Rows:
    return posterior.problem.labels(name, posterior.marginal(name).shape), estimates_of(posterior, name, credible)


def estimates_of(posterior: Posterior, name: str, credible: Credible, most: int | None = None) -> Columns:
    """One variable's flat columns, for all of its first axis or for the first `most` groups along it."""
    marginal = posterior.marginal(name).lenient().elementwise()
    if most is not None and marginal.shape[0] > most:
        marginal = marginal.at_positions({0: np.arange(most)})
    with quietly():
        estimates = marginal.estimates(credible)
    size = math.prod(marginal.shape)
    mle, mode = (np.ravel(x.silently(name))[:size].astype(float) for x in (posterior.mle, posterior.map))
    note = _notes(marginal, np.isnan(mle), np.isnan(mode), posterior.mle.why_ruled_out(name))
    return {**estimates, "mle": mle, "map": mode, "note": note}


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
