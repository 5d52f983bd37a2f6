"""A statistic as a record for a stored file. Files outlive releases, so a key of a record never changes its name."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from bayes_lecture.model.links.forms import View
from bayes_lecture.model.links.layout import Layout

from .moments import Moments

type Record = Mapping[str, Any]
"""Numbers and arrays by name. Under "form" is the rest: which unknowns the sums bear on, and how.

It comes back as JSON has it: an array as nested lists, and a number that is not finite as text, which `float` reads.
"""


class HasLayout(Protocol):
    """The model that a record is read back into."""

    @property
    def layout(self) -> Layout: ...


def shaped(record: Record, key: str, shape: tuple[int, ...], dtype: type = float) -> np.ndarray:
    """One of a record's arrays, which must have this shape."""
    array: np.ndarray = np.array(record[key], dtype)
    # Nested lists do not show the axes after an empty one.
    is_empty = array.size == 0 and 0 in shape
    if array.shape != shape and not is_empty:
        raise ValueError(f"its {key} have shape {array.shape}, where this model needs {shape}")
    return array.reshape(shape)


def view_record(view: View) -> Record:
    return {"power": float(view.power), "base": view.base}


def view_from(record: Record) -> View:
    return View(float(record["power"]), record["base"])


def cells_record(keys: np.ndarray, moments: Moments) -> dict[str, ArrayLike]:
    """The moments are taken about the mean, since their origin is one of the rows, which a file must not give away."""
    centred = moments.centred()
    return {"cells": keys, "rows": centred.count, "origin": centred.origin, "triangular_factor": centred.factor}


def cells_from(record: Record, layout: Layout, key_length: int, row_length: int) -> tuple[np.ndarray, Moments]:
    count = len(record["cells"])
    keys = shaped(record, "cells", (count, key_length), int)
    if np.any(keys >= layout.size):
        raise ValueError("its rows bear on more unknowns than this model has")
    rows = shaped(record, "rows", (count,))
    origin = shaped(record, "origin", (count, row_length))
    factor = shaped(record, "triangular_factor", (count, row_length + 1, row_length + 1))
    return keys, Moments(rows, origin, factor)
