"""The ways in which the library declines to answer."""


class NoExactSolution(Exception):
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


class ImproperPosterior(ValueError):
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
