"""Counts of events: how often do they happen?

    λ ~ Gamma(α, β)        y ~ Poisson(λ × exposure)

The exposure is how long, or over how much, each row was counted. With E events in a total exposure T the likelihood is
λᴱ exp(−λT), which has the prior's form, so the posterior is Gamma(α + E, β + T):

    MLE  E / T        MAP  (E + α − 1) / (T + β)        mean  (E + α) / (T + β)

The prior acts as α events in an exposure of β. The default, α = 1 and β = 0, is flat, and has no evidence. Jeffreys'
prior has α = ½ and β = 0.

Pooled groups draw their rates from one Gamma, whose mean m and strength A are learned from them all. It is worth 1 + A
imaginary events:

    m = overall ~ LogNormal(0, 5)        A = strength ~ LogNormal(1.5, 1.5)        λ ~ Gamma(1 + A, (1 + A) / m)
"""

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike
from pytensor.tensor import TensorVariable

from bayes_lecture.arguments import Column
from bayes_lecture.domains import COUNT, NON_NEGATIVE, POSITIVE
from bayes_lecture.errors import BadInput

from ._groups import Groups, Hyperparameter, is_zero
from ._inputs import column, per_row


def model(
    counts: ArrayLike,
    alpha: Hyperparameter = 1,
    beta: Hyperparameter = 0,
    exposure: ArrayLike | None = None,
    *,
    by: Column | None = None,
    pooled: bool = False,
) -> pm.Model:
    """The Gamma-Poisson model of some counts.

    Parameters
    ----------
    counts : array_like
        The number of events in each row.
    alpha, beta : float, default 1 and 0
        The prior's imaginary events and exposure. With `beta` at 0 it is improper.
    exposure : float or array_like, optional
        The time, area or population behind every row, or behind each. By default 1.
    by : array_like of labels, or DataFrame, optional
        Each row's group. Each group gets its own rate, and a hyperparameter may then be a dict by group.
    pooled : bool, default False
        Whether the groups share a prior that is learned from them. `alpha` and `beta`, if they are given, are then
        the prior of the overall rate.

    Returns
    -------
    pm.Model
        With the unknown ``rate`` and the observed ``y``. Pooling adds ``overall`` and ``strength``.

    Examples
    --------
    >>> from bayes_lecture.models import poisson
    >>> bl.solve(poisson.model([3, 5], alpha=2, beta=1, exposure=[1, 2]))["rate"]
    Gamma(alpha=10, beta=4)
    """
    y = column(counts, COUNT)
    groups = Groups.of(by, len(y), counts=counts, exposure=exposure)
    of_prior = groups.shared() if pooled else groups
    improper = is_zero(beta)
    shape = of_prior.prior("alpha", alpha, NON_NEGATIVE if improper else POSITIVE)
    worth = of_prior.prior("beta", beta, NON_NEGATIVE if improper else POSITIVE)
    if pooled and improper and shape != 1:
        raise BadInput("pooled groups need a proper prior on their overall rate. Give beta too, or leave out alpha.")
    if exposure is not None:
        exposure = per_row("exposure", exposure, len(y), NON_NEGATIVE)

    with pm.Model(coords=groups.coords, model=None) as poisson:
        if pooled:
            overall = pm.LogNormal("overall", 0, 5) if improper else pm.Gamma("overall", shape, worth)
            events = 1 + pm.LogNormal("strength", 1.5, 1.5)
            rate = pm.Gamma("rate", events, events / overall, dims=groups.dims())
        elif improper:
            rate = _improper_rate(shape, groups)
        else:
            rate = pm.Gamma("rate", shape, worth, dims=groups.dims())
        expected = groups.of_rows(rate)
        pm.Poisson("y", expected if exposure is None else expected * pm.Data("exposure", exposure), observed=y)
    return poisson


def _improper_rate(alpha: np.ndarray, groups: Groups) -> TensorVariable:
    """Gamma(α, 0) has the density λ^(α − 1)."""
    rate = pm.HalfFlat("rate", dims=groups.dims())
    if np.any(alpha != 1):
        pm.Potential("power", (alpha - 1) * pm.math.log(rate))
    return rate


def example() -> pm.Model:
    """Four invented days of calls to a help desk, under a prior that is worth one day with two.

    Returns
    -------
    pm.Model

    Examples
    --------
    >>> from bayes_lecture.models import poisson
    >>> bl.solve(poisson.example())["rate"]
    Gamma(alpha=8, beta=5)
    """
    return model([2, 0, 3, 1], alpha=2, beta=1)


def pooled_example() -> pm.Model:
    """Six invented help desks, and their calls in five days each.

    Returns
    -------
    pm.Model

    Examples
    --------
    >>> from bayes_lecture.models import poisson
    >>> bl.solve(poisson.pooled_example())["rate"].shape
    (6,)
    """
    return model([8, 15, 22, 34, 51, 80], exposure=[5] * 6, by=list("ABCDEF"), pooled=True)
