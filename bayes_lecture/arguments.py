"""The arguments that several public functions share."""

from collections.abc import Collection, Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

type RandomSeed = int | Sequence[int] | np.random.SeedSequence | np.random.Generator | None
type Column = ArrayLike | Sequence[Hashable]
"""A number or a label for each row, or one for all of them."""
type VarNames = str | Iterable[str] | None


def as_names(var_names: VarNames) -> list[str] | None:
    """One name or several, as a list. None, which asks for the default, stays None."""
    if var_names is None:
        return None
    return [var_names] if isinstance(var_names, str) else list(var_names)


def not_one_of(name: object, known: Iterable[str], what: str = "") -> str:
    """The message for a name that is not among the `known` ones. `what` says what those are."""
    kind = f" {what}" if what else ""
    return f"{name!r} is not one of{kind}: {', '.join(known)}"


def require_among(names: Iterable[str], known: Collection[str], what: str = "") -> None:
    """Raise `ValueError` for the first of `names` that is not `known`."""
    for name in names:
        if name not in known:
            raise ValueError(not_one_of(name, known, what))
