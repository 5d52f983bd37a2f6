"""The public methods of every distribution. Each checks its input, then calls a hook of the same name."""

import warnings
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, ClassVar, cast

import numpy as np
from numpy.typing import ArrayLike

from bayes_lecture.arguments import Column, RandomSeed
from bayes_lecture.errors import UndefinedEstimateWarning
from bayes_lecture.labels import Labels

from .frames import Credible, tidy
from .labelled import Labelled
from .record import Shape
from .selection import Selection, locate, remaining, take
from .special import Result, Values

if TYPE_CHECKING:
    import pandas as pd

type Bounds = tuple[Values, Values]


class Distribution(Labelled):
    """A batch of distributions of one family, with the methods of a frozen SciPy distribution.

    The parameters are attributes, under PyMC's names. For a vector or matrix variable the density, `entropy`, `mode`
    and `rvs` are joint, and the rest are per element. An undefined moment is NaN and a divergent one is inf.

    To write a family, subclass `Continuous`, `Discrete` or `Multivariate`, which say what to define. Hooks run with
    NumPy's floating-point warnings off, so they may compute both branches of an `np.where`.

    Examples
    --------
    >>> from bayes_lecture.models import coin
    >>> theta = bl.solve(coin.example())["theta"]
    >>> print(theta, theta.alpha)
    Beta(alpha=5, beta=4) 5.0
    """

    discrete: ClassVar[bool] = False
    # Completes "The mode of theta is NaN: ...".
    _why_no_mode: ClassVar[str] = "no single value is the most probable"

    def mean(self) -> Result:
        """The mean. It is NaN where it is undefined, and infinite where it diverges.

        Returns
        -------
        float or ndarray
            One value for each element.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> theta = bl.solve(coin.example())["theta"]
        >>> print(theta.mean().round(3))
        0.556
        """
        return self._answer(self._mean)

    def var(self) -> Result:
        """The variance. It is NaN where it is undefined, and inf where it diverges.

        Returns
        -------
        float or ndarray
            One value for each element.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> theta = bl.solve(coin.example())["theta"]
        >>> print(theta.var().round(4))
        0.0247
        """
        return self._answer(self._var)

    def std(self) -> Result:
        """The standard deviation.

        Returns
        -------
        float or ndarray
            One value for each element.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> theta = bl.solve(coin.example())["theta"]
        >>> print(theta.std().round(3))
        0.157
        """
        return np.sqrt(self.var())

    def median(self) -> Result:
        """The median.

        Returns
        -------
        float or ndarray
            One value for each element.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> theta = bl.solve(coin.example())["theta"]
        >>> print(theta.median().round(2))
        0.56
        """
        return self.ppf(0.5)

    def mode(self) -> Result:
        """The most probable value. It is joint for a vector or a matrix.

        Returns
        -------
        float or ndarray
            With the variable's shape.

        Warns
        -----
        UndefinedEstimateWarning
            Where there is no mode, or more than one. The result is NaN there.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> theta = bl.solve(coin.example())["theta"]
        >>> print(theta.mode().round(3))
        0.571
        """
        mode = self._answer(self._mode)
        undefined = np.isnan(mode).any(self._event_axes)
        if self.improper is not None:
            undefined = undefined & ~self.improper
        if undefined.any():
            message = f"The mode of {self._name(undefined)} is NaN: {self._why_no_mode}."
            warnings.warn(message, UndefinedEstimateWarning, stacklevel=2)
        return mode

    def entropy(self) -> Result:
        """The entropy, in nats.

        Returns
        -------
        float or ndarray
            One value for each number, vector or matrix.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> theta = bl.solve(coin.example())["theta"]
        >>> print(theta.entropy().round(2))
        -0.44
        """
        return self._answer(self._entropy, joint=True)

    def support(self) -> tuple[Result, Result]:
        """The least and the greatest possible value.

        Returns
        -------
        low, high : float or ndarray
            The ends, for each element.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> theta = bl.solve(coin.example())["theta"]
        >>> print(*theta.support())
        0.0 1.0
        """

        def ends() -> Bounds:
            lower, upper = self._support()
            return np.broadcast_to(lower, self.shape), np.broadcast_to(upper, self.shape)

        return self._two_answers(ends)

    def log_density(self, x: ArrayLike) -> Result:
        """`logpdf` or `logpmf`, whichever this distribution has.

        Parameters
        ----------
        x : array_like
            Where to evaluate it. It broadcasts against the variable's shape.

        Returns
        -------
        float or ndarray
            One value for each number, vector or matrix.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> theta = bl.solve(coin.example())["theta"]
        >>> print(theta.log_density(0.5).round(3))
        0.783
        """
        points = self._floats(x)
        log_density = self._answer(self._log_density_anywhere, points, joint=True)
        if self.error and self.improper is None and np.isnan(log_density).any() and not np.isnan(points).any():
            message = (
                "A density is NaN: too few nodes bear on this value, "
                "or at this end of the support the integral does not show its limit."
            )
            warnings.warn(message, UndefinedEstimateWarning, stacklevel=3)
        return log_density

    def logpdf(self, x: ArrayLike) -> Result:
        """The log density of a continuous distribution.

        Parameters
        ----------
        x : array_like
            Where to evaluate it. It broadcasts against the variable's shape.

        Returns
        -------
        float or ndarray
            One value for each number, vector or matrix.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> theta = bl.solve(coin.example())["theta"]
        >>> print(theta.logpdf(0.5).round(3))
        0.783
        """
        if self.discrete:
            raise AttributeError(f"{type(self).__name__} is discrete: use pmf or logpmf")
        return self.log_density(x)

    def logpmf(self, x: ArrayLike) -> Result:
        """The log probability of a value of a discrete distribution.

        Parameters
        ----------
        x : array_like
            Where to evaluate it. It broadcasts against the variable's shape.

        Returns
        -------
        float or ndarray
            One value for each number, vector or matrix.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> y = bl.solve(coin.example()).predictive("y")
        >>> print(y.logpmf(1).round(3))
        -0.588
        """
        if not self.discrete:
            raise AttributeError(f"{type(self).__name__} is continuous: use pdf or logpdf")
        return self.log_density(x)

    @np.errstate(over="ignore")
    def pdf(self, x: ArrayLike) -> Result:
        """The density of a continuous distribution.

        Parameters
        ----------
        x : array_like
            Where to evaluate it. It broadcasts against the variable's shape.

        Returns
        -------
        float or ndarray
            One value for each number, vector or matrix.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> theta = bl.solve(coin.example())["theta"]
        >>> print(theta.pdf([0.5, 2]).round(2))
        [2.19 0.  ]
        """
        return np.exp(self.logpdf(x))

    def pmf(self, x: ArrayLike) -> Result:
        """The probability of a value of a discrete distribution.

        Parameters
        ----------
        x : array_like
            Where to evaluate it. It broadcasts against the variable's shape.

        Returns
        -------
        float or ndarray
            One value for each number, vector or matrix.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> y = bl.solve(coin.example()).predictive("y")
        >>> print(y.pmf([0, 1]).round(3))
        [0.444 0.556]
        """
        return np.exp(self.logpmf(x))

    def cdf(self, x: ArrayLike) -> Result:
        """P(X ≤ x).

        Parameters
        ----------
        x : array_like
            Where to evaluate it. It broadcasts against the variable's shape.

        Returns
        -------
        float or ndarray
            One value for each element.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> theta = bl.solve(coin.example())["theta"]
        >>> print(theta.cdf(0.5).round(3))
        0.363
        """
        return self._answer(lambda: self._elementwise()._cdf_anywhere(self._floats(x)))

    def sf(self, x: ArrayLike) -> Result:
        """P(X > x), with the digits that 1 − cdf loses.

        Parameters
        ----------
        x : array_like
            Where to evaluate it. It broadcasts against the variable's shape.

        Returns
        -------
        float or ndarray
            One value for each element.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> theta = bl.solve(coin.example())["theta"]
        >>> print(theta.sf(0.5).round(3))
        0.637
        """
        return self._answer(lambda: self._elementwise()._sf_anywhere(self._floats(x)))

    def ppf(self, q: ArrayLike) -> Result:
        """The quantile with probability `q` below it: the inverse of `cdf`.

        Parameters
        ----------
        q : array_like
            Probabilities. At 0 and 1 the result is an end of the support.

        Returns
        -------
        float or ndarray
            One value for each element.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> theta = bl.solve(coin.example())["theta"]
        >>> print(theta.ppf([0.05, 0.95]).round(2))
        [0.29 0.81]
        """
        levels = _probabilities("q", self._floats(q, "q"), ends=True)
        return self._answer(lambda: self._elementwise()._ppf_anywhere(levels))

    def isf(self, q: ArrayLike) -> Result:
        """The quantile with probability `q` above it: the inverse of `sf`.

        Parameters
        ----------
        q : array_like
            Probabilities. At 0 and 1 the result is an end of the support.

        Returns
        -------
        float or ndarray
            One value for each element.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> theta = bl.solve(coin.example())["theta"]
        >>> print(theta.isf(0.05).round(2))
        0.81
        """
        levels = _probabilities("q", self._floats(q, "q"), ends=True)
        return self._answer(lambda: self._elementwise()._isf_anywhere(levels))

    def interval(self, confidence: ArrayLike) -> tuple[Result, Result]:
        """The interval with equal probability in each tail.

        Parameters
        ----------
        confidence : array_like
            The probability inside it, between 0 and 1.

        Returns
        -------
        low, high : float or ndarray
            The ends, for each element.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> theta = bl.solve(coin.example())["theta"]
        >>> print(np.round(theta.interval(0.9), 2))
        [0.29 0.81]
        """
        mass = _probabilities("confidence", self._floats(confidence, "confidence"))
        return self._two_answers(lambda: self._elementwise()._interval(mass))

    def hdi(self, prob: ArrayLike) -> tuple[Result, Result]:
        """The highest-density interval: the shortest that holds a probability.

        Parameters
        ----------
        prob : array_like
            The probability inside it, between 0 and 1.

        Returns
        -------
        low, high : float or ndarray
            The ends, for each element.

        Raises
        ------
        ValueError
            If the density is U-shaped, so that its highest region is not one interval.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> theta = bl.solve(coin.example())["theta"]
        >>> print(np.round(theta.hdi(0.9), 2))
        [0.3  0.82]
        """
        mass = _probabilities("prob", self._floats(prob, "prob"))
        return self._two_answers(lambda: self._hdi_unless_u_shaped(mass))

    def rvs(self, size: int | Shape | None = None, random_state: RandomSeed = None) -> Result:
        """Independent draws. For draws that keep the correlations between variables, use `Solution.draw`.

        Parameters
        ----------
        size : int or tuple of int, optional
            How many. By default one, with no axis of its own.
        random_state : int or Generator, optional
            Makes the draws repeatable.

        Returns
        -------
        float or ndarray
            Of shape ``size + self.shape``.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> theta = bl.solve(coin.example())["theta"]
        >>> theta.rvs(100, random_state=0).shape
        (100,)
        """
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

    def elementwise(self) -> "Distribution":
        """The univariate distribution of each element. It forgets how the elements depend on each other."""
        if not self.event_ndim:
            return self
        improper = None if self.improper is None else self._per_element(self.improper)
        return self._elementwise()._with(
            labels=self.labels, improper=improper, reason=self.reason, error=self.error, _lenient=self._lenient
        )

    def to_frame(self, ci_prob: float | None = None, ci_kind: str | None = None) -> "pd.DataFrame":
        """A tidy table, with one row for each element.

        Parameters
        ----------
        ci_prob : float, optional
            The probability in the interval. The default is that of ArviZ's `rcParams`.
        ci_kind : {"eti", "hdi"}, optional
            Equal tails, or highest density. The default is that of ArviZ's `rcParams`.

        Returns
        -------
        pandas.DataFrame
            A column ``variable``, one for each dimension, and the mean, the sd and the interval. They are NaN for a
            group that is still improper.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> exact = bl.solve(coin.model([22, 30], trials=40, by=["A", "B"]))
        >>> exact["theta"].to_frame(0.9, "eti").round(2)
          variable group  mean    sd  eti90_lb  eti90_ub
        0    theta     A  0.55  0.08      0.42      0.67
        1    theta     B  0.74  0.07      0.62      0.84
        """
        dims = tuple(f"dim_{axis}" for axis in range(len(self.shape)))
        labels = self.labels or Labels(type(self).__name__, dims, tuple(map(np.arange, self.shape)))
        return tidy(labels, self.lenient().elementwise().estimates(Credible.of(ci_prob, ci_kind)))

    def estimates(self, credible: Credible) -> dict[str, np.ndarray]:
        """The mean, the sd and an interval's ends, flat and under ArviZ's names."""
        return credible.columns(self.mean(), self.std(), self.hdi if credible.kind == "hdi" else self.interval)

    def sel(self, **wanted: Hashable | Column) -> "Distribution":
        """The marginal of some elements, chosen by label.

        Parameters
        ----------
        **wanted : label or list of labels
            For each named dimension, one label, which drops the dimension, or a list, which keeps it.

        Returns
        -------
        Distribution

        Raises
        ------
        KeyError
            If a dimension or a label is unknown.

        Examples
        --------
        >>> from bayes_lecture.models import coin
        >>> exact = bl.solve(coin.model([22, 30], trials=40, by=["A", "B"]))
        >>> exact["theta"].sel(group="B")
        Beta(alpha=31, beta=11)
        """
        return self.at_positions(locate(self.labels or Labels(type(self).__name__), wanted))

    def at_positions(self, selection: Selection) -> "Distribution":
        """What `sel` gives, for positions along some axes."""
        labels = self.labels or Labels(type(self).__name__)
        rank = len(self.batch_shape)
        groups = {axis: positions for axis, positions in selection.items() if axis < rank}
        events = {axis - rank: positions for axis, positions in selection.items() if axis >= rank}

        chosen: Distribution = self.map_parameters(lambda array: take(array, groups))
        if events:
            chosen = chosen._marginal(events)
        chosen = chosen._simplified()
        improper = None
        if self.improper is not None:
            improper = take(self._per_element(self.improper), selection).any(chosen._event_axes)
        chosen = chosen.labelled(remaining(labels, selection), improper, self.reason).with_error(self.error)
        if self._lenient:
            return chosen.lenient()
        chosen.require_proper()
        return chosen

    def _elementwise(self) -> Any:
        """A `Univariate`, which is defined in terms of this class and so cannot be named here."""
        return self

    def _marginal(self, events: Selection) -> "Distribution":
        """The distribution of part of an event. Families that are closed under this override it."""
        selection = {axis + len(self.batch_shape): positions for axis, positions in events.items()}
        return self._elementwise().map_parameters(lambda array: take(array, selection))

    def _simplified(self) -> "Distribution":
        """The same distribution under a better-known name, if it has one."""
        return self

    @np.errstate(all="ignore")
    def _answer(self, hook: Callable[..., Values], *arguments: object, joint: bool = False) -> Result:
        """A hook's result, as a user gets it. A `joint` one has a value for each group, and not for each element."""
        self.require_proper()
        return self._tidy(hook(*arguments), joint)

    @np.errstate(all="ignore")
    def _two_answers(self, hook: Callable[[], Bounds]) -> tuple[Result, Result]:
        self.require_proper()
        low, high = hook()
        return self._tidy(low, joint=False), self._tidy(high, joint=False)

    def _floats(self, x: ArrayLike, name: str = "x") -> Values:
        """Labelled values are matched to a labelled last axis. Beside an unlabelled one, they are just points."""
        coords = self.labels.coords if self.labels else ()
        if coords and not np.array_equal(coords[-1], np.arange(len(coords[-1]))):
            # Only what came from a model has labels, so the mathematics alone still needs no pandas.
            from bayes_lecture.containers import arranged

            x = arranged(name, x, coords, points=True)
        values = np.asarray(x, float)
        if any(1 != given != own != 1 for given, own in zip(values.shape[::-1], self.shape[::-1], strict=False)):
            raise ValueError(
                f"{name} has shape {values.shape}, which does not fit the distribution's shape {self.shape}. "
                f"To ask every element about each, pass {name}[:{', None' * len(self.shape)}]."
            )
        return values[()]

    def _tidy(self, result: Values, joint: bool) -> Result:
        if self.improper is not None:
            result = np.where(self.improper if joint else self._per_element(self.improper), np.nan, result)
        if isinstance(result, np.generic):
            return cast(Result, result)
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


def _probabilities(name: str, value: ArrayLike, ends: bool = False) -> Values:
    if isinstance(value, float) and 0 < value < 1:
        return value
    p = np.asarray(value, float)
    valid = (p >= 0) & (p <= 1) if ends else (p > 0) & (p < 1)
    if not valid.all():
        raise ValueError(f"{name} must be a probability between 0 and 1, got {p[~valid][0]:g}")
    return p[()]
