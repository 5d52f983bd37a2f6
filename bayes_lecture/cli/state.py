"""All that `--prior-from` needs: the recipe, the labels and the sufficient statistics.

The prior is kept apart from the statistics, so a group that is still improper continues like any other.
"""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self, TypedDict

import msgspec

from .garbage import uncollected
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

    def to_json(self) -> str:
        text = json.dumps(vars(self) | {"recipe": asdict(self.recipe)}, allow_nan=False)
        # Added to the text, since writing a million groups' statistics again would take a second.
        return f'{text.removesuffix("}")}, "sha256": "{_checksum(text)}"}}'

    @classmethod
    @uncollected()
    def load(cls, path: Path) -> Self:
        try:
            document = _parsed(path.read_bytes())
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{path} is not the whole output of `fit --json`: {error}.") from None
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise ValueError(f"{path} is not the output of `fit --json`.")
        if (version := document.get("version")) != VERSION:
            raise ValueError(f"{path} has format version {version!r}, and this program reads version {VERSION}.")
        fields = document.get("state")
        if not isinstance(fields, dict) or fields.pop("sha256", None) != _checksum(json.dumps(fields)):
            raise ValueError(f"{path} is damaged or was edited: its state does not match its checksum.")
        return cls(Recipe(**fields.pop("recipe")), **fields)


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
