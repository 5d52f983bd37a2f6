"""What a distribution knows about its variable: its labels, and which groups are still improper."""

from typing import Any, ClassVar, Self

import numpy as np

from bayes_lecture.errors import ImproperPosterior
from bayes_lecture.labels import Labels

from .record import Parametrised, Shape
from .selection import Selection, locate, remaining, take
from .special import Values


class Labelled(Parametrised):
    """The half of `Distribution` that does no arithmetic."""

    event_ndim: ClassVar[int] = 0
    labels: Labels | None = None
    improper: np.ndarray | None = None
    reason: str = ""
    error: float = 0.0
    """A bound on the numerical error of a mean in sds, and of a cdf. It is 0 for a closed form."""
    _lenient: bool = False

    @property
    def event_shape(self) -> Shape:
        """The shape of one draw from one group."""
        return ()

    @property
    def shape(self) -> Shape:
        """The variable's shape: batch axes, then event axes."""
        return self.batch_shape + self.event_shape

    @property
    def dims(self) -> tuple[str, ...]:
        return self.labels.dims if self.labels else ()

    @property
    def coords(self) -> dict[str, np.ndarray]:
        return dict(zip(self.labels.dims, self.labels.coords, strict=True)) if self.labels else {}

    def labelled(self, labels: Labels, improper: np.ndarray | None = None, reason: str = "") -> Self:
        """A copy that knows its labels, and refuses arithmetic while any group is `improper`."""
        mask = np.broadcast_to(improper, self.batch_shape) if improper is not None and improper.any() else None
        return self._with(labels=labels, improper=mask, reason=reason, _lenient=False)

    def with_error(self, error: float) -> Self:
        """A copy that prints no more digits than this numerical error supports."""
        return self._with(error=error) if error != self.error else self

    def lenient(self) -> Self:
        """A copy that gives NaN for improper groups instead of raising."""
        return self._with(_lenient=True)

    def elementwise(self) -> Any:
        """The univariate distribution of each element. It forgets how the elements depend on each other."""
        if not self.event_ndim:
            return self
        improper = None if self.improper is None else self._per_element(self.improper)
        return self._elementwise()._with(
            labels=self.labels, improper=improper, reason=self.reason, error=self.error, _lenient=self._lenient
        )

    def sel(self, **wanted: Any) -> Any:
        """The marginal at a label, or at a list of labels, of each named dimension."""
        labels = self.labels or Labels(type(self).__name__)
        selection = locate(labels, wanted)
        rank = len(self.batch_shape)
        groups = {axis: positions for axis, positions in selection.items() if axis < rank}
        events = {axis - rank: positions for axis, positions in selection.items() if axis >= rank}

        chosen = self.map_parameters(lambda array: take(array, groups))
        chosen = (chosen._marginal(events) if events else chosen)._simplified()
        improper = None
        if self.improper is not None:
            improper = take(self._per_element(self.improper), selection).any(chosen._event_axes)
        chosen = chosen.labelled(remaining(labels, selection), improper, self.reason).with_error(self.error)
        if self._lenient:
            return chosen.lenient()
        chosen.require_proper()
        return chosen

    def _elementwise(self) -> Any:
        return self

    def _marginal(self, events: Selection) -> Any:
        """The distribution of part of an event. Families that are closed under this override it."""
        selection = {axis + len(self.batch_shape): positions for axis, positions in events.items()}
        return self._elementwise().map_parameters(lambda array: take(array, selection))

    def _simplified(self) -> Any:
        """The same distribution under a better-known name, if it has one."""
        return self

    def _with_parameters(self, **parameters: Values) -> Self:
        return super()._with_parameters(**parameters, labels=None, improper=None, _lenient=False)

    @property
    def _event_axes(self) -> tuple[int, ...]:
        return tuple(range(-self.event_ndim, 0))

    def _per_element(self, mask: Values) -> np.ndarray:
        return np.broadcast_to(np.expand_dims(mask, self._event_axes), self.shape)

    def require_proper(self) -> None:
        """Raise `ImproperPosterior` if any group is improper."""
        if self.improper is not None and not self._lenient:
            because = f": {self.reason}" if self.reason else ""
            raise ImproperPosterior(f"The posterior of {self._name(self.improper)} is improper{because}")

    def _name(self, groups: Values) -> str:
        """The groups where a mask holds, for a message."""
        if self.labels is None:
            return repr(self)
        rank = len(self.batch_shape)
        batch = Labels(self.labels.name, self.labels.dims[:rank], self.labels.coords[:rank])
        return batch.some(groups) if batch.shape == self.batch_shape else batch.name
