"""The coin: how likely is a success?

    θ ~ Beta(α, β)        y ~ Bernoulli(θ), or Binomial(trials, θ)

With h successes and t failures the likelihood is θʰ(1 − θ)ᵗ, so only the counts matter. It has the same form as
the prior, θ^(α−1) (1 − θ)^(β−1) / B(α, β), which makes the posterior Beta(α + h, β + t). With N = h + t:

    MLE  h / N        MAP  (h + α − 1) / (N + α + β − 2)        mean  (h + α) / (N + α + β)

The prior acts as α + β imaginary flips. The default, Beta(1, 1), is flat.
"""

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from bayes_lecture.arguments import Column
from bayes_lecture.domains import BINARY, COUNT, POSITIVE, require

from ._groups import Groups, Hyperparameter
from ._inputs import column, per_row


def model(
    data: ArrayLike,
    alpha: Hyperparameter = 1,
    beta: Hyperparameter = 1,
    trials: ArrayLike | None = None,
    *,
    by: Column | None = None,
) -> pm.Model:
    """The Beta-Bernoulli or Beta-Binomial model of some flips.

    Parameters
    ----------
    data : array_like
        0s and 1s, or numbers of successes out of `trials`.
    alpha, beta : float, default 1
        The prior's imaginary successes and failures.
    trials : int or array_like, optional
        The number of flips behind every row, or behind each.
    by : array_like of labels, optional
        Each row's group. Each group gets its own θ, and a hyperparameter may then be a dict by group.

    Returns
    -------
    pm.Model
        With the unknown ``theta`` and the observed ``y``.

    Examples
    --------
    >>> from bayes_lecture.models import coin
    >>> bl.solve(coin.model([1, 1, 0]))["theta"]
    Beta(alpha=3, beta=2)
    >>> bl.solve(coin.model([22, 30], trials=40, by=["A", "B"]))["theta"]
    Beta(alpha=[23, 31], beta=[19, 11])
    """
    y = column(data, BINARY if trials is None else COUNT)
    groups = Groups.of(by, len(y), data=data, trials=trials)
    alpha = groups.prior("alpha", alpha, POSITIVE)
    beta = groups.prior("beta", beta, POSITIVE)
    if trials is not None:
        trials = per_row("trials", trials, len(y), COUNT)
        require("y", "at most the number of trials", y, np.asarray(y <= trials))

    with pm.Model(coords=groups.coords, model=None) as coin:
        theta = pm.Beta("theta", alpha, beta, dims=groups.dims())
        if trials is None:
            pm.Bernoulli("y", groups.of_rows(theta), observed=y)
        else:
            pm.Binomial("y", pm.Data("trials", trials), groups.of_rows(theta), observed=y)
    return coin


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
