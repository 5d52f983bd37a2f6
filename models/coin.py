"""The coin: how likely is a success?

    θ ~ Beta(α, β)        y ~ Bernoulli(θ), or Binomial(trials, θ)

With h successes and t failures the likelihood is θʰ(1 − θ)ᵗ, so only the counts matter. It has the same form as
the prior, θ^(α−1) (1 − θ)^(β−1) / B(α, β), which makes the posterior Beta(α + h, β + t). With N = h + t:

    MLE  h / N        MAP  (h + α − 1) / (N + α + β − 2)        mean  (h + α) / (N + α + β)

The prior acts as α + β imaginary flips. The default, Beta(1, 1), is flat.
"""

from typing import Any

import numpy as np
import pymc as pm

from bayes_lecture.domains import BINARY, COUNT, POSITIVE, require

from ._inputs import Groups, column, per_row


def model(data: Any, alpha: Any = 1, beta: Any = 1, trials: Any = None, *, by: Any = None) -> pm.Model:
    """`data` are 0s and 1s, or numbers of successes out of `trials`. `by` gives each group its own θ."""
    y = column(data, BINARY if trials is None else COUNT)
    groups = Groups.of(by, len(y), data=data, trials=trials)
    alpha, beta = groups.prior("alpha", alpha, POSITIVE), groups.prior("beta", beta, POSITIVE)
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
    """Nadal's record W, L, L, W, W, under a mild belief that matches are even."""
    return model([1, 0, 0, 1, 1], alpha=2, beta=2)
