"""The numbers that a model file holds or loads, which must be the same on each day of a continued fit."""

import hashlib
from collections.abc import Iterable

import numpy as np

from bayes_lecture.data.reduced import ReducedModel
from bayes_lecture.model.graph.description import Description
from bayes_lecture.model.graph.expression import Expression
from bayes_lecture.model.problem import Problem, as_index

from ..tables import as_text
from .state import State
from .stored_statistics import stored


def model_digests(problem: Problem) -> dict[str, str]:
    """For each variable, a hash of the constants and data behind it. For each dimension, one of its declared labels."""
    description = problem.description
    roots = {name: [x] for name, x in description.potentials.items()}
    for name, variable in (description.unknowns | description.observed).items():
        # A compound distribution has no list of parameters, and shows its constants only in its density.
        density = [problem.log_density(name)] if variable.parameters is None else variable.parameters
        roots[name] = [variable.value, *density]
    digests = {name: _digest(_numbers(description, own)) for name, own in roots.items()}
    for dim, labels in description.coords.items():
        digests[f"the labels of {dim}"] = _digest(x.encode() for x in as_text(as_index(labels)).to_pylist())
    return digests


def require_unchanged(reduced: ReducedModel, earlier: State, file: str) -> None:
    """The stored statistics include the model's own rows, and were reduced under its constants."""
    if earlier.model_digests is None:
        changed = _with_other_row_counts(reduced, earlier)
    else:
        now = model_digests(reduced.problem)
        changed = [name for name in now | earlier.model_digests if now.get(name) != earlier.model_digests.get(name)]
    if changed:
        raise ValueError(
            f"{file} loads other rows or hyperparameters than it did in the earlier fit, for {changed[0]}. "
            "Put back what it loaded then and give any new rows as the table, or else start a new fit."
        )


def _with_other_row_counts(reduced: ReducedModel, earlier: State) -> list[str]:
    """A state without digests still shows how many rows were the model's own: those that no table added."""
    before = [record for records in earlier.statistics.values() for record in records]
    now = [stored(statistic) for statistic in reduced]
    own = sum(count for count, _ in reduced.fingerprint.values())
    # This holds only where one statistic counts one row for each observation.
    if len(before) != 1 or len(now) != 1 or not own or np.sum(now[0].get("rows", 0)) != own:
        return []
    added = sum(x["count"] for x in earlier.observations)
    return list(reduced.statistics) if np.sum(before[0].get("rows", 0)) != own + added else []


def _numbers(description: Description, roots: list[Expression]) -> Iterable[bytes]:
    for node in (node for root in roots for node in root.walk()):
        value = node.value if node.kind == "constant" else description.data.get(node.name)
        if node.kind in ("constant", "data") and np.asarray(value).dtype.kind in "biuf":
            yield np.asarray(value, "<f8").tobytes()


def _digest(parts: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(len(part).to_bytes(8) + part)
    return digest.hexdigest()[:16]
