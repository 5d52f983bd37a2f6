"""The JSON file round a `State`: its format, its checksum, and the results that it reports beside the state."""

import hashlib
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self, TypedDict

import msgspec

from .state import Json, State

FORMAT, VERSION = "bayes-lecture fit", 1
_MAKERS = "`fit --json` or `exact.save`"


def pieces(results: Mapping[str, Json], state: State, groups: Iterable[str] | None = None) -> Iterator[str]:
    """A file's text. `groups` is that of a list too long to hold at once, without its brackets."""
    # Whatever can fail is done before the first piece is given.
    head = {"format": FORMAT, "version": VERSION, **results}
    lines = [f'  "{key}": {json.dumps(value)},\n' for key, value in head.items()]
    stored = _with_checksum(state)

    yield "{\n" + "".join(lines)
    if groups is not None:
        yield '  "groups": ['
        yield from groups
        yield "\n  ],\n"
    yield f'  "state": {stored}\n}}\n'


def finite_or_none[T](value: T) -> T | None:
    """How a result is reported, since JSON has neither NaN nor infinity."""
    return None if isinstance(value, float) and not math.isfinite(value) else value


@dataclass(frozen=True)
class Document:
    """A file whose `state` is whole. `head` has those of its other keys that are quick to read."""

    state: State
    head: dict[str, Json]
    content: bytes

    @classmethod
    def read(cls, path: Path) -> Self:
        """Raises ValueError for a file of another kind or version, or one that is damaged."""
        content = path.read_bytes()
        head = _head(path, content)
        fields = head.pop("state", None)
        if not isinstance(fields, dict) or fields.pop("sha256", None) != _checksum(json.dumps(fields)):
            raise ValueError(f"{path} is damaged or was edited: its state does not match its checksum.")
        try:
            state = msgspec.convert(fields, State, strict=False)
        except msgspec.ValidationError as error:
            raise ValueError(f"{path} is damaged or was edited: {error}.") from None
        return cls(replace(state, recipe=state.recipe and state.recipe.migrated()), head, content)

    @cached_property
    def groups(self) -> list[Json]:
        """The results that `fit` reported for each group. Raises KeyError if there are none."""
        return json.loads(self.content)["groups"]


def _head(path: Path, content: bytes) -> dict[str, Json]:
    if not content:
        raise ValueError(
            f"{path} is empty. A shell empties the file after > before anything can read it: "
            "for `fit` to continue a file and save it under the same name, use --state alone."
        )
    try:
        head = _parsed(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not the whole output of {_MAKERS}: {error}.") from None
    if not isinstance(head, dict) or head.get("format") != FORMAT:
        raise ValueError(f"{path} is not the output of {_MAKERS}.")
    if (version := head.get("version")) != VERSION:
        raise ValueError(f"{path} has format version {version!r}, and this program reads version {VERSION}.")
    return head


class _Head(TypedDict, total=False):
    format: Json
    version: Json
    log_evidence: Json
    error: Json
    state: Json


def _parsed(content: bytes) -> Json:
    """msgspec passes over the groups' results, which are most of the file. Only `json` reads UTF-16."""
    try:
        return msgspec.json.decode(content, type=_Head)
    except (msgspec.DecodeError, ValueError):
        return json.loads(content)


def _with_checksum(state: State) -> str:
    recipe = state.recipe and asdict(state.recipe)
    text = json.dumps(vars(state) | {"recipe": recipe}, allow_nan=False)
    # Added to the text, since writing a million groups' statistics again would take a second.
    return f'{text.removesuffix("}")}, "sha256": "{_checksum(text)}"}}'


def _checksum(text: str) -> str:
    """Of the values, not of their spelling, so that the file survives `jq` or a change of encoding."""
    values = json.loads(text, parse_int=float)
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()
