"""Counts of successes and failures whose probability is itself a Beta: the predictives of a coin."""

import numpy as np
from scipy import special

from .base import Bounds
from .beta import Beta, beta_log_density
from .bulk import in_bulk
from .discrete import Discrete
from .expectations import add_up, flatten, integrate
from .incomplete import beta_cdf
from .record import Shape, parametrised
from .special import Values, log_binomial
from .standard import Laplace

# Past this many terms, an integral is cheaper than the sum.
_MOST_TERMS = 2000
_TERMS_AT_ONCE = 10_000_000


class _BetaCompound(Discrete):
    """A tail is a short sum or, at any size, the probability that one Beta is below another."""

    alpha: Values
    beta: Values

    def _race(self, k: Values) -> tuple[Beta, Beta]:
        """Independent X and Y with cdf(k) = P(X < Y)."""
        raise NotImplementedError

    def _log_marginal(self, successes: Values, failures: Values) -> Values:
        """The Beta-Binomial log probability, as likelihood × prior / posterior at the posterior mean."""
        a, b = self.alpha + successes, self.beta + failures
        point = a / (a + b), b / (a + b)
        prior, posterior = beta_log_density(self.alpha, self.beta, *point), beta_log_density(a, b, *point)
        return log_binomial(successes, failures, *point) + prior - posterior

    def _cdf(self, k: Values) -> Values:
        return self._tail(k, upper=False)

    def _sf(self, k: Values) -> Values:
        return self._tail(k, upper=True)

    def _quantile(self, below: Values, above: Values) -> Values:
        def search(below: Values, above: Values, *parameters: Values) -> Values:
            return Discrete._quantile(type(self)(*parameters), below, above)

        return in_bulk(search, below, above, *self.parameters.values())

    def _tail(self, k: Values, upper: bool) -> Values:
        shape, (flat, k) = flatten(self, k)
        first, last = flat._support()
        tail = np.full(k.size, np.nan)
        short = np.flatnonzero(k < _MOST_TERMS)
        for part in np.array_split(short, 1 + int(k[short].sum() // _TERMS_AT_ONCE)):
            below = np.minimum(add_up(flat._at(part), first, k[part], np.ones_like), 1)
            tail[part] = 1 - below if upper else below
        # 1 − cdf has lost the digits of a small upper tail.
        hard = ((k >= _MOST_TERMS) | (upper & (tail < 1e-3))) & (k < last)
        if hard.any():
            x, y = flat._at(hard)._race(k[hard])
            tail[hard] = _probability_below(y, x) if upper else _probability_below(x, y)
        return tail.reshape(shape)


def _probability_below(x: Beta, y: Beta) -> Values:
    """P(X < Y), averaged over the narrower of the two, across which the other's cdf is smooth."""
    x_var, y_var = (special.polygamma(1, z.alpha) + special.polygamma(1, z.beta) for z in (x, y))
    # X < Y is also 1 − Y < 1 − X, so the narrower can always be the one that is to be larger.
    reflect = x_var < y_var
    narrow = Beta(np.where(reflect, x.beta, y.alpha), np.where(reflect, x.alpha, y.beta))
    wide = Beta(np.where(reflect, y.beta, x.alpha), np.where(reflect, y.alpha, x.beta))
    # Beta quantiles are slow, so integrate over the log odds, spread by a Laplace that is wider still.
    grid = Laplace(0, 4 * np.sqrt(np.minimum(x_var, y_var)))

    def integrand(shift: Values, grid: Laplace, narrow: Beta, wide: Beta) -> Values:
        odds = narrow.alpha / narrow.beta * np.exp(np.clip(shift, -600, 600))
        p, q = odds / (1 + odds), 1 / (1 + odds)
        log_density = beta_log_density(narrow.alpha, narrow.beta, p, q) + np.log(p * q)
        return np.exp(log_density - grid._log_density(shift)) * beta_cdf(wide.alpha, wide.beta, p, q)

    return np.minimum(integrate(grid, integrand, grid, narrow, wide), 1)


@parametrised
class BetaBinomial(_BetaCompound):
    """Binomial(n, p) with p ~ Beta(alpha, beta)."""

    n: Values
    alpha: Values
    beta: Values

    def _support(self) -> Bounds:
        return 0.0, self.n

    def _log_density(self, k: Values) -> Values:
        return self._log_marginal(k, self.n - k)

    def _race(self, k: Values) -> tuple[Beta, Beta]:
        # At most k of n uniforms fall below p when the (k + 1)-th smallest is above it.
        return Beta(self.alpha, self.beta), Beta(k + 1, self.n - k)

    def _mean(self) -> Values:
        return self.n * Beta(self.alpha, self.beta)._mean()

    def _var(self) -> Values:
        return self.n * (self.n + self.alpha + self.beta) * Beta(self.alpha, self.beta)._var()

    def _turning_point(self) -> Values:
        n, alpha, beta = self.n, self.alpha, self.beta
        # Without concavity the peak is at the likelier end. Equal ends are reported as a tie, at n.
        at_an_end = np.select([alpha > beta, alpha < beta], [np.inf, -np.inf], n)
        return np.where(alpha + beta <= 2, at_an_end, (n + 1) * (alpha - 1) / (alpha + beta - 2))

    def _u_shaped(self) -> Values:
        n, alpha, beta = self.n, self.alpha, self.beta
        falls_from_zero = n * alpha < n - 1 + beta
        rises_to_n = n * beta < n - 1 + alpha
        return falls_from_zero & rises_to_n & (alpha + beta < 2) & (n > 1)

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return rng.binomial(np.asarray(self.n, np.int64), rng.beta(self.alpha, self.beta, size), size)


class _Waiting(_BetaCompound):
    """`_first` plus the number of failures before the n-th success."""

    n: Values
    _first = 0

    def _support(self) -> Bounds:
        return float(self._first), np.inf

    def _log_density(self, k: Values) -> Values:
        failures = k - self._first
        return self._log_marginal(self.n, failures) - np.log1p(failures / self.n)

    def _race(self, k: Values) -> tuple[Beta, Beta]:
        return Beta(self.n, k - self._first + 1), Beta(self.alpha, self.beta)

    def _mean_failures(self) -> Values:
        return self.n * self.beta / np.maximum(self.alpha - 1, 0)

    def _mean(self) -> Values:
        return self._first + self._mean_failures()

    def _var(self) -> Values:
        mean = self._mean_failures()
        spread = (self.n + self.alpha - 1) * (self.beta + self.alpha - 1)
        return np.where(self.alpha <= 2, np.inf, mean * spread / ((self.alpha - 1) * (self.alpha - 2)))

    def _turning_point(self) -> Values:
        return self._first + (self.n - 1) * (self.beta - 1) / (self.alpha + 1)

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        odds_against = rng.standard_gamma(self.beta, size) / rng.standard_gamma(self.alpha, size)
        rate = rng.standard_gamma(self.n, size) * odds_against
        # A heavy tail gives rates that overflow an integer. There the Poisson's noise is a billionth.
        huge = rate > 1e18
        counts = self._first + rng.poisson(np.where(huge, 0, rate), size)
        return np.where(huge, rate, counts) if np.any(huge) else counts


@parametrised
class BetaNegativeBinomial(_Waiting):
    """NegativeBinomial(n, p) with p ~ Beta(alpha, beta)."""

    n: Values
    alpha: Values
    beta: Values


@parametrised
class BetaGeometric(_Waiting):
    """Geometric(p), which starts at 1, with p ~ Beta(alpha, beta)."""

    alpha: Values
    beta: Values

    n = np.float64(1)
    _first = 1
