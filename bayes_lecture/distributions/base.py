"""The public methods of every distribution. Each checks its input, then calls a hook of the same name."""

import warnings
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from bayes_lecture.errors import UndefinedEstimateWarning
from bayes_lecture.labels import arranged

from .labelled import Labelled
from .record import Shape
from .special import Values

type Bounds = tuple[Values, Values]


class Distribution(Labelled):
    """A batch of distributions of one family, with the methods of a frozen SciPy distribution.

    For a vector or matrix variable the density, `entropy`, `mode` and `rvs` are joint, and the rest are
    per element. An undefined moment is NaN and a divergent one is inf.

    Subclass `Continuous`, `Discrete` or `Multivariate`, which say what to define. Hooks run with NumPy's
    floating-point warnings off, so they may compute both branches of an `np.where`.
    """

    discrete: ClassVar[bool] = False
    # Completes "The mode of theta is NaN: ...".
    _why_no_mode: ClassVar[str] = "no single value is the most probable"

    def mean(self) -> Values:
        return self._answer(self._mean)

    def var(self) -> Values:
        return self._answer(self._var)

    def std(self) -> Values:
        return np.sqrt(self.var())

    def median(self) -> Values:
        return self.ppf(0.5)

    def mode(self) -> Values:
        """The most probable value; NaN, with a warning, where there is none or more than one."""
        mode = self._answer(self._mode)
        undefined = np.isnan(mode).any(self._event_axes)
        if self.improper is not None:
            undefined = undefined & ~self.improper
        if undefined.any():
            message = f"The mode of {self._name(undefined)} is NaN: {self._why_no_mode}."
            warnings.warn(message, UndefinedEstimateWarning, stacklevel=2)
        return mode

    def entropy(self) -> Values:
        """In nats."""
        return self._answer(self._entropy, joint=True)

    def support(self) -> Bounds:
        """The least and the greatest possible value of each element."""
        return self._answer(lambda: tuple(np.broadcast_to(end, self.shape) for end in self._support()))

    def log_density(self, x: Values) -> Values:
        """`logpdf` or `logpmf`, whichever this distribution has."""
        return self._answer(self._log_density_anywhere, self._floats(x), joint=True)

    def logpdf(self, x: Values) -> Values:
        if self.discrete:
            raise AttributeError(f"{type(self).__name__} is discrete: use pmf or logpmf")
        return self.log_density(x)

    def logpmf(self, x: Values) -> Values:
        if not self.discrete:
            raise AttributeError(f"{type(self).__name__} is continuous: use pdf or logpdf")
        return self.log_density(x)

    @np.errstate(over="ignore")
    def pdf(self, x: Values) -> Values:
        return np.exp(self.logpdf(x))

    def pmf(self, x: Values) -> Values:
        return np.exp(self.logpmf(x))

    def cdf(self, x: Values) -> Values:
        """P(X ≤ x)."""
        return self._answer(lambda: self._elementwise()._cdf_anywhere(self._floats(x)))

    def sf(self, x: Values) -> Values:
        """P(X > x), with the digits that 1 − cdf loses."""
        return self._answer(lambda: self._elementwise()._sf_anywhere(self._floats(x)))

    def ppf(self, q: Values) -> Values:
        """The inverse of `cdf`. At 0 and 1 it gives the ends of the support."""
        q = _probabilities("q", q, ends=True)
        return self._answer(lambda: self._elementwise()._ppf_anywhere(q))

    def isf(self, q: Values) -> Values:
        """The inverse of `sf`."""
        q = _probabilities("q", q, ends=True)
        return self._answer(lambda: self._elementwise()._isf_anywhere(q))

    def interval(self, confidence: Values) -> Bounds:
        """The interval with equal probability in each tail."""
        confidence = _probabilities("confidence", confidence)
        return self._answer(lambda: self._elementwise()._interval(confidence))

    def hdi(self, prob: Values) -> Bounds:
        """The shortest interval that holds `prob`. A U-shaped density has none: ValueError."""
        prob = _probabilities("prob", prob)
        return self._answer(self._hdi_unless_u_shaped, prob)

    def rvs(self, size: int | Shape | None = None, random_state: Any = None) -> Values:
        """Independent draws, of shape `size + self.shape`."""
        draws = () if size is None else tuple(np.atleast_1d(size).tolist())
        rng = np.random.default_rng(random_state)
        if self.improper is None:
            return self._answer(self._rvs, draws + self.batch_shape, rng)
        self.require_proper()
        # NumPy's generators raise on NaN parameters, so they never see the improper groups.
        proper = ~self.improper
        values = np.full(draws + self.shape, np.nan)
        groups = self.map_parameters(lambda array: array[proper])
        values[(slice(None),) * len(draws) + (proper,)] = Distribution.rvs(groups, draws, rng)
        return values[()]

    @np.errstate(all="ignore")
    def _answer(self, hook: Callable[..., Values], *arguments: Any, joint: bool = False) -> Values:
        self.require_proper()
        result = hook(*arguments)
        if isinstance(result, tuple):
            return self._tidy(result[0], joint), self._tidy(result[1], joint)
        return self._tidy(result, joint)

    def _floats(self, x: Values) -> Values:
        """Labelled values are matched to a labelled last axis. Beside an unlabelled one, they are just points."""
        if hasattr(x, "axes") and self.labels and self.labels.coords:
            last = self.labels.coords[-1]
            if not np.array_equal(last, np.arange(len(last))):
                x = arranged("x", x, self.labels.coords[-max(self.event_ndim, 1) :])
        return np.asarray(x, float)[()]

    def _tidy(self, result: Values, joint: bool) -> Values:
        if self.improper is not None:
            result = np.where(self.improper if joint else self._per_element(self.improper), np.nan, result)
        if isinstance(result, np.generic):
            return result
        # A hook may return one of the read-only parameters, and the caller may want to write.
        return np.require(result, requirements="W")[()]

    def _hdi_unless_u_shaped(self, prob: Values) -> Bounds:
        elements = self._elementwise()
        u_shaped = elements._u_shaped()
        if np.any(u_shaped):
            raise ValueError(
                f"The density of {self.elementwise()._name(u_shaped)} is U-shaped, so its highest-density "
                "region is not one interval. Use interval() for an equal-tailed one."
            )
        return elements._hdi(prob)

    def _log_density_anywhere(self, x: Values) -> Values:
        raise NotImplementedError

    def _mean(self) -> Values:
        raise NotImplementedError

    def _var(self) -> Values:
        raise NotImplementedError

    def _mode(self) -> Values:
        raise NotImplementedError

    def _entropy(self) -> Values:
        raise NotImplementedError

    def _support(self) -> Bounds:
        raise NotImplementedError

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        """`size` already ends with the batch shape."""
        raise NotImplementedError


def _probabilities(name: str, value: Values, ends: bool = False) -> Values:
    if isinstance(value, float) and 0 < value < 1:
        return value
    value = np.asarray(value, float)
    valid = (value >= 0) & (value <= 1) if ends else (value > 0) & (value < 1)
    if not valid.all():
        raise ValueError(f"{name} must be a probability between 0 and 1, got {value[~valid][0]:g}")
    return value[()]
