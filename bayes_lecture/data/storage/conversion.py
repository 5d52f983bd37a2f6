"""From a `ReducedModel` to its stored `State`, and back into the same model."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_lecture.conjugate.statistics import Statistic
from bayes_lecture.model.graph.digest import digests
from bayes_lecture.model.problem import Problem

from .. import groups
from ..fingerprint import Fingerprint
from ..labelling import declared_labels, in_own_type
from ..reduced import UNKNOWN_TRIALS, ReducedModel, has_trials
from . import labels as stored_labels
from .recipe import Recipe
from .state import Json, Observations, State


def state_of(reduced: ReducedModel, recipe: Recipe | None = None) -> State:
    problem = reduced.problem
    labels = {dim: problem.index(dim) for dim in _dims_of_unknowns(problem)}
    typed_labels = {
        dim: stored_labels.with_types(own, declared_labels(problem.description, dim))
        for dim, own in labels.items()
        if problem.coords[dim] is not problem.description.coords[dim] and not stored_labels.are_plain(own)
    }
    return State(
        recipe,
        unknowns=list(problem.shapes),
        labels={dim: stored_labels.json_labels(own) for dim, own in labels.items()},
        statistics={name: list(map(_record, own)) for name, own in reduced.statistics.items()},
        observations=_entries(reduced.later),
        skipped_rows=reduced.skipped,
        trials=_entries(reduced.later_trials),
        typed_labels=typed_labels,
        model_sha256=None if recipe and recipe.is_of_lecture else digests(problem.description),
        tolerance=problem.tolerance,
    )


def restored(state: State, reduced: ReducedModel) -> ReducedModel:
    """The stored rows in place of the model's own, which they include. `matching.py` checks that they do."""
    for dim in groups.group_dims(reduced.problem) & state.labels.keys():
        reduced = groups.relabelled(reduced, dim, _labels(state, reduced.problem, dim))
    statistics = {name: _statistics(state.statistics[name], reduced, name) for name in reduced.statistics}
    return replace(
        reduced,
        statistics=statistics,
        later=_fingerprint(state.observations),
        later_trials=_trials(state, reduced.problem),
        skipped=state.skipped_rows,
    )


def _dims_of_unknowns(problem: Problem) -> list[str]:
    used = {dim for name in problem.shapes for dim in problem.description.dims.get(name, ())}
    return [dim for dim in problem.coords if dim in used]


def _labels(state: State, problem: Problem, dim: str) -> pd.Index:
    declared = problem.index(dim)
    if dim in state.typed_labels:
        return stored_labels.from_types(state.typed_labels[dim], declared)
    if stored_labels.json_labels(declared) == state.labels[dim]:
        return declared
    return in_own_type(problem, dim, pd.Index(state.labels[dim]))


def _record(statistic: Statistic) -> dict[str, Json]:
    if not statistic.stored_as:
        raise ValueError(f"this solution cannot be saved, because its {type(statistic).__name__} has no stored form")
    return {"kind": statistic.stored_as, **_as_json(statistic.to_record())}


def _as_json(value: object) -> Json:
    if isinstance(value, Mapping):
        return {key: _as_json(x) for key, x in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_json, value))
    if value is None or isinstance(value, str):
        return value
    numbers = np.asarray(value)
    if numbers.dtype.kind != "f":
        return numbers.tolist()
    # Adding zero turns −0 into 0. Some JSON tools would do that later, and spoil the checksum.
    numbers = np.asarray(numbers + 0.0)
    is_finite = np.isfinite(numbers)
    if is_finite.all():
        return numbers.tolist()
    with_text = numbers.astype(object)
    with_text[~is_finite] = numbers[~is_finite].astype(str).tolist()
    return with_text.tolist()


def _statistics(records: list[dict[str, Json]], reduced: ReducedModel, name: str) -> tuple[Statistic, ...]:
    if any("form" not in record for record in records):
        records = _with_forms_of(reduced.statistics[name], records, name)
    kinds = {kind.stored_as: kind for kind in _subclasses(Statistic)}
    statistics = []
    for record in records:
        if record["kind"] not in kinds:
            raise ValueError(f"The earlier fit holds {record['kind']!r}, which only a later release can read.")
        try:
            statistics.append(kinds[record["kind"]].from_record(record, reduced.problem))
        except ValueError as misfit:
            raise ValueError(f"The earlier fit is of another model, for {name}: {misfit}.") from None
    return tuple(statistics)


def _with_forms_of(own: tuple[Statistic, ...], records: list[dict[str, Json]], name: str) -> list[dict[str, Json]]:
    """Early files hold only the sums, which have the form of the model's own rows."""
    if [record["kind"] for record in records] != [statistic.stored_as for statistic in own]:
        raise ValueError(f"The earlier fit is of another model, for {name}: it holds other kinds of statistics.")
    forms = (statistic.to_record()["form"] for statistic in own)
    return [record | {"form": form} for record, form in zip(records, forms, strict=True)]


def _subclasses(base: type) -> Iterator[type[Statistic]]:
    """Those that name a kind of their own. A file can pick only among these, so it cannot make any other code run."""
    kinds: list[type] = base.__subclasses__()
    for kind in kinds:
        if "stored_as" in vars(kind):
            yield kind
        yield from _subclasses(kind)


def _entries(fingerprint: Fingerprint) -> list[Observations]:
    return [
        {"discrete": discrete, "shape": list(shape), "count": count, "hash": f"{digest:016x}"}
        for (discrete, shape), (count, digest) in fingerprint.items()
    ]


def _fingerprint(entries: list[Observations]) -> Fingerprint:
    return {(x["discrete"], tuple(x["shape"])): (x["count"], int(x["hash"], 16)) for x in entries}


def _trials(state: State, problem: Problem) -> Fingerprint:
    if state.trials is not None:
        return _fingerprint(state.trials)
    # Early files did not keep them.
    return UNKNOWN_TRIALS if any(map(has_trials, problem.description.observed.values())) else {}
