"""An immutable record of parameters that broadcast against each other to one batch shape."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import Field, dataclass, fields, is_dataclass
from functools import cache
from typing import ClassVar, Self, SupportsFloat, dataclass_transform

import numpy as np

from bayes_lecture.text.wording import is_count, number

from .special import Values

type Shape = tuple[int, ...]


@dataclass_transform(eq_default=False, frozen_default=True)
def parametrised[T](cls: type[T]) -> type[T]:
    """Make the class's annotated attributes its parameters, in the order of its constructor."""
    return dataclass(frozen=True, eq=False, repr=False)(cls)


class Parametrised:
    """Parameters are arrays, or nested records. Their leading axes are the batch."""

    # How many trailing axes of a parameter are not batch axes: 1 for a vector, 2 for a matrix.
    own_axes: ClassVar[dict[str, int]] = {}
    batch_shape: Shape = ()

    def __post_init__(self) -> None:
        state = self.__dict__
        names = self._parameter_names()
        if not self.own_axes and all(isinstance(state[name], float | int) for name in names):
            for name in names:
                state[name] = np.float64(state[name])
            state["batch_shape"] = ()
            return
        shapes = {name: _shape_of(state[name]) for name in names}
        splits = {name: len(shapes[name]) - self.own_axes.get(name, 0) for name in names}
        batch = state["batch_shape"] = np.broadcast_shapes(*(shapes[name][: splits[name]] for name in names))
        for name in names:
            state[name] = _broadcast(state[name], batch + shapes[name][splits[name] :])

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable")

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={_abbreviated(value)}" for name, value in self.parameters.items())
        return f"{type(self).__name__}({arguments})"

    @property
    def parameters(self) -> dict[str, np.ndarray]:
        """The parameters by name. That of a transformed distribution may itself be a distribution."""
        return {field.name: getattr(self, field.name) for field in self._fields() if field.repr}

    def arrays(self) -> Iterator[np.ndarray]:
        """Every parameter, with those of any nested record in its place."""
        for value in (getattr(self, name) for name in self._parameter_names()):
            yield from value.arrays() if isinstance(value, Parametrised) else [value]

    def map_parameters(self, function: Callable[[np.ndarray], Values]) -> Self:
        """An unlabelled copy with `function` applied to every parameter, batch axes first."""
        return _combine([self], lambda arrays: function(arrays[0]))

    def taken(self, positions: np.ndarray) -> Self:
        """An unlabelled copy of the elements at flat `positions` of the batch. A parameter keeps its own axes."""
        rank = len(self.batch_shape)
        return self.map_parameters(lambda array: array.reshape((-1, *array.shape[rank:]))[positions])

    def broadcast_to(self, batch_shape: Shape) -> Self:
        """An unlabelled copy with a larger batch shape."""
        rank = len(self.batch_shape)
        return self.map_parameters(lambda array: np.broadcast_to(array, batch_shape + array.shape[rank:]))

    @classmethod
    @cache
    def _fields(cls) -> tuple[Field, ...]:
        return fields(cls) if is_dataclass(cls) else ()

    @classmethod
    @cache
    def _parameter_names(cls) -> tuple[str, ...]:
        return tuple(field.name for field in cls._fields())

    def _with(self, **attributes: object) -> Self:
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__, **attributes)
        return copy

    def _with_parameters(self, **parameters: object) -> Self:
        copy = self._with(**parameters)
        Parametrised.__post_init__(copy)
        return copy


def concatenate[T: Parametrised](distributions: Sequence[T]) -> T:
    """Join distributions of one family along their first batch axis."""
    return _combine(distributions, np.concatenate)


def selected[T: Parametrised](masks: Sequence[np.ndarray], distributions: Sequence[T]) -> T:
    """Each element from the one of some distributions of one family whose mask holds there."""
    return _combine(distributions, lambda arrays: np.select(masks, arrays))


def _combine[T: Parametrised](records: Sequence[T], function: Callable[[list[np.ndarray]], Values]) -> T:
    families = {type(record).__name__ for record in records}
    if len(families) != 1:
        raise ValueError(f"expected distributions of one family, got {sorted(families)}")
    combined = {}
    for name in records[0]._parameter_names():
        values = [getattr(record, name) for record in records]
        nested = isinstance(values[0], Parametrised)
        combined[name] = _combine(values, function) if nested else function([np.asarray(v) for v in values])
    return records[0]._with_parameters(**combined)


def _shape_of(value: Values | Parametrised) -> Shape:
    return value.batch_shape if isinstance(value, Parametrised) else np.shape(value)


def _broadcast(value: Values | Parametrised, shape: Shape) -> Values | Parametrised:
    if isinstance(value, Parametrised):
        return value if value.batch_shape == shape else value.broadcast_to(shape)
    return np.broadcast_to(np.asarray(value, float), shape) if shape else np.asarray(value, float)[()]


def _abbreviated(value: Values | Parametrised) -> str:
    if isinstance(value, Parametrised):
        return repr(value)
    text = np.array2string(
        np.asarray(value), separator=", ", threshold=12, edgeitems=2, formatter={"float_kind": _number}
    )
    return " ".join(text.split())


def _number(value: SupportsFloat) -> str:
    # Counts are shown in full: Beta(1000001, 3) is not Beta(1e+06, 3).
    return number(value) if is_count(float(value)) else f"{float(value):.6g}"
