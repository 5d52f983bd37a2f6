"""The coin: how likely is a success?

    θ ~ Beta(α, β)        y ~ Bernoulli(θ), or Binomial(trials, θ)

With h successes and t failures the likelihood is θʰ(1 − θ)ᵗ, so only the counts matter. It has the same form as
the prior, θ^(α−1) (1 − θ)^(β−1) / B(α, β), which makes the posterior Beta(α + h, β + t). With N = h + t:

    MLE  h / N        MAP  (h + α − 1) / (N + α + β − 2)        mean  (h + α) / (N + α + β)

The prior acts as α + β imaginary flips. The default, Beta(1, 1), is flat. Haldane's Beta(0, 0) has no imaginary
flips, so its posterior mean is the MLE. It is improper: it has no evidence, and needs a success and a failure.

Pooled groups draw their θ from one Beta, whose mean m and strength A are learned from them all. A is a number of
imaginary flips, and its prior puts 95% between 1 and 400:

    m = overall ~ Beta(α, β)        A = strength ~ LogNormal(3, 1.5)        θ ~ Beta(A m, A (1 − m))
"""

from collections.abc import Hashable

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike
from pymc.distributions.transforms import logodds
from pytensor.tensor import TensorVariable

from bayes_lecture.arguments import Column
from bayes_lecture.data.outcomes import read_outcomes
from bayes_lecture.domains import BINARY, COUNT, NON_NEGATIVE, POSITIVE, require
from bayes_lecture.errors import BadInput

from ._groups import Groups, Hyperparameter
from ._inputs import column, per_row


def model(
    data: ArrayLike,
    alpha: Hyperparameter = 1,
    beta: Hyperparameter = 1,
    trials: ArrayLike | None = None,
    *,
    by: Column | None = None,
    pooled: bool = False,
    success: Hashable = None,
    failure: Hashable = None,
) -> pm.Model:
    """The Beta-Bernoulli or Beta-Binomial model of some flips.

    Parameters
    ----------
    data : array_like
        0s and 1s; a known pair of labels, such as W and L, H and T, or Yes and No; or numbers of successes out of
        `trials`. A string is read letter by letter.
    alpha, beta : float, default 1
        The prior's imaginary successes and failures. With either at 0 it is improper.
    trials : int or array_like, optional
        The number of flips behind every row, or behind each.
    by : array_like of labels, or DataFrame, optional
        Each row's group. Each group gets its own θ, and a hyperparameter may then be a dict by group.
    pooled : bool, default False
        Whether the groups share a prior that is learned from them. `alpha` and `beta` are then about its mean.
    success, failure : label, optional
        The outcomes, if they are not a known pair. `failure` is needed only if the data do not hold both.

    Returns
    -------
    pm.Model
        With the unknown ``theta`` and the observed ``y``. Pooling adds ``overall`` and ``strength``.

    Examples
    --------
    >>> from bayes_lecture.models import coin
    >>> bl.solve(coin.model([1, 1, 0]))["theta"]
    Beta(alpha=3, beta=2)
    >>> bl.solve(coin.model(list("WLLWW")))["theta"]
    Beta(alpha=4, beta=3)
    >>> bl.solve(coin.model([22, 30], trials=40, by=["A", "B"]))["theta"]
    Beta(alpha=[23, 31], beta=[19, 11])
    """
    if trials is not None and success is not None:
        raise BadInput("with trials, the data are numbers of successes, so success has no meaning")
    data = list(data) if isinstance(data, str) else data
    numbers, outcomes = read_outcomes("y", data, success, failure) if trials is None else (data, {})
    y = column(numbers, BINARY if trials is None else COUNT)
    groups = Groups.of(by, len(y), data=data, trials=trials)
    of_prior = groups.shared() if pooled else groups
    a = of_prior.prior("alpha", alpha, POSITIVE if pooled else NON_NEGATIVE)
    b = of_prior.prior("beta", beta, POSITIVE if pooled else NON_NEGATIVE)
    if trials is not None:
        trials = per_row("trials", trials, len(y), COUNT)
        require("y", "at most the number of trials", y, np.asarray(y <= trials))

    with pm.Model(coords=groups.coords | outcomes, model=None) as coin:
        if pooled:
            overall = pm.Beta("overall", a, b)
            strength = pm.LogNormal("strength", 3, 1.5)
            a, b = strength * overall, strength * (1 - overall)
        if pooled or (np.all(a) and np.all(b)):
            theta = pm.Beta("theta", a, b, dims=groups.dims())
        else:
            theta = _improper_theta(a, b, groups)
        if trials is None:
            pm.Bernoulli("y", groups.of_rows(theta), observed=y)
        else:
            pm.Binomial("y", pm.Data("trials", trials), groups.of_rows(theta), observed=y)
    return coin


def _improper_theta(alpha: np.ndarray, beta: np.ndarray, groups: Groups) -> TensorVariable:
    """θ^(α−1) (1 − θ)^(β−1), which has no constant B(α, β) once α or β is 0."""
    # The transform makes this flat between 0 and 1, and not over all numbers.
    theta = pm.Flat("theta", dims=groups.dims(), default_transform=logodds, initval=np.full(groups.shape, 0.5))
    pm.Potential("powers", (alpha - 1) * pm.math.log(theta) + (beta - 1) * pm.math.log(1 - theta))
    return theta


def example() -> pm.Model:
    """Nadal's record W, L, L, W, W, under a mild belief that matches are even.

    Returns
    -------
    pm.Model

    Examples
    --------
    >>> from bayes_lecture.models import coin
    >>> bl.solve(coin.example())["theta"]
    Beta(alpha=5, beta=4)
    """
    return model([1, 0, 0, 1, 1], alpha=2, beta=2)


def pooled_example() -> pm.Model:
    """Six invented players, and their hits in fifty tries each.

    Returns
    -------
    pm.Model

    Examples
    --------
    >>> from bayes_lecture.models import coin
    >>> bl.solve(coin.pooled_example())["theta"].shape
    (6,)
    """
    return model([6, 11, 15, 22, 29, 38], trials=[50] * 6, by=list("ABCDEF"), pooled=True)
