"""Which of several models explains the same data best."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from .. import domains
from ..columns import as_numbers
from .seen import Fingerprint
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
    log_evidence = np.array([exact.log_evidence for exact in solutions.values()])
    with np.errstate(divide="ignore"):
        log_joint = log_evidence + np.log(_prior(list(models), model_probabilities))
    if log_joint.max() == -np.inf:
        raise ValueError("the data are impossible under every model")
    columns = {"log_evidence": log_evidence, "bayes_factor": np.exp(log_evidence - log_evidence.max())}
    return pd.DataFrame(
        columns | {"probability": special.softmax(log_joint)}, index=pd.Index(list(models), name="model")
    )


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
