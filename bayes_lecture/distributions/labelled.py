"""What a distribution knows about its variable: its labels, and which groups are still improper."""

from typing import ClassVar, Self

import numpy as np

from bayes_lecture.errors import ImproperPosterior
from bayes_lecture.labels import Labels

from .record import Parametrised, Shape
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

    def _with_parameters(self, **parameters: object) -> Self:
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
        return batch.some(np.asarray(groups)) if batch.shape == self.batch_shape else batch.name
