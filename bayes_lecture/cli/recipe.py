"""What `fit` is asked to do, settled from its options and from an earlier fit."""

import hashlib
from argparse import Namespace
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from .model_sources import is_file

VECTOR_MODELS = ("word_counts", "multivariate_gaussian")


@dataclass(frozen=True)
class Recipe:
    """A user's file is known by the `source_sha256` of its text. The values of `prior` are as they were typed."""

    model: str
    source_sha256: str | None
    columns: list[str]
    by: list[str]
    trials: str | None
    prior: dict[str, str]
    success: str | None
    failure: str | None = None

    @classmethod
    def of(cls, options: Namespace) -> Self:
        model = options.model
        if model != "coin" and (options.trials is not None or options.success is not None):
            raise ValueError("--trials and --success are for the coin model.")
        if is_file(model) and options.prior:
            raise ValueError(f"--prior is for the lecture models. Set the prior in {model}.")
        digest = _digest(Path(model)) if is_file(model) else None
        prior = _settings(options.prior)
        return cls(model, digest, options.column, options.by, options.trials, prior, options.success)

    @property
    def named_categories(self) -> list[str]:
        return [label.strip() for label in self.prior.get("categories", "").split(",") if label.strip()]

    def continuing(self, earlier: Self) -> Self:
        """The earlier recipe. An option may be left out or repeated, but a change would pool unlike things."""
        if self.source_sha256 and earlier.source_sha256:
            if self.source_sha256 != earlier.source_sha256:
                raise ValueError(f"{self.model} differs from the file of the earlier fit, {earlier.model}.")
        elif self.model != earlier.model:
            raise ValueError(f"The earlier fit is of {earlier.model}, and this one is of {self.model}.")
        _require_same("--by", self.by, earlier.by)
        _require_same("--trials", _listed(self.trials), _listed(earlier.trials))
        _require_same("--success", _listed(self.success), _listed(earlier.success))
        if self.prior and self.prior != earlier.prior:
            before = " ".join(f"{name}={value}" for name, value in earlier.prior.items())
            raise ValueError(f"The earlier fit had {f'--prior {before}' if before else 'no --prior'}, which must stay.")
        if self.model == "word_counts":
            # Each day may bring words of its own.
            return replace(earlier, columns=self.columns or earlier.columns)
        _require_same("--column", self.columns, earlier.columns)
        return replace(earlier, model=self.model)


def _digest(path: Path) -> str:
    """Git may change the line ends, and that is no change to the model."""
    return hashlib.sha256(b"\n".join(path.read_bytes().splitlines())).hexdigest()


def _settings(texts: list[str]) -> dict[str, str]:
    settings: dict[str, str] = {}
    for text in texts:
        name, _, value = text.partition("=")
        if not value:
            raise ValueError(f"--prior takes NAME=VALUE, as in alpha=2, but got {text!r}.")
        if name in settings:
            raise ValueError(f"--prior sets {name} twice.")
        settings[name] = value
    return settings


def _listed(value: str | None) -> list[str]:
    return [] if value is None else [value]


def _require_same(option: str, now: list[str], earlier: list[str]) -> None:
    def loosely(names: list[str]) -> list[str]:
        return sorted(name.strip().casefold() for name in names)

    if now and loosely(now) != loosely(earlier):
        before = f"{option} {', '.join(map(repr, earlier))}" if earlier else f"no {option}"
        raise ValueError(f"The earlier fit had {before}, and this one has {', '.join(map(repr, now))}.")
