"""`pm.sample`, on the user's model or on one built again around a solution's statistics."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from pymc.initial_point import make_initial_point_fn
from pytensor.compile.mode import Mode

from ..exact import trees
from ..exact.seen import Seen
from ..exact.unreduced import KeptRows


def sample_model(model: pm.Model, fallback_start: Mapping[str, np.ndarray] | None, **settings: Any) -> xr.DataTree:
    """`fallback_start` serves where PyMC's own start has no density, as below a uniform's largest value."""
    starts = settings.get("initvals")
    impossible = _impossible_at_start(model, starts if isinstance(starts, Mapping) else None)
    if impossible and starts is None and fallback_start is not None:
        settings["initvals"] = dict(fallback_start)
        impossible = _impossible_at_start(model, fallback_start)
    # nutpie takes the whole process down after a start that fails.
    if impossible and not isinstance(starts, list):
        raise ValueError(
            f"{' and '.join(impossible)} has no density where the sampler would start. Check its hyperparameters and "
            "that its data lie in its support, or pass initvals=."
        )
    return pm.sample(model=model, **settings)


def _impossible_at_start(model: pm.Model, overrides: Mapping[str, Any] | None) -> list[str]:
    variables, mode = model.basic_RVs + model.potentials, Mode("py", None)
    try:
        with np.errstate(all="ignore"):
            point = make_initial_point_fn(model=model, overrides=overrides, jitter_rvs=set(), return_transformed=True)(
                0
            )
            terms = model.compile_fn(
                model.logp(variables, sum=False), inputs=model.value_vars, mode=mode, on_unused_input="ignore"
            )(point)
    except NotImplementedError:
        # Some op has no Python implementation, so only the sampler can tell.
        return []
    return [variable.name for variable, term in zip(variables, terms, strict=True) if not np.isfinite(term).all()]


def sample_solution(
    seen: Seen, fallback_start: Mapping[str, np.ndarray] | None, names: list[str], **settings: Any
) -> xr.DataTree:
    """The rebuilt model has no labels or Deterministics, so the draws get those afterwards."""
    tree = sample_model(_model_of(seen), fallback_start, **settings)
    posterior = tree["posterior"].to_dataset()
    point = {name: posterior[name].to_numpy().reshape(-1, *shape) for name, shape in seen.problem.shapes.items()}
    shape = posterior.sizes["chain"], posterior.sizes["draw"]
    result = trees.draws_tree(seen, point, shape, names, {str(key): x for key, x in posterior.attrs.items()})
    result["sample_stats"] = tree["sample_stats"]
    return result


def _model_of(seen: Seen) -> pm.Model:
    """The priors as written, times the likelihood of all the data that a solution has seen."""
    problem = seen.problem
    if any(problem.is_resized(name, shape) for name, shape in problem.shapes.items()):
        raise ValueError("this solution has groups that its model lacks, so there is no model as written to sample")
    batches = [
        (x.variable.name, problem.data | dict(rows.inputs), rows.values, x.is_resized(rows))
        for x in seen
        if isinstance(x, KeptRows)
        for rows in x.batches
    ]
    return problem.description.source.with_likelihood(
        problem.data,
        lambda point: sum(x.log_kernel(point, pt) for x in seen if not isinstance(x, KeptRows)),
        batches,
    )
