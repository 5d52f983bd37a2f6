"""Leave-one-out cross-validation, in the form that ArviZ compares."""

import warnings

import numpy as np
import xarray as xr
from arviz_stats.utils import ELPDDataLOO

from bayes_lecture.arguments import require_among
from bayes_lecture.data.keywords import resolve
from bayes_lecture.data.pointwise import Pointwise, of_own_rows
from bayes_lecture.errors import ImproperPosterior, NoExactSolution, UndefinedEstimateWarning
from bayes_lecture.posterior.posterior import Posterior

from .draws import by_term
from .pointwise import given_all, given_the_others


class ExactLOO(ELPDDataLOO):
    """What `az.loo` returns, but with no draws behind it, and so no Pareto k."""

    def _header(self) -> str:
        return f"Computed exactly, by leaving out each of {self.n_data_points:,} observations."


def leave_one_out(posterior: Posterior, var_name: str | None) -> ExactLOO:
    own = _chosen(posterior, var_name)
    posterior.require_proper()
    elpd_i = _labelled(own, given_the_others(posterior, own))
    p_loo_i = _labelled(own, _given_all(posterior, own)) - elpd_i
    return ExactLOO(
        elpd=float(elpd_i.sum()),
        se=float(np.sqrt(elpd_i.size * elpd_i.var(ddof=min(1, elpd_i.size - 1)))),
        p=float(p_loo_i.sum(skipna=False)),
        n_samples=0,
        n_data_points=elpd_i.size,
        scale="log",
        warning=False,
        good_k=None,
        elpd_i=elpd_i,
        p_loo_i=p_loo_i,
    )


def _given_all(posterior: Posterior, own: Pointwise) -> np.ndarray:
    """It is infinite where each row has a latent value of its own and the noise may vanish. The elpd is not."""
    try:
        return given_all(posterior, [own], own.size, are_own=True)
    except (NoExactSolution, ImproperPosterior):
        message = "p_loo is NaN: a row's mean density given all the rows is infinite, or out of reach. The elpd holds."
        warnings.warn(message, UndefinedEstimateWarning, stacklevel=4)
        return np.full(own.size, np.nan)


def _chosen(posterior: Posterior, var_name: str | None) -> Pointwise:
    variables = of_own_rows(posterior.reduced, "leave-one-out")
    if var_name is None and len(variables) > 1:
        raise ValueError(f"the model observes {' and '.join(variables)}, so say whose rows to leave out: var_name=")
    if var_name is not None:
        require_among([var_name := resolve(posterior.problem, var_name)], variables, "the observed variables")
    own = variables[var_name] if var_name else next(iter(variables.values()), None)
    if own is None or own.is_missing.all():
        raise ValueError("there are no rows to leave out")
    for series in (x for x in posterior.problem.description.gaps if own.variable.name == f"{x}_observed"):
        raise NoExactSolution(f"{series} is one whole series with missing values, which has no rows to leave out.")
    return own


def _labelled(own: Pointwise, values: np.ndarray) -> xr.DataArray:
    return by_term(own, values.reshape(own.shape))
