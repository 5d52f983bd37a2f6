"""Labels as JSON. Text, numbers and truth values stand for themselves, and any other is stored with its type."""

import datetime as dt
from collections.abc import Callable, Hashable
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
import pandas as pd

from ..labelling import find
from .state import Json, PlainLabel


def are_plain(labels: pd.Index) -> bool:
    if labels.dtype.kind == "f":
        return bool(np.isfinite(labels).all())
    return labels.dtype.kind in "iub" or labels.inferred_type in ("string", "empty")


def json_labels(labels: pd.Index) -> list[PlainLabel]:
    """For people and other programs to read: what is not plain becomes text."""
    return labels.tolist() if are_plain(labels) else list(map(str, labels.tolist()))


def with_types(labels: pd.Index, declared: pd.Index) -> list[Json]:
    """A label that the model declares may be any object at all, so it is stored as its position there."""
    positions = find(labels, among=declared).tolist()
    return [_written(label) if position < 0 else position for label, position in zip(labels, positions, strict=True)]


def from_types(entries: list[Json], declared: pd.Index) -> pd.Index:
    labels = [_read(entry) if isinstance(entry, list) else declared[int(entry)] for entry in entries]
    return pd.Index(labels, tupleize_cols=False)


def _written(label: Hashable) -> Json:
    if isinstance(label, np.number | np.bool_ | np.str_):
        label = label.item()
    for name, spelling in _SPELLINGS.items():
        # A subclass, such as an IntEnum, comes back as its base, to which it is equal.
        if isinstance(label, spelling.type):
            return [name, spelling.write(label)]
    raise ValueError(
        f"the label {label!r} cannot be saved, because it is a {type(label).__name__}. "
        "Declare it in the model's coords, or use text."
    )


def _read(entry: Json) -> Hashable:
    name, value = entry
    return _SPELLINGS[name].read(value)


def _write_time(time: dt.datetime) -> Json:
    """The text has only an offset, so the zone goes beside it."""
    stamp = pd.Timestamp(time)
    zone = getattr(stamp.tz, "key", None) or getattr(stamp.tz, "zone", None)
    return [stamp.isoformat(), stamp.unit, zone]


def _read_time(value: Json) -> pd.Timestamp:
    text, unit, zone = value
    stamp = pd.Timestamp(text).as_unit(unit)
    return stamp.tz_convert(zone) if zone else stamp


class _Spelling(NamedTuple):
    type: type
    write: Callable[[Any], Json]
    read: Callable[[Json], Hashable]


# The keys are the stored format. A subclass comes before its base: a bool is an int, and a datetime is a date.
_SPELLINGS: dict[str, _Spelling] = {
    "none": _Spelling(type(None), lambda _: None, lambda _: None),
    "text": _Spelling(str, str.__str__, str),
    "boolean": _Spelling(bool, bool, bool),
    "integer": _Spelling(int, int.__repr__, int),
    "float": _Spelling(float, float.__repr__, float),
    "decimal": _Spelling(Decimal, str, Decimal),
    "bytes": _Spelling(bytes, bytes.hex, bytes.fromhex),
    "uuid": _Spelling(UUID, str, UUID),
    "datetime": _Spelling(dt.datetime, _write_time, _read_time),
    "date": _Spelling(dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "time": _Spelling(dt.time, dt.time.isoformat, dt.time.fromisoformat),
    "duration": _Spelling(dt.timedelta, lambda x: str(pd.Timedelta(x)), pd.Timedelta),
    "period": _Spelling(
        pd.Period,
        lambda period: [str(period.ordinal), period.freqstr],
        lambda value: pd.Period(ordinal=int(value[0]), freq=value[1]),
    ),
    "interval": _Spelling(
        pd.Interval,
        lambda interval: [_written(interval.left), _written(interval.right), interval.closed],
        lambda value: pd.Interval(_read(value[0]), _read(value[1]), value[2]),
    ),
    "tuple": _Spelling(tuple, lambda parts: list(map(_written, parts)), lambda value: tuple(map(_read, value))),
}
