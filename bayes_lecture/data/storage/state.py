"""What a file stores of a solution: its labels and statistics, and what tells which model they belong to.

The prior is not among them, and comes from the model. So a group that is still improper is stored like any other.
"""

from dataclasses import dataclass, field
from typing import Any, TypedDict

from .recipe import Recipe

type PlainLabel = str | int | float | bool

type Json = Any
"""Whatever JSON can hold. What is inside is checked by the code that reads it."""


class CountedFile(TypedDict):
    """A table that `fit` has read, and must not count again."""

    name: str
    sheet: str | None
    bytes: int
    sha256: str


class Observations(TypedDict):
    """One entry of a `Fingerprint`."""

    discrete: bool
    shape: list[int]
    count: int
    hash: str


@dataclass(frozen=True)
class State:
    """The fields are the stored format, and never change their names. Early files lack those that have a default.

    Attributes
    ----------
    recipe
        How `fit` made it, or None if `exact.save` did.
    unknowns
        In the order that numbers the statistics' cells.
    labels
        Of each dimension of the unknowns. Those that JSON has no type for are text.
    statistics
        The records of each observed variable. They include the model's own rows.
    observations, trials
        The fingerprints of the rows that were added to the model's own, and of those with their numbers of trials.
    typed_labels
        The labels again, with their types, for a dimension that has gained groups and has other labels than plain ones.
    model_sha256
        The model's digests. A lecture's recipe needs none, since it says in full what the model is.
    tolerance
        That of `solve`, with which it is solved again.
    rows
        How many rows of tables each group has had, where `fit` cannot tell that from the statistics.
    """

    recipe: Recipe | None
    unknowns: list[str]
    labels: dict[str, list[PlainLabel]]
    statistics: dict[str, list[dict[str, Json]]]
    observations: list[Observations]
    skipped_rows: int
    trials: list[Observations] | None = None
    typed_labels: dict[str, list[Json]] = field(default_factory=dict)
    model_sha256: dict[str, str] | None = None
    tolerance: float | None = None
    files: list[CountedFile] = field(default_factory=list)
    rows: list[int] | None = None

    def text_labels(self, dim: str) -> list[str]:
        """Those of a lecture model, which `fit` writes as text. A dimension that it lacks has none."""
        return list(map(str, self.labels.get(dim, [])))
