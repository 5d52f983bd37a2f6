"""`bl.sample`."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from ..conjugate.target import product
from ..errors import NoExactSolution
from ..exact import trees
from ..exact.closed_form import ClosedForm
from ..exact.seen import Seen
from ..exact.solution import Solution, read
from ..links.forms import NotConjugate
from .as_written import sample_model, sample_solution
from .collapsed import run_nuts

# The collapsed target is already centred and scaled, which leaves little but the step size to tune.
_TUNE = 300
_TARGET_ACCEPT = 0.9


def sample(
    model: pm.Model | Solution | None = None,
    draws: int = 1000,
    *,
    tune: int | None = None,
    chains: int = 4,
    cores: int | None = None,
    random_seed: Any = None,
    progressbar: bool = True,
    target_accept: float | None = None,
    var_names: str | Iterable[str] | None = None,
    collapse: bool = True,
    **kwargs: Any,
) -> xr.DataTree:
    """NUTS draws from a model's posterior, as `pm.sample` returns them.

    A conjugate model is sampled on prior × likelihood over its sufficient statistics, which needs no compiling and
    does not slow down with more rows. Any other model goes to `pm.sample` as it is written, and so does every
    model when `collapse` is false or one of `pm.sample`'s other arguments is given.
    """
    _require_settings(draws, tune, chains, cores, target_accept)
    seen, exact = _read(model)
    if exact is not None:
        exact._require_proper()
    if seen is not None and not seen.problem.shapes:
        raise ValueError("the model has no unknowns to sample")
    rng = np.random.default_rng(random_seed)
    seed = int(rng.integers(2**32))

    if exact is not None and isinstance(exact._answer, ClosedForm) and collapse and not kwargs:
        names = trees.names_to_keep(exact._problem, var_names, draws * chains)
        target = product([block.target() for block in exact._answer.posterior.blocks])
        tune, target_accept = _TUNE if tune is None else tune, target_accept or _TARGET_ACCEPT
        point, stats = run_nuts(
            target, draws, chains, seed, progressbar, tune=tune, cores=cores, target_accept=target_accept
        )
        attrs = {"inference_library": "nutpie", "tuning_steps": tune, "collapsed": 1}
        return trees.draws_tree(exact._seen, point, (chains, draws), names, attrs, stats)

    kwargs |= {"draws": draws, "tune": tune, "chains": chains, "cores": cores, "progressbar": progressbar}
    kwargs |= {"random_seed": random_seed if isinstance(random_seed, int) else seed}
    kwargs |= {} if target_accept is None else {"target_accept": target_accept}
    start = None if exact is None else {name: x[0] for name, x in exact._answer.draw(1, rng).items()}
    if isinstance(model, Solution):
        names = trees.names_to_keep(model._problem, var_names, draws * chains)
        return sample_solution(model._seen, start, names, **kwargs)
    chosen = None if var_names is None else [var_names] if isinstance(var_names, str) else list(var_names)
    return sample_model(pm.modelcontext(model).root, start, var_names=chosen, **kwargs)


def _require_settings(
    draws: int, tune: int | None, chains: int, cores: int | None, target_accept: float | None
) -> None:
    """nutpie waits for ever on no cores, and panics without tuning."""
    optional = {name: count for name, count in {"tune": tune, "cores": cores}.items() if count is not None}
    trees.require_counts(draws=draws, chains=chains, **optional)
    if target_accept is not None and not 0 < target_accept < 1:
        raise ValueError(f"target_accept must be between 0 and 1, but is {target_accept!r}")


def _read(model: pm.Model | Solution | None) -> tuple[Seen | None, Solution | None]:
    """As much as can be understood without integrating. Reading also validates data and hyperparameters."""
    if isinstance(model, Solution):
        return model._seen, model
    seen = None
    try:
        seen = read(model)
        return seen, Solution(seen, ClosedForm(seen))
    except (NoExactSolution, NotConjugate):
        return seen, None
