"""Which of several models explains the same data best."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from bayes_lecture import domains
from bayes_lecture.columns import as_numbers
from bayes_lecture.containers import arranged
from bayes_lecture.data.atoms import UnknownAtoms, atoms_of
from bayes_lecture.data.fingerprint import Fingerprint
from bayes_lecture.model import laws
from bayes_lecture.model.problem import law_of
from bayes_lecture.model.rows.schema import axis_of
from bayes_lecture.posterior.posterior import Posterior

from .shared_priors import with_one_constant
from .solution import Solution, posterior_of

if TYPE_CHECKING:
    import pymc as pm


def compare(
    models: Mapping[str, "pm.Model | Solution"],
    model_probabilities: Mapping[str, float] | Sequence[float] | None = None,
) -> pd.DataFrame:
    """Compare models of the same data by their evidence.

    Parameters
    ----------
    models : dict
        PyMC models or solutions, by name.
    model_probabilities : dict or list of float, optional
        Each model's prior probability. By default they are equal.

    Returns
    -------
    pandas.DataFrame
        Each model's ``log_evidence``, its ``bayes_factor`` against the best, and its posterior ``probability``.
        Under an improper prior that the models share, only the last two exist, and ``log_evidence`` is NaN.

    Raises
    ------
    ValueError
        If the models do not observe the same values in the same form, or a prior is improper and they do not all
        have it on the same unknown.

    Examples
    --------
    >>> from bayes_lecture.models import coin
    >>> flips = [1, 1, 1, 1, 1, 1, 1, 0]
    >>> table = bl.compare({"nearly fair": coin.model(flips, 50, 50), "any bias": coin.model(flips)})
    >>> table["probability"].round(2).to_dict()
    {'nearly fair': 0.24, 'any bias': 0.76}
    """
    if not isinstance(models, Mapping) or not models:
        raise ValueError('give the models by name, as in compare({"fair": m1, "loaded": m2})')
    posteriors = {name: posterior_of(x) for name, x in models.items()}
    log_evidence = with_one_constant(posteriors)
    _require_comparable(posteriors)

    prior = _prior(list(models), model_probabilities)
    with np.errstate(divide="ignore"):
        log_joint = log_evidence + np.log(prior)
    if log_joint.max() == -np.inf:
        raise ValueError("the data are impossible under every model")
    columns = {
        "log_evidence": [np.nan if x.log_evidence is None else x.log_evidence for x in posteriors.values()],
        "bayes_factor": np.exp(log_evidence - log_evidence.max()),
        "probability": special.softmax(log_joint),
    }
    return pd.DataFrame(columns, index=pd.Index(list(models), name="model"))


def _require_comparable(posteriors: dict[str, Posterior]) -> None:
    first, reference = next(iter(posteriors.items()))
    for name, posterior in posteriors.items():
        own, other = posterior.reduced.fingerprint, reference.reduced.fingerprint
        if own != other:
            difference = "other values" if _in_words(own) == _in_words(other) else _in_words(own)
            raise ValueError(
                f"models must observe the same values in the same form, but {first!r} observes {_in_words(other)} "
                f"and {name!r} observes {difference}"
            )
    # A model with no trials or no labels agrees with two others that differ, so every pair is compared.
    meanings = {name: _meaning(name, posterior) for name, posterior in posteriors.items()}
    for a, b in combinations(meanings, 2):
        if difference := _difference(meanings[a], meanings[b]):
            raise ValueError(f"{a!r} and {b!r} do not observe the same events: {difference}")


class _Meaning(NamedTuple):
    """What a model's observed values stand for. `atoms` are those that have a probability, and not a density."""

    categories: list[Hashable]
    trials: Fingerprint
    atoms: Fingerprint


def _difference(a: _Meaning, b: _Meaning) -> str:
    """Why equal values stand for different events, if they do."""
    if any(x != y for x, y in zip(a.categories, b.categories, strict=False)):
        return "their categories differ, or come in another order"
    if a.trials and b.trials and a.trials != b.trials:
        return "their numbers of trials differ"
    if a.atoms != b.atoms:
        return "one has a probability where the other has a density, as at a censoring bound"
    return ""


def _meaning(name: str, posterior: Posterior) -> _Meaning:
    reduced, problem = posterior.reduced, posterior.problem
    categories: list[Hashable] = []
    for variable in problem.description.observed.values():
        if law_of(variable) in (laws.CATEGORICAL, laws.MULTINOMIAL):
            probabilities = variable.inputs[-1]
            dim = axis_of(problem, probabilities, probabilities.ndim - 1).dim
            categories += list(problem.coords.get(dim or "", ()))

    try:
        atoms = atoms_of(reduced, lambda: posterior.draw_one(np.random.default_rng(0)))
    except UnknownAtoms as reason:
        raise ValueError(
            f"it is not clear where {name!r} has a probability and where a density: {reason}. If you know that the "
            "models agree on this, subtract their log_evidence."
        ) from None
    return _Meaning(categories, reduced.trials, atoms)


def _in_words(fingerprint: Fingerprint) -> str:
    parts = []
    for (is_discrete, shape), (count, _) in sorted(fingerprint.items()):
        kind = "discrete" if is_discrete else "continuous"
        things = f"vectors of {shape[-1]}" if shape else "values"
        parts.append(f"{count:,} {kind} {things}")
    return " and ".join(parts) or "nothing"


def _prior(names: list[str], given: Mapping[str, float] | Sequence[float] | None) -> np.ndarray:
    if given is None:
        return np.full(len(names), 1 / len(names))
    prior = as_numbers("model_probabilities", arranged("model_probabilities", given, [names]))
    if prior.shape != (len(names),):
        raise ValueError(f"model_probabilities must have one value for each of: {', '.join(map(str, names))}")
    domains.SIMPLEX.require("model_probabilities", prior)
    return prior
