"""The regularised incomplete gamma and beta functions and their inverses: SciPy's, mended where needed."""

import numpy as np
from scipy import special

from .bisection import first_float
from .bulk import in_bulk
from .special import Values, deviance, log_poisson

# SciPy sums a series for the lower tail beyond 4.5 standard deviations, and stops it at 2,000 terms.
# That is too few for shapes above this.
_LARGE_SHAPE = 1e5
# Above this sum of shapes, SciPy's Beta quantiles lose digits, and a few are plainly wrong: for
# Beta(1000, 2.6e10) the whole of the probability lies below its 3% quantile.
_LARGE_TOTAL = 5e3
_LEAST_NORMAL = np.finfo(float).tiny


def gamma_cdf(a: Values, x: Values) -> Values:
    """P(X ≤ x) for X ~ Gamma(a, 1)."""
    return _mend_lower_tail(a, x, in_bulk(special.gammainc, a, x), upper=False)


def gamma_sf(a: Values, x: Values) -> Values:
    return _mend_lower_tail(a, x, in_bulk(special.gammaincc, a, x), upper=True)


def gamma_ppf(a: Values, q: Values) -> Values:
    return _mend_lower_quantile(a, q, in_bulk(special.gammaincinv, a, q))


def gamma_isf(a: Values, q: Values) -> Values:
    return _mend_lower_quantile(a, 1 - q, in_bulk(special.gammainccinv, a, q))


def beta_cdf(a: Values, b: Values, x: Values, rest: Values) -> Values:
    """P(X ≤ x) for X ~ Beta(a, b). `rest` is 1 − x; the smaller of the two has the digits."""
    return in_bulk(_beta_cdf, a, b, x, rest)


def beta_ppf(a: Values, b: Values, q: Values) -> Values:
    return in_bulk(_beta_ppf, a, b, q)


def beta_isf(a: Values, b: Values, q: Values) -> Values:
    return in_bulk(_beta_isf, a, b, q)


def _beta_cdf(a: Values, b: Values, x: Values, rest: Values) -> Values:
    # At huge equal shapes SciPy is right only if 1 − x is exact, so round x to make it so.
    x = np.where((a == b) & (x > 0.25), 1 - (1 - x), x)
    small = x <= 0.5
    # The mass between x and the nearer end.
    first, second = np.where(small, a, b), np.where(small, b, a)
    near = special.betainc(first, second, np.where(small, x, rest))
    # The complement takes ten times as long, so it serves only where 1 − near would lose digits.
    # NaN is the cheap way to skip an element.
    delicate = ~small & (near > 0.99)
    far = special.betaincc(b, a, np.where(delicate, rest, np.nan))
    return np.where(small, near, np.where(delicate, far, 1 - near))


def _beta_ppf(a: Values, b: Values, q: Values) -> Values:
    return _mend_beta_quantile(a, b, q, 1 - q, special.betaincinv(a, b, q))


def _beta_isf(a: Values, b: Values, q: Values) -> Values:
    return _mend_beta_quantile(a, b, 1 - q, q, special.betainccinv(a, b, q))


def _mend_beta_quantile(a: Values, b: Values, below: Values, above: Values, x: Values) -> Values:
    """Check doubtful quantiles against the cdf, and find again those that fail."""
    # SciPy stops at the least normal float, however far below it the quantile lies.
    x = x * (x > _LEAST_NORMAL)
    doubtful = (a + b > _LARGE_TOTAL) | np.isnan(x)
    if not doubtful.any():
        return x
    a, b, below, above, found = (v[doubtful] for v in np.broadcast_arrays(a, b, below, above, x))
    answerable = (a > 0) & (b > 0) & (below > 0) & (above > 0)
    wrong = answerable & ~(np.abs(_overshoot(a, b, below, above, found)) < 1e-9)
    if wrong.any():
        found[wrong] = _bisect(a[wrong], b[wrong], below[wrong], above[wrong])
    x = np.array(x)
    x[doubtful] = found
    return x


def _overshoot(a: np.ndarray, b: np.ndarray, below: np.ndarray, above: np.ndarray, x: np.ndarray) -> Values:
    """How far x is past the quantile, as a relative error of the smaller tail."""
    upper = above < below
    as_given = (a, b, x, 1 - x)
    mirrored = (b, a, 1 - x, x)
    tail = _beta_cdf(*np.where(upper, mirrored, as_given))
    return np.where(upper, 1 - tail / above, tail / below - 1)


def _bisect(a: np.ndarray, b: np.ndarray, below: np.ndarray, above: np.ndarray) -> Values:
    return first_float(lambda x: _overshoot(a, b, below, above, x) >= 0, np.zeros(a.size), np.ones(a.size))


def _in_lower_tail(a: Values, x: Values) -> Values:
    return (a > _LARGE_SHAPE) & (x < a - 4 * a**0.5) & (x > 0)


def _mend_lower_tail(a: Values, x: Values, probability: Values, upper: bool) -> Values:
    wrong = _in_lower_tail(a, x)
    if not np.count_nonzero(wrong):
        return probability
    log_tail = _log_lower_tail(a, x)
    return np.where(wrong, -np.expm1(log_tail) if upper else np.exp(log_tail), probability)


def _mend_lower_quantile(a: Values, q: Values, x: Values) -> Values:
    wrong = _in_lower_tail(a, x)
    if not np.count_nonzero(wrong):
        return x
    mended = x
    for _ in range(6):  # Newton's method on the log cdf, which is concave and nearly a parabola.
        log_tail = _log_lower_tail(a, mended)
        mended = mended - (log_tail - np.log(q)) * np.exp(log_tail - log_poisson(a - 1, mended))
    return np.where(wrong, mended, x)


def _log_lower_tail(a: Values, x: Values) -> Values:
    """Two terms of Temme's uniform expansion (DLMF 8.12)."""
    exponent = deviance(a, x)
    eta, gap = -np.sqrt(2 * exponent / a), (x - a) / a
    first = 1 / gap - 1 / eta
    second = 1 / eta**3 - 1 / gap**3 - 1 / gap**2 - 1 / (12 * gap)
    correction = (first + second / a) / np.sqrt(2 * np.pi * a)
    return np.log(special.erfcx(np.sqrt(exponent)) / 2 - correction) - exponent
