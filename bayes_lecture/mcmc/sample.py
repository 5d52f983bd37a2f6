"""`bl.sample`."""

import time
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import xarray as xr

from bayes_lecture.arguments import RandomSeed, VarNames, as_names
from bayes_lecture.conjugate.target import product
from bayes_lecture.data.reading import read
from bayes_lecture.data.reduced import ReducedModel
from bayes_lecture.domains import POSITIVE, BadValue, require_counts
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.model.graph.expression import NamedArrays
from bayes_lecture.model.graph.formulas import as_bambi_samples_it, is_bambi, with_reported_intercepts
from bayes_lecture.model.graph.translate import ComplexNumbers
from bayes_lecture.posterior.posterior import Posterior
from bayes_lecture.solution.draws import draws_tree, names_to_keep
from bayes_lecture.solution.solution import Solution, posterior_of

from .as_written import sample_model
from .imputation import with_missing_values
from .intercepts import with_uncentred_intercepts
from .log_density import log_density_on_demand
from .rebuilt import sample_solution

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
    random_seed: RandomSeed = None,
    progressbar: bool = True,
    target_accept: float | None = None,
    var_names: VarNames = None,
    collapse: bool = True,
    **kwargs: Any,
) -> xr.DataTree:
    """Draw from a model's posterior with NUTS.

    A conjugate model is sampled on prior × likelihood over its sufficient statistics, which needs no compiling and
    does not slow down with more rows. Any other model goes to `pm.sample` as it is written.

    Parameters
    ----------
    model : pm.Model, bambi.Model or Solution, optional
        It can be left out inside a ``with model:`` block.
    draws : int, default 1000
        The number of draws in each chain, after tuning.
    tune : int, optional
        The number of tuning steps in each chain. The default is 300 for a conjugate model, and otherwise PyMC's.
    chains : int or None, default 4
        The number of chains. None gives one for each of the `cores`, and at least two.
    cores : int, optional
        How many chains run at once.
    random_seed : int or Generator, optional
        Makes the draws repeatable.
    progressbar : bool, default True
        Whether to show progress. A short run of a conjugate model shows none.
    target_accept : float, optional
        Higher values give shorter steps. The default is 0.9 for a conjugate model, and otherwise PyMC's.
    var_names : str or list of str, optional
        The variables to keep. By default, all unknowns and Deterministics.
    collapse : bool, default True
        If False, a conjugate model goes to `pm.sample` too.
    **kwargs
        Other arguments of `pm.sample`. With any of them, every model goes to `pm.sample`.

    Returns
    -------
    xarray.DataTree
        In the form that `pm.sample` returns.

    Raises
    ------
    ImproperPosterior
        If the posterior is known to be improper.
    ValueError
        If the data, the hyperparameters or the settings are invalid.

    Examples
    --------
    >>> from bayes_lecture.models import coin
    >>> idata = bl.sample(coin.example(), 500, random_seed=0)
    >>> idata["posterior"]["theta"].shape
    (4, 500)
    """
    _require_settings(draws, tune, chains, cores, target_accept)
    if chains is None:
        chains = max(cores or _CHAINS, 2)
    chosen = as_names(var_names)
    if is_bambi(model):
        # With centred predictors the sampler mixes far better.
        centred, centres = as_bambi_samples_it(model)
        names = chosen or [x.name for x in with_reported_intercepts(model).unobserved_RVs]
        needed = dict.fromkeys([*names, *(x for means in centres.values() for x in means)])
        kwargs.update(tune=tune, chains=chains, cores=cores, random_seed=random_seed, progressbar=progressbar)
        tree = sample(centred, draws, target_accept=target_accept, var_names=[*needed], collapse=collapse, **kwargs)
        return with_uncentred_intercepts(tree, centres, names)
    source = _model_or_solution(model)
    reduced, posterior, obstacle = _read(source)
    if posterior is not None:
        posterior.require_proper()
    rng = np.random.default_rng(random_seed)
    seed = int(rng.integers(2**32))

    if collapse and not kwargs and posterior is not None and _collapses(source, posterior, chosen):
        settings = {"cores": cores, "target_accept": target_accept or _TARGET_ACCEPT}
        tree = _sample_collapsed(posterior, draws, chains, seed, progressbar, chosen, tune, **settings)
        if isinstance(source, pm.Model) and chosen is None:
            return with_missing_values(source, tree, rng)
        return tree

    def exact_draw() -> NamedArrays | None:
        solved = posterior or _by_any_rule(reduced)
        return None if solved is None else solved.draw_one(rng)

    kwargs.update(draws=draws, tune=tune, chains=chains, cores=cores, progressbar=progressbar)
    kwargs["random_seed"] = random_seed if isinstance(random_seed, int) else seed
    if target_accept is not None:
        kwargs["target_accept"] = target_accept
    if isinstance(source, Solution):
        names = names_to_keep(posterior_of(source).problem, chosen, draws * chains)
        return sample_solution(posterior_of(source).reduced, exact_draw, names, **kwargs)
    try:
        return sample_model(source, exact_draw, var_names=chosen, **kwargs)
    except Exception as error:
        # PyMC cannot sample it either, and the solver names the cause more plainly.
        if isinstance(obstacle, ValueError):
            raise obstacle from error
        if isinstance(obstacle, ComplexNumbers) and isinstance(error, TypeError | NotImplementedError):
            raise ValueError(f"PyMC cannot sample this model. {obstacle}") from error
        raise


def _require_settings(
    draws: int, tune: int | None, chains: int | None, cores: int | None, target_accept: float | None
) -> None:
    """Checked here because nutpie does not: given 0 cores, it waits for ever."""
    optional = {"tune": None if tune == 0 else tune, "chains": chains, "cores": cores}
    require_counts(draws=draws, **{name: count for name, count in optional.items() if count is not None})
    if target_accept is not None and not 0 < target_accept < 1:
        raise ValueError(f"target_accept must be between 0 and 1, but is {target_accept!r}")


def _model_or_solution(model: pm.Model | Solution | None) -> pm.Model | Solution:
    if not isinstance(model, pm.Model | Solution | None):
        raise TypeError(f"expected a pm.Model, but got {type(model).__name__}")
    source = model if isinstance(model, Solution) else pm.modelcontext(model).root
    unknowns = list(source) if isinstance(source, Solution) else source.free_RVs
    if not unknowns:
        raise ValueError("the model has no unknowns to sample")
    return source


class _Understood(NamedTuple):
    """As much of a model as the solver gets without integrating, and the `obstacle` that stopped it there."""

    reduced: ReducedModel | None
    posterior: Posterior | None
    obstacle: Exception | None = None


def _read(source: pm.Model | Solution) -> _Understood:
    """Only invalid values raise."""
    if isinstance(source, Solution):
        posterior = posterior_of(source)
        return _Understood(posterior.reduced, posterior)
    reduced = None
    try:
        reduced = read(source)
        return _Understood(reduced, Posterior.in_closed_form(reduced))
    except Exception as obstacle:
        if isinstance(obstacle, BadValue) and not _is_an_edge(obstacle):
            # PyMC would take some of these without a word, as it takes 0.9 for 0.
            raise
        # Whatever else keeps the solver from a model, PyMC may still be able to sample it.
        return _Understood(reduced, None, obstacle)


def _is_an_edge(bad: BadValue) -> bool:
    """A 0 that should be positive can still have a density in PyMC, as under a Gamma of shape 1."""
    return bad.requirement == POSITIVE.requirement and bad.value == 0


def _by_any_rule(reduced: ReducedModel | None) -> Posterior | None:
    with suppress(NoExactSolution, ValueError):
        return None if reduced is None else Posterior(reduced)
    return None


def _collapses(source: pm.Model | Solution, posterior: Posterior, chosen: list[str] | None) -> bool:
    """Whether the collapsed sampler can give what is asked for. It cannot give a variable that PyMC imputes."""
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
    import nutpie

    from .collapsed import run_nuts  # Importing this compiles the kernel, or loads it.

    names = names_to_keep(posterior.problem, chosen, draws * chains)
    blocks = dict.fromkeys(posterior.named_blocks.values())
    target = product([block.target() for block in blocks])
    # nutpie panics without tuning, so pm.sample too gives it one step.
    tune = _TUNE if tune is None else max(tune, 1)
    start = time.perf_counter()
    run = run_nuts(target, draws, chains, seed, progressbar, tune=tune, **settings)
    library = {"inference_library": "nutpie", "inference_library_version": nutpie.__version__}
    attrs = library | {"sampling_time": time.perf_counter() - start, "tuning_steps": tune, "collapsed": 1}
    stats = run.statistics | {"logp": log_density_on_demand(posterior, run.point, (chains, draws))}
    stats_attrs = library | {"inference_library_settings": run.settings}
    return draws_tree(posterior.reduced, run.point, (chains, draws), names, attrs, stats, stats_attrs)
