"""How `fit` made a stored state: the model that it was told to use, and its options."""

from dataclasses import dataclass, field, replace
from typing import Self

from bayes_lecture.models import LECTURES, Lecture


@dataclass(frozen=True)
class Recipe:
    """The fields are the stored format.

    `model` is a lecture's name or a user's file, which is known by the `source_sha256` of its text. The values of
    `prior` are as they were typed.
    """

    model: str
    source_sha256: str | None
    columns: list[str]
    by: list[str]
    trials: str | None
    prior: dict[str, str]
    success: str | None
    failure: str | None = None
    exposure: str | None = None
    x: list[str] = field(default_factory=list)
    pooled: bool = False

    @property
    def inputs(self) -> dict[str, str | list[str]]:
        """The columns of the model's other arguments that have a value for each row."""
        named = {"trials": self.trials, "exposure": self.exposure, "x": self.x or None}
        return {argument: columns for argument, columns in named.items() if columns is not None}

    @property
    def input_columns(self) -> list[str]:
        return [*(name for name in (self.trials, self.exposure) if name is not None), *self.x]

    @property
    def is_of_lecture(self) -> bool:
        return self.source_sha256 is None

    @property
    def lecture(self) -> Lecture:
        if self.model not in LECTURES:
            raise ValueError(f"This release has no lecture model named {self.model!r}.")
        return LECTURES[self.model]

    @property
    def named_categories(self) -> list[str]:
        labels = (label.strip() for label in self.prior.get("categories", "").split(","))
        return [label for label in labels if label]

    def migrated(self) -> Self:
        """In a stored file, a mu0 without a sigma0 stands for a flat prior."""
        if self.model == "gaussian_mean" and "mu0" in self.prior:
            return replace(self, prior={"sigma0": "inf"} | self.prior)
        return self
