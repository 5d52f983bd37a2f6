"""The table that students make by hand: prior, likelihood, product, posterior."""

import math
from collections.abc import Iterator

import numpy as np

from bayes_lecture.model.categories import categories_of
from bayes_lecture.model.problem import Problem
from bayes_lecture.text.steps import Step, listed

from .states import States

_MOST_ROWS, _MOST_ELEMENTS = 12, 6


def of_states(
    states: States, inner: list[str], log_priors: np.ndarray, log_likelihoods: np.ndarray, weights: np.ndarray
) -> Iterator[Step]:
    problem, shown = states.problem, likeliest(weights)
    sentence = f"There are {states.count:,} states of {listed(states.names)}."
    if states.reach:
        ends = " and ".join(f"{last:,}" for last in states.reach.values())
        sentence = f"The sum over {listed(states.names)} stops at {ends}, past which the posterior has less than 1e-12."
    if inner:
        sentence += f" In each state, the likelihood has {listed(inner)} integrated out exactly."
    yield Step("Model", sentence)
    columns = {}
    for name, values in states.at(shown).items():
        if values[0].size > _MOST_ELEMENTS:
            columns[name] = [" ".join(map(str, own.ravel())) for own in values]
            continue
        for element, own in zip(problem.labels(name).elements(), values.reshape(len(shown), -1).T, strict=True):
            columns[element] = _in_words(problem, name, own)
    yield bayes_table(columns, shown, log_priors, log_likelihoods, weights)


def of_labels(
    problem: Problem,
    labels: list[str],
    table: np.ndarray,
    log_priors: np.ndarray,
    log_likelihoods: np.ndarray,
    weights: np.ndarray,
) -> Iterator[Step]:
    count, shown = math.prod(problem.shapes[labels[0]]), likeliest(weights)
    independent = f"The {count:,} elements of {listed(labels)} are independent, so each has a table of its own."
    yield Step("Model", f"{independent} This is the first.")
    columns = {
        problem.labels(name).element(0): _in_words(problem, name, values)
        for name, values in zip(labels, table[shown].T, strict=True)
    }
    yield bayes_table(columns, shown, log_priors, log_likelihoods, weights)


def likeliest(weights: np.ndarray) -> np.ndarray:
    """The states to show, in their own order."""
    return np.sort(np.argsort(-weights, kind="stable")[:_MOST_ROWS])


def bayes_table(
    states: dict[str, list[str]],
    shown: np.ndarray,
    log_priors: np.ndarray,
    log_likelihoods: np.ndarray,
    weights: np.ndarray,
) -> Step:
    """`states` has the columns that say what each `shown` state is."""
    log_products = np.where(log_priors > -np.inf, log_priors + log_likelihoods, -np.inf)
    # The likelihood of a state that the prior rules out is never computed.
    likelihoods = [_from_log(log_likelihoods[state]) if log_priors[state] > -np.inf else "" for state in shown]
    numbers = [map(_from_log, log_priors[shown]), likelihoods, map(_from_log, log_products[shown])]
    rows = list(zip(*states.values(), *numbers, (f"{p:.5g}" for p in weights[shown]), strict=True))
    sums = (_from_log(np.logaddexp.reduce(log_priors)), "", _from_log(np.logaddexp.reduce(log_products)), "1")
    sentence = "Multiply each prior by its likelihood, and divide by the sum of the products."
    if len(shown) < len(weights):
        sentence += f" The {len(shown)} likeliest are shown, and the sums are of all {len(weights):,}."
    heading = (*states, "prior", "likelihood", "product", "posterior")
    return Step("Bayes' rule", sentence, table=(heading, *rows, ("sum", *[""] * (len(states) - 1), *sums)))


def _in_words(problem: Problem, name: str, values: np.ndarray) -> list[str]:
    categories = categories_of(problem, name)
    return [str(x) for x in (values if categories is None else categories[values])]


def _from_log(log: float) -> str:
    """Five digits, also of a number that is too small for a float."""
    if not 700 < abs(log) < np.inf:
        return f"{math.exp(log):.5g}"
    exponent, fraction = divmod(log / math.log(10), 1)
    return f"{10**fraction:.5g}e{exponent:+.0f}"
