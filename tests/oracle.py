"""Bayes' rule as an oracle, through PyMC's own log density and none of the library's own machinery."""

import numpy as np
import pymc as pm
import pytensor
from pymc.logprob.basic import conditional_logp
from pymc.logprob.rewriting import logprob_rewrites_db
from pytensor.compile.mode import Mode
from pytensor.graph.replace import clone_replace
from pytensor.graph.rewriting.db import RewriteDatabaseQuery

import bayes_lecture as bl

# PyMC's shortcut for MvNormal(tau=...) is wrong, or crashes, when there is more than one precision matrix.
_REWRITES = logprob_rewrites_db.query(RewriteDatabaseQuery(["basic"], exclude=["mv_normal_to_precision_mv_normal"]))


FIND_MAP = {
    "progressbar": False,
    "jitter": False,
    "return_inferencedata": False,
    "compile_kwargs": {"mode": "FAST_COMPILE"},
}


def log_joint(model, only=None):
    """PyMC's log density on the natural scale. Imputed values are left out, which marginalises them."""
    free = {rv: rv.type(rv.name) for rv in model.free_RVs if not rv.name.endswith("_unobserved")}
    values = free | {rv: model.rvs_to_values[rv] for rv in model.observed_RVs}
    by_value = conditional_logp(values, ir_rewriter=_REWRITES)
    terms = [by_value[values[model[only]]]] if only else [*by_value.values(), *clone_replace(model.potentials, values)]
    total = sum(term.sum() for term in terms)
    function = pytensor.function(list(free.values()), total, mode=Mode("py", None), on_unused_input="ignore")
    return lambda point: float(function(**{name: np.asarray(x) for name, x in point.items()}))


def identity_gap(model, exact=None, points=3):
    """The largest |log joint − log posterior − log evidence|. With no evidence, how far that is from constant."""
    exact = bl.solve(model) if exact is None else exact
    joint, draws = log_joint(model), exact.draw(points, 1, random_seed=0, var_names=list(exact)).posterior
    gaps = []
    for i in range(points):
        point = {name: draws[name].values[0, i] for name in exact}
        gaps.append(joint(point) - exact.logp(point))
    return np.ptp(gaps) if exact.log_evidence is None else np.max(np.abs(np.array(gaps) - exact.log_evidence))


def build(body, **coords):
    """The model that `body` writes."""
    with pm.Model(coords=coords) as model:
        body()
    return model
