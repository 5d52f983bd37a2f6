"""Data sets drawn from a model's prior, and the model and its solution at each."""

from collections.abc import Iterator

import cloudpickle
import numpy as np
import pymc as pm

from bayes_lecture.data.contribute import observe
from bayes_lecture.data.reduced import ReducedModel, own_rows
from bayes_lecture.data.unreduced import Rows
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.graph.expression import Evaluator
from bayes_lecture.model.graph.source import set_observed
from bayes_lecture.model.parameters import plugged_in
from bayes_lecture.model.problem import Problem, distribution_name, law_of
from bayes_lecture.posterior.posterior import Posterior

type Data = dict[str, np.ndarray]


def simulations(posterior: Posterior, count: int, rng: np.random.Generator) -> Iterator[tuple[Data, Posterior]]:
    """Each data set has the covariates, groups and missing values of the model's own."""
    problem = posterior.problem
    observed = problem.description.observed
    own = own_rows(problem)
    if feeding := problem.description.source.observed_inputs():
        raise NoExactSolution(
            f"calibrate cannot simulate {feeding[0]}, because other variables are computed from its data."
        )
    truths = posterior.without_data.draw(count, rng)
    for i in range(count):
        point = {name: x[i, ...] for name, x in truths.items()}
        try:
            data = {name: _simulate(problem, x, own[name].values, point, rng) for name, x in observed.items()}
            rows = {name: Rows(y) for name, y in data.items()}
            statistics = {name: tuple(observe(problem, observed[name], x)) for name, x in rows.items()}
            solved = Posterior(ReducedModel(problem, statistics, rows))
        except ValueError as error:
            raise ValueError(
                f"the prior is too vague to simulate from: in replication {i}, {error}. Narrow the prior."
            ) from None
        yield data, solved


def _simulate(
    problem: Problem, variable: Variable, like: np.ndarray, point: Data, rng: np.random.Generator
) -> np.ndarray:
    """A draw of an observed variable at a point, with the shape and the missing values of `like`."""
    law = law_of(variable)
    if law is None or law.distribution is None:
        raise NoExactSolution(f"{variable.name} is {distribution_name(variable)}, which calibrate cannot simulate.")
    with np.errstate(all="ignore"):
        batch_ndim = like.ndim - variable.event_ndim
        given, is_valid = plugged_in(variable, Evaluator(problem.values | point), batch_ndim)
        drawn = np.asarray(given.broadcast_to(like.shape[:batch_ndim]).rvs(None, rng))
    # A NaN would be read as a missing value.
    if not (np.all(is_valid) and np.isfinite(drawn).all()):
        raise ValueError(f"{variable.name} overflows")
    missing = np.isnan(like)
    return np.where(missing, np.nan, drawn) if missing.any() else drawn


def observing(model: pm.Model, problem: Problem, data: Data) -> pm.Model:
    """A copy of the model with other observed values, in the same `pm.Data` where it has one."""
    # PyMC's own copy refuses a model with an initval, and rebuilds the graph around missing values.
    copy = cloudpickle.loads(cloudpickle.dumps(model))
    for name, y in data.items():
        if copy[name] not in copy.observed_RVs:
            # PyMC has split the variable around its missing values.
            part = copy[f"{name}_observed"]
            shape = copy.rvs_to_values[part].type.shape
            set_observed(copy, part, y[~np.isnan(y)].reshape(shape))
        elif (value := problem.description.observed[name].value).kind == "data":
            copy.set_data(value.name, _unchanged_as(copy[value.name].dtype, value.name, y))
        else:
            set_observed(copy, copy[name], y)
    return copy


def _unchanged_as(dtype: str, name: str, y: np.ndarray) -> np.ndarray:
    """The sampler must see the very values that were solved for."""
    held = y.astype(dtype)
    if not np.array_equal(held, y):
        raise ValueError(
            f"the pm.Data {name} is {dtype}, which cannot hold the simulated values. Give it float64 values."
        )
    return held
