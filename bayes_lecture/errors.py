"""The ways in which the library declines to answer."""


class NoExactSolution(Exception):
    """The model is valid, but neither a closed form nor quadrature can be trusted with it."""


class ImproperPosterior(ValueError):
    """The posterior does not integrate to one yet: an improper prior needs more data."""


class UndefinedEstimateWarning(UserWarning):
    """An estimate does not exist, and is reported as NaN."""
