"""The ways in which the library declines to answer."""

import sys
import traceback

_HIDDEN_PACKAGES = {__package__, "IPython", *sys.stdlib_module_names}


class _Refusal(Exception):
    """The fault is in the model or the data, so Jupyter shows the caller's own lines, and none of this library's."""

    def _render_traceback_(self) -> list[str]:
        lines = []
        for frame, number in traceback.walk_tb(self.__traceback__):
            if frame.f_globals.get("__name__", "").partition(".")[0] not in _HIDDEN_PACKAGES:
                lines += traceback.format_list([(frame.f_code.co_filename, number, frame.f_code.co_name, None)])
        # The manual knows bad input only as a ValueError.
        kind = ValueError if isinstance(self, BadInput) else type(self)
        return [*map(str.rstrip, lines), f"{kind.__name__}: {self}"]


class BadInput(_Refusal, ValueError):
    """Data or hyperparameters that cannot be right."""


class NoExactSolution(_Refusal):
    """The model is valid, but cannot be solved exactly. The message gives the cause.

    Examples
    --------
    >>> with pm.Model() as model:
    ...     count = pm.Poisson("count", 3, shape=100)
    ...     y = pm.Normal("y", count.prod(), observed=1)
    >>> bl.solve(model)  # doctest: +IGNORE_EXCEPTION_DETAIL
    Traceback (most recent call last):
    NoExactSolution: ...
    """


class ImproperPosterior(_Refusal, ValueError):
    """The posterior does not integrate to one yet, because an improper prior needs more data.

    Examples
    --------
    >>> from bayes_lecture.models import gaussian_mean
    >>> exact = bl.solve(gaussian_mean.model([], sigma=1))
    >>> exact["mu"]  # doctest: +IGNORE_EXCEPTION_DETAIL
    Traceback (most recent call last):
    ImproperPosterior: ...
    >>> exact.update(y=[3])["mu"]
    Normal(mu=3, sigma=1)
    """


class UndefinedEstimateWarning(UserWarning):
    """An estimate does not exist or is not unique, and is given as NaN.

    Examples
    --------
    >>> from bayes_lecture.models import coin
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=bl.UndefinedEstimateWarning):
    ...     print(bl.solve(coin.model([])).mle["theta"])
    nan
    """
