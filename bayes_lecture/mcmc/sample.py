"""`bl.sample`."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from bayes_lecture.conjugate.target import product
from bayes_lecture.data.reading import read
from bayes_lecture.data.reduced import ReducedModel
from bayes_lecture.domains import POSITIVE, BadValue, require_counts
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.posterior.posterior import Posterior
from bayes_lecture.solution import draws as drawing
from bayes_lecture.solution.solution import Solution, posterior_of

from .as_written import sample_model
from .imputation import with_missing_values
from .log_density import log_density_on_demand
from .rebuilt import sample_solution
from .start import Point

# The collapsed target is already centred and scaled, which leaves little but the step size to tune.
_TUNE = 300
_TARGET_ACCEPT = 0.9
_CHAINS = 4


def sample(
    model: pm.Model | Solution | None = None,
    draws: int = 1000,
    *,
    tune: int | None = None,
    chains: int | None = _CHAINS,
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
    if chains is None:
        chains = max(cores or _CHAINS, 2)
    chosen = None if var_names is None else [var_names] if isinstance(var_names, str) else list(var_names)
    source = _model_or_solution(model)
    reduced, posterior, obstacle = _read(source)
    if posterior is not None:
        posterior.require_proper()
    rng = np.random.default_rng(random_seed)
    seed = int(rng.integers(2**32))

    if collapse and not kwargs and posterior is not None and _collapses(source, posterior, chosen):
        settings = {"cores": cores, "target_accept": target_accept or _TARGET_ACCEPT}
        tree = _sample_collapsed(posterior, draws, chains, seed, progressbar, chosen, tune, **settings)
        return with_missing_values(source, tree, rng) if isinstance(source, pm.Model) and chosen is None else tree

    def exact_draw() -> Point | None:
        solved = posterior or _by_any_rule(reduced)
        return None if solved is None else solved.draw_one(rng)

    kwargs |= {"draws": draws, "tune": tune, "chains": chains, "cores": cores, "progressbar": progressbar}
    kwargs |= {"random_seed": random_seed if isinstance(random_seed, int) else seed}
    kwargs |= {} if target_accept is None else {"target_accept": target_accept}
    if isinstance(source, Solution):
        names = drawing.names_to_keep(posterior_of(source).problem, chosen, draws * chains)
        return sample_solution(posterior_of(source).reduced, exact_draw, names, **kwargs)
    try:
        return sample_model(source, exact_draw, var_names=chosen, **kwargs)
    except Exception as error:
        # PyMC cannot sample it either, and the solver names the cause more plainly.
        if isinstance(obstacle, ValueError):
            raise obstacle from error
        raise


def _require_settings(
    draws: int, tune: int | None, chains: int | None, cores: int | None, target_accept: float | None
) -> None:
    """nutpie waits for ever on no cores."""
    optional = {"tune": None if tune == 0 else tune, "chains": chains, "cores": cores}
    require_counts(draws=draws, **{name: count for name, count in optional.items() if count is not None})
    if target_accept is not None and not 0 < target_accept < 1:
        raise ValueError(f"target_accept must be between 0 and 1, but is {target_accept!r}")


def _model_or_solution(model: pm.Model | Solution | None) -> pm.Model | Solution:
    if not isinstance(model, pm.Model | Solution | None):
        raise TypeError(f"expected a pm.Model, but got {type(model).__name__}")
    source = model if isinstance(model, Solution) else pm.modelcontext(model).root
    if not (list(source) if isinstance(source, Solution) else source.free_RVs):
        raise ValueError("the model has no unknowns to sample")
    return source


def _read(source: pm.Model | Solution) -> tuple[ReducedModel | None, Posterior | None, Exception | None]:
    """As much as can be understood without integrating, and what stood in the way. Invalid values raise."""
    if isinstance(source, Solution):
        return posterior_of(source).reduced, posterior_of(source), None
    reduced = None
    try:
        reduced = read(source)
        return reduced, Posterior.in_closed_form(reduced), None
    except Exception as obstacle:
        if isinstance(obstacle, BadValue) and not _is_an_edge(obstacle):
            # PyMC would take some of these without a word, as it takes 0.9 for 0.
            raise
        # Whatever else keeps the solver from a model, PyMC may still be able to sample it.
        return reduced, None, obstacle


def _is_an_edge(bad: BadValue) -> bool:
    """A 0 that should be positive can still have a density in PyMC, as under a Gamma of shape 1."""
    return bad.requirement == POSITIVE.requirement and bad.value == 0


def _by_any_rule(reduced: ReducedModel | None) -> Posterior | None:
    with suppress(NoExactSolution, ValueError):
        return None if reduced is None else Posterior(reduced)
    return None


def _collapses(source: pm.Model | Solution, posterior: Posterior, chosen: list[str] | None) -> bool:
    """Whether the collapsed sampler can give what is asked for. Only PyMC has an imputed variable whole."""
    known = {*posterior.names, *posterior.problem.description.deterministics}
    only_pymcs = set() if isinstance(source, Solution) else {x.name for x in source.unobserved_RVs} - known
    return posterior.is_all_named and bool(posterior.names) and only_pymcs.isdisjoint(chosen or ())


def _sample_collapsed(
    posterior: Posterior,
    draws: int,
    chains: int,
    seed: int,
    progressbar: bool,
    chosen: list[str] | None,
    tune: int | None,
    **settings: float | None,
) -> xr.DataTree:
    from .collapsed import run_nuts  # Importing this compiles the kernel, or loads it.

    names = drawing.names_to_keep(posterior.problem, chosen, draws * chains)
    target = product([block.target() for block in dict.fromkeys(posterior.named_blocks.values())])
    # nutpie panics without tuning, so pm.sample too gives it one step.
    tune = _TUNE if tune is None else max(tune, 1)
    point, stats = run_nuts(target, draws, chains, seed, progressbar, tune=tune, **settings)
    logp: Any = log_density_on_demand(posterior, point, (chains, draws))
    attrs = {"inference_library": "nutpie", "tuning_steps": tune, "collapsed": 1}
    return drawing.draws_tree(posterior.reduced, point, (chains, draws), names, attrs, stats | {"logp": logp})
