"""All that `--prior-from` needs: the recipe, the labels and the sufficient statistics.

The prior is kept apart from the statistics, so a group that is still improper continues like any other.
"""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ..exact import groups
from ..exact.problem import Problem
from ..exact.schema import schema_of
from ..exact.seen import Seen
from . import stored_statistics
from .recipe import Recipe

FORMAT, VERSION = "bayes-lecture fit", 1


@dataclass(frozen=True)
class State:
    """The fields are the stored format. `unknowns` are in the order that numbers the statistics' cells."""

    recipe: Recipe
    unknowns: list[str]
    labels: dict[str, list[Any]]
    statistics: dict[str, list[dict[str, Any]]]
    observations: list[dict[str, Any]]
    skipped_rows: float

    @classmethod
    def of(cls, recipe: Recipe, seen: Seen) -> Self:
        problem = seen.problem
        return cls(
            recipe,
            list(problem.shapes),
            {dim: json_labels(problem.index(dim)) for dim in _labelled_dims(problem)},
            {name: list(map(stored_statistics.stored, own)) for name, own in seen.statistics.items()},
            [
                {"discrete": discrete, "shape": list(shape), "count": count, "hash": f"{digest:016x}"}
                for (discrete, shape), (count, digest) in seen.later.items()
            ],
            seen.skipped,
        )

    def to_json(self) -> dict[str, Any]:
        fields = vars(self) | {"recipe": asdict(self.recipe)}
        return fields | {"sha256": _checksum(fields)}

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            # The groups' results can be most of the file, and are not needed.
            document = json.loads(path.read_bytes(), object_hook=lambda x: None if _is_group(x) else x)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{path} is not the whole output of `fit --json`: {error}.") from None
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise ValueError(f"{path} is not the output of `fit --json`.")
        if (version := document.get("version")) != VERSION:
            raise ValueError(f"{path} has format version {version!r}, and this program reads version {VERSION}.")
        fields = document.get("state")
        if not isinstance(fields, dict) or fields.pop("sha256", None) != _checksum(fields):
            raise ValueError(f"{path} is damaged or was edited: its state does not match its checksum.")
        return cls(Recipe(**fields.pop("recipe")), **fields)

    def restored_into(self, seen: Seen) -> Seen:
        """The stored rows in place of the model's own, which they include."""
        if self.unknowns != list(seen.problem.shapes) or self.statistics.keys() != seen.statistics.keys():
            raise ValueError("The earlier fit has other variables than this model.")
        for dim in self.labels.keys() & group_dims(seen.problem):
            labels = groups.in_own_type(seen.problem, dim, pd.Index(self.labels[dim]))
            seen = groups.relabelled(seen, dim, labels)
        statistics = {
            name: tuple(
                stored_statistics.restored(self._with_new_categories(record, seen.problem), like)
                for record, like in zip(self.statistics[name], own, strict=True)
            )
            for name, own in seen.statistics.items()
        }
        later = {
            (x["discrete"], tuple(map(int, x["shape"]))): (int(x["count"]), int(x["hash"], 16))
            for x in self.observations
        }
        return replace(seen, statistics=statistics, later=later, skipped=int(self.skipped_rows))

    def _with_new_categories(self, record: dict[str, Any], problem: Problem) -> dict[str, Any]:
        """A category or word that first comes up today had a count of zero before."""
        for dim in self.labels.keys() - group_dims(problem):
            present = pd.Index(json_labels(problem.index(dim)))
            if present.tolist() == self.labels[dim]:
                continue
            if self.recipe.source_sha256:
                raise ValueError(f"The labels of {dim} differ from those of the earlier fit.")
            before = np.array(record["counts"])
            counts = np.zeros((*before.shape[:-1], len(present)))
            counts[..., present.get_indexer(self.labels[dim])] = before
            record = record | {"counts": counts}
        return record


def group_dims(problem: Problem) -> set[str]:
    """The dimensions whose labels come from a column of the table."""
    return {axis.dim for axis in schema_of(problem).indexes.values() if axis.dim in problem.coords}


def json_labels(labels: pd.Index) -> list[Any]:
    return labels.tolist() if labels.dtype.kind in "iufb" else list(map(str, labels.tolist()))


def _labelled_dims(problem: Problem) -> list[str]:
    used = {dim for name in problem.shapes for dim in problem.description.dims.get(name, ())}
    return [dim for dim in problem.coords if dim in used]


def _is_group(record: dict[str, Any]) -> bool:
    return {"labels", "rows", "posterior"} <= record.keys()


def _checksum(fields: dict[str, Any]) -> str:
    """Of the values, not of their spelling, so that the file survives `jq` or a change of encoding."""
    canonical = json.loads(json.dumps(fields), parse_int=float)
    return hashlib.sha256(json.dumps(canonical, sort_keys=True).encode()).hexdigest()
