"""Differences of log-gamma functions, arranged so that nothing large cancels.

At a count of 1e12, log Γ is about 3e13 and a float keeps two decimals of it. Loader (2000), "Fast and
accurate computation of binomial probabilities", writes the same densities as sums of small terms.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

type Values = np.ndarray | float
"""One number, or an array of any shape."""
type Result = np.ndarray
"""An array. One number comes as NumPy's scalar, which has the same methods."""

LOG_TWO_PI = float(np.log(2 * np.pi))

# From here on, the asymptotic series below are exact to rounding.
_LARGE = 15.0
_STIRLING_SERIES = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360)
_DIGAMMA_SERIES = (1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132, -691 / 32760)
_ARTANH_SERIES = tuple(1 / odd for odd in range(3, 19, 2))


@np.errstate(all="ignore")
def deviance(count: Values, expected: Values) -> Result:
    """count·log(count / expected) − count + expected, accurate when the two are close."""
    count, expected = np.asarray(count, float)[()], np.asarray(expected, float)[()]
    return _deviance(count, expected, count - expected)


@np.errstate(all="ignore")
def log_factorial_excess(n: Values) -> Values:
    """log n! − (n·log n − n), which grows only as ½·log(2πn)."""
    n = np.asarray(n, float)[()]
    return _either(
        n < _LARGE,
        lambda: special.gammaln(n + 1) - special.xlogy(n, n) + n,
        lambda: (LOG_TWO_PI + np.log(n)) / 2 + _stirling_series(n),
    )


@np.errstate(all="ignore")
def log_gamma_excess(a: Values, step: Values) -> Values:
    """log Γ(a + step) − log Γ(a) − step·log a, which vanishes as a grows; inf unless a + step > 0."""
    end = a + step
    direct = special.gammaln(end) - special.gammaln(a) - step * np.log(a)
    series = _deviance(end, a, step) - np.log1p(step / a) / 2 + (_stirling_series(end) - _stirling_series(a))
    excess = np.where(np.minimum(a, end) < _LARGE, direct, series)
    return np.where(end <= 0, np.inf, excess)[()]


@np.errstate(all="ignore")
def digamma_shortfall(a: Values) -> Values:
    """log a − ψ(a), which is about 1 / 2a."""
    a = np.asarray(a, float)[()]
    series = 0.5 / a + _polynomial(_DIGAMMA_SERIES, 1 / a**2) / a**2
    return np.where(a < _LARGE, np.log(a) - special.digamma(a), series)[()]


def digamma_difference(a: Values, step: Values) -> Values:
    """ψ(a + step) − ψ(a)."""
    return np.log1p(step / a) + (digamma_shortfall(a) - digamma_shortfall(a + step))


def log_poisson(count: Values, expected: Values) -> Values:
    """log(expected^count · exp(−expected) / count!), for any real count ≥ 0."""
    return -deviance(count, expected) - log_factorial_excess(count)


def log_binomial(successes: Values, failures: Values, p: Values, q: Values) -> Values:
    """The Binomial log probability at real counts. `q` is 1 − p, which a p near one cannot supply."""
    total = successes + failures
    return log_poisson(successes, total * p) + log_poisson(failures, total * q) + log_factorial_excess(total)


def _deviance(count: Values, expected: Values, gap: Values) -> Result:
    # log(count / expected) = 2·artanh(v), and the first term of its series cancels analytically.
    v = gap / (count + expected)
    return _either(
        np.abs(v) < 0.1,
        lambda: v * (gap + 2 * count * v * v * _polynomial(_ARTANH_SERIES, v * v)),
        lambda: np.where(expected == np.inf, np.inf, special.rel_entr(count, expected) - gap),
    )


def _either(condition: np.ndarray | np.bool_, if_true: Callable[[], Values], if_false: Callable[[], Values]) -> Result:
    """As `np.where`, without computing a side that no element takes."""
    if condition.all():
        return np.asarray(if_true())[()]
    return np.where(condition, if_true(), if_false()) if condition.any() else np.asarray(if_false())[()]


def _stirling_series(n: Values) -> Values:
    return _polynomial(_STIRLING_SERIES, 1 / np.square(n)) / n


def _polynomial(coefficients: tuple[float, ...], x: Values) -> Values:
    # Horner's rule. On a scalar, np.polyval's set-up costs several times the arithmetic.
    total: Values = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


def log_weighted_sum(weights: np.ndarray, logs: np.ndarray) -> np.ndarray:
    """log Σ weights × exp(logs) along a last axis. SciPy's `logsumexp` takes five times as long."""
    highest = np.nan_to_num(logs.max(axis=-1, keepdims=True), posinf=0, neginf=0)
    return np.log(np.vecdot(weights, np.exp(logs - highest))) + highest[..., 0]
