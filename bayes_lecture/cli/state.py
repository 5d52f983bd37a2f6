"""All that a continued fit needs: the recipe, the labels and the sufficient statistics.

The prior is kept apart from the statistics, so a group that is still improper continues like any other.
"""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self, TypedDict

import msgspec

from .garbage import uncollected
from .recipe import Recipe

FORMAT, VERSION = "bayes-lecture fit", 1


class CountedFile(TypedDict):
    name: str
    sheet: str | None
    bytes: int
    sha256: str


@dataclass(frozen=True)
class State:
    """The fields are the stored format. `unknowns` are in the order that numbers the statistics' cells.

    A file may lack those that have a default. `model_digests` and `rows` are kept for a user's own model.
    """

    recipe: Recipe
    unknowns: list[str]
    labels: dict[str, list[Any]]
    statistics: dict[str, list[dict[str, Any]]]
    observations: list[dict[str, Any]]
    skipped_rows: float
    files: list[CountedFile] = field(default_factory=list)
    model_digests: dict[str, str] | None = None
    rows: list[float] | None = None

    def to_json(self) -> str:
        text = json.dumps(vars(self) | {"recipe": asdict(self.recipe)}, allow_nan=False)
        # Added to the text, since writing a million groups' statistics again would take a second.
        return f'{text.removesuffix("}")}, "sha256": "{_checksum(text)}"}}'

    @classmethod
    @uncollected()
    def load(cls, path: Path) -> Self:
        if not (content := path.read_bytes()):
            raise ValueError(
                f"{path} is empty. A shell empties the file after > before anything can read it: "
                "to continue a fit and save it under the same name, use --state alone."
            )
        try:
            document = _parsed(content)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{path} is not the whole output of `fit --json`: {error}.") from None
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise ValueError(f"{path} is not the output of `fit --json`.")
        if (version := document.get("version")) != VERSION:
            raise ValueError(f"{path} has format version {version!r}, and this program reads version {VERSION}.")
        fields = document.get("state")
        if not isinstance(fields, dict) or fields.pop("sha256", None) != _checksum(json.dumps(fields)):
            raise ValueError(f"{path} is damaged or was edited: its state does not match its checksum.")
        return cls(_migrated(Recipe(**fields.pop("recipe"))), **fields)


def _migrated(recipe: Recipe) -> Recipe:
    """A stored mu0 without a sigma0 was fitted under a flat prior, which must now be asked for."""
    if recipe.model == "gaussian_mean" and "mu0" in recipe.prior:
        return replace(recipe, prior={"sigma0": "inf"} | recipe.prior)
    return recipe


class _Needed(TypedDict):
    format: Any
    version: Any
    state: Any


def _parsed(content: bytes) -> Any:
    """msgspec passes over the groups' results, which are most of the file. Only `json` reads UTF-16."""
    try:
        return msgspec.json.decode(content, type=_Needed)
    except (msgspec.DecodeError, ValueError):
        return json.loads(content)


def _checksum(text: str) -> str:
    """Of the values, not of their spelling, so that the file survives `jq` or a change of encoding."""
    return hashlib.sha256(json.dumps(json.loads(text, parse_int=float), sort_keys=True).encode()).hexdigest()
