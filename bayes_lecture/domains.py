"""The values that data and hyperparameters may take, and the error when they do not."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayes_lecture.errors import BadInput

# Up to this many values, the cost of a call outweighs that of the pass.
_FEW = 10_000


class BadValue(BadInput):
    """A value outside its domain. A caller that knows where the rows came from can reword the `index`."""

    def __init__(self, subject: str, requirement: str, value: object, index: tuple[int, ...]) -> None:
        super().__init__(subject, requirement, value, index)
        self.subject, self.requirement, self.value, self.index = subject, requirement, value, index

    def __str__(self) -> str:
        where = f" at position {', '.join(map(str, self.index))}" if self.index else ""
        return f"{self.subject} must be {self.requirement}, but is {self.value!r}{where}"


def require(subject: str, requirement: str, values: ArrayLike, valid: np.ndarray) -> None:
    """Raise for the first of `values` that is not `valid`; `valid` may lack their trailing axes."""
    # On a few values, this is several times quicker than `valid.all()`.
    if np.count_nonzero(valid) < valid.size:
        index = np.unravel_index(np.argmin(valid), valid.shape)
        values = np.asarray(values)
        if values.ndim <= valid.ndim:
            values = np.broadcast_to(values, valid.shape)
        value = values[index]
        shown = np.asarray(value).tolist() if np.size(value) <= 16 else "an array"
        whole = isinstance(shown, float) and shown.is_integer() and abs(shown) < 1e15
        place = tuple(map(int, index)) if valid.size > 1 else ()
        raise BadValue(subject, requirement, int(shown) if whole else shown, place)


@dataclass(frozen=True)
class Domain:
    """A set of numbers, or of vectors or matrices that take up the last `ndim` axes."""

    requirement: str
    contains: Callable[[np.ndarray], np.ndarray]
    ndim: int = 0

    def require(self, subject: str, values: ArrayLike) -> None:
        require(subject, self.requirement, values, np.asarray(self.contains(np.asarray(values))))


def all_finite(values: np.ndarray) -> bool:
    if values.dtype.kind in "iub":
        return True
    if values.size <= _FEW:
        return bool(np.count_nonzero(np.isfinite(values)) == values.size)
    # A finite sum proves it in one pass and no memory.
    with np.errstate(all="ignore"):
        return bool(np.isfinite(values.sum()) or np.isfinite(values).all())


def require_finite(subject: str, values: np.ndarray) -> None:
    if not all_finite(values):
        REAL.require(subject, values)


def is_whole(x: np.ndarray) -> np.ndarray | bool:
    return x.dtype.kind in "iub" or (np.floor(x) == x) & np.isfinite(x)


def _is_positive_definite(x: np.ndarray) -> np.ndarray:
    finite = np.isfinite(x).all(axis=(-2, -1))
    x = np.where(finite[..., None, None], x, 0.0)
    # On the correlation scale, the test does not depend on the units of the columns.
    diagonal = np.diagonal(x, axis1=-2, axis2=-1)
    spread = np.sqrt(np.where(diagonal > 0, diagonal, 1.0))
    correlation = x / spread[..., None] / spread[..., None, :]
    symmetric = (np.abs(correlation - correlation.mT) < 1e-6).all(axis=(-2, -1))
    return finite & symmetric & (np.linalg.eigvalsh(correlation)[..., 0] > 0)


REAL = Domain("finite", np.isfinite)
POSITIVE = Domain("positive and finite", lambda x: (x > 0) & (x < np.inf))
NON_NEGATIVE = Domain("finite and not negative", lambda x: (x >= 0) & (x < np.inf))
PROBABILITY = Domain("between 0 and 1", lambda x: (x >= 0) & (x <= 1))
BINARY = Domain("0 or 1", lambda x: (x == 0) | (x == 1))
COUNT = Domain("a whole number, 0 or more", lambda x: (x >= 0) & is_whole(x))
POSITIVE_COUNT = Domain("a whole number, 1 or more", lambda x: (x >= 1) & is_whole(x))
REAL_VECTOR = Domain("finite", np.isfinite, ndim=1)
POSITIVE_VECTOR = Domain(POSITIVE.requirement, POSITIVE.contains, ndim=1)
SIMPLEX = Domain(
    "probabilities that sum to 1",
    lambda x: (x >= 0).all(axis=-1) & (np.abs(x.sum(axis=-1) - 1) < 1e-5),
    ndim=1,
)
POSITIVE_DEFINITE = Domain("symmetric and positive definite", _is_positive_definite, ndim=2)
CHOLESKY_FACTOR = Domain(
    "positive definite, or its Cholesky factor",
    lambda x: (
        np.isfinite(x).all(axis=(-2, -1))
        & (np.diagonal(x, axis1=-2, axis2=-1) > 0).all(axis=-1)
        & ~np.triu(x, 1).any(axis=(-2, -1))
    ),
    ndim=2,
)


def require_counts(**counts: object) -> None:
    """For arguments such as a number of draws."""
    for name, value in counts.items():
        if not isinstance(value, int | np.integer) or value < 1:
            raise ValueError(f"{name} must be a whole number, 1 or more, but is {value!r}")
