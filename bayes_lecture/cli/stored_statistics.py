"""Statistics as JSON. The names on the left of `KINDS` are the stored format, and must never change.

Only numbers are stored. Which unknown they bear on, and how, comes from reading the model again.
"""

from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from bayes_lecture.data.unreduced import Constant

from ..conjugate.statistics import Counts, LinearRows, Maximum, Rates, Scatter, Statistic

_MOMENTS = {
    "cells": "keys",
    "rows": "moments.count",
    "origin": "moments.origin",
    "triangular_factor": "moments.factor",
    "log_constant": "constant",
}
KINDS: dict[str, tuple[type[Statistic], dict[str, str]]] = {
    "counts": (Counts, {"counts": "counts", "rows": "rows", "peak_log_likelihood": "peak"}),
    "rates": (Rates, {"events": "events", "exposure": "exposure", "rows": "rows", "level": "level"}),
    "maximum": (Maximum, {"maximum": "maximum", "rows": "rows", "log_constant": "constant"}),
    "linear_moments": (LinearRows, _MOMENTS),
    "vector_moments": (Scatter, _MOMENTS),
    "constant": (Constant, {"log_constant": "value"}),
}


def stored(statistic: Statistic) -> dict[str, Any]:
    [(kind, fields)] = [(kind, fields) for kind, (cls, fields) in KINDS.items() if type(statistic) is cls]
    if isinstance(statistic, LinearRows | Scatter):
        statistic = replace(statistic, moments=statistic.moments.centred())
    values = {key: attrgetter(path)(statistic) for key, path in fields.items()}
    # Adding zero makes every number a float, and never −0, which some JSON tools would rewrite.
    return {"kind": kind} | {key: x if x is None else np.add(x, 0.0).tolist() for key, x in values.items()}


def restored(record: dict[str, Any], like: Statistic) -> Statistic:
    """`like` is the same model's statistic of any other rows, with the same groups."""
    cls, fields = KINDS[record["kind"]]
    if type(like) is not cls:
        raise ValueError(f"The earlier fit holds {record['kind']}, which this model does not use.")
    for key, path in fields.items():
        like = _with(like, path, _shaped(key, record[key], attrgetter(path)(like), fields is _MOMENTS))
    return like


def _shaped(key: str, value: Any, like: Any, has_cells: bool) -> Any:
    if value is None or like is None or isinstance(like, float):
        return value
    array = np.array(value, like.dtype)
    # There is a cell for each group that has rows, so their number varies.
    shape = (len(array), *like.shape[1:]) if has_cells else like.shape
    if array.shape != shape and (array.size or 0 not in shape):
        raise ValueError(f"The earlier fit's {key} have shape {array.shape}, where this model needs {shape}.")
    return array.reshape(shape)


def _with(record: Any, path: str, value: Any) -> Any:
    name, _, rest = path.partition(".")
    return replace(record, **{name: _with(getattr(record, name), rest, value) if rest else value})
