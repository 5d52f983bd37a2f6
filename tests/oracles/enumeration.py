"""Discrete unknowns and mixture priors, against PyMC's own log density summed by brute force.

Every combination of the discrete values is visited. Continuous unknowns are summed on an even grid in PyMC's
transformed coordinates, where the trapezoid rule converges geometrically.
"""

import warnings
from dataclasses import dataclass
from itertools import product

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.compile.mode import Mode
from pytensor.graph import rewrite_graph, vectorize_graph
from scipy import special

import bayes_lecture as bl

from . import Outcome
from .enumeration_models import KINDS
from .refusals import Refused, ask

LEAST_SOLVED = 0.95
TOLERANCE = 1e-10


@dataclass
class Table:
    """Each unknown's and Deterministic's value at every point, with the log mass there and PyMC's log density."""

    values: dict
    log_masses: np.ndarray
    log_densities: np.ndarray

    @property
    def log_evidence(self):
        return special.logsumexp(self.log_masses)

    @property
    def weights(self):
        return special.softmax(self.log_masses)


def write(seed):
    """A model, and for each unknown the values to visit: whole numbers, or an even grid."""
    with pm.Model() as model, warnings.catch_warnings(action="ignore"):
        grids = KINDS[seed % len(KINDS)](np.random.default_rng(seed))
    return model, grids


def brute_force(model, grids):
    continuous = [rv for rv in model.free_RVs if rv.dtype.startswith("float")]
    discrete = [rv for rv in model.free_RVs if rv not in continuous]
    shown = model.free_RVs + model.deterministics
    outputs = [model.logp(), model.logp(jacobian=False), *model.replace_rvs_by_values(shown)]
    outputs = rewrite_graph(outputs, include=("local_check_parameter_to_ninf_switch",))

    shapes = {rv: model.rvs_to_values[rv].type.shape for rv in continuous}
    axes = [grids[rv.name] for rv in continuous for _ in np.ndindex(shapes[rv])]
    points = np.array(np.meshgrid(*axes)).reshape(len(axes), -1) if axes else np.empty((0, 1))
    columns, count = iter(points), points.shape[1]
    on_grid = {}
    for rv in continuous:
        own = np.stack([next(columns) for _ in np.ndindex(shapes[rv])], axis=-1)
        on_grid[model.rvs_to_values[rv]] = pt.as_tensor(own.reshape(count, *shapes[rv]))
    inputs = [model.rvs_to_values[rv] for rv in discrete]
    evaluate = pytensor.function(inputs, vectorize_graph(outputs, on_grid), mode=Mode("py", None))

    def states_of(rv):
        shape = tuple(rv.shape.eval(mode=Mode("py", None)))
        return [np.reshape(x, shape) for x in product(grids[rv.name], repeat=int(np.prod(shape)))]

    def for_each_point(result, output):
        return result if result.ndim > output.ndim else np.broadcast_to(result, (count, *result.shape))

    with np.errstate(all="ignore"):
        rows = [map(for_each_point, evaluate(*state), outputs) for state in product(*map(states_of, discrete))]
        log_masses, log_densities, *values = map(np.concatenate, zip(*rows, strict=True))
    log_volume = sum(np.log(axis[1] - axis[0]) for axis in axes)
    return Table({x.name: own for x, own in zip(shown, values, strict=True)}, log_masses + log_volume, log_densities)


def assert_agree(exact, table, tolerance):
    def assert_close(what, found, expected, unit=1.0):
        assert np.all(np.abs(found - expected) <= tolerance * unit), f"{what} is {found}, and not {expected}"

    weights = table.weights
    assert_close("the log evidence", exact.log_evidence, table.log_evidence)
    is_all_discrete = all(table.values[name].dtype.kind == "i" for name in exact)
    for name, values in table.values.items():
        marginal = ask(exact.__getitem__, name)
        mean = np.tensordot(weights, values, 1)
        sd = np.sqrt(np.tensordot(weights, (values - mean) ** 2, 1))
        assert_close(f"the mean of {name}", marginal.mean(), mean, 1 + sd)
        assert_close(f"the variance of {name}", marginal.var(), sd**2, 2 + 2 * sd**2)
        if is_all_discrete or values.dtype.kind == "i" or len(np.unique(values)) < 10:
            for value in np.unique(values)[:200]:
                assert_close(f"P({name} = {value})", marginal.pmf(value), np.tensordot(weights, values == value, 1))
                assert_close(f"P({name} <= {value})", marginal.cdf(value), np.tensordot(weights, values <= value, 1))
        else:
            assert_close(f"the cdf at a quantile of {name}", marginal.cdf(marginal.ppf(0.2)), 0.2, 100)

    def point(row):
        return {name: table.values[name][row] for name in exact}

    for row in np.random.default_rng(0).choice(len(weights), 3, p=weights):
        assert_close("logp", exact.logp(point(row)), table.log_densities[row] - table.log_evidence, 10)
    with warnings.catch_warnings(action="ignore", category=bl.UndefinedEstimateWarning):
        best = {name: exact.map[name] for name in exact}
    highest = np.sort(table.log_densities)[-2:] - table.log_evidence
    if not any(np.isnan(x).any() for x in best.values()):
        assert exact.logp(best) >= highest[-1] - 100 * tolerance, f"a point is higher than the MAP, {best}"
    elif is_all_discrete:
        assert_close("the gap below the highest state, where there is no MAP,", highest[-1], highest[0], 10)


def examine(seed):
    model, grids = write(seed)
    try:
        exact = ask(bl.solve, model)
        assert_agree(exact, brute_force(model, grids), max(TOLERANCE, exact.error))
    except Refused:
        return Outcome.REFUSED
    except Exception as fault:
        fault.add_note(f"kind: {KINDS[seed % len(KINDS)].__name__}")
        raise
    return Outcome.SOLVED
