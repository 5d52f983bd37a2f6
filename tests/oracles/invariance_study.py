"""A study in one wording, and what the library says of it, translated back into the plain wording."""

import warnings
from dataclasses import dataclass, field

import numpy as np
import pymc as pm

import bayes_lecture as bl

# For a moment (in sds) or a log density; for a probability; and for an estimate (in sds).
# A closed form has only rounding. Quadrature has what docs/quadrature.md promises.
TOLERANCES = {"conjugate": (1e-8, 1e-8, 1e-8), "quadrature": (1e-6, 1e-5, 1e-3)}
RANKING = 1e-5
STANDARD_ERRORS = 4


@dataclass
class Quantity:
    """A variable that is `origin + unit * x` here, where it is x in the plain wording."""

    name: str
    unit: float | np.ndarray = 1.0
    origin: float | np.ndarray = 0.0


@dataclass
class Study:
    model: pm.Model
    quantities: list
    labels: dict = field(default_factory=dict)  # for each dimension, in the study's own order
    ranked: Quantity | None = None
    rival: pm.Model | None = None  # another model of the same data
    rival_is_comparable: bool = True
    observed: str = "y"
    log_jacobian: float = 0.0  # what the units take from the log density of the data
    new_inputs: dict | None = None  # of one more row
    new_value: object = None
    new_log_jacobian: float = 0.0

    def in_own_order(self, name, values):
        dims = self.model.named_vars_to_dims.get(name, ())
        positions = [[self.model.coords[dim].index(label) for label in self.labels[dim]] for dim in dims]
        return np.asarray(values, dtype=float)[np.ix_(*positions)]


@dataclass
class Answer:
    value: np.ndarray
    tolerance: np.ndarray


def answers_of(study):
    """Every answer by its description."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bl.UndefinedEstimateWarning)
        exact = bl.solve(study.model)
        answers = dict(_evidence(study, exact))
        for number, quantity in enumerate(study.quantities):
            answers |= {f"{what} of quantity {number}": answer for what, answer in _marginal(study, exact, quantity)}
        if study.ranked:
            answers |= _ranking(study, exact)
        if study.new_inputs is not None:
            answers |= _new_row(study, exact)
        if study.rival:
            answers |= _comparison(study, exact)
    return answers


def _evidence(study, exact):
    log_evidence = np.nan if exact.log_evidence is None else exact.log_evidence
    yield "the log evidence", Answer(log_evidence + study.log_jacobian, TOLERANCES[exact.method][0])


def _marginal(study, exact, quantity):
    moment, probability, estimate = TOLERANCES[exact.method]
    name, marginal = quantity.name, exact[quantity.name]

    def length(values):
        return study.in_own_order(name, values) / quantity.unit

    def place(values):
        return (study.in_own_order(name, values) - quantity.origin) / quantity.unit

    sd = length(marginal.std())
    yield "the mean", Answer(place(marginal.mean()), moment * sd)
    yield "the sd", Answer(sd, moment * sd)
    yield "the MAP", Answer(place(exact.map[name]), estimate * sd)
    yield "the MLE", Answer(place(exact.mle[name]), estimate * sd)

    # The study's first element, found by its labels.
    dims = study.model.named_vars_to_dims.get(name, ())
    first = marginal.sel(**{dim: study.labels[dim][0] for dim in dims}) if dims else marginal
    unit, origin = np.ravel(quantity.unit)[0], np.ravel(quantity.origin)[0]
    ends = np.array(first.interval(0.8))
    yield "the interval", Answer((ends - origin) / unit, probability / (first.pdf(ends) * unit))


def _ranking(study, exact):
    name = study.ranked.name
    table = exact.rank(name)
    (dim,) = study.model.named_vars_to_dims[name]
    table = table.loc[study.labels[dim]]
    best = table["probability_best"].to_numpy()
    assert abs(best.sum() - 1) < RANKING, f"the chances of being best are {best}"
    if "probability_mcse" in table:
        yield "the chance of being best", Answer(best, STANDARD_ERRORS * table["probability_mcse"].to_numpy() + RANKING)
    else:
        loss = table["expected_loss"].to_numpy() / study.ranked.unit
        yield "the chance of being best", Answer(best, RANKING)
        yield "the expected loss", Answer(loss, RANKING * np.max(exact[name].std()) / study.ranked.unit)


def _new_row(study, exact):
    tolerance = 2 * TOLERANCES[exact.method][0]  # for a ratio of two evidences
    predictive = exact.predictive(study.observed, **study.new_inputs)
    log_density = predictive.logpmf if study.model[study.observed].dtype.startswith("int") else predictive.logpdf
    yield "the predictive", Answer(np.sum(log_density(study.new_value)) + study.new_log_jacobian, tolerance)
    row = {name: [value] for name, value in (study.new_inputs | {study.observed: study.new_value}).items()}
    yield "the score", Answer(exact.score(**row) + study.new_log_jacobian, tolerance)


def _comparison(study, exact):
    # The rival comes first or last by its name, which differs between wordings.
    own, rival = study.quantities[0].name, "other"
    try:
        table = bl.compare(dict(sorted({own: exact, rival: study.rival}.items())))
    except ValueError:
        if study.rival_is_comparable:
            raise
        return
    tolerance = 2 * TOLERANCES["quadrature"][0]
    log_evidence = table["log_evidence"]
    yield "the log Bayes factor", Answer(log_evidence[own] - log_evidence[rival], tolerance)
    yield "the model's probability", Answer(table.loc[own, "probability"], tolerance)
