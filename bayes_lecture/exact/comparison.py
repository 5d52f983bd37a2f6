"""Which of several models explains the same data best."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from .. import domains
from ..columns import as_numbers
from ..conjugate import laws
from .problem import law_of
from .schema import axis_of
from .seen import Fingerprint, Seen
from .solution import Solution, solve


def compare(
    models: Mapping[str, Any], model_probabilities: Mapping[str, float] | Sequence[float] | None = None
) -> pd.DataFrame:
    """Each model's log evidence, its Bayes factor against the best, and its posterior probability.

    `models` holds PyMC models or solutions by name. They must observe the same values in the same form, under
    proper priors. `model_probabilities` are equal unless given.
    """
    if not isinstance(models, Mapping) or not models:
        raise ValueError('give the models by name, as in compare({"fair": m1, "loaded": m2})')
    solutions = {name: x if isinstance(x, Solution) else solve(x) for name, x in models.items()}
    first, reference = next(iter(solutions.items()))
    for name, exact in solutions.items():
        if not exact._problem.has_proper_prior:
            raise ValueError(
                f"{name!r} has an improper prior or a Potential, so its evidence is defined only up to a constant "
                "and cannot be compared. Give it a proper prior."
            )
        own, other = exact._seen.fingerprint, reference._seen.fingerprint
        if own != other:
            difference = "other values" if _counted(own) == _counted(other) else _counted(own)
            raise ValueError(
                f"models must observe the same values in the same form, but {first!r} observes {_counted(other)} "
                f"and {name!r} observes {difference}"
            )
        if difference := _other_meaning(reference._seen, exact._seen):
            raise ValueError(f"{first!r} and {name!r} do not observe the same events: {difference}")
    log_evidence = np.array([exact.log_evidence for exact in solutions.values()])
    with np.errstate(divide="ignore"):
        log_joint = log_evidence + np.log(_prior(list(models), model_probabilities))
    if log_joint.max() == -np.inf:
        raise ValueError("the data are impossible under every model")
    columns = {"log_evidence": log_evidence, "bayes_factor": np.exp(log_evidence - log_evidence.max())}
    return pd.DataFrame(
        columns | {"probability": special.softmax(log_joint)}, index=pd.Index(list(models), name="model")
    )


def _other_meaning(a: Seen, b: Seen) -> str:
    """Why equal values stand for different events, if they do."""
    (categories, trials, atoms), (other_categories, other_trials, other_atoms) = _meaning(a), _meaning(b)
    if any(x != y for x, y in zip(categories, other_categories, strict=False)):
        return "their categories differ, or come in another order"
    if trials and other_trials and trials != other_trials:
        return "their numbers of trials differ"
    return (
        "one has a probability where the other has a density, as at a censoring bound" if atoms != other_atoms else ""
    )


def _meaning(seen: Seen) -> tuple[list[Any], list[float], bool]:
    """The labels of the categories, the numbers of trials in the model's own rows, and whether a density has atoms."""
    problem, categories, trials = seen.problem, [], []
    observed = problem.description.observed.values()
    for variable in observed:
        law, y = law_of(variable), problem.evaluate(variable.value)
        if law in (laws.CATEGORICAL, laws.MULTINOMIAL):
            dim = axis_of(problem, variable.inputs[-1], variable.inputs[-1].ndim - 1).dim
            categories += list(problem.coords.get(dim or "", ()))
        if law in (laws.BINOMIAL, laws.BETA_BINOMIAL) and not variable.inputs[0].unknowns and not seen.later:
            trials += np.broadcast_to(problem.evaluate(variable.inputs[0]), y.shape)[~np.isnan(y)].tolist()
    atoms = any(not x.discrete and x.distribution.lstrip("_") in ("Censored", "Hurdle") for x in observed)
    return categories, sorted(trials), atoms


def _counted(fingerprint: Fingerprint) -> str:
    parts = [
        f"{count:,} {'discrete' if discrete else 'continuous'} {f'vectors of {shape[-1]}' if shape else 'values'}"
        for (discrete, shape), (count, _) in sorted(fingerprint.items())
    ]
    return " and ".join(parts) or "nothing"


def _prior(names: list[str], given: Mapping[str, float] | Sequence[float] | None) -> np.ndarray:
    if given is None:
        return np.full(len(names), 1 / len(names))
    if isinstance(given, Mapping | pd.Series):
        given = [given[name] for name in names] if set(given.keys()) == set(names) else []
    prior = as_numbers("model_probabilities", given)
    if prior.shape != (len(names),):
        raise ValueError(f"model_probabilities must have one value for each of: {', '.join(map(str, names))}")
    domains.SIMPLEX.require("model_probabilities", prior)
    return prior
