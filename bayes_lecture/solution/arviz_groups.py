"""Exact draws, with the groups beside the posterior that ArviZ's tools need."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import xarray as xr

from bayes_lecture import limits
from bayes_lecture.arguments import RandomSeed, VarNames, as_names, require_among
from bayes_lecture.data.pointwise import Pointwise, of_own_rows
from bayes_lecture.domains import require_counts
from bayes_lecture.errors import ImproperPosterior, NoExactSolution
from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.graph.expression import Evaluator, NamedArrays
from bayes_lecture.model.parameters import plugged_in
from bayes_lecture.model.problem import Problem, law_of
from bayes_lecture.posterior.posterior import Posterior

from .draws import by_term, dataset, draws_tree, names_to_keep

GROUPS = ("log_likelihood", "posterior_predictive", "prior", "prior_predictive")

_NUMBERS_AT_ONCE = 2**20


def exact_draws(
    posterior: Posterior, draws: int, chains: int, random_seed: RandomSeed, var_names: VarNames, include: VarNames
) -> xr.DataTree:
    """`Solution.draw`."""
    require_counts(draws=draws, chains=chains)
    posterior.require_proper()
    names = names_to_keep(posterior.problem, var_names, draws * chains)
    others = OtherGroups(posterior, include, (chains, draws))
    rng = np.random.default_rng(random_seed)
    point = posterior.draw(draws * chains, rng)
    tree = draws_tree(posterior.reduced, point, (chains, draws), names, {"inference_library": "bayes-lecture"})
    for name, group in others.made(point, names, rng):
        tree[name] = group
    return tree


class OtherGroups:
    """Raises at once, before anything is drawn, if one of the groups to `include` cannot be given whole."""

    def __init__(self, posterior: Posterior, include: VarNames, shape: tuple[int, int]) -> None:
        self.posterior, self.problem, self.shape = posterior, posterior.problem, shape
        self.groups, self.count = as_names(include) or [], math.prod(shape)
        require_among(self.groups, GROUPS, "the groups that can be included")
        for series in self.problem.description.gaps if set(self.groups) - {"log_likelihood"} else ():
            raise NoExactSolution(
                f"{series} has missing values, so its prior and its repeats cannot be drawn. "
                f"Its forecasts are in the posterior. For the prior, solve the model with {series} unobserved."
            )
        of_rows = [group for group in self.groups if group != "prior"]
        self.observed = of_own_rows(posterior.reduced, of_rows[0]) if of_rows else {}
        numbers = self.count * len(of_rows) * sum(x.rows.values.size for x in self.observed.values())
        limits.require_within("numbers in these groups", numbers, limits.MOST_NUMBERS, "Ask for fewer draws.")
        self.needs_prior = not {"prior", "prior_predictive"}.isdisjoint(self.groups)
        if self.needs_prior:
            _require_plain_prior(self.problem)

    def made(self, draws: NamedArrays, names: list[str], rng: np.random.Generator) -> Iterator[tuple[str, xr.Dataset]]:
        """Beside these `draws` of the posterior. `names` are the variables that the prior keeps."""
        prior = _prior_draws(self.posterior, self.count, rng) if self.needs_prior else {}
        if "log_likelihood" in self.groups:
            terms = {name: by_term(x, log_densities(x, draws, self.shape)) for name, x in self.observed.items()}
            yield "log_likelihood", xr.Dataset(_with_own_dims(terms), attrs={"sample_dims": ["chain", "draw"]})
        if self._drops_missing:
            yield "observed_data", self._of_rows({name: x.rows.values for name, x in self.observed.items()}, ())
        if "prior" in self.groups:
            yield "prior", draws_tree(self.posterior.reduced, prior, self.shape, names, {})["posterior"].to_dataset()
        for group, point in (("posterior_predictive", draws), ("prior_predictive", prior)):
            if group in self.groups:
                yield group, self._predictive(point, rng)

    def _predictive(self, point: NamedArrays, rng: np.random.Generator) -> xr.Dataset:
        arrays = {}
        for name, own in self.observed.items():
            arrays[name] = _simulated(self.problem, own.variable, own.rows.values.shape, point, self.count, rng)
        return self._of_rows(arrays, self.shape)

    @property
    def _drops_missing(self) -> bool:
        """ArviZ pairs the log likelihood with the other groups of rows, so all must have the same ones."""
        return "log_likelihood" in self.groups and any(x.is_missing.any() for x in self.observed.values())

    def _of_rows(self, arrays: NamedArrays, lead: tuple[int, ...]) -> xr.Dataset:
        # As in observed_data, a lone value has one axis.
        arrays = {name: x.reshape(lead + (self.observed[name].rows.values.shape or (1,))) for name, x in arrays.items()}
        whole = dataset(self.problem, arrays, lead, {"sample_dims": ["chain", "draw"][: len(lead)]})
        if not self._drops_missing:
            return whole
        present = {name: _without_missing(x, whole[name], len(lead)) for name, x in self.observed.items()}
        return xr.Dataset(_with_own_dims(present, len(lead)), attrs=whole.attrs)


def _without_missing(own: Pointwise, values: xr.DataArray, lead: int) -> xr.DataArray:
    """With the same axis of rows as `by_term` gives."""
    if not own.shape or not own.is_missing.any():
        return values.copy()
    present = np.flatnonzero(~own.is_missing)
    if len(own.shape) == 1:
        return values.isel({values.dims[lead]: present})
    flat = values.to_numpy()[(slice(None),) * lead + (~own.is_missing,)]
    axes = [(dim, values[dim].to_numpy()) for dim in values.dims]
    return xr.DataArray(flat, [*axes[:lead], (f"{values.name}_dim_0", present), *axes[lead + len(own.shape) :]])


def log_densities(own: Pointwise, draws: NamedArrays, shape: tuple[int, ...]) -> np.ndarray:
    """Of each term at each draw, as (chain, draw, ...)."""
    found, step = np.empty((math.prod(shape), *own.shape)), _NUMBERS_AT_ONCE // (own.rows.values.size + 1) + 1
    for start in range(0, len(found), step):
        some = {name: x[start : start + step] for name, x in draws.items()}
        found[start : start + step] = own.log_densities(some, frozenset(some))
    return found.reshape(shape + own.shape)


def _with_own_dims(terms: Mapping[str, xr.DataArray], lead: int = 2) -> Mapping[str, xr.DataArray]:
    """Variables that share a dimension may miss different rows of it, which xarray would fill with NaN."""
    try:
        xr.align(*terms.values(), join="exact")
    except ValueError:
        return {
            name: x.rename({dim: f"{name}_dim_{i}" for i, dim in enumerate(x.dims[lead:])}) for name, x in terms.items()
        }
    return terms


def _require_plain_prior(problem: Problem) -> None:
    for name in problem.flat_unknowns:
        raise ImproperPosterior(f"The prior cannot be drawn from, since that of {name} is improper.")
    for name in (name for name, x in problem.description.potentials.items() if x.unknowns):
        raise NoExactSolution(
            f"The prior is unclear, since the Potential {name} may be part of it or of the likelihood. "
            "To count it as prior, solve the model without its observed variables, and draw from that."
        )


def _prior_draws(posterior: Posterior, count: int, rng: np.random.Generator) -> NamedArrays:
    problem = posterior.problem
    if problem.unnormalised_unknowns:
        # An order cuts the prior short, which drawing each unknown in turn would ignore.
        return posterior.without_data.draw(count, rng)
    point: dict[str, np.ndarray] = {}
    for name, variable in problem.description.unknowns.items():
        point[name] = _simulated(problem, variable, problem.shapes[name], point, count, rng)
    return point


def _simulated(
    problem: Problem,
    variable: Variable,
    shape: tuple[int, ...],
    point: NamedArrays,
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """One draw of a variable for each of `count` values of its parents."""
    law, name = law_of(variable), variable.name
    if law is None or law.distribution is None:
        # An unknown that is not drawn yet can at most lend its shape.
        values = {key: np.broadcast_to(problem.values[key], (count, *own)) for key, own in problem.shapes.items()}
        return problem.description.source.simulated(name, shape, problem.data, values | dict(point), count, rng)
    rows = shape[: len(shape) - variable.event_ndim]
    with np.errstate(all="ignore"):
        given, is_valid = plugged_in(variable, Evaluator({**problem.values, **point}, frozenset(point)), len(rows))
        if not np.all(is_valid):
            raise ValueError(f"{name} cannot be simulated, since some draws make one of its parameters invalid")
        return np.asarray(given.broadcast_to((count, *rows)).rvs(None, rng))
