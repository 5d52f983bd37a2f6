"""What `fit` is asked to do, settled from its options and from an earlier fit."""

import hashlib
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bayes_lecture.data.storage.recipe import Recipe
from bayes_lecture.models import LECTURES, Lecture
from bayes_lecture.tables import Reading

from .model_sources import is_file


def recipe_of(options: Namespace) -> Recipe:
    model = options.model
    with_outcomes = [name for name, lecture in LECTURES.items() if lecture.row == "outcome"]
    if model not in with_outcomes and (options.trials is not None or options.success is not None):
        raise ValueError(f"--trials and --success are for the {' or '.join(with_outcomes)} model.")
    _require_taken(model, "--exposure", options.exposure is not None, lambda lecture: lecture.option == "exposure")
    _require_taken(model, "--x", bool(options.x), lambda lecture: lecture.option == "x")
    _require_taken(model, "--pooled", options.pooled, lambda lecture: lecture.can_pool)
    if is_file(model) and options.prior:
        raise ValueError(f"--prior is for the lecture models. Set the prior in {model}.")
    return Recipe(
        model,
        source_sha256=_digest(Path(model)) if is_file(model) else None,
        columns=options.column,
        by=options.by,
        trials=options.trials,
        prior=_settings(options.prior),
        success=options.success,
        exposure=options.exposure,
        x=options.x,
        pooled=options.pooled,
    )


def _require_taken(model: str, option: str, is_given: bool, takes_it: Callable[[Lecture], bool]) -> None:
    names = [name for name, lecture in LECTURES.items() if takes_it(lecture)]
    if is_given and model not in names:
        raise ValueError(f"{option} is for the {' or '.join(names)} model.")


def reading_of(options: Namespace) -> Reading:
    return Reading(
        encoding=options.encoding,
        sheet=options.sheet,
        delimiter=options.delimiter,
        decimal=options.decimal,
        header=options.header,
        keep_totals=options.keep_totals,
        similar_labels=options.similar_labels,
        missing=tuple(options.missing),
    )


def continuing(now: Recipe, earlier: Recipe | None) -> Recipe:
    """The earlier recipe. An option may be left out or repeated, but a change would pool unlike things.

    A state that `exact.save` wrote has no recipe, and takes today's.
    """
    if earlier is None:
        if now.is_of_lecture:
            raise ValueError(
                "The earlier fit was saved from Python, so it does not say how a table maps onto a lecture model. "
                f"Give a .py file that builds the same `model`, in place of {now.model}."
            )
        return now

    _require_same_model(now, earlier)
    _require_same("--by", now.by, earlier.by)
    _require_same("--trials", _listed(now.trials), _listed(earlier.trials))
    _require_same("--success", _listed(now.success), _listed(earlier.success))
    _require_same("--exposure", _listed(now.exposure), _listed(earlier.exposure))
    _require_same("--x", now.x, earlier.x)
    if now.pooled and not earlier.pooled:
        raise ValueError("The earlier fit had no --pooled, which must stay.")
    if now.prior and now.prior != earlier.prior:
        settings = " ".join(f"{name}={value}" for name, value in earlier.prior.items())
        before = f"--prior {settings}" if settings else "no --prior"
        raise ValueError(f"The earlier fit had {before}, which must stay.")
    if now.is_of_lecture and now.lecture.row == "counts":
        # Each day may bring columns of its own.
        return replace(earlier, columns=now.columns or earlier.columns)
    _require_same("--column", now.columns, earlier.columns)
    return replace(earlier, model=now.model)


def _require_same_model(now: Recipe, earlier: Recipe) -> None:
    """A user's file may have moved, so it is known by its text."""
    if now.is_of_lecture or earlier.is_of_lecture:
        if now.model != earlier.model:
            raise ValueError(f"The earlier fit is of {earlier.model}, and this one is of {now.model}.")
    elif now.source_sha256 != earlier.source_sha256:
        raise ValueError(f"{now.model} differs from the file of the earlier fit, {earlier.model}.")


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
