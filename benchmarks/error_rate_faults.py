"""Samplers with one known fault each. All are real NUTS runs, so they keep its autocorrelation."""

from collections.abc import Callable

import numpy as np
import pymc as pm
from error_rate_models import Sampler, as_written, groups, normal_mean

import bayes_lecture as bl
from bayes_lecture.models import coin

type Faulty = tuple[pm.Model, Sampler]


def _distorted(model: pm.Model, distort: Callable[..., np.ndarray]) -> Faulty:
    """`distort` takes correct draws of the model's one unknown, and its exact posterior."""
    exact, sampler = bl.solve(model), as_written(model)
    [name] = exact
    return model, lambda seed: {name: distort(sampler(seed)["posterior"][name].values, exact[name])}


def _beta(alpha: float, beta: float) -> pm.Model:
    """A coin whose posterior is Beta(alpha, beta)."""
    return coin.model([1, 0], alpha - 1, beta - 1)


def shifted() -> Faulty:
    return _distorted(normal_mean(), lambda x, exact: x + 0.15 * exact.std())


def scaled(factor: float) -> Faulty:
    return _distorted(normal_mean(), lambda x, exact: exact.mean() + factor * (x - exact.mean()))


def without_jacobian() -> Faulty:
    """On the log-odds, leaving out the Jacobian θ(1 − θ) turns Beta(5, 9) into Beta(4, 8)."""
    return _beta(5, 9), as_written(_beta(4, 8))


def without_tails() -> Faulty:
    return _distorted(_beta(5, 9), lambda x, exact: exact.ppf(0.02 + 0.96 * exact.cdf(x)))


def without_correlation() -> Faulty:
    def pair(correlation: float) -> pm.Model:
        with pm.Model() as model:
            pm.MvNormal("mu", np.zeros(2), np.array([[1, correlation], [correlation, 1]]))
        return model

    return pair(0.3), as_written(pair(0.0))


def one_group_shifted() -> Faulty:
    def shift(x: np.ndarray, exact: object) -> np.ndarray:
        return x + 0.3 * exact.std() * (np.arange(50) == 25)

    return _distorted(groups(50), shift)


FAULTS: dict[str, Callable[[], Faulty]] = {
    "Mean off by 0.15 sd": shifted,
    "Sd 10% too wide": lambda: scaled(1.1),
    "Sd 10% too narrow": lambda: scaled(0.9),
    "No Jacobian on Beta(5, 9)": without_jacobian,
    "2% cut from each tail": without_tails,
    "Correlation of 0.3 removed": without_correlation,
    "One group in 50 off by 0.3 sd": one_group_shifted,
}
